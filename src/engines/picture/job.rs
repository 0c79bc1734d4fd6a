//! What the decoding child does with a picture. All code that parses one is reached from here.

use std::borrow::Cow;

use image::metadata::Orientation;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::{
    Fit, Format, PictureError,
    animation::{self, Animation},
    decode::{Decoded, decode},
    exif,
    pages::OcrSize,
    reader::PixelBudget,
    render::{Raster, render, upright},
    tiff_directories,
};
use crate::{
    base::limits,
    engines::decoding::{self, DecoderError, Job},
};

#[derive(Deserialize, Serialize)]
pub struct PictureJob {
    wanted: Vec<Rendering>,
    budget: PixelBudget,
}

/// Each gives one JPEG, unless it says otherwise.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) enum Rendering {
    Nothing,
    /// As large as fits both the bounds and this many bytes.
    Scaled(Fit, usize),
    /// Pages if it is tall and they fit in this many bytes together, and otherwise nothing.
    TallPages(usize),
    /// For an animation, a sheet of its frames within this many bytes. Otherwise as `TallPages`.
    FramesOrPages(usize),
    /// Left, top, width and height, in the upright picture.
    Region([u32; 4]),
    /// Nothing, but [`Facts::holds_text`] is filled in.
    TextPresence,
    /// Pages as rows of grey bytes.
    ForOcr(OcrSize),
    /// Rows of red, green and blue bytes, with this side.
    Square(u32),
}

#[derive(Deserialize, Serialize)]
pub(super) struct Facts {
    pub upright_size: (u32, u32),
    /// By the camera's own clock.
    pub taken_at: Option<DateTime>,
    pub location: Option<(f64, f64)>,
    /// Set when a sheet of its frames was made.
    pub animation: Option<Animation>,
    /// Over 1 for a scanned document in a TIFF.
    pub page_count: usize,
    pub holds_text: bool,
}

impl Facts {
    pub fn unread_pages(&self, name: &str) -> Option<String> {
        let count = self.page_count;
        (count > 1).then(|| {
            format!("I read only one of the {count} pages of {name}; a PDF is read whole.")
        })
    }
}

#[derive(Deserialize, Serialize)]
pub struct Output {
    /// What is left of it. A picture that turns out damaged has cost its pixels too.
    budget: PixelBudget,
    found: Result<(Facts, Sizes), PictureError>,
}

/// For each rendering, the width and height of each of its parts.
type Sizes = Vec<Vec<(u32, u32)>>;

pub(super) struct Rendered<const N: usize> {
    pub facts: Facts,
    pub renderings: [Vec<Raster>; N],
}

/// Has the child decode `original` once, and make each of `wanted` from it.
pub(super) async fn run<const N: usize>(
    original: &[u8],
    wanted: [Rendering; N],
    budget: &mut PixelBudget,
) -> Result<Rendered<N>, PictureError> {
    check(original)?;
    let job = PictureJob {
        wanted: wanted.into(),
        budget: *budget,
    };
    let ran = decoding::run(&job, original).await;
    let (output, parts) = ran.inspect_err(|_| budget.spend_most())?;
    *budget = output.budget.min(*budget);
    let (facts, sizes) = output.found?;

    let mut parts = parts.into_iter();
    let renderings = sizes.into_iter().map(|sizes| {
        let jpegs = sizes.into_iter().zip(&mut parts);
        Vec::from_iter(jpegs.map(|((width, height), bytes)| Raster {
            bytes,
            width,
            height,
        }))
    });
    let renderings = Vec::from_iter(renderings).try_into();
    Ok(Rendered {
        facts,
        renderings: renderings.map_err(|_| DecoderError::garbled())?,
    })
}

/// Refuses what needs no child to refuse.
pub(super) fn check(original: &[u8]) -> Result<Format, PictureError> {
    if original.len() > limits::UPLOAD_BYTES {
        return Err(PictureError::TooManyBytes);
    }
    Format::of(original).ok_or(PictureError::NotAPicture)
}

