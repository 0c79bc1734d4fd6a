//! A convolution over time, plain or transposed.

use std::ops::Range;

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::{NdTensor, NdTensorView, prelude::*};

use super::winograd::{MOST_TAPS, RUN, Transforms, combine};
use crate::engines::inference::transformer::Matrix;

/// Runs multiplied at a time, few enough to stay in the processor's cache.
const BLOCK: usize = 60;

/// Part of a signal. It has one row for each moment, and one column for each channel.
#[derive(Clone)]
pub struct Stretch {
    pub start: isize,
    pub rows: Matrix,
}

impl Stretch {
    pub fn empty() -> Self {
        Self {
            start: 0,
            rows: Matrix::zeros(0, 1),
        }
    }

    pub fn at(&self, times: &Range<isize>) -> &[f32] {
        &self.rows.values[self.places(times)]
    }

    pub fn changed(mut self, times: &Range<isize>, change: impl FnOnce(&mut [f32])) -> Self {
        let places = self.places(times);
        change(&mut self.rows.values[places]);
        self
    }

    fn places(&self, times: &Range<isize>) -> Range<usize> {
        let place = |time| (time - self.start) as usize * self.rows.width;
        place(times.start)..place(times.end)
    }
}

/// Each row of its result takes `taps` rows of the input, and holds `stride` rows of the output.
pub struct Convolution {
    transforms: Transforms,
    /// One matrix for each of the transforms' points.
    weights: Vec<PackedBMatrix<f32>>,
    /// A long filter is cut into pieces of [`RUN`] taps, each of which takes the next run.
    pieces: usize,
    bias: Vec<f32>,
    pub inputs: usize,
    pub outputs: usize,
    taps: usize,
    dilation: usize,
    stride: usize,
    /// How many rows of silence come before the input.
    lead: usize,
    /// How many rows are cut from the start of the output.
    crop: usize,
}

impl Convolution {
    /// `kernel` is outputs × inputs × taps. The output is as long as the input.
    pub fn plain(kernel: NdTensorView<f32, 3>, bias: Vec<f32>, dilation: usize) -> Self {
        let kernel = kernel.permuted([2, 1, 0]).to_tensor();
        Self {
            dilation,
            lead: (kernel.size(0) - 1) * dilation / 2,
            ..Self::new(kernel, bias)
        }
    }

    /// `kernel` is inputs × outputs × a multiple of `stride`. The output is `stride` times as long.
    pub fn transposed(kernel: NdTensorView<f32, 3>, bias: Vec<f32>, stride: usize) -> Self {
        let [inputs, outputs, span] = kernel.shape();
        let taps = span / stride;
        let kernel = NdTensor::from_fn([taps, inputs, stride * outputs], |[tap, from, to]| {
            kernel[[from, to % outputs, (taps - 1 - tap) * stride + to / outputs]]
        });
        Self {
            outputs,
            stride,
            lead: taps - 1,
            crop: (span - stride) / 2,
            ..Self::new(kernel, bias.repeat(stride))
        }
    }

    /// `kernel` is taps × inputs × outputs.
    fn new(kernel: NdTensor<f32, 3>, bias: Vec<f32>) -> Self {
        let [taps, inputs, outputs] = kernel.shape();
        let piece_taps = if taps <= MOST_TAPS { taps } else { RUN };
        let (transforms, pieces) = (Transforms::new(piece_taps), taps.div_ceil(piece_taps));
        let (mut kernel, tap_size) = (kernel.into_data(), inputs * outputs);
        kernel.resize(pieces * piece_taps * tap_size, 0.0);
        let weights = transforms.filter.iter().map(|weights| {
            let mut at_point = Matrix::zeros(pieces * inputs, outputs);
            let sums = at_point.values.chunks_exact_mut(tap_size);
            for (sum, piece) in sums.zip(kernel.chunks_exact(piece_taps * tap_size)) {
                combine(sum, weights, piece, tap_size);
            }
            GemmExecutor::<f32>::new().prepack_b(at_point.view())
        });
        Self {
            weights: weights.collect(),
            transforms,
            pieces,
            bias,
            inputs,
            outputs,
            taps,
            dilation: 1,
            stride: 1,
            lead: 0,
            crop: 0,
        }
    }

