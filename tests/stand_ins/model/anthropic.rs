//! Anthropic's Messages API, where a thinking block carries the signature.

use serde_json::{Value, json};

use super::{
    ScriptedModel, Seen,
    inspection::{Inspection, list, text},
    script::{Answer, Frame, pieces},
};

const FIELDS: &str = "model messages max_tokens system stream temperature tools tool_choice \
    thinking output_config cache_control metadata stop_sequences";

pub fn inspect(inspection: &mut Inspection, body: &Value) {
    inspection.only_fields(body, FIELDS);
    let format = &body["output_config"]["format"];
    inspection.only_fields(format, "type schema");
    inspection.reply_format(format, format);
    inspection.require(body["max_tokens"].is_u64(), "max_tokens: Field required");
    inspection.require(
        !body["tool_choice"].is_string(),
        "tool_choice: Input should be an object",
    );
    for tool in list(&body["tools"]) {
        inspection.only_fields(tool, "name description input_schema cache_control");
        inspection.tool(&tool["name"], &tool["description"], &tool["input_schema"]);
        inspection.note_cache_mark(tool);
    }
    if !body["system"].is_null() {
        inspection.system(&body["system"]);
    }

    let messages = list(&body["messages"]);
    inspection.require(
        messages.last().is_some_and(|last| last["role"] == "user"),
        "messages: the conversation must end with a user message",
    );
    for message in messages {
        inspect_message(inspection, message);
    }
    inspection.require(
        !inspection.has_calls_but_no_tools(),
        "Requests which include `tool_use` or `tool_result` blocks must define `tools`.",
    );
}

fn inspect_message(inspection: &mut Inspection, message: &Value) {
    inspection.only_fields(message, "role content");
    let (role, content) = (text(&message["role"]), &message["content"]);
    inspection.require(
        matches!(role, "user" | "assistant"),
        "messages: unexpected role",
    );
    if content[0]["type"] != "tool_result" {
        inspection.end_of_results();
    }
    inspection.content(content, |inspection, block| {
        match (role, text(&block["type"])) {
            ("assistant", "thinking") => inspection.require(
                block["thinking"] == ScriptedModel::THOUGHT,
                "`thinking` blocks cannot be modified",
            ),
            ("assistant", "tool_use") => {
                inspection.only_fields(block, "type id name input");
                inspection.call(
                    &block["id"],
                    &block["input"].to_string(),
                    &content[0]["signature"],
                );
            }
            ("user", "tool_result") => inspection.result(&block["tool_use_id"], |inspection| {
                inspection.only_fields(block, "type tool_use_id content is_error cache_control");
                inspection.content(&block["content"], inspect_block);
            }),
            _ => {
                inspection.end_of_results();
                inspect_block(inspection, block);
            }
        }
    });
    if role == "user" {
        inspection.end_of_results();
    }
}

fn inspect_block(inspection: &mut Inspection, block: &Value) {
    inspection.only_fields(block, "type text source citations cache_control");
    let source = &block["source"];
    match text(&block["type"]) {
        "text" => inspection.words(&block["text"]),
        "image" => inspection.picture(text(&source["media_type"]), text(&source["data"])),
        other => inspection.reject(format!("Input tag '{other}' is not expected here")),
    }
}

pub fn whole(answer: &Answer, seen: &Seen) -> Value {
    let thinking = answer.signature().map(|signature| {
        json!({ "type": "thinking", "thinking": ScriptedModel::THOUGHT, "signature": signature })
    });
    // Also when empty: the real service sends such a block, and rejects it if it comes back.
    let words = json!({ "type": "text", "text": answer.text });
    let calls = answer.calls.iter().map(|call| {
        let input = serde_json::from_str(&call.arguments).unwrap_or(json!({}));
        json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input })
    });
    json!({
        "type": "message",
        "role": "assistant",
        "content": thinking.into_iter().chain([words]).chain(calls).collect::<Value>(),
        "stop_reason": answer.stop.unwrap_or(if answer.calls.is_empty() { "end_turn" } else { "tool_use" }),
        "usage": usage(seen, ScriptedModel::OUTPUT_TOKENS),
    })
}

fn usage(seen: &Seen, output_tokens: u64) -> Value {
    json!({
        "input_tokens": seen.input_tokens - seen.cache_read_tokens - seen.cache_write_tokens,
        "cache_read_input_tokens": seen.cache_read_tokens,
        "cache_creation_input_tokens": seen.cache_write_tokens,
        "output_tokens": output_tokens,
    })
}

pub fn frames(mut answer: Answer, seen: &Seen) -> Vec<Frame> {
    let message = whole(&answer, seen);
    let usage = usage(seen, 1);
    let started = json!({ "type": "message", "role": "assistant", "content": [], "usage": usage });
    let mut frames = vec![
        Frame::Event(json!({ "type": "message_start", "message": started })),
        Frame::Event(json!({ "type": "ping" })),
    ];
    for (index, block) in list(&message["content"]).iter().enumerate() {
        frames.extend(block_frames(&mut answer, index, block));
        frames.push(Frame::Event(
            json!({ "type": "content_block_stop", "index": index }),
        ));
    }
    frames.push(Frame::Event(json!({
        "type": "message_delta",
        "delta": { "stop_reason": message["stop_reason"] },
        "usage": { "output_tokens": ScriptedModel::OUTPUT_TOKENS },
    })));
    frames.push(Frame::Event(json!({ "type": "message_stop" })));
    frames
}

fn block_frames(answer: &mut Answer, index: usize, block: &Value) -> Vec<Frame> {
    let delta = |kind: &str, field: &str, piece: &str| json!({ "type": "content_block_delta", "index": index, "delta": { "type": kind, field: piece } });
    let deltas = |kind: &str, field: &str, whole: &str| -> Vec<_> {
        pieces(whole)
            .iter()
            .map(|piece| Frame::Event(delta(kind, field, piece)))
            .collect()
    };
    let mut empty = block.clone();
    let mut frames = match answer.calls.iter().find(|call| block["id"] == call.id) {
        Some(call) => {
            empty["input"] = json!({});
            deltas("input_json_delta", "partial_json", &call.arguments)
        }
        None if block["type"] == "text" => {
            empty["text"] = "".into();
            answer.text_frames(|piece| delta("text_delta", "text", piece))
        }
        None => {
            empty = json!({ "type": "thinking", "thinking": "", "signature": "" });
            let mut frames = deltas("thinking_delta", "thinking", ScriptedModel::THOUGHT);
            let signature = delta("signature_delta", "signature", text(&block["signature"]));
            frames.push(Frame::Event(signature));
            frames
        }
    };
    let start = json!({ "type": "content_block_start", "index": index, "content_block": empty });
    frames.insert(0, Frame::Event(start));
    frames
}
