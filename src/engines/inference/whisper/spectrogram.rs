//! Sound as Whisper sees it: the loudness of 80 mel bands, a hundred times a second.

use std::f32::consts::TAU;

use realfft::RealFftPlanner;

use super::WHISPER_RATE;
use crate::engines::inference::transformer::{Linear, Matrix};

pub const BANDS: usize = 80;
pub const HOP: usize = 160;
const WINDOW: usize = 400;
const BINS: usize = WINDOW / 2 + 1;
/// In powers of ten below the loudest value.
const DEPTH: f32 = 8.0;

/// One row a frame. Frames past the end of the sound are silence.
pub fn log_mel(samples: &[f32], frames: usize) -> Matrix {
    let fft = RealFftPlanner::new().plan_fft_forward(WINDOW);
    let (mut windowed, mut spectrum) = (fft.make_input_vec(), fft.make_output_vec());
    let hann = |index| 0.5 - 0.5 * (TAU * index as f32 / WINDOW as f32).cos();
    let hann: Vec<f32> = (0..WINDOW).map(hann).collect();

    let mut power = Matrix::zeros(frames, BINS);
    let rows = power.values.chunks_exact_mut(BINS);
    for (row, centre) in rows.zip((0..samples.len() + WINDOW / 2).step_by(HOP)) {
        for (index, (value, weight)) in windowed.iter_mut().zip(&hann).enumerate() {
            // Mirrored before the start.
            let sample = samples.get((centre + index).abs_diff(WINDOW / 2));
            *value = sample.map_or(0.0, |sample| sample * weight);
        }
        fft.process(&mut windowed, &mut spectrum)
            .expect("the buffers are the plan's own");
        for (value, bin) in row.iter_mut().zip(&spectrum) {
            *value = bin.norm_sqr();
        }
    }

    let mut bands = filters().apply(&power);
    let values = &mut bands.values;
    values
        .iter_mut()
        .for_each(|value| *value = value.max(1e-10).log10());
    let floor = values.iter().copied().fold(f32::MIN, f32::max) - DEPTH;
    values
        .iter_mut()
        .for_each(|value| *value = value.max(floor) / 4.0 + 1.0);
    bands
}

/// Triangles of equal area on Slaney's scale, which is linear up to 1 kHz, or 15 mels.
fn filters() -> Linear {
    let (highest, growth) = (WHISPER_RATE as f32 / 2.0, 6.4f32.ln() / 27.0);
    let highest_mel = 15.0 + (highest / 1000.0).ln() / growth;
    let edge = |index: usize| match highest_mel * index as f32 / (BANDS + 1) as f32 {
        mel @ ..15.0 => mel * 1000.0 / 15.0,
        mel => 1000.0 * ((mel - 15.0) * growth).exp(),
    };
    let weights = (0..BANDS).flat_map(|band| {
        let [low, middle, high] = [band, band + 1, band + 2].map(edge);
        (0..BINS).map(move |bin| {
            let hertz = highest * bin as f32 / (BINS - 1) as f32;
            let height = f32::min(
                (hertz - low) / (middle - low),
                (high - hertz) / (high - middle),
            );
            height.max(0.0) * 2.0 / (high - low)
        })
    });
    Linear {
        weights: Matrix {
            values: weights.collect(),
            width: BINS,
        },
        bias: vec![0.0; BANDS],
    }
}
