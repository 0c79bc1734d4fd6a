//! One turn's speech. Each sentence is made while the one before it plays.

use std::{
    f32::consts::{PI, TAU},
    path::PathBuf,
};

use anyhow::anyhow;
use tokio::{
    io::AsyncWriteExt,
    sync::mpsc::{self, UnboundedReceiver, UnboundedSender},
    task::JoinHandle,
};

use super::device::Device;
use crate::{
    app::services::Services,
    base::blocking::blocking,
    engines::voice::{Audio, Voice, VoiceError},
};

/// Seconds of silence after each sentence.
const BREATH: f32 = 0.12;
const BEEP_SECONDS: f32 = 0.08;
const BEEP_PEAK: f32 = 0.15;

/// Dropping it silences her at once.
pub struct Speech {
    speaker: Speaker,
    parts: Option<UnboundedSender<Part>>,
    has_begun: bool,
    task: JoinHandle<Result<(), Silenced>>,
}

#[derive(Clone)]
struct Speaker {
    worker: PathBuf,
    voice: Voice,
    /// As SOUL.md named it when the turn began.
    voice_name: Option<String>,
}

enum Part {
    Sentence(String),
    Beep(Beep),
}

/// Each is its pitch in hertz.
#[derive(Clone, Copy)]
pub enum Beep {
    Listening = 1320,
    Done = 880,
}

#[derive(Debug, thiserror::Error)]
pub enum Silenced {
    #[error(transparent)]
    Speakers(anyhow::Error),
    #[error(transparent)]
    Voice(VoiceError),
}

impl Speech {
    /// Opens the speakers, and loads her voice meanwhile.
    pub async fn prepare(services: &Services) -> Self {
        let name = services.persona.soul().await.voice;
        let (speech, voice) = (Self::start(services, name.clone()), services.voice.clone());
        tokio::spawn(async move { voice.warm_up(name.as_deref()).await });
        speech
    }

    /// Opens the speakers, and loads nothing.
    pub fn start(services: &Services, voice_name: Option<String>) -> Self {
        Self::of(Speaker {
            worker: services.capture_worker.clone(),
            voice: services.voice.clone(),
            voice_name,
        })
    }

    fn of(speaker: Speaker) -> Self {
        let (sender, parts) = mpsc::unbounded_channel();
        Self {
            task: tokio::spawn(speaker.clone().speak(parts)),
            speaker,
            parts: Some(sender),
            has_begun: false,
        }
    }

    pub fn say(&mut self, sentence: String) {
        self.has_begun = true;
        self.add(Part::Sentence(sentence));
    }

    pub fn beep(&self, beep: Beep) {
        self.add(Part::Beep(beep));
    }

    fn add(&self, part: Part) {
        if let Some(parts) = &self.parts {
            // If speaking has failed, `until_over` says why.
            let _ = parts.send(part);
        }
    }

    /// Cuts off the sentences so far.
    pub fn take_back(&mut self) {
        if self.has_begun {
            *self = Self::of(self.speaker.clone());
        }
    }

    /// There is no more to say.
    pub fn close(&mut self) {
        self.parts = None;
    }

    pub async fn until_over(&mut self) -> Result<(), Silenced> {
        let ended = (&mut self.task).await;
        ended.map_err(|panic| Silenced::Speakers(panic.into()))?
    }
}

impl Drop for Speech {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Speaker {
    async fn speak(self, mut parts: UnboundedReceiver<Part>) -> Result<(), Silenced> {
        let speakers = Device::open(&self.worker, "play").await;
        let mut speakers = speakers.map_err(Silenced::Speakers)?;
        let mut input = speakers.worker.stdin.take().expect("stdin is piped");
        let mut made = Ok(());
        while let Some(part) = parts.recv().await {
            let bytes = match self.sound_of(part, speakers.rate).await {
                Ok(bytes) => bytes,
                Err(error) => {
                    made = Err(Silenced::Voice(error));
                    break;
                }
            };
            // The worker queues whatever it is sent. If it has died, its exit status says so.
            if input.write_all(&bytes).await.is_err() {
                break;
            }
        }
        drop(input);
        match speakers.worker.wait().await {
            Ok(status) if status.success() => made,
            _ => Err(Silenced::Speakers(anyhow!(
                "the speakers stopped working; check the default device in your sound settings"
            ))),
        }
    }

    async fn sound_of(&self, part: Part, rate: u32) -> Result<Vec<u8>, VoiceError> {
        match part {
            Part::Beep(beep) => Ok(tone(beep, rate).flat_map(f32::to_le_bytes).collect()),
            Part::Sentence(sentence) => {
                let name = self.voice_name.as_deref();
                let audio = self.voice.speak(&sentence, name).await?;
                Ok(blocking(move || encode(&audio, rate)).await)
            }
        }
    }
}

/// It fades in and out, so that it does not click.
fn tone(beep: Beep, rate: u32) -> impl Iterator<Item = f32> {
    let (rate, hertz) = (rate as f32, f32::from(beep as u16));
    (0..(rate * BEEP_SECONDS) as u32).map(move |index| {
        let time = index as f32 / rate;
        BEEP_PEAK * (time / BEEP_SECONDS * PI).sin() * (time * hertz * TAU).sin()
    })
}

fn encode(audio: &Audio, rate: u32) -> Vec<u8> {
    let breath = std::iter::repeat_n(0.0, (rate as f32 * BREATH) as usize);
    let samples = audio.resampled(rate).samples.into_iter().chain(breath);
    samples.flat_map(f32::to_le_bytes).collect()
}
