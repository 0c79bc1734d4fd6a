//! JPEG. Read through `image`, a damaged one comes back partly grey and is called a success.

use image::{DynamicImage, GrayImage, RgbImage};
use zune_jpeg::{
    JpegDecoder,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

use super::{
    PictureError, colour,
    decode::{PixelBudget, Stored},
};

pub fn read(bytes: &[u8], budget: &mut PixelBudget) -> Result<Stored, PictureError> {
    if !has_end(bytes) {
        return Err(PictureError::missing_end());
    }
    // Cameras leave harmless oddities in headers, so strictness starts with the pixels.
    let lenient = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), lenient);
    decoder.decode_headers().map_err(PictureError::damaged)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let (width, height) = (width as u32, height as u32);
    budget.spend(width, height)?;

    let output = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => ColorSpace::Luma,
        _ => ColorSpace::RGB,
    };
    decoder.set_options(
        lenient
            .set_strict_mode(true)
            .jpeg_set_out_colorspace(output),
    );
    let samples = decoder.decode().map_err(PictureError::damaged)?;
    let pixels = match output {
        ColorSpace::Luma => GrayImage::from_raw(width, height, samples)
            .map(|grey| DynamicImage::from(grey).into_rgb8()),
        _ => RgbImage::from_raw(width, height, samples),
    };
    let pixels = pixels.ok_or_else(PictureError::missing_pixels)?;
    Ok(Stored {
        profile: decoder.icc_profile().as_deref().and_then(colour::profile),
        ..Stored::with_exif(pixels, decoder.exif().map(Vec::as_slice))
    })
}

/// Header segments are stepped over, since an EXIF thumbnail has an end marker of its own.
fn has_end(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xDA;
    const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];
    let mut rest = bytes.get(2..).unwrap_or_default();
    loop {
        rest = match *rest {
            [0xFF, START_OF_SCAN, ..] => {
                return rest.windows(2).rev().any(|pair| pair == END_OF_IMAGE);
            }
            [0xFF, 0xC0..=0xFE, high, low, ..] => {
                let length = usize::from(u16::from_be_bytes([high, low]));
                rest.get(2 + length..).unwrap_or_default()
            }
            [_, ..] => &rest[1..],
            [] => return false,
        };
    }
}
