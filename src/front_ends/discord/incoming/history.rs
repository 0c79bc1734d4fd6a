//! Reads a channel's earlier messages for one asker, as far as they could read them themselves.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::BoxFuture;
use serde_json::Value;
use serenity::all::{Message, MessageFlags, MessageType, Permissions};
use tokio::sync::Mutex;

use super::talk_files;
use crate::{
    agent::Question,
    base::{
        access::{Asker, ChannelId, Conversation, MessageId, UserId},
        text::quoted,
    },
    engines::picture::{self, Picture},
    front_ends::discord::{
        Bot, MESSAGE_CONTENT_FIX,
        connection::{
            parse::parse,
            rest::{RestError, id_of},
        },
        messages::{
            content::{Content, is_picture},
            listing,
            whole_message::{WholeMessage, plain_member},
        },
        outgoing::courier::SHARED_BY_OWNER,
    },
    tools::{ChannelFile, ChannelHistory, ChannelMessage, ChannelPage, ToolError},
};

const LARGEST_PAGE: usize = 100;
/// How many of the latest pictures are fetched in search of one.
const MOST_SEARCHED: usize = 20;
const POLL_RESULT: u8 = 46;

pub struct History {
    pub bot: Arc<Bot>,
    /// The message that addressed her.
    pub asked: Message,
    /// Those of the talk above that the model is given.
    pub pictures: Vec<Picture>,
    /// The hash behind each link that has been fetched in search of an original.
    hashes: Mutex<HashMap<String, String>>,
}

/// Why earlier messages cannot be read, as a clause that continues "because".
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("you lack the Read Message History permission here")]
    AskerMayNot,
    #[error(
        "I lack the Read Message History permission here; someone who manages this channel can grant it"
    )]
    SheMayNot,
    #[error("Discord hides them from me; my owner can {MESSAGE_CONTENT_FIX}")]
    NoIntent,
    #[error("Discord did not hand them over just now")]
    Unavailable,
}

impl From<RestError> for Unreadable {
    fn from(error: RestError) -> Self {
        match error {
            RestError::Rejected { status, .. } if status == 403 => Self::SheMayNot,
            error => {
                tracing::warn!("a channel's earlier messages were not read: {error}");
                Self::Unavailable
            }
        }
    }
}

impl History {
    pub fn new(bot: &Arc<Bot>, asked: &Message) -> Self {
        Self {
            bot: Arc::clone(bot),
            asked: asked.clone(),
            pictures: Vec::new(),
            hashes: Mutex::default(),
        }
    }

    /// Lets an accepted order in a channel find the pictures above `message`. No model reads there.
    pub fn lend(bot: &Arc<Bot>, message: &Message, question: &mut Question) {
        if question.order().is_some()
            && question.caller.conversation
                == Conversation::Channel(ChannelId(message.channel_id.get()))
        {
            question.channel = Some(Arc::new(Self::new(bot, message)));
        }
    }

    pub fn channel(&self) -> ChannelId {
        ChannelId(self.asked.channel_id.get())
    }

    /// Newest first, from the asker's own message back.
    pub async fn latest(&self, size: usize) -> Result<Vec<Value>, Unreadable> {
        self.check_asker().await?;
        let after_it = self.asked.id.get().saturating_add(1);
        let page = listing::page(&self.bot, self.channel(), size, Some(after_it)).await?;
        // Without the permission Discord lists nothing, not even the message that was just sent.
        match page.is_empty() {
            true => Err(Unreadable::SheMayNot),
            false => Ok(page),
        }
    }

    /// What the gateway has not told her is fetched, and what stays unknown counts as a no.
    async fn check_asker(&self) -> Result<(), Unreadable> {
        let (bot, mut asked) = (&self.bot, self.asked.clone());
        let may_read = |asked: &Message| {
            let needed = Permissions::READ_MESSAGE_HISTORY;
            bot.directory.author_has(needed, asked)
        };
        if bot.directory.server_of(self.channel()).is_none() {
            let channel = bot
                .rest
                .get(&format!("/channels/{}", self.channel()))
                .await?;
            let her = bot.application.user;
            bot.directory.learn("CHANNEL_UPDATE", channel, her);
        }
        if let (None, None, Some(server)) = (may_read(&asked), &asked.member, asked.guild_id) {
            let route = format!("/guilds/{server}/members/{}", asked.author.id);
            asked.member =
                plain_member(&bot.rest.get(&route).await?).and_then(|it| parse("member", it));
        }
        match may_read(&asked) {
            Some(true) => Ok(()),
            Some(false) => Err(Unreadable::AskerMayNot),
            None => Err(Unreadable::Unavailable),
        }
    }

    /// Whether it is something that a person or a bot said to the channel. Nothing of a turn that
    /// went to the DM comes up in the channel again.
    pub fn is_talk(&self, message: &WholeMessage) -> bool {
        use MessageType::{ChatInputCommand, ContextMenuCommand, InlineReply, Regular};
        let is_said = [Regular, InlineReply, ChatInputCommand, ContextMenuCommand]
            .contains(&message.kind)
            || u8::from(message.kind) == POLL_RESULT;
        let flags = message.flags.unwrap_or_default();
        is_said && !flags.contains(MessageFlags::EPHEMERAL) && !self.has_moved(message)
    }

    fn has_moved(&self, message: &WholeMessage) -> bool {
        let is_owners = matches!(
            self.bot.owners.identify(UserId(message.author.id.get())),
            Asker::Owner(_)
        );
        is_owners
            && self
                .bot
                .agent
                .record_of(listing::id(message))
                .is_some_and(|it| it.has_moved)
    }

