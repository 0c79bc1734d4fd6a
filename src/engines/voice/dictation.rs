//! Transcribes a clip on this machine while it is being spoken.
//!
//! Each draft is of the whole window so far, so no word loses its context. If only silence follows
//! a draft, it is the transcript. Otherwise Whisper listens again, and checks many of the draft's
//! words in the time that finding one takes.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{Audio, Voice, VoiceError, pauses::Pauses};
use crate::{base::blocking::blocking, engines::inference::Transcript};

/// Longer than the silence inside a word.
const PAUSE: Duration = Duration::from_millis(160);
/// How far past the end of speech a draft must reach to be the transcript. It is less than
/// [`PAUSE`], since that end moves a little as more of the background is heard.
const MARGIN: Duration = Duration::from_millis(60);
/// How much speech with no pause is worth a new draft.
const DRAFT_INTERVAL: Duration = Duration::from_secs(2);
/// No draft starts once drafts have taken this share of the time, since a game may be running.
const MOST_BUSY: f32 = 1.0 / 3.0;

pub struct Dictation {
    voice: Voice,
    /// The words of each window that is complete.
    texts: Vec<String>,
    window: Audio,
    pauses: Pauses,
    draft: Option<Draft>,
    attempt: Option<Attempt>,
    /// The time that this window's earlier attempts took.
    busy: Duration,
}

struct Draft {
    /// How many of the window's samples it is of.
    length: usize,
    transcript: Transcript,
}

/// A draft that is being made. Dropping it frees the worker.
struct Attempt {
    length: usize,
    started: Instant,
    work: BoxFuture<'static, Result<Transcript, VoiceError>>,
}

impl Dictation {
    /// Ends once `sounds` has closed, with the words in all of them.
    pub async fn run(
        voice: Voice,
        mut sounds: UnboundedReceiver<Audio>,
    ) -> Result<String, VoiceError> {
        let mut loading = pin!(voice.prepare_to_listen().fuse());
        let (mut dictation, mut may_draft) = (Self::new(voice.clone()), false);
        loop {
            tokio::select! {
                biased;
                sound = sounds.recv() => match sound {
                    Some(sound) => dictation.add(sound).await?,
                    None => return dictation.finish().await,
                },
                // A failure only ends the drafts. The last attempt reports it, if it lasts.
                loaded = &mut loading => may_draft = loaded.is_ok(),
                drafted = dictation.complete_attempt(), if dictation.attempt.is_some() => may_draft = drafted.is_ok(),
            }
            if may_draft && sounds.is_empty() && dictation.is_draft_due() {
                dictation.start_attempt();
            }
        }
    }

    fn new(voice: Voice) -> Self {
        Self {
            voice,
            texts: Vec::new(),
            window: Audio {
                samples: Vec::new(),
                rate: 0,
            },
            pauses: Pauses::default(),
            draft: None,
            attempt: None,
            busy: Duration::ZERO,
        }
    }

    async fn add(&mut self, sound: Audio) -> Result<(), VoiceError> {
        self.window.rate = sound.rate;
        self.window.samples.extend(sound.samples);
        if !self.window.fits_a_window() {
            let clip = self.window.clone();
            let mut windows = blocking(move || clip.windows()).await;
            let (guess, last) = (self.guess(), windows.pop().expect("a clip has a window"));
            *self = Self {
                texts: std::mem::take(&mut self.texts),
                window: last,
                ..Self::new(self.voice.clone())
            };
            for window in windows {
                let transcript = self.voice.transcribe_window(window, guess.clone());
                self.texts.push(transcript.await?.text);
            }
        }
        self.pauses.follow(&self.window);
        Ok(())
    }

    fn is_draft_due(&self) -> bool {
        let Some(end) = self.pauses.end_of_speech(&self.window) else {
            return false;
        };
        let (heard, covered) = (self.window.samples.len(), self.covered());
        let has_paused = heard >= end + self.samples_in(PAUSE);
        let is_behind = heard >= covered + self.samples_in(DRAFT_INTERVAL);
        self.has_undrafted_speech()
            && (has_paused || is_behind && self.attempt.is_none())
            && self.busy_time() <= self.window.duration().mul_f32(MOST_BUSY)
    }

    fn has_undrafted_speech(&self) -> bool {
        let (end, covered) = (self.pauses.end_of_speech(&self.window), self.covered());
        covered < self.window.samples.len()
            && end.is_some_and(|end| covered < end + self.samples_in(MARGIN))
    }

    fn samples_in(&self, time: Duration) -> usize {
        (time * self.window.rate).as_secs() as usize
    }

    /// How many samples the newest draft is of, or will be.
    fn covered(&self) -> usize {
        let attempted = self.attempt.as_ref().map(|attempt| attempt.length);
        let drafted = self.draft.as_ref().map(|draft| draft.length);
        attempted.or(drafted).unwrap_or(0)
    }

    fn busy_time(&self) -> Duration {
        let running = self.attempt.as_ref().map(|it| it.started.elapsed());
        self.busy + running.unwrap_or_default()
    }

    fn guess(&self) -> Vec<usize> {
        let tokens = self.draft.as_ref().map(|it| it.transcript.tokens.clone());
        tokens.unwrap_or_default()
    }

    /// It replaces one that is under way.
    fn start_attempt(&mut self) {
        let (voice, window, guess) = (self.voice.clone(), self.window.clone(), self.guess());
        self.busy = self.busy_time();
        self.attempt = Some(Attempt {
            length: window.samples.len(),
            started: Instant::now(),
            work: async move { voice.transcribe_window(window, guess).await }.boxed(),
        });
    }

    /// Safe to drop in a `select!`.
    async fn complete_attempt(&mut self) -> Result<(), VoiceError> {
        if let Some(attempt) = &mut self.attempt {
            let (length, transcript) = (attempt.length, (&mut attempt.work).await);
            let time = attempt.started.elapsed();
            (self.busy, self.attempt) = (self.busy + time, None);
            let transcript =
                transcript.inspect_err(|it| tracing::debug!("a draft failed: {it}"))?;
            tracing::debug!("made a draft of speech in {time:?}");
            self.draft = Some(Draft { length, transcript });
        }
        Ok(())
    }

    async fn finish(mut self) -> Result<String, VoiceError> {
        if self.has_undrafted_speech() || self.complete_attempt().await.is_err() {
            self.start_attempt();
            self.complete_attempt().await?;
        }
        self.texts
            .extend(self.draft.map(|draft| draft.transcript.text));
        Ok(self.texts.join(" "))
    }
}
