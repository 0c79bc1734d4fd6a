//! The microphone. What it picks up goes straight to the transcriber, and is never written to disk.

use std::{path::Path, time::Duration};

use anyhow::Result;
use tokio::io::AsyncReadExt;

use super::device::Device;
use crate::engines::voice::{Audio, Listening, VoiceError};

/// Dropping it turns it off.
pub struct Microphone {
    device: Device,
    /// The start of a sample whose end has not come yet.
    bytes: Vec<u8>,
}

impl Microphone {
    pub async fn open(worker: &Path) -> Result<Self> {
        Ok(Self {
            device: Device::open(worker, "record").await?,
            bytes: Vec::new(),
        })
    }

    /// The next stretch of sound, or `None` once it is off. Safe to drop in a `select!`.
    pub async fn next(&mut self) -> Option<Audio> {
        self.bytes.reserve(self.device.rate as usize);
        let length = self.device.output.read_buf(&mut self.bytes).await;
        length.ok().filter(|&length| length > 0)?;
        let (whole, rest) = self.bytes.as_chunks();
        let samples = whole.iter().copied().map(f32::from_le_bytes).collect();
        self.bytes = rest.to_vec();
        let rate = self.device.rate;
        Some(Audio { samples, rate })
    }
}

/// Dropping it turns the microphone off, and discards the sound.
pub struct Recording {
    microphone: Microphone,
    listening: Listening,
    duration: Duration,
    /// The last tenth of a second.
    latest: Vec<f32>,
}

impl Recording {
    pub async fn start(worker: &Path, listening: Listening) -> Result<Self> {
        Ok(Self {
            microphone: Microphone::open(worker).await?,
            listening,
            duration: Duration::ZERO,
            latest: Vec::new(),
        })
    }

    /// Records until it has this much, or the microphone is gone. Safe to drop in a `select!`.
    pub async fn up_to(&mut self, most: Duration) {
        while self.duration < most
            && let Some(sound) = self.microphone.next().await
        {
            self.duration += sound.duration();
            self.latest.extend(&sound.samples);
            let surplus = self.latest.len().saturating_sub(sound.rate as usize / 10);
            self.latest.drain(..surplus);
            self.listening.hear(sound);
        }
    }

    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// The peak of the last tenth of a second, from 0 to 1.
    pub fn level(&self) -> f32 {
        let peak = self.latest.iter().fold(0.0, |peak, it| it.abs().max(peak));
        peak.min(1.0)
    }

    /// Turns the microphone off at once, and returns the future of the words.
    pub fn transcribe(mut self) -> impl Future<Output = Result<String, VoiceError>> {
        // If this fails the worker is gone already, and what it sent before still counts.
        let _ = self.microphone.device.worker.start_kill();
        async move {
            self.up_to(Duration::MAX).await;
            self.listening.finish().await
        }
    }
}
