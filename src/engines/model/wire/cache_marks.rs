//! Marks where the cache may end, for Claude and the newer GPTs. Others cache without being asked.
//!
//! The marks are on blocks, since a top-level `cache_control` covers only the request's end. The
//! next turn rewrites the present message, so it needs a mark at the end of the history too.

use serde_json::{Value, json};

use super::{Dialect, Optional, items};
use crate::engines::model::ModelRequest;

/// Marks a request in Anthropic's format or in chat's. Anthropic allows four marks.
pub(super) fn for_claude(body: &mut Value, request: ModelRequest, dialect: &Dialect) {
    if !dialect.sends(Optional::CacheControl) {
        return;
    }
    // Tools come first in the prompt, so their own mark survives a change of system prompt.
    if let Some(system) = body.get_mut("system") {
        mark_last(system);
        body.get_mut("tools").into_iter().for_each(mark_last);
    }
    let Some(messages) = body["messages"].as_array_mut() else {
        return;
    };
    let system = messages.iter().position(|it| it["role"] == "system");
    let history = messages.iter().rposition(is_an_answer);
    let present = messages.len().checked_sub(1);
    // Storing costs a quarter more, and forbidding calls makes the stored messages useless.
    let may_go_on = request.may_call_tools && !request.tools.is_empty();
    let later = [history, present].into_iter().flatten();
    for at in system.into_iter().chain(later.filter(|_| may_go_on)) {
        mark_last(&mut messages[at]["content"]);
    }
}

/// Marks a request to the Responses API. OpenAI marks the end by itself, stores the latest three of
/// these marks, and looks for a stored prompt only at a mark. Only input takes one.
pub(super) fn for_gpt(body: &mut Value, request: ModelRequest, dialect: &Dialect) {
    if !dialect.sends(Optional::CacheControl) || request.tools.is_empty() {
        return;
    }
    let system = body
        .as_object_mut()
        .and_then(|it| it.shift_remove("instructions"));
    let Some(input) = body["input"].as_array_mut() else {
        return;
    };
    if let Some(text) = system {
        let content = json!([{ "type": "input_text", "text": text }]);
        input.insert(
            0,
            json!({ "type": "message", "role": "developer", "content": content }),
        );
    }
    // An answer of this turn is replayed in blocks, and an earlier turn's is plain text.
    let history = input
        .iter()
        .rposition(|item| item["content"].is_string())
        .unwrap_or(0);
    let questions = (1..history).rev().filter(|&at| input[at]["role"] == "user");
    // The question before the latest holds the mark that the last turn stored.
    for at in Vec::from_iter(questions.take(2).chain([0])) {
        if let Some(last) = input[at]["content"]
            .as_array_mut()
            .and_then(|it| it.last_mut())
        {
            last["prompt_cache_breakpoint"] = json!({ "mode": "explicit" });
        }
    }
}

fn is_an_answer(message: &Value) -> bool {
    let makes_calls = message.get("tool_calls").is_some()
        || items(&message["content"]).any(|block| block["type"] != "text");
    message["role"] == "assistant" && !makes_calls
}

fn mark_last(blocks: &mut Value) {
    if blocks.is_string() {
        *blocks = json!([{ "type": "text", "text": blocks.take() }]);
    }
    // OpenRouter reads a mark on text alone.
    let mut blocks = blocks.as_array_mut().into_iter().flatten();
    if let Some(last) = blocks.rfind(|block| block.is_object() && block["type"] != "image_url") {
        last["cache_control"] = json!({ "type": "ephemeral" });
    }
}
