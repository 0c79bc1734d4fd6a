//! Why `magpie-capture` gave no picture.

use std::{io, time::Duration};

use super::protocol::{Masked, Subject};
use crate::base::worker::{GARBLED, WorkerError};

/// Each message is a clause with the reason and the fix.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CaptureError {
    #[error("{0}")]
    Refused(String),
    #[error(
        "the magpie-capture program is not beside magpie; install Magpie again with its default \
         features"
    )]
    NoWorker,
    #[error("the capture worker did not answer within {} s and was stopped; try again", .0.as_secs())]
    Hung(Duration),
    #[error("the capture worker crashed ({0}); try again, then run `magpie doctor`")]
    Crashed(String),
    #[error("the picture of {} came out all black; {}", .0.name(), .0.why_black())]
    Black(Subject),
    #[error("nothing is left of {} once {}; move or minimise the other window, in front of it or behind", .0, .1.clause())]
    NothingLeft(String, Masked),
}

impl Subject {
    /// The likely cause and its fix.
    fn why_black(&self) -> &'static str {
        match self {
            Self::Window(_) => {
                "it is probably a game in exclusive full screen, so choose borderless mode; \
                 protected video and some anti-cheat programs also hide their picture"
            }
            Self::Monitor(_) | Self::Headset => {
                "the screen is probably asleep or locked, so wake it; if a game is in exclusive \
                 full screen, choose borderless mode"
            }
        }
    }
}

impl From<WorkerError> for CaptureError {
    fn from(error: WorkerError) -> Self {
        match error {
            WorkerError::Start(error) if error.kind() == io::ErrorKind::NotFound => Self::NoWorker,
            WorkerError::Start(error) => Self::Crashed(error.to_string()),
            WorkerError::Crashed(ending) => Self::Crashed(ending),
            WorkerError::Hung(limit) => Self::Hung(limit),
        }
    }
}

pub fn garbled() -> CaptureError {
    CaptureError::Crashed(GARBLED.to_owned())
}
