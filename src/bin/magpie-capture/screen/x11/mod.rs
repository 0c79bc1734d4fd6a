//! X11, spoken directly: xcap needs a window manager, misses menus, and converts every pixel.

mod pixels;
mod redirect;
mod tree;

use std::{cell::RefCell, collections::HashMap, env, fs};

use xcb::{Connection, Xid, XidNew, composite, randr, x};

use super::{
    desktop::{
        Desktop, Monitor, Refusal, Terminal, Uncovered, Window, no_display, not_given, not_listed,
    },
    frame::Frame,
    rect::Rect,
};

pub struct X11 {
    server: Connection,
    root: x::Window,
    bounds: Rect,
    atoms: tree::Atoms,
    is_composited: bool,
    /// The windows seen in each child of the root, which a window manager makes their frame.
    framed: RefCell<HashMap<u32, Vec<u32>>>,
}

impl X11 {
    pub fn connect() -> Result<Self, Refusal> {
        if env::var_os("DISPLAY").is_none_or(|name| name.is_empty()) {
            return Err(no_display("DISPLAY is not set"));
        }
        let optional = [xcb::Extension::RandR, xcb::Extension::Composite];
        let (server, number) =
            Connection::connect_with_extensions(None, &[], &optional).map_err(no_display)?;
        let screen = server.get_setup().roots().nth(number as usize);
        let screen = screen.ok_or_else(|| no_display("DISPLAY names no screen"))?;
        let (width, height) = (screen.width_in_pixels(), screen.height_in_pixels());
        let root = screen.root();
        server.send_request(&x::ChangeWindowAttributes {
            window: root,
            value_list: &[x::Cw::EventMask(x::EventMask::SUBSTRUCTURE_NOTIFY)],
        });
        let mut x11 = Self {
            root,
            bounds: Rect::new(0, 0, width.into(), height.into()),
            atoms: tree::Atoms::intern_all(&server).map_err(no_display)?,
            is_composited: has_compositor(&server, number).map_err(no_display)?,
            framed: RefCell::default(),
            server,
        };
        x11.is_composited = x11.is_composited && x11.compositor_holds_windows();
        Ok(x11)
    }

    /// A compositor such as picom lets go of every window while a game fills the screen. Only one
    /// program can hold a window, so this tries to hold a new one, which is never shown.
    fn compositor_holds_windows(&self) -> bool {
        if !self.has(xcb::Extension::Composite) {
            return false;
        }
        let (server, window) = (&self.server, self.server.generate_id());
        // A compositor that resumed meanwhile would be refused.
        server.send_request(&x::GrabServer {});
        server.send_request(&x::CreateWindow {
            depth: x::COPY_FROM_PARENT as u8,
            wid: window,
            parent: self.root,
            x: 0,
            y: 0,
            width: 1,
            height: 1,
            border_width: 0,
            class: x::WindowClass::InputOutput,
            visual: x::COPY_FROM_PARENT,
            value_list: &[x::Cw::OverrideRedirect(true)],
        });
        let held = server.send_request_checked(&composite::RedirectWindow {
            window,
            update: composite::Redirect::Manual,
        });
        server.send_request(&x::DestroyWindow { window });
        server.send_request(&x::UngrabServer {});
        matches!(
            server.check_request(held),
            Err(xcb::ProtocolError::X(x::Error::Access(_), _))
        )
    }

    fn has(&self, extension: xcb::Extension) -> bool {
        self.server.active_extensions().any(|it| it == extension)
    }

    /// A part of the screen, counted from the window's own corner.
    fn inside(&self, window: x::Window, part: Rect) -> Result<Rect, Refusal> {
        let corner = self.server.send_request(&x::TranslateCoordinates {
            src_window: self.root,
            dst_window: window,
            src_x: part.left as i16,
            src_y: part.top as i16,
        });
        let corner = self.server.wait_for_reply(corner);
        let corner = corner.map_err(|_| not_given("the window is gone"))?;
        let (left, top) = (corner.dst_x().into(), corner.dst_y().into());
        Ok(Rect::new(left, top, part.width(), part.height()))
    }

    /// The window's own pixels in a part of the screen.
    fn grab_part(&self, id: u32, part: Rect) -> Result<Frame, Refusal> {
        let window = x::Window::new(id);
        pixels::grab(&self.server, window, self.inside(window, part)?)
    }
}

fn has_compositor(server: &Connection, screen: i32) -> xcb::Result<bool> {
    let name = server.send_request(&x::InternAtom {
        only_if_exists: false,
        name: format!("_NET_WM_CM_S{screen}").as_bytes(),
    });
    let selection = server.wait_for_reply(name)?.atom();
    let owner = server.send_request(&x::GetSelectionOwner { selection });
    Ok(!server.wait_for_reply(owner)?.owner().is_none())
}

impl Desktop for X11 {
    fn monitors(&self) -> Result<Vec<Monitor>, Refusal> {
        let mut monitors = Vec::new();
        if self.has(xcb::Extension::RandR) {
            let asked = self.server.send_request(&randr::GetMonitors {
                window: self.root,
                get_active: true,
            });
            let listed = self.server.wait_for_reply(asked).map_err(no_display)?;
            monitors.extend(listed.monitors().filter_map(|monitor| {
                let (width, height) = (monitor.width().into(), monitor.height().into());
                let area = Rect::new(monitor.x().into(), monitor.y().into(), width, height);
                Some(Monitor {
                    area: area.overlap(self.bounds)?,
                    is_primary: monitor.primary(),
                })
            }));
        }
        if monitors.is_empty() {
            monitors.push(Monitor {
                area: self.bounds,
                is_primary: true,
            });
        }
        Ok(monitors)
    }

    fn windows(&self) -> Result<Vec<Window>, Refusal> {
        let windows = self.walk().map_err(not_listed)?.into_iter();
        let mut framed = self.framed.borrow_mut();
        let windows = windows.map(|(frame, window)| {
            framed
                .entry(frame.resource_id())
                .or_default()
                .push(window.id);
            window
        });
        Ok(windows.collect())
    }

    fn grab_monitor(&self, monitor: &Monitor) -> Result<Frame, Refusal> {
        pixels::grab(&self.server, self.root, monitor.area)
    }

    fn grab_window(&self, window: &Window) -> Result<Frame, Refusal> {
        if window.content == Rect::default() {
            return Err(not_given("the window is off the screen"));
        }
        self.grab_part(window.id, window.content)
    }

    fn uncover(&self, window: &Window) -> Option<Box<dyn Uncovered>> {
        Some(Box::new(redirect::Redirect::begin(window.id)?))
    }

    fn is_composited(&self) -> bool {
        self.is_composited
    }

    fn stirred(&self) -> Vec<u32> {
        let (framed, mut stirred) = (self.framed.borrow(), Vec::new());
        while let Ok(Some(xcb::Event::X(event))) = self.server.poll_for_queued_event() {
            let frame = match event {
                x::Event::MapNotify(event) => event.window().resource_id(),
                x::Event::UnmapNotify(event) => event.window().resource_id(),
                x::Event::ConfigureNotify(event) => event.window().resource_id(),
                x::Event::CirculateNotify(event) => event.window().resource_id(),
                _ => continue,
            };
            stirred.extend(framed.get(&frame).cloned().unwrap_or(vec![frame]));
        }
        stirred
    }

    fn own_terminal(&self) -> Terminal {
        let window = env::var("WINDOWID").ok().and_then(|id| id.parse().ok());
        Terminal::new(window, parent_of)
    }
}

pub fn parent_of(process: u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parent.trim().parse().ok().filter(|&parent| parent > 1)
}
