//! The messages that make up one answer, kept in step with it as it grows.

use std::collections::BTreeSet;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use serenity::all::{CreateActionRow, CreateEmbed, MessageFlags};
use sha2::{Digest, Sha256};

use super::buttons;
use crate::{
    agent::{AttemptHandle, Shown},
    base::access::{ChannelId, MessageId, UserId},
    front_ends::discord::{
        Bot,
        connection::{
            permissions::Permission,
            rest::{RestError, id_of},
        },
        messages::voice_message::VoiceMessage,
    },
    tools::Upload,
};

pub enum Destination {
    Channel {
        channel: ChannelId,
        /// Unique to the message being answered, so that a repeated send cannot answer twice.
        nonce: String,
        reply_to: Option<u64>,
    },
    /// The response to an interaction that has been deferred.
    Interaction { token: String, is_ephemeral: bool },
}

impl Destination {
    pub async fn dm(bot: &Bot, user: UserId, nonce: String) -> Result<Self, RestError> {
        Ok(Self::Channel {
            channel: bot.rest.dm_with(user).await?,
            nonce,
            reply_to: None,
        })
    }
}

/// What goes with the last message.
#[derive(Clone, Default)]
pub struct Extras {
    pub files: Vec<Upload>,
    pub buttons: Vec<CreateActionRow>,
}

impl Extras {
    fn is_empty(&self) -> bool {
        self.files.is_empty() && self.buttons.is_empty()
    }
}

struct Written {
    /// `None` for the response that an interaction begins with.
    id: Option<MessageId>,
    content: String,
    /// It has no files and no buttons.
    is_plain: bool,
}

pub struct Outlet<'a> {
    bot: &'a Bot,
    destination: Destination,
    written: Vec<Written>,
    /// This many of `written` hold a whole answer.
    whole: usize,
    /// A whole answer that stays, while an explanation is written under it.
    standing: Vec<MessageId>,
    /// The cards, the files, the voice message and the lines that follow the answer.
    trailing: Vec<MessageId>,
    created: u32,
    /// It is told of each message that comes or goes.
    attempt: Option<AttemptHandle>,
    /// The permissions that Discord's refusals have shown her to lack here.
    pub missing: BTreeSet<Permission>,
    /// The one person whom a new message may ping.
    pub pinged: Option<UserId>,
}

impl<'a> Outlet<'a> {
    pub fn new(bot: &'a Bot, destination: Destination) -> Self {
        let mut outlet = Self {
            bot,
            destination,
            written: Vec::new(),
            whole: 0,
            standing: Vec::new(),
            trailing: Vec::new(),
            created: 0,
            attempt: None,
            missing: BTreeSet::new(),
            pinged: None,
        };
        if matches!(outlet.destination, Destination::Interaction { .. }) {
            outlet.written.push(Written {
                id: None,
                content: String::new(),
                is_plain: true,
            });
        }
        outlet
    }

    /// Makes it write new messages only, and never the one that an interaction began with.
    pub fn leave_original(&mut self) {
        self.written.clear();
    }

    /// Writes over the messages of the exchange's earlier attempts from now on.
    pub fn take_over(&mut self, attempt: AttemptHandle) {
        let Shown {
            messages,
            whole,
            trailing,
            posts,
            ..
        } = attempt.record().shown;
        let unknown = |id| Written {
            id: Some(id),
            content: String::new(),
            is_plain: false,
        };
        self.written = messages.into_iter().map(unknown).collect();
        (self.whole, self.trailing, self.created, self.attempt) =
            (whole, trailing, posts, Some(attempt));
    }

    pub fn has_whole_answer(&self) -> bool {
        self.whole > 0
    }

    /// Has the next messages go under a whole answer, if one stands, which loses its buttons.
    pub async fn spare_whole_answer(&mut self) {
        let whole = std::mem::take(&mut self.whole).min(self.written.len());
        self.standing = self.written.drain(..whole).filter_map(|it| it.id).collect();
        if let (Destination::Channel { channel, .. }, Some(&last)) =
            (&self.destination, self.standing.last())
        {
            buttons::replace(self.bot, *channel, last, Vec::new()).await;
        }
    }

    pub fn note_whole(&mut self) {
        self.whole = self.written.len();
        self.report();
    }

