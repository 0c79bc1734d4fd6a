//! Multi-head attention, at full precision.

use std::ops::Range;

use rayon::prelude::*;
use rten_gemm::GemmOptions;
use rten_simd::SimdOp;
use rten_tensor::{NdTensorView, prelude::*};
use rten_vecmath::Softmax;

use super::{Matrix, linear::multiply};

type Block<'a> = NdTensorView<'a, f32, 2>;

/// Attention among the given rows, each of which holds its query, key and value side by side.
pub fn self_attend(projected: &Matrix, rows: Range<usize>, heads: usize) -> Matrix {
    let width = projected.width / 3;
    let [queries, keys, values] =
        [0, 1, 2].map(|part| projected.block(rows.clone(), part * width..(part + 1) * width));
    attend(queries, keys, values, heads)
}

pub fn attend(queries: Block, keys: Block, values: Block, heads: usize) -> Matrix {
    let [height, width] = queries.shape();
    let head_width = width / heads;
    let answers: Vec<Matrix> = (0..heads)
        .into_par_iter()
        .map(|head| {
            let [queries, keys, values] = [queries, keys, values]
                .map(|block| block.slice((.., head * head_width..(head + 1) * head_width)));
            attend_with_one_head(queries, keys, values)
        })
        .collect();

    let mut joined = Vec::with_capacity(height * width);
    for row in 0..height {
        answers
            .iter()
            .for_each(|answer| joined.extend_from_slice(answer.row(row)));
    }
    Matrix {
        values: joined,
        width,
    }
}

fn attend_with_one_head(queries: Block, keys: Block, values: Block) -> Matrix {
    let alpha = (queries.size(1) as f32).sqrt().recip();
    let mut shares = multiply(
        queries,
        keys.transposed(),
        GemmOptions {
            alpha,
            ..Default::default()
        },
    );
    for row in shares.values.chunks_exact_mut(shares.width) {
        Softmax::new_mut(row).dispatch();
    }
    multiply(shares.view(), values, GemmOptions::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_head_attends_on_its_own_and_only_within_the_rows_given() {
        let tokens = [
            [9.0, 9.0, 9.0, 9.0, 900.0, 900.0],
            [50.0, 0.0, 1.0, 0.0, 1.0, 10.0],
            [-50.0, 0.0, -1.0, 0.0, 2.0, 20.0],
        ];
        let answer = self_attend(
            &Matrix {
                values: tokens.concat(),
                width: 6,
            },
            1..3,
            2,
        );
        assert_eq!(answer.values, [1.0, 15.0, 2.0, 15.0]);
    }
}
