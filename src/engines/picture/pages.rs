//! Pixels for machines to read: a tall picture in overlapping pages, and any picture as a square.

use std::borrow::Cow;

use fast_image_resize::FilterType;
use image::{
    GenericImageView, GrayImage, ImageBuffer, Pixel, RgbImage, buffer::ConvertBuffer,
    metadata::Orientation,
};
use serde::{Deserialize, Serialize};

use super::{
    Fit, Jpeg, PictureError,
    decode::Decoded,
    render::{TALL, render, scale, upright},
};

#[derive(Clone, Copy, Deserialize, Serialize)]
pub enum OcrSize {
    /// Only a very large picture is scaled.
    AsItIs,
    /// Tesseract finds small text more surely when it is enlarged.
    Enlarged,
}

struct Pages {
    /// The shorter edge is scaled into this range, but never more than doubled.
    short_edge: (f64, f64),
    height: u32,
    /// More than a line of text, so that each line is whole on some page.
    overlap: u32,
    most: u32,
}

impl Pages {
    const FOR_OCR: Self = Self {
        short_edge: (0.0, 2400.0),
        height: 6000,
        overlap: 150,
        most: 20,
    };
    const ENLARGED: Self = Self {
        short_edge: (1400.0, 2400.0),
        ..Self::FOR_OCR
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

    /// Top first.
    fn cut<P: Pixel<Subpixel = u8> + 'static>(
        &self,
        whole: &ImageBuffer<P, Vec<u8>>,
    ) -> Vec<ImageBuffer<P, Vec<u8>>> {
        let (width, height) = whole.dimensions();
        let last_top = height.saturating_sub(self.overlap).max(1);
        let tops = (0..last_top).step_by((self.height - self.overlap) as usize);
        tops.map(|top| {
            whole
                .view(0, top, width, self.height.min(height - top))
                .to_image()
        })
        .collect()
    }
}

impl Decoded {
    pub fn pages_for_ocr(&self, size: OcrSize) -> Result<Vec<GrayImage>, PictureError> {
        let pages = match size {
            OcrSize::AsItIs => Pages::FOR_OCR,
            OcrSize::Enlarged => Pages::ENLARGED,
        };
        let grey: GrayImage = self.upright_for(&pages)?.convert();
        Ok(pages.cut(&grey))
    }

    fn upright_for(&self, pages: &Pages) -> Result<Cow<'_, RgbImage>, PictureError> {
        let (width, height) = self.upright_size();
        let factor = pages.scale_for(width.into(), height.into());
        let scaled = |length: u32| ((f64::from(length) * factor).round() as u32).max(1);
        let size = (scaled(self.pixels.width()), scaled(self.pixels.height()));
        Ok(upright(
            scale(&self.pixels, size, FilterType::Lanczos3)?,
            self.orientation,
        ))
    }

    /// Empty for a picture whose text survives being scaled to one page.
    pub fn pages_if_tall(&self) -> Result<Vec<Jpeg>, PictureError> {
        let (width, height) = self.upright_size();
        if f64::from(height) <= TALL * f64::from(width) || height <= 2 * Pages::FOR_MODEL.height {
            return Ok(Vec::new());
        }
        let pages = Pages::FOR_MODEL.cut(&*self.upright_for(&Pages::FOR_MODEL)?);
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
