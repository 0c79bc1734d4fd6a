//! Watches one key in every window, without taking it from the window that has the focus.
//!
//! The first line of stdout is `ready`, or else why no key can be watched. The key's name
//! follows each time that it goes down or up. Nothing about any other key is kept or passed on.

#[path = "../../../people/settings/talk_key.rs"]
mod talk_key;
#[cfg(windows)]
mod windows;
#[cfg(target_os = "linux")]
mod x11;

use std::{
    io::{self, IsTerminal, Write},
    process, thread,
};

use anyhow::{Context, Result, ensure};

#[cfg(windows)]
use self::windows::Input;
#[cfg(target_os = "linux")]
use self::x11::Input;

/// Only the device that has the key is listened to, since a mouse can report very often.
#[derive(Clone, Copy, PartialEq)]
enum Device {
    Keyboard,
    Mouse,
}

/// With no `name`, it watches the first key that is pressed, which is how set-up learns the key.
pub fn watch(name: Option<String>) -> Result<()> {
    ensure!(
        !io::stdin().is_terminal(),
        "magpie starts this program when it needs it; try `magpie setup`"
    );
    let key = name.map(|name| talk_key::named(&name).context("there is no such key"));
    let mut key = key.transpose()?;
    let devices: &[Device] = match key {
        Some((name, _)) if name.starts_with("Mouse") => &[Device::Mouse],
        Some(_) => &[Device::Keyboard],
        None => &[Device::Keyboard, Device::Mouse],
    };
    let input = Input::open(devices).inspect_err(|problem| println!("{problem}"))?;
    writeln!(io::stdout(), "ready")?;
    // If she is killed, only the end of stdin tells of it.
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(0)
    });
    let mut was_down = false;
    input.follow(|code, is_down| {
        if key.is_none() && is_down {
            key = talk_key::all().find(|&(_, listed)| listed == code);
        }
        // A held key repeats.
        if let Some((name, _)) = key.filter(|&(_, wanted)| wanted == code && is_down != was_down) {
            was_down = is_down;
            println!("{name}");
        }
    })
}

#[cfg(not(any(windows, target_os = "linux")))]
enum Input {}

#[cfg(not(any(windows, target_os = "linux")))]
impl Input {
    fn open(_: &[Device]) -> Result<Self> {
        anyhow::bail!("she cannot watch a key on this system; bind `magpie talk` to a shortcut")
    }

    fn follow(self, _: impl FnMut(u32, bool)) -> Result<()> {
        match self {}
    }
}
