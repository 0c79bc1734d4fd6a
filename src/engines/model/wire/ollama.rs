//! Ollama's own chat API, which alone can ask for a context size and forbid a silent cut. It is
//! close to chat completions, so this translates to and from that format.

use serde_json::{Value, json};

use super::{Dialect, chat, count, draft::Draft, items, string};
use crate::engines::model::{ModelRequest, Stop};

pub(super) fn request(request: ModelRequest, dialect: &Dialect) -> Value {
    let as_chat = chat::request(request, dialect);
    let calls = || items(&as_chat["messages"]).flat_map(|it| items(&it["tool_calls"]));
    let mut messages = Vec::new();
    for message in items(&as_chat["messages"]) {
        match string(&message["role"]) {
            "user" if message["content"].is_array() => {
                messages.extend(with_pictures(&message["content"]));
            }
            "assistant" => messages.push(assistant(message)),
            "tool" => {
                let call = calls().find(|call| call["id"] == message["tool_call_id"]);
                let mut result = message.clone();
                result["tool_name"] = call.map(|it| it["function"]["name"].clone()).into();
                messages.push(result);
            }
            _ => messages.push(message.clone()),
        }
    }
    let mut body = json!({
        "truncate": false,
        "options": { "num_ctx": dialect.capabilities.context_tokens },
    });
    body["messages"] = messages.into();
    if let Some(tools) = as_chat.get("tools") {
        body["tools"] = tools.clone();
    }
    body
}

/// Ollama puts a message's pictures before its text, so each text ends a message.
fn with_pictures(parts: &Value) -> Vec<Value> {
    let (mut messages, mut images) = (Vec::new(), Vec::new());
    for part in items(parts) {
        match string(&part["image_url"]["url"]).split_once(',') {
            Some((_, base64)) => images.push(base64),
            None => messages.push((string(&part["text"]), std::mem::take(&mut images))),
        }
    }
    messages.extend((!images.is_empty()).then_some(("", images)));
    let message = |(text, images)| json!({ "role": "user", "content": text, "images": images });
    messages.into_iter().map(message).collect()
}

fn assistant(message: &Value) -> Value {
    let calls = items(&message["tool_calls"]).map(|call| {
        let function = &call["function"];
        let arguments = serde_json::from_str(string(&function["arguments"])).unwrap_or(json!({}));
        json!({ "id": call["id"], "function": { "name": function["name"], "arguments": arguments } })
    });
    json!({
        "role": "assistant",
        "content": string(&message["content"]),
        "thinking": string(&message["reasoning"]),
        "tool_calls": calls.collect::<Value>(),
    })
}

/// Ollama sends one JSON object a line. This makes each line a server-sent event, given that the
/// stream begins with a line break.
pub(in crate::engines::model) fn as_events(chunk: &[u8]) -> Vec<u8> {
    Vec::from_iter(chunk.split(|&byte| byte == b'\n')).join(&b"\n\ndata:"[..])
}

pub(super) fn read_event(draft: &mut Draft, event: &Value) {
    let message = &event["message"];
    draft.has_begun |= message.is_object();
    let delta = json!({
        "content": message["content"],
        "reasoning": message["thinking"],
        "tool_calls": message["tool_calls"],
    });
    chat::read_message(draft, &delta);
    if event["done"] == true {
        draft.usage.input_tokens = count(&event["prompt_eval_count"]);
        draft.usage.output_tokens = count(&event["eval_count"]);
        draft.stop = (event["done_reason"] == "length").then_some(Stop::Length);
        draft.end();
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::tests::{EMPTY, dialect, reply_to},
        *,
    };
    use crate::engines::model::{Api, Image, Message, Part, ToolResult, ToolSpec};

    #[test]
    fn a_call_goes_back_in_ollamas_form_and_the_last_round_has_no_tools() {
        let call = json!({ "id": "c1", "function": { "name": "look", "arguments": { "at": 1 } } });
        let reply = reply_to(
            Api::Ollama,
            &[
                json!({ "message": { "thinking": "Hm.", "content": "", "tool_calls": [call] } }),
                json!({ "message": {}, "done": true, "prompt_eval_count": 9, "eval_count": 2 }),
            ],
        );
        assert_eq!(reply.usage.total(), 11);
        let result = ToolResult {
            call_id: "c1".to_owned(),
            text: "done".to_owned(),
            is_error: false,
            attachments: vec![
                Part::Text("#1".to_owned()),
                Part::Image(Image::jpeg(b"abc", 1, 1)),
            ],
        };
        let request = ModelRequest {
            messages: &[Message::Reply(reply), Message::ToolResults(vec![result])],
            tools: &[ToolSpec {
                name: "look",
                description: String::new(),
                parameters: json!({}).into(),
            }],
            may_call_tools: false,
            ..EMPTY
        };
        let dialect = Dialect {
            heeds_tool_choice: false,
            ..dialect()
        };

        let body = Api::Ollama.request(request, &dialect);

        let expected = json!([
            { "role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": [call] },
            { "role": "tool", "tool_call_id": "c1", "content": "done", "tool_name": "look" },
            { "role": "user", "content": "#1", "images": [] },
            { "role": "user", "content": "", "images": ["YWJj"] },
        ]);
        assert_eq!((&body["messages"], body.get("tools")), (&expected, None));
    }
}
