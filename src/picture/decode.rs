//! Bytes to pixels.

use std::io::Cursor;

use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage,
    metadata::Orientation,
};

use super::{Fit, Jpeg, render};

pub const MAX_BYTES: usize = 100 << 20;
/// Above the 108 megapixels of a phone's largest usual mode.
const MAX_PIXELS: u64 = 120_000_000;

/// Each message continues a sentence that starts with the file's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum PictureError {
    #[error("is not a picture that I can read; use JPEG, PNG, WebP, GIF, BMP or TIFF")]
    NotAPicture,
    #[error("is cut short or damaged ({0}); save or download it again")]
    Damaged(String),
    #[error("is over the limit of {} MiB; use a smaller copy", MAX_BYTES >> 20)]
    TooManyBytes,
    #[error(
        "is {0}×{1} pixels, over the limit of {limit} megapixels; use a smaller copy",
        limit = MAX_PIXELS / 1_000_000
    )]
    TooManyPixels(u32, u32),
}

impl PictureError {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        let cause = crate::text::one_line(&cause.to_string());
        Self::Damaged(crate::text::shorten(&cause, 100))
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
    pub format: ImageFormat,
    pixels: RgbImage,
    orientation: Orientation,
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

/// Whether a file's first bytes are those of a format that she reads.
pub fn looks_like_picture(bytes: &[u8]) -> bool {
    format_of(bytes).is_some()
}

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    let format = image::guess_format(bytes).ok()?;
    // A BMP's signature is just "BM", which also starts ordinary text.
    let is_text = format == ImageFormat::Bmp && !bytes.iter().take(32).any(|&byte| byte == 0);
    (format.reading_enabled() && !is_text).then_some(format)
}

pub fn decode(bytes: &[u8]) -> Result<Decoded, PictureError> {
    if bytes.len() > MAX_BYTES {
        return Err(PictureError::TooManyBytes);
    }
    let format = format_of(bytes).ok_or(PictureError::NotAPicture)?;
    if format == ImageFormat::Jpeg && !jpeg_has_end(bytes) {
        return Err(PictureError::damaged("its end is missing"));
    }
    std::panic::catch_unwind(|| decode_as(bytes, format))
        .unwrap_or_else(|_| Err(PictureError::damaged("the decoder gave up")))
}

fn decode_as(bytes: &[u8], format: ImageFormat) -> Result<Decoded, PictureError> {
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(MAX_PIXELS * 8);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    match u64::from(width) * u64::from(height) {
        0 => return Err(PictureError::damaged("it has no pixels")),
        1..=MAX_PIXELS => {}
        _ => return Err(PictureError::TooManyPixels(width, height)),
    }
    // Broken EXIF is common and does not spoil the pixels.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let pixels = on_white(DynamicImage::from_decoder(decoder)?);
    Ok(Decoded {
        format,
        pixels,
        orientation,
    })
}

/// Transparent pixels are usually stored as black, which would hide dark text.
fn on_white(picture: DynamicImage) -> RgbImage {
    if !picture.color().has_alpha() {
        return picture.into_rgb8();
    }
    let layered = picture.into_rgba8();
    let mut flat = RgbImage::new(layered.width(), layered.height());
    for (flat, layered) in flat.chunks_exact_mut(3).zip(layered.chunks_exact(4)) {
        let alpha = u16::from(layered[3]);
        for (flat, &value) in flat.iter_mut().zip(layered) {
            *flat = 255 - (u16::from(255 - value) * alpha / 255) as u8;
        }
    }
    flat
}

/// The JPEG decoder paints missing rows grey and reports success, so truncation is found here.
/// Header segments are stepped over, since an EXIF thumbnail has an end marker of its own.
fn jpeg_has_end(bytes: &[u8]) -> bool {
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
