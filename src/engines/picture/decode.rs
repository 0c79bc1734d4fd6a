//! Bytes to pixels.

use std::io::Cursor;

use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage,
    metadata::Orientation,
};
use jiff::civil::DateTime;
use moxcms::ColorProfile;

use super::{
    Fit, Format, Jpeg,
    colour::{self, Alpha},
    exif, heif, jpeg, render, tiff,
};
use crate::base::limits;

/// Four channels of 16 bits.
pub(super) const MAX_ALLOCATION: u64 = limits::PIXELS * 8;

/// Each message continues a sentence that starts with the file's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum PictureError {
    #[error("is not a picture that I can read; use JPEG, PNG, HEIC, AVIF, WebP, GIF, BMP or TIFF")]
    NotAPicture,
    #[error("is cut short or damaged ({0}); save or download it again")]
    Damaged(String),
    #[error("is over the limit of {} MiB; use a smaller copy", limits::UPLOAD_BYTES >> 20)]
    TooManyBytes,
    #[error(
        "is {0}×{1} pixels, over the limit of {limit} megapixels; use a smaller copy",
        limit = limits::PIXELS / 1_000_000
    )]
    TooManyPixels(u32, u32),
}

impl PictureError {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        let cause = crate::base::text::one_line(&cause.to_string());
        Self::Damaged(crate::base::text::shorten(&cause, 100))
    }

    pub(super) fn missing_end() -> Self {
        Self::damaged("its end is missing")
    }

    pub(super) fn missing_pixels() -> Self {
        Self::damaged("some of its pixels are missing")
    }
}

impl From<ImageError> for PictureError {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::Unsupported(_) => Self::NotAPicture,
            other => Self::damaged(other),
        }
    }
}

/// Pixels as they are stored. Turning them upright waits until they are scaled, when it is cheap.
pub struct Decoded {
    pub format: Format,
    pub(super) pixels: RgbImage,
    pub(super) orientation: Orientation,
    taken_at: Option<DateTime>,
}

impl Decoded {
    pub fn upright_size(&self) -> (u32, u32) {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        let (width, height) = self.pixels.dimensions();
        match self.orientation {
            Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => (height, width),
            _ => (width, height),
        }
    }

    /// When the shutter was pressed, by the camera's own clock.
    pub fn taken_at(&self) -> Option<DateTime> {
        self.taken_at
    }

    pub fn render(&self, fit: Fit) -> Result<Jpeg, PictureError> {
        render(&self.pixels, self.orientation, fit)
    }

    /// A copy for a person to look at, as large as fits in `bytes`.
    pub fn render_within(&self, bytes: usize) -> Result<Jpeg, PictureError> {
        let mut fit = Fit::PERSON;
        loop {
            let jpeg = self.render(fit)?;
            if jpeg.bytes.len() <= bytes {
                return Ok(jpeg);
            }
            fit = fit.halved();
        }
    }
}

/// What the reader of one format finds in a file.
pub(super) struct Stored {
    pub pixels: RgbImage,
    pub orientation: Orientation,
    pub profile: Option<ColorProfile>,
    pub taken_at: Option<DateTime>,
}

impl Stored {
    pub fn with_exif(pixels: RgbImage, block: Option<&[u8]>) -> Self {
        Self {
            pixels,
            orientation: block.map_or(Orientation::NoTransforms, exif::orientation),
            profile: None,
            taken_at: block.and_then(exif::taken_at),
        }
    }
}

pub fn decode(bytes: &[u8]) -> Result<Decoded, PictureError> {
    if bytes.len() > limits::UPLOAD_BYTES {
        return Err(PictureError::TooManyBytes);
    }
    let format = Format::of(bytes).ok_or(PictureError::NotAPicture)?;
    std::panic::catch_unwind(|| decode_as(bytes, format))
        .unwrap_or_else(|_| Err(PictureError::damaged("the decoder gave up")))
}

fn decode_as(bytes: &[u8], format: Format) -> Result<Decoded, PictureError> {
    let mut stored = match format {
        Format::Jpeg => jpeg::read(bytes),
        Format::Heic | Format::Avif => heif::read(bytes),
        Format::Tiff => tiff::read(bytes),
        Format::Png => read(bytes, ImageFormat::Png),
        Format::WebP if !webp_has_end(bytes) => Err(PictureError::missing_end()),
        Format::WebP => read(bytes, ImageFormat::WebP),
        Format::Gif => read(bytes, ImageFormat::Gif),
        Format::Bmp => read(bytes, ImageFormat::Bmp),
    }?;
    if let Some(profile) = &stored.profile {
        colour::to_srgb(&mut stored.pixels, profile);
    }
    Ok(Decoded {
        format,
        pixels: stored.pixels,
        orientation: stored.orientation,
        taken_at: stored.taken_at,
    })
}

/// EXIF comes last in a WebP, so one that is cut short may decode well and lie on its side.
fn webp_has_end(bytes: &[u8]) -> bool {
    match *bytes {
        [_, _, _, _, a, b, c, d, ref rest @ ..] => {
            // Some encoders count a byte of padding that they do not write.
            rest.len() + 1 >= u32::from_le_bytes([a, b, c, d]) as usize
        }
        _ => false,
    }
}

/// Of an animation, this is the first frame.
fn read(bytes: &[u8], format: ImageFormat) -> Result<Stored, PictureError> {
    let mut decoder = open(bytes, format)?;
    // Broken metadata is common and does not spoil the pixels.
    let exif_block = decoder.exif_metadata().ok().flatten();
    let icc = decoder.icc_profile().ok().flatten();
    let pixels = colour::on_white(DynamicImage::from_decoder(decoder)?, Alpha::Straight);
    Ok(Stored {
        profile: icc.as_deref().and_then(colour::profile),
        ..Stored::with_exif(pixels, exif_block.as_deref())
    })
}

pub(super) fn open(bytes: &[u8], format: ImageFormat) -> Result<impl ImageDecoder, PictureError> {
    let mut bounds = Limits::no_limits();
    bounds.max_alloc = Some(MAX_ALLOCATION);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(bounds);
    let decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;
    Ok(decoder)
}

/// Every reader calls this with the size that a header declares, before it decodes.
pub(super) fn check_size(width: u32, height: u32) -> Result<(), PictureError> {
    match u64::from(width) * u64::from(height) {
        0 => Err(PictureError::damaged("it has no pixels")),
        1..=limits::PIXELS => Ok(()),
        _ => Err(PictureError::TooManyPixels(width, height)),
    }
}
