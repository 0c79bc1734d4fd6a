//! Pictures: judged by content, decoded within limits, and made upright, small and free of EXIF.
//!
//! Her own process reads only a file's first bytes. The rest is parsed in the decoding child.

mod animation;
mod av1;
mod colour;
mod copies;
mod decode;
mod error;
mod exif;
mod format;
mod heif;
mod job;
mod jpeg;
mod jpeg_xl;
mod marks;
mod pages;
mod reader;
mod region;
mod render;
mod strips;
mod text_presence;
mod tiff;
mod tiff_directories;

use std::{io::Read, sync::Arc};

pub use copies::{
    extension_in_discord, for_posting, holds_text, marked_within, ocr_pages, scaled, scaled_within,
    shown, shrunk, square,
};
pub use error::PictureError;
pub use exif::location;
use format::Format;
pub use format::looks_like_picture;
use futures_util::future::BoxFuture;
use jiff::{Timestamp, tz::TimeZone};
pub use job::PictureJob;
use job::{Facts, Rendering};
pub use pages::OcrSize;
use reader::PixelBudget;
pub use region::{Region, cut};
pub use render::{Fit, Jpeg, render};
use sha2::{Digest, Sha256};

use crate::base::{blocking::blocking, limits, text::quoted};

const THUMBNAIL_BYTES: usize = 64 << 10;

/// A file that is known to be a whole picture. Cheap to clone.
#[derive(Clone)]
pub struct Picture {
    opened: Arc<Opened>,
    original: Original,
}

#[derive(Clone)]
enum Original {
    Held(Arc<Vec<u8>>),
    Dropped(Refetch),
}

/// Downloads a file again.
pub type Refetch = Arc<dyn Fn() -> BoxFuture<'static, Option<Vec<u8>>> + Send + Sync>;

struct Opened {
    name: String,
    hash: String,
    format: Format,
    facts: Facts,
    has_her_mark: bool,
    preview: Jpeg,
    /// The pages of a picture that is too tall for the preview, or the sheet of an animation.
    pages: Vec<Jpeg>,
    thumbnail: Jpeg,
}

/// What the pictures of one message may cost.
#[derive(Clone, Copy)]
pub struct Budget {
    pixels: PixelBudget,
    /// For each picture. A preview that would be larger is scaled down further.
    preview_bytes: usize,
}

impl Budget {
    pub fn endless() -> Self {
        Self {
            pixels: PixelBudget::endless(),
            preview_bytes: usize::MAX,
        }
    }

    /// For a guest's message that has this many files, with those that it quotes.
    pub fn for_guest(files: usize) -> Self {
        Self {
            pixels: PixelBudget::for_guest(),
            preview_bytes: limits::GUEST_PREVIEW_BYTES / files.max(1),
        }
    }

    /// The pixels that are left, for pictures whose previews may each take this many bytes.
    pub fn with_preview_bytes(self, preview_bytes: usize) -> Self {
        Self {
            preview_bytes,
            ..self
        }
    }
}

impl Picture {
    pub async fn open(name: String, original: Vec<u8>) -> Result<Self, PictureError> {
        Self::open_within(name, original, &mut Budget::endless()).await
    }

    pub async fn open_within(
        name: String,
        original: Vec<u8>,
        budget: &mut Budget,
    ) -> Result<Self, PictureError> {
        let format = job::check(&original)?;
        let original = Arc::new(original);
        let wanted = [
            Rendering::Scaled(Fit::MODEL, budget.preview_bytes),
            Rendering::FramesOrPages(budget.preview_bytes),
            Rendering::Scaled(Fit::SUBJECT, THUMBNAIL_BYTES),
        ];
        // The hash names a file, so it is not left to the child.
        let hashed = Arc::clone(&original);
        let (rendered, hash) = tokio::join!(
            job::run(&original, wanted, &mut budget.pixels),
            blocking(move || hash(&hashed))
        );
        let rendered = rendered?;
        let [preview, pages, thumbnail] = rendered.renderings;
        Ok(Self {
            opened: Arc::new(Opened {
                name,
                hash,
                format,
                facts: rendered.facts,
                has_her_mark: copies::has_her_mark(&original),
                preview: job::only(preview)?,
                pages,
                thumbnail: job::only(thumbnail)?,
            }),
            original: Original::Held(original),
        })
    }

    pub fn name(&self) -> &str {
        &self.opened.name
    }

    /// The preview stands in for an original that was dropped.
    pub fn original(&self) -> &[u8] {
        match &self.original {
            Original::Held(bytes) => bytes,
            Original::Dropped(_) => &self.opened.preview.bytes,
        }
    }

    pub fn holds_original(&self) -> bool {
        matches!(self.original, Original::Held(_))
    }

    /// The original, which is fetched again if it was dropped.
    pub async fn full_size(&self) -> Option<Arc<Vec<u8>>> {
        match &self.original {
            Original::Held(bytes) => Some(Arc::clone(bytes)),
            Original::Dropped(refetch) => refetch().await.map(Arc::new),
        }
    }

    /// Frees the original of a picture that will not be kept, as a guest's.
    pub fn drop_original(&mut self, refetch: Refetch) {
        self.original = Original::Dropped(refetch);
    }

    /// SHA-256 of the original, in hex.
    pub fn hash(&self) -> &str {
        &self.opened.hash
    }

    /// The extension that its content calls for, whatever its name says.
    pub fn extension(&self) -> &'static str {
        self.opened.format.extension()
    }

    pub fn upright_size(&self) -> (u32, u32) {
        self.opened.facts.upright_size
    }

    /// Latitude and longitude, from its EXIF.
    pub fn location(&self) -> Option<(f64, f64)> {
        self.opened.facts.location
    }

    /// From its EXIF.
    pub fn taken_at(&self) -> Option<Timestamp> {
        let by_the_camera = self.opened.facts.taken_at?;
        TimeZone::system().to_timestamp(by_the_camera).ok()
    }

    /// Whether it is a copy that she made for posting.
    pub fn has_her_mark(&self) -> bool {
        self.opened.has_her_mark
    }

    /// Enough to tell what it is of.
    pub fn thumbnail(&self) -> &Jpeg {
        &self.opened.thumbnail
    }

    /// As [`Self::previews`], but an animation's sheet always has room.
    pub fn pages_for_model(&self, has_room: bool) -> &[Jpeg] {
        self.previews(has_room || self.opened.facts.animation.is_some())
    }

    /// Tells a model how to read an animation's sheet.
    pub fn animation_caption(&self) -> Option<String> {
        let animation = self.opened.facts.animation?;
        let part = if animation.is_cut {
            " first part"
        } else {
            " whole length"
        };
        Some(format!(
            "(The picture in panels is an animation: {} frames from its{part}, in reading order.)",
            animation.frames_shown
        ))
    }

    /// A sentence for the model and the person, if the file has more pages than this one.
    pub fn unread_pages(&self) -> Option<String> {
        self.opened.facts.unread_pages(&quoted(self.name()))
    }

    /// What a model is shown: a tall picture in pages, top first, if its context has room for them.
    pub fn previews(&self, has_room: bool) -> &[Jpeg] {
        match &self.opened.pages[..] {
            pages @ [_, ..] if has_room => pages,
            _ => std::slice::from_ref(&self.opened.preview),
        }
    }
}

/// SHA-256, in hex.
pub fn hash(original: &[u8]) -> String {
    format!("{:x}", Sha256::digest(original))
}

/// Reads one byte more than a picture may have, so that a huge file is refused quickly.
pub fn read_bounded(file: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(limits::UPLOAD_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
