//! Windows, in physical pixels throughout.

#![allow(unsafe_code)]

mod mirror;
mod openvr;
mod print;
mod processes;

use std::{
    cell::{LazyCell, RefCell},
    collections::HashMap,
    panic::{UnwindSafe, catch_unwind},
};

use windows::{
    Win32::{
        Foundation::{HWND, LPARAM, RECT},
        Graphics::Dwm::{
            DWMWA_CLOAKED, DWMWA_EXTENDED_FRAME_BOUNDS, DWMWINDOWATTRIBUTE, DwmGetWindowAttribute,
        },
        System::Console::GetConsoleWindow,
        UI::{
            HiDpi::{
                DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE, SetProcessDpiAwarenessContext,
                SetThreadDpiAwarenessContext,
            },
            WindowsAndMessaging::{
                EnumWindows, GA_ROOTOWNER, GWL_EXSTYLE, GetAncestor, GetWindowLongW, GetWindowRect,
                GetWindowTextW, GetWindowThreadProcessId, IsIconic, IsWindowVisible,
                WS_EX_TOOLWINDOW, WS_EX_TRANSPARENT,
            },
        },
    },
    core::BOOL,
};

use super::{
    desktop::{Desktop, Kind, Monitor, Refusal, Terminal, Window, not_listed},
    frame::Frame,
    lens::Eye,
    protocol::Order,
    rect::Rect,
    through_xcap,
};
use openvr::SteamVr;
use processes::Processes;

struct Windows {
    steam_vr: LazyCell<Result<SteamVr, Refusal>>,
    /// By process. Each is read from the program's file.
    app_names: RefCell<HashMap<u32, String>>,
}

pub fn open(_: &Order) -> Result<Box<dyn Desktop>, Refusal> {
    // Otherwise Windows scales some coordinates and not others, and a mask would miss its window.
    // SAFETY: it takes a constant.
    let before = unsafe { SetThreadDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE) };
    if before.0.is_null() {
        return Err(
            "this Windows does not tell where windows are in pixels; update it to Windows \
                    10 version 1703 or later"
                .to_owned(),
        );
    }
    // In a process that is not aware too, xcap asks for a larger picture than the window has.
    // SAFETY: it takes a constant. It fails harmlessly once that has been set.
    let _ = unsafe { SetProcessDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE) };
    Ok(Box::new(Windows {
        steam_vr: LazyCell::new(SteamVr::join),
        app_names: RefCell::default(),
    }))
}

impl Desktop for Windows {
    fn monitors(&self) -> Result<Vec<Monitor>, Refusal> {
        through_xcap::monitors()
    }

    fn windows(&self) -> Result<Vec<Window>, Refusal> {
        let handles = visible_windows().map_err(not_listed)?;
        let processes = Processes::now().map_err(not_listed)?;
        let mut app_names = self.app_names.borrow_mut();
        for window in xcap::Window::all().map_err(not_listed)? {
            if let Ok(process) = window.pid() {
                let name = || window.app_name().unwrap_or_default();
                app_names.entry(process).or_insert_with(name);
            }
        }
        let windows = handles
            .into_iter()
            .filter_map(describe)
            .map(|window| Window {
                app: app_names.get(&window.family).cloned().unwrap_or_default(),
                program: processes.program(window.family).to_owned(),
                ..window
            });
        Ok(windows.collect())
    }

    fn grab_monitor(&self, monitor: &Monitor) -> Result<Frame, Refusal> {
        unless_black(print::screen(monitor.area), || {
            through_xcap::grab_monitor(monitor)
        })
    }

    fn grab_window(&self, window: &Window) -> Result<Frame, Refusal> {
        unless_black(print::window(window), || {
            through_xcap::grab_window(window.id)
        })
    }

    fn own_terminal(&self) -> Terminal {
        // Windows Terminal owns the hidden window that stands for the console.
        // SAFETY: a null handle gives a null handle.
        let console = unsafe { GetAncestor(GetConsoleWindow(), GA_ROOTOWNER) };
        let processes = Processes::now().unwrap_or_default();
        Terminal::new(Some(console.0 as u32), |process| {
            // Everything descends from Explorer, whose windows are no terminal.
            let is_explorer =
                |&id: &u32| processes.program(id).eq_ignore_ascii_case("explorer.exe");
            processes
                .parent(process)
                .filter(|parent| !is_explorer(parent))
        })
    }

