//! sway and Hyprland: pixels by screencopy, and windows from the compositor's own socket.

use std::{
    env, fs,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::{net::sockopt::socket_peercred, process::Pid};

use super::{hyprland, screencopy::Screencopy, stacking, sway};
use crate::screen::{
    desktop::{Desktop, Monitor, Refusal, Terminal, Window, not_given, not_listed},
    frame::Frame,
    rect::Rect,
    x11::parent_of,
};

pub struct Listed {
    pub screencopy: Screencopy,
    pub compositor: Compositor,
}

/// Each with the path of its socket.
pub enum Compositor {
    Sway(PathBuf),
    Hyprland(PathBuf),
}

impl Compositor {
    /// Under tmux or a service manager the variables may be missing or out of date, so a socket that
    /// the compositor's own process listens on comes first.
    pub fn find(server: Option<Pid>) -> Option<Self> {
        let runtime = PathBuf::from(env::var_os("XDG_RUNTIME_DIR").unwrap_or_default());
        let hyprland = |instance: PathBuf| Self::Hyprland(instance.join(".socket.sock"));
        let is_sways = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default();
            name.to_string_lossy().starts_with("sway-ipc.")
        };
        let sways = entries(&runtime).filter(is_sways).map(Self::Sway);
        let mut found = sways.chain(entries(&runtime.join("hypr")).map(hyprland));
        let own = found.find(|found| server.is_some() && found.listener() == server);
        own.or_else(|| {
            let named = [
                env::var_os("SWAYSOCK").map(|path| Self::Sway(path.into())),
                env::var_os("HYPRLAND_INSTANCE_SIGNATURE")
                    .map(|name| hyprland(runtime.join("hypr").join(name))),
            ];
            let mut named = named.into_iter().flatten();
            named.find(|named| named.listener().is_some())
        })
    }

    fn listener(&self) -> Option<Pid> {
        let (Self::Sway(socket) | Self::Hyprland(socket)) = self;
        Some(socket_peercred(UnixStream::connect(socket).ok()?).ok()?.pid)
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

impl Listed {
    /// The monitor that shows most of `area`, and the part that it shows.
    fn showing(&self, area: Rect) -> Option<(Monitor, Rect)> {
        let monitors = self.screencopy.monitors().into_iter();
        let parts = monitors.filter_map(|monitor| {
            let part = monitor.area.overlap(area)?;
            Some((monitor, part))
        });
        parts.max_by_key(|(_, part)| part.area())
    }
}

impl Desktop for Listed {
    fn monitors(&self) -> Result<Vec<Monitor>, Refusal> {
        Ok(self.screencopy.monitors())
    }

    fn windows(&self) -> Result<Vec<Window>, Refusal> {
        let windows = match &self.compositor {
            Compositor::Sway(socket) => sway::windows(socket),
            Compositor::Hyprland(socket) => hyprland::windows(socket),
        };
        let mut windows = stacking::frontmost_first(windows.map_err(not_listed)?);
        for window in &mut windows {
            let shown = self.showing(window.content);
            window.content = shown.map(|(_, part)| part).unwrap_or_default();
        }
        Ok(windows)
    }

    fn grab_monitor(&self, monitor: &Monitor) -> Result<Frame, Refusal> {
        self.screencopy.grab(monitor)
    }

    fn grab_window(&self, window: &Window) -> Result<Frame, Refusal> {
        let off_screen = || not_given("the window is off the screen");
        let (monitor, part) = self.showing(window.content).ok_or_else(off_screen)?;
        let whole = self.screencopy.grab(&monitor)?;
        let pixels = whole.pixels_of(part, monitor.area);
        (pixels.and_then(|pixels| whole.cropped(pixels))).ok_or_else(off_screen)
    }

    fn is_composited(&self) -> bool {
        false
    }

    fn shows_through(&self) -> bool {
        true
    }

    fn lag(&self) -> Duration {
        Duration::from_millis(match self.compositor {
            // It waits up to 200 ms for windows to take their new sizes.
            Compositor::Sway(_) => 225,
            // It lists where an animation will end, and its default ones take 800 ms.
            Compositor::Hyprland(_) => 850,
        })
    }

    fn own_terminal(&self) -> Terminal {
        Terminal::new(None, parent_of)
    }
}
