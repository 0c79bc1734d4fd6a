//! One turn's speech. Each sentence is made while the one before it plays.

use std::path::PathBuf;

use anyhow::anyhow;
use tokio::{
    io::AsyncWriteExt,
    sync::mpsc::{self, UnboundedReceiver, UnboundedSender},
    task::JoinHandle,
};

use super::device::Device;
use crate::{
    base::blocking::blocking,
    engines::voice::{Audio, Voice, VoiceError},
};

/// Seconds of silence after each sentence.
const BREATH: f32 = 0.12;

/// Dropping it silences her at once.
pub struct Speech {
    sentences: Option<UnboundedSender<String>>,
    has_begun: bool,
    task: JoinHandle<Result<(), Silenced>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Silenced {
    #[error(transparent)]
    Speakers(anyhow::Error),
    #[error(transparent)]
    Voice(VoiceError),
}

impl Speech {
    pub fn start(worker: PathBuf, voice: Voice, voice_name: Option<String>) -> Self {
        let (sender, sentences) = mpsc::unbounded_channel();
        Self {
            sentences: Some(sender),
            has_begun: false,
            task: tokio::spawn(speak(worker, voice, voice_name, sentences)),
        }
    }

    pub fn say(&mut self, sentence: String) {
        self.has_begun = true;
        if let Some(sentences) = &self.sentences {
            // If speaking has failed, `until_over` says why.
            let _ = sentences.send(sentence);
        }
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// There is no more to say.
    pub fn close(&mut self) {
        self.sentences = None;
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

async fn speak(
    worker: PathBuf,
    voice: Voice,
    voice_name: Option<String>,
    mut sentences: UnboundedReceiver<String>,
) -> Result<(), Silenced> {
    let speakers = Device::open(&worker, "play").await;
    let mut speakers = speakers.map_err(Silenced::Speakers)?;
    let mut input = speakers.worker.stdin.take().expect("stdin is piped");
    let (rate, mut made) = (speakers.rate, Ok(()));
    while let Some(sentence) = sentences.recv().await {
        let bytes = match voice.speak(&sentence, voice_name.as_deref()).await {
            Ok(audio) => blocking(move || encode(&audio, rate)).await,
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
            "the speakers stopped working; check them and start the chat again"
        ))),
    }
}

fn encode(audio: &Audio, rate: u32) -> Vec<u8> {
    let breath = std::iter::repeat_n(0.0, (rate as f32 * BREATH) as usize);
    let samples = audio.resampled(rate).samples.into_iter().chain(breath);
    samples.flat_map(f32::to_le_bytes).collect()
}
