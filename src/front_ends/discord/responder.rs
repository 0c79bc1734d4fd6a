//! Discord's side of one turn: it fetches what the message holds, and sends the answer.

use serenity::all::{Attachment, Message};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{
    attachments::Reader, outlet::Destination, quotes, reply::DiscordReply, rest::RestError,
    voice_message,
};
use crate::{
    agent::{Event, Responder, TurnError, TurnRequest},
    base::access::{Caller, UserId},
    engines::picture::Region,
};

pub struct DiscordResponder<'a> {
    pub reply: DiscordReply<'a>,
    pub enclosures: Enclosures<'a>,
}

/// Where a turn's files and quoted messages are to be fetched from.
pub enum Enclosures<'a> {
    Nothing,
    /// An ordinary message, and the pictures that its author posted just before it.
    Message {
        message: &'a Message,
        earlier: Vec<Attachment>,
    },
    /// A command's files, and the part of the first picture that it asks about.
    Files(&'a [Attachment], Option<Region>),
    /// The message that a menu command was used on.
    Quoted(&'a Message),
}

impl Enclosures<'_> {
    /// How many files there may be to download, with those of quoted messages.
    fn file_count(&self) -> usize {
        let on = |message: &Message| {
            let forwarded = message.message_snapshots.iter();
            message.attachments.len() + forwarded.map(|it| it.attachments.len()).sum::<usize>()
        };
        match self {
            Self::Nothing => 0,
            Self::Message { message, earlier } => {
                match on(message) + message.referenced_message.as_deref().map_or(0, on) {
                    0 => earlier.len(),
                    count => count,
                }
            }
            Self::Files(files, _) => files.len(),
            Self::Quoted(message) => on(message),
        }
    }
}

impl Responder for DiscordResponder<'_> {
    async fn transcribe(&mut self, caller: Caller) -> Result<Option<String>, TurnError> {
        let Enclosures::Message { message, .. } = self.enclosures else {
            return Ok(None);
        };
        let Some(recording) = voice_message::recording(message) else {
            return Ok(None);
        };
        let heard = self.reply.listen(recording).await;
        let words = heard.map_err(|error| TurnError::Plainly(error.explain(caller)))?;
        self.reply.show_heard(&words);
        Ok(Some(words))
    }

    fn has_files(&self) -> bool {
        self.enclosures.file_count() > 0
    }

    async fn enclose(&mut self, request: &mut TurnRequest) -> Result<(), TurnError> {
        let count = self.enclosures.file_count();
        let reader = Reader::new(self.reply.bot, request.caller.asker, count);
        match &self.enclosures {
            Enclosures::Nothing => {}
            Enclosures::Message { message, earlier } => {
                quotes::enclose(&reader, message, earlier, request).await;
            }
            Enclosures::Files(files, None) => request.files = reader.files(files).await,
            Enclosures::Files(files, Some(region)) => {
                let focused = reader.focus(files.first(), *region, request).await;
                focused.map_err(|error| TurnError::Plainly(error.to_string()))?;
            }
            Enclosures::Quoted(message) => request.quotes = quotes::of(&reader, message).await,
        }
        Ok(())
    }

    fn apply(&mut self, event: Event) {
        self.reply.answer.apply(event);
    }

    async fn follow(&mut self, request: &TurnRequest, events: UnboundedReceiver<Event>) {
        if request.is_spoken {
            let services = self.reply.bot.services.clone();
            tokio::spawn(async move {
                let soul = services.persona.soul().await;
                services.voice.warm_up(soul.voice.as_deref()).await;
            });
        }
        self.reply.follow(events).await;
    }

    async fn finish(&mut self, request: &TurnRequest, ended: Result<(), TurnError>) {
        let Err(error) = ended else {
            self.reply.send().await;
            if request.is_spoken {
                self.reply.speak(request.caller).await;
            }
            return;
        };
        match error {
            TurnError::Cancelled(_) => self.reply.answer.withdraw(),
            TurnError::Model(_) | TurnError::Store(_) | TurnError::Spent(_) => {
                tracing::warn!("a turn stopped: {error}");
            }
            TurnError::Denied(_) | TurnError::Guest(_) | TurnError::Plainly(_) => {}
        }
        self.reply.end_with(error.explain(request.caller)).await;
    }

    /// A command's answer is private already, so only a message moves.
    async fn open_dm(&self, request: &TurnRequest) -> Option<Self> {
        let Enclosures::Message { message, .. } = self.enclosures else {
            return None;
        };
        let (bot, author) = (self.reply.bot, UserId(message.author.id.get()));
        let opened = async {
            let destination = Destination::dm(bot, author, format!("d{}", message.id)).await?;
            let mut reply = DiscordReply::new(bot, destination);
            reply.heading = Some(format!("You asked in <#{}>", message.channel_id));
            reply.draft().await?;
            Ok::<_, RestError>(reply)
        };
        let warn =
            |error: &RestError| tracing::warn!("the owner's DM could not be opened: {error}");
        let mut reply = opened.await.inspect_err(warn).ok()?;
        if request.is_spoken {
            reply.show_heard(request.text());
        }
        Some(Self {
            reply,
            enclosures: Enclosures::Nothing,
        })
    }
}
