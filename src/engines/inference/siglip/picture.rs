//! The picture tower.

use std::{io, path::Path};

use rten_vecmath::ApproxGelu;

use super::{
    PICTURE_BYTES, PICTURE_SIDE,
    encoder::{Encoder, HEADS, INNER_WIDTH, WIDTH, load_norm},
};
use crate::engines::inference::transformer::{
    LayerNorm, Linear, Matrix, QuantisedLinear, Tensors, attend, unit_length,
};

const SIDE: usize = PICTURE_SIDE as usize;
const PATCH_SIDE: usize = 16;
const PATCHES_ACROSS: usize = SIDE / PATCH_SIDE;
const PATCHES: usize = PATCHES_ACROSS * PATCHES_ACROSS;
const PATCH_VALUES: usize = 3 * PATCH_SIDE * PATCH_SIDE;

pub struct PictureTower {
    embed_patches: Linear,
    positions: Matrix,
    encoder: Encoder,
    after_encoder: LayerNorm,
    pooling: Pooling,
}

impl PictureTower {
    pub fn load(tensors: &Path) -> io::Result<Self> {
        let tensors = &Tensors::open(tensors)?;
        Ok(Self {
            embed_patches: Linear::load(
                tensors,
                "vision_model.embeddings.patch_embedding",
                PATCH_VALUES,
                WIDTH,
            )?,
            positions: tensors.matrix(
                "vision_model.embeddings.position_embedding.weight",
                PATCHES,
                WIDTH,
            )?,
            encoder: Encoder::load(tensors, "vision_model")?,
            after_encoder: load_norm(tensors, "vision_model.post_layernorm")?,
            pooling: Pooling::load(tensors)?,
        })
    }

    pub fn embed(&self, rgb: &[u8; PICTURE_BYTES]) -> Vec<f32> {
        let tokens = self
            .embed_patches
            .apply(&patches(rgb))
            .plus(&self.positions);
        let tokens = self.after_encoder.apply(self.encoder.apply(tokens));
        unit_length(self.pooling.apply(tokens).values)
    }
}

/// One row a patch, one colour after another, with values from -1 to 1.
fn patches(rgb: &[u8; PICTURE_BYTES]) -> Matrix {
    let mut values = Vec::with_capacity(PICTURE_BYTES);
    for patch in 0..PATCHES {
        let (top, left) = (
            patch / PATCHES_ACROSS * PATCH_SIDE,
            patch % PATCHES_ACROSS * PATCH_SIDE,
        );
        for colour in 0..3 {
            for y in top..top + PATCH_SIDE {
                let pixels = rgb[(y * SIDE + left) * 3..]
                    .chunks_exact(3)
                    .take(PATCH_SIDE);
                values.extend(pixels.map(|pixel| f32::from(pixel[colour]) / 127.5 - 1.0));
            }
        }
    }
    Matrix {
        values,
        width: PATCH_VALUES,
    }
}

/// Sums the patches up in one vector, by letting a learned query attend to them.
struct Pooling {
    query: Matrix,
    keys_and_values: QuantisedLinear,
    out_of_attention: Linear,
    before_widening: LayerNorm,
    widen: Linear,
    narrow: Linear,
}

impl Pooling {
    fn load(tensors: &Tensors) -> io::Result<Self> {
        let part = |part: &str| format!("vision_model.head.{part}");
        let mut projections = tensors.table(&part("attention.in_proj_weight"), 3 * WIDTH, WIDTH)?;
        let bias = tensors.vector(&part("attention.in_proj_bias"), 3 * WIDTH)?;
        let into_query = Linear {
            weights: projections.rows(0..WIDTH)?,
            bias: bias[..WIDTH].to_vec(),
        };
        Ok(Self {
            query: into_query.apply(&tensors.matrix(&part("probe"), 1, WIDTH)?),
            keys_and_values: QuantisedLinear::new(
                projections.rows(WIDTH..3 * WIDTH)?,
                bias[WIDTH..].to_vec(),
            ),
            out_of_attention: Linear::load(tensors, &part("attention.out_proj"), WIDTH, WIDTH)?,
            before_widening: load_norm(tensors, &part("layernorm"))?,
            widen: Linear::load(tensors, &part("mlp.fc1"), WIDTH, INNER_WIDTH)?,
            narrow: Linear::load(tensors, &part("mlp.fc2"), INNER_WIDTH, WIDTH)?,
        })
    }

    fn apply(&self, tokens: Matrix) -> Matrix {
        let projected = self.keys_and_values.apply(tokens);
        let (keys, values) = (
            projected.block(0..PATCHES, 0..WIDTH),
            projected.block(0..PATCHES, WIDTH..2 * WIDTH),
        );
        let pooled = self
            .out_of_attention
            .apply(&attend(self.query.view(), keys, values, HEADS));

        let widened = self
            .widen
            .apply(&self.before_widening.apply(pooled.clone()));
        pooled.plus(&self.narrow.apply(&widened.activate(ApproxGelu {})))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pixel_lands_in_its_patch_and_colour() {
        let (x, y, blue) = (223, 17, 2);
        let mut rgb = [0; PICTURE_BYTES];
        rgb[(y * SIDE + x) * 3 + blue] = 255;

        let patches = patches(&rgb);

        assert_eq!(patches.row(14 + 13)[blue * 256 + 16 + 15], 1.0);
        assert_eq!(
            patches
                .values
                .iter()
                .filter(|&&value| value == -1.0)
                .count(),
            PICTURE_BYTES - 1
        );
    }
}
