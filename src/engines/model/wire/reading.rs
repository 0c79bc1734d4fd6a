//! Fills a draft by the rules of its format, and makes the finished reply of it.

use serde_json::Value;

use super::{
    Api, anthropic, chat,
    draft::{Calls, Draft, Piece},
    ollama, responses,
};
use crate::engines::model::{ModelReply, ModelRequest, Stop, text_calls, think_tags};

/// Far more calls or blocks than any real reply has.
const MOST_PIECES: usize = 128;

impl Draft {
    pub(in crate::engines::model) fn read_event(&mut self, event: &Value) {
        match self.api {
            Api::Chat => chat::read_event(self, event),
            Api::Responses => responses::read_event(self, event),
            Api::Anthropic => anthropic::read_event(self, event),
            Api::Ollama => ollama::read_event(self, event),
        }
        if self.pieces.len() > MOST_PIECES {
            self.stop = Some(Stop::Length);
            self.end();
        }
    }

    /// Reads the answer of a server that did not stream.
    pub(in crate::engines::model) fn read_whole(&mut self, body: &Value) {
        match self.api {
            Api::Chat => chat::read_whole(self, body),
            Api::Responses => responses::read_whole(self, body),
            Api::Anthropic => anthropic::read_whole(self, body),
            Api::Ollama => ollama::read_event(self, body),
        }
    }

    pub(in crate::engines::model) fn into_reply(mut self, request: ModelRequest) -> ModelReply {
        let mut calls = Calls::after(request);
        self.pieces.truncate(MOST_PIECES);
        let verbatim = match self.api {
            Api::Chat | Api::Ollama => {
                chat::replay(&self.text, self.extras, self.pieces, &mut calls)
            }
            Api::Responses => responses::replay(self.pieces, &mut calls),
            Api::Anthropic => anthropic::replay(self.pieces, &mut calls),
        };
        let usage = self.usage.or_estimated(request, &self.text, &calls.made);
        let stop = match self.has_refused {
            true => Stop::Refused,
            false => self.stop.unwrap_or(Stop::Finished),
        };
        let may_hold_a_call = calls.made.is_empty() && stop == Stop::Finished;
        let in_text = may_hold_a_call
            .then(|| text_calls::find(&self.text, request))
            .flatten();
        for (name, arguments) in in_text.iter().flat_map(|it| &it.calls).take(MOST_PIECES) {
            let mut piece = Piece::default();
            piece.fields.insert("name".into(), name.as_str().into());
            piece.add_arguments(arguments);
            calls.add(&mut piece, "id");
        }
        ModelReply {
            call_in_text: in_text.as_ref().map(|it| it.fate),
            text: in_text.map_or_else(|| think_tags::visible(&self.text), |it| it.text),
            usage,
            calls: calls.made,
            stop,
            pictures_left_out: 0,
            verbatim,
        }
    }
}
