//! The stack of layers, which has the same shape in both towers.

use std::io;

use rayon::prelude::*;
use rten_vecmath::ApproxGelu;

use crate::engines::inference::transformer::{
    LayerNorm, Matrix, QuantisedLinear, Tensors, self_attend,
};

pub const WIDTH: usize = super::PICTURE_DIMENSIONS;
pub const INNER_WIDTH: usize = 3072;
pub const HEADS: usize = 12;
const LAYERS: usize = 12;

pub fn load_norm(tensors: &Tensors, name: &str) -> io::Result<LayerNorm> {
    LayerNorm::load(tensors, name, WIDTH, 1e-6)
}

pub struct Encoder(Vec<Layer>);

impl Encoder {
    pub fn load(tensors: &Tensors, tower: &str) -> io::Result<Self> {
        let load_layer = |index| Layer::load(tensors, &format!("{tower}.encoder.layers.{index}"));
        (0..LAYERS)
            .into_par_iter()
            .map(load_layer)
            .collect::<io::Result<_>>()
            .map(Self)
    }

    pub fn apply(&self, tokens: Matrix) -> Matrix {
        self.0
            .iter()
            .fold(tokens, |tokens, layer| layer.apply(tokens))
    }
}

struct Layer {
    before_attention: LayerNorm,
    into_attention: QuantisedLinear,
    out_of_attention: QuantisedLinear,
    before_widening: LayerNorm,
    widen: QuantisedLinear,
    narrow: QuantisedLinear,
}

impl Layer {
    fn load(tensors: &Tensors, name: &str) -> io::Result<Self> {
        let part = |part: &str| format!("{name}.{part}");
        let projections = ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"].map(part);
        Ok(Self {
            before_attention: load_norm(tensors, &part("layer_norm1"))?,
            into_attention: QuantisedLinear::load(tensors, &projections, WIDTH, WIDTH)?,
            out_of_attention: QuantisedLinear::load(
                tensors,
                &[part("self_attn.out_proj")],
                WIDTH,
                WIDTH,
            )?,
            before_widening: load_norm(tensors, &part("layer_norm2"))?,
            widen: QuantisedLinear::load(tensors, &[part("mlp.fc1")], WIDTH, INNER_WIDTH)?,
            narrow: QuantisedLinear::load(tensors, &[part("mlp.fc2")], INNER_WIDTH, WIDTH)?,
        })
    }

    fn apply(&self, tokens: Matrix) -> Matrix {
        let height = tokens.height();
        let projected = Matrix::in_shares(height, |rows| {
            self.into_attention
                .apply(self.before_attention.apply(tokens.copy_rows(rows)))
        });
        let attended = self_attend(&projected, 0..height, HEADS);
        Matrix::in_shares(height, |rows| {
            let tokens = tokens
                .copy_rows(rows.clone())
                .plus(&self.out_of_attention.apply(attended.copy_rows(rows)));
            let widened = self.widen.apply(self.before_widening.apply(tokens.clone()));
            tokens.plus(&self.narrow.apply(widened.activate(ApproxGelu {})))
        })
    }
}
