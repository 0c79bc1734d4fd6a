//! Copies of a picture for each purpose, all made in the decoding child.

use image::GrayImage;

use super::{
    Fit, Format, Jpeg, PictureError,
    job::{self, Rendering, only},
    pages::OcrSize,
    reader::PixelBudget,
    render::Raster,
};
use crate::engines::{decoding::DecoderError, model::Image};

/// A JPEG comment in each copy that she posts, by which she knows it again under any name.
const HER_MARK: &[u8] = b"\xFF\xFE\0\x12Posted by Magpie";
/// The JFIF segment that starts each of her JPEGs ends here, and must stay first.
const JFIF_END: usize = 20;

/// What is needed to show a kept picture.
pub struct Shown {
    pub for_model: Vec<Jpeg>,
    pub for_posting: Option<Jpeg>,
    pub unread_pages: Option<String>,
}

/// One decoding makes all of it. `in_pages` applies to a tall picture only.
pub async fn shown(
    original: &[u8],
    for_model: Option<Fit>,
    in_pages: bool,
    posted_bytes: Option<usize>,
) -> Result<Shown, PictureError> {
    let wanted = [
        for_model.map_or(Rendering::Nothing, |fit| Rendering::Scaled(fit, usize::MAX)),
        match in_pages {
            true => Rendering::TallPages(usize::MAX),
            false => Rendering::Nothing,
        },
        posted_bytes.map_or(Rendering::Nothing, |bytes| {
            Rendering::Scaled(Fit::PERSON, bytes - HER_MARK.len())
        }),
    ];
    let rendered = job::run(original, wanted, &mut PixelBudget::endless()).await?;
    let [whole, pages, posted] = rendered.renderings;
    Ok(Shown {
        for_model: if pages.is_empty() { whole } else { pages },
        for_posting: posted.into_iter().next().map(marked),
        unread_pages: rendered.facts.unread_pages("this file"),
    })
}

/// A copy for people to look at, as large as fits in `bytes`.
pub async fn for_posting(original: &[u8], bytes: usize) -> Result<Jpeg, PictureError> {
    let copy = scaled_within(original, Fit::PERSON, bytes - HER_MARK.len());
    Ok(marked(copy.await?))
}

/// A JPEG of her own, ready to post. It is scaled down only if it does not fit in `bytes`.
pub async fn marked_within(jpeg: Jpeg, bytes: usize) -> Result<Jpeg, PictureError> {
    match jpeg.bytes.len() + HER_MARK.len() <= bytes {
        true => Ok(marked(jpeg)),
        false => for_posting(&jpeg.bytes, bytes).await,
    }
}

/// A model's picture, scaled down if it takes more than `tokens`.
pub async fn shrunk(image: &Image, tokens: u32) -> Result<Image, PictureError> {
    if image.tokens() <= tokens {
        return Ok(image.clone());
    }
    // Rounding may add a row and a column of pixels.
    let pixels = tokens.saturating_sub(2) * Image::PIXELS_PER_TOKEN;
    let copy = scaled(&image.bytes(), Fit::MODEL.within(pixels)).await?;
    Ok(copy.for_model())
}

pub async fn scaled(original: &[u8], fit: Fit) -> Result<Jpeg, PictureError> {
    scaled_within(original, fit, usize::MAX).await
}

pub async fn scaled_within(original: &[u8], fit: Fit, bytes: usize) -> Result<Jpeg, PictureError> {
    only(rendered(original, Rendering::Scaled(fit, bytes)).await?)
}

/// False for a photo with no row of letters, which is not worth reading.
pub async fn holds_text(original: &[u8]) -> Result<bool, PictureError> {
    let wanted = [Rendering::TextPresence];
    let rendered = job::run(original, wanted, &mut PixelBudget::endless()).await?;
    Ok(rendered.facts.holds_text)
}

/// Top first.
pub async fn ocr_pages(original: &[u8], size: OcrSize) -> Result<Vec<GrayImage>, PictureError> {
    let pages = rendered(original, Rendering::ForOcr(size)).await?;
    let grey = |page: Raster| GrayImage::from_raw(page.width, page.height, page.bytes);
    let pages = pages.into_iter().map(grey).collect::<Option<_>>();
    Ok(pages.ok_or_else(DecoderError::garbled)?)
}

/// Rows of red, green and blue bytes, for the embedding model.
pub async fn square(original: &[u8], side: u32) -> Result<Vec<u8>, PictureError> {
    Ok(only(rendered(original, Rendering::Square(side)).await?)?.bytes)
}

/// Its extension, if Discord shows such a file as it is.
pub fn extension_in_discord(original: &[u8]) -> Option<&'static str> {
    let format = Format::of(original).filter(|format| format.shows_in_discord());
    format.map(Format::extension)
}

pub(super) async fn rendered(
    original: &[u8],
    wanted: Rendering,
) -> Result<Vec<Raster>, PictureError> {
    let rendered = job::run(original, [wanted], &mut PixelBudget::endless()).await?;
    let [parts] = rendered.renderings;
    Ok(parts)
}

fn marked(mut jpeg: Jpeg) -> Jpeg {
    let at = JFIF_END.min(jpeg.bytes.len());
    jpeg.bytes.splice(at..at, HER_MARK.iter().copied());
    jpeg
}

/// Other programs may put segments of their own before the mark.
pub(super) fn has_her_mark(original: &[u8]) -> bool {
    let start = &original[..original.len().min(4096)];
    start.windows(HER_MARK.len()).any(|it| it == HER_MARK)
}