/// The one part of a rendering that gives one.
pub(super) fn only(parts: Vec<Raster>) -> Result<Raster, PictureError> {
    let part = parts.into_iter().find(|it| it.width > 0 && it.height > 0);
    Ok(part.ok_or_else(DecoderError::garbled)?)
}

impl Job for PictureJob {
    const NAME: &str = "picture";
    type Output = Output;

    fn run(self, input: &[u8], parts: &mut Vec<Vec<u8>>) -> Output {
        let Self { wanted, mut budget } = self;
        let work = std::panic::AssertUnwindSafe(|| {
            let enough = wanted.iter().map(|it| it.pixels_needed()).max();
            let decoded = decode(input, enough.unwrap_or(u64::MAX), &mut budget)?;
            let mut sizes = Sizes::new();
            let (mut animation, mut holds_text) = (None, false);
            for rendering in wanted {
                if let Rendering::TextPresence = rendering {
                    holds_text = decoded.holds_text()?;
                }
                let made = if let Rendering::FramesOrPages(bytes) = rendering
                    && let Some((sheet, found)) = animation::sheet(input, &decoded, &mut budget)
                {
                    animation = Some(found);
                    vec![sheet.render_within(Fit::MODEL, bytes)?]
                } else {
                    rendering.make(&decoded)?
                };
                sizes.push(made.iter().map(|it| (it.width, it.height)).collect());
                parts.extend(made.into_iter().map(|it| it.bytes));
            }
            let facts = Facts {
                upright_size: decoded.upright_size(),
                taken_at: decoded.taken_at,
                location: exif::location(input),
                animation,
                page_count: match Format::of(input) {
                    Some(Format::Tiff) => tiff_directories::page_count(input),
                    _ => 1,
                },
                holds_text,
            };
            Ok((facts, sizes))
        });
        let found = std::panic::catch_unwind(work)
            .unwrap_or_else(|_| Err(PictureError::damaged("the decoder gave up")));
        Output { budget, found }
    }
}

impl Rendering {
    /// With a margin over its own size, since a decoder's reduction is rougher than her filters.
    fn pixels_needed(self) -> u64 {
        match self {
            // Pages are made of tall pictures only, which are never reduced.
            Self::Nothing | Self::TallPages(_) | Self::FramesOrPages(_) => 0,
            Self::Scaled(fit, _) => 2 * u64::from(fit.pixels),
            Self::Square(side) => 8 * u64::from(side).pow(2),
            Self::TextPresence => 2_000_000,
            Self::Region(_) | Self::ForOcr(_) => u64::MAX,
        }
    }

    fn make(self, decoded: &Decoded) -> Result<Vec<Raster>, PictureError> {
        let raw = |(width, height), bytes| Raster {
            bytes,
            width,
            height,
        };
        Ok(match self {
            Self::Scaled(fit, bytes) => vec![decoded.render_within(fit, bytes)?],
            Self::Nothing | Self::TextPresence => Vec::new(),
            Self::TallPages(bytes) | Self::FramesOrPages(bytes) => {
                let pages = decoded.pages_if_tall()?;
                let fit = pages.iter().map(|page| page.bytes.len()).sum::<usize>() <= bytes;
                if fit { pages } else { Vec::new() }
            }
            Self::Region([left, top, width, height]) => {
                let whole = upright(Cow::Borrowed(&decoded.pixels), decoded.orientation);
                let cut = image::imageops::crop_imm(&*whole, left, top, width, height).to_image();
                vec![render(&cut, Orientation::NoTransforms, Fit::MODEL)?]
            }
            Self::ForOcr(size) => {
                let pages = decoded.pages_for_ocr(size)?.into_iter();
                Vec::from_iter(pages.map(|grey| raw(grey.dimensions(), grey.into_raw())))
            }
            Self::Square(side) => vec![raw((side, side), decoded.square(side)?.into_raw())],
        })
    }
}
