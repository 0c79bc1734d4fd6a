//! Cuts an eye's picture to what its lens shows.

use super::{frame::Frame, rect::Rect};

/// Three corners, each from 0 to 1 across and down the picture.
pub type Triangle = [[f32; 2]; 3];

pub struct Eye {
    pub frame: Frame,
    /// What the lens hides. Some headsets hide nothing.
    pub hidden: Vec<Triangle>,
}

impl Eye {
    /// Black where the lens hides it, and without the rows and columns that are hidden whole.
    pub fn cut(self) -> Frame {
        let Self { mut frame, hidden } = self;
        let width = frame.width as i32;
        let mut seen: Option<Rect> = None;
        for y in 0..frame.height as i32 {
            let middle = (y as f32 + 0.5) / frame.height as f32;
            let mut spans: Vec<_> = hidden
                .iter()
                .filter_map(|hidden| span(hidden, middle, width))
                .collect();
            spans.sort_unstable();
            let mut x = 0;
            for (left, right) in spans.into_iter().chain([(width, width)]) {
                if x < left {
                    seen = Some(Rect {
                        left: seen.map_or(x, |seen| seen.left.min(x)),
                        top: seen.map_or(y, |seen| seen.top),
                        right: seen.map_or(left, |seen| seen.right.max(left)),
                        bottom: y + 1,
                    });
                }
                frame.fill(Rect::new(left, y, right.abs_diff(left), 1), [0; 3]);
                x = x.max(right);
            }
        }
        seen.and_then(|seen| frame.cropped(seen)).unwrap_or(frame)
    }
}

/// The columns whose middles the triangle holds at height `y`.
fn span(&[a, b, c]: &Triangle, y: f32, width: i32) -> Option<(i32, i32)> {
    let crossings = [(a, b), (b, c), (c, a)]
        .into_iter()
        .filter_map(|(one, other)| {
            // Taken downwards, an edge gives the same answer for both triangles that share it.
            let ([x0, y0], [x1, y1]) = if one[1] < other[1] {
                (one, other)
            } else {
                (other, one)
            };
            let x = (y0..y1)
                .contains(&y)
                .then(|| x0 + (x1 - x0) * (y - y0) / (y1 - y0))?;
            Some(((x * width as f32).round() as i32).clamp(0, width))
        });
    let (left, right) = (crossings.clone().min()?, crossings.max()?);
    (left < right).then_some((left, right))
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use jpeg_encoder::ColorType;

    use super::*;

    fn cut(hidden: Vec<Triangle>) -> Frame {
        let frame = Frame::new((200, 100), ColorType::Rgba, vec![255; 80_000]).unwrap();
        Eye { frame, hidden }.cut()
    }

    fn lit(frame: &Frame) -> usize {
        frame.bytes().iter().filter(|&&byte| byte > 0).count() / 4
    }

    #[test]
    fn a_round_lens_leaves_a_disc_in_a_frame_that_just_holds_it() {
        let at = |step: u8, radius: f32| {
            let (sin, cos) = (f32::from(step % 64) / 64.0 * TAU).sin_cos();
            [0.55 + radius * cos, 0.5 + radius * sin]
        };
        // The two triangles of a step are wound in opposite ways, as a headset's may be.
        let ring = (0..64).flat_map(|step| {
            let (inner, outer) = (at(step, 0.4), at(step + 1, 2.0));
            [
                [inner, at(step, 2.0), outer],
                [inner, at(step + 1, 0.4), outer],
            ]
        });

        let disc = cut(ring.collect());

        assert_eq!((disc.width, disc.height), (160, 80));
        let share = lit(&disc) as f32 / (160.0 * 80.0);
        assert!((share - TAU / 8.0).abs() < 0.01, "{share}");
        assert_eq!(
            (disc.bytes()[0], disc.bytes()[(40 * 160 + 80) * 4]),
            (0, 255)
        );
    }

    #[test]
    fn a_hidden_corner_is_black_and_costs_no_size() {
        let frame = cut(vec![[[0.0, 0.0], [0.5, 0.0], [0.0, 0.5]]]);
        assert_eq!((frame.width, frame.height, lit(&frame)), (200, 100, 17_500));
        assert_eq!((frame.bytes()[0], frame.bytes()[99 * 200 * 4]), (0, 255));
    }

    #[test]
    fn no_mask_or_a_senseless_one_leaves_the_picture_whole() {
        assert_eq!(lit(&cut(Vec::new())), 20_000);
        assert_eq!(lit(&cut(vec![[[f32::NAN; 2]; 3], [[0.5; 2]; 3]])), 20_000);
        assert!(cut(vec![[[-1.0, -1.0], [9.0, -1.0], [-1.0, 9.0]]]).is_black());
    }
}
