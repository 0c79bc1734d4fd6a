//! The four vendors' web search. The fields that it takes and gives are those of their Python SDKs:
//! anthropic 2.25.0, openai 3.76.1, google-genai 3.12.0 and openrouter 1.3.277.

use std::sync::Mutex;

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{Format, ScriptedModel, fault::Fault};

pub const SHOP: &str = "https://shop.example/lumen-x2";
pub const GOOGLES_LINK: &str =
    "https://vertexaisearch.cloud.google.com/grounding-api-redirect/AUZIY";
/// What the shop's page says.
pub const PRICE: &str = "$1,249.95";
/// What the searching model says of it, wrongly.
pub const MODELS_PRICE: &str = "$777";
pub const INPUT_TOKENS: u64 = 9000;
pub const OUTPUT_TOKENS: u64 = 100;
/// What OpenRouter reports, the search included.
pub const REPORTED_COST: f64 = 0.05;

const TITLE: &str = "Lumen X2 mirrorless camera";
const QUOTE: &str = "Save $200. Lumen X2 body: $1,249.95. Rated 4.6 out of 5 in 212 reviews.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Anthropic,
    OpenAi,
    Gemini,
    OpenRouter,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Goes {
    #[default]
    Well,
    /// The account may not search.
    Forbidden,
    /// Gemini gives a free key no searches.
    NoQuota,
    /// The model answers from what it knows.
    Unsearched,
    /// Anthropic's search fails inside a reply with status 200.
    Unavailable,
}

#[derive(Default)]
pub struct Searches {
    pub bodies: Vec<Value>,
    pub goes: Goes,
}

impl Vendor {
    pub const ALL: [Self; 4] = [
        Self::Anthropic,
        Self::OpenAi,
        Self::Gemini,
        Self::OpenRouter,
    ];

    /// A key in the form that it issues.
    pub fn key(self) -> String {
        let prefix = match self {
            Self::Anthropic => "sk-ant-",
            Self::OpenAi => "sk-proj-",
            Self::Gemini => "AIza",
            Self::OpenRouter => "sk-or-",
        };
        format!("{prefix}{}", ScriptedModel::KEY)
    }

    /// What it speaks in a conversation.
    pub fn format(self) -> Format {
        match self {
            Self::Anthropic => Format::Anthropic,
            Self::OpenAi => Format::Responses,
            Self::Gemini | Self::OpenRouter => Format::Chat,
        }
    }
}

pub fn is_valid_key(key: &str) -> bool {
    key == ScriptedModel::KEY || Vendor::ALL.iter().any(|vendor| vendor.key() == key)
}

/// The vendor and the body, if a request names a search tool of the server's own.
pub fn asked_for(format: Format, body: &[u8]) -> Option<(Vendor, Value)> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let vendor = match format {
        Format::Anthropic => Vendor::Anthropic,
        Format::Responses => Vendor::OpenAi,
        Format::Chat => Vendor::OpenRouter,
    };
    let is_search = body["tools"][0]["type"].as_str()?.contains("web_search");
    is_search.then_some((vendor, body))
}

pub fn answer(
    vendor: Vendor,
    searches: &Mutex<Searches>,
    headers: &HeaderMap,
    body: Value,
) -> Response {
    let mut searches = searches.lock().unwrap();
    searches.bodies.push(body.clone());
    let fault = if !is_authorised(vendor, headers) {
        Fault::new(401, "Incorrect API key provided.")
    } else if let Err(message) = inspect(vendor, &body) {
        Fault::new(400, message)
    } else if searches.goes == Goes::NoQuota {
        Fault::new(429, "You exceeded your current quota.")
    } else if searches.goes == Goes::Forbidden {
        Fault::new(400, "Web search is not enabled for this organization.")
    } else {
        return Json(reply(vendor, searches.goes, &body)).into_response();
    };
    let status = StatusCode::from_u16(fault.status).unwrap();
    (status, Json(fault.body(vendor.format()))).into_response()
}

