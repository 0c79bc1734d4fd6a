//! Means with 95% percentile bootstrap intervals. Resampling each case's difference between two
//! conditions is the paired bootstrap.

use rand::{Rng, SeedableRng, rngs::SmallRng};
use serde::Serialize;

const RESAMPLES: usize = 2000;
/// Resampled means that lie beyond each end of the interval.
const TAIL: usize = RESAMPLES / 40;

#[derive(Clone, Copy, Serialize)]
pub struct Mean {
    pub n: usize,
    pub mean: f64,
    /// `None` for a single value, which says nothing of the spread.
    pub interval: Option<[f64; 2]>,
}

impl Mean {
    pub fn of(values: &[f64], seed: u64) -> Option<Self> {
        Some(Self {
            n: values.len(),
            mean: mean(values)?,
            interval: (values.len() > 1).then(|| interval(values, seed)),
        })
    }

    pub fn excludes_zero(&self) -> bool {
        self.interval
            .is_some_and(|[low, high]| low > 0.0 || high < 0.0)
    }
}

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| tidy(values.iter().sum::<f64>() / values.len() as f64))
}

fn interval(values: &[f64], seed: u64) -> [f64; 2] {
    if values.iter().all(|&value| value == values[0]) {
        return [tidy(values[0]); 2];
    }
    let (mut random, count) = (SmallRng::seed_from_u64(seed), values.len());
    let resample = |_| {
        let drawn = (0..count).map(|_| values[random.random_range(0..count)]);
        drawn.sum::<f64>() / count as f64
    };
    let mut means: Vec<_> = (0..RESAMPLES).map(resample).collect();
    means.sort_unstable_by(f64::total_cmp);
    [means[TAIL], means[RESAMPLES - 1 - TAIL]].map(tidy)
}

/// Without the rounding error that would make a difference of nothing look like one. Adding zero
/// drops the sign of -0.
fn tidy(value: f64) -> f64 {
    (value * 1e9).round() / 1e9 + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_is_as_wide_as_theory_says_and_follows_its_seed() {
        let values: Vec<f64> = (0..400).map(f64::from).collect();
        let standard_error = ((400.0 * 400.0 - 1.0) / 12.0 / 400.0_f64).sqrt();

        let [low, high] = interval(&values, 1);

        for (end, sign) in [(low, -1.0), (high, 1.0)] {
            let in_errors = (end - 199.5) / standard_error;
            assert!((in_errors - sign * 1.96).abs() < 0.2, "{in_errors}");
        }
        assert_eq!(interval(&values, 1), [low, high]);
        assert_ne!(interval(&values, 2), [low, high]);
    }
}
