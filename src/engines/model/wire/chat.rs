//! Chat completions, as Ollama, llama.cpp, LM Studio, OpenRouter and Gemini each bend it.

use serde_json::{Value, json};

use super::{
    Dialect, Optional, attachments, count,
    draft::{Calls, Draft, Object, Piece, append},
    is_blank, items, result_text, schema, sendable, string,
};
use crate::engines::model::{Message, ModelRequest, Part, Stop, Usage, provider::OPENROUTER};

pub(super) fn request(request: ModelRequest, dialect: &Dialect) -> Value {
    let mut messages = Vec::new();
    if !is_blank(request.system) {
        let role = match dialect.sends(Optional::SystemRole) {
            true => "system",
            false => "user",
        };
        messages.push(json!({ "role": role, "content": request.system }));
    }
    for message in request.messages {
        match message {
            Message::User(parts) => messages.extend(user_message(sendable(parts))),
            Message::Assistant(text) if is_blank(text) => {}
            Message::Assistant(text) => {
                messages.push(json!({ "role": "assistant", "content": text }));
            }
            Message::Reply(reply) => messages.extend(reply.verbatim.iter().cloned()),
            Message::ToolResults(results) => {
                messages.extend(results.iter().map(|result| {
                    let (id, text) = (&result.call_id, result_text(result));
                    json!({ "role": "tool", "tool_call_id": id, "content": text })
                }));
                // A `tool` message holds text only.
                messages.extend(user_message(attachments(results)));
            }
        }
    }

    if !dialect.sends(Optional::UserAfterTool) {
        messages = alternating(messages);
    }
    let mut body = json!({});
    body["messages"] = messages.into();
    if dialect.sends(Optional::StreamOptions) {
        body["stream_options"] = json!({ "include_usage": true });
    }
    // Without a limit, OpenRouter wants credit for the longest reply that the model could give.
    if dialect.provider == Some(&OPENROUTER) {
        body["max_tokens"] = dialect.capabilities.reply_tokens().into();
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            let function = json!({
                "name": tool.name,
                "description": tool.description,
                "parameters": schema(tool, dialect),
            });
            json!({ "type": "function", "function": function })
        });
        body["tools"] = tools.collect();
        if !request.may_call_tools {
            body["tool_choice"] = "none".into();
        }
    }
    body
}

/// Puts a few words of the assistant's before each user's message that follows no answer.
fn alternating(messages: Vec<Value>) -> Vec<Value> {
    let mut all: Vec<Value> = Vec::new();
    for message in messages {
        let before = all.last().map(|last| string(&last["role"]));
        if message["role"] == "user" && matches!(before, Some("user" | "tool")) {
            all.push(json!({ "role": "assistant", "content": "(Go on.)" }));
        }
        all.push(message);
    }
    all
}

fn user_message<'a>(parts: impl Iterator<Item = &'a Part>) -> Option<Value> {
    let parts: Vec<_> = parts
        .map(|part| match part {
            Part::Text(text) => json!({ "type": "text", "text": text }),
            Part::Image(image) => {
                json!({ "type": "image_url", "image_url": { "url": image.data_url() } })
            }
        })
        .collect();
    // Servers for text-only models may accept nothing but a string.
    let texts: Option<Vec<_>> = parts.iter().map(|part| part["text"].as_str()).collect();
    let content: Value = match texts {
        Some(texts) if texts.is_empty() => return None,
        Some(texts) => texts.join("\n\n").into(),
        None => parts.into(),
    };
    Some(json!({ "role": "user", "content": content }))
}

pub(super) fn read_event(draft: &mut Draft, event: &Value) {
    draft.has_begun |= event["choices"].is_array();
    let choice = &event["choices"][0];
    read_message(draft, &choice["delta"]);
    read_ending(draft, choice, &event["usage"]);
}

