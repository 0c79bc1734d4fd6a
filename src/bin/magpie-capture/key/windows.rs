//! Raw input, which is a copy of what the game gets. Unlike a hook, it cannot delay the game.

#![allow(unsafe_code)]

use anyhow::{Context, Result, bail};
use windows::{
    Win32::UI::{
        Input::{
            GetRawInputData, HRAWINPUT, RAWINPUT, RAWINPUTDEVICE, RAWINPUTHEADER, RAWKEYBOARD,
            RID_INPUT, RIDEV_INPUTSINK, RIM_TYPEKEYBOARD, RIM_TYPEMOUSE, RegisterRawInputDevices,
        },
        WindowsAndMessaging::{
            CreateWindowExW, DispatchMessageW, GetMessageW, HWND_MESSAGE, MSG, RI_KEY_BREAK,
            RI_KEY_E0, RI_MOUSE_BUTTON_4_DOWN, RI_MOUSE_BUTTON_4_UP, RI_MOUSE_BUTTON_5_DOWN,
            RI_MOUSE_BUTTON_5_UP, RI_MOUSE_MIDDLE_BUTTON_DOWN, RI_MOUSE_MIDDLE_BUTTON_UP,
            WINDOW_EX_STYLE, WINDOW_STYLE, WM_INPUT,
        },
    },
    core::w,
};

use super::Device;

/// Each flag, its button's virtual-key code, and whether it went down.
const BUTTONS: [(u32, u32, bool); 6] = [
    (RI_MOUSE_MIDDLE_BUTTON_DOWN, 4, true),
    (RI_MOUSE_MIDDLE_BUTTON_UP, 4, false),
    (RI_MOUSE_BUTTON_4_DOWN, 5, true),
    (RI_MOUSE_BUTTON_4_UP, 5, false),
    (RI_MOUSE_BUTTON_5_DOWN, 6, true),
    (RI_MOUSE_BUTTON_5_UP, 6, false),
];
const RIGHT_SHIFT_SCAN_CODE: u16 = 0x36;

/// Its window lasts as long as the process.
pub struct Input(());

impl Input {
    pub fn open(devices: &[Device]) -> Result<Self> {
        const REFUSED: &str = "Windows gives her no keys; start her in your own desktop session";
        // SAFETY: both names are static, and the class is one of the system's own.
        let window = unsafe {
            CreateWindowExW(
                WINDOW_EX_STYLE(0),
                w!("STATIC"),
                w!("magpie"),
                WINDOW_STYLE(0),
                0,
                0,
                0,
                0,
                Some(HWND_MESSAGE),
                None,
                None,
                None,
            )
        };
        let window = window.context(REFUSED)?;
        // These are HID's numbers for a desktop's keyboard and mouse.
        let devices = Vec::from_iter(devices.iter().map(|&device| RAWINPUTDEVICE {
            usUsagePage: 1,
            usUsage: if device == Device::Mouse { 2 } else { 6 },
            dwFlags: RIDEV_INPUTSINK,
            hwndTarget: window,
        }));
        // SAFETY: the size is that of each item.
        let registered =
            unsafe { RegisterRawInputDevices(&devices, size_of::<RAWINPUTDEVICE>() as u32) };
        registered.context(REFUSED)?;
        Ok(Self(()))
    }

    /// Reports each key's code, and whether it went down.
    pub fn follow(self, mut report: impl FnMut(u32, bool)) -> Result<()> {
        let mut message = MSG::default();
        // SAFETY: `message` outlives the call.
        while unsafe { GetMessageW(&mut message, None, 0, 0) }.0 > 0 {
            if message.message == WM_INPUT {
                read(HRAWINPUT(message.lParam.0 as _), &mut report);
            }
            // SAFETY: the message is the one just received. Dispatching it frees its input.
            unsafe { DispatchMessageW(&message) };
        }
        bail!("Windows has stopped sending keys")
    }
}

fn read(handle: HRAWINPUT, report: &mut impl FnMut(u32, bool)) {
    let (mut input, mut size) = (RAWINPUT::default(), size_of::<RAWINPUT>() as u32);
    let (buffer, header) = ((&raw mut input).cast(), size_of::<RAWINPUTHEADER>() as u32);
    // SAFETY: the buffer has `size` bytes.
    if unsafe { GetRawInputData(handle, RID_INPUT, Some(buffer), &mut size, header) } == u32::MAX {
        return;
    }
    if input.header.dwType == RIM_TYPEKEYBOARD.0 {
        // SAFETY: the header says which field of the union is set.
        let key = unsafe { input.data.keyboard };
        report(with_side(key), u32::from(key.Flags) & RI_KEY_BREAK == 0);
    } else if input.header.dwType == RIM_TYPEMOUSE.0 {
        // SAFETY: as above.
        let flags = u32::from(unsafe { input.data.mouse.Anonymous.Anonymous.usButtonFlags });
        for (_, code, is_down) in BUTTONS.into_iter().filter(|it| flags & it.0 != 0) {
            report(code, is_down);
        }
    }
}

/// Raw input has one code for both Shift keys, and likewise for Ctrl and Alt.
fn with_side(key: RAWKEYBOARD) -> u32 {
    let is_extended = u32::from(key.Flags) & RI_KEY_E0 != 0;
    match key.VKey {
        0x10 => 0xA0 + u32::from(key.MakeCode == RIGHT_SHIFT_SCAN_CODE),
        0x11 => 0xA2 + u32::from(is_extended),
        0x12 => 0xA4 + u32::from(is_extended),
        other => other.into(),
    }
}
