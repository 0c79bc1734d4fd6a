//! The owner's screen and the pictures on their disk.

mod captures;
mod library;
mod protocol;
mod source;
mod worker;

use std::path::PathBuf;

use image::metadata::Orientation;

pub use captures::{Capture, Captures};
pub use library::{Library, LibraryError};
pub use protocol::Listing;
pub use source::Source;
pub use worker::CaptureError;

use crate::{
    access::OwnerInPrivate,
    blocking::blocking,
    model,
    picture::{self, Fit, Jpeg},
    text,
};
use protocol::Subject;

/// A look at the screen. Its pixels can only be put in a model request: nothing gives them back.
#[derive(Clone)]
pub struct ScreenPicture {
    pub image: model::Image,
    /// Such as "screen 1" or "Firefox's window".
    pub subject: String,
}

/// A full-size picture that the owner asked to save.
pub struct Snapshot {
    jpeg: Jpeg,
    subject: String,
}

pub struct Screen {
    worker: PathBuf,
}

impl Screen {
    pub fn new(worker: PathBuf) -> Self {
        Self { worker }
    }

    pub async fn list(&self, _: OwnerInPrivate) -> Result<Listing, CaptureError> {
        worker::list(&self.worker).await
    }

    pub async fn look(
        &self,
        _: OwnerInPrivate,
        source: &Source,
    ) -> Result<ScreenPicture, CaptureError> {
        let Snapshot { jpeg, subject } = self.take(source, Fit::MODEL, true).await?;
        Ok(ScreenPicture {
            image: jpeg.for_model(),
            subject,
        })
    }

    pub async fn snapshot(
        &self,
        _: OwnerInPrivate,
        source: &Source,
    ) -> Result<Snapshot, CaptureError> {
        self.take(source, Fit::FULL_SIZE, false).await
    }

    async fn take(
        &self,
        source: &Source,
        fit: Fit,
        memory_only: bool,
    ) -> Result<Snapshot, CaptureError> {
        let (subject, pixels) = worker::capture(&self.worker, source.target(), memory_only).await?;
        let subject = match subject {
            Subject::Monitor(number) => format!("screen {number}"),
            Subject::Window(name) => {
                format!("{}'s window", text::shorten(&text::one_line(&name), 60))
            }
        };
        blocking(move || {
            // Drivers give a blanked or protected surface as zeros, give or take dithering.
            if pixels.iter().all(|&value| value < 3) {
                return Err(CaptureError::Black(subject));
            }
            let jpeg = picture::render(&pixels, Orientation::NoTransforms, fit)
                .map_err(|error| CaptureError::Crashed(format!("its frame {error}")))?;
            Ok(Snapshot { jpeg, subject })
        })
        .await
    }
}
