//! The screen side of the worker. It serves one order, or all those of one watched source.
//!
//! Each system implements [`Desktop`]; what to show and what to hide is decided above that, alike
//! for all of them.

mod budget;
mod capture;
mod cells;
mod choose;
mod desktop;
mod frame;
mod lens;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(test, target_os = "macos"))]
mod macos_permission;
mod marks;
mod mask;
#[cfg(target_os = "linux")]
mod packed;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
#[path = "../../../sight/screen/protocol.rs"]
mod protocol;
mod rect;
#[path = "../../../engines/picture/strips.rs"]
mod strips;
#[cfg(test)]
mod tests;
#[cfg(not(target_os = "linux"))]
mod through_xcap;
#[cfg(target_os = "linux")]
mod wayland;
#[cfg(windows)]
mod windows;
#[path = "../../../base/worker/wire.rs"]
mod wire;
#[cfg(target_os = "linux")]
mod x11;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};
use capture::Picture;
use desktop::{Desktop, Refusal, Uncovered};
use frame::Frame;
use protocol::{
    Answer, FollowUp, Listing, MonitorInfo, Order, Purpose, Rendering, Task, WindowInfo,
};
use rect::Rect;

#[cfg(target_os = "macos")]
use self::macos::open;
#[cfg(target_os = "linux")]
use self::wayland::{consent, or_x11 as open};
#[cfg(windows)]
use self::windows::open;

pub fn serve() -> Result<()> {
    const PURPOSE: &str = "magpie starts this program when it needs it; try `magpie capture`";
    ensure!(!io::stdin().is_terminal(), PURPOSE);
    let (mut order, _) = wire::read::<Order>().context(PURPOSE)?.context(PURPOSE)?;
    let mut uncovered = None;
    loop {
        let picture = match obey(&order, &mut uncovered) {
            Ok(Obeyed::Picture(picture)) => picture,
            Ok(Obeyed::Answer(answer)) => return say(&answer),
            Err(reason) => return say(&Answer::Refused(reason)),
        };
        // A frame may be held for minutes, and only a watch needs the window again.
        if !matches!(order.task, Task::Capture(_, Purpose::Watch)) {
            uncovered = None;
        }
        match hold(picture)? {
            Some(next) => order = next,
            None => return Ok(()),
        }
    }
}

enum Obeyed {
    Picture(Picture),
    Answer(Answer),
}

fn obey(order: &Order, uncovered: &mut Option<Box<dyn Uncovered>>) -> Result<Obeyed, Refusal> {
    Ok(Obeyed::Answer(match &order.task {
        Task::Capture(target, purpose) => {
            let picture = capture::take(&*open(order)?, order, target, *purpose, uncovered);
            return picture.map(Obeyed::Picture);
        }
        Task::List => Answer::Listing(list(&*open(order)?, order)?),
        Task::Find(target) => {
            capture::find(&*open(order)?, order, target).map(|()| Answer::Found)?
        }
        Task::Consent(share) => Answer::Consent(consent(order, *share)?),
    }))
}

#[cfg(not(target_os = "linux"))]
fn consent(_: &Order, _: Option<protocol::Share>) -> Result<protocol::ConsentState, Refusal> {
    Ok(protocol::ConsentState::Needless)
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

/// Renders the picture as often as the bot asks, and returns its next order.
fn hold(picture: Picture) -> Result<Option<Order>> {
    let Picture {
        subject,
        frame,
        masked,
        window,
    } = picture;
    if frame.is_black() {
        return say(&Answer::Black(subject, masked)).map(|()| None);
    }
    say(&Answer::Frame {
        subject,
        masked,
        window,
        width: frame.width,
        height: frame.height,
    })?;
    while let Some((follow_up, _)) = wire::read()? {
        let (size, content) = match follow_up {
            FollowUp::Render(rendering) => render(&frame, rendering)?,
            FollowUp::Next(order) => return Ok(Some(order)),
        };
        wire::reply(&size, &[content])?;
    }
    Ok(None)
}

fn rect([left, top, width, height]: [u32; 4]) -> Result<Rect> {
    Ok(Rect::new(left.try_into()?, top.try_into()?, width, height))
}

fn render(frame: &Frame, rendering: Rendering) -> Result<((u32, u32), Vec<u8>)> {
    let for_model = |frame: &Frame, zoom| {
        let size = budget::size(frame.width, frame.height, zoom);
        Ok((size, frame.jpeg(size, 90)?))
    };
    let size = (frame.width, frame.height);
    match rendering {
        Rendering::ForModel => for_model(frame, 1.0),
        Rendering::Closer(part) => {
            let part = frame.cropped(rect(part)?);
            for_model(
                &part.context("the part is not in the frame")?,
                budget::CLOSER_ZOOM,
            )
        }
        Rendering::FullSize { quality, marks } if marks.is_empty() => {
            Ok((size, frame.jpeg(size, quality)?))
        }
        Rendering::FullSize { quality, marks } => {
            let places: Vec<_> = marks.into_iter().map(rect).collect::<Result<_>>()?;
            let mut copy = frame
                .cropped(frame.bounds())
                .context("the frame is empty")?;
            marks::draw(&mut copy, &places);
            Ok((size, copy.jpeg(size, quality)?))
        }
        Rendering::Cells => Ok(cells::reduce(frame)),
    }
}

fn say(answer: &Answer) -> Result<()> {
    Ok(wire::reply(answer, &[])?)
}
