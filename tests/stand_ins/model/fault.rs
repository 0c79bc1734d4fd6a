//! An error, in the shape that each service gives it.

use serde_json::{Value, json};

use super::Format;

#[derive(Clone)]
pub struct Fault {
    pub status: u16,
    pub code: Option<&'static str>,
    pub message: String,
}

impl Fault {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self {
            status,
            code: None,
            message: message.into(),
        }
    }

    pub fn scripted(status: u16) -> Self {
        let message = match status {
            401 => "Incorrect API key provided.",
            402 => "Insufficient credits.",
            404 => "The model does not exist.",
            429 => "Rate limit reached.",
            503 | 529 => "Overloaded",
            _ => "The server had an error while processing your request.",
        };
        Self::new(status, message)
    }

    pub fn body(&self, format: Format) -> Value {
        let kind = match (format, self.status) {
            (Format::Anthropic, 401) => "authentication_error",
            (Format::Anthropic, 402) => "billing_error",
            (Format::Anthropic, 404) => "not_found_error",
            (Format::Anthropic, 529) => "overloaded_error",
            (Format::Anthropic, 500..) => "api_error",
            (_, 429) => "rate_limit_error",
            (_, 500..) => "server_error",
            _ => "invalid_request_error",
        };
        if format == Format::Anthropic {
            json!({ "type": "error", "error": { "type": kind, "message": self.message } })
        } else {
            json!({ "error": { "type": kind, "message": self.message, "param": null, "code": self.code } })
        }
    }

    /// The same error once the stream has begun.
    pub fn event(&self, format: Format) -> Value {
        if format != Format::Responses {
            return self.body(format);
        }
        let error = json!({ "code": "server_error", "message": self.message });
        json!({ "type": "response.failed", "response": { "status": "failed", "error": error } })
    }
}
