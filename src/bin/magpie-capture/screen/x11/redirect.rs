//! A covered window's own pixels with no compositor, through the Composite extension.
//!
//! The server then draws the window off the screen and copies it back, which costs a game some
//! speed. So a redirect has a connection of its own, and ends when that closes, even by a kill.

use std::{cell::Cell, thread::sleep, time::Duration};

use xcb::{XidNew, composite, x};

use super::X11;
use crate::screen::{
    desktop::{Desktop, Uncovered, Window},
    rect::Rect,
};

/// One step of blue. It looks black, and no program is likely to draw it.
const UNDRAWN: u32 = 1;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
const MOST_LOOKS: usize = 16;
/// The server paints a background at once, and the program's own drawing comes after it.
const TO_FINISH_DRAWING: Duration = Duration::from_millis(200);

pub struct Redirect {
    x11: X11,
    window: Window,
    /// The parts that were covered, and are not known to have been drawn since.
    undrawn: Cell<Vec<Rect>>,
}

impl Redirect {
    pub fn begin(id: u32) -> Option<Self> {
        let x11 = X11::connect().ok()?;
        x11.has(xcb::Extension::Composite).then_some(())?;
        let (server, window) = (&x11.server, x::Window::new(id));
        let version = server.send_request(&composite::QueryVersion {
            client_major_version: 0,
            client_minor_version: 2,
        });
        server.wait_for_reply(version).ok()?;

        // No window may come to cover this one between the list and the wiping.
        server.send_request(&x::GrabServer {});
        let windows = x11.windows().ok()?;
        let depth = windows.iter().position(|listed| listed.id == id)?;
        let covered = Vec::from_iter(
            (windows[..depth].iter())
                .filter_map(|cover| cover.outline?.overlap(windows[depth].content)),
        );
        server.send_request(&x::ChangeWindowAttributes {
            window,
            value_list: &[x::Cw::EventMask(x::EventMask::STRUCTURE_NOTIFY)],
        });
        let redirect = composite::RedirectWindow {
            window,
            update: composite::Redirect::Automatic,
        };
        server.send_and_check_request(&redirect).ok()?;
        for &part in &covered {
            wipe(&x11, window, x11.inside(window, part).ok()?)?;
        }
        // What stirred before the grab is in the list already.
        x11.stirred();
        server.send_and_check_request(&x::UngrabServer {}).ok()?;

        let redirect = Self {
            window: windows[depth].clone(),
            undrawn: Cell::new(covered),
            x11,
        };
        for _ in 0..MOST_LOOKS {
            if redirect.is_drawn() {
                break;
            }
            sleep(BETWEEN_LOOKS);
        }
        sleep(TO_FINISH_DRAWING);
        Some(redirect)
    }
}

/// The server starts a redirected window as a copy of the screen, so its covered parts hold their
/// cover, which may be a blocked window. A child that comes and goes paints over that, and has the
/// program draw the part afresh.
fn wipe(x11: &X11, parent: x::Window, part: Rect) -> Option<()> {
    let (server, window) = (&x11.server, x11.server.generate_id());
    let child = x::CreateWindow {
        depth: x::COPY_FROM_PARENT as u8,
        wid: window,
        parent,
        x: part.left as i16,
        y: part.top as i16,
        width: part.width() as u16,
        height: part.height() as u16,
        border_width: 0,
        class: x::WindowClass::InputOutput,
        visual: x::COPY_FROM_PARENT,
        value_list: &[x::Cw::BackPixel(UNDRAWN), x::Cw::OverrideRedirect(true)],
    };
    server.send_and_check_request(&child).ok()?;
    let shown = server.send_and_check_request(&x::MapWindow { window });
    server.send_request(&x::DestroyWindow { window });
    shown.ok()
}

impl Uncovered for Redirect {
    /// The server copies the screen again whenever the window is resized or shown anew.
    fn holds_for(&self, window: &Window) -> bool {
        let server = &self.x11.server;
        // Every earlier event arrives before this reply.
        let caught_up = server.wait_for_reply(server.send_request(&x::GetInputFocus {}));
        (window.id, window.content) == (self.window.id, self.window.content)
            && caught_up.is_ok()
            && !self.x11.stirred().contains(&window.id)
    }

    fn is_drawn(&self) -> bool {
        let is_undrawn = |&part: &Rect| {
            let own = self.x11.grab_part(self.window.id, part);
            own.ok().is_none_or(|own| {
                // In 16-bit colour, one step is 8.
                let (pixels, _) = own.bytes().as_chunks::<4>();
                pixels.iter().all(|it| matches!(it, [1 | 8, 0, 0, _]))
            })
        };
        let mut undrawn = self.undrawn.take();
        undrawn.retain(is_undrawn);
        let is_drawn = undrawn.is_empty();
        self.undrawn.set(undrawn);
        is_drawn
    }
}