    /// Call this before writing the answer's last message, so that a restart can recognise it.
    pub async fn announce(&self, last: &str) {
        if let Some(attempt) = &self.attempt {
            attempt.send(digest(last)).await;
        }
    }

    pub fn shown(&self) -> Shown {
        let written = self.written.iter().filter_map(|it| it.id);
        Shown {
            channel: match self.destination {
                Destination::Channel { channel, .. } => Some(channel),
                Destination::Interaction { .. } => None,
            },
            messages: self.standing.iter().copied().chain(written).collect(),
            whole: self.standing.len() + self.whole,
            trailing: self.trailing.clone(),
            posts: self.created,
        }
    }

    /// The exchange is told first, so that a kill leaves no message that counts as known and has no owner.
    fn report(&self) {
        let shown = self.shown();
        let newest = shown
            .channel
            .zip(shown.messages.iter().chain(&shown.trailing).max().copied());
        if let Some(attempt) = &self.attempt {
            attempt.show(shown);
        }
        if let Some((channel, message)) = newest {
            self.bot.channels.note_posted(channel, message);
        }
    }

    /// Removes all but the first `kept` messages.
    pub async fn truncate(&mut self, kept: usize) {
        let surplus = self
            .written
            .drain(kept.max(self.whole).min(self.written.len())..);
        let surplus = Vec::from_iter(surplus.map(|it| it.id));
        self.remove(surplus).await;
    }

    async fn remove(&self, messages: Vec<Option<MessageId>>) {
        for &id in &messages {
            if let Err(error) = self
                .bot
                .rest
                .send(Method::DELETE, &self.route_of(id), Value::Null, &[])
                .await
            {
                tracing::debug!("an outdated message of hers stays: {error}");
            }
        }
        if !messages.is_empty() {
            self.report();
        }
    }

    /// A user-installed app gets five follow-ups; in a channel more than this would be a flood.
    pub fn most_messages(&self) -> usize {
        match self.destination {
            Destination::Channel { .. } => 15,
            Destination::Interaction { .. } => 5,
        }
    }

    /// Shows that she is typing, for about ten seconds, if she has said nothing yet.
    pub async fn show_typing(&self) {
        if let Destination::Channel { channel, .. } = &self.destination
            && self.written.len() == self.whole
            && let Err(error) = self
                .bot
                .rest
                .post(&format!("/channels/{channel}/typing"), Value::Null)
                .await
        {
            tracing::debug!("typing was not shown: {error}");
        }
    }

    /// Makes the messages read as `contents`, with the fewest writes.
    pub async fn show(&mut self, contents: &[String], extras: &Extras) -> Result<(), RestError> {
        if std::mem::take(&mut self.whole) > 0 {
            let outdated = Vec::from_iter(self.trailing.drain(..).map(Some));
            self.remove(outdated).await;
            self.report();
        }
        for (index, content) in contents.iter().enumerate() {
            let extras = if index + 1 == contents.len() {
                extras
            } else {
                &Extras::default()
            };
            match self.written.get(index) {
                Some(written)
                    if written.content == *content && written.is_plain && extras.is_empty() => {}
                Some(_) => self.edit(index, content, extras).await?,
                None => {
                    let created = self.create(content, extras).await?;
                    let is_stale = created.content != *content;
                    self.written.push(created);
                    self.report();
                    // The nonce matched an earlier send that had seemed to fail.
                    if is_stale {
                        self.edit(index, content, extras).await?;
                    }
                }
            }
        }
        self.truncate(contents.len().max(1)).await;
        Ok(())
    }

