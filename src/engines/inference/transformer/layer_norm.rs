//! Layer normalisation.

use std::io;

use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::{Matrix, Tensors};

pub struct LayerNorm {
    gain: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl LayerNorm {
    pub fn load(tensors: &Tensors, name: &str, width: usize, epsilon: f32) -> io::Result<Self> {
        Ok(Self {
            gain: tensors.vector(&format!("{name}.weight"), width)?,
            bias: tensors.vector(&format!("{name}.bias"), width)?,
            epsilon,
        })
    }

    pub fn apply(&self, mut tokens: Matrix) -> Matrix {
        let width = tokens.width as f32;
        tokens.par_rows_mut().for_each(|row| {
            let mean = Sum::new(row).dispatch() / width;
            let variance = SumSquareSub::new(row, mean).dispatch() / width;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.gain),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        });
        tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_standardised_then_scaled_and_shifted() {
        let norm = LayerNorm {
            gain: vec![2.0, 3.0],
            bias: vec![10.0, 20.0],
            epsilon: 0.0,
        };
        let rows = Matrix {
            values: vec![1.0, 5.0, 8.0, 0.0],
            width: 2,
        };
        assert_eq!(norm.apply(rows).values, [8.0, 23.0, 12.0, 17.0]);
    }
}
