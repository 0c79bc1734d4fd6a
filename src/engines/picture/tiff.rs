//! TIFF, with the kinds that `image` refuses: palettes, JPEG's YCbCr, and grey with alpha.

use std::io::Cursor;

use image::{DynamicImage, GrayAlphaImage, ImageFormat, RgbImage, metadata::Orientation};
use tiff::{
    ColorType, TiffError,
    decoder::{Decoder, DecodingResult, Limits},
    tags::{PhotometricInterpretation, Tag},
};

use super::{
    PictureError,
    colour::{self, Alpha},
    exif,
    reader::{MAX_ALLOCATION, PixelBudget, Stored, open},
    tiff_directories::{labelled_grey, main_image_first},
};

type Tiff<'a> = Decoder<Cursor<&'a [u8]>>;

const GREY_WITH_ALPHA: ColorType = ColorType::Multiband {
    bit_depth: 8,
    num_samples: 2,
};

pub fn read(bytes: &[u8], budget: &mut PixelBudget) -> Result<Stored, PictureError> {
    let mut stored = read_first(&main_image_first(bytes)?, budget)?;
    // A camera writes its notes beside the first image, even if that is a thumbnail.
    if stored.orientation == Orientation::NoTransforms {
        stored.orientation = exif::orientation(bytes);
    }
    stored.taken_at = stored.taken_at.or_else(|| exif::taken_at(bytes));
    Ok(stored)
}

fn read_first(bytes: &[u8], budget: &mut PixelBudget) -> Result<Stored, PictureError> {
    let mut tiff = parse(bytes)?;
    let (width, height) = tiff.dimensions().map_err(refusal)?;
    budget.spend(width, height)?;
    let alpha = match tiff.get_tag_u16_vec(Tag::ExtraSamples).as_deref() {
        Ok([1, ..]) => Alpha::Premultiplied,
        _ => Alpha::Straight,
    };
    let has_palette = tiff.get_tag_unsigned(Tag::PhotometricInterpretation).ok()
        == Some(PhotometricInterpretation::RGBPalette.to_u16());
    let picture = match tiff.colortype() {
        _ if has_palette => {
            let palette = tiff.get_tag_u16_vec(Tag::ColorMap).map_err(refusal)?;
            RgbImage::from_raw(width, height, look_up(bytes, &palette, width)?).map(Into::into)
        }
        Ok(ColorType::YCbCr(8)) => {
            RgbImage::from_raw(width, height, ycbcr_to_rgb(samples(&mut tiff)?)).map(Into::into)
        }
        Ok(GREY_WITH_ALPHA) => {
            GrayAlphaImage::from_raw(width, height, samples(&mut tiff)?).map(Into::into)
        }
        _ => Some(DynamicImage::from_decoder(open(bytes, ImageFormat::Tiff)?)?),
    };
    let picture = picture.ok_or_else(PictureError::missing_pixels)?;
    let icc = tiff.get_tag_u8_vec(Tag::IccProfile).ok();
    Ok(Stored {
        profile: icc.as_deref().and_then(colour::profile),
        // EXIF borrowed TIFF's layout, so the whole file is its own EXIF block.
        ..Stored::with_exif(colour::opaque(picture, alpha), Some(bytes))
    })
}

fn parse(bytes: &[u8]) -> Result<Tiff<'_>, PictureError> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_ALLOCATION as usize;
    let tiff = Decoder::new(Cursor::new(bytes)).map_err(refusal)?;
    Ok(tiff.with_limits(limits))
}

fn samples(tiff: &mut Tiff) -> Result<Vec<u8>, PictureError> {
    match tiff.read_image().map_err(refusal)? {
        DecodingResult::U8(samples) => Ok(samples),
        _ => Err(PictureError::NotAPicture),
    }
}

/// The decoder refuses palettes, but hands over the indices if they are labelled as greys.
fn look_up(bytes: &[u8], palette: &[u16], width: u32) -> Result<Vec<u8>, PictureError> {
    let relabelled = labelled_grey(bytes).ok_or(PictureError::NotAPicture)?;
    let mut tiff = parse(&relabelled)?;
    let Ok(ColorType::Gray(bits @ (1 | 2 | 4 | 8))) = tiff.colortype() else {
        return Err(PictureError::NotAPicture);
    };
    let (width, bits, colours) = (width as usize, usize::from(bits), 1 << bits);
    if palette.len() != colours * 3 {
        return Err(PictureError::damaged("its palette has the wrong size"));
    }
    let mut rgb = Vec::new();
    for row in samples(&mut tiff)?.chunks_exact((width * bits).div_ceil(8)) {
        for bit in (0..width * bits).step_by(bits) {
            let index = usize::from(row[bit / 8] >> (8 - bits - bit % 8)) % colours;
            rgb.extend([0, 1, 2].map(|channel| (palette[channel * colours + index] >> 8) as u8));
        }
    }
    Ok(rgb)
}

fn ycbcr_to_rgb(mut samples: Vec<u8>) -> Vec<u8> {
    for pixel in samples.as_chunks_mut::<3>().0 {
        let [luma, blue, red] = pixel.map(f32::from);
        let (blue, red) = (blue - 128.0, red - 128.0);
        let offsets = [1.402 * red, -0.344 * blue - 0.714 * red, 1.772 * blue];
        *pixel = offsets.map(|offset| (luma + offset + 0.5) as u8);
    }
    samples
}

fn refusal(error: TiffError) -> PictureError {
    match error {
        TiffError::UnsupportedError(_) => PictureError::NotAPicture,
        other => PictureError::damaged(other),
    }
}