    async fn edit(
        &mut self,
        index: usize,
        content: &str,
        extras: &Extras,
    ) -> Result<(), RestError> {
        let route = &self.route_of(self.written[index].id);
        match self
            .bot
            .rest
            .send(Method::PATCH, route, body(content, extras), &extras.files)
            .await
        {
            Ok(_) => {
                let written = &mut self.written[index];
                (written.content, written.is_plain) = (content.to_owned(), extras.is_empty());
            }
            // Someone deleted the draft.
            Err(RestError::Rejected {
                status: StatusCode::NOT_FOUND,
                ..
            }) => {
                self.written[index] = self.create(content, extras).await?;
                self.report();
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// One more message, after the last, that holds only these.
    pub async fn add_embeds(&mut self, embeds: Vec<CreateEmbed>) -> Result<(), RestError> {
        let body = json!({ "embeds": embeds, "allowed_mentions": { "parse": [] }, "flags": 0 });
        self.add(body, &[]).await
    }

    pub async fn add_voice(&mut self, message: VoiceMessage) -> Result<(), RestError> {
        self.add(message.body, &[message.file]).await
    }

    pub async fn add_file(&mut self, file: Upload) -> Result<(), RestError> {
        self.add(body("", &Extras::default()), &[file]).await
    }

    pub async fn add_text(&mut self, text: &str) -> Result<(), RestError> {
        self.add(body(text, &Extras::default()), &[]).await
    }

    async fn add(&mut self, body: Value, files: &[Upload]) -> Result<(), RestError> {
        let message = self.post(body, files).await?;
        self.trailing.push(MessageId(id_of(&message)?));
        self.report();
        Ok(())
    }

    async fn create(&mut self, content: &str, extras: &Extras) -> Result<Written, RestError> {
        let message = self.post(body(content, extras), &extras.files).await?;
        Ok(Written {
            id: Some(MessageId(id_of(&message)?)),
            content: message["content"].as_str().unwrap_or(content).to_owned(),
            is_plain: extras.is_empty(),
        })
    }

    /// A message that may not be a reply goes out as an ordinary one.
    async fn post(&mut self, body: Value, files: &[Upload]) -> Result<Value, RestError> {
        let history = Permission::ReadMessageHistory;
        let reply_to = match self.destination {
            Destination::Channel { reply_to, .. } if self.written.is_empty() => {
                reply_to.filter(|_| !self.missing.contains(&history))
            }
            _ => None,
        };
        let mut posted = self.post_once(body.clone(), files, reply_to).await;
        if reply_to.is_some() && posted.as_ref().is_err_and(|it| history.explains(it)) {
            posted = self.post_once(body, files, None).await;
            self.missing.extend(posted.is_ok().then_some(history));
        }
        let message = posted?;
        self.created += 1;
        Ok(message)
    }

    async fn post_once(
        &self,
        mut body: Value,
        files: &[Upload],
        reply_to: Option<u64>,
    ) -> Result<Value, RestError> {
        let route = match &self.destination {
            Destination::Channel { channel, nonce, .. } => {
                body["nonce"] = json!(format!("{nonce}-{}", self.created));
                body["enforce_nonce"] = json!(true);
                if let Some(person) = self.pinged {
                    body["allowed_mentions"]["users"] = json!([person]);
                }
                if let Some(message) = reply_to {
                    body["message_reference"] =
                        json!({ "message_id": message.to_string(), "fail_if_not_exists": false });
                }
                format!("/channels/{channel}/messages")
            }
            Destination::Interaction {
                token,
                is_ephemeral,
            } => {
                if *is_ephemeral {
                    body["flags"] =
                        json!(body["flags"].as_u64().unwrap_or(0) | MessageFlags::EPHEMERAL.bits());
                }
                format!("/webhooks/{}/{token}", self.bot.application.id)
            }
        };
        self.bot.rest.send(Method::POST, &route, body, files).await
    }

    fn route_of(&self, id: Option<MessageId>) -> String {
        let message = id.map_or("@original".to_owned(), String::from);
        match &self.destination {
            Destination::Channel { channel, .. } => {
                format!("/channels/{channel}/messages/{message}")
            }
            Destination::Interaction { token, .. } => {
                format!(
                    "/webhooks/{}/{token}/messages/{message}",
                    self.bot.application.id
                )
            }
        }
    }
}

pub fn digest(content: &str) -> u64 {
    u64::from_le_bytes(Sha256::digest(content.trim()).as_chunks().0[0])
}

/// Every write says again that it pings nobody and unfurls nothing: an edit inherits neither.
fn body(content: &str, extras: &Extras) -> Value {
    json!({
        "content": content,
        "components": extras.buttons,
        "attachments": [],
        "allowed_mentions": { "parse": [], "replied_user": false },
        "flags": MessageFlags::SUPPRESS_EMBEDS,
    })
}
