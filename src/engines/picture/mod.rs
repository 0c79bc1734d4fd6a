//! Pictures: judged by content, decoded within limits, and made upright, small and free of EXIF.

mod av1;
mod colour;
mod decode;
mod exif;
mod format;
mod heif;
mod jpeg;
mod pages;
mod region;
mod render;
mod tiff;

use std::{io::Read, sync::Arc};

use jiff::{Timestamp, tz::TimeZone};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

pub use decode::{Decoded, PictureError};
pub use format::{Format, looks_like_picture};
pub use pages::Pages;
pub use region::Region;
pub use render::{Fit, Jpeg, render};

use crate::base::blocking::blocking;

/// A decoded photo takes hundreds of megabytes, so only this many exist at once.
static DECODERS: Semaphore = Semaphore::const_new(2);

/// A file that is known to be a whole picture. Cheap to clone.
#[derive(Clone)]
pub struct Picture(Arc<Opened>);

struct Opened {
    name: String,
    original: Vec<u8>,
    hash: String,
    format: Format,
    upright_size: (u32, u32),
    taken_at: Option<Timestamp>,
    preview: Jpeg,
    /// Empty unless it is too tall for its text to be read in the preview.
    pages: Vec<Jpeg>,
}

impl Picture {
    pub async fn open(name: String, original: Vec<u8>) -> Result<Self, PictureError> {
        with_pixels(original, |original, decoded| {
            Ok(Self(Arc::new(Opened {
                name,
                hash: hash(&original),
                format: decoded.format,
                upright_size: decoded.upright_size(),
                taken_at: decoded
                    .taken_at()
                    .and_then(|time| TimeZone::system().to_timestamp(time).ok()),
                preview: decoded.render(Fit::MODEL)?,
                pages: decoded.pages_if_tall()?,
                original,
            })))
        })
        .await
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn original(&self) -> &[u8] {
        &self.0.original
    }

    /// SHA-256 of the original, in hex.
    pub fn hash(&self) -> &str {
        &self.0.hash
    }

    /// The extension that its content calls for, whatever its name says.
    pub fn extension(&self) -> &'static str {
        self.0.format.extension()
    }

    pub fn upright_size(&self) -> (u32, u32) {
        self.0.upright_size
    }

    /// Latitude and longitude, from its EXIF.
    pub fn location(&self) -> Option<(f64, f64)> {
        exif::location(&self.0.original)
    }

    /// From its EXIF.
    pub fn taken_at(&self) -> Option<Timestamp> {
        self.0.taken_at
    }

    /// What a model is shown: a tall picture in pages, top first, if its context has room for them.
    pub fn previews(&self, has_room: bool) -> &[Jpeg] {
        match &self.0.pages[..] {
            pages @ [_, ..] if has_room => pages,
            _ => std::slice::from_ref(&self.0.preview),
        }
    }
}

/// SHA-256, in hex.
pub fn hash(original: &[u8]) -> String {
    format!("{:x}", Sha256::digest(original))
}

/// Decodes `original` off the async thread and hands both to `work`.
pub async fn with_pixels<T: Send + 'static>(
    original: Vec<u8>,
    work: impl FnOnce(Vec<u8>, Decoded) -> Result<T, PictureError> + Send + 'static,
) -> Result<T, PictureError> {
    let permit = DECODERS.acquire().await;
    blocking(move || {
        let _permit = permit;
        let decoded = decode::decode(&original)?;
        work(original, decoded)
    })
    .await
}

/// Reads one byte more than a picture may have, so that a huge file is refused quickly.
pub fn read_bounded(file: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(crate::base::limits::UPLOAD_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
