//! Runs a voice's graph.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rten::{Model, RunOptions, ThreadPool};
use rten_tensor::Tensor;

use super::Utterance;

pub struct Synthesiser {
    pub path: PathBuf,
    model: Model,
    threads: Arc<ThreadPool>,
}

impl Synthesiser {
    pub fn load(path: &Path) -> io::Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            model: Model::load_file(path).map_err(io::Error::other)?,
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
        let outputs = self.model.run_n(inputs, [node("output")?], Some(options));
        let [sound] = outputs.map_err(io::Error::other)?;
        let sound = Tensor::<f32>::try_from(sound).map_err(io::Error::other)?;
        Ok(sound.into_data())
    }
}
