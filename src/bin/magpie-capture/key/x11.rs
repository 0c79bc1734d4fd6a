//! XInput's raw events, which are copies of what the window with the focus gets.

use anyhow::{Context, Result, anyhow};
use xcb::{
    Connection,
    xinput::{self, Event, EventMaskBuf, XiEventMask},
};

use super::Device;

/// X11 numbers a key this much higher than Linux does.
const KEYCODE_OFFSET: u32 = 8;
/// The middle and side buttons, as X11 and as Linux number them.
const BUTTONS: [(u32, u32); 3] = [(2, 274), (8, 275), (9, 276)];

pub struct Input(Connection);

impl Input {
    pub fn open(devices: &[Device]) -> Result<Self> {
        Self::connect(devices).map_err(|cause| {
            anyhow!(
                "no key can be watched without an X11 display ({cause}); check DISPLAY, or bind \
                 `magpie talk` to a shortcut"
            )
        })
    }

    fn connect(devices: &[Device]) -> Result<Self> {
        let (server, number) =
            Connection::connect_with_extensions(None, &[], &[xcb::Extension::Input])?;
        let has_extension = server.active_extensions().next();
        has_extension.context("it lacks XInput")?;
        // From version 2.1, raw events arrive even while a game has grabbed the keyboard.
        server.wait_for_reply(server.send_request(&xinput::XiQueryVersion {
            major_version: 2,
            minor_version: 1,
        }))?;
        let screen = server.get_setup().roots().nth(number as usize);
        let events = devices.iter().map(|device| match device {
            Device::Keyboard => XiEventMask::RAW_KEY_PRESS | XiEventMask::RAW_KEY_RELEASE,
            Device::Mouse => XiEventMask::RAW_BUTTON_PRESS | XiEventMask::RAW_BUTTON_RELEASE,
        });
        server.send_and_check_request(&xinput::XiSelectEvents {
            window: screen.context("it has no such screen")?.root(),
            masks: &[EventMaskBuf::new(
                xinput::Device::AllMaster,
                &[events.collect()],
            )],
        })?;
        Ok(Self(server))
    }

    /// Reports each key's code, and whether it went down, until the display closes.
    pub fn follow(self, mut report: impl FnMut(u32, bool)) -> Result<()> {
        let key = |keycode: u32| keycode.checked_sub(KEYCODE_OFFSET);
        let button = |number| BUTTONS.iter().find(|it| it.0 == number).map(|it| it.1);
        loop {
            let xcb::Event::Input(event) = self.0.wait_for_event()? else {
                continue;
            };
            let (code, is_down) = match event {
                Event::RawKeyPress(it) => (key(it.detail()), true),
                Event::RawKeyRelease(it) => (key(it.detail()), false),
                Event::RawButtonPress(it) => (button(it.detail()), true),
                Event::RawButtonRelease(it) => (button(it.detail()), false),
                _ => continue,
            };
            if let Some(code) = code {
                report(code, is_down);
            }
        }
    }
}
