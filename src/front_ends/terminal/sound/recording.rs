//! What the microphone has picked up since it was turned on. It is never written to disk.

use std::{path::Path, time::Duration};

use anyhow::Result;
use tokio::io::AsyncReadExt;

use super::device::Device;
use crate::engines::voice::{Audio, LONGEST_CLIP, Listening, Voice, VoiceError};

/// Dropping it turns the microphone off.
pub struct Recording {
    microphone: Device,
    listening: Listening,
    bytes: Vec<u8>,
    /// How many samples have been passed on.
    heard: usize,
}

impl Recording {
    pub async fn start(worker: &Path, voice: Voice) -> Result<Self> {
        Ok(Self {
            microphone: Device::open(worker, "record").await?,
            listening: voice.listen(),
            bytes: Vec::new(),
            heard: 0,
        })
    }

    /// Records until the clip is full or the microphone is gone. Safe to drop in a `select!`.
    pub async fn until_it_stops(&mut self) {
        while self.duration() < LONGEST_CLIP
            && let Ok(1..) = self.microphone.output.read_buf(&mut self.bytes).await
        {
            self.pass_on();
        }
    }

    pub fn duration(&self) -> Duration {
        Duration::from_secs(self.samples().len() as u64) / self.microphone.rate.max(1)
    }

    /// The peak of the last tenth of a second, from 0 to 1.
    pub fn level(&self) -> f32 {
        let latest = self.samples().rev();
        let latest = latest.take(self.microphone.rate as usize / 10);
        latest.map(f32::abs).fold(0.0, f32::max).min(1.0)
    }

    pub async fn transcribe(mut self) -> Result<String, VoiceError> {
        // Either failing means that the worker is gone, and what it sent before still counts.
        let _ = self.microphone.worker.start_kill();
        let _ = self.microphone.output.read_to_end(&mut self.bytes).await;
        self.pass_on();
        self.listening.finish().await
    }

    fn pass_on(&mut self) {
        let fresh = &self.bytes.as_chunks().0[self.heard..];
        self.heard += fresh.len();
        self.listening.hear(Audio {
            samples: fresh.iter().copied().map(f32::from_le_bytes).collect(),
            rate: self.microphone.rate,
        });
    }

    fn samples(&self) -> impl DoubleEndedIterator<Item = f32> + ExactSizeIterator {
        let (whole, _) = self.bytes.as_chunks();
        whole.iter().map(|&bytes| f32::from_le_bytes(bytes))
    }
}