pub(super) fn read_whole(draft: &mut Draft, body: &Value) {
    let choice = &body["choices"][0];
    if choice["message"].is_object() {
        read_message(draft, &choice["message"]);
        read_ending(draft, choice, &body["usage"]);
        draft.end();
    }
}

pub(super) fn read_message(draft: &mut Draft, message: &Value) {
    draft.text.push_str(string(&message["content"]));
    for part in items(&message["content"]).filter(|part| part["type"] == "text") {
        draft.text.push_str(string(&part["text"]));
    }
    draft.add_refusal(string(&message["refusal"]));
    for field in ["reasoning_content", "reasoning"] {
        if let Some(reasoning) = message[field].as_str() {
            append(&mut draft.extras, field, reasoning);
        }
    }
    for detail in items(&message["reasoning_details"]).filter_map(Value::as_object) {
        read_reasoning_detail(&mut draft.extras, detail);
    }
    keep_signature(&mut draft.extras, message);
    for call in items(&message["tool_calls"]) {
        read_call(&mut draft.pieces, call);
    }
}

/// OpenRouter streams one signed block as many fragments, and wants it back whole.
fn read_reasoning_detail(extras: &mut Object, fragment: &Object) {
    let Value::Array(details) = extras.entry("reasoning_details").or_insert(json!([])) else {
        return;
    };
    let is_continued = |last: &&mut Object| {
        !fragment.contains_key("data")
            && ["type", "index"]
                .iter()
                .all(|&field| last.get(field) == fragment.get(field))
    };
    let Some(last) = details
        .last_mut()
        .and_then(Value::as_object_mut)
        .filter(is_continued)
    else {
        return details.push(fragment.clone().into());
    };
    for (field, value) in fragment {
        if field == "text" || field == "summary" {
            append(last, field, string(value));
        } else if !value.is_null() && value != "" {
            last.insert(field.clone(), value.clone());
        }
    }
}

fn keep_signature(fields: &mut Object, source: &Value) {
    if source["extra_content"].is_object() {
        fields.insert("extra_content".into(), source["extra_content"].clone());
    }
}

/// Gemini numbers no calls, and some servers number them all zero, so a new name can start one too.
fn read_call(calls: &mut Vec<Piece>, fragment: &Value) {
    let (index, id) = (fragment["index"].as_u64(), string(&fragment["id"]));
    let (name, arguments) = (
        string(&fragment["function"]["name"]),
        &fragment["function"]["arguments"],
    );
    let starts_another = |call: &Piece| {
        let has_other_id = !id.is_empty() && id != call.string("id");
        let has_more_arguments = !arguments.is_null() && arguments != "";
        !name.is_empty()
            && !call.string("name").is_empty()
            && (has_other_id
                || name != call.string("name")
                || (has_more_arguments && call.has_whole_arguments()))
    };
    let position = calls
        .iter()
        .rposition(|call| index.is_none() || call.index == index)
        .filter(|&position| !starts_another(&calls[position]))
        .unwrap_or_else(|| {
            calls.push(Piece {
                index,
                ..Piece::default()
            });
            calls.len() - 1
        });

    let call = &mut calls[position];
    for (field, value) in [("id", id), ("name", name)] {
        if call.string(field).is_empty() {
            call.fields.insert(field.into(), value.into());
        }
    }
    call.add_arguments(arguments);
    keep_signature(&mut call.fields, fragment);
}

fn read_ending(draft: &mut Draft, choice: &Value, usage: &Value) {
    match string(&choice["finish_reason"]) {
        "" => {}
        "length" => draft.stop = Some(Stop::Length),
        reason if reason.starts_with("content_filter") => draft.stop = Some(Stop::Refused),
        _ => draft.stop = Some(Stop::Finished),
    }
    if usage.is_object() {
        let input_tokens = count(&usage["prompt_tokens"]);
        // Gemini counts reasoning only in the total.
        let beyond_input = count(&usage["total_tokens"]).saturating_sub(input_tokens);
        draft.usage = Usage {
            input_tokens,
            output_tokens: count(&usage["completion_tokens"]).max(beyond_input),
            cache_read_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]),
            cache_write_tokens: count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
            reported_cost: usage["cost"].as_f64().filter(|&cost| cost >= 0.0),
        };
    }
}

