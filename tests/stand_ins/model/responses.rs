//! OpenAI's Responses API, where a reasoning item carries the signature.

use serde_json::{Value, json};

use super::{
    ScriptedModel, Seen,
    inspection::{Inspection, list, text},
    script::{Answer, Frame, pieces},
};

const FIELDS: &str = "model input instructions stream store include temperature top_p tools \
    tool_choice parallel_tool_calls max_output_tokens reasoning text truncation prompt_cache_key";

pub fn inspect(inspection: &mut Inspection, body: &Value) {
    inspection.only_fields(body, FIELDS);
    let format = &body["text"]["format"];
    inspection.reply_format(format, format);
    inspection.require(
        format.is_null() || format["name"].is_string(),
        "Missing required parameter: 'name'.",
    );
    inspection.require(
        !list(&body["input"]).is_empty(),
        "Missing required parameter: 'input'.",
    );
    if !body["instructions"].is_null() {
        inspection.system(&body["instructions"]);
    }
    for tool in list(&body["tools"]) {
        inspection.only_fields(tool, "type name description parameters strict");
        inspection.tool(&tool["name"], &tool["description"], &tool["parameters"]);
    }

    let mut signature = &Value::Null;
    for item in list(&body["input"]) {
        match item["type"].as_str().unwrap_or("message") {
            "message" if item["role"] == "developer" => inspection.system(&item["content"]),
            "message" => {
                inspection.end_of_results();
                inspection.only_fields(item, "type id role content status phase");
                let is_output = item["role"] == "assistant";
                inspection.content(&item["content"], |it, part| {
                    inspect_part(it, part, is_output)
                });
            }
            "reasoning" => {
                inspection.end_of_results();
                inspection.require(item["summary"].is_array(), "Missing parameter: 'summary'.");
                signature = &item["encrypted_content"];
            }
            "function_call" => {
                inspection.only_fields(item, "type id call_id name arguments status");
                inspection.call(&item["call_id"], text(&item["arguments"]), signature);
            }
            "function_call_output" => inspection.result(&item["call_id"], |inspection| {
                inspection.only_fields(item, "type call_id output");
                inspection.content(&item["output"], |it, part| inspect_part(it, part, false));
            }),
            other => inspection.reject(format!("Invalid item type: '{other}'.")),
        }
    }
}

fn inspect_part(inspection: &mut Inspection, part: &Value, is_output: bool) {
    let mark = &part["prompt_cache_breakpoint"];
    inspection.require(
        mark.is_null() || (!is_output && mark["mode"] == "explicit"),
        "Invalid 'prompt_cache_breakpoint'.",
    );
    match (text(&part["type"]), is_output) {
        ("input_text", false) | ("output_text", true) => inspection.words(&part["text"]),
        ("input_image", false) => inspection.picture_url(&part["image_url"]),
        (other, _) => inspection.reject(format!("Invalid content type for this role: '{other}'.")),
    }
}

pub fn whole(answer: &Answer, seen: &Seen) -> Value {
    let mut output = Vec::new();
    if let Some(signature) = answer.signature() {
        let summary = json!([{ "type": "summary_text", "text": ScriptedModel::THOUGHT }]);
        let mut item = json!({ "type": "reasoning", "id": "rs_1", "summary": summary });
        if list(&seen.body["include"]).contains(&"reasoning.encrypted_content".into()) {
            item["encrypted_content"] = signature.into();
        }
        output.push(item);
    }
    if !answer.text.is_empty() || answer.calls.is_empty() {
        let content = json!([{ "type": "output_text", "text": answer.text, "annotations": [] }]);
        output.push(json!({
            "type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
            "content": content,
        }));
    }
    output.extend(answer.calls.iter().map(|call| {
        json!({
            "type": "function_call", "id": format!("fc_{}", call.id), "status": "completed",
            "call_id": call.id, "name": call.name, "arguments": call.arguments,
        })
    }));
    let (input, written) = (seen.input_tokens, ScriptedModel::OUTPUT_TOKENS);
    json!({
        "object": "response", "status": "completed", "error": null, "output": output,
        "usage": { "input_tokens": input, "output_tokens": written, "total_tokens": input + written },
    })
}

pub fn frames(mut answer: Answer, seen: &Seen) -> Vec<Frame> {
    let response = whole(&answer, seen);
    let started = json!({ "object": "response", "status": "in_progress", "output": [] });
    let mut frames = vec![Frame::Event(
        json!({ "type": "response.created", "response": started }),
    )];
    for (index, item) in list(&response["output"]).iter().enumerate() {
        let about = |kind: &str, item: &Value| {
            Frame::Event(json!({ "type": kind, "output_index": index, "item": item }))
        };
        let delta = |kind: &str, delta: &str| json!({ "type": kind, "output_index": index, "item_id": item["id"], "delta": delta });
        let begun = json!({ "type": item["type"], "id": item["id"] });
        frames.push(about("response.output_item.added", &begun));
        match text(&item["type"]) {
            "message" => {
                frames.extend(answer.text_frames(|text| delta("response.output_text.delta", text)));
            }
            "reasoning" => {
                let summary = delta(
                    "response.reasoning_summary_text.delta",
                    ScriptedModel::THOUGHT,
                );
                frames.push(Frame::Event(summary));
            }
            _ => {
                frames.extend(pieces(text(&item["arguments"])).iter().map(|piece| {
                    Frame::Event(delta("response.function_call_arguments.delta", piece))
                }))
            }
        }
        frames.push(about("response.output_item.done", item));
    }
    frames.push(Frame::Event(
        json!({ "type": "response.completed", "response": response }),
    ));
    frames
}
