//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{
    Dialect, Optional, attachments,
    draft::{Calls, Draft, Piece, append},
    is_blank, items, result_text, schema, sendable, string,
};
use crate::engines::model::{Message, ModelRequest, Part, Stop, ToolResult};

pub(super) fn request(request: ModelRequest, dialect: &Dialect) -> Value {
    let mut body = json!({ "max_tokens": dialect.capabilities.reply_tokens() });
    body["messages"] = messages(request, dialect).into();
    if !is_blank(request.system) {
        body["system"] = json!([text_block(request.system)]);
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            json!({ "name": tool.name, "description": tool.description, "input_schema": schema(tool, dialect) })
        });
        body["tools"] = tools.collect();
        if !request.may_call_tools {
            body["tool_choice"] = json!({ "type": "none" });
        }
    }
    body
}

fn messages(request: ModelRequest, dialect: &Dialect) -> Vec<Value> {
    let mut messages = Vec::new();
    let mut add = |role: &str, content: Vec<Value>| {
        if !content.is_empty() {
            messages.push(json!({ "role": role, "content": content }));
        }
    };
    let is_sent = |block: &&Value| {
        dialect.sends(Optional::ThinkingBlocks) || !string(&block["type"]).ends_with("thinking")
    };
    for message in request.messages {
        match message {
            Message::User(parts) => add("user", sendable(parts).map(block).collect()),
            Message::Assistant(text) if is_blank(text) => {}
            Message::Assistant(text) => add("assistant", vec![text_block(text)]),
            Message::Reply(reply) => {
                add(
                    "assistant",
                    reply.verbatim.iter().filter(is_sent).cloned().collect(),
                );
            }
            Message::ToolResults(results) if dialect.reads_pictures_in_results => {
                let blocks = results
                    .iter()
                    .map(|result| result_block(result, &result.attachments));
                add("user", blocks.collect());
            }
            Message::ToolResults(results) => {
                add(
                    "user",
                    results
                        .iter()
                        .map(|result| result_block(result, &[]))
                        .collect(),
                );
                // In the same message, llama.cpp would move them ahead of the results.
                add("user", attachments(results).map(block).collect());
            }
        }
    }
    messages
}

fn result_block(result: &ToolResult, attachments: &[Part]) -> Value {
    let mut content = vec![text_block(result_text(result))];
    content.extend(sendable(attachments).map(block));
    json!({
        "type": "tool_result",
        "tool_use_id": result.call_id,
        // An error's content may only be text.
        "is_error": result.is_error && attachments.is_empty(),
        "content": content,
    })
}

