//! One picture: chosen, grabbed, masked, and known to match the list that it was masked by.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use super::{
    choose::{Choice, Scene},
    desktop::{self, Desktop, Monitor, Refusal, Uncovered, Window},
    frame::Frame,
    mask,
    protocol::{Masked, Order, Purpose, Subject, Target},
};

const ATTEMPTS: usize = 4;
/// About as long as a window takes to slide or fade away.
const SETTLING: Duration = Duration::from_millis(if cfg!(test) { 0 } else { 250 });
const BETWEEN_LISTS: Duration = Duration::from_millis(25);

pub struct Picture {
    pub subject: Subject,
    pub frame: Frame,
    pub masked: Option<Masked>,
    pub window: Option<u32>,
}

/// Refuses a target that cannot be taken, and takes nothing.
pub fn find(desktop: &dyn Desktop, order: &Order, target: &Target) -> Result<(), Refusal> {
    let monitors = desktop::monitors(desktop)?;
    let windows = desktop::windows(desktop, &order.blocklist)?;
    choose(desktop, order, &monitors, &windows, target).map(drop)
}

fn choose(
    desktop: &dyn Desktop,
    order: &Order,
    monitors: &[Monitor],
    windows: &[Window],
    target: &Target,
) -> Result<Choice, Refusal> {
    let scene = Scene {
        monitors,
        windows,
        games: &order.games,
        limits: desktop.limits(),
        own_terminal: &|| desktop.own_terminal(),
        headset_process: &|| desktop.headset_process(),
    };
    scene.choose(target)
}

/// The windows are listed before and after the grab. If one that must not be seen changed in
/// between, nobody knows where its pixels are, and the picture is dropped.
pub fn take(
    desktop: &dyn Desktop,
    order: &Order,
    target: &Target,
    purpose: Purpose,
    uncovered: &mut Option<Box<dyn Uncovered>>,
) -> Result<Picture, Refusal> {
    let monitors = desktop::monitors(desktop)?;
    for attempt in 0..ATTEMPTS {
        if attempt > 0 {
            sleep(SETTLING);
        }
        desktop.stirred();
        let before = desktop::windows(desktop, &order.blocklist)?;
        let choice = choose(desktop, order, &monitors, &before, target)?;
        refuse_unlisted_menus(&before)?;
        if !screen_has_caught_up(desktop, order, &before)? {
            continue;
        }
        let (subject, (frame, masked)) = match &choice {
            &Choice::Monitor(index) => (
                Subject::Monitor(index + 1),
                mask::monitor(desktop, &monitors[index], &before)?,
            ),
            Choice::Window(index, name) => (
                Subject::Window(name.clone()),
                mask::window(desktop, &before, *index, uncovered)?,
            ),
            Choice::Headset => match (desktop.left_eye()?, purpose) {
                (eye, Purpose::Look | Purpose::Watch) => (Subject::Headset, (eye.frame, None)),
                (eye, Purpose::Keep) => (Subject::Headset, (eye.cut(), None)),
            },
        };
        let after = desktop::windows(desktop, &order.blocklist)?;
        refuse_unlisted_menus(&after)?;
        let coverable = match choice {
            Choice::Window(index, _) if !desktop.is_composited() => Some(before[index].content),
            _ => None,
        };
        let may_cover = |window: &Window| window.outline?.overlap(coverable?);
        let is_guarded = |window: &Window| window.is_blocked || may_cover(window).is_some();
        if (order.blocklist.is_empty() && coverable.is_none())
            || held_still(&before, &after, &desktop.stirred(), is_guarded)
        {
            let window = match choice {
                Choice::Window(index, _) => Some(before[index].id),
                Choice::Monitor(_) | Choice::Headset => None,
            };
            return Ok(Picture {
                subject,
                frame,
                masked,
                window,
            });
        }
    }
    Err(
        "windows kept moving, so what must not be seen could not be blacked out; try again"
            .to_owned(),
    )
}

/// Such a desktop's pictures of windows are cut from the screen, so they are refused too.
fn refuse_unlisted_menus(windows: &[Window]) -> Result<(), Refusal> {
    if (windows.iter()).any(|window| window.is_blocked && window.may_show_unlisted_menu) {
        return Err(
            "a window on the blocklist has the focus, and this desktop does not tell where its \
             menus are; switch to another window"
                .to_owned(),
        );
    }
    Ok(())
}

/// A blocked window that has just been moved or hidden may still be drawn in its old place. `false`
/// if one moves while the screen catches up.
fn screen_has_caught_up(
    desktop: &dyn Desktop,
    order: &Order,
    listed: &[Window],
) -> Result<bool, Refusal> {
    let is_blocked = |window: &Window| window.is_blocked;
    let caught_up = Instant::now() + desktop.lag();
    while listed.iter().any(is_blocked) && Instant::now() < caught_up {
        sleep(BETWEEN_LISTS);
        let now = desktop::windows(desktop, &order.blocklist)?;
        if !held_still(listed, &now, &[], is_blocked) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn held_still(
    before: &[Window],
    after: &[Window],
    stirred: &[u32],
    is_guarded: impl Fn(&Window) -> bool,
) -> bool {
    let places = |windows: &[Window]| -> Vec<_> {
        let guarded = windows.iter().filter(|window| is_guarded(window));
        guarded
            .filter_map(|window| Some((window.id, window.outline?, window.is_blocked)))
            .collect()
    };
    // One that came and went between the lists might have been anything.
    let is_harmless = |&id: &u32| {
        let mut sightings = before
            .iter()
            .chain(after)
            .filter(|window| window.id == id)
            .peekable();
        sightings.peek().is_some() && !sightings.any(&is_guarded)
    };
    places(before) == places(after) && stirred.iter().all(is_harmless)
}
