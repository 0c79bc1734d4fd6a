//! The channel that a question was asked in, as the tools read it.

use futures_util::future::BoxFuture;
use jiff::{Timestamp, tz::TimeZone};

use crate::{
    base::{
        access::MessageId,
        text::{local_time_in, one_line, shorten},
    },
    engines::{document::Document, picture::Picture},
    tools::ToolError,
};

/// As much as a person without Nitro can type.
const LONGEST_MESSAGE: usize = 2000;

/// What a file is wanted for. Looking reaches further into a channel's talk than keeping does.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Look,
    Keep,
}

/// One channel, as far as one asker may read it.
pub trait ChannelHistory: Send + Sync {
    /// The messages before this one, or else before the asker's.
    fn page(&self, before: Option<MessageId>) -> BoxFuture<'_, Result<ChannelPage, ToolError>>;

    /// The pictures of the talk above that the model was given.
    fn pictures(&self) -> &[Picture];

    /// The name and the bytes of the picture with this hash, if one of the latest messages has it.
    fn original<'a>(&'a self, hash: &'a str) -> BoxFuture<'a, Option<(String, Vec<u8>)>>;

    /// A file of the channel's latest messages, by its name, with a remark on the next of that name.
    /// It is for this turn only.
    fn file<'a>(
        &'a self,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<(ChannelFile, String)>, ToolError>>;
}

pub enum ChannelFile {
    Picture(Picture),
    Document(Document),
}

pub struct ChannelPage {
    /// Newest first.
    pub messages: Vec<ChannelMessage>,
    /// Where the next page starts, unless the channel starts here.
    pub next: Option<MessageId>,
}

/// A message that was not addressed to her.
#[derive(Clone)]
pub struct ChannelMessage {
    pub id: MessageId,
    pub at: Timestamp,
    /// Names in it are [`quoted`].
    pub author: String,
    pub text: String,
}

impl ChannelMessage {
    /// Its later lines are indented, so that they cannot pass for someone else's message.
    pub fn line(&self, zone: &TimeZone, room_in_tokens: u32) -> String {
        let [at, now] = [self.at, Timestamp::now()].map(|it| zone.to_datetime(it));
        let at = match at.date() == now.date() {
            true => at.strftime("%H:%M").to_string(),
            false => local_time_in(self.at, zone),
        };
        let mut text = shorten(&self.text, LONGEST_MESSAGE.min(room_in_tokens as usize));
        if text != self.text {
            text += " (cut short)";
        }
        let lines = text.split(['\n', '\r', '\u{2028}', '\u{2029}']);
        let lines = Vec::from_iter(lines.map(one_line).filter(|line| !line.is_empty()));
        format!("[{at}] {}:\t{}", self.author, lines.join("\n  "))
    }
}
