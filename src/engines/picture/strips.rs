//! Pixels as a JPEG, on every core. Both binaries compile this file.
//!
//! Each strip of rows is scaled and encoded as a JPEG of its own. Their scans are then joined by
//! restart markers, at which a decoder starts afresh too.

use anyhow::{Context, Result};
use fast_image_resize::{
    FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer,
    images::{TypedImage, TypedImageRef},
};
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use rayon::prelude::*;

const BLOCK: u32 = 8;
/// Each strip works out the filter's weights again, so there are few.
const STRIPS_A_THREAD: u32 = 2;

const START_OF_FRAME: u8 = 0xC0;
const START_OF_SCAN: u8 = 0xDA;
const FIRST_RESTART: u8 = 0xD0;
const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];

/// `P` has as many bytes as a pixel in this `order`.
pub fn jpeg<P: PixelTrait>(
    bytes: &[u8],
    order: ColorType,
    (wide, high): (u32, u32),
    (width, height): (u32, u32),
    quality: u8,
) -> Result<Vec<u8>> {
    let whole = TypedImageRef::<P>::from_buffer(wide, high, bytes)?;
    let row_bytes = width as usize * size_of::<P>();
    let is_scaled = (width, height) != (wide, high);
    let source_row = |row: u32| f64::from(row) * f64::from(high) / f64::from(height);
    let options = ResizeOptions::new()
        .resize_alg(ResizeAlg::Convolution(FilterType::Lanczos3))
        .use_alpha(false);
    let strips = STRIPS_A_THREAD * rayon::current_num_threads() as u32;
    let blocks_across = width.div_ceil(BLOCK).max(1);
    // A strip's blocks are counted in 16 bits.
    let most_down = u32::from(u16::MAX) / blocks_across;
    let blocks_down = height.div_ceil(strips * BLOCK).min(most_down).max(1);
    let strip_rows = blocks_down * BLOCK;

    let strip = |resizer: &mut Resizer, top: u32| -> Result<Vec<u8>> {
        let rows = strip_rows.min(height - top);
        let mut scaled;
        let pixels = if is_scaled {
            scaled = vec![0; rows as usize * row_bytes];
            let mut target = TypedImage::<P>::from_buffer(width, rows, &mut scaled)?;
            let (from, to) = (source_row(top), source_row(top + rows));
            // The filter reaches past the crop, so no seam shows.
            let options = options.crop(0.0, from, wide.into(), to - from);
            resizer.resize_typed(&whole, &mut target, &options)?;
            &scaled[..]
        } else {
            &bytes[top as usize * row_bytes..]
        };
        let mut jpeg = Vec::new();
        let mut encoder = Encoder::new(&mut jpeg, quality);
        // Full colour resolution keeps small coloured text legible.
        encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
        encoder.set_restart_interval((blocks_across * blocks_down).try_into()?);
        encoder.encode(pixels, width.try_into()?, rows.try_into()?, order)?;
        Ok(jpeg)
    };
    let tops = (0..height).into_par_iter().step_by(strip_rows as usize);
    let strips: Vec<_> = tops.map_init(Resizer::new, strip).collect::<Result<_>>()?;
    join(&strips, height.try_into()?).context("the encoder left out a header")
}

fn join(strips: &[Vec<u8>], height: u16) -> Option<Vec<u8>> {
    let first = strips.first()?;
    // Every strip has headers of the same length.
    let scan = segment(first, START_OF_SCAN)?.end;
    let mut jpeg = first[..scan].to_vec();
    let height_at = segment(first, START_OF_FRAME)?.start + 1;
    jpeg[height_at..][..2].copy_from_slice(&height.to_be_bytes());
    for (strip, count) in strips.iter().zip((0..8).cycle()) {
        jpeg.extend(strip.get(scan..)?.strip_suffix(&END_OF_IMAGE)?);
        jpeg.extend([0xFF, FIRST_RESTART + count]);
    }
    *jpeg.last_chunk_mut()? = END_OF_IMAGE;
    Some(jpeg)
}

/// Where the content of the first header with this marker lies.
fn segment(jpeg: &[u8], wanted: u8) -> Option<std::ops::Range<usize>> {
    let mut at = 2;
    loop {
        let &[_, marker, high, low] = jpeg.get(at..)?.first_chunk()?;
        let content = at + 4..at + 2 + usize::from(u16::from_be_bytes([high, low]));
        if marker == wanted {
            return Some(content);
        }
        at = content.end;
    }
}

#[cfg(test)]
mod tests {
    use fast_image_resize::pixels::U8x4;
    use image::{Rgba, RgbaImage, imageops};

    use super::*;

    #[test]
    fn strips_join_into_the_whole_picture_at_any_size() {
        let wave = |at: u32, period: f32| (128.0 + 100.0 * (at as f32 / period).sin()) as u8;
        // There are eight restart markers, and this many threads make more strips than that.
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(6)
            .build()
            .unwrap();
        for (from, to) in [
            ((1, 1), (1, 1)),
            ((33, 56), (33, 56)),
            ((41, 57), (41, 57)),
            ((50, 811), (37, 604)),
            ((30, 1080), (7, 253)),
        ] {
            let drawn = RgbaImage::from_fn(from.0, from.1, |x, y| {
                Rgba([wave(y, 9.0), wave(x + y, 17.0), wave(x, 13.0), 0])
            });

            let joined =
                threads.install(|| jpeg::<U8x4>(&drawn, ColorType::Rgba, from, to, 95).unwrap());

            let decoded = image::load_from_memory(&joined).unwrap();

            assert_eq!((decoded.width(), decoded.height()), to);
            let expected = imageops::resize(&drawn, to.0, to.1, imageops::Lanczos3);
            for (got, expected) in decoded.into_rgb8().pixels().zip(expected.pixels()) {
                let mut channels = got.0.into_iter().zip(expected.0);
                assert!(
                    channels.all(|(a, b)| a.abs_diff(b) < 14),
                    "{from:?} {got:?} {expected:?}"
                );
            }
        }
    }
}
