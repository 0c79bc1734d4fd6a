//! Why a recording or a clip was not read.

use crate::{
    base::limits,
    engines::{decoding::DecoderError, picture::PictureError},
};

pub const INSTALL_FFMPEG: &str = if cfg!(windows) {
    "winget install Gyan.FFmpeg"
} else if cfg!(target_os = "macos") {
    "brew install ffmpeg"
} else {
    "apt install ffmpeg"
};

/// Each message continues a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum MediaError {
    #[error(
        "is sound or video, for which I need ffmpeg; install it on my computer with `{INSTALL_FFMPEG}`"
    )]
    NoFfmpeg,
    #[error("is over the limit of {} MiB; use a smaller copy", limits::UPLOAD_BYTES >> 20)]
    TooManyBytes,
    #[error(
        "is a video over the limit of {} minutes; trim it to the part that matters",
        limits::CLIP_MINUTES
    )]
    LongClip,
    #[error(
        "is over the limit of {0} minutes of sound in one message; send the part that matters by itself"
    )]
    TooMuchSound(u32),
    #[error("is damaged, or in a format that I cannot play ({0}); save it as MP4 or MP3")]
    Unplayable(String),
    #[error(
        "was not read, because guests may have {} MiB of sound and video open at once; try again in a moment",
        limits::ALL_GUESTS_MEDIA_BYTES >> 20
    )]
    Crowded,
    #[error(
        "is no longer at hand, since I hold a video for an hour at most; they can reply to its message or attach it again"
    )]
    NotHeld,
    #[error("ends at {0}")]
    PastTheEnd(String),
    #[error(transparent)]
    Decoder(#[from] DecoderError),
    #[error(transparent)]
    Picture(#[from] PictureError),
}
