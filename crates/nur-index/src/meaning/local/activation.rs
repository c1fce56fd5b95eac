//! The functions between the products.

use wide::f32x8;

use super::{lanes, matrix::Matrix};

/// Past this, an exponential is as good as zero or infinite, and is kept from becoming either.
const MAX_EXPONENT: f32x8 = f32x8::splat(80.0);

/// Of each row.
pub(super) fn softmax(scores: &mut Matrix, scale: f32) {
    for row in scores.rows_mut() {
        let peak = lanes::largest(row);
        lanes::map(row, |x| exp((x - peak) * scale));
        let share = lanes::sum(row).recip();
        lanes::map(row, |x| x * share);
    }
}

/// The usual tanh approximation, written as a sigmoid.
pub(super) fn gelu(values: &mut [f32]) {
    lanes::map(values, |x| x / (1.0 + exp(-1.595_769 * x * (1.0 + 0.044_715 * x * x))));
}

#[inline(always)]
fn exp(x: f32x8) -> f32x8 {
    x.fast_max(-MAX_EXPONENT).fast_min(MAX_EXPONENT).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_of_any_length_and_spread_becomes_its_shares() {
        for width in 1..20 {
            let values: Vec<_> = (0..width).map(|at| (at as f32).powi(2) - 300.0).collect();
            let weights: Vec<_> = values.iter().map(|value| (value - values[width - 1]).exp()).collect();
            let mut scores = Matrix { values, width };
            softmax(&mut scores, 1.0);
            let total: f32 = weights.iter().sum();
            assert!(
                scores
                    .values
                    .iter()
                    .zip(weights)
                    .all(|(share, weight)| (share - weight / total).abs() < 1e-5)
            );
        }
    }
}
