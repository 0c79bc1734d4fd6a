//! Messages: how they are created, edited and shown to the bot.

use std::{collections::HashMap, fmt};

use axum::body::Bytes;
use serde_json::{Value, json};

use super::world::*;
use super::{Rejection, State, limits};

pub(super) const EPHEMERAL: u64 = 1 << 6;
pub(super) const LOADING: u64 = 1 << 7;
pub(super) const HAS_SNAPSHOT: u64 = 1 << 14;
pub(super) const IS_VOICE_MESSAGE: u64 = 1 << 13;
pub(super) const IS_COMPONENTS_V2: u64 = 1 << 15;
const SUPPRESS_EMBEDS: u64 = 1 << 2;

#[derive(Clone, Default)]
pub struct Attachment {
    pub name: String,
    pub bytes: Bytes,
    pub content_type: Option<String>,
    pub description: String,
    pub duration_secs: Option<f64>,
    /// In base64.
    pub waveform: Option<String>,
    pub(super) id: u64,
}

impl Attachment {
    /// A file whose content type follows from its extension.
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let picture = image::ImageFormat::from_path(name).ok();
        Self {
            name: name.to_owned(),
            bytes: bytes.into().into(),
            content_type: picture.map(|format| format.to_mime_type().to_owned()),
            ..Self::default()
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        self.content_type
            .as_ref()
            .is_some_and(|kind| kind.starts_with("audio/"))
    }

    pub fn content_type(self, content_type: Option<&str>) -> Self {
        Self {
            content_type: content_type.map(str::to_owned),
            ..self
        }
    }
}

#[derive(Clone, Default)]
pub struct Message {
    pub id: u64,
    pub channel: u64,
    pub author: u64,
    pub content: String,
    pub embeds: Vec<Value>,
    pub components: Vec<Value>,
    pub attachments: Vec<Attachment>,
    pub flags: u64,
    pub ephemeral: bool,
    /// As the latest write gave it: null when left out, which lets everything ping.
    pub allowed_mentions: Value,
    pub reply_to: Option<u64>,
    pub deleted: bool,
    /// What the message was before each edit, oldest first.
    pub earlier: Vec<Message>,
    pub(super) edited_at: Option<String>,
    pub(super) stickers: Vec<Value>,
    pub(super) poll: Option<Value>,
    /// It stands first in a thread, and only points to the message that the thread was made from.
    pub(super) is_thread_starter: bool,
    pub(super) pings_replied_author: bool,
    /// How long before its delivery it was sent.
    pub(super) minutes_old: u64,
    pub(super) forward_of: Option<u64>,
    pub(super) interaction: Option<u64>,
    pub(super) nonce: Value,
    /// A snowflake, so that it orders against the ids of interactions.
    pub(super) written_at: u64,
}

/// The body of a request, whether it came as JSON or as a form with files.
#[derive(Default)]
pub(super) struct Payload {
    pub json: Value,
    pub files: Vec<Attachment>,
    pub query: HashMap<String, String>,
}

impl Message {
    pub fn versions(&self) -> impl Iterator<Item = &Message> {
        self.earlier.iter().chain([self])
    }

    /// The buttons and menus of all rows.
    pub fn controls(&self) -> impl Iterator<Item = &Value> {
        self.components
            .iter()
            .flat_map(|row| items(&row["components"]))
    }

    pub fn answers_an_interaction(&self) -> bool {
        self.interaction.is_some()
    }

    pub fn is_voice(&self) -> bool {
        self.flags & IS_VOICE_MESSAGE != 0
    }

    pub(super) fn is_shown(&self) -> bool {
        !self.deleted && self.flags & LOADING == 0
    }

