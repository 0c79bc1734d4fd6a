//! Reads a server's error. Status codes say little (a model without vision is a 400, a 404 or a
//! 500, depending on the server), so the message decides first.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{ModelConfig, ModelError, ModelRequest, retry::retry_delay, wire::Optional};
use crate::base::refusal;

const QUOTE_CHARACTERS: usize = 160;
/// An unbroken run this long is a key or picture data rather than a word.
const LONGEST_WORD: usize = 48;

const NO_VISION: &[&str] = &[
    "image input is not supported",
    "support image input",
    "does not support image",
    "required for image input",
    "image_url is only supported",
    "unknown variant `image_url`",
    "not a multimodal model",
    "does not support multimodal",
    "does not support vision",
];
/// What vLLM, Groq and Mistral put before the number of pictures that they take.
const PICTURE_LIMIT: &[&str] = &["at most ", "supports up to ", "maximum allowed of "];
const ONE_PICTURE: &[&str] = &["only supports one image"];
const NO_TOOLS: &[&str] = &[
    "does not support tools",
    "support tool use",
    "tools is not supported",
    "'tools' is not supported",
    "tool calling is not supported",
    "function calling is not enabled",
    "requires --jinja",
    "enable-auto-tool-choice",
];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "exceeds the maximum number of tokens",
];
const NO_MEMORY: &[&str] = &[
    "requires more system memory",
    "memory layout cannot be allocated",
    "cudamalloc failed",
];
const NO_CREDIT: &[&str] = &["insufficient_quota", "credit balance", "billing_error"];
const BAD_KEY: &[&str] = &[
    "api key not valid",
    "valid api key",
    "api key expired",
    // Gemini has said this of some keys that start with `AQ.`.
    "multiple authentication credentials",
];
const NO_MODEL: &[&str] = &["model_not_found", "not a valid model", "no models loaded"];

pub(super) struct Rejection {
    status: u16,
    message: String,
    /// The message with the error's type, code and parameter, in lower case.
    clues: String,
    wait: Option<Duration>,
}

impl Rejection {
    pub(super) fn from_response(status: u16, body: &[u8], wait: Option<Duration>) -> Self {
        let body = refusal::parse(body);
        // Gemini wraps its error in a list.
        let body = body.get(0).unwrap_or(&body);
        let in_body = Self::from_error(
            body.get("error")
                .filter(|it| it.is_object())
                .unwrap_or(body),
        );
        Self {
            status,
            wait: wait.or(in_body.wait),
            ..in_body
        }
    }

    /// The error in a stream event or a whole reply that came with status 200, if it holds one.
    pub(super) fn inside(event: &Value) -> Option<Self> {
        [
            &event["error"],
            &event["response"]["error"],
            &event["choices"][0]["error"],
        ]
        .into_iter()
        .find(|error| error.is_object() || error.as_str().is_some_and(|text| !text.is_empty()))
        .or((event["type"] == "error").then_some(event))
        .map(Self::from_error)
    }

    fn from_error(error: &Value) -> Self {
        let message = refusal::reason_of(error);
        let details = [
            &error["type"],
            &error["code"],
            &error["param"],
            &error["metadata"]["raw"],
        ];
        let details: Vec<_> = details.into_iter().filter_map(Value::as_str).collect();
        let clues = format!("{message} {}", details.join(" ")).to_lowercase();
        let status = match error["code"].as_u64() {
            Some(status @ 400..600) => status as u16,
            _ if clues.contains("rate_limit") => 429,
            _ if clues.contains("overloaded") => 529,
            _ if clues.contains("invalid_") => 400,
            _ => 500,
        };
        Self {
            status,
            message,
            clues,
            wait: retry_delay(error),
        }
    }

    /// Whether the server objects to something that the request can do without.
    pub(super) fn blames(&self, field: Optional) -> bool {
        // A local server that cannot make a grammar of a schema, or whose template raises an
        // error, calls that its own failure.
        let is_objection = matches!(
            (self.status, field),
            (400 | 422, _)
                | (
                    500 | 501,
                    Optional::ReplySchema | Optional::UserAfterTool | Optional::SystemRole
                )
        );
        is_objection && self.mentions(field.names())
    }

