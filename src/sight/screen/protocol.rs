//! What the bot and `magpie-capture` say to each other. Both compile this file.
//!
//! The worker reads one [`Order`] as JSON from stdin, writes one [`Answer`] as a line of JSON to
//! stdout, follows a frame's line with its JPEG, and exits.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    pub task: Task,
    /// Parts of the app names and titles whose windows must not leave the worker.
    pub blocklist: Vec<String>,
    pub games: Vec<Game>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    List,
    Capture(Target, Purpose),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// Scaled for the model. The pixels must not touch the disk, even for a moment.
    Look,
    /// Full size, to be saved.
    Keep,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Target {
    Auto,
    Front,
    Headset,
    /// Counted from 1, left to right; or else the primary one.
    Monitor(Option<usize>),
    /// A window by its app's name or its title.
    Window(String),
    /// A window by its app's exact name alone.
    App(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Game {
    pub name: String,
    pub program: String,
    pub window_title: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    Listing(Listing),
    Frame {
        subject: Subject,
        masked: Option<Masked>,
        width: u32,
        height: u32,
    },
    Black(Subject, Option<Masked>),
    /// The reason and the fix, as a clause.
    Refused(String),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub monitors: Vec<MonitorInfo>,
    /// Frontmost first, and none that is blocked.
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    Monitor(usize),
    Window(String),
    Headset,
}

/// Why a part of a frame was blacked out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Masked {
    Blocked,
    Covered,
}
