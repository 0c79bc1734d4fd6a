//! Opens a PDF, reads the text of its pages, and draws one of them.

use hayro::{
    PixmapSettings, RenderCache, RenderSettings,
    hayro_interpret::{InterpreterCache, InterpreterSettings},
    hayro_syntax::{LoadPdfError, Pdf},
    vello_cpu::color::palette::css::WHITE,
};
use image::{RgbImage, metadata::Orientation};
use serde::{Deserialize, Serialize};

use super::{DocumentError, pdf_fonts, pdf_notes, pdf_text::PageText};
use crate::{
    base::limits,
    engines::picture::{Fit, render},
};

/// How many pixels a page is drawn with, and what it is then scaled to.
pub struct Size(f32, Fit);
/// It is drawn a little larger than a model is shown it.
pub const FOR_MODEL: Size = Size(2_000_000.0, Fit::MODEL);
/// About 250 dots an inch on A4.
pub const TO_KEEP: Size = Size(6_000_000.0, Fit::PERSON);
const LONGEST_DRAWN_EDGE: f32 = 4000.0;
/// The mark that ends a PDF lies within this many bytes of the end, padding aside.
const END_BYTES: usize = 4096;

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Page {
    /// Where it starts in the document's text.
    pub(super) start: usize,
    /// What it says can be read only from a picture of it.
    pub(super) is_scanned: bool,
    /// It has text, which may lack words or have them out of order.
    #[serde(default)]
    pub(super) is_doubtful: bool,
}

pub fn looks_like_pdf(bytes: &[u8]) -> bool {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let start = &bytes[..bytes.len().min(1024)];
    start.trim_ascii_start().starts_with(b"%PDF-")
}

pub fn read(bytes: &[u8]) -> Result<(Vec<u8>, Vec<Page>), DocumentError> {
    let (pdf, mut text, mut pages) = (open(bytes)?, String::new(), Vec::new());
    let cache = InterpreterCache::new();
    for (page, number) in pdf.pages().iter().zip(1..) {
        let read = PageText::of(page, &cache);
        pages.push(Page {
            start: text.len(),
            is_scanned: read.is_scanned(),
            is_doubtful: read.is_doubtful(),
        });
        let remark = read.remark();
        let (words, notes) = (read.legible_text(), pdf_notes::of(page));
        text += &format!("[Page {number}{remark}]\n{words}\n{notes}\n");
        if text.len() > limits::TEXT_FILE_BYTES {
            return Err(DocumentError::TooMuchText);
        }
    }
    Ok((text.into(), pages))
}

/// A JPEG of the page, and whether it lacks letters. The first page is 1.
pub fn draw(
    bytes: &[u8],
    number: usize,
    Size(area, fit): Size,
) -> Result<(Vec<u8>, bool), DocumentError> {
    let undrawn = || DocumentError::damaged(format!("page {number} cannot be drawn"));
    let pdf = open(bytes)?;
    let page = pdf.pages().get(number.wrapping_sub(1));
    let page = page.ok_or_else(undrawn)?;
    let (width, height) = page.render_dimensions();
    let by_area = (area / (width * height)).sqrt();
    let scale = by_area.min(LONGEST_DRAWN_EDGE / width.max(height));
    let drawn = hayro::render(
        page,
        &RenderCache::new(),
        &InterpreterSettings::default(),
        &RenderSettings::default(),
        &PixmapSettings {
            x_scale: scale,
            y_scale: scale,
            bg_color: WHITE,
        },
    );
    let colours = drawn.data().iter().flat_map(|it| [it.r, it.g, it.b]);
    let (width, height) = (drawn.width().into(), drawn.height().into());
    let pixels = RgbImage::from_vec(width, height, colours.collect());
    let pixels = pixels.filter(|it| !it.is_empty()).ok_or_else(undrawn)?;
    let jpeg = render(&pixels, Orientation::NoTransforms, fit);
    Ok((
        jpeg.map_err(|_| undrawn())?.bytes,
        pdf_fonts::lacks_letters(page),
    ))
}

fn open(bytes: &[u8]) -> Result<Pdf, DocumentError> {
    // The parser mends a file that was cut short, and would give its lost pages as blank ones.
    let end = bytes.iter().rev().skip_while(|&&byte| byte == 0);
    let end: Vec<u8> = end.take(END_BYTES).copied().collect();
    if !end.windows(5).any(|mark| mark.iter().rev().eq(b"%%EOF")) {
        return Err(DocumentError::damaged("its end is missing"));
    }
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => DocumentError::Encrypted,
        LoadPdfError::Invalid => DocumentError::damaged("its pages cannot be found"),
    })?;
    match pdf.pages().len() {
        0 => Err(DocumentError::damaged("it has no pages")),
        count if count > limits::PDF_PAGES => Err(DocumentError::TooManyPages(count)),
        _ => Ok(pdf),
    }
}
