//! Bytes to pixels.

use image::{DynamicImage, ImageDecoder, ImageFormat, RgbImage, metadata::Orientation};
use jiff::civil::DateTime;

use super::{
    Fit, Format, Jpeg, PictureError,
    colour::{self, Alpha},
    heif, jpeg, jpeg_xl,
    reader::{PixelBudget, Stored, open},
    render, tiff,
};

/// Pixels as they are stored. Turning them upright waits until they are scaled, when it is cheap.
pub struct Decoded {
    pub(super) pixels: RgbImage,
    /// The file's own width and height, of which `pixels` may hold a reduced copy.
    pub(super) size: (u32, u32),
    pub(super) orientation: Orientation,
    pub(super) taken_at: Option<DateTime>,
}

impl Decoded {
    pub fn upright_size(&self) -> (u32, u32) {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        let (width, height) = self.size;
        match self.orientation {
            Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => (height, width),
            _ => (width, height),
        }
    }

    /// A copy within `fit`, as large as fits in `bytes`.
    pub fn render_within(&self, mut fit: Fit, bytes: usize) -> Result<Jpeg, PictureError> {
        loop {
            let jpeg = render(&self.pixels, self.orientation, fit)?;
            match fit.smaller_than(&jpeg, bytes) {
                Some(smaller) if jpeg.bytes.len() > bytes => fit = smaller,
                _ => return Ok(jpeg),
            }
        }
    }
}

/// A picture may come out reduced, but not to fewer than `enough` pixels.
pub(super) fn decode(
    bytes: &[u8],
    enough: u64,
    budget: &mut PixelBudget,
) -> Result<Decoded, PictureError> {
    let mut full_size = None;
    let mut stored = match Format::of(bytes).ok_or(PictureError::NotAPicture)? {
        Format::Jpeg => jpeg::read(bytes, enough, budget).map(|(stored, size)| {
            full_size = Some(size);
            stored
        }),
        Format::Heic | Format::Avif => heif::read(bytes, budget),
        Format::JpegXl => jpeg_xl::read(bytes, budget),
        Format::Tiff => tiff::read(bytes, budget),
        Format::Png => read(bytes, ImageFormat::Png, budget),
        Format::WebP if !webp_has_end(bytes) => Err(PictureError::missing_end()),
        Format::WebP => read(bytes, ImageFormat::WebP, budget),
        Format::Gif => read(bytes, ImageFormat::Gif, budget),
        Format::Bmp => read(bytes, ImageFormat::Bmp, budget),
    }?;
    if let Some(profile) = &stored.profile {
        colour::to_srgb(&mut stored.pixels, profile);
    }
    Ok(Decoded {
        size: full_size.unwrap_or(stored.pixels.dimensions()),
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
fn read(
    bytes: &[u8],
    format: ImageFormat,
    budget: &mut PixelBudget,
) -> Result<Stored, PictureError> {
    let mut decoder = open(bytes, format)?;
    let (width, height) = decoder.dimensions();
    budget.spend(width, height)?;
    // Broken metadata is common and does not spoil the pixels.
    let exif_block = decoder.exif_metadata().ok().flatten();
    let icc = decoder.icc_profile().ok().flatten();
    let pixels = colour::opaque(DynamicImage::from_decoder(decoder)?, Alpha::Straight);
    Ok(Stored {
        profile: icc.as_deref().and_then(colour::profile),
        ..Stored::with_exif(pixels, exif_block.as_deref())
    })
}
