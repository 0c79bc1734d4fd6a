//! An X11 program that draws as GTK, Qt and games do: its window has no background, so the server
//! paints nothing for it. It can be made to hang.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use xcb::{Connection, Xid, composite, x};

#[derive(Clone)]
pub struct X11App {
    server: Arc<Connection>,
    window: x::Window,
    /// `None` while it hangs.
    colour: Arc<Mutex<Option<[u8; 3]>>>,
}

impl X11App {
    /// `area` is left, top, width and height. With no title it is a menu.
    pub fn open(display: &str, title: &str, colour: [u8; 3], area: [u16; 4]) -> Self {
        let optional = [xcb::Extension::Composite];
        let (server, _) =
            Connection::connect_with_extensions(Some(display), &[], &optional).unwrap();
        let window = server.generate_id();
        server.send_request(&x::CreateWindow {
            depth: x::COPY_FROM_PARENT as u8,
            wid: window,
            parent: server.get_setup().roots().next().unwrap().root(),
            x: area[0] as i16,
            y: area[1] as i16,
            width: area[2],
            height: area[3],
            border_width: 0,
            class: x::WindowClass::InputOutput,
            visual: x::COPY_FROM_PARENT,
            value_list: &[
                x::Cw::OverrideRedirect(title.is_empty()),
                x::Cw::EventMask(x::EventMask::EXPOSURE),
            ],
        });
        server.send_request(&x::ChangeProperty {
            mode: x::PropMode::Replace,
            window,
            property: x::ATOM_WM_NAME,
            r#type: x::ATOM_STRING,
            data: title.as_bytes(),
        });
        server.send_request(&x::MapWindow { window });
        let app = Self {
            server: Arc::new(server),
            window,
            colour: Arc::default(),
        };
        app.shows(colour);
        let exposed = app.clone();
        // It ends with the server.
        thread::spawn(move || {
            while exposed.server.wait_for_event().is_ok() {
                exposed.draw();
            }
        });
        app
    }

    pub fn shows(&self, colour: [u8; 3]) {
        *self.colour.lock().unwrap() = Some(colour);
        self.draw();
    }

    pub fn hangs(&self) {
        *self.colour.lock().unwrap() = None;
    }

    pub fn configure(&self, value_list: &[x::ConfigWindow]) {
        let window = self.window;
        let change = x::ConfigureWindow { window, value_list };
        self.server.send_and_check_request(&change).unwrap();
    }

    pub fn raise(&self) {
        self.configure(&[x::ConfigWindow::StackMode(x::StackMode::Above)]);
    }

    /// Takes a compositor's name and holds no window, as picom does under a full-screen game.
    pub fn becomes_a_paused_compositor(&self) {
        let name = self.server.send_request(&x::InternAtom {
            only_if_exists: false,
            name: b"_NET_WM_CM_S0",
        });
        let claim = x::SetSelectionOwner {
            owner: self.window,
            selection: self.server.wait_for_reply(name).unwrap().atom(),
            time: x::CURRENT_TIME,
        };
        self.server.send_and_check_request(&claim).unwrap();
    }

    /// Whether the server draws it off the screen. Only then does it have a pixmap to name.
    pub fn is_redirected(&self) -> bool {
        let (window, pixmap) = (self.window, self.server.generate_id());
        let name = composite::NameWindowPixmap { window, pixmap };
        let is_named = self.server.send_and_check_request(&name).is_ok();
        is_named
            && (self
                .server
                .send_and_check_request(&x::FreePixmap { pixmap }))
            .is_ok()
    }

    /// As `WINDOWID` and xdotool give it.
    pub fn id(&self) -> String {
        self.window.resource_id().to_string()
    }

    fn draw(&self) {
        let colour = self.colour.lock().unwrap();
        let Some([red, green, blue]) = *colour else {
            return;
        };
        let (drawable, gc) = (x::Drawable::Window(self.window), self.server.generate_id());
        self.server.send_request(&x::CreateGc {
            cid: gc,
            drawable,
            value_list: &[x::Gc::Foreground(u32::from_be_bytes([0, red, green, blue]))],
        });
        let rectangles = &[x::Rectangle {
            x: 0,
            y: 0,
            width: 4000,
            height: 4000,
        }];
        self.server.send_request(&x::PolyFillRectangle {
            drawable,
            gc,
            rectangles,
        });
        let _ = self.server.send_and_check_request(&x::FreeGc { gc });
    }
}
