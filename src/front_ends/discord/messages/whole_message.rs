//! A message with all that it holds. Serenity's model leaves some of that out, and rejects a whole
//! message over one part that it does not know, so it is given only the fields that she uses.

use std::ops::Deref;

use serde_json::{Value, json};
use serenity::all::{
    Message, MessageId, MessageReference, MessageReferenceKind, MessageType, RoleId, UserId,
};
use tokio::time::Instant;

use super::{
    content::{Content, items},
    mentions::{self, People},
};
use crate::{
    base::access::{self, ChannelId, ServerId},
    front_ends::discord::{
        Bot,
        connection::parse::{field, parse},
    },
};

/// Who wrote what, and where. A message is no use if one of these does not fit.
const NEEDED_FIELDS: [&str; 8] = [
    "id",
    "channel_id",
    "guild_id",
    "webhook_id",
    "type",
    "content",
    "timestamp",
    "edited_timestamp",
];

/// What was asked, and where. These decide who may do it and who sees the answer, so none is guessed.
const NEEDED_OF_AN_INTERACTION: [&str; 9] = [
    "id",
    "application_id",
    "type",
    "token",
    "data",
    "guild_id",
    "channel_id",
    "context",
    "authorizing_integration_owners",
];

#[derive(Clone)]
pub struct WholeMessage {
    /// Its attachments are filled in. Its embeds, components and quoted messages are not.
    pub plain: Message,
    pub own: Content,
    pub forwarded: Vec<Content>,
    people: People,
    pub replied_to: Option<Box<WholeMessage>>,
    pub received: Instant,
}

impl WholeMessage {
    /// `None`, with a warning that names the event, if even the plain fields do not fit.
    pub fn parse(event: &str, data: &Value) -> Option<Self> {
        let mut plain: Message = parse(event, plain_fields(data))?;
        let own = Content::read(data);
        plain.attachments.clone_from(&own.attachments);
        let snapshots = items(&data["message_snapshots"]);
        let replied_to = Some(&data["referenced_message"]).filter(|it| it.is_object());
        Some(Self {
            plain,
            own,
            forwarded: snapshots.map(|it| Content::read(&it["message"])).collect(),
            people: People::mentioned_in(data),
            replied_to: replied_to.and_then(|it| Self::parse(event, it).map(Box::new)),
            received: Instant::now(),
        })
    }

    /// One that came over REST, which does not say what server it is in.
    pub fn listed(data: &Value, server: Option<ServerId>) -> Option<Self> {
        let mut message = Self::parse("missed MESSAGE_CREATE", data)?;
        message.plain.guild_id = server.map(|server| server.0.into());
        Some(message)
    }

    pub fn is_written_by_a_person(&self) -> bool {
        let is_from_a_person = !self.author.bot && !self.author.system && self.webhook_id.is_none();
        is_from_a_person && matches!(self.kind, MessageType::Regular | MessageType::InlineReply)
    }

    /// Its channel and its id.
    pub fn address(&self) -> (ChannelId, access::MessageId) {
        (
            ChannelId(self.channel_id.get()),
            access::MessageId(self.id.get()),
        )
    }

    /// Takes the message of a menu command out of its interaction, and leaves its plain fields.
    pub fn take_target(event: &str, interaction: &mut Value) -> Option<Self> {
        let resolved = interaction.pointer_mut("/data/resolved/messages")?;
        let target = resolved.as_object_mut()?.values_mut().next()?;
        let whole = Self::parse(event, target);
        *target = plain_fields(target);
        whole
    }

    /// Its own content, then what it forwards.
    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        [&self.own].into_iter().chain(&self.forwarded)
    }

    /// A text from this message, with the names that people see for its mentions.
    pub fn with_names(&self, bot: &Bot, text: &str) -> String {
        mentions::with_names(bot, text, ChannelId(self.channel_id.get()), &self.people)
    }

    pub fn file_count(&self) -> usize {
        self.contents().map(Content::file_count).sum()
    }

    pub fn is_blank(&self) -> bool {
        self.contents().all(Content::is_blank)
    }

    /// The message in the same channel that it replies to, which may since have been deleted.
    pub fn parent(&self) -> Option<MessageId> {
        let reference = self.message_reference.as_ref()?;
        let is_reply = reference.kind == MessageReferenceKind::Default
            && reference.channel_id == self.channel_id;
        reference.message_id.filter(|_| is_reply)
    }
}

impl Deref for WholeMessage {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.plain
    }
}

/// Only what she uses of a command, a press or a form, with blanks for the rest that serenity requires.
pub fn plain_interaction(interaction: &Value) -> Value {
    let user = interaction["member"].get("user");
    let mut plain = json!({
        "user": plain_user(user.unwrap_or(&interaction["user"])),
        "version": 1, "locale": "", "entitlements": [], "attachment_size_limit": 0,
    });
    copy(&NEEDED_OF_AN_INTERACTION, interaction, &mut plain);
    if let Some(message) = interaction.get("message").filter(|it| it.is_object()) {
        plain["message"] = plain_fields(message);
        copy(&["flags", "components"], message, &mut plain["message"]);
    }
    plain
}

fn copy(names: &[&str], from: &Value, to: &mut Value) {
    for &name in names {
        if let Some(value) = from.get(name) {
            to[name] = value.clone();
        }
    }
}

fn plain_fields(message: &Value) -> Value {
    let mentioned = items(&message["mentions"]).filter(|it| field::<UserId>(it, "id").is_some());
    let mut plain = json!({
        "author": plain_user(&message["author"]),
        "member": plain_member(&message["member"]),
        "flags": message["flags"].as_u64(),
        "message_reference": field::<MessageReference>(message, "message_reference"),
        "mentions": Vec::from_iter(mentioned.map(plain_user)),
        "mention_roles": field::<Vec<RoleId>>(message, "mention_roles").unwrap_or_default(),
        "mention_everyone": message["mention_everyone"] == true,
        "attachments": [], "embeds": [], "tts": false, "pinned": false,
    });
    for name in NEEDED_FIELDS {
        plain[name] = message[name].clone();
    }
    plain
}

fn plain_user(user: &Value) -> Value {
    json!({
        "id": user["id"],
        "username": user["username"].as_str().unwrap_or("someone"),
        "global_name": user["global_name"].as_str(),
        "bot": user["bot"] == true,
        "system": user["system"] == true,
    })
}

/// `None` if their roles cannot be read.
pub fn plain_member(member: &Value) -> Option<Value> {
    let roles: Vec<RoleId> = field(member, "roles")?;
    Some(json!({ "roles": roles, "nick": member["nick"].as_str() }))
}