    pub(super) fn from_bot(channel: u64, body: &Value) -> Self {
        let flags = body["flags"].as_u64().unwrap_or(0);
        Self {
            channel,
            author: BOT,
            flags,
            ephemeral: flags & EPHEMERAL != 0,
            ..Self::default()
        }
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            author,
            channel,
            content,
            flags,
            deleted,
            ..
        } = self;
        let files = Vec::from_iter(self.attachments.iter().map(|file| &file.name));
        let (embeds, components) = (json!(self.embeds), json!(self.components));
        write!(
            out,
            "{author} in {channel}: {content:?} files={files:?} embeds={embeds} "
        )?;
        write!(
            out,
            "components={components} flags={flags} deleted={deleted}"
        )
    }
}

impl State {
    pub(super) fn upload(&mut self, mut file: Attachment) -> Attachment {
        file.id = self.next_id();
        self.uploads.push(file.clone());
        file
    }

    pub(super) fn publish(&mut self, mut message: Message) -> u64 {
        let id = self.next_id();
        message.id = id;
        self.messages.push(message);
        self.announce(id);
        id
    }

    pub(super) fn create(&mut self, blank: Message, payload: Payload) -> Result<u64, Rejection> {
        let message = self.written(blank, payload)?;
        Ok(self.publish(message))
    }

    pub(super) fn edit(&mut self, id: u64, payload: Payload) -> Result<u64, Rejection> {
        let mut before = self.message(id).clone();
        if before.deleted {
            return Err(Rejection::unknown_message());
        }
        if before.author != BOT {
            return Err(Rejection::new(
                403,
                50005,
                "Cannot edit a message authored by another user",
            ));
        }
        if before.is_voice() {
            return Err(Rejection::new(
                400,
                50162,
                "Voice messages cannot be edited",
            ));
        }
        let earlier = std::mem::take(&mut before.earlier);
        let mut after = Message {
            earlier,
            flags: before.flags & !LOADING,
            ..before.clone()
        };
        if let Some(flags) = payload.json["flags"].as_u64() {
            after.flags = (after.flags & !SUPPRESS_EMBEDS) | (flags & SUPPRESS_EMBEDS);
        }
        after.earlier.push(before);
        *self.message_mut(id) = self.written(after, payload)?;
        Ok(id)
    }

    /// A field that is left out keeps its value, except for `allowed_mentions`.
    fn written(&mut self, mut message: Message, payload: Payload) -> Result<Message, Rejection> {
        let Payload {
            json: body, files, ..
        } = payload;
        let lacks =
            |permission| message.interaction.is_none() && self.lacks(permission, message.channel);
        if lacks(SEND_MESSAGES)
            || (lacks(ATTACH_FILES) && !files.is_empty())
            || (lacks(EMBED_LINKS) && !items(&body["embeds"]).is_empty())
        {
            return Err(Rejection::new(403, 50013, "Missing Permissions"));
        }
        if !items(&body["attachments"])
            .iter()
            .all(|entry| entry["id"].is_string())
        {
            return Err(Rejection::invalid_form(
                "an attachment's id must be a string",
            ));
        }
        if let Some(content) = body.get("content") {
            message.content = content.as_str().unwrap_or_default().to_owned();
        }
        if let Some(embeds) = body.get("embeds") {
            message.embeds = items(embeds).to_vec();
        }
        if let Some(components) = body.get("components") {
            message.components = items(components).to_vec();
        }
        let listed = |id| {
            items(&body["attachments"])
                .iter()
                .find(|entry| parse_snowflake(&entry["id"]) == Some(id))
        };
        if body.get("attachments").is_some() {
            message.attachments.retain(|file| listed(file.id).is_some());
        }
        for (index, mut file) in (0..).zip(files) {
            let description = listed(index).and_then(|entry| entry["description"].as_str());
            file.description = description.unwrap_or_default().to_owned();
            if let Some(entry) = listed(index).filter(|_| file.is_sound()) {
                file.duration_secs = entry["duration_secs"].as_f64();
                file.waveform = entry["waveform"].as_str().map(str::to_owned);
            }
            message.attachments.push(self.upload(file));
        }
        message.allowed_mentions = body["allowed_mentions"].clone();
        message.written_at = self.next_id();
        limits::check_message(&message)?;
        Ok(message)
    }

