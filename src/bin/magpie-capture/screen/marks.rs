//! Outlines and numbers places on a frame. Their labels go beside the picture as text, so that any
//! script is shown with no font.

use super::{frame::Frame, protocol::MOST_MARKS, rect::Rect};

/// These two read the same whether red or blue comes first.
const MAGENTA: [u8; 3] = [255, 0, 255];
const WHITE: [u8; 3] = [255; 3];
/// A line's share of the longer side, so that it still shows on a phone.
const LINES_ACROSS: u32 = 400;

/// From 1 up. Each row has five dots.
const DIGITS: [[u8; 7]; MOST_MARKS] = [
    [0x04, 0x0C, 0x04, 0x04, 0x04, 0x04, 0x0E],
    [0x0E, 0x11, 0x01, 0x02, 0x04, 0x08, 0x1F],
    [0x1E, 0x01, 0x01, 0x0E, 0x01, 0x01, 0x1E],
    [0x02, 0x06, 0x0A, 0x12, 0x1F, 0x02, 0x02],
    [0x1F, 0x10, 0x1E, 0x01, 0x01, 0x11, 0x0E],
    [0x06, 0x08, 0x10, 0x1E, 0x11, 0x11, 0x0E],
    [0x1F, 0x01, 0x02, 0x04, 0x08, 0x08, 0x08],
    [0x0E, 0x11, 0x11, 0x0E, 0x11, 0x11, 0x0E],
    [0x0E, 0x11, 0x11, 0x0F, 0x01, 0x02, 0x0C],
];

pub fn draw(frame: &mut Frame, places: &[Rect]) {
    let line = (frame.width.max(frame.height) / LINES_ACROSS).max(2) as i32;
    // An outline lies around its place, but inside the frame.
    let room = frame.bounds().grown(-line);
    for place in places {
        let inside = place.grown(line).overlap(room).unwrap_or(*place);
        outline(frame, inside.grown(-line / 2), 2 * line, WHITE);
        outline(frame, inside, line, MAGENTA);
    }
    let mut taken = places.to_vec();
    for (place, digit) in places.iter().zip(DIGITS) {
        let dot = line * 3 / 2;
        let size = (9 * dot, 11 * dot);
        let badge = beside(place.grown(2 * line), size, frame.bounds(), &taken);
        taken.push(badge);
        frame.fill(badge, MAGENTA);
        for (row, dots) in (2..).zip(digit) {
            for column in (2..7).filter(|column| dots >> (6 - column) & 1 == 1) {
                let (left, top) = (badge.left + column * dot, badge.top + row * dot);
                frame.fill(Rect::new(left, top, dot as u32, dot as u32), WHITE);
            }
        }
    }
}

fn outline(frame: &mut Frame, inside: Rect, width: i32, colour: [u8; 3]) {
    let mut sides = [inside.grown(width); 4];
    (sides[0].right, sides[1].left) = (inside.left, inside.right);
    (sides[2].bottom, sides[3].top) = (inside.top, inside.bottom);
    for side in sides {
        frame.fill(side, colour);
    }
}

/// The spot around `place`, and within `bounds`, that hides least of what is `taken`.
fn beside(place: Rect, (width, height): (i32, i32), bounds: Rect, taken: &[Rect]) -> Rect {
    let spots = [
        (place.left, place.top - height),
        (place.left - width, place.top),
        (place.right, place.top),
        (place.left, place.bottom),
    ];
    let spots = spots.map(|(left, top)| {
        let left = left.min(bounds.right - width).max(0);
        let top = top.min(bounds.bottom - height).max(0);
        Rect::new(left, top, width as u32, height as u32)
    });
    let hidden = |spot: &Rect| -> u64 {
        let parts = taken.iter().filter_map(|it| it.overlap(*spot));
        parts.map(Rect::area).sum()
    };
    spots.into_iter().min_by_key(hidden).unwrap_or(place)
}
