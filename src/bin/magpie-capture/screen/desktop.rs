//! What a system must tell about its screen.

use std::time::Duration;

use super::{frame::Frame, lens::Eye, rect::Rect};

/// The reason and the fix, as a clause that the owner reads.
pub type Refusal = String;

/// Every rectangle is in the system's own units, which need not be pixels.
pub trait Desktop {
    fn monitors(&self) -> Result<Vec<Monitor>, Refusal>;

    /// Frontmost first, with menus, tooltips and panels.
    fn windows(&self) -> Result<Vec<Window>, Refusal>;

    fn grab_monitor(&self, monitor: &Monitor) -> Result<Frame, Refusal>;

    /// The pixels of the window's `content`.
    fn grab_window(&self, window: &Window) -> Result<Frame, Refusal>;

    /// Whether a window keeps its own pixels where another lies over it.
    fn is_composited(&self) -> bool {
        true
    }

    /// Has a desktop that is not composited keep this window's own pixels. `None` if it cannot.
    fn uncover(&self, _: &Window) -> Option<Box<dyn Uncovered>> {
        None
    }

    /// Whether a window's pixels are cut from the screen, so that a translucent one shows what lies
    /// behind it.
    fn shows_through(&self) -> bool {
        false
    }

    /// How long the screen may go on showing a layout that the list of windows has left behind.
    fn lag(&self) -> Duration {
        Duration::ZERO
    }

    /// `None` if the system tells of all its monitors and windows.
    fn limits(&self) -> Option<Limits> {
        None
    }

    /// The windows that opened, closed or moved since the last call, if the system reports it.
    fn stirred(&self) -> Vec<u32> {
        Vec::new()
    }

    fn own_terminal(&self) -> Terminal;

    /// The process whose scene SteamVR shows.
    fn headset_process(&self) -> Option<u32> {
        None
    }

    fn left_eye(&self) -> Result<Eye, Refusal> {
        Err(
            "the headset's view can be taken only on Windows; choose the game's window as the \
             source in /settings"
                .to_owned(),
        )
    }
}

/// A window that keeps its own pixels where it is covered, until this is dropped.
pub trait Uncovered {
    /// `false` for another window, and once this one has been moved, resized or hidden.
    fn holds_for(&self, window: &Window) -> bool;

    /// Whether its program has drawn the covered parts.
    fn is_drawn(&self) -> bool;
}

/// What can be chosen on a desktop that keeps most of its windows to itself.
pub struct Limits {
    /// The one that the owner chose to share.
    pub shared_window: Option<u32>,
    /// Why no monitor can be seen.
    pub no_monitor: Option<Refusal>,
}

#[derive(Clone, Debug)]
pub struct Monitor {
    pub area: Rect,
    pub is_primary: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    Main,
    #[cfg_attr(target_os = "macos", allow(dead_code))]
    Dialog,
    /// A menu, a tooltip, a panel, or a window that its app keeps out of sight.
    #[default]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    pub id: u32,
    pub kind: Kind,
    pub app: String,
    /// The name that it was started by.
    pub program: String,
    pub title: String,
    pub process: Option<u32>,
    /// The same for all the windows of one running app.
    pub family: u32,
    /// All that it may draw on, title bar and border included. `None` while it is not drawn.
    pub outline: Option<Rect>,
    pub content: Rect,
    pub is_minimised: bool,
    pub is_blocked: bool,
    /// It has the focus on a desktop that lists no menus, so one of its menus may lie anywhere.
    pub may_show_unlisted_menu: bool,
}

/// Signs of the window that she was started in.
#[derive(Default)]
pub struct Terminal {
    pub window: Option<u32>,
    /// Her process and its ancestors, nearest first.
    pub ancestry: Vec<u32>,
}

impl Terminal {
    pub fn new(window: Option<u32>, parent_of: impl Fn(u32) -> Option<u32>) -> Self {
        // A reused process id can close a loop.
        const GENERATIONS: usize = 32;
        let line = std::iter::successors(Some(std::process::id()), |&child| parent_of(child));
        Self {
            window,
            ancestry: line.take(GENERATIONS).collect(),
        }
    }
}

impl Window {
    pub fn is_a_source(&self) -> bool {
        self.kind != Kind::Other
    }
}

/// Left to right, so that their numbers do not depend on the order they were plugged in.
pub fn monitors(desktop: &dyn Desktop) -> Result<Vec<Monitor>, Refusal> {
    let mut monitors = desktop.monitors()?;
    monitors.sort_by_key(|monitor| (monitor.area.left, monitor.area.top));
    Ok(monitors)
}

/// With the blocked ones marked. A menu or a dialog seldom bears its app's name, so it is blocked
/// along with any window of its family.
pub fn windows(desktop: &dyn Desktop, blocklist: &[String]) -> Result<Vec<Window>, Refusal> {
    let plain = |text: &str| {
        let words: Vec<_> = text.split_whitespace().collect();
        words.join(" ").to_lowercase()
    };
    let blocklist: Vec<_> = blocklist.iter().map(|name| plain(name)).collect();
    let mut windows = desktop.windows()?;
    let mut families = Vec::new();
    for window in &mut windows {
        let labels = [&window.app, &window.program, &window.title].map(|label| plain(label));
        let is_listed = |label: &String| blocklist.iter().any(|name| label.contains(name));
        window.is_blocked = labels.iter().any(is_listed);
        families.extend(window.is_blocked.then_some(window.family));
    }
    for window in &mut windows {
        window.is_blocked |= window.kind != Kind::Main && families.contains(&window.family);
    }
    Ok(windows)
}

pub fn not_given(error: impl std::fmt::Display) -> Refusal {
    format!("the system gave no picture ({error}); bring the source fully into view and try again")
}

pub fn not_listed(error: impl std::fmt::Display) -> Refusal {
    format!("the windows cannot be listed ({error}), so the blocklist cannot be applied; try again")
}

pub fn no_display(why: impl std::fmt::Display) -> Refusal {
    format!("there is no display to capture ({why}); start Magpie from your desktop session")
}
