//! Why a file cannot be used as a picture.

use image::ImageError;
use serde::{Deserialize, Serialize};

use crate::{base::limits, engines::decoding::DecoderError};

/// Each message continues a sentence that starts with the file's name.
#[derive(Clone, Debug, Deserialize, Serialize, thiserror::Error)]
pub enum PictureError {
    #[error(
        "is not a picture that I can read; use JPEG, PNG, HEIC, AVIF, JPEG XL, WebP, GIF, BMP or TIFF"
    )]
    NotAPicture,
    #[error("is a camera's raw file ({0}), which I cannot develop; export it as a JPEG")]
    CameraRaw(String),
    #[error("is a TIFF in which I find only a thumbnail; export the whole picture as a JPEG")]
    OnlyThumbnail,
    #[error("is cut short or damaged ({0}); save or download it again")]
    Damaged(String),
    #[error("is over the limit of {} MiB; use a smaller copy", limits::UPLOAD_BYTES >> 20)]
    TooManyBytes,
    #[error(
        "is {0}×{1} pixels, over the limit of {limit} megapixels; use a smaller copy",
        limit = limits::PIXELS / 1_000_000
    )]
    TooManyPixels(u32, u32),
    #[error(
        "would take this message over a guest's limit of {} megapixels; send it in another message",
        limits::GUEST_PIXELS / 1_000_000
    )]
    OverBudget,
    #[error(transparent)]
    #[serde(skip)]
    Decoder(#[from] DecoderError),
}

impl PictureError {
    /// The decoding child died or overran, so the same bytes may do better another time.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Decoder(_))
    }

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
