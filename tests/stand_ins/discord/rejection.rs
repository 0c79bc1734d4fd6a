//! Discord's refusals, each with its real status and JSON code.

use std::time::Duration;

use axum::Json;
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use serde_json::json;

#[derive(Clone, Debug)]
pub struct Rejection {
    /// The method and path, or `gateway`.
    pub request: String,
    /// The HTTP status, or the gateway's close code.
    pub status: u16,
    pub code: u32,
    pub reason: String,
    retry_after: Option<Duration>,
}

impl Rejection {
    pub(super) fn new(status: u16, code: u32, reason: impl Into<String>) -> Self {
        Self {
            request: String::new(),
            status,
            code,
            reason: reason.into(),
            retry_after: None,
        }
    }

    pub(super) fn invalid_form(fault: &str) -> Self {
        Self::new(400, 50035, format!("Invalid Form Body: {fault}"))
    }

    pub(super) fn unknown_message() -> Self {
        Self::new(404, 10008, "Unknown Message")
    }

    pub(super) fn unknown_route() -> Self {
        Self::new(404, 0, "404: Not Found")
    }

    pub(super) fn rate_limited(wait: Duration) -> Self {
        Self {
            retry_after: Some(wait),
            ..Self::new(429, 0, "You are being rate limited.")
        }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap();
        let Some(seconds) = self.retry_after.map(|wait| wait.as_secs_f64()) else {
            let mut body = json!({ "message": self.reason, "code": self.code });
            // Discord's message is always the same, and the fault stands apart under its field.
            if let Some((message @ "Invalid Form Body", fault)) = self.reason.split_once(": ") {
                body["message"] = message.into();
                body["errors"] = json!({ "body": { "0": { "_errors": [{ "code": "INVALID", "message": fault }] } } });
            }
            return (status, Json(body)).into_response();
        };
        let body = json!({ "message": self.reason, "retry_after": seconds, "global": false });
        (
            status,
            [(RETRY_AFTER, seconds.ceil().to_string())],
            Json(body),
        )
            .into_response()
    }
}
