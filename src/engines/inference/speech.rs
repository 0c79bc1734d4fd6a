//! Asks the worker to hear and to speak.

use super::{
    Inference, InferenceError, Listener, ModelFiles, Transcript, Utterance, WHISPER_RATE, ask,
    protocol::Input,
};
use crate::base::priority::Priority;

/// A clip this short may be an order, and goes before background work. A longer one takes its turn.
const SHORT_CLIP: usize = 10 * WHISPER_RATE as usize;

impl Inference {
    /// The words in up to 30 seconds of sound at [`WHISPER_RATE`]. No sound only loads the model.
    /// A `guess` from an earlier [`Transcript`] saves time where it is right, and changes no word.
    pub async fn transcribe(
        &self,
        listener: Listener,
        samples: Vec<f32>,
        guess: Vec<usize>,
    ) -> Result<Transcript, InferenceError> {
        let urgency = match samples.len() {
            ..=SHORT_CLIP => Priority::current(),
            _ => Priority::Background,
        };
        let files = self.store.obtain(listener.size.checkpoint()).await?;
        let samples = bytemuck::cast_slice(&samples).to_vec();
        let reply = ask(files, Input::Speech { listener, guess }, samples, urgency).await?;
        Ok(Transcript {
            text: reply.text,
            tokens: reply
                .floats
                .iter()
                .flatten()
                .map(|&it| it as usize)
                .collect(),
        })
    }

    pub async fn synthesise(
        &self,
        voice: ModelFiles,
        utterance: Utterance,
    ) -> Result<Vec<f32>, InferenceError> {
        let input = Input::Utterance(utterance);
        let reply = ask(voice, input, Vec::new(), Priority::current()).await?;
        Ok(reply.floats.concat())
    }
}