    fn headset_process(&self) -> Option<u32> {
        self.steam_vr.as_ref().ok()?.scene_process()
    }

    fn left_eye(&self) -> Result<Eye, Refusal> {
        let steam_vr = self.steam_vr.as_ref().map_err(Clone::clone)?;
        Ok(Eye {
            frame: mirror::left_eye(steam_vr)?,
            hidden: steam_vr.hidden_area(),
        })
    }
}

/// GDI comes first, since Windows.Graphics.Capture is slower, draws a border on Windows 10, and is
/// missing in Wine. But GDI cannot see many games. If both fail, GDI's result stands.
fn unless_black(
    by_gdi: Result<Frame, Refusal>,
    by_wgc: impl FnOnce() -> Result<Frame, Refusal> + UnwindSafe,
) -> Result<Frame, Refusal> {
    // A game in a window is black only inside its title bar and border.
    let has_content = |frame: &Frame| {
        let margin = (frame.width.min(frame.height) / 8) as i32;
        let inside = frame.cropped(frame.bounds().grown(-margin));
        inside.is_some_and(|inside| !inside.is_black())
    };
    if by_gdi.as_ref().is_ok_and(has_content) {
        return by_gdi;
    }
    // xcap panics where there is no Direct3D device.
    match catch_unwind(by_wgc) {
        Ok(Ok(frame)) if by_gdi.is_err() || !frame.is_black() => Ok(frame),
        _ => by_gdi,
    }
}

/// Frontmost first.
fn visible_windows() -> windows::core::Result<Vec<HWND>> {
    unsafe extern "system" fn collect(window: HWND, found: LPARAM) -> BOOL {
        // SAFETY: `found` is the vector below, which nothing else touches during the enumeration.
        unsafe {
            if IsWindowVisible(window).as_bool() {
                (*(found.0 as *mut Vec<HWND>)).push(window);
            }
        }
        true.into()
    }
    let mut found: Vec<HWND> = Vec::new();
    // SAFETY: `collect` runs only during this call, while `found` lives.
    unsafe { EnumWindows(Some(collect), LPARAM(&raw mut found as isize))? };
    Ok(found)
}

/// `None` if it has closed since.
fn describe(window: HWND) -> Option<Window> {
    let (mut outline, mut process, mut title) = (RECT::default(), 0, [0; 4096]);
    // SAFETY: each call writes only to the local that it is given, and fails on a stale handle.
    let (length, style, is_minimised, is_owned) = unsafe {
        GetWindowRect(window, &mut outline).ok()?;
        GetWindowThreadProcessId(window, Some(&mut process));
        (
            GetWindowTextW(window, &mut title),
            GetWindowLongW(window, GWL_EXSTYLE) as u32,
            IsIconic(window).as_bool(),
            GetAncestor(window, GA_ROOTOWNER) != window,
        )
    };
    let title = String::from_utf16_lossy(&title[..length as usize]);
    // A cloaked window is on another desktop, or belongs to a suspended app.
    let is_cloaked = attribute::<u32>(window, DWMWA_CLOAKED).is_some_and(|why| why != 0);
    let is_overlay = style & (WS_EX_TOOLWINDOW | WS_EX_TRANSPARENT).0 != 0;
    Some(Window {
        id: window.0 as u32,
        kind: match (is_cloaked || is_overlay || title.is_empty(), is_owned) {
            (true, _) => Kind::Other,
            (false, true) => Kind::Dialog,
            (false, false) => Kind::Main,
        },
        title,
        process: Some(process),
        family: process,
        outline: (!is_minimised && !is_cloaked).then(|| rect(outline)),
        content: rect(attribute(window, DWMWA_EXTENDED_FRAME_BOUNDS).unwrap_or(outline)),
        is_minimised,
        ..Window::default()
    })
}

/// `T` is made of integers alone.
fn attribute<T: Default>(window: HWND, name: DWMWINDOWATTRIBUTE) -> Option<T> {
    let mut value = T::default();
    // SAFETY: it writes no more than the size given, and any bits make an integer.
    unsafe { DwmGetWindowAttribute(window, name, (&raw mut value).cast(), size_of::<T>() as u32) }
        .ok()?;
    Some(value)
}

fn rect(area: RECT) -> Rect {
    Rect {
        left: area.left,
        top: area.top,
        right: area.right,
        bottom: area.bottom,
    }
}