fn is_authorised(vendor: Vendor, headers: &HeaderMap) -> bool {
    let has = |name: &str, value: &str| headers.get(name).is_some_and(|it| it == value);
    let key = vendor.key();
    match vendor {
        Vendor::Anthropic => has("x-api-key", &key) && has("anthropic-version", "2023-06-01"),
        // Its native API takes a bearer token for an OAuth token.
        Vendor::Gemini => has("x-goog-api-key", &key) && !headers.contains_key("authorization"),
        Vendor::OpenAi | Vendor::OpenRouter => has("authorization", &format!("Bearer {key}")),
    }
}

/// Checks that an object has each of the `required` fields, and besides them only `optional` ones.
fn fields(object: &Value, required: &str, optional: &str) -> Result<(), String> {
    let given = object.as_object().ok_or("Expected an object.")?;
    if let Some(name) = required
        .split_whitespace()
        .find(|it| !given.contains_key(*it))
    {
        return Err(format!("{name}: Field required"));
    }
    let known = format!("{required} {optional}");
    match given
        .keys()
        .find(|name| !known.split(' ').any(|it| it == *name))
    {
        Some(name) => Err(format!("{name}: Extra inputs are not permitted")),
        None => Ok(()),
    }
}

/// An absent value passes.
fn one_of(value: &Value, allowed: &str) -> Result<(), String> {
    let is_allowed = value.is_null() || allowed.split(' ').any(|it| value == it);
    is_allowed
        .then_some(())
        .ok_or(format!("Invalid value: {value}"))
}

fn inspect(vendor: Vendor, body: &Value) -> Result<(), String> {
    let tool = &body["tools"][0];
    match vendor {
        Vendor::Anthropic => {
            fields(
                body,
                "model max_tokens messages",
                "system tools tool_choice thinking metadata stream",
            )?;
            fields(
                tool,
                "type name",
                "max_uses allowed_domains blocked_domains user_location",
            )?;
            one_of(
                &tool["type"],
                "web_search_20250305 web_search_20260209 web_search_20260318",
            )?;
            one_of(&tool["name"], "web_search")?;
            one_of(&body["tool_choice"]["type"], "auto none")?;
            one_of(&body["messages"][0]["role"], "user")
        }
        Vendor::OpenAi => {
            let optional = "instructions tools tool_choice max_tool_calls max_output_tokens include store reasoning stream";
            fields(body, "model input", optional)?;
            fields(
                tool,
                "type",
                "search_context_size user_location filters external_web_access",
            )?;
            one_of(&tool["type"], "web_search web_search_2025_08_26")?;
            one_of(&tool["search_context_size"], "low medium high")?;
            one_of(&tool["user_location"]["type"], "approximate")?;
            one_of(&body["tool_choice"], "none auto required")?;
            one_of(
                &body["include"][0],
                "web_search_call.results web_search_call.action.sources",
            )
        }
        Vendor::Gemini => {
            fields(
                body,
                "contents",
                "systemInstruction tools toolConfig generationConfig safetySettings",
            )?;
            fields(&body["contents"][0], "parts", "role")?;
            fields(
                &body["generationConfig"],
                "",
                "maxOutputTokens temperature thinkingConfig",
            )?;
            fields(tool, "googleSearch", "")?;
            fields(&tool["googleSearch"], "", "searchTypes timeRangeFilter")
        }
        Vendor::OpenRouter => {
            // A small balance does not cover a reply with no limit.
            fields(
                body,
                "model messages max_completion_tokens",
                "tools tool_choice reasoning stream",
            )?;
            fields(tool, "type", "parameters")?;
            one_of(&tool["type"], "openrouter:web_search")?;
            let optional = "engine max_uses max_results max_total_results max_characters mode search_context_size";
            fields(&tool["parameters"], "", optional)?;
            one_of(
                &tool["parameters"]["engine"],
                "auto native exa firecrawl parallel perplexity",
            )
        }
    }
}