    pub(super) fn attachment_json(&self, file: &Attachment) -> Value {
        let url = format!(
            "{}/attachments/{}/{}/file",
            self.origin, file.id, self.link_signature
        );
        let is_video = file
            .content_type
            .as_ref()
            .is_some_and(|it| it.starts_with("video/"));
        json!({
            "width": is_video.then_some(640), "height": is_video.then_some(360),
            "id": snowflake(file.id), "filename": file.name, "size": file.bytes.len(),
            "content_type": file.content_type, "url": url, "proxy_url": url,
            "duration_secs": file.duration_secs, "waveform": file.waveform,
        })
    }

    /// The message as the bot is shown it, with or without the right to read all content.
    pub(super) fn message_json(&self, id: u64, reads_content: bool) -> Value {
        let message = self.message(id);
        let mut json = self.lone_message_json(message, reads_content);
        if let Some(target) = message.reply_to.map(|id| self.message(id)) {
            let shown = (!target.deleted).then(|| self.lone_message_json(target, reads_content));
            json["referenced_message"] = json!(shown);
        }
        json
    }

    fn lone_message_json(&self, message: &Message, reads_content: bool) -> Value {
        let server = server_of(message.channel);
        let pinged = message
            .reply_to
            .filter(|_| message.pings_replied_author)
            .map(|id| self.message(id).author);
        let mentions: Vec<_> = (PEOPLE.into_iter().chain([BOT]))
            .filter(|&user| pinged == Some(user) || message.content.contains(&format!("<@{user}>")))
            .collect();
        let role = server
            .map(bot_role)
            .filter(|role| message.content.contains(&format!("<@&{role}>")));
        let readable =
            reads_content || server.is_none() || message.author == BOT || mentions.contains(&BOT);
        let mut json = merged(
            self.content_json(message, readable),
            json!({
                "id": snowflake(message.id), "channel_id": snowflake(message.channel),
                "author": user_json(message.author), "tts": false, "pinned": false,
                "mention_everyone": false, "mention_roles": Vec::from_iter(role.map(snowflake)),
                "mentions": Vec::from_iter(mentions.into_iter().map(user_json)), "nonce": message.nonce,
            }),
        );
        if let Some(poll) = message.poll.as_ref().filter(|_| readable) {
            json["poll"] = poll.clone();
        }
        if message.is_thread_starter {
            json["type"] = json!(21);
        }
        if message.author == WEBHOOK || message.interaction.is_some() {
            json["webhook_id"] = json!(snowflake(message.author));
        }
        if let Some(target) = message
            .reply_to
            .or(message.forward_of)
            .map(|id| self.message(id))
        {
            json["message_reference"] = json!({
                "type": u8::from(message.forward_of.is_some()), "message_id": snowflake(target.id),
                "channel_id": snowflake(target.channel),
                "guild_id": server_of(target.channel).map(snowflake),
            });
            if message.forward_of.is_some() && readable {
                json["message_snapshots"] = json!([{ "message": self.content_json(target, true) }]);
            }
        }
        json
    }

    /// The fields that a message shares with a forwarded snapshot of it.
    fn content_json(&self, message: &Message, readable: bool) -> Value {
        let shown = if readable {
            message
        } else {
            &Message::default()
        };
        let files = Vec::from_iter(
            shown
                .attachments
                .iter()
                .map(|file| self.attachment_json(file)),
        );
        json!({
            "type": if message.reply_to.is_some() { 19 } else { 0 }, "flags": message.flags,
            "content": shown.content, "embeds": shown.embeds, "components": shown.components,
            "sticker_items": message.stickers, "edited_timestamp": message.edited_at,
            "attachments": files, "mentions": [], "timestamp": created_at(message.id - ((message.minutes_old * 60_000) << 22)),
        })
    }
}

fn created_at(id: u64) -> String {
    let milliseconds = (id >> 22) as i64 + super::state::DISCORD_EPOCH_MILLISECONDS;
    jiff::Timestamp::from_millisecond(milliseconds)
        .unwrap()
        .to_string()
}
