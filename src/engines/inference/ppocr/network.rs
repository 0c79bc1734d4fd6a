//! Runs one of the two graphs on a grey picture.

use std::{io, path::Path, sync::Arc};

use image::GrayImage;
use rten::{Model, RunOptions, ThreadPool};
use rten_tensor::Tensor;

pub struct Network {
    model: Model,
    threads: Arc<ThreadPool>,
    /// The mean and the deviation of each colour in the pictures that it was trained on.
    colours: [(f32, f32); 3],
}

impl Network {
    pub fn load(
        path: &Path,
        colours: [(f32, f32); 3],
        threads: &Arc<ThreadPool>,
    ) -> io::Result<Self> {
        Ok(Self {
            model: Model::load_file(path).map_err(io::Error::other)?,
            threads: Arc::clone(threads),
            colours,
        })
    }

    pub fn run(&self, grey: &GrayImage) -> io::Result<Vec<f32>> {
        let mut planes = Vec::with_capacity(3 * grey.len());
        for (mean, deviation) in self.colours {
            let scaled = |&pixel: &u8| (pixel as f32 / 255.0 - mean) / deviation;
            planes.extend(grey.iter().map(scaled));
        }
        let shape = [1, 3, grey.height() as usize, grey.width() as usize];
        let options = RunOptions::default().with_thread_pool(Some(Arc::clone(&self.threads)));
        let input = Tensor::from_data(&shape, planes);
        let output = self.model.run_one(input.into(), Some(options));
        let output = Tensor::<f32>::try_from(output.map_err(io::Error::other)?);
        Ok(output.map_err(io::Error::other)?.into_data())
    }
}
