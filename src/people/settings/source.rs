//! The owner's choice of what she looks at.

use crate::base::text::quoted;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Source {
    Auto,
    Front,
    Headset,
    /// The primary monitor, or the one with this number.
    Monitor(Option<usize>),
    Window(String),
    App(String),
}

impl Source {
    /// What she would look at, to follow "a picture of".
    pub fn in_words(&self) -> String {
        match self {
            Self::Auto => "your game (or your main monitor if none is running)".to_owned(),
            Self::Front => "the frontmost window".to_owned(),
            Self::Headset => "the view in your headset".to_owned(),
            Self::Monitor(None) => "your main monitor".to_owned(),
            Self::Monitor(Some(number)) => format!("monitor {number}"),
            Self::Window(name) | Self::App(name) => format!("the window of {}", quoted(name)),
        }
    }
}

impl FromStr for Source {
    /// What would have been accepted.
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        const WANTED: &str =
            "auto, front, headset, monitor, monitor NUMBER, window APP-OR-TITLE or app NAME";
        let (kind, rest) = typed.split_once([' ', ':', '=']).unwrap_or((typed, ""));
        match (kind.to_lowercase().as_str(), rest.trim()) {
            ("auto", "") => Ok(Self::Auto),
            ("front", "") => Ok(Self::Front),
            ("headset", "") => Ok(Self::Headset),
            ("monitor" | "screen", "") => Ok(Self::Monitor(None)),
            ("monitor" | "screen", number) => match number.parse() {
                Ok(number @ 1..) => Ok(Self::Monitor(Some(number))),
                _ => Err(WANTED),
            },
            (_, "") => Err(WANTED),
            ("window", name) => Ok(Self::Window(name.to_owned())),
            ("app", name) => Ok(Self::App(name.to_owned())),
            _ => Err(WANTED),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => write!(formatter, "auto"),
            Self::Front => write!(formatter, "front"),
            Self::Headset => write!(formatter, "headset"),
            Self::Monitor(None) => write!(formatter, "monitor"),
            Self::Monitor(Some(number)) => write!(formatter, "monitor {number}"),
            Self::Window(name) => write!(formatter, "window {name}"),
            Self::App(name) => write!(formatter, "app {name}"),
        }
    }
}

impl From<Source> for String {
    fn from(source: Source) -> Self {
        source.to_string()
    }
}

impl TryFrom<String> for Source {
    type Error = &'static str;

    fn try_from(stored: String) -> Result<Self, Self::Error> {
        stored.parse()
    }
}
