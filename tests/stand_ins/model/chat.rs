//! Chat completions, with Gemini's signature on the first call of a reply.

use serde_json::{Value, json};

use super::{
    ScriptedModel, Seen,
    inspection::{Inspection, list, text},
    script::{Answer, Frame, pieces},
};

const FIELDS: &str = "model messages stream stream_options temperature top_p tools tool_choice \
    parallel_tool_calls max_tokens max_completion_tokens reasoning_effort response_format seed stop";

pub fn inspect(inspection: &mut Inspection, body: &Value) {
    inspection.only_fields(body, FIELDS);
    let format = &body["response_format"];
    inspection.reply_format(format, &format["json_schema"]);
    inspection.require(
        format.is_null() || format["json_schema"]["name"].is_string(),
        "Missing required parameter: 'name'.",
    );
    inspection.require(
        !list(&body["messages"]).is_empty(),
        "'messages' must not be empty.",
    );
    inspection.require(body["tools"] != json!([]), "'tools' must not be empty.");
    for tool in list(&body["tools"]) {
        inspection.only_fields(tool, "type function");
        let function = &tool["function"];
        if text(&body["model"]).contains("gemini") {
            inspect_as_gemini(inspection, &function["parameters"]);
        }
        inspection.tool(
            &function["name"],
            &function["description"],
            &function["parameters"],
        );
    }
    for message in list(&body["messages"]) {
        inspect_message(inspection, message);
    }
}

/// The fields of `Schema` in Gemini's API, which knows few of JSON Schema's formats.
fn inspect_as_gemini(inspection: &mut Inspection, schema: &Value) {
    let known = "type title description nullable enum maxItems minItems properties required \
        minLength maxLength pattern anyOf default items minimum maximum";
    inspection.only_fields(schema, known);
    inspection.require(
        schema["type"].is_string() && list(&schema["enum"]).iter().all(Value::is_string),
        "Invalid JSON payload received.",
    );
    let properties = schema["properties"].as_object().into_iter().flatten();
    for inner in properties.map(|(_, it)| it).chain(schema.get("items")) {
        inspect_as_gemini(inspection, inner);
    }
}

fn inspect_message(inspection: &mut Inspection, message: &Value) {
    let (role, content) = (text(&message["role"]), &message["content"]);
    inspection.only_fields(
        message,
        "role content name tool_calls tool_call_id reasoning_content",
    );
    let read_part = |inspection: &mut Inspection, part: &Value| match text(&part["type"]) {
        "text" => inspection.words(&part["text"]),
        "image_url" => {
            inspection.require(
                role == "user",
                "Image URLs are only allowed for role 'user'.",
            );
            inspection.picture_url(&part["image_url"]["url"]);
        }
        other => inspection.reject(format!("Invalid content type: '{other}'.")),
    };
    if role != "tool" {
        inspection.end_of_results();
    }
    match role {
        "system" | "developer" => inspection.system(content),
        "user" => inspection.content(content, read_part),
        "tool" => inspection.result(&message["tool_call_id"], |it| {
            it.content(content, read_part)
        }),
        "assistant" => {
            let calls = list(&message["tool_calls"]);
            if calls.is_empty() || !content.is_null() {
                inspection.content(content, read_part);
            }
            for call in calls {
                inspection.only_fields(call, "id type function extra_content");
                let signature = &call["extra_content"]["google"]["thought_signature"];
                inspection.call(&call["id"], text(&call["function"]["arguments"]), signature);
            }
        }
        other => inspection.reject(format!("Invalid role: '{other}'.")),
    }
}

pub fn whole(answer: &Answer, seen: &Seen) -> Value {
    let mut message = json!({ "role": "assistant", "content": answer.text });
    if !answer.calls.is_empty() {
        let calls = answer.calls.iter().enumerate();
        message["tool_calls"] = calls
            .map(|(index, call)| tool_call(answer, index, &call.arguments))
            .collect();
    }
    let choice = json!({ "index": 0, "message": message, "finish_reason": finish_reason(answer) });
    json!({ "object": "chat.completion", "choices": [choice], "usage": usage(seen) })
}

pub fn frames(mut answer: Answer, seen: &Seen) -> Vec<Frame> {
    let chunk = |delta: Value, finish_reason: Option<&str>| {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
        json!({ "object": "chat.completion.chunk", "choices": [choice] })
    };
    let delta = |delta| Frame::Event(chunk(delta, None));

    let mut frames = vec![delta(json!({ "role": "assistant", "content": "" }))];
    if !answer.calls.is_empty() {
        frames.push(delta(
            json!({ "reasoning_content": ScriptedModel::THOUGHT }),
        ));
    }
    frames.extend(answer.text_frames(|text| chunk(json!({ "content": text }), None)));
    for (index, call) in answer.calls.iter().enumerate() {
        let mut start = tool_call(&answer, index, "");
        start["index"] = index.into();
        frames.push(delta(json!({ "tool_calls": [start] })));
        frames.extend(pieces(&call.arguments).into_iter().map(|piece| {
            delta(json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] }))
        }));
    }
    frames.push(Frame::Event(chunk(json!({}), Some(finish_reason(&answer)))));
    if seen.body["stream_options"]["include_usage"] == true {
        frames.push(Frame::Event(json!({ "choices": [], "usage": usage(seen) })));
    }
    frames.push(Frame::Raw("data: [DONE]\n\n"));
    frames
}

fn tool_call(answer: &Answer, index: usize, arguments: &str) -> Value {
    let call = &answer.calls[index];
    let function = json!({ "name": call.name, "arguments": arguments });
    let mut json = json!({ "id": call.id, "type": "function", "function": function });
    if index == 0 {
        json["extra_content"] = json!({ "google": { "thought_signature": answer.signature() } });
    }
    json
}

fn finish_reason(answer: &Answer) -> &'static str {
    answer.stop.unwrap_or(if answer.calls.is_empty() {
        "stop"
    } else {
        "tool_calls"
    })
}

fn usage(seen: &Seen) -> Value {
    let (input, output) = (seen.input_tokens, ScriptedModel::OUTPUT_TOKENS);
    json!({
        "prompt_tokens": input,
        "completion_tokens": output,
        "total_tokens": input + output,
        "prompt_tokens_details": {
            "cached_tokens": seen.cache_read_tokens,
            "cache_write_tokens": seen.cache_write_tokens,
        },
    })
}
