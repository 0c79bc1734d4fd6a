//! The text tower.

use std::io;

use super::{
    encoder::{Encoder, WIDTH, load_norm},
    tokenizer::{TOKENS, Tokenizer},
};
use crate::engines::inference::{
    transformer::{LayerNorm, Linear, Matrix, Table, Tensors, unit_length},
    weights::ModelFiles,
};

const VOCABULARY: usize = 32_000;

pub struct TextTower {
    tokenizer: Tokenizer,
    pieces: Table,
    positions: Matrix,
    encoder: Encoder,
    after_encoder: LayerNorm,
    head: Linear,
}

impl TextTower {
    pub fn load(files: &ModelFiles) -> io::Result<Self> {
        let tensors = &Tensors::open(&files.tensors)?;
        let (tokenizer, encoder) = rayon::join(
            || Tokenizer::load(&files.vocabulary),
            || Encoder::load(tensors, "text_model"),
        );
        Ok(Self {
            tokenizer: tokenizer?,
            pieces: tensors.table(
                "text_model.embeddings.token_embedding.weight",
                VOCABULARY,
                WIDTH,
            )?,
            positions: tensors.matrix(
                "text_model.embeddings.position_embedding.weight",
                TOKENS,
                WIDTH,
            )?,
            encoder: encoder?,
            after_encoder: load_norm(tensors, "text_model.final_layer_norm")?,
            head: Linear::load(tensors, "text_model.head", WIDTH, WIDTH)?,
        })
    }

    /// The model was trained to attend to its padding and to answer in the last position, so none
    /// can be skipped.
    pub fn embed(&mut self, text: &str) -> io::Result<Vec<f32>> {
        let tokens = self
            .pieces
            .gather(self.tokenizer.encode(text))?
            .plus(&self.positions);
        let last = self.encoder.apply(tokens).copy_rows(TOKENS - 1..TOKENS);
        Ok(unit_length(
            self.head.apply(&self.after_encoder.apply(last)).values,
        ))
    }
}
