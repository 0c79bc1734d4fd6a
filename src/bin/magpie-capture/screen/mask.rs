//! Grabs a source, and blacks out what must not be seen in it.

use super::{
    desktop::{Desktop, Monitor, Refusal, Uncovered, Window},
    frame::Frame,
    protocol::Masked,
    rect::Rect,
};

/// A blocked window's whole outline goes black, even where it lies behind others: any of those may
/// be translucent. They are then drawn back from their own pixels, which hold nothing of it.
pub fn monitor(
    desktop: &dyn Desktop,
    monitor: &Monitor,
    windows: &[Window],
) -> Result<(Frame, Option<Masked>), Refusal> {
    let mut frame = desktop.grab_monitor(monitor)?;
    let mut masked = None;
    for (depth, window) in windows.iter().enumerate().rev() {
        let hole = window.outline.filter(|_| window.is_blocked);
        let Some(hole) = hole.and_then(|hole| hole.overlap(monitor.area)) else {
            continue;
        };
        black_out(&mut frame, hole, monitor.area);
        if desktop.shows_through() {
            masked = Some(Masked::Blocked);
            continue;
        }
        let mut is_drawn_over = false;
        for (cover, part) in covers(hole, &windows[..depth]).into_iter().rev() {
            let is_drawn = draw_back(desktop, cover, part, &mut frame, monitor.area).is_some();
            is_drawn_over |= is_drawn && part == hole;
        }
        if !is_drawn_over {
            masked = Some(Masked::Blocked);
        }
    }
    Ok((frame, masked))
}

/// With no compositor, a window's covered parts hold whatever the server cares to give, unless it
/// can be uncovered. `depth` is its index in `windows`, and `uncovered` is from the last frame.
pub fn window(
    desktop: &dyn Desktop,
    windows: &[Window],
    depth: usize,
    uncovered: &mut Option<Box<dyn Uncovered>>,
) -> Result<(Frame, Option<Masked>), Refusal> {
    let window = &windows[depth];
    let in_front = windows[..depth].iter().filter(|_| !desktop.is_composited());
    let mut covers = Vec::from_iter(
        in_front.filter_map(|cover| Some((cover, cover.outline?.overlap(window.content)?))),
    );
    // A notification over a game is not worth slowing the game.
    let is_covered = (covers.iter())
        .any(|(cover, part)| cover.is_a_source() || 2 * part.area() >= window.content.area());
    uncovered.take_if(|it| !is_covered || !it.holds_for(window));
    if is_covered && uncovered.is_none() {
        *uncovered = desktop.uncover(window);
    }
    if uncovered.as_ref().is_some_and(|it| it.is_drawn()) {
        covers.clear();
    }

    let mut frame = desktop.grab_window(window)?;
    let mut masked = None;
    for (_, part) in covers {
        black_out(&mut frame, part, window.content);
        masked = Some(match is_covered {
            true => Masked::Covered,
            false => Masked::Overlaid,
        });
    }
    if desktop.shows_through() {
        let blocked = windows[depth..].iter().filter(|behind| behind.is_blocked);
        for hole in blocked.filter_map(|behind| behind.outline?.overlap(window.content)) {
            black_out(&mut frame, hole, window.content);
            masked = Some(Masked::Blocked);
        }
    }
    Ok((frame, masked))
}

fn black_out(frame: &mut Frame, part: Rect, whole: Rect) {
    if let Some(pixels) = frame.pixels_of(part, whole) {
        frame.fill(pixels, [0; 3]);
    }
}

/// The windows that show in `hole`, frontmost first, each with the part that it takes.
fn covers(hole: Rect, in_front: &[Window]) -> Vec<(&Window, Rect)> {
    let mut covers: Vec<(&Window, Rect)> = Vec::new();
    for window in in_front {
        if window.is_a_source()
            && !window.is_blocked
            && !window.is_minimised
            && let Some(part) = window.content.overlap(hole)
            && !covers.iter().any(|(_, nearer)| nearer.holds(part))
        {
            covers.push((window, part));
        }
    }
    covers
}

/// `None` if the window cannot be had at the frame's scale. Its part then stays black.
fn draw_back(
    desktop: &dyn Desktop,
    window: &Window,
    part: Rect,
    frame: &mut Frame,
    whole: Rect,
) -> Option<()> {
    let own = desktop.grab_window(window).ok()?;
    let (from, to) = (
        own.pixels_of(part, window.content)?,
        frame.pixels_of(part, whole)?,
    );
    (from.width().abs_diff(to.width()) <= 1).then(|| frame.draw(to, &own, from))
}
