//! Pixels for machines to read: a tall picture in overlapping pages, and any picture as a square.

use fast_image_resize::FilterType;
use image::{GenericImageView, RgbImage, metadata::Orientation};

use super::{
    Fit, Jpeg, PictureError,
    decode::Decoded,
    render::{render, scale, upright},
};

/// Taller than this many widths, and a phone's own screen, a picture is a scrolling screenshot.
const TALL: f64 = 2.5;

pub struct Pages {
    /// The shorter edge is scaled into this range, but never more than doubled.
    short_edge: (f64, f64),
    height: u32,
    /// More than a line of text, so that each line is whole on some page.
    overlap: u32,
    most: u32,
}

impl Pages {
    /// Tesseract finds small text more surely when it is enlarged.
    pub const FOR_OCR: Self = Self {
        short_edge: (1400.0, 2400.0),
        height: 6000,
        overlap: 150,
        most: 20,
    };
    /// Each page costs what one picture does.
    const FOR_MODEL: Self = Self {
        short_edge: (0.0, 1000.0),
        height: 1150,
        overlap: 50,
        most: 10,
    };
    const WIDEST: f64 = 12_000.0;

    fn scale_for(&self, width: f64, height: f64) -> f64 {
        let short = width.min(height);
        let wanted = (short.clamp(self.short_edge.0, self.short_edge.1) / short).min(2.0);
        let tallest = f64::from(self.most * (self.height - self.overlap));
        wanted.min(tallest / height).min(Self::WIDEST / width)
    }
}

impl Decoded {
    /// Upright, top first.
    pub fn pages(&self, pages: Pages) -> Result<Vec<RgbImage>, PictureError> {
        let (width, height) = self.upright_size();
        let factor = pages.scale_for(width.into(), height.into());
        let scaled = |length: u32| ((f64::from(length) * factor).round() as u32).max(1);
        let size = (scaled(self.pixels.width()), scaled(self.pixels.height()));
        let whole = upright(
            scale(&self.pixels, size, FilterType::Lanczos3)?,
            self.orientation,
        );

        let last_top = whole.height().saturating_sub(pages.overlap).max(1);
        let tops = (0..last_top).step_by((pages.height - pages.overlap) as usize);
        let page = |top: u32| {
            whole
                .view(
                    0,
                    top,
                    whole.width(),
                    pages.height.min(whole.height() - top),
                )
                .to_image()
        };
        Ok(tops.map(page).collect())
    }

    /// Empty for a picture whose text survives being scaled to one page.
    pub fn pages_if_tall(&self) -> Result<Vec<Jpeg>, PictureError> {
        let (width, height) = self.upright_size();
        if f64::from(height) <= TALL * f64::from(width) || height <= 2 * Pages::FOR_MODEL.height {
            return Ok(Vec::new());
        }
        let pages = self.pages(Pages::FOR_MODEL)?;
        pages
            .iter()
            .map(|page| render(page, Orientation::NoTransforms, Fit::MODEL))
            .collect()
    }

    /// Squeezed, not cropped, with the filter that the embedding model was trained on.
    pub fn square(&self, side: u32) -> Result<RgbImage, PictureError> {
        let square = scale(&self.pixels, (side, side), FilterType::CatmullRom)?;
        Ok(upright(square, self.orientation).into_owned())
    }
}
