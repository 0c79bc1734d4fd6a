//! Brings pixels to opaque sRGB, which is what a JPEG without a profile is taken to hold.

use image::{DynamicImage, RgbImage};
use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};

#[derive(Clone, Copy)]
pub enum Alpha {
    Straight,
    Premultiplied,
}

impl Alpha {
    pub fn over_white(self, pixel: &mut [u8], alpha: u8) {
        for value in pixel {
            *value = match self {
                Self::Straight => 255 - (u16::from(255 - *value) * u16::from(alpha) / 255) as u8,
                Self::Premultiplied => value.saturating_add(255 - alpha),
            };
        }
    }
}

/// Transparent pixels are usually stored as black, which would hide dark text.
pub fn on_white(picture: DynamicImage, alpha: Alpha) -> RgbImage {
    if !picture.color().has_alpha() {
        return picture.into_rgb8();
    }
    let layered = picture.into_rgba8();
    let mut flat = RgbImage::new(layered.width(), layered.height());
    for (flat, layered) in flat.chunks_exact_mut(3).zip(layered.chunks_exact(4)) {
        flat.copy_from_slice(&layered[..3]);
        alpha.over_white(flat, layered[3]);
    }
    flat
}

pub fn profile(icc: &[u8]) -> Option<ColorProfile> {
    ColorProfile::new_from_slice(icc).ok()
}

/// Phones shoot in Display P3, which looks dull when read as sRGB. An unusable profile is ignored.
pub fn to_srgb(pixels: &mut RgbImage, profile: &ColorProfile) {
    let srgb = ColorProfile::new_srgb();
    if profile.color_space != DataColorSpace::Rgb || same_primaries(profile, &srgb) {
        return;
    }
    let options = TransformOptions::default();
    let Ok(transform) = profile.create_transform_8bit(Layout::Rgb, &srgb, Layout::Rgb, options)
    else {
        return;
    };
    let mut converted = vec![0; pixels.width() as usize * 3];
    for row in pixels.chunks_exact_mut(converted.len()) {
        if transform.transform(row, &mut converted).is_ok() {
            row.copy_from_slice(&converted);
        }
    }
}

fn same_primaries(one: &ColorProfile, other: &ColorProfile) -> bool {
    let primaries = |profile: &ColorProfile| profile.colorant_matrix().v.into_iter().flatten();
    primaries(one)
        .zip(primaries(other))
        .all(|(one, other)| (one - other).abs() < 0.005)
}
