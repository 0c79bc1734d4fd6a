//! A stand-in that accepted anything would prove nothing about the client.

use serde_json::{Value, json};

use super::{Format, ScriptedModel, Traits};

/// A well-formed request that holds a tool call and its result.
fn round_trip(format: Format) -> Value {
    let schema = json!({ "type": "object", "properties": {} });
    let question = json!({ "role": "user", "content": "Look." });
    match format {
        Format::Chat => json!({
            "model": "m",
            "tools": [{ "type": "function", "function": { "name": "look", "parameters": schema } }],
            "messages": [
                question,
                { "role": "assistant", "tool_calls": [{
                    "id": "a",
                    "function": { "name": "look", "arguments": "{}" },
                    "extra_content": { "google": { "thought_signature": "signed-a" } },
                }] },
                { "role": "tool", "tool_call_id": "a", "content": "A cat." },
            ],
        }),
        Format::Responses => json!({
            "model": "m",
            "tools": [{ "type": "function", "name": "look", "parameters": schema }],
            "input": [
                question,
                { "type": "reasoning", "summary": [], "encrypted_content": "signed-a" },
                { "type": "function_call", "call_id": "a", "name": "look", "arguments": "{}" },
                { "type": "function_call_output", "call_id": "a", "output": "A cat." },
            ],
        }),
        Format::Anthropic => json!({
            "model": "m",
            "max_tokens": 9,
            "tools": [{ "name": "look", "input_schema": schema }],
            "messages": [
                question,
                { "role": "assistant", "content": [
                    { "type": "thinking", "thinking": ScriptedModel::THOUGHT, "signature": "signed-a" },
                    { "type": "tool_use", "id": "a", "name": "look", "input": {} },
                ] },
                { "role": "user", "content": [
                    { "type": "tool_result", "tool_use_id": "a", "content": "A cat." },
                ] },
            ],
        }),
    }
}

async fn rejection(format: Format, traits: Traits, key: &str, body: &Value) -> Option<String> {
    let model = ScriptedModel::start(format, traits).await;
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_built_in_root_certs(false);
    let request = client
        .build()
        .unwrap()
        .post(model.url() + format.path())
        .json(body);
    let request = request.bearer_auth(key).header("x-api-key", key);

    let response = request
        .header("anthropic-version", "2023-06-01")
        .send()
        .await
        .unwrap();

    let rejection = model.rejections().pop();
    assert_eq!(response.status().is_success(), rejection.is_none());
    rejection
}

async fn assert_rejected(format: Format, because: &str, damage: impl Fn(&mut Value)) {
    let mut body = round_trip(format);
    damage(&mut body);
    let rejection = rejection(format, Traits::default(), ScriptedModel::KEY, &body).await;
    assert!(
        rejection.as_ref().is_some_and(|why| why.contains(because)),
        "{format:?}: {rejection:?}"
    );
}

fn messages(body: &mut Value) -> &mut Vec<Value> {
    let field = if body["input"].is_array() {
        "input"
    } else {
        "messages"
    };
    body[field].as_array_mut().unwrap()
}

#[tokio::test]
async fn a_well_formed_request_needs_only_the_right_key() {
    for format in Format::ALL {
        let (traits, body) = (Traits::default(), round_trip(format));
        assert_eq!(
            rejection(format, traits, ScriptedModel::KEY, &body).await,
            None
        );
        assert!(rejection(format, traits, "wrong", &body).await.is_some());
    }
}

#[tokio::test]
async fn a_damaged_history_is_rejected_in_every_format() {
    for format in Format::ALL {
        assert_rejected(format, "Unknown parameter", |body| {
            body["colour"] = 1.into()
        })
        .await;
        assert_rejected(format, "non-empty", |body| {
            messages(body)[0]["content"] = " ".into()
        })
        .await;
        assert_rejected(format, "No tool result", |body| {
            *messages(body).last_mut().unwrap() = json!({ "role": "user", "content": "Well?" });
        })
        .await;
        assert_rejected(format, "No tool call", |body| {
            let messages = messages(body);
            messages.drain(1..messages.len() - 1);
        })
        .await;
        assert_rejected(format, "signature", |body| {
            *body = body
                .to_string()
                .replace("signed-a", "forged")
                .parse()
                .unwrap();
        })
        .await;
    }
}

#[tokio::test]
async fn each_format_keeps_its_own_rules() {
    let picture =
        json!([{ "type": "image_url", "image_url": { "url": "data:image/png;base64,AA==" } }]);
    let picture_in = |index: usize| {
        let picture = picture.clone();
        move |body: &mut Value| messages(body)[index]["content"] = picture.clone()
    };
    let without = |field| move |body: &mut Value| drop(body.as_object_mut().unwrap().remove(field));

    assert_rejected(Format::Chat, "Could not process", picture_in(0)).await;
    assert_rejected(Format::Chat, "only allowed for role", picture_in(2)).await;
    assert_rejected(Format::Anthropic, "max_tokens", without("max_tokens")).await;
    assert_rejected(Format::Anthropic, "must define `tools`", without("tools")).await;
}

#[tokio::test]
async fn a_model_rejects_what_it_cannot_do() {
    let mut body = round_trip(Format::Chat);
    body["temperature"] = 0.into();
    for traits in [
        Traits {
            tools: false,
            ..Traits::default()
        },
        Traits {
            reasoning: true,
            ..Traits::default()
        },
        Traits {
            context: 4,
            ..Traits::default()
        },
    ] {
        assert!(
            rejection(Format::Chat, traits, ScriptedModel::KEY, &body)
                .await
                .is_some()
        );
    }
}
