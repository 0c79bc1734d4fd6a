//! Runs a voice's graph: rten makes the frames, and the vocoder makes sound of them.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rten::{Model, NodeId, RunOptions, ThreadPool};
use rten_onnx::onnx::ModelProto;
use rten_tensor::Tensor;

use super::{Utterance, vocoder::Vocoder};

pub struct Synthesiser {
    pub path: PathBuf,
    model: Model,
    vocoder: Vocoder,
    /// What the vocoder takes from the model.
    frames: Vec<NodeId>,
    threads: Arc<ThreadPool>,
}

impl Synthesiser {
    pub fn load(path: &Path) -> io::Result<Self> {
        let vocoder = {
            let file = ModelProto::parse_file(File::open(path)?).map_err(io::Error::other)?;
            Vocoder::of(&file.graph.unwrap_or_default(), "output")
        };
        let model = Model::load_file(path).map_err(io::Error::other)?;
        let frames = vocoder.input_names().map(|name| model.node_id(name));
        Ok(Self {
            path: path.to_owned(),
            frames: frames.collect::<Result<_, _>>().map_err(io::Error::other)?,
            model,
            vocoder,
            threads: Arc::new(ThreadPool::with_num_threads(rayon::current_num_threads())),
        })
    }

    pub fn speak(&self, Utterance { phonemes, scales }: Utterance) -> io::Result<Vec<f32>> {
        let node = |name| self.model.node_id(name).map_err(io::Error::other);
        let length = phonemes.len();
        let mut inputs = vec![
            (
                node("input")?,
                Tensor::from_data(&[1, length], phonemes).into(),
            ),
            (node("input_lengths")?, Tensor::from([length as i32]).into()),
            (node("scales")?, Tensor::from(scales).into()),
        ];
        // A voice of several speakers uses its first.
        if let Some(speaker) = self.model.find_node("sid") {
            inputs.push((speaker, Tensor::from([0]).into()));
        }
        let options = RunOptions::default().with_thread_pool(Some(self.threads.clone()));
        let frames = self.model.run(inputs, &self.frames, Some(options));
        let frames = frames
            .map_err(io::Error::other)?
            .into_iter()
            .map(Tensor::try_from);
        self.vocoder
            .sound(frames.collect::<Result<_, _>>().map_err(io::Error::other)?)
    }
}
