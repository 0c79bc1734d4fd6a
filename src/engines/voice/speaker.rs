//! Speaks on this machine: finds a Piper voice, and turns a sentence into the numbers that it takes.

use std::{collections::HashMap, path::PathBuf};

use icu_normalizer::DecomposingNormalizerBorrowed;
use serde::Deserialize;

use super::{Audio, Phonemiser, VoiceError};
use crate::{
    base::text::quoted,
    engines::inference::{
        Checkpoint, Inference, InferenceError, ModelFiles, PIPER_VOICES, Utterance,
    },
};

const PEAK: f32 = 0.9;

#[derive(Clone)]
pub struct Speaker {
    pub inference: Inference,
    pub phonemiser: Phonemiser,
    /// Where the owner puts other Piper voices.
    pub folder: PathBuf,
}

pub enum Source {
    Hub(&'static Checkpoint),
    Folder(ModelFiles),
}

/// A voice's `.onnx.json`.
#[derive(Deserialize)]
struct Settings {
    audio: Format,
    espeak: Accent,
    inference: Scales,
    phoneme_id_map: HashMap<String, Vec<i32>>,
}

#[derive(Deserialize)]
struct Format {
    sample_rate: u16,
}

#[derive(Deserialize)]
struct Accent {
    voice: String,
}

#[derive(Deserialize)]
struct Scales {
    noise_scale: f32,
    length_scale: f32,
    noise_w: f32,
}

impl Speaker {
    /// Downloads nothing, so that a missing part is told before a voice is fetched for nothing.
    pub async fn find(&self, name: Option<&str>) -> Result<Source, VoiceError> {
        if self.inference.is_off() {
            return Err(InferenceError::Off.into());
        }
        let name = name.unwrap_or(PIPER_VOICES[0].0);
        let mut known = PIPER_VOICES.iter();
        if let Some((_, checkpoint)) = known.find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            if !self.inference.has(checkpoint).await {
                self.phonemiser.check().await?;
            }
            return Ok(Source::Hub(checkpoint));
        }
        let is_plain = name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-".contains(c));
        let file = |extension| self.folder.join(format!("{name}.{extension}"));
        if !is_plain || !tokio::fs::try_exists(file("onnx")).await.unwrap_or(false) {
            return Err(VoiceError::NoSuchVoice {
                name: quoted(name),
                folder: self.folder.clone(),
            });
        }
        Ok(Source::Folder(ModelFiles {
            tensors: file("onnx"),
            vocabulary: file("onnx.json"),
        }))
    }

    pub async fn speak(&self, sentence: &str, name: Option<&str>) -> Result<Audio, VoiceError> {
        let files = match self.find(name).await? {
            Source::Hub(checkpoint) => self.inference.obtain(checkpoint).await?,
            Source::Folder(files) => files,
        };
        let settings = Settings::read(&files).await?;
        let phonemes = self
            .phonemiser
            .phonemes(sentence, &settings.espeak.voice)
            .await?;
        let mut samples = Vec::new();
        if !phonemes.is_empty() {
            samples = self
                .inference
                .synthesise(files, settings.utterance(&phonemes))
                .await?;
        }
        let peak = samples
            .iter()
            .fold(0.01, |peak, sample| sample.abs().max(peak));
        samples.iter_mut().for_each(|sample| *sample *= PEAK / peak);
        Ok(Audio {
            samples,
            rate: settings.audio.sample_rate.into(),
        })
    }
}

impl Settings {
    async fn read(files: &ModelFiles) -> Result<Self, InferenceError> {
        let read = async {
            anyhow::Ok(serde_json::from_slice(
                &tokio::fs::read(&files.vocabulary).await?,
            )?)
        };
        read.await.map_err(|cause| InferenceError::Unusable {
            path: files.vocabulary.clone(),
            cause: cause.to_string(),
        })
    }

    /// As the voice was trained: `^`, the phonemes and `$`, with `_` between each two.
    fn utterance(&self, phonemes: &str) -> Utterance {
        let ids = |symbol: char| self.phoneme_id_map.get(&symbol.to_string());
        let symbols = DecomposingNormalizerBorrowed::new_nfd().normalize(phonemes);
        let known = ['^'].into_iter().chain(symbols.chars()).filter_map(ids);
        let padded = known
            .flat_map(|known| [Some(known), ids('_')])
            .chain([ids('$')]);
        let scales = &self.inference;
        Utterance {
            phonemes: padded.flatten().flatten().copied().collect(),
            scales: [scales.noise_scale, scales.length_scale, scales.noise_w],
        }
    }
}
