//! Winograd's way to convolve (Lavin and Gray, 2015), which needs about half the multiplications.
//!
//! A run of inputs and the filter are each transformed to their values at a few points. These are
//! multiplied point by point, and the products are transformed to [`RUN`] outputs.

/// How many outputs are made together.
pub const RUN: usize = 4;
/// Longer filters would need points that lose precision.
pub const MOST_TAPS: usize = 5;
/// One more point lies at infinity. What is added to the first point's product reaches every output.
const POINTS: [f32; RUN + MOST_TAPS - 2] = [1.0, 0.0, -1.0, 2.0, -0.5, 0.5, -2.0];
/// As many values as stay in the processor's registers.
const LANES: usize = 32;

/// The weights of a sum.
pub type Weights = Vec<f32>;

pub struct Transforms {
    /// For each point, over the inputs.
    pub input: Vec<Weights>,
    /// For each point, over the taps.
    pub filter: Vec<Weights>,
    /// For each output, over the points.
    pub output: Vec<Weights>,
}

impl Transforms {
    pub fn new(taps: usize) -> Self {
        let points = &POINTS[..RUN + taps - 2];
        let others = |point: f32| points.iter().copied().filter(move |other| *other != point);
        let inputs = points.iter().map(|&point| polynomial(others(point)));
        let filters = points.iter().map(|&point| {
            let scale: f32 = others(point).map(|other| point - other).product();
            Vec::from_iter((0..taps).map(|tap| point.powi(tap as i32) / scale))
        });
        let last_tap = Vec::from_iter((1..=taps).map(|tap| f32::from(tap == taps)));
        let outputs = (0..RUN).map(|output| {
            let powers = points.iter().map(|point| point.powi(output as i32));
            powers.chain([f32::from(output == RUN - 1)]).collect()
        });
        Self {
            input: inputs.chain([polynomial(points.iter().copied())]).collect(),
            filter: filters.chain([last_tap]).collect(),
            output: outputs.collect(),
        }
    }
}

/// The coefficients of the polynomial with these roots, from the constant upwards.
fn polynomial(roots: impl Iterator<Item = f32>) -> Weights {
    roots.fold(vec![1.0], |so_far, root| {
        let raised = [0.0].iter().chain(&so_far);
        let kept = so_far.iter().chain(&[0.0]);
        raised.zip(kept).map(|(a, b)| a - root * b).collect()
    })
}

/// Sets `sum` to the weighted sum of the rows that start `spacing` apart in `rows`.
pub fn combine(sum: &mut [f32], weights: &[f32], rows: &[f32], spacing: usize) {
    let (chunks, rest) = sum.as_chunks_mut::<LANES>();
    for (index, chunk) in chunks.iter_mut().enumerate() {
        *chunk = weighted_sum(weights, &rows[index * LANES..], spacing);
    }
    for (value, place) in rest.iter_mut().zip(chunks.len() * LANES..) {
        [*value] = weighted_sum(weights, &rows[place..], spacing);
    }
}

/// Iterators are several times slower here in the unoptimised build that the tests run.
fn weighted_sum<const WIDTH: usize>(weights: &[f32], rows: &[f32], spacing: usize) -> [f32; WIDTH] {
    let mut sum = [0.0; WIDTH];
    for (index, &weight) in weights.iter().enumerate() {
        if weight != 0.0 {
            let (row, mut at) = (&rows[index * spacing..][..WIDTH], 0);
            while at < WIDTH {
                sum[at] += weight * row[at];
                at += 1;
            }
        }
    }
    sum
}
