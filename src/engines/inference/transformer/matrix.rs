//! Activations: one row a token.

use std::ops::Range;

use rayon::prelude::*;
use rten_simd::SimdUnaryOp;
use rten_tensor::NdTensorView;

/// Fewer rows than this are not worth waking another thread for.
pub const ROWS_PER_TASK: usize = 16;
/// Each share reads all the weights, which too few rows would not repay.
const ROWS_PER_SHARE: usize = 32;

#[derive(Clone)]
pub struct Matrix {
    pub values: Vec<f32>,
    pub width: usize,
}

impl Matrix {
    pub fn zeros(height: usize, width: usize) -> Self {
        Self {
            values: vec![0.0; height * width],
            width,
        }
    }

    pub fn height(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    pub fn par_rows_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        self.values
            .par_chunks_exact_mut(self.width)
            .with_min_len(ROWS_PER_TASK)
    }

    pub fn view(&self) -> NdTensorView<'_, f32, 2> {
        NdTensorView::from_data([self.height(), self.width], self.values.as_slice())
    }

    pub fn block(&self, rows: Range<usize>, columns: Range<usize>) -> NdTensorView<'_, f32, 2> {
        self.view().slice((rows, columns))
    }

    pub fn copy_rows(&self, rows: Range<usize>) -> Self {
        Self {
            values: self.values[rows.start * self.width..rows.end * self.width].to_vec(),
            width: self.width,
        }
    }

    /// Stacks what `work` makes of each thread's share of the rows. For steps that treat each token
    /// alone, this beats sharing out every step, since the threads need not wait for each other in
    /// between.
    pub fn in_shares(height: usize, work: impl Fn(Range<usize>) -> Self + Sync) -> Self {
        let count = rayon::current_num_threads()
            .min(height / ROWS_PER_SHARE)
            .max(1);
        let rows = |share: usize| height * share / count..height * (share + 1) / count;
        let shares: Vec<Self> = (0..count)
            .into_par_iter()
            .map(|share| work(rows(share)))
            .collect();
        let values: Vec<&[f32]> = shares.iter().map(|share| share.values.as_slice()).collect();
        Self {
            values: values.concat(),
            width: shares[0].width,
        }
    }

    pub fn plus(mut self, other: &Self) -> Self {
        assert_eq!(self.values.len(), other.values.len());
        self.values
            .iter_mut()
            .zip(&other.values)
            .for_each(|(value, addend)| *value += addend);
        self
    }

    pub fn activate(mut self, function: impl SimdUnaryOp<f32> + Sync) -> Self {
        self.par_rows_mut().for_each(|row| function.map_mut(row));
        self
    }
}

pub fn unit_length(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}