    /// How many pictures the server says that it takes in one request.
    pub(super) fn picture_limit(&self) -> Option<usize> {
        if self.mentions(ONE_PICTURE) {
            return Some(1);
        }
        let (_, rest) = PICTURE_LIMIT
            .iter()
            .find_map(|words| self.clues.split_once(words))?;
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        // The same words can come before a size, as in "an image must be at most 5 MB".
        let is_a_count = after.starts_with(" image") || self.mentions(&["number of images"]);
        rest[..rest.len() - after.len()]
            .parse()
            .ok()
            .filter(|_| is_a_count)
    }

    pub(super) fn explain(&self, config: &ModelConfig, request: ModelRequest) -> ModelError {
        let (host, model) = (config.host(), quote(&config.name, config));
        let (status, wait, said) = (self.status, self.wait, quote(&self.message, config));
        // Her own reading of a refusal may be wrong, so the server's words always go with it.
        let reason = (!self.message.is_empty()).then(|| said.clone());
        match status {
            401 => ModelError::BadKey {
                host,
                variable: config.key_variable,
                said: reason,
            },
            _ if status == 402 || self.mentions(NO_CREDIT) => {
                ModelError::OutOfCredit { host, said: reason }
            }
            429 => ModelError::RateLimited { host, said, wait },
            _ if self.mentions(&["anthropic-workspace-id"]) => {
                ModelError::NeedsWorkspace { host, said }
            }
            _ if request.picture_count() > 0
                && (self.mentions(NO_VISION) || self.picture_limit() == Some(0)) =>
            {
                ModelError::NoVision {
                    model,
                    said: reason,
                }
            }
            _ if !request.tools.is_empty() && self.mentions(NO_TOOLS) => ModelError::NoTools {
                model,
                said: reason,
            },
            _ if self.mentions(NO_MEMORY) => ModelError::OutOfMemory { host, said: reason },
            _ if status == 413 || self.mentions(OVERFLOW) => ModelError::ContextOverflow {
                model,
                said: reason,
            },
            _ if self.mentions(BAD_KEY) => ModelError::BadKey {
                host,
                variable: config.key_variable,
                said: reason,
            },
            _ if self.mentions(NO_MODEL) || (status == 404 && self.mentions(&["model"])) => {
                ModelError::UnknownModel {
                    host,
                    model,
                    said: reason,
                }
            }
            300..=399 | 404 | 405 | 501 => ModelError::WrongAddress {
                host,
                status,
                said: reason,
            },
            408 | 500.. => ModelError::Unavailable {
                host,
                status,
                said,
                wait,
            },
            _ => ModelError::Rejected { host, status, said },
        }
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.clues.contains(phrase))
    }
}

/// Outside text made fit for a one-line error: short, printable and free of our secrets.
pub(super) fn quote(text: &str, config: &ModelConfig) -> String {
    let is_invisible = |c: char| {
        c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
    };
    let mut text = text
        .replace(char::is_whitespace, " ")
        .replace(is_invisible, "");
    for secret in secrets(config) {
        text = text.replace(&secret, "…");
    }
    if let Some(key) = &config.key {
        text = refusal::without_masked_key(&text, key);
    }
    let words: Vec<_> = text
        .split_whitespace()
        .map(|word| {
            let is_data = word.is_ascii() && word.len() > LONGEST_WORD;
            if is_data { "…" } else { word }
        })
        .collect();
    let line = words.join(" ");
    match line.char_indices().nth(QUOTE_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None if line.is_empty() => "no message".to_owned(),
        None => line,
    }
}

