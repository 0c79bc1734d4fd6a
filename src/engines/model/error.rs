//! Why a model gave no reply, and what the owner can do about it.

use std::time::Duration;

/// Each displays as one line. A `said` is the server's own message, shortened and rid of secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error(
        "cannot prepare the model's connection ({cause}): check the key and any proxy variables"
    )]
    Setup { cause: String },

    #[error("no model server is listening at {host}: start it, or correct MAGPIE_MODEL_URL")]
    NotRunning { host: String },

    #[error("cannot reach the model at {host} ({cause}): check the network and MAGPIE_MODEL_URL")]
    Unreachable { host: String, cause: String },

    #[error(
        "{host} has no model API at that address (HTTP {status}){}: check MAGPIE_MODEL_URL and \
         MAGPIE_MODEL_API",
        aside(said)
    )]
    WrongAddress {
        host: String,
        status: u16,
        said: Option<String>,
    },

    #[error(
        "{host} did not accept the model key{}: set {variable} to a valid key",
        aside(said)
    )]
    BadKey {
        host: String,
        variable: &'static str,
        said: Option<String>,
    },

    #[error(
        "{host} wants to be told the key's workspace (\"{said}\"): set ANTHROPIC_WORKSPACE_ID to its id, or use a key of one workspace"
    )]
    NeedsWorkspace { host: String, said: String },
    #[error("{host} gave up on its reply ({reason}): try again")]
    Void { host: String, reason: String },
    #[error(
        "{host} has no model named {model}{}: correct MAGPIE_MODEL, or download that model",
        aside(said)
    )]
    UnknownModel {
        host: String,
        model: String,
        said: Option<String>,
    },

    #[error(
        "the account at {host} is out of credit{}: top it up, or choose another MAGPIE_MODEL",
        aside(said)
    )]
    OutOfCredit { host: String, said: Option<String> },

    #[error("{host} is limiting the rate of requests (\"{said}\"): try again {}", when(*wait))]
    RateLimited {
        host: String,
        said: String,
        wait: Option<Duration>,
    },

    #[error("the model at {host} failed with HTTP {status} (\"{said}\"): try again {}", when(*wait))]
    Unavailable {
        host: String,
        status: u16,
        said: String,
        wait: Option<Duration>,
    },

    #[error(
        "{host} rejected the request with HTTP {status} (\"{said}\"): check MAGPIE_MODEL and \
         MAGPIE_MODEL_API"
    )]
    Rejected {
        host: String,
        status: u16,
        said: String,
    },

    #[error(
        "{host} lacks the memory to run the model{}: close other programs, lower MAGPIE_MODEL_CONTEXT, \
         or choose a smaller MAGPIE_MODEL",
        aside(said)
    )]
    OutOfMemory { host: String, said: Option<String> },

    #[error(
        "{model} does not read pictures{}: set MAGPIE_MODEL to a vision model",
        aside(said)
    )]
    NoVision { model: String, said: Option<String> },

    #[error(
        "{model} does not call tools{}: set MAGPIE_MODEL to a model that does",
        aside(said)
    )]
    NoTools { model: String, said: Option<String> },

    #[error(
        "the conversation is too long for {model}{}: shorten it, give the server a larger context, \
         or set MAGPIE_MODEL_CONTEXT to the real size",
        aside(said)
    )]
    ContextOverflow { model: String, said: Option<String> },

    #[error(
        "the model at {host} answered with broken JSON or in another format: try again, and check \
         MAGPIE_MODEL_URL and MAGPIE_MODEL_API"
    )]
    BrokenJson { host: String },

    #[error("the reply from {host} was cut off midway: try again, and check the model's server")]
    CutOff { host: String },

    #[error(
        "the reply from {host} is too large to read: try again, or choose another MAGPIE_MODEL"
    )]
    TooLarge { host: String },

    #[error(
        "the model at {host} was silent for {}: try again, or raise MAGPIE_MODEL_TIMEOUT",
        in_words(*limit)
    )]
    Silent { host: String, limit: Duration },

    #[error("the reply from {host} had not ended after {}: try again, or raise MAGPIE_MODEL_TIMEOUT", in_words(*limit))]
    Endless { host: String, limit: Duration },
}

impl ModelError {
    /// The same failure for someone who should learn nothing of the owner's set-up.
    pub fn for_guests(&self) -> &'static str {
        match self {
            Self::RateLimited { .. } | Self::Unavailable { .. } => {
                "My model is busy right now. Please try again in a little while."
            }
            Self::NotRunning { .. } | Self::Unreachable { .. } | Self::Silent { .. } => {
                "I can't reach my model right now. Please try again later."
            }
            Self::BrokenJson { .. }
            | Self::CutOff { .. }
            | Self::Void { .. }
            | Self::TooLarge { .. }
            | Self::Endless { .. } => "My model's answer broke on the way. Please ask again.",
            Self::NoVision { .. } => "My model can't read pictures.",
            Self::ContextOverflow { .. } => "That is more than my model can read at once.",
            Self::Setup { .. }
            | Self::WrongAddress { .. }
            | Self::BadKey { .. }
            | Self::NeedsWorkspace { .. }
            | Self::UnknownModel { .. }
            | Self::OutOfCredit { .. }
            | Self::OutOfMemory { .. }
            | Self::Rejected { .. }
            | Self::NoTools { .. } => "My model isn't working, and my owner needs to look at it.",
        }
    }
}

fn aside(said: &Option<String>) -> String {
    said.iter().map(|said| format!(" (\"{said}\")")).collect()
}

fn when(wait: Option<Duration>) -> String {
    match wait.filter(|wait| !wait.is_zero()) {
        Some(wait) => format!("in {}", in_words(wait)),
        None => "shortly".to_owned(),
    }
}

fn in_words(duration: Duration) -> String {
    match duration.as_secs_f64().ceil() as u64 {
        0 | 1 => "a second".to_owned(),
        seconds @ 2..120 => format!("{seconds} seconds"),
        seconds @ 120..7200 => format!("{} minutes", seconds.div_ceil(60)),
        seconds => format!("{} hours", seconds.div_ceil(3600)),
    }
}
