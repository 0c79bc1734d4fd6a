//! From sound to one vector for each 20 ms of it.

use std::io;

use rayon::prelude::*;
use rten_vecmath::Gelu;

use super::{
    Shape,
    spectrogram::{self, BANDS, HOP},
    sublayers::{FeedForward, HEAD_WIDTH, Projections, load_norm},
};
use crate::{
    base::worker,
    engines::inference::transformer::{LayerNorm, Linear, Matrix, Tensors, self_attend},
};

/// Thirty seconds, which is what the model was trained on.
pub const ALL_POSITIONS: usize = 1500;
pub const SAMPLES_A_POSITION: usize = 2 * HOP;
const KERNEL: usize = 3;

pub struct Encoder {
    convolutions: [Linear; 2],
    positions: Matrix,
    layers: Vec<(Projections, FeedForward)>,
    norm: LayerNorm,
}

impl Encoder {
    pub fn load(tensors: &Tensors, Shape { width, layers }: Shape) -> io::Result<Self> {
        let load_layer = |index| {
            let layer = format!("model.encoder.layers.{index}");
            let attention = format!("{layer}.self_attn");
            Ok((
                Projections::load(tensors, &attention, &["q", "k", "v"], width)?,
                FeedForward::load(tensors, &layer, width)?,
            ))
        };
        let positions = "model.encoder.embed_positions.weight";
        Ok(Self {
            convolutions: [
                Linear::load(tensors, "model.encoder.conv1", BANDS * KERNEL, width)?,
                Linear::load(tensors, "model.encoder.conv2", width * KERNEL, width)?,
            ],
            positions: tensors.matrix(positions, ALL_POSITIONS, width)?,
            layers: (0..layers)
                .into_par_iter()
                .map(load_layer)
                .collect::<io::Result<_>>()?,
            norm: load_norm(tensors, "model.encoder.layer_norm", width)?,
        })
    }

    /// The sound is padded with silence to `height` positions.
    pub fn apply(&self, samples: &[f32], height: usize) -> io::Result<Matrix> {
        let mut tokens = spectrogram::log_mel(samples, 2 * height);
        for (convolution, stride) in self.convolutions.iter().zip([1, 2]) {
            tokens = convolution
                .apply(&with_neighbours(&tokens, stride))
                .activate(Gelu {});
        }
        tokens = tokens.plus(&self.positions.copy_rows(0..height));
        for (attention, feed_forward) in &self.layers {
            worker::ensure_wanted()?;
            let projected =
                Matrix::in_shares(height, |rows| attention.before(tokens.copy_rows(rows)));
            let attended = self_attend(&projected, 0..height, tokens.width / HEAD_WIDTH);
            tokens = Matrix::in_shares(height, |rows| {
                let attended = attended.copy_rows(rows.clone());
                feed_forward.apply(attention.after(tokens.copy_rows(rows), attended))
            });
        }
        Ok(self.norm.apply(tokens))
    }
}

/// Every `stride`th row, with each value between its neighbours in time. A convolution is then a
/// linear layer.
fn with_neighbours(rows: &Matrix, stride: usize) -> Matrix {
    let mut spread = Matrix::zeros(rows.height() / stride, rows.width * KERNEL);
    spread.par_rows_mut().enumerate().for_each(|(index, row)| {
        for tap in 0..KERNEL {
            let source = (index * stride + tap).checked_sub(1);
            if let Some(source) = source.filter(|&source| source < rows.height()) {
                let places = row[tap..].iter_mut().step_by(KERNEL);
                places
                    .zip(rows.row(source))
                    .for_each(|(place, value)| *place = *value);
            }
        }
    });
    spread
}
