//! Embeddings, OCR and speech, computed on the owner's machine.
//!
//! The models run in a child process, so that their memory comes back when they idle and their
//! crash is not Magpie's. Any future here may be dropped: a download or a load that it began
//! carries on for the next call, and a transcription stops.

mod e5;
mod error;
mod piper;
mod ppocr;
mod protocol;
mod sentences;
mod siglip;
mod speech;
mod transformer;
mod weights;
mod whisper;
mod worker;

use std::{path::PathBuf, sync::Arc, time::Duration};

pub use e5::SENTENCE_MODEL;
pub use error::InferenceError;
pub use piper::{PIPER_VOICES, Utterance};
pub use ppocr::{OCR_MODEL, OCR_SUBCOMMAND, Word, serve_ocr_worker};
use protocol::{InferenceReply, InferenceRequest, Input};
pub use sentences::Role;
pub use siglip::{PICTURE_DIMENSIONS, PICTURE_MODEL, PICTURE_SIDE, calibrated, log_odds};
use tokio::sync::watch;
use weights::WeightStore;
pub use weights::{Checkpoint, ModelFiles, Weights};
pub use whisper::{Language, Listener, Transcript, WHISPER_RATE, WhisperSize};
pub use worker::{WORKER_SUBCOMMAND, serve_worker};

use crate::base::{
    priority::Priority,
    program,
    worker::{Pool, floats},
};

const IDLE_LIMIT: Duration = Duration::from_secs(60);
/// Long enough to load a tower from a slow disk on a busy machine.
const ANSWER_LIMIT: Duration = Duration::from_secs(60);
/// How many times as long speech may take to transcribe.
const SPEECH_ALLOWANCE: u32 = 5;
/// How many times as long the indexer may take, since a game can leave it little of a core.
const STARVED_ALLOWANCE: u32 = 10;

static FOREGROUND: Pool = pool(Priority::Owner);
/// Indexing has its own worker, since one at the lowest priority would hold up whoever is waiting.
static INDEXER: Pool = pool(Priority::Background);

const fn pool(priority: Priority) -> Pool {
    let command = |_| program::herself(WORKER_SUBCOMMAND);
    Pool::new(command, priority, 1, u64::MAX, IDLE_LIMIT)
}

/// How long a search waits for a local model before it answers from keywords.
#[derive(Clone, Copy)]
pub enum Patience {
    Never,
    /// Someone is in a conversation.
    Brief,
    Endless,
}

#[derive(Clone)]
pub struct Inference {
    store: Arc<WeightStore>,
    brief: Duration,
}

impl Inference {
    /// Reads, starts and downloads nothing. Downloads will go to `cache_folder`.
    pub fn new(weights: Weights, cache_folder: PathBuf, brief: Duration) -> Self {
        Self {
            store: Arc::new(WeightStore::new(weights, cache_folder)),
            brief,
        }
    }

    /// `None` if `work` was not waited out.
    pub async fn wait<T>(&self, patience: Patience, work: impl Future<Output = T>) -> Option<T> {
        match patience {
            Patience::Never => None,
            Patience::Brief => tokio::time::timeout(self.brief, work).await.ok(),
            Patience::Endless => Some(work.await),
        }
    }

    pub fn is_off(&self) -> bool {
        self.store.is_off()
    }

    /// Where weights are downloaded from, if they are.
    pub fn hub_host(&self) -> Option<&str> {
        self.store.hub_host()
    }

    /// Whether pictures and their queries can be embedded without a download.
    pub async fn has_picture_weights(&self) -> bool {
        self.store.has(&siglip::CHECKPOINT).await
    }

    pub async fn has(&self, checkpoint: &'static Checkpoint) -> bool {
        self.store.has(checkpoint).await
    }

    /// Its files, downloaded first if need be.
    pub async fn obtain(
        &self,
        checkpoint: &'static Checkpoint,
    ) -> Result<ModelFiles, InferenceError> {
        self.store.obtain(checkpoint).await
    }

    /// Bytes on disk and bytes in all, while a model is being downloaded.
    pub fn download_progress(&self) -> watch::Receiver<Option<(u64, u64)>> {
        self.store.progress()
    }

    /// A vector of unit length for a square of [`PICTURE_SIDE`] pixels.
    pub async fn embed_picture(&self, rgb: Vec<u8>) -> Result<Vec<f32>, InferenceError> {
        let (wanted, given) = (siglip::PICTURE_BYTES, rgb.len());
        if given != wanted {
            return Err(InferenceError::PictureSize { wanted, given });
        }
        let files = self.obtain(&siglip::CHECKPOINT).await?;
        let reply = ask(files, Input::Picture, rgb, Priority::current()).await?;
        Ok(reply.floats.concat())
    }

    /// A vector of unit length that lies near those of the pictures that `text` describes.
    pub async fn embed_picture_query(&self, text: &str) -> Result<Vec<f32>, InferenceError> {
        let files = self.obtain(&siglip::CHECKPOINT).await?;
        let input = Input::PictureQuery(text.to_owned());
        let reply = ask(files, input, Vec::new(), Priority::current()).await?;
        Ok(reply.floats.concat())
    }
}

/// `urgency` is the request's rank among those that wait for the same worker.
async fn ask(
    files: ModelFiles,
    input: Input,
    part: Vec<u8>,
    urgency: Priority,
) -> Result<InferenceReply, InferenceError> {
    let path = files.tensors.clone();
    if path.to_str().is_none() {
        return Err(InferenceError::PathNotUnicode(path));
    }
    let (pool, mut limit) = match Priority::current() {
        Priority::Background => (&INDEXER, ANSWER_LIMIT * STARVED_ALLOWANCE),
        Priority::Owner | Priority::Guest => (&FOREGROUND, ANSWER_LIMIT),
    };
    if let Input::Speech { .. } = input {
        limit *= SPEECH_ALLOWANCE;
    }
    let (place, request) = (pool.place(urgency).await, InferenceRequest { files, input });
    match place.ask_to_the_end(request, part, limit).await? {
        (Ok(text), parts) => Ok(InferenceReply {
            text,
            floats: parts.iter().map(|part| floats(part)).collect(),
        }),
        (Err(cause), _) => Err(InferenceError::Unusable { path, cause }),
    }
}
