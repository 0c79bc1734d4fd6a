//! The child process: answers requests until its input closes.

use std::{env, io, num::NonZero, thread};

use anyhow::{Context, Result, ensure};

use super::{
    e5::SentenceEncoder,
    piper::Synthesiser,
    protocol::{InferenceReply, InferenceRequest, Input},
    siglip::{PictureTower, TextTower},
    whisper::Transcriber,
};
use crate::base::{heap, worker};

/// The argument that must lead to [`serve_worker`].
pub const WORKER_SUBCOMMAND: &str = "inference-worker";

/// One picture cannot keep many more busy, and the owner may be playing a game on the rest.
const MAX_THREADS: usize = 8;

/// Takes over standard input and output. `RAYON_NUM_THREADS` overrides the number of threads.
pub fn serve_worker() -> Result<()> {
    heap::keep_buffers();
    let threads = rayon::ThreadPoolBuilder::new().num_threads(thread_count());
    let (threads, mut towers) = (threads.build()?, Towers::default());
    worker::serve(|request, mut parts| {
        let part = parts.pop().unwrap_or_default();
        Ok(match threads.install(|| towers.answer(request, &part)) {
            Ok(InferenceReply { text, floats }) => {
                let parts = floats.iter().map(|it| bytemuck::cast_slice(it).to_vec());
                (Ok(text), parts.collect())
            }
            Err(error) => (Err(error.to_string()), Vec::new()),
        })
    })
}

pub(super) fn thread_count() -> usize {
    let chosen = env::var("RAYON_NUM_THREADS")
        .ok()
        .and_then(|count| count.parse().ok());
    chosen.unwrap_or_else(|| {
        thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(MAX_THREADS)
    })
}

#[derive(Default)]
struct Towers {
    picture: Option<PictureTower>,
    text: Option<TextTower>,
    sentences: Option<SentenceEncoder>,
    whisper: Option<Transcriber>,
    voice: Option<Synthesiser>,
}

impl Towers {
    fn answer(&mut self, request: InferenceRequest, part: &[u8]) -> Result<InferenceReply> {
        let (files, mut reply) = (request.files, InferenceReply::default());
        match request.input {
            Input::Picture => {
                let tower = loaded(&mut self.picture, || PictureTower::load(&files.tensors))?;
                let rgb = part.as_array().context("the picture has the wrong size")?;
                reply.floats.push(tower.embed(rgb));
            }
            Input::Sentences(texts) => {
                let encoder = loaded(&mut self.sentences, || SentenceEncoder::load(&files))?;
                reply.floats = encoder.embed(&texts)?;
            }
            Input::PictureQuery(text) => {
                let tower = loaded(&mut self.text, || TextTower::load(&files))?;
                reply.floats.push(tower.embed(&text)?);
            }
            Input::Speech { listener, guess } => {
                let whisper = loaded(&mut self.whisper, || {
                    Transcriber::load(&files, listener.size)
                })?;
                let heard = whisper.transcribe(&worker::floats(part), listener.language, &guess)?;
                reply
                    .floats
                    .push(heard.tokens.iter().map(|&it| it as f32).collect());
                reply.text = heard.text;
            }
            Input::Utterance(utterance) => {
                // SOUL.md can name another voice at any turn.
                self.voice.take_if(|voice| voice.path != files.tensors);
                let voice = loaded(&mut self.voice, || Synthesiser::load(&files.tensors))?;
                reply.floats.push(voice.speak(utterance)?);
            }
        }
        let are_numbers = reply.floats.iter().flatten().all(|it| it.is_finite());
        ensure!(are_numbers, "it gives values that are not numbers");
        Ok(reply)
    }
}

fn loaded<T>(slot: &mut Option<T>, load: impl FnOnce() -> io::Result<T>) -> io::Result<&mut T> {
    match slot {
        Some(tower) => Ok(tower),
        None => Ok(slot.insert(load()?)),
    }
}
