//! The parts that the encoder's and the decoder's layers share.

use std::io;

use rten_vecmath::Gelu;

use crate::engines::inference::transformer::{LayerNorm, Matrix, QuantisedLinear, Tensors};

pub const HEAD_WIDTH: usize = 64;

pub fn load_norm(tensors: &Tensors, name: &str, width: usize) -> io::Result<LayerNorm> {
    LayerNorm::load(tensors, name, width, 1e-5)
}

/// What stands before and after attention itself.
pub struct Projections {
    norm: LayerNorm,
    inward: QuantisedLinear,
    outward: QuantisedLinear,
}

impl Projections {
    /// `parts` names which of query, key and value come from the tokens.
    pub fn load(tensors: &Tensors, name: &str, parts: &[&str], width: usize) -> io::Result<Self> {
        Ok(Self {
            norm: load_norm(tensors, &format!("{name}_layer_norm"), width)?,
            inward: load_projection(tensors, name, parts, width)?,
            outward: load_projection(tensors, name, &["out"], width)?,
        })
    }

    pub fn before(&self, tokens: Matrix) -> Matrix {
        self.inward.apply(self.norm.apply(tokens))
    }

    pub fn after(&self, tokens: Matrix, attended: Matrix) -> Matrix {
        tokens.plus(&self.outward.apply(attended))
    }
}

pub fn load_projection(
    tensors: &Tensors,
    name: &str,
    parts: &[&str],
    width: usize,
) -> io::Result<QuantisedLinear> {
    let names: Vec<_> = parts
        .iter()
        .map(|part| format!("{name}.{part}_proj"))
        .collect();
    QuantisedLinear::load(tensors, &names, width, width)
}

pub struct FeedForward {
    norm: LayerNorm,
    widen: QuantisedLinear,
    narrow: QuantisedLinear,
}

impl FeedForward {
    pub fn load(tensors: &Tensors, layer: &str, width: usize) -> io::Result<Self> {
        Ok(Self {
            norm: load_norm(tensors, &format!("{layer}.final_layer_norm"), width)?,
            widen: QuantisedLinear::load(tensors, &[format!("{layer}.fc1")], width, 4 * width)?,
            narrow: QuantisedLinear::load(tensors, &[format!("{layer}.fc2")], 4 * width, width)?,
        })
    }

    pub fn apply(&self, tokens: Matrix) -> Matrix {
        let widened = self.widen.apply(self.norm.apply(tokens.clone()));
        tokens.plus(&self.narrow.apply(widened.activate(Gelu {})))
    }
}
