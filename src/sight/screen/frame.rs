//! One picture of the screen. Its pixels stay in the worker, which renders them on request.

use std::{sync::Arc, time::Duration};

use tokio::sync::Mutex;

use super::{
    changes::Cells,
    error::{CaptureError, garbled},
    protocol::{FollowUp, Masked, Rendering},
};
use crate::{
    base::{access::OwnerInPrivate, worker::Worker},
    engines::{model, picture::Jpeg},
    people::settings::Source,
};

/// Encoding only computes, so a busy machine is given time for it.
const TO_RENDER: Duration = Duration::from_secs(30);

/// Its pixels can only be put in a model request, compared, or shown to the owner. They are freed
/// when the last clone is dropped.
#[derive(Clone)]
pub struct Frame {
    /// Such as "screen 1" or "Firefox's window".
    pub subject: String,
    pub masked: Option<Masked>,
    pub size: (u32, u32),
    /// The source that names this same monitor or window later on.
    pub same: Source,
    /// `None` once a rendering was broken off, since the pipe may then hold a part of it.
    pub(super) worker: Arc<Mutex<Option<Worker>>>,
}

/// A full-size picture that the owner asked to save or to be sent.
pub struct Snapshot {
    pub jpeg: Jpeg,
    /// Such as "screen 1" or "Firefox's window".
    pub subject: String,
    pub masked: Option<Masked>,
}

impl Frame {
    /// A picture to send, with these parts outlined and numbered. It has the best quality that fits
    /// in `bytes`, or else the lowest that is worth its full size.
    pub async fn screenshot(
        &self,
        _: OwnerInPrivate,
        marks: &[[u32; 4]],
        bytes: usize,
    ) -> Result<Snapshot, CaptureError> {
        let mut snapshot = self.full_size(98, marks).await?;
        for quality in [90, 75] {
            if snapshot.jpeg.bytes.len() > bytes {
                snapshot = self.full_size(quality, marks).await?;
            }
        }
        Ok(snapshot)
    }

    pub(super) async fn full_size(
        &self,
        quality: u8,
        marks: &[[u32; 4]],
    ) -> Result<Snapshot, CaptureError> {
        let marks = marks.to_vec();
        Ok(Snapshot {
            jpeg: self.render(Rendering::FullSize { quality, marks }).await?,
            subject: self.subject.clone(),
            masked: self.masked,
        })
    }

    pub async fn for_model(&self) -> Result<model::Image, CaptureError> {
        Ok(self.render(Rendering::ForModel).await?.for_model())
    }

    /// `part` is left, top, width and height, in pixels.
    pub async fn closer(&self, part: [u32; 4]) -> Result<model::Image, CaptureError> {
        Ok(self.render(Rendering::Closer(part)).await?.for_model())
    }

    pub async fn cells(&self) -> Result<Cells, CaptureError> {
        let cells = self.render(Rendering::Cells).await?;
        Cells::new(cells.width, cells.height, cells.bytes).ok_or_else(garbled)
    }

    async fn render(&self, rendering: Rendering) -> Result<Jpeg, CaptureError> {
        let mut held = self.worker.lock().await;
        let worker = held.take().ok_or_else(garbled)?;
        let ((width, height), mut parts, worker) = worker
            .ask(&FollowUp::Render(rendering), &[], TO_RENDER)
            .await?;
        *held = Some(worker);
        Ok(Jpeg {
            bytes: parts.pop().ok_or_else(garbled)?,
            width,
            height,
        })
    }
}
