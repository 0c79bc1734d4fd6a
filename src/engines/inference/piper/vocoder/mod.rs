//! The end of a voice's graph, which turns frames into samples.
//!
//! It is most of the work, and consists of narrow convolutions over long signals, which
//! rten is slow at. Here each thread takes a short tile of the sound through all of the steps, so
//! the signals stay in the processor's cache.

mod convolution;
mod operation;
#[cfg(test)]
mod tests;
mod winograd;

use std::{io, mem, ops::Range};

use rayon::prelude::*;
use rten_onnx::onnx::GraphProto;
use rten_simd::SimdUnaryOp;
use rten_tensor::{Tensor, prelude::*};
use rten_vecmath::{LeakyRelu, Tanh};

use self::{
    convolution::Stretch,
    operation::{Constants, Operation},
};
use crate::engines::inference::transformer::Matrix;

/// The most samples in a tile. Each tile repeats a little of its neighbours' work.
const TILE: usize = 8192;

/// Signals are numbered backwards from the sound, which is 0.
pub struct Vocoder {
    /// The last step comes first.
    steps: Vec<Step>,
    /// The number and the name of each signal that the rest of the graph must make.
    inputs: Vec<(usize, String)>,
    signals: usize,
}

struct Step {
    operation: Operation,
    sources: Vec<usize>,
    target: usize,
    /// Later steps use only the signals below this number.
    still_needed: usize,
}

impl Vocoder {
    /// Goes back from `output` for as long as it meets an [`Operation`].
    pub fn of(graph: &GraphProto, output: &str) -> Self {
        let (constants, mut names, mut steps) = (Constants::of(graph), vec![output], Vec::new());
        for node in graph.node.iter().rev() {
            let Some(target) = names.iter().position(|name| node.output == [*name]) else {
                continue;
            };
            if let (Some("Unsqueeze"), [sound, ..], 0) =
                (node.op_type.as_deref(), &node.input[..], target)
            {
                names[0] = sound;
            } else if let Some((operation, sources)) = Operation::of(node, &constants) {
                let still_needed = names.len();
                let sources = sources.iter().map(|source| {
                    names
                        .iter()
                        .position(|name| name == source)
                        .unwrap_or_else(|| {
                            names.push(source);
                            names.len() - 1
                        })
                });
                steps.push(Step {
                    operation,
                    sources: sources.collect(),
                    target,
                    still_needed,
                });
            }
        }
        let inputs = names.iter().map(|name| name.to_string()).enumerate();
        let inputs = inputs.filter(|(signal, _)| steps.iter().all(|step| step.target != *signal));
        Self {
            inputs: inputs.collect(),
            signals: names.len(),
            steps,
        }
    }

    pub fn input_names(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().map(|(_, name)| name.as_str())
    }

    /// `inputs` are in the order of [`Self::input_names`], and their last axis is time.
    pub fn sound(&self, inputs: Vec<Tensor>) -> io::Result<Vec<f32>> {
        let inputs: Option<Vec<_>> = inputs.into_iter().map(by_time).collect();
        let lengths = inputs.as_ref().and_then(|inputs| self.lengths(inputs));
        let (inputs, lengths) = (inputs.zip(lengths))
            .ok_or_else(|| io::Error::other("the shapes in its graph do not fit together"))?;
        let length = lengths[0] as usize;
        let count = length
            .div_ceil(TILE)
            .next_multiple_of(rayon::current_num_threads())
            .min(length);
        let edge = |tile| (length * tile / count) as isize;
        let tiles = (0..count).into_par_iter();
        let tiles = tiles.map(|tile| self.tile(&inputs, &lengths, edge(tile)..edge(tile + 1)));
        Ok(tiles.collect::<Vec<_>>().concat())
    }

    /// Each signal's whole length. `None` if a step cannot take its sources.
    fn lengths(&self, inputs: &[Matrix]) -> Option<Vec<isize>> {
        let mut shapes = vec![(0, 0); self.signals];
        for ((signal, _), input) in self.inputs.iter().zip(inputs) {
            shapes[*signal] = (input.height() as isize, input.width);
        }
        for step in self.steps.iter().rev() {
            let (length, width) = shapes[step.sources[0]];
            shapes[step.target] = match &step.operation {
                Operation::Convolve(it) => {
                    (width == it.inputs).then_some((it.output_length(length), it.outputs))?
                }
                // A speaker's identity is one row, which is added at every moment.
                Operation::Add => [(length, width), (1, width)]
                    .contains(&shapes[step.sources[1]])
                    .then_some((length, width))?,
                _ => (length, width),
            };
        }
        Some(shapes.into_iter().map(|(length, _)| length).collect())
    }

    /// The times of each signal that these times of the sound depend on.
    fn needs(&self, lengths: &[isize], times: Range<isize>) -> Vec<Range<isize>> {
        let mut needs = Vec::from_iter(lengths.iter().map(|&length| length..0));
        needs[0] = times;
        for step in &self.steps {
            let reach = match &step.operation {
                Operation::Convolve(convolution) => convolution.reach(&needs[step.target]),
                _ => needs[step.target].clone(),
            };
            for &source in &step.sources {
                let (need, length) = (&mut needs[source], lengths[source]);
                need.start = need.start.min(reach.start).clamp(0, length - 1);
                need.end = need.end.max(reach.end).min(length);
            }
        }
        needs
    }

    fn tile(&self, inputs: &[Matrix], lengths: &[isize], times: Range<isize>) -> Vec<f32> {
        let needs = self.needs(lengths, times.clone());
        let mut signals = vec![Stretch::empty(); self.signals];
        for ((signal, _), input) in self.inputs.iter().zip(inputs) {
            let Range { start, end } = needs[*signal];
            let rows = input.copy_rows(start as usize..end as usize);
            signals[*signal] = Stretch { start, rows };
        }
        for step in self.steps.iter().rev() {
            let (source, times) = (step.sources[0], &needs[step.target]);
            let is_spent = source >= step.still_needed && !step.sources[1..].contains(&source);
            let mut input = || match is_spent {
                true => mem::replace(&mut signals[source], Stretch::empty()),
                false => signals[source].clone(),
            };
            signals[step.target] = match &step.operation {
                Operation::Convolve(it) => it.apply(&signals[source], &needs[source], times),
                Operation::LeakyRelu(alpha) => {
                    input().changed(times, |values| LeakyRelu { alpha: *alpha }.map_mut(values))
                }
                Operation::Tanh => input().changed(times, |values| Tanh {}.map_mut(values)),
                Operation::Divide(divisor) => input().changed(times, |values| {
                    values.iter_mut().for_each(|it| *it /= divisor)
                }),
                Operation::Add => {
                    let other = step.sources[1];
                    let its_times = if lengths[other] == 1 { &(0..1) } else { times };
                    input().changed(times, |values| add(values, signals[other].at(its_times)))
                }
            };
            signals.truncate(step.still_needed);
        }
        signals[0].at(&times).to_vec()
    }
}

/// `None` if it is empty.
fn by_time(signal: Tensor) -> Option<Matrix> {
    let length = *signal.shape().last().filter(|_| !signal.is_empty())?;
    let width = signal.len() / length;
    Some(Matrix {
        values: signal.reshaped([width, length]).transposed().to_vec(),
        width,
    })
}

/// `addends` are repeated if they are fewer.
fn add(values: &mut [f32], addends: &[f32]) {
    for values in values.chunks_exact_mut(addends.len()) {
        // An iterator is several times slower in the unoptimised build that the tests run.
        let mut at = 0;
        while at < addends.len() {
            values[at] += addends[at];
            at += 1;
        }
    }
}
