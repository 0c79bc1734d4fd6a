//! What is said to a model and what it answers, in no provider's format.

use std::{fmt, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Usage;
use crate::base::text::paragraphs;

/// A picture on its way to a model. Its bytes cannot be read back outside the engines, so a screen
/// picture that has become an `Image` has no way to a file or a chat.
#[derive(Clone)]
pub struct Image {
    pub(super) base64: Arc<str>,
    width: u32,
    height: u32,
}

impl Image {
    pub const PIXELS_PER_TOKEN: u32 = 750;

    pub fn jpeg(bytes: &[u8], width: u32, height: u32) -> Self {
        Self {
            base64: STANDARD.encode(bytes).into(),
            width,
            height,
        }
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    /// About how many input tokens the picture costs.
    pub fn tokens(&self) -> u32 {
        let pixels = u64::from(self.width) * u64::from(self.height);
        u32::try_from(pixels.div_ceil(Self::PIXELS_PER_TOKEN.into())).unwrap_or(u32::MAX)
    }

    pub(in crate::engines) fn bytes(&self) -> Vec<u8> {
        STANDARD.decode(&*self.base64).unwrap_or_default()
    }

    pub(super) fn data_url(&self) -> String {
        format!("data:image/jpeg;base64,{}", self.base64)
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({}x{})", self.width, self.height)
    }
}

#[derive(Clone, Debug)]
pub enum Part {
    Text(String),
    Image(Image),
}

impl Part {
    pub fn is_picture(&self) -> bool {
        matches!(self, Self::Image(_))
    }
}

#[derive(Clone, Debug)]
pub enum Message {
    User(Vec<Part>),
    /// An earlier turn's answer, from stored history.
    Assistant(String),
    /// A reply from this turn. Providers sign it against everything before it, so the system
    /// prompt, the tools and the earlier messages should stay as they were.
    Reply(ModelReply),
    /// One result for each call of the reply before it.
    ToolResults(Vec<ToolResult>),
}

impl Message {
    /// What a person sent, or what came with the results.
    pub fn parts_mut(&mut self) -> Vec<&mut Part> {
        match self {
            Self::User(parts) => parts.iter_mut().collect(),
            Self::ToolResults(results) => results
                .iter_mut()
                .flat_map(|it| &mut it.attachments)
                .collect(),
            Self::Assistant(_) | Self::Reply(_) => Vec::new(),
        }
    }

    /// For a server that did not see the calls as calls.
    pub fn results_as_talk(results: Vec<ToolResult>) -> Self {
        let parts = results.into_iter().flat_map(|result| {
            let text = Part::Text(format!("(A tool's result) {}", result.text));
            [text].into_iter().chain(result.attachments)
        });
        Self::User(parts.collect())
    }

    /// Rewrites calls and results as words, which any server takes.
    pub fn make_plain_talk(&mut self) {
        match self {
            Self::Reply(reply) => {
                let calls = reply.calls.iter();
                let calls = calls
                    .map(|call| format!("(I called {} {})", call.name, call.replayed_arguments()));
                *self = Self::Assistant(paragraphs([reply.text.clone()].into_iter().chain(calls)));
            }
            Self::ToolResults(results) => *self = Self::results_as_talk(std::mem::take(results)),
            Self::User(_) | Self::Assistant(_) => {}
        }
    }
}

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
    pub is_error: bool,
    /// Pictures and their captions.
    pub attachments: Vec<Part>,
}

#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    /// A JSON Schema for the arguments.
    pub parameters: Arc<Value>,
}

#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    /// False asks for words only. The schemas are still sent, as earlier calls refer to them.
    pub may_call_tools: bool,
    /// A JSON Schema that the reply should follow. A server may ignore it.
    pub reply_schema: Option<&'a Value>,
}

impl ModelRequest<'_> {
    pub(super) fn picture_count(&self) -> usize {
        let count = |parts: &[Part]| parts.iter().filter(|part| part.is_picture()).count();
        let counts = self.messages.iter().map(|message| match message {
            Message::User(parts) => count(parts),
            Message::ToolResults(results) => results.iter().map(|it| count(&it.attachments)).sum(),
            Message::Assistant(_) | Message::Reply(_) => 0,
        });
        counts.sum()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    /// Never empty, and unique within the turn.
    pub id: String,
    pub name: String,
    /// JSON as the model wrote it, which may be broken. Empty means `{}`.
    pub arguments: String,
}

impl ToolCall {
    /// Longer arguments would overflow the context, so they go back to the model empty.
    pub(super) const MOST_REPLAYED_BYTES: usize = 64 << 10;

    pub(super) fn replayed_arguments(&self) -> &str {
        match self.arguments.len() {
            ..=Self::MOST_REPLAYED_BYTES => &self.arguments,
            _ => "{}",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    /// The reply reached a length limit and is incomplete.
    Length,
    Refused,
}

#[derive(Clone, Debug)]
pub struct ModelReply {
    /// What a person may see: no reasoning.
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Set if the server left a call in the text. The server knows nothing of such a call, so its
    /// result must go back as a user's message.
    pub call_in_text: Option<CallInText>,
    pub usage: Usage,
    pub stop: Stop,
    /// How many of the request's pictures were too many for the server.
    pub pictures_left_out: usize,
    /// The reply in its wire format, with reasoning and signatures, for the next round.
    pub(super) verbatim: Vec<Value>,
}

/// What became of a call that stood in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallInText {
    /// It is among the reply's calls.
    Taken,
    /// It was not taken, for this reason.
    Left(&'static str),
}

impl ModelReply {
    /// The last JSON object in its text that is a `T`. Models put prose around it, which may hold
    /// braces or repeat the prompt's example.
    pub fn json<T: DeserializeOwned>(&self) -> Option<T> {
        let (mut rest, mut found) = (self.text.as_str(), None);
        while let Some(start) = rest.find('{') {
            let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter();
            let length = match values.next() {
                Some(Ok(value)) => {
                    found = Some(value);
                    values.byte_offset()
                }
                _ => 1,
            };
            rest = &rest[start + length..];
        }
        found
    }
}
