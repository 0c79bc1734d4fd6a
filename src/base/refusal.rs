//! Finds the reason in a refusal, whether a service sent it or a proxy or firewall in its place.
//! The reason is outside text, and may quote a key.

use reqwest::Response;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::{
    net::body_within,
    text::{quoted, regex},
};

const BODY_BYTES: usize = 1 << 20;
/// A shorter key is a placeholder, whose end may be an ordinary word.
const SHORTEST_MASKED_KEY: usize = 20;

pub async fn reason_of_response(response: Response) -> String {
    let body = body_within(response, BODY_BYTES).await;
    reason_in(&body.ok().flatten().unwrap_or_default())
}

/// Some servers quote a key with its middle masked, so this hides each word that holds its end.
pub fn without_masked_key(text: &str, key: &SecretString) -> String {
    let key = key.expose_secret();
    let end = key.get(key.len().saturating_sub(4)..);
    let end = end.filter(|_| key.len() >= SHORTEST_MASKED_KEY);
    let words = text.split_whitespace().map(|word| match end {
        Some(end) if word.contains(end) => "…",
        _ => word,
    });
    Vec::from_iter(words).join(" ")
}

/// For the end of a clause, as in `it answered 403, “Blocked”`. Take any secret out first.
pub fn after_comma(reason: &str) -> String {
    match reason {
        "" => String::new(),
        _ => format!(", {}", quoted(reason)),
    }
}

pub fn reason_in(body: &[u8]) -> String {
    reason_of(&parse(body))
}

/// Its JSON. Any other body becomes a string: the title of a page, or else its text.
pub fn parse(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_else(|_| {
        let text = String::from_utf8_lossy(body);
        if !text.trim_start().starts_with('<') {
            return text.trim().into();
        }
        let title = regex("(?i)<title[^>]*>([^<]*)").captures(&text);
        let title = title.map(|it| html_escape::decode_html_entities(it[1].trim()).into_owned());
        title.into()
    })
}

/// Empty if it gives none.
pub fn reason_of(error: &Value) -> String {
    let joined = |mut parts: Vec<String>, between| {
        parts.retain(|part| !part.is_empty());
        parts.join(between)
    };
    match error {
        Value::String(text) => text.clone(),
        Value::Array(errors) => joined(errors.iter().map(reason_of).collect(), "; "),
        Value::Object(_) => {
            // Servers that are built on FastAPI give the path of the field at fault.
            let path = error["loc"].as_array().into_iter().flatten();
            let path = path.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
            let mut parts = vec![joined(path.collect(), ".")];
            parts.extend(["error", "message", "detail", "msg"].map(|it| reason_of(&error[it])));
            // OpenRouter keeps the upstream provider's own refusal here.
            let upstream = error["metadata"]["raw"].as_str();
            parts.extend(upstream.map(|raw| reason_in(raw.as_bytes())));
            joined(parts, ": ")
        }
        _ => String::new(),
    }
}
