//! Tries both directions for `doctor`, and downloads nothing.

use super::{Audio, SpeechApi, Voice, VoiceError, speaker::Source};
use crate::engines::inference::{Checkpoint, WHISPER_RATE};

impl Voice {
    pub async fn check_listening(&self) -> Result<String, VoiceError> {
        if let Some(api) = self.api()
            && let Some(route) = api.for_listening()
        {
            let silence = Audio {
                samples: vec![0.0; WHISPER_RATE as usize],
                rate: WHISPER_RATE,
            };
            route
                .transcribe(&self.store, silence, self.listener.language)
                .await?;
            return Ok(format!("{} at {} listens", route.model, api.host()));
        }
        let checkpoint = self.listener.size.checkpoint();
        if let Some(later) = self.awaits_download(checkpoint).await {
            return Ok(format!("{} {later} listens", checkpoint.name));
        }
        self.prepare_to_listen().await?;
        Ok(format!("{} loads", checkpoint.name))
    }

    pub async fn check_speaking(&self, voice: Option<&str>) -> Result<String, VoiceError> {
        if self.api().and_then(SpeechApi::for_speaking).is_none()
            && let Source::Hub(checkpoint) = self.speaker.find(voice).await?
            && let Some(later) = self.awaits_download(checkpoint).await
        {
            return Ok(format!("her voice {later} speaks"));
        }
        self.speak("Ready.", voice).await?;
        Ok("her voice works".to_owned())
    }

    async fn awaits_download(&self, checkpoint: &'static Checkpoint) -> Option<String> {
        let is_awaited =
            self.inference.hub_host().is_some() && !self.inference.has(checkpoint).await;
        let megabytes = checkpoint.tensors.bytes / 1_000_000;
        is_awaited.then(|| format!("({megabytes} MB) is downloaded when she first"))
    }
}
