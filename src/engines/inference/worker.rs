//! The child process: answers requests until its input closes.

use std::{
    env,
    io::{self, Write},
    num::NonZero,
    process,
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use super::{
    e5::SentenceEncoder,
    piper::Synthesiser,
    protocol::{InferenceReply, InferenceRequest, Input, Samples, to_line},
    siglip::{PictureTower, TextTower},
    whisper::Transcriber,
};

/// The argument that must lead to [`serve_worker`].
pub const WORKER_SUBCOMMAND: &str = "inference-worker";

/// One picture cannot keep many more busy, and the owner may be playing a game on the rest.
const MAX_THREADS: usize = 8;
/// How long work under way may go on once the parent has gone.
const LAST_ANSWER_LIMIT: Duration = Duration::from_secs(5);

/// Takes over standard input and output. `RAYON_NUM_THREADS` overrides the number of threads.
pub fn serve_worker() -> io::Result<()> {
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(thread_count())
        .build()
        .map_err(io::Error::other)?;
    let mut towers = Towers::default();
    let mut output = io::stdout().lock();
    for line in lines_until_orphaned() {
        let reply = to_line(&threads.install(|| towers.answer(&line)))?;
        match output.write_all(&reply).and_then(|()| output.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            outcome => outcome?,
        }
    }
    Ok(())
}

fn thread_count() -> usize {
    let chosen = env::var("RAYON_NUM_THREADS")
        .ok()
        .and_then(|count| count.parse().ok());
    chosen.unwrap_or_else(|| {
        thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(MAX_THREADS)
    })
}

/// Reads on a thread of its own, so that even a worker that hangs does not outlive its parent.
fn lines_until_orphaned() -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        let _ = io::stdin()
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line));
        drop(sender);
        thread::sleep(LAST_ANSWER_LIMIT);
        process::exit(1);
    });
    lines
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
    fn answer(&mut self, line: &str) -> InferenceReply {
        let are_numbers = |values: &Vec<f32>| values.iter().all(|value| value.is_finite());
        let broken = || InferenceReply::Error("it gives values that are not numbers".to_owned());
        match self.run(line) {
            Ok(InferenceReply::Vectors(vectors)) if !vectors.iter().all(are_numbers) => broken(),
            Ok(InferenceReply::Sound(Samples(samples))) if !are_numbers(&samples) => broken(),
            Ok(reply) => reply,
            Err(error) => InferenceReply::Error(error.to_string()),
        }
    }

    fn run(&mut self, line: &str) -> io::Result<InferenceReply> {
        let InferenceRequest { files, input } = serde_json::from_str(line)?;
        Ok(match input {
            Input::Picture(rgb) => {
                let tower = loaded(&mut self.picture, || PictureTower::load(&files.tensors))?;
                InferenceReply::Vectors(vec![tower.embed(&rgb.0)])
            }
            Input::Sentences(texts) => {
                let encoder = loaded(&mut self.sentences, || SentenceEncoder::load(&files))?;
                InferenceReply::Vectors(encoder.embed(&texts)?)
            }
            Input::PictureQuery(text) => {
                let tower = loaded(&mut self.text, || TextTower::load(&files))?;
                InferenceReply::Vectors(vec![tower.embed(&text)?])
            }
            Input::Speech { listener, samples } => {
                let whisper = loaded(&mut self.whisper, || {
                    Transcriber::load(&files, listener.size)
                })?;
                InferenceReply::Text(whisper.transcribe(&samples.0, listener.language)?)
            }
            Input::Utterance(utterance) => {
                // SOUL.md can name another voice at any turn.
                self.voice.take_if(|voice| voice.path != files.tensors);
                let voice = loaded(&mut self.voice, || Synthesiser::load(&files.tensors))?;
                InferenceReply::Sound(Samples(voice.speak(utterance)?))
            }
        })
    }
}

fn loaded<T>(slot: &mut Option<T>, load: impl FnOnce() -> io::Result<T>) -> io::Result<&mut T> {
    match slot {
        Some(tower) => Ok(tower),
        None => Ok(slot.insert(load()?)),
    }
}
