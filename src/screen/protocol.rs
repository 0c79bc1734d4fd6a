//! What the bot and `magpie-capture` say to each other. Both compile this file.
//!
//! The worker reads one [`Order`] as JSON from stdin, writes one [`Answer`] as a line of JSON to
//! stdout, follows a frame's line with its RGB bytes, and exits.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    List,
    Capture {
        target: Target,
        /// The pixels must not touch the disk, even for a moment.
        memory_only: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Target {
    PrimaryMonitor,
    /// Counted from 1, left to right.
    Monitor(usize),
    /// A window by its app's name or its title.
    Window(String),
    /// A window by its app's exact name alone.
    App(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    Listing(Listing),
    Frame {
        subject: Subject,
        width: u32,
        height: u32,
    },
    /// The reason and the fix, as a clause.
    Refused(String),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub monitors: Vec<MonitorInfo>,
    /// Frontmost first.
    pub windows: Vec<WindowInfo>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MonitorInfo {
    pub width: u32,
    pub height: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WindowInfo {
    pub app: String,
    pub title: String,
    pub minimised: bool,
}

/// What a frame turned out to show.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Subject {
    Monitor(usize),
    Window(String),
}
