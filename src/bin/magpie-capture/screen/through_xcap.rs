//! Monitors and pixels from xcap. Its list of windows leaves out menus, so each system has its own.
//!
//! On Windows, its `wgc` feature makes every picture here one of Windows.Graphics.Capture.

use image::RgbaImage;
use jpeg_encoder::ColorType;
use xcap::XCapResult;

use super::{
    desktop::{Monitor, Refusal, no_display, not_given},
    frame::Frame,
    rect::Rect,
};

pub fn monitors() -> Result<Vec<Monitor>, Refusal> {
    let monitors = xcap::Monitor::all().map_err(no_display)?;
    let described = monitors.iter().map(|monitor| {
        Ok(Monitor {
            area: area(monitor)?,
            is_primary: monitor.is_primary().unwrap_or(false),
        })
    });
    described.collect::<XCapResult<_>>().map_err(no_display)
}

pub fn grab_monitor(wanted: &Monitor) -> Result<Frame, Refusal> {
    let mut monitors = xcap::Monitor::all().map_err(no_display)?.into_iter();
    let monitor = monitors.find(|monitor| area(monitor).is_ok_and(|area| area == wanted.area));
    frame(
        monitor
            .ok_or_else(|| not_given("the monitor has changed"))?
            .capture_image(),
    )
}

pub fn grab_window(wanted: u32) -> Result<Frame, Refusal> {
    let mut windows = xcap::Window::all().map_err(not_given)?.into_iter();
    let window = windows.find(|window| window.id().is_ok_and(|id| id == wanted));
    frame(
        window
            .ok_or_else(|| not_given("the window is gone or protected"))?
            .capture_image(),
    )
}

fn area(monitor: &xcap::Monitor) -> XCapResult<Rect> {
    Ok(Rect::new(
        monitor.x()?,
        monitor.y()?,
        monitor.width()?,
        monitor.height()?,
    ))
}

fn frame(grabbed: XCapResult<RgbaImage>) -> Result<Frame, Refusal> {
    let image = grabbed.map_err(not_given)?;
    Frame::new(image.dimensions(), ColorType::Rgba, image.into_raw())
        .ok_or_else(|| not_given("it is empty"))
}
