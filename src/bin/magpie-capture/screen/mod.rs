//! The screen side of the worker. It serves one order.
//!
//! Each system implements [`Desktop`]; what to show and what to hide is decided above that, alike
//! for all of them.

mod budget;
mod capture;
mod choose;
mod desktop;
mod encode;
mod frame;
mod lens;
#[cfg(target_os = "macos")]
mod macos;
mod mask;
#[path = "../../../sight/screen/protocol.rs"]
mod protocol;
mod rect;
#[cfg(test)]
mod tests;
mod through_xcap;
#[cfg(target_os = "linux")]
mod wayland;
#[cfg(windows)]
mod windows;
#[cfg(target_os = "linux")]
mod x11;

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, ensure};

#[cfg(target_os = "macos")]
use self::macos::open;
#[cfg(target_os = "linux")]
use self::wayland::or_x11 as open;
#[cfg(windows)]
use self::windows::open;
use capture::Picture;
use desktop::{Desktop, Refusal};
use protocol::{Answer, Listing, MonitorInfo, Order, Purpose, Task, WindowInfo};

pub fn serve() -> Result<()> {
    const PURPOSE: &str = "magpie starts this program when it needs it; try `magpie capture`";
    ensure!(!io::stdin().is_terminal(), PURPOSE);
    let order: Order = serde_json::from_reader(io::stdin().lock()).context(PURPOSE)?;
    let served = open(&order).and_then(|desktop| match &order.task {
        Task::List => Ok(say(&Answer::Listing(list(&*desktop, &order)?))),
        Task::Capture(target, purpose) => {
            let picture = capture::take(&*desktop, &order, target, *purpose)?;
            Ok(send(picture, *purpose))
        }
    });
    served.unwrap_or_else(|reason| say(&Answer::Refused(reason)))
}

fn list(desktop: &dyn Desktop, order: &Order) -> Result<Listing, Refusal> {
    let monitors = desktop::monitors(desktop)?;
    let monitors = monitors.iter().map(|monitor| MonitorInfo {
        width: monitor.area.width(),
        height: monitor.area.height(),
    });
    let windows = desktop::windows(desktop, &order.blocklist)?.into_iter();
    let windows = windows.filter(|window| window.is_a_source() && !window.is_blocked);
    let windows = windows.map(|window| WindowInfo {
        app: window.app,
        title: window.title,
        minimised: window.is_minimised,
    });
    Ok(Listing {
        monitors: monitors.collect(),
        windows: windows.collect(),
    })
}

fn send(picture: Picture, purpose: Purpose) -> Result<()> {
    let Picture {
        subject,
        frame,
        masked,
    } = picture;
    if frame.is_black() {
        return say(&Answer::Black(subject, masked));
    }
    let ((width, height), quality) = match purpose {
        Purpose::Look => (budget::size(frame.width, frame.height), 90),
        Purpose::Keep => ((frame.width, frame.height), 92),
    };
    say(&Answer::Frame {
        subject,
        masked,
        width,
        height,
    })?;
    write(&encode::jpeg(&frame, (width, height), quality)?)
}

fn say(answer: &Answer) -> Result<()> {
    write(format!("{}\n", serde_json::to_string(answer)?).as_bytes())
}

fn write(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes)?;
    Ok(stdout.flush()?)
}