fn block(part: &Part) -> Value {
    match part {
        Part::Text(text) => text_block(text),
        Part::Image(image) => json!({
            "type": "image",
            "source": { "type": "base64", "media_type": "image/jpeg", "data": &*image.base64 },
        }),
    }
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub(super) fn read_event(draft: &mut Draft, event: &Value) {
    let index = event["index"].as_u64();
    match string(&event["type"]) {
        "message_start" => read_usage(draft, &event["message"]["usage"]),
        "content_block_start" => start_block(draft, index, &event["content_block"]),
        "content_block_delta" => read_delta(draft, index, &event["delta"]),
        "message_delta" => read_ending(draft, &event["delta"], &event["usage"]),
        "message_stop" => draft.end(),
        _ => return,
    }
    draft.has_begun = true;
}

pub(super) fn read_whole(draft: &mut Draft, body: &Value) {
    if body["content"].is_array() {
        items(&body["content"]).for_each(|block| start_block(draft, None, block));
        read_ending(draft, body, &body["usage"]);
        draft.end();
    }
}

fn start_block(draft: &mut Draft, index: Option<u64>, block: &Value) {
    let Some(fields) = block.as_object().cloned() else {
        return;
    };
    if block["type"] == "text" {
        draft.start_paragraph();
        draft.text.push_str(string(&block["text"]));
    }
    draft.pieces.push(Piece {
        index,
        fields,
        arguments: String::new(),
    });
}

fn read_delta(draft: &mut Draft, index: Option<u64>, delta: &Value) {
    draft.text.push_str(string(&delta["text"]));
    let Some(piece) = draft.pieces.iter_mut().rfind(|piece| piece.index == index) else {
        return;
    };
    piece.add_arguments(&delta["partial_json"]);
    for field in ["text", "thinking", "signature"] {
        if let Some(more) = delta[field].as_str() {
            append(&mut piece.fields, field, more);
        }
    }
}

fn read_ending(draft: &mut Draft, ending: &Value, usage: &Value) {
    read_usage(draft, usage);
    draft.stop = ending["stop_reason"].as_str().map(|reason| match reason {
        "end_turn" | "tool_use" | "stop_sequence" => Stop::Finished,
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => Stop::Length,
        "refusal" => Stop::Refused,
        unknown => {
            draft.unknown_stop = Some(unknown.to_owned());
            Stop::Finished
        }
    });
}

/// Counts are running totals, and `input_tokens` leaves out the cached ones.
fn read_usage(draft: &mut Draft, reported: &Value) {
    let usage = &mut draft.usage;
    let latest = |field: &str, so_far: u64| reported[field].as_u64().unwrap_or(0).max(so_far);
    let cached_before = usage
        .cache_read_tokens
        .saturating_add(usage.cache_write_tokens);
    let uncached = latest(
        "input_tokens",
        usage.input_tokens.saturating_sub(cached_before),
    );
    usage.cache_read_tokens = latest("cache_read_input_tokens", usage.cache_read_tokens);
    usage.cache_write_tokens = latest("cache_creation_input_tokens", usage.cache_write_tokens);
    usage.output_tokens = latest("output_tokens", usage.output_tokens);
    usage.input_tokens = uncached
        .saturating_add(usage.cache_read_tokens)
        .saturating_add(usage.cache_write_tokens);
}

pub(super) fn replay(pieces: Vec<Piece>, calls: &mut Calls) -> Vec<Value> {
    let mut blocks = Vec::new();
    for mut piece in pieces {
        match piece.string("type") {
            "text" if is_blank(piece.string("text")) => continue,
            "tool_use" => {
                if piece.arguments.is_empty() {
                    let given_at_start = piece.fields.get("input").cloned().unwrap_or_default();
                    piece.add_arguments(&given_at_start);
                }
                if !calls.add(&mut piece, "id") {
                    continue;
                }
                let input = serde_json::from_str(piece.replayable_arguments()).unwrap_or_default();
                piece.fields.insert("input".into(), input);
            }
            _ => {}
        }
        blocks.push(piece.fields.into());
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::{
        super::tests::{EMPTY, dialect, reply_to},
        *,
    };
    use crate::engines::model::Api;

    #[test]
    fn cached_tokens_count_as_input() {
        let usage =
            json!({ "input_tokens": 10, "cache_read_input_tokens": 900, "output_tokens": 1 });
        let reply = reply_to(
            Api::Anthropic,
            &[
                json!({ "type": "message_start", "message": { "usage": usage } }),
                json!({ "type": "message_delta", "usage": { "output_tokens": 7 } }),
            ],
        );
        assert_eq!(
            (reply.usage.input_tokens, reply.usage.output_tokens),
            (910, 7)
        );
    }

    #[test]
    fn thinking_is_replayed_unless_the_server_has_rejected_it() {
        let thinking = json!({ "type": "thinking", "thinking": "Hm.", "signature": "abc" });
        let mut draft = Draft::new(Api::Anthropic);
        draft.read_whole(&json!({ "content": [thinking, text_block("Yes.")] }));
        let history = [Message::Reply(draft.into_reply(EMPTY))];
        let first_block = |omitted| {
            let request = ModelRequest {
                messages: &history,
                ..EMPTY
            };
            messages(
                request,
                &Dialect {
                    omitted,
                    ..dialect()
                },
            )[0]["content"][0]
                .clone()
        };

        assert_eq!(first_block(vec![]), thinking);
        assert_eq!(
            first_block(vec![Optional::ThinkingBlocks]),
            text_block("Yes.")
        );
    }
}
