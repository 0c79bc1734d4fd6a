//! Brings pixels to opaque sRGB, which is what a JPEG without a profile is taken to hold.

use image::{DynamicImage, RgbImage, RgbaImage};
use moxcms::{
    ColorProfile, DataColorSpace, Layout, ToneReprCurve, TransferCharacteristics, TransformOptions,
};

/// Above this, a shade is hard to read on white.
const LIGHT: u32 = 200;
/// The least alpha at which a pixel counts as part of the picture.
const VISIBLE: u8 = 48;
/// Under one edge in this many is taken for noise.
const FEW: u64 = 20;
/// White and black stand out from it equally.
const MID_GREY: u8 = 118;
/// Above this share of white, HDR's highlights are squeezed into what is left.
const KNEE: f64 = 0.6;

#[derive(Clone, Copy)]
pub enum Alpha {
    Straight,
    Premultiplied,
}

impl Alpha {
    fn over(self, backdrop: u8, value: u8, alpha: u8) -> u8 {
        let behind = u32::from(backdrop) * u32::from(255 - alpha);
        let own = match self {
            Self::Straight => u32::from(value) * u32::from(alpha),
            Self::Premultiplied => u32::from(value) * 255,
        };
        ((own + behind + 127) / 255).min(255) as u8
    }

    fn is_light(self, [red, green, blue, alpha]: [u8; 4]) -> bool {
        let luma = (2 * u32::from(red) + 7 * u32::from(green) + u32::from(blue)) / 10;
        match self {
            Self::Straight => luma > LIGHT,
            Self::Premultiplied => luma * 255 > LIGHT * u32::from(alpha),
        }
    }
}

/// Lays a transparent picture on a shade against which it shows.
pub fn opaque(picture: DynamicImage, alpha: Alpha) -> RgbImage {
    if !picture.color().has_alpha() {
        return picture.into_rgb8();
    }
    let layered = picture.into_rgba8();
    let backdrop = backdrop(&layered, alpha);
    let mut flat = RgbImage::new(layered.width(), layered.height());
    for (flat, layered) in flat.chunks_exact_mut(3).zip(layered.chunks_exact(4)) {
        for (flat, &value) in flat.iter_mut().zip(layered) {
            *flat = alpha.over(backdrop, value, layered[3]);
        }
    }
    flat
}

/// Only what borders on transparency can be lost against the backdrop, so only that is counted.
fn backdrop(picture: &RgbaImage, alpha: Alpha) -> u8 {
    let (mut light, mut dark) = (0_u64, 0_u64);
    for pair in picture.as_chunks::<4>().0.windows(2) {
        let edge = match (pair[0][3] >= VISIBLE, pair[1][3] >= VISIBLE) {
            (true, false) => pair[0],
            (false, true) => pair[1],
            _ => continue,
        };
        *(if alpha.is_light(edge) {
            &mut light
        } else {
            &mut dark
        }) += 1;
    }
    match (light * FEW <= dark, dark * FEW <= light) {
        (true, _) => 255,
        (false, true) => 0,
        (false, false) => MID_GREY,
    }
}

pub fn profile(icc: &[u8]) -> Option<ColorProfile> {
    ColorProfile::new_from_slice(icc).ok()
}

/// Phones shoot in Display P3, which looks dull when read as sRGB. An unusable profile is ignored.
pub fn to_srgb(pixels: &mut RgbImage, profile: &ColorProfile) {
    let srgb = ColorProfile::new_srgb();
    let mapped = tone_mapped(profile);
    let is_srgb = mapped.is_none() && same_primaries(profile, &srgb);
    if profile.color_space != DataColorSpace::Rgb || is_srgb {
        return;
    }
    let profile = mapped.as_ref().unwrap_or(profile);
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

/// For HDR, a profile whose curve ends at an ordinary screen's white. `None` for any other.
fn tone_mapped(profile: &ColorProfile) -> Option<ColorProfile> {
    let mut cicp = profile.cicp?;
    let transfer = cicp.transfer_characteristics;
    // The signals of a white sheet of paper, from ITU-R BT.2408.
    let white = transfer.linearize(match transfer {
        TransferCharacteristics::Smpte2084 => 0.58,
        TransferCharacteristics::Hlg => 0.75,
        _ => return None,
    });
    let curve = (0..=255).map(|signal| {
        let light = transfer.linearize(f64::from(signal) / 255.0) / white;
        let excess = (light - KNEE).max(0.0) / (1.0 - KNEE);
        ((light.min(KNEE) + (1.0 - KNEE) * excess / (1.0 + excess)) * 65_535.0) as u16
    });
    let curve = Some(ToneReprCurve::Lut(curve.collect()));
    let mut mapped = ColorProfile::new_srgb();
    cicp.transfer_characteristics = TransferCharacteristics::Srgb;
    mapped.update_rgb_colorimetry_from_cicp(cicp);
    (mapped.red_trc, mapped.green_trc) = (curve.clone(), curve.clone());
    (mapped.blue_trc, mapped.cicp) = (curve, None);
    Some(mapped)
}

fn same_primaries(one: &ColorProfile, other: &ColorProfile) -> bool {
    let primaries = |profile: &ColorProfile| profile.colorant_matrix().v.into_iter().flatten();
    primaries(one)
        .zip(primaries(other))
        .all(|(one, other)| (one - other).abs() < 0.005)
}