fn reply(vendor: Vendor, goes: Goes, request: &Value) -> Value {
    let said = format!("It costs {MODELS_PRICE}, and is rated 1.5 out of 5.");
    let searches = u64::from(goes == Goes::Well);
    let if_searched = |items: Value| if goes == Goes::Well { items } else { json!([]) };
    match vendor {
        Vendor::Anthropic => {
            let results = match goes {
                Goes::Unavailable => {
                    json!({ "type": "web_search_tool_result_error", "error_code": "unavailable" })
                }
                _ => {
                    json!([{ "type": "web_search_result", "url": SHOP, "title": TITLE, "encrypted_content": "Eq0", "page_age": null }])
                }
            };
            let citation = json!({ "type": "web_search_result_location", "url": SHOP, "title": TITLE, "cited_text": QUOTE, "encrypted_index": "Eo8" });
            let content = [
                json!({ "type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": { "query": "lumen" } }),
                json!({ "type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": results }),
                json!({ "type": "text", "text": said, "citations": if_searched(json!([citation])) }),
            ];
            let first = if goes == Goes::Unsearched { 2 } else { 0 };
            let tools = json!({ "web_search_requests": searches, "web_fetch_requests": 0 });
            json!({
                "id": "msg_1", "type": "message", "role": "assistant", "model": request["model"],
                "content": content[first..], "stop_reason": "end_turn",
                "usage": { "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "server_tool_use": tools },
            })
        }
        Vendor::OpenAi => {
            let mut call = json!({ "type": "web_search_call", "id": "ws_1", "status": "completed", "action": { "type": "search", "queries": ["lumen"] } });
            if request["include"][0] == "web_search_call.results" {
                call["results"] = json!([{ "type": "text_result", "url": SHOP, "title": TITLE, "snippet": QUOTE }]);
            }
            let link = format!("{SHOP}?utm_source=openai");
            let citation = json!({ "type": "url_citation", "url": link, "title": TITLE, "start_index": 0, "end_index": said.len() });
            let text = json!({ "type": "output_text", "text": said, "annotations": if_searched(json!([citation])) });
            let output = [
                call,
                json!({ "type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text] }),
            ];
            json!({
                "id": "resp_1", "status": "completed", "error": null,
                "output": output[usize::from(goes != Goes::Well)..],
                "usage": { "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS },
            })
        }
        Vendor::Gemini => {
            let grounding = json!({
                "webSearchQueries": if_searched(json!(["lumen x2 price", "lumen x2 shop"])),
                "groundingChunks": if_searched(json!([{ "web": { "uri": GOOGLES_LINK, "title": "shop.example" } }])),
                "groundingSupports": if_searched(json!([{ "segment": { "endIndex": said.len(), "text": said }, "groundingChunkIndices": [0] }])),
            });
            json!({
                "candidates": [{ "content": { "role": "model", "parts": [{ "text": said }] }, "finishReason": "STOP", "groundingMetadata": grounding }],
                "usageMetadata": { "promptTokenCount": 80, "toolUsePromptTokenCount": INPUT_TOKENS - 80, "candidatesTokenCount": 40, "thoughtsTokenCount": OUTPUT_TOKENS - 40 },
            })
        }
        Vendor::OpenRouter => {
            let citation = json!({ "url": SHOP, "title": TITLE, "content": QUOTE, "start_index": 0, "end_index": said.len() });
            let annotations =
                if_searched(json!([{ "type": "url_citation", "url_citation": citation }]));
            json!({
                "choices": [{ "index": 0, "finish_reason": "stop", "message": { "role": "assistant", "content": said, "annotations": annotations } }],
                "usage": {
                    "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
                    "cost": REPORTED_COST, "server_tool_use_details": { "web_search_requests": searches },
                },
            })
        }
    }
}

#[test]
fn a_field_or_a_value_that_the_vendor_does_not_know_is_rejected() {
    let request = |tool: Value| json!({ "model": "m", "input": "lumen", "tools": [tool] });
    let passes = |tool| inspect(Vendor::OpenAi, &request(tool)).is_ok();
    assert!(passes(json!({ "type": "web_search" })));
    assert!(!passes(json!({ "type": "web_search", "max_uses": 1 })));
    assert!(!passes(json!({ "type": "web_search_20250305" })));
    assert!(inspect(Vendor::Anthropic, &request(json!({ "type": "web_search" }))).is_err());
}