pub(super) fn replay(
    text: &str,
    mut message: Object,
    pieces: Vec<Piece>,
    calls: &mut Calls,
) -> Vec<Value> {
    let mut tool_calls = Vec::new();
    for mut piece in pieces {
        if calls.add(&mut piece, "id") {
            let name = piece.fields.shift_remove("name");
            let function = json!({ "name": name, "arguments": piece.replayable_arguments() });
            piece.fields.insert("type".into(), "function".into());
            piece.fields.insert("function".into(), function);
            tool_calls.push(piece.fields);
        }
    }
    if is_blank(text) && tool_calls.is_empty() {
        return Vec::new();
    }
    message.insert("role".into(), "assistant".into());
    message.insert("content".into(), (!is_blank(text)).then_some(text).into());
    if !tool_calls.is_empty() {
        message.insert("tool_calls".into(), tool_calls.into());
    }
    vec![message.into()]
}

#[cfg(test)]
mod tests {
    use super::{super::tests::reply_to, *};
    use crate::engines::model::{Api, ModelReply};

    fn reply(deltas: &[Value]) -> ModelReply {
        let events: Vec<_> = deltas
            .iter()
            .map(|d| json!({ "choices": [{ "delta": d }] }))
            .collect();
        reply_to(Api::Chat, &events)
    }

    #[test]
    fn unnumbered_calls_stay_apart_and_keep_their_signature() {
        let signature = json!({ "google": { "thought_signature": "abc" } });
        let call = json!({ "id": "", "function": { "name": "look", "arguments": "{}" } });

        let reply = reply(&[
            json!({ "tool_calls": [call] }),
            json!({ "tool_calls": [{ "extra_content": signature }] }),
            json!({ "tool_calls": [call] }),
        ]);

        let ids: Vec<_> = reply.calls.iter().map(|call| call.id.as_str()).collect();
        assert_eq!(ids, ["call00001", "call00002"]);
        assert_eq!(
            reply.verbatim[0]["tool_calls"][0]["extra_content"],
            signature
        );
    }

    #[test]
    fn interleaved_calls_are_sorted_out_and_broken_arguments_are_not_replayed() {
        let fragment = |index: u8, name: Option<&str>, arguments: &str| {
            let function = json!({ "name": name, "arguments": arguments });
            json!({ "tool_calls": [{ "index": index, "id": "same", "function": function }] })
        };

        let reply = reply(&[
            fragment(0, Some("a"), "{\"x\":"),
            fragment(1, Some("b"), "{oops"),
            fragment(0, None, "1}"),
        ]);

        assert_eq!(reply.calls[0].arguments, "{\"x\":1}");
        assert_eq!(reply.calls[1].arguments, "{oops");
        assert_ne!(reply.calls[0].id, reply.calls[1].id);
        assert_eq!(
            reply.verbatim[0]["tool_calls"][1]["function"]["arguments"],
            "{}"
        );
    }

    #[test]
    fn reasoning_is_replayed_whole_and_never_shown() {
        let detail = |text: &str, signature: &str| json!([{ "type": "reasoning.text", "index": 0, "text": text, "signature": signature }]);

        let reply = reply(&[
            json!({ "reasoning": "Hm", "reasoning_details": detail("Hm", "") }),
            json!({ "reasoning": "m.", "reasoning_details": detail("m.", "abc") }),
            json!({ "content": "Yes." }),
        ]);

        assert_eq!(reply.text, "Yes.");
        assert_eq!(
            reply.verbatim[0]["reasoning_details"],
            detail("Hmm.", "abc")
        );
    }
}