    pub fn output_length(&self, input_length: isize) -> isize {
        input_length * self.stride as isize
    }

    /// The times of the input that these times of the output depend on.
    pub fn reach(&self, times: &Range<isize>) -> Range<isize> {
        let rows = self.result_rows(times);
        let start = rows.start - self.lead as isize;
        start..start + (rows.len() + (self.taps - 1) * self.dilation) as isize
    }

    /// At least `times` of the output. The input counts as silence outside `known`.
    pub fn apply(&self, input: &Stretch, known: &Range<isize>, times: &Range<isize>) -> Stretch {
        let (rows, reach) = (self.result_rows(times), self.reach(times));
        // A run is every `dilation`th row, so that many sequences of runs are interleaved.
        let run_span = RUN * self.dilation;
        let count = rows.len().div_ceil(run_span) + self.pieces - 1;
        let sequence = |first| (0..count).map(move |run| first + run * run_span);
        let runs = Vec::from_iter((0..self.dilation).flat_map(sequence));

        let known = known.start.max(reach.start)..known.end.min(reach.end);
        let length = (count * RUN + MOST_TAPS) * self.dilation * self.inputs;
        let mut padded = Vec::with_capacity(length);
        padded.resize((known.start - reach.start) as usize * self.inputs, 0.0);
        padded.extend_from_slice(input.at(&known));
        padded.resize(length, 0.0);

        let width = self.bias.len();
        let mut output = Matrix::zeros(rows.len() * self.stride, self.outputs);
        let mut products = vec![0.0; self.weights.len() * BLOCK * width];
        for first in (0..=runs.len() - self.pieces).step_by(BLOCK) {
            let block = &runs[first..runs.len().min(first + BLOCK + self.pieces - 1)];
            self.multiply(&padded, block, &mut products);
            for (index, run) in block[..=block.len() - self.pieces].iter().enumerate() {
                let places = (*run..rows.len()).step_by(self.dilation);
                for (row, weights) in places.zip(&self.transforms.output) {
                    let row = &mut output.values[row * width..][..width];
                    combine(row, weights, &products[index * width..], BLOCK * width);
                }
            }
        }
        Stretch {
            start: rows.start * self.stride as isize - self.crop as isize,
            rows: output,
        }
    }

    /// For each point, fills a block of `products` from the runs that start at these rows.
    fn multiply(&self, input: &[f32], runs: &[usize], products: &mut [f32]) {
        let (inputs, width) = (self.inputs, self.bias.len());
        let (gemm, height) = (GemmExecutor::<f32>::new(), runs.len() + 1 - self.pieces);
        let mut at_point = vec![0.0; runs.len() * inputs];
        for (point, product) in products.chunks_exact_mut(BLOCK * width).enumerate() {
            let weights = &self.transforms.input[point];
            for (row, run) in at_point.chunks_exact_mut(inputs).zip(runs) {
                combine(row, weights, &input[run * inputs..], self.dilation * inputs);
            }
            // The rows overlap, so that each holds a run for every piece.
            let shape = [height, self.pieces * inputs];
            let left = NdTensorView::from_slice_with_strides(shape, &at_point, [inputs, 1]);
            let left = GemmInputA::Unpacked(left.expect("the last row ends with the last run"));
            let options = GemmOptions {
                bias: (point == 0).then_some(BiasVector::Row(&self.bias)),
                ..Default::default()
            };
            let right = GemmInputB::Packed(&self.weights[point]);
            gemm.gemm(&mut product[..height * width], left, right, options)
                .expect("shapes are checked on loading");
        }
    }

    fn result_rows(&self, times: &Range<isize>) -> Range<isize> {
        let row = |time| (time + self.crop as isize) / self.stride as isize;
        row(times.start)..row(times.end - 1) + 1
    }
}
