//! The functions between the products, written so that the compiler can work on many values at once.

use super::matrix::Matrix;

/// Of each row.
pub(super) fn softmax(scores: &mut Matrix, scale: f32) {
    for row in scores.rows_mut() {
        let peak = row.iter().copied().fold(f32::MIN, f32::max);
        for value in row {
            *value = (*value - peak) * scale;
        }
    }
    map(&mut scores.values, exp);
    for row in scores.rows_mut() {
        let share = sum_of(row, |value| value).recip();
        for value in row {
            *value *= share;
        }
    }
}

/// The usual tanh approximation, written as a sigmoid.
pub(super) fn gelu(values: &mut [f32]) {
    map(values, |x| x / (1.0 + exp(-1.595_769 * x * (1.0 + 0.044_715 * x * x))));
}

fn map(values: &mut [f32], function: impl Fn(f32) -> f32) {
    #[inline(always)]
    fn each(values: &mut [f32], function: impl Fn(f32) -> f32) {
        for value in values {
            *value = function(*value);
        }
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn each_with_avx2(values: &mut [f32], function: impl Fn(f32) -> f32) {
            each(values, function);
        }
        // SAFETY: the processor has AVX2.
        return unsafe { each_with_avx2(values, function) };
    }
    each(values, function);
}

/// Good to five digits. Unlike the C library's, the compiler can work out several at once.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest whole number, with the exponent's bias, in the lowest bits.
    const SHIFT: f32 = 12_582_912.0 + 127.0;
    let power = x.clamp(-80.0, 80.0) * std::f32::consts::LOG2_E;
    let shifted = power + SHIFT;
    let rest = (power - (shifted - SHIFT)) * std::f32::consts::LN_2;
    let series =
        1.0 + rest * (1.0 + rest * (0.5 + rest * (1.0 / 6.0 + rest * (1.0 / 24.0 + rest * (1.0 / 120.0)))));
    series * f32::from_bits(shifted.to_bits() << 23)
}

/// In eight running sums, which the compiler can keep in one register.
#[inline(always)]
pub(super) fn sum_of(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let (groups, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for group in groups {
        for (sum, value) in sums.iter_mut().zip(group) {
            *sum += term(*value);
        }
    }
    sums.into_iter().chain(rest.iter().map(|value| term(*value))).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quick_exponential_is_close() {
        for x in (-700..700).map(|tenths| tenths as f32 / 10.0) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 2e-5, "{x}");
        }
    }
}
