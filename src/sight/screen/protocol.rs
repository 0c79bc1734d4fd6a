//! What the bot and `magpie-capture` say to each other. Both compile this file.
//!
//! The worker replies to an [`Order`] with an [`Answer`]. After a frame's answer it holds the frame,
//! and serves each [`FollowUp`] until stdin closes. After any other answer it exits.

use std::{ffi::OsString, fs, path::Path};

use serde::{Deserialize, Serialize};

/// How long the owner has to answer the desktop's own dialog.
pub const DIALOG_SECONDS: u64 = 120;
/// A mark's number is one digit.
pub const MOST_MARKS: usize = 9;

#[derive(Debug, Serialize, Deserialize)]
pub enum FollowUp {
    /// Its reply is a width, a height and one part.
    Render(Rendering),
    /// Drops the frame. A watch takes all its frames from one worker.
    Next(Order),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    pub task: Task,
    /// Parts of the app names and titles whose windows must not leave the worker.
    pub blocklist: Vec<String>,
    pub games: Vec<Game>,
    /// Where the worker keeps the [`Consent`]. A `PathBuf` cannot be sent unless it is UTF-8.
    pub consent_file: OsString,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    List,
    /// Refuses as a capture would, but takes no picture.
    Find(Target),
    Capture(Target, Purpose),
    /// Tells how consent stands, after asking the desktop to share this if it is given.
    Consent(Option<Share>),
}

/// What the owner lets her see on a Wayland desktop that does not list its windows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Share {
    /// The desktop finds it again by its app and the nearest title, so it may be any of that app's.
    Window,
    /// The owner has accepted that the blocklist cannot apply to them.
    Monitors,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Consent {
    pub share: Share,
    /// The portal's. `None` once it has failed, and where monitors are captured without the portal.
    pub restore_token: Option<String>,
    /// Those that the portal shared, from left to right.
    pub monitors: Vec<MonitorInfo>,
}

impl Consent {
    /// Whether it is for monitors that are captured without the portal. The portal's consent covers
    /// only the ones chosen in its dialog.
    pub fn is_direct(&self) -> bool {
        self.share == Share::Monitors && self.monitors.is_empty()
    }

    pub fn has_ended(&self) -> bool {
        self.restore_token.is_none() && !self.is_direct()
    }

    /// A file that cannot be read is no consent.
    pub fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum ConsentState {
    Needless,
    Missing,
    Given(Share),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// The pixels must not touch the disk, even for a moment.
    Look,
    /// As for a look, and more frames of the same source will follow.
    Watch,
    /// They are to be saved.
    Keep,
}

/// Each is a JPEG, unless it says otherwise.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Rendering {
    /// Scaled down to what one picture may cost.
    ForModel,
    /// Left, top, width and height. It is scaled up or down to what one picture may cost.
    Closer([u32; 4]),
    FullSize {
        quality: u8,
        /// The parts to outline and number from 1, each as for `Closer`.
        marks: Vec<[u32; 4]>,
    },
    /// Four bytes for each 8×8 pixels, row by row: the means of its three colours, then its contrast.
    Cells,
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
    /// The window of an earlier frame, whatever its title is now.
    Id(u32),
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
    Found,
    Frame {
        subject: Subject,
        masked: Option<Masked>,
        /// The system's id, if it shows a window.
        window: Option<u32>,
        width: u32,
        height: u32,
    },
    Black(Subject, Option<Masked>),
    Consent(ConsentState),
    /// The reason and the fix, as a clause.
    Refused(String),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub monitors: Vec<MonitorInfo>,
    /// Frontmost first, and none that is blocked.
    pub windows: Vec<WindowInfo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// Only menus, tooltips or panels cover it, and each leaves most of it in view.
    Overlaid,
}
