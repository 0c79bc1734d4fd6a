//! A few frames of an animation on one sheet, which costs a model what one picture does.

use std::io::Cursor;

use fast_image_resize::FilterType;
use image::{
    AnimationDecoder, Frames, Rgb, RgbImage,
    codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder},
    imageops,
    metadata::Orientation,
};
use serde::{Deserialize, Serialize};

use super::{
    Format,
    colour::{self, Alpha},
    decode::Decoded,
    reader::PixelBudget,
    render::scale,
};

const SHOWN: usize = 4;
/// Frames are decoded in order until these run out. A GIF from a picker takes a tenth of them.
const MOST_PIXELS: u64 = 100_000_000;
const MOST_FRAMES: u64 = 2000;
const LONGEST_EDGE: u32 = 640;
const GAP: u32 = 4;

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct Animation {
    pub frames_shown: usize,
    /// It was too long, or too damaged, to be read to its end.
    pub is_cut: bool,
}

/// `None` for a still picture. `first` is the same file as it was decoded, so its size is checked.
pub(super) fn sheet(
    bytes: &[u8],
    first: &Decoded,
    budget: &mut PixelBudget,
) -> Option<(Decoded, Animation)> {
    let (width, height) = first.pixels.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    // The message's other pictures need their share of the budget.
    let most = (MOST_PIXELS.min(budget.left() / 4) / pixels).min(MOST_FRAMES);
    let mut frames = frames(bytes).filter(|_| most > 1)?;
    let factor = (f64::from(LONGEST_EDGE) / f64::from(width.max(height))).min(1.0);
    let scaled = |length: u32| ((f64::from(length) * factor) as u32).max(1);
    let size = (scaled(width), scaled(height));

    // The number of frames is known only at the end, so those kept are thinned out on the way.
    let (mut kept, mut stride, mut count) = (Vec::new(), 1, 0);
    let is_cut = loop {
        let frame = match frames.next() {
            None => break false,
            Some(Ok(frame)) if count < most => frame,
            Some(_) => break true,
        };
        budget.spend_unchecked(pixels).ok()?;
        if count % stride == 0 {
            let frame = colour::opaque(frame.into_buffer().into(), Alpha::Straight);
            kept.push(scale(&frame, size, FilterType::Bilinear).ok()?.into_owned());
        }
        if kept.len() == 4 * SHOWN {
            kept = kept.into_iter().step_by(2).collect();
            stride *= 2;
        }
        count += 1;
    };
    let frames_shown = Some(kept.len().min(SHOWN)).filter(|&shown| shown > 1)?;

    let (across, down) = (size.0 + GAP, size.1 + GAP);
    let rows = frames_shown.div_ceil(2) as u32;
    let mut sheet = RgbImage::from_pixel(2 * across - GAP, rows * down - GAP, Rgb([128; 3]));
    for place in 0..frames_shown {
        let frame = &kept[place * (kept.len() - 1) / (frames_shown - 1)];
        let (left, top) = (place as u32 % 2 * across, place as u32 / 2 * down);
        imageops::replace(&mut sheet, frame, left.into(), top.into());
    }
    let sheet = Decoded {
        size: sheet.dimensions(),
        pixels: sheet,
        orientation: Orientation::NoTransforms,
        taken_at: None,
    };
    let animation = Animation {
        frames_shown,
        is_cut,
    };
    Some((sheet, animation))
}

fn frames(bytes: &[u8]) -> Option<Frames<'_>> {
    let file = Cursor::new(bytes);
    match Format::of(bytes)? {
        Format::Gif => Some(GifDecoder::new(file).ok()?.into_frames()),
        Format::Png => {
            let png = PngDecoder::new(file).ok()?;
            png.is_apng().ok()?.then_some(())?;
            Some(png.apng().ok()?.into_frames())
        }
        Format::WebP => {
            let webp = WebPDecoder::new(file).ok()?;
            webp.has_animation().then(|| webp.into_frames())
        }
        _ => None,
    }
}
