//! A clip that is still being spoken.

use tokio::{sync::mpsc, task::JoinSet};

use super::{Audio, LONGEST_CLIP, SpeechApi, Voice, VoiceError, dictation::Dictation, words_in};

/// Dropping it discards the sound.
pub struct Listening {
    sounds: mpsc::UnboundedSender<Audio>,
    /// How many samples have been passed on.
    heard: usize,
    /// One task, which ends if this is dropped.
    task: JoinSet<Result<String, VoiceError>>,
}

impl Voice {
    /// Starts to load Whisper. [`Self::warm_up`] does the same for the voice that will answer.
    pub fn listen(&self) -> Listening {
        let (sounds, receiver) = mpsc::unbounded_channel();
        let mut task = JoinSet::new();
        task.spawn(follow(self.clone(), receiver));
        Listening {
            sounds,
            heard: 0,
            task,
        }
    }
}

impl Listening {
    /// Adds the next stretch of the clip, of any length, at the same rate as the others. Sound past
    /// [`LONGEST_CLIP`] is left out.
    pub fn hear(&mut self, mut sound: Audio) {
        let most = LONGEST_CLIP.as_secs() as usize * sound.rate as usize;
        sound.samples.truncate(most.saturating_sub(self.heard));
        self.heard += sound.samples.len();
        // If the task has failed, `finish` says why.
        let _ = self.sounds.send(sound);
    }

    /// The words in the whole clip, as [`Voice::transcribe`] gives them.
    pub async fn finish(self) -> Result<String, VoiceError> {
        let Self {
            sounds, mut task, ..
        } = self;
        drop(sounds);
        task.join_next()
            .await
            .and_then(Result::ok)
            .expect("the task does not panic")
    }
}

async fn follow(
    voice: Voice,
    mut sounds: mpsc::UnboundedReceiver<Audio>,
) -> Result<String, VoiceError> {
    if voice.api().and_then(SpeechApi::for_listening).is_none() {
        return words_in(&Dictation::run(voice, sounds).await?);
    }
    // A server gets no drafts: each would be paid for, and a cancelled clip must not leave.
    let mut clip = sounds.recv().await.ok_or(VoiceError::NothingHeard)?;
    while let Some(sound) = sounds.recv().await {
        clip.samples.extend(sound.samples);
    }
    voice.transcribe(clip).await
}