    /// Her answers are in the conversation already. What she shared for her owner is not.
    pub fn is_her_answer(&self, message: &WholeMessage) -> bool {
        message.author.id == self.bot.application.user.0
            && message.webhook_id.is_none()
            && message.content != SHARED_BY_OWNER
    }

    pub fn as_read(&self, message: &WholeMessage) -> ChannelMessage {
        let author = &message.author;
        let nickname = self.bot.recent.shown_name(self.asked.guild_id, author.id);
        let name = quoted(nickname.as_deref().unwrap_or(author.display_name()));
        let mut author = match author.id {
            id if id == self.bot.application.user.0 => "you".to_owned(),
            id if id == self.asked.author.id => format!("{name} (the speaker)"),
            _ if author.bot => format!("{name} (a bot)"),
            _ => name,
        };
        if let Some(parent) = &message.replied_to {
            let nickname = self
                .bot
                .recent
                .shown_name(self.asked.guild_id, parent.author.id);
            let name = nickname.as_deref().unwrap_or(parent.author.display_name());
            author += &format!(" to {}", quoted(name));
        }
        let forwarded = message.forwarded.iter();
        let forwarded = forwarded.map(|it| format!("Forwarded: {}", describe(it)));
        let parts = [describe(&message.own)].into_iter().chain(forwarded);
        let seconds = message.timestamp.unix_timestamp();
        ChannelMessage {
            id: listing::id(message),
            at: jiff::Timestamp::from_second(seconds).unwrap_or_default(),
            author,
            text: message.with_names(&self.bot, Vec::from_iter(parts).join("\n").trim()),
        }
    }

    async fn read_page(&self, before: Option<MessageId>) -> Result<ChannelPage, Unreadable> {
        if !self.bot.application.reads_all_messages {
            return Err(Unreadable::NoIntent);
        }
        let listed = match before.filter(|before| before.0 <= self.asked.id.get()) {
            None => self.latest(LARGEST_PAGE).await?,
            Some(before) => {
                self.check_asker().await?;
                listing::page(&self.bot, self.channel(), LARGEST_PAGE, Some(before.0)).await?
            }
        };
        let messages = listed.iter().filter_map(whole);
        let messages = messages.filter(|it| {
            it.id != self.asked.id && self.is_talk(it) && !self.is_her_answer(it) && !it.is_blank()
        });
        let oldest = listed.get(LARGEST_PAGE - 1).map(id_of).transpose()?;
        Ok(ChannelPage {
            messages: messages.map(|it| self.as_read(&it)).collect(),
            next: oldest.map(MessageId),
        })
    }
}

impl ChannelHistory for History {
    fn page(&self, before: Option<MessageId>) -> BoxFuture<'_, Result<ChannelPage, ToolError>> {
        Box::pin(async move {
            self.read_page(before).await.map_err(|cause| {
                let reason = format!("I cannot read this channel's messages, because {cause}");
                match cause {
                    Unreadable::Unavailable => ToolError::Failed(reason),
                    _ => ToolError::Refused(reason),
                }
            })
        })
    }

    fn pictures(&self) -> &[Picture] {
        &self.pictures
    }

    /// Only a picture that she has been shown has a known hash, so this needs nobody's permission.
    fn original<'a>(&'a self, hash: &'a str) -> BoxFuture<'a, Option<(String, Vec<u8>)>> {
        Box::pin(async move {
            let after_it = self.asked.id.get().saturating_add(1);
            let listed = listing::page(&self.bot, self.channel(), LARGEST_PAGE, Some(after_it))
                .await
                .ok()?;
            let listed = Vec::from_iter(listed.iter().filter_map(whole));
            let messages = Vec::from_iter(
                listed
                    .iter()
                    .flat_map(|it| [it].into_iter().chain(it.replied_to.as_deref())),
            );
            let mut hashes = self.hashes.lock().await;
            for media in talk_files::pictures(&messages, None)
                .into_iter()
                .take(MOST_SEARCHED)
            {
                let link = media.link(&self.bot.rest);
                if hashes.get(&link).is_none_or(|known| known == hash)
                    && let Ok(bytes) = self.bot.rest.attachment(&link).await
                    && hashes.entry(link).or_insert_with(|| picture::hash(&bytes)) == hash
                {
                    return Some((media.name, bytes));
                }
            }
            None
        })
    }

    fn file<'a>(
        &'a self,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<(ChannelFile, String)>, ToolError>> {
        Box::pin(async move {
            // What cannot be listed was not named to the model either.
            let listed = self.latest(LARGEST_PAGE).await.unwrap_or_default();
            let talk = listed.iter().filter_map(whole);
            let talk =
                Vec::from_iter(talk.filter(|it| self.is_talk(it) && !self.is_her_answer(it)));
            talk_files::open(&self.bot, &talk, name).await
        })
    }
}

pub fn whole(listed: &Value) -> Option<WholeMessage> {
    WholeMessage::parse("listed message", listed)
}

/// Its words, with its files by name.
fn describe(content: &Content) -> String {
    let attached = content.attachments.iter().map(|file| {
        let name = quoted(&file.filename);
        match file.content_type.as_deref().unwrap_or_default() {
            _ if is_picture(file) => format!("(picture {name})"),
            _ if file.waveform.is_some() => "(a voice message, not listened to)".to_owned(),
            kind if kind.starts_with("video/") => {
                format!("(video {name}, which you see only if they reply to it)")
            }
            _ => format!("(file {name})"),
        }
    });
    let unread = content.unread.iter().map(|it| format!("({it})"));
    let media = content
        .media
        .iter()
        .map(|it| format!("(with {})", quoted(&it.name)));
    let lines = [content.text.clone()]
        .into_iter()
        .chain(attached)
        .chain(media);
    let lines = lines.chain(unread).chain(content.extras.iter().cloned());
    Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n")
}
