//! From the encoded sound and the tokens so far to a score for each next token.

use std::{io, ops::Range};

use rayon::prelude::*;

use super::{
    Shape,
    sublayers::{FeedForward, HEAD_WIDTH, Projections, load_norm, load_projection},
    vocabulary::TOKENS,
};
use crate::engines::inference::transformer::{
    LayerNorm, Matrix, QuantisedLinear, Table, Tensors, attend,
};

pub const MOST_TOKENS: usize = 448;

pub struct Decoder {
    embeddings: Table,
    positions: Matrix,
    layers: Vec<Layer>,
    norm: LayerNorm,
    scores: QuantisedLinear,
}

struct Layer {
    to_earlier: Projections,
    to_sound: Projections,
    sound_keys_and_values: QuantisedLinear,
    feed_forward: FeedForward,
}

/// Each layer's keys and values, so that every token is computed once.
pub struct Cache(Vec<LayerCache>);

struct LayerCache {
    /// Queries, keys and values side by side.
    earlier: Matrix,
    /// Keys and values side by side.
    sound: Matrix,
}

impl Cache {
    /// How many tokens it has taken in.
    pub fn length(&self) -> usize {
        self.0[0].earlier.height()
    }

    pub fn forget_last(&mut self, count: usize) {
        let kept = self.length() - count;
        for LayerCache { earlier, .. } in &mut self.0 {
            earlier.values.truncate(kept * earlier.width);
        }
    }
}

impl Decoder {
    pub fn load(tensors: &Tensors, Shape { width, layers }: Shape) -> io::Result<Self> {
        let load_layer =
            |index| Layer::load(tensors, &format!("model.decoder.layers.{index}"), width);
        let embeddings = "model.decoder.embed_tokens";
        let (scores, layers) = rayon::join(
            || QuantisedLinear::load(tensors, &[embeddings.to_owned()], width, TOKENS),
            || {
                (0..layers)
                    .into_par_iter()
                    .map(load_layer)
                    .collect::<io::Result<_>>()
            },
        );
        Ok(Self {
            embeddings: tensors.table(&format!("{embeddings}.weight"), TOKENS, width)?,
            positions: tensors.matrix(
                "model.decoder.embed_positions.weight",
                MOST_TOKENS,
                width,
            )?,
            layers: layers?,
            norm: load_norm(tensors, "model.decoder.layer_norm", width)?,
            scores: scores?,
        })
    }

    pub fn begin(&self, sound: &Matrix) -> Cache {
        let layers = self.layers.par_iter().map(|layer| LayerCache {
            earlier: Matrix::zeros(0, 3 * sound.width),
            sound: layer.sound_keys_and_values.apply(sound.clone()),
        });
        Cache(layers.collect())
    }

    /// Takes in more tokens, up to [`MOST_TOKENS`] in all. Has a row of scores for what may follow
    /// each of the last `scored` of them.
    pub fn step(
        &mut self,
        cache: &mut Cache,
        tokens: &[usize],
        scored: usize,
    ) -> io::Result<Matrix> {
        let start = cache.length();
        let places = start..start + tokens.len();
        let mut rows = self.embeddings.gather(tokens.iter().copied())?;
        rows = rows.plus(&self.positions.copy_rows(places.clone()));
        for (layer, cache) in self.layers.iter().zip(&mut cache.0) {
            rows = layer.apply(rows, places.clone(), cache);
        }
        let last = rows.copy_rows(tokens.len() - scored..tokens.len());
        Ok(self.scores.apply(self.norm.apply(last)))
    }
}

impl Layer {
    fn load(tensors: &Tensors, name: &str, width: usize) -> io::Result<Self> {
        let (to_earlier, to_sound) = (format!("{name}.self_attn"), format!("{name}.encoder_attn"));
        Ok(Self {
            to_earlier: Projections::load(tensors, &to_earlier, &["q", "k", "v"], width)?,
            to_sound: Projections::load(tensors, &to_sound, &["q"], width)?,
            sound_keys_and_values: load_projection(tensors, &to_sound, &["k", "v"], width)?,
            feed_forward: FeedForward::load(tensors, name, width)?,
        })
    }

    fn apply(&self, tokens: Matrix, places: Range<usize>, cache: &mut LayerCache) -> Matrix {
        let LayerCache { earlier, sound } = cache;
        let (width, heads) = (tokens.width, tokens.width / HEAD_WIDTH);
        let part = |index: usize| index * width..(index + 1) * width;

        earlier
            .values
            .extend(self.to_earlier.before(tokens.clone()).values);
        let mut attended = Matrix::zeros(0, width);
        for place in places {
            let query = earlier.block(place..place + 1, part(0));
            let [keys, values] = [1, 2].map(|index| earlier.block(0..place + 1, part(index)));
            attended
                .values
                .extend(attend(query, keys, values, heads).values);
        }
        let tokens = self.to_earlier.after(tokens, attended);

        let queries = self.to_sound.before(tokens.clone());
        let [keys, values] = [0, 1].map(|index| sound.block(0..sound.height(), part(index)));
        let attended = attend(queries.view(), keys, values, heads);
        self.feed_forward
            .apply(self.to_sound.after(tokens, attended))
    }
}
