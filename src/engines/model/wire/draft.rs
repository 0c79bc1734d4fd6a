//! A reply while it arrives, and the repairs that make it safe to send back.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{Api, string};
use crate::engines::model::{Message, ModelRequest, Stop, ToolCall, ToolSpec, Usage, arguments};

pub(super) type Object = Map<String, Value>;

pub(in crate::engines::model) struct Draft {
    pub(super) api: Api,
    /// As written, with any `<think>` tags.
    pub(in crate::engines::model) text: String,
    pub(in crate::engines::model) stop: Option<Stop>,
    /// Anthropic's reason for stopping, if it is none that leaves a usable reply.
    pub(in crate::engines::model) unknown_stop: Option<String>,
    /// Whether any event was of this format.
    pub(in crate::engines::model) has_begun: bool,
    pub(in crate::engines::model) has_ended: bool,
    pub(super) has_refused: bool,
    pub(super) usage: Usage,
    /// Chat's tool calls, Responses' output items or Anthropic's content blocks.
    pub(super) pieces: Vec<Piece>,
    /// The fields of a chat message that carry reasoning and signatures.
    pub(super) extras: Object,
}

#[derive(Default)]
pub(super) struct Piece {
    /// The number by which later events refer to it.
    pub(super) index: Option<u64>,
    pub(super) fields: Object,
    pub(super) arguments: String,
}

impl Draft {
    pub(in crate::engines::model) fn new(api: Api) -> Self {
        Self {
            api,
            text: String::new(),
            stop: None,
            unknown_stop: None,
            has_begun: false,
            has_ended: false,
            has_refused: false,
            usage: Usage::default(),
            pieces: Vec::new(),
            extras: Object::new(),
        }
    }

    pub(in crate::engines::model) fn end(&mut self) {
        self.stop.get_or_insert(Stop::Finished);
        self.has_ended = true;
    }

    /// OpenAI words a refusal in a field of its own, and then stops as if all were well.
    pub(super) fn add_refusal(&mut self, words: &str) {
        self.text.push_str(words);
        self.has_refused |= !words.is_empty();
    }

    /// Keeps two text blocks of one reply from running together.
    pub(super) fn start_paragraph(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with(char::is_whitespace) {
            self.text.push_str("\n\n");
        }
    }
}

impl Piece {
    pub(super) fn string(&self, field: &str) -> &str {
        self.fields.get(field).map_or("", string)
    }

    /// Some servers send arguments as an object instead of as its text.
    pub(super) fn add_arguments(&mut self, arguments: &Value) {
        match arguments {
            Value::Null => {}
            Value::String(text) => self.arguments.push_str(text),
            other => self.arguments = other.to_string(),
        }
    }

    /// The arguments, or none if they are broken, since servers parse them again when they come
    /// back, or so long that they would overflow the context.
    pub(super) fn replayable_arguments(&self) -> &str {
        if self.arguments.len() <= ToolCall::MOST_REPLAYED_BYTES && self.has_whole_arguments() {
            &self.arguments
        } else {
            "{}"
        }
    }

    pub(super) fn has_whole_arguments(&self) -> bool {
        serde_json::from_str::<Object>(&self.arguments).is_ok()
    }
}

pub(super) fn append(object: &mut Object, field: &str, more: &str) {
    match object.get_mut(field) {
        Some(Value::String(text)) => text.push_str(more),
        _ => drop(object.insert(field.to_owned(), more.into())),
    }
}

/// A reply's tool calls, each with an id that nothing else in the turn has.
pub(super) struct Calls<'a> {
    tools: &'a [ToolSpec],
    pub(super) made: Vec<ToolCall>,
    taken_ids: HashSet<String>,
}

impl<'a> Calls<'a> {
    pub(super) fn after(request: ModelRequest<'a>) -> Self {
        let earlier = request.messages.iter().flat_map(|message| match message {
            Message::Reply(reply) => reply.calls.as_slice(),
            _ => &[],
        });
        Self {
            tools: request.tools,
            made: Vec::new(),
            taken_ids: earlier.map(|call| call.id.clone()).collect(),
        }
    }

    /// Records the call and mends its id and its arguments. A call without a name is no call: false.
    pub(super) fn add(&mut self, piece: &mut Piece, id_field: &str) -> bool {
        let name = piece.string("name").to_owned();
        if name.is_empty() {
            return false;
        }
        let tool = self.tools.iter().find(|tool| tool.name == name);
        piece.arguments = arguments::mended(&piece.arguments, tool);
        let mut id = piece.string(id_field).to_owned();
        let mut number = 0;
        while id.is_empty() || !self.taken_ids.insert(id.clone()) {
            number += 1;
            // Nine letters and digits: the only form that Mistral's templates accept.
            id = format!("call{number:05}");
        }
        piece.fields.insert(id_field.to_owned(), id.as_str().into());
        self.made.push(ToolCall {
            id,
            name,
            arguments: piece.arguments.clone(),
        });
        true
    }
}