fn secrets(config: &ModelConfig) -> Vec<String> {
    let url = &config.url;
    let (user, password) = (url.username(), url.password().unwrap_or_default());
    let percent_decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let mut secrets = vec![user.to_owned(), password.to_owned()];
    secrets.extend([percent_decoded(user), percent_decoded(password)]);
    if !(user.is_empty() && password.is_empty()) {
        let pair = format!("{}:{}", percent_decoded(user), percent_decoded(password));
        secrets.push(STANDARD.encode(pair));
    }
    secrets.extend(url.query().map(str::to_owned));
    secrets.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
    secrets.extend(config.key.iter().map(|key| key.expose_secret().to_owned()));
    // A placeholder such as `x` protects nothing, and hiding it would riddle the message.
    secrets.retain(|secret| secret.len() > 2);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{
        super::{Image, Message, Part},
        *,
    };

    fn explain(status: u16, body: Value) -> ModelError {
        let config = ModelConfig::from_pairs(&[
            (
                "MAGPIE_MODEL_URL",
                "http://anna:open%40sesame@localhost:9/v1?token=t0ken",
            ),
            ("MAGPIE_MODEL_KEY", "hunter2"),
        ]);
        let messages = [Message::User(vec![Part::Image(Image::jpeg(b"", 1, 1))])];
        let request = ModelRequest {
            system: "",
            messages: &messages,
            tools: &[],
            may_call_tools: true,
            reply_schema: None,
        };
        Rejection::from_response(status, body.to_string().as_bytes(), None)
            .explain(&config.unwrap().unwrap(), request)
    }

    #[test]
    fn the_message_outranks_the_status() {
        let llama =
            json!({ "error": { "message": "image input is not supported - hint: mmproj" } });
        assert!(matches!(explain(500, llama), ModelError::NoVision { .. }));

        let gemini = json!([{ "error": { "message": "API key not valid." } }]);
        assert!(matches!(explain(400, gemini), ModelError::BadKey { .. }));

        let openai = json!({ "error": { "message": "Quota.", "code": "insufficient_quota" } });
        assert!(matches!(
            explain(429, openai),
            ModelError::OutOfCredit { .. }
        ));

        let ollama = json!({ "error": "model 'gemma4' not found" });
        assert!(matches!(
            explain(404, ollama),
            ModelError::UnknownModel { .. }
        ));
    }

    #[test]
    fn one_bad_picture_does_not_mean_no_vision() {
        let body = json!({ "error": { "message": "Could not process image" } });
        assert!(matches!(explain(400, body), ModelError::Rejected { .. }));
    }

    #[test]
    fn an_echo_of_the_request_gives_nothing_away() {
        let picture = "QUJD".repeat(50);
        let echo = format!(
            "bad\n\x1b[0m hunter2 open@sesame t0ken {picture} {}",
            "é ".repeat(500)
        );

        let line = explain(400, json!({ "error": { "message": echo } })).to_string();

        for hidden in ["hunter2", "sesame", "t0ken", "QUJD", "\n", "\x1b"] {
            assert!(!line.contains(hidden), "{line}");
        }
        assert!(line.chars().count() < 300);
    }

    #[test]
    fn each_formats_error_event_is_noticed() {
        for (event, status) in [
            (
                json!({ "type": "error", "error": { "type": "overloaded_error" } }),
                Some(529),
            ),
            (
                json!({ "type": "error", "code": "rate_limit_exceeded" }),
                Some(429),
            ),
            (
                json!({ "response": { "error": { "code": "server_error" } } }),
                Some(500),
            ),
            (
                json!({ "error": { "code": 502 }, "choices": [] }),
                Some(502),
            ),
            (
                json!({ "type": "response.created", "response": { "error": null } }),
                None,
            ),
        ] {
            assert_eq!(
                Rejection::inside(&event).map(|error| error.status),
                status,
                "{event}"
            );
        }
    }

    #[test]
    fn a_limit_on_a_pictures_size_is_no_limit_on_their_number() {
        for (said, limit) in [
            ("At most 8 image(s) may be provided in one prompt.", Some(8)),
            ("This model supports up to 5 images", Some(5)),
            (
                "Total number of images exceeds the maximum allowed of 8.",
                Some(8),
            ),
            ("Image must be at most 5 MB", None),
        ] {
            let rejection = Rejection::from_response(400, said.as_bytes(), None);
            assert_eq!(rejection.picture_limit(), limit, "{said}");
        }
    }
}
