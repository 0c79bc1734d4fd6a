//! A linear layer at full precision, for the first and last steps, where it is cheap and errors
//! show most.

use std::io;

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::{NdTensorView, prelude::*};

use super::{Matrix, Tensors};

pub struct Linear {
    /// One row an output.
    pub weights: Matrix,
    pub bias: Vec<f32>,
}

impl Linear {
    pub fn load(tensors: &Tensors, name: &str, inputs: usize, outputs: usize) -> io::Result<Self> {
        Ok(Self {
            weights: tensors.matrix(&format!("{name}.weight"), outputs, inputs)?,
            bias: tensors.vector(&format!("{name}.bias"), outputs)?,
        })
    }

    pub fn apply(&self, tokens: &Matrix) -> Matrix {
        let options = GemmOptions {
            bias: Some(BiasVector::Row(&self.bias)),
            ..Default::default()
        };
        multiply(tokens.view(), self.weights.view().transposed(), options)
    }
}

pub fn multiply(
    left: NdTensorView<f32, 2>,
    right: NdTensorView<f32, 2>,
    options: GemmOptions<f32, f32, f32>,
) -> Matrix {
    let mut product = Matrix::zeros(left.size(0), right.size(1));
    GemmExecutor::<f32>::new()
        .gemm(
            &mut product.values,
            GemmInputA::Unpacked(left),
            GemmInputB::Unpacked(right),
            options,
        )
        .expect("shapes are checked on loading");
    product
}
