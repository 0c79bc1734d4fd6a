//! Speech in and out. Each direction runs on this machine unless a speech server is named for it.

mod api;
mod audio;
mod dictation;
mod error;
mod job;
mod listening;
mod ogg_opus;
mod pauses;
mod phonemes;
mod readiness;
mod sentences;
mod speakable;
mod speaker;
mod wav;

use std::{path::Path, sync::Arc};

pub use api::SpeechApi;
pub use audio::{Audio, LONGEST_CLIP};
pub use error::VoiceError;
pub use job::SoundJob;
pub use listening::Listening;
pub use phonemes::Phonemiser;
pub use sentences::Sentences;
use speaker::Speaker;

use crate::{
    base::{blocking::blocking, store::Store, text::one_line},
    engines::inference::{Inference, Listener, Transcript, WHISPER_RATE},
};

pub struct VoiceConfig {
    pub api: Option<SpeechApi>,
    pub listener: Listener,
    pub phonemiser: Phonemiser,
}

/// Cheap to clone. Nothing is loaded or started until it is used.
#[derive(Clone)]
pub struct Voice {
    api: Option<Arc<SpeechApi>>,
    inference: Inference,
    listener: Listener,
    speaker: Speaker,
    store: Store,
}

impl Voice {
    pub fn new(
        config: VoiceConfig,
        inference: Inference,
        store: Store,
        data_folder: &Path,
    ) -> Self {
        Self {
            api: config.api.map(Arc::new),
            listener: config.listener,
            speaker: Speaker {
                inference: inference.clone(),
                phonemiser: config.phonemiser,
                folder: data_folder.join("voices"),
            },
            inference,
            store,
        }
    }

    pub fn api(&self) -> Option<&SpeechApi> {
        self.api.as_deref()
    }

    /// The words in a clip, on one line. A clip with none is [`VoiceError::NothingHeard`].
    pub async fn transcribe(&self, audio: Audio) -> Result<String, VoiceError> {
        if audio.duration() > LONGEST_CLIP {
            return Err(VoiceError::TooLong);
        }
        let audible = blocking(move || (!audio.is_silent()).then(|| audio.resampled(WHISPER_RATE)));
        let audio = audible.await.ok_or(VoiceError::NothingHeard)?;
        let text = match self.api().and_then(SpeechApi::for_listening) {
            Some(route) => {
                route
                    .transcribe(&self.store, audio, self.listener.language)
                    .await?
            }
            None => self.transcribe_here(audio).await?,
        };
        words_in(&text)
    }

    /// A window at a time, so that others get the worker in between.
    async fn transcribe_here(&self, audio: Audio) -> Result<String, VoiceError> {
        let mut texts = Vec::new();
        for window in blocking(move || audio.windows()).await {
            texts.push(self.transcribe_window(window, Vec::new()).await?.text);
        }
        Ok(texts.join(" "))
    }

    async fn transcribe_window(
        &self,
        window: Audio,
        guess: Vec<usize>,
    ) -> Result<Transcript, VoiceError> {
        let may_be_speech = |window: &Audio| !window.is_silent() && !window.is_steady();
        let speech =
            blocking(move || may_be_speech(&window).then(|| window.resampled(WHISPER_RATE)));
        Ok(match speech.await {
            Some(speech) => {
                self.inference
                    .transcribe(self.listener, speech.samples, guess)
                    .await?
            }
            None => Transcript::default(),
        })
    }

    /// One of [`Sentences`], or a tool's line, in the voice that SOUL.md names.
    pub async fn speak(&self, sentence: &str, voice: Option<&str>) -> Result<Audio, VoiceError> {
        match self.api().and_then(SpeechApi::for_speaking) {
            Some(route) => route.speak(&self.store, sentence, voice).await,
            None => self.speaker.speak(sentence, voice).await,
        }
    }

    /// Readies the voice, so that the first sentence does not wait for it. A failure is left for
    /// [`Self::speak`] to report.
    pub async fn warm_up(&self, voice: Option<&str>) {
        match self.api().and_then(SpeechApi::for_speaking) {
            Some(route) => route.warm_up().await,
            None => drop(self.speaker.speak("a", voice).await),
        }
    }

    /// Loads Whisper, so that a clip that is still being recorded does not wait for it.
    async fn prepare_to_listen(&self) -> Result<(), VoiceError> {
        if self.api().and_then(SpeechApi::for_listening).is_none() {
            self.inference
                .transcribe(self.listener, Vec::new(), Vec::new())
                .await?;
        }
        Ok(())
    }
}

fn words_in(transcript: &str) -> Result<String, VoiceError> {
    let has_words = transcript.contains(char::is_alphanumeric);
    has_words
        .then(|| one_line(transcript))
        .ok_or(VoiceError::NothingHeard)
}
