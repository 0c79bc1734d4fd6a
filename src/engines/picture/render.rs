//! Pixels to a JPEG that fits its purpose. Every model reads JPEG, and a fresh one has no EXIF.

use std::borrow::Cow;

use fast_image_resize::{
    FilterType, ResizeAlg, ResizeOptions, Resizer,
    images::{TypedImage, TypedImageRef},
    pixels::U8x3,
};
use image::{DynamicImage, RgbImage, metadata::Orientation};
use jpeg_encoder::ColorType;
use serde::{Deserialize, Serialize};

use super::{PictureError, strips};
use crate::engines::model;

/// Taller than this many widths, and a phone's own screen, a picture is a scrolling screenshot.
pub(super) const TALL: f64 = 2.5;

/// Bounds that a picture is scaled down to. It is never scaled up.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Fit {
    pub(super) pixels: u32,
    edge: u32,
    quality: u8,
}

impl Fit {
    /// About 1,530 tokens at 750 pixels a token, and the longest edge that providers leave alone.
    pub const MODEL: Self = Self {
        pixels: 1_150_000,
        edge: 1568,
        quality: 90,
    };
    /// For several pictures at once in a small context.
    pub const GLANCE: Self = Self {
        pixels: 300_000,
        edge: 1024,
        quality: 85,
    };
    /// Enough to tell what a photo is of.
    pub(super) const SUBJECT: Self = Self {
        pixels: 140_000,
        edge: 1024,
        quality: 80,
    };
    /// As much as a 4K monitor shows.
    pub const PERSON: Self = Self {
        pixels: 8_300_000,
        edge: 16_000,
        quality: 88,
    };

    pub(super) fn within(self, pixels: u32) -> Self {
        Self { pixels, ..self }
    }

    /// For the next try, after a copy that was over `bytes`. `None` once it is as small as can be.
    pub(super) fn smaller_than(self, copy: &Jpeg, bytes: usize) -> Option<Self> {
        // A smaller picture takes more bytes a pixel.
        let share = (0.8 * bytes as f64 / copy.bytes.len() as f64).clamp(0.1, 0.5);
        let pixels = (f64::from(self.pixels.min(copy.width * copy.height)) * share) as u32;
        (pixels > 0).then_some(Self { pixels, ..self })
    }

    fn size(self, width: u32, height: u32) -> (u32, u32) {
        let (wide, high) = (f64::from(width), f64::from(height));
        let by_area = (f64::from(self.pixels) / (wide * high)).sqrt();
        let scale = by_area.min(f64::from(self.edge) / wide.max(high)).min(1.0);
        let scaled = |length: f64| ((length * scale).round() as u32).max(1);
        (scaled(wide), scaled(high))
    }
}

#[derive(Clone)]
pub struct Jpeg {
    pub bytes: Vec<u8>,
    pub width: u32,
    pub height: u32,
}

/// An image whose bytes are in the format that was asked for.
pub(super) type Raster = Jpeg;

impl Jpeg {
    pub fn for_model(&self) -> model::Image {
        model::Image::jpeg(&self.bytes, self.width, self.height)
    }
}

pub fn render(pixels: &RgbImage, orientation: Orientation, fit: Fit) -> Result<Jpeg, PictureError> {
    let (mut pixels, mut size) = (
        Cow::Borrowed(pixels),
        fit.size(pixels.width(), pixels.height()),
    );
    if orientation != Orientation::NoTransforms {
        // Turning is cheap once it is small.
        let turned = upright(scale(&pixels, size, FilterType::Lanczos3)?, orientation);
        size = turned.dimensions();
        pixels = Cow::Owned(turned.into_owned());
    }
    let bytes = strips::jpeg::<U8x3>(
        &pixels,
        ColorType::Rgb,
        pixels.dimensions(),
        size,
        fit.quality,
    )
    .map_err(PictureError::damaged)?;
    let (width, height) = size;
    Ok(Jpeg {
        bytes,
        width,
        height,
    })
}

pub(super) fn upright(pixels: Cow<'_, RgbImage>, orientation: Orientation) -> Cow<'_, RgbImage> {
    if orientation == Orientation::NoTransforms {
        return pixels;
    }
    let mut turned = DynamicImage::ImageRgb8(pixels.into_owned());
    turned.apply_orientation(orientation);
    Cow::Owned(turned.into_rgb8())
}

pub(super) fn scale(
    pixels: &RgbImage,
    (width, height): (u32, u32),
    filter: FilterType,
) -> Result<Cow<'_, RgbImage>, PictureError> {
    if (width, height) == pixels.dimensions() {
        return Ok(Cow::Borrowed(pixels));
    }
    let mut scaled = RgbImage::new(width, height);
    let from = TypedImageRef::<U8x3>::from_buffer(pixels.width(), pixels.height(), pixels)
        .map_err(PictureError::damaged)?;
    let mut to = TypedImage::<U8x3>::from_buffer(width, height, &mut scaled)
        .map_err(PictureError::damaged)?;
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter));
    Resizer::new()
        .resize_typed(&from, &mut to, &options)
        .map_err(PictureError::damaged)?;
    Ok(Cow::Owned(scaled))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_screens_cost_between_1100_and_1600_tokens() {
        for screen in [
            (1280, 720),
            (1920, 1080),
            (2560, 1600),
            (3440, 1440),
            (3840, 2160),
            (1080, 1920),
        ] {
            let (width, height) = Fit::MODEL.size(screen.0, screen.1);
            let tokens = width * height / 750;
            assert!((1100..=1600).contains(&tokens), "{screen:?} costs {tokens}");
        }
    }

    #[test]
    fn a_sliver_keeps_one_pixel_and_a_small_picture_its_size() {
        assert_eq!(Fit::MODEL.size(100_000, 2), (1568, 1));
        assert_eq!(Fit::MODEL.size(64, 48), (64, 48));
    }
}
