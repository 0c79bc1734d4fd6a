//! How a service is spoken to, and how it says no.

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::Value;

pub struct Service {
    pub name: &'static str,
    /// Empty for a service that the owner runs.
    pub host: &'static str,
    /// The least time between two requests to the host.
    pub gap: Duration,
    /// How long one lookup may take there.
    pub time_limit: Duration,
    /// It draws on the allowance that all of Wikimedia's sites share.
    pub is_wikimedia: bool,
    pub key: Option<Key>,
    /// The service's own ways of failing. Any other error status is a fault too.
    pub fault: fn(StatusCode, &Value) -> Option<Fault>,
}

impl Service {
    pub const fn keyless(name: &'static str, host: &'static str, gap: Duration) -> Self {
        Self {
            name,
            host,
            gap,
            time_limit: Duration::from_secs(5),
            is_wikimedia: false,
            key: None,
            fault: |_, _| None,
        }
    }
}

pub struct Key {
    pub variable: &'static str,
    pub sent_as: SentAs,
}

pub enum SentAs {
    Header(&'static str),
    /// In the query string, or beside an uploaded picture.
    Parameter(&'static str),
}

pub struct ProviderRequest {
    pub path: &'static str,
    pub parameters: Vec<(&'static str, String)>,
    pub body: Body,
}

pub enum Body {
    None,
    Json(Value),
    /// A multipart form with the picture in its `image` field.
    Jpeg(Vec<u8>),
}

impl ProviderRequest {
    pub fn get(path: &'static str) -> Self {
        Self::post(path, Body::None)
    }

    pub fn post(path: &'static str, body: Body) -> Self {
        Self {
            path,
            parameters: Vec::new(),
            body,
        }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.parameters.push((name, value.to_string()));
        self
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("it rejected the key")]
    KeyRejected,
    #[error("the account has run out of credit")]
    NoCredit,
    #[error("it was asked too often")]
    Throttled,
    #[error("it did not answer within {} s", .0.as_secs())]
    Slow(Duration),
    #[error("it could not be reached ({0})")]
    Unreachable(String),
    /// With the reason that it gave, which may be empty.
    #[error("it answered {status}{}{reason}", if reason.is_empty() { "" } else { ": " })]
    Status { status: StatusCode, reason: String },
    #[error("its reply could not be read")]
    Unreadable,
    #[error("its reply is over {} MiB", crate::base::limits::TOOL_RESULT_BYTES >> 20)]
    TooLarge,
    /// The service's own words.
    #[error("it reported an error ({0})")]
    Reported(String),
    #[error("{cause}")]
    Other {
        cause: &'static str,
        fix: &'static str,
    },
}

impl Fault {
    pub fn fix(&self, service: &Service) -> String {
        match (self, &service.key) {
            (Self::KeyRejected, Some(key)) => format!("correct {} and restart", key.variable),
            (Self::NoCredit, _) => "top it up".into(),
            (Self::Unreachable(_), _) => "check the network and its address".into(),
            (Self::Other { fix, .. }, _) => (*fix).into(),
            _ => "try again later".into(),
        }
    }
}
