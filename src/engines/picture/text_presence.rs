//! Whether a picture holds text, in a small part of the time that reading it takes.
//!
//! A letter is a mark that stands out from an even ground. Four letters of like size in a row are
//! text. Leaves and gravel make marks too, but seldom on an even ground and in a row.

use fast_image_resize::FilterType;
use image::{GrayImage, buffer::ConvertBuffer};

use super::{
    PictureError,
    decode::Decoded,
    marks::{self, Mark},
    render::{scale, upright},
};

/// The shorter edge at which small letters are looked for, and that for large ones.
const SHORT_EDGES: [u32; 2] = [1200, 400];
/// A picture in which this share of pixels equals its neighbours is a screenshot or a scan. It is
/// always read, since a joined script or a single short word makes no row of letters.
const FLAT: f32 = 0.6;
/// How far apart two letters' middles may be, in letters.
const SPACING: std::ops::RangeInclusive<f32> = 0.3..=1.5;
const MOST_SIZE_RATIO: f32 = 1.7;
/// In degrees. Tall and short letters make a line wobble.
const MOST_BEND: f32 = 25.0;

impl Decoded {
    pub fn holds_text(&self) -> Result<bool, PictureError> {
        let (width, height) = self.pixels.dimensions();
        let short = width.min(height);
        let sizes = if 2 * short > 3 * SHORT_EDGES[1] { 2 } else { 1 };
        for edge in &SHORT_EDGES[..sizes] {
            let factor = (f64::from(*edge) / f64::from(short)).min(1.0);
            let scaled = |length: u32| ((f64::from(length) * factor).round() as u32).max(1);
            let small = scale(
                &self.pixels,
                (scaled(width), scaled(height)),
                FilterType::Bilinear,
            )?;
            let grey: GrayImage = upright(small, self.orientation).convert();
            let has_row = |marks| has_row(marks, grey.height() > grey.width());
            if flat_share(&grey) >= FLAT || marks::dark_and_light(&grey).into_iter().any(has_row) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn flat_share(grey: &GrayImage) -> f32 {
    let (pixels, width) = (grey.as_raw(), grey.width() as usize);
    let pairs = pixels.windows(2).zip(&pixels[width..]);
    let flat = pairs.filter(|(pair, below)| pair[0] == pair[1] && pair[0] == **below);
    flat.count() as f32 / pixels.len() as f32
}

fn has_row(mut marks: Vec<Mark>, is_tall: bool) -> bool {
    // Sorted along the longer edge, a mark's neighbours are among few others.
    let along = |mark: &Mark| if is_tall { mark.y } else { mark.x };
    marks.sort_unstable_by(|a, b| along(a).total_cmp(&along(b)));
    let between = |mark: &Mark| {
        let reach = SPACING.end() * mark.size;
        let first = marks.partition_point(|it| along(it) < along(mark) - reach);
        let end = marks.partition_point(|it| along(it) <= along(mark) + reach);
        let mut near = Vec::from_iter((first..end).filter(|&at| are_neighbours(mark, &marks[at])));
        near.sort_by(|&a, &b| {
            mark.distance(&marks[a])
                .total_cmp(&mark.distance(&marks[b]))
        });
        let &[before, after] = near.first_chunk()?;
        let turn = marks[before].angle_to(mark) - mark.angle_to(&marks[after]);
        (turn.to_radians().cos() >= MOST_BEND.to_radians().cos()).then_some([before, after])
    };
    let sides = Vec::from_iter(marks.iter().map(between));
    (0..marks.len()).any(|at| {
        let goes_on = |&side: &usize| sides[side].is_some_and(|its| its.contains(&at));
        sides[at].iter().flatten().any(goes_on)
    })
}

fn are_neighbours(mark: &Mark, other: &Mark) -> bool {
    mark.size.max(other.size) <= MOST_SIZE_RATIO * mark.size.min(other.size)
        && SPACING.contains(&(mark.distance(other) / mark.size))
}
