//! The BERT network behind E5.

use std::{io, ops::Range};

use rayon::prelude::*;
use rten_vecmath::Gelu;

use super::tokenizer::{MAX_TOKENS, Tokenizer};
use crate::engines::inference::{
    transformer::{LayerNorm, Matrix, QuantisedLinear, Table, Tensors, self_attend, unit_length},
    weights::ModelFiles,
};

const WIDTH: usize = super::SENTENCE_DIMENSIONS;
const INNER_WIDTH: usize = 1536;
const HEADS: usize = 12;
const LAYERS: usize = 12;
const VOCABULARY: usize = 30_522;
const EPSILON: f32 = 1e-12;

pub struct SentenceEncoder {
    tokenizer: Tokenizer,
    pieces: Table,
    /// With the first segment's embedding added, since no text has a second.
    positions: Matrix,
    before_layers: LayerNorm,
    layers: Vec<Layer>,
}

impl SentenceEncoder {
    pub fn load(files: &ModelFiles) -> io::Result<Self> {
        let tensors = &Tensors::open(&files.tensors)?;
        let segments = tensors
            .table("embeddings.token_type_embeddings.weight", 2, WIDTH)?
            .gather([0; MAX_TOKENS])?;
        let load_layer = |index| Layer::load(tensors, &format!("encoder.layer.{index}"));
        Ok(Self {
            tokenizer: Tokenizer::load(&files.vocabulary)?,
            pieces: tensors.table("embeddings.word_embeddings.weight", VOCABULARY, WIDTH)?,
            positions: tensors
                .matrix("embeddings.position_embeddings.weight", MAX_TOKENS, WIDTH)?
                .plus(&segments),
            before_layers: LayerNorm::load(tensors, "embeddings.LayerNorm", WIDTH, EPSILON)?,
            layers: (0..LAYERS)
                .into_par_iter()
                .map(load_layer)
                .collect::<io::Result<_>>()?,
        })
    }

    /// Each thread takes its own texts through all the layers, so that none waits for another.
    pub fn embed(&mut self, texts: &[String]) -> io::Result<Vec<Vec<f32>>> {
        let texts: Vec<Matrix> = (texts.iter())
            .map(|text| self.pieces.gather(self.tokenizer.encode(text)))
            .collect::<io::Result<_>>()?;
        let share = texts.len().div_ceil(rayon::current_num_threads()).max(1);
        Ok(texts
            .par_chunks(share)
            .flat_map_iter(|texts| self.embed_together(texts))
            .collect())
    }

    /// The texts' tokens are stacked without padding: only attention needs to know where each text
    /// ends.
    fn embed_together(&self, texts: &[Matrix]) -> Vec<Vec<f32>> {
        let mut tokens = Matrix::zeros(0, WIDTH);
        let mut spans = Vec::new();
        for pieces in texts {
            spans.push(tokens.height()..tokens.height() + pieces.height());
            let placed = pieces
                .values
                .iter()
                .zip(&self.positions.values)
                .map(|(piece, position)| piece + position);
            tokens.values.extend(placed);
        }
        let tokens = self
            .layers
            .iter()
            .fold(self.before_layers.apply(tokens), |tokens, layer| {
                layer.apply(tokens, &spans)
            });
        spans
            .into_iter()
            .map(|span| mean_direction(&tokens, span))
            .collect()
    }
}

fn mean_direction(tokens: &Matrix, span: Range<usize>) -> Vec<f32> {
    let mut sum = vec![0.0; tokens.width];
    for row in span {
        sum.iter_mut()
            .zip(tokens.row(row))
            .for_each(|(sum, value)| *sum += value);
    }
    unit_length(sum)
}

struct Layer {
    into_attention: QuantisedLinear,
    out_of_attention: QuantisedLinear,
    after_attention: LayerNorm,
    widen: QuantisedLinear,
    narrow: QuantisedLinear,
    after_narrowing: LayerNorm,
}

impl Layer {
    fn load(tensors: &Tensors, name: &str) -> io::Result<Self> {
        let part = |part: &str| format!("{name}.{part}");
        let projections = [
            "attention.self.query",
            "attention.self.key",
            "attention.self.value",
        ]
        .map(part);
        Ok(Self {
            into_attention: QuantisedLinear::load(tensors, &projections, WIDTH, WIDTH)?,
            out_of_attention: QuantisedLinear::load(
                tensors,
                &[part("attention.output.dense")],
                WIDTH,
                WIDTH,
            )?,
            after_attention: LayerNorm::load(
                tensors,
                &part("attention.output.LayerNorm"),
                WIDTH,
                EPSILON,
            )?,
            widen: QuantisedLinear::load(
                tensors,
                &[part("intermediate.dense")],
                WIDTH,
                INNER_WIDTH,
            )?,
            narrow: QuantisedLinear::load(tensors, &[part("output.dense")], INNER_WIDTH, WIDTH)?,
            after_narrowing: LayerNorm::load(tensors, &part("output.LayerNorm"), WIDTH, EPSILON)?,
        })
    }

    fn apply(&self, tokens: Matrix, spans: &[Range<usize>]) -> Matrix {
        let projected = self.into_attention.apply(tokens.clone());
        let mut attended = Matrix::zeros(0, WIDTH);
        for span in spans {
            let answers = self_attend(&projected, span.clone(), HEADS);
            attended.values.extend(answers.values);
        }
        let tokens = tokens.plus(&self.out_of_attention.apply(attended));
        let tokens = self.after_attention.apply(tokens);
        let widened = self.widen.apply(tokens.clone()).activate(Gelu {});
        self.after_narrowing
            .apply(tokens.plus(&self.narrow.apply(widened)))
    }
}
