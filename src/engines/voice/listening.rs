//! A clip that is still being spoken.

use tokio::{sync::mpsc, task::JoinSet};

use super::{Audio, LONGEST_CLIP, Voice, VoiceError};

/// Dropping it discards the sound.
pub struct Listening {
    sounds: mpsc::UnboundedSender<Audio>,
    /// One task, which ends if this is dropped.
    task: JoinSet<Result<String, VoiceError>>,
}

impl Voice {
    /// Starts to load Whisper. [`Self::warm_up`] does the same for the voice that will answer.
    pub fn listen(&self) -> Listening {
        let (sounds, heard) = mpsc::unbounded_channel();
        let mut task = JoinSet::new();
        task.spawn(follow(self.clone(), heard));
        Listening { sounds, task }
    }
}

impl Listening {
    /// Adds the next stretch of the clip, of any length, at the same rate as the others. Sound past
    /// [`LONGEST_CLIP`] is left out.
    pub fn hear(&mut self, sound: Audio) {
        // If the task has failed, `finish` says why.
        let _ = self.sounds.send(sound);
    }

    /// The words in the whole clip, as [`Voice::transcribe`] gives them.
    pub async fn finish(self) -> Result<String, VoiceError> {
        let Self { sounds, mut task } = self;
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
    voice.prepare_to_listen().await?;
    let mut clip = sounds.recv().await.ok_or(VoiceError::NothingHeard)?;
    while let Some(sound) = sounds.recv().await {
        clip.samples.extend(sound.samples);
    }
    let most = LONGEST_CLIP.as_secs() as usize * clip.rate as usize;
    clip.samples.truncate(most);
    voice.transcribe(clip).await
}
