//! The product in 16-bit integers, of which AVX2 multiplies twice as many at once as it does floats.
//!
//! Each row of weights and of inputs is rounded against its own largest value. That changes a
//! result by about a thousandth, far less than storing a vector in bytes does.

use std::{
    arch::x86_64::{
        __m256i, __m512i, _mm256_add_epi32, _mm256_madd_epi16, _mm256_set1_epi32, _mm256_setzero_si256,
        _mm512_add_epi32, _mm512_dpwssd_epi32, _mm512_set1_epi32, _mm512_setzero_si512,
    },
    mem::transmute,
};

use wide::{f32x8, i16x8, i32x8};

use super::{lanes::largest_magnitude, matrix::Matrix};

/// A tile of this many inputs by this many outputs keeps its sums in registers.
const ROWS: usize = 4;
const COLUMNS: usize = 16;
const MAX_WEIGHT: f32 = 511.0;

/// For one pair of input values, the two weights of each output of a tile.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Lanes([i16; 2 * COLUMNS]);

type Sums = [[[i32; 8]; 2]; ROWS];
/// Safe to call if `kernels` gave it.
type Kernel = unsafe fn(&[Lanes], &[i16]) -> Sums;

/// Weights in the order in which the tiles read them.
pub(super) struct Packed {
    lanes: Vec<Lanes>,
    scales: Vec<f32>,
    pairs: usize,
    /// The largest input with which no sum can overflow.
    max_input: f32,
    kernel: Kernel,
}

impl Packed {
    /// `None` if this processor, or the shape of the weights, does not suit.
    pub(super) fn new(weights: &Matrix) -> Option<Self> {
        let fits = weights.height().is_multiple_of(COLUMNS) && weights.width.is_multiple_of(8);
        let kernel = kernels().next().filter(|_| fits)?;
        let pairs = weights.width / 2;
        let mut lanes = vec![Lanes::default(); weights.height() / COLUMNS * pairs];
        let mut scales = Vec::new();
        let mut rounded = vec![0; weights.width];
        for output in 0..weights.height() {
            scales.push(round(weights.row(output), MAX_WEIGHT, &mut rounded));
            let panel = &mut lanes[output / COLUMNS * pairs..][..pairs];
            for (lanes, pair) in panel.iter_mut().zip(rounded.chunks(2)) {
                lanes.0[output % COLUMNS * 2..][..2].copy_from_slice(pair);
            }
        }
        let max_input = (i32::MAX as f32 / (MAX_WEIGHT + 1.0) / weights.width as f32).min(i16::MAX.into());
        Some(Self { lanes, scales, pairs, max_input: max_input.floor(), kernel })
    }

    pub(super) fn apply(&self, input: &Matrix) -> Matrix {
        // SAFETY: each kernel's instructions include AVX2.
        unsafe { self.apply_with_avx2(input) }
    }

    #[target_feature(enable = "avx2")]
    fn apply_with_avx2(&self, input: &Matrix) -> Matrix {
        let width = self.scales.len();
        let height = input.height();
        let mut rounded = vec![0; height.next_multiple_of(ROWS) * input.width];
        let rows = input.values.chunks_exact(input.width).zip(rounded.chunks_exact_mut(input.width));
        let row_scales: Vec<_> = rows.map(|(row, rounded)| round(row, self.max_input, rounded)).collect();
        let mut values = vec![0.0; height * width];
        for (index, panel) in self.lanes.chunks_exact(self.pairs).enumerate() {
            let (scales, _) = self.scales[index * COLUMNS..][..COLUMNS].as_chunks::<8>();
            for (block, inputs) in rounded.chunks_exact(ROWS * input.width).enumerate() {
                // SAFETY: it came from `kernels`.
                let sums = unsafe { (self.kernel)(panel, inputs) };
                for (row, sums) in (block * ROWS..height).zip(sums) {
                    let (outputs, _) =
                        values[row * width + index * COLUMNS..][..COLUMNS].as_chunks_mut::<8>();
                    for ((output, sum), scale) in outputs.iter_mut().zip(sums).zip(scales) {
                        *output = (i32x8::from_array(sum).round_float()
                            * f32x8::from_array(*scale)
                            * row_scales[row])
                            .to_array();
                    }
                }
            }
        }
        Matrix { values, width }
    }
}

/// Those that this processor can run, fastest first. All give the same sums.
fn kernels() -> impl Iterator<Item = Kernel> {
    let all: [(bool, Kernel); 2] = [
        (is_x86_feature_detected!("avx512vnni"), tile_with_avx512),
        (is_x86_feature_detected!("avx2"), tile_with_avx2),
    ];
    all.into_iter().filter_map(|(is_there, kernel)| is_there.then_some(kernel))
}

/// Takes two pairs at a time into sums of their own, so that no product waits for the one before it.
#[target_feature(enable = "avx512vnni")]
fn tile_with_avx512(panel: &[Lanes], inputs: &[i16]) -> Sums {
    let (panel, _) = panel.as_chunks::<2>();
    let (fours, _) = inputs.as_chunks::<2>().0.as_chunks::<2>();
    let row = |index: usize| &fours[index * panel.len()..][..panel.len()];
    let mut sums = [[_mm512_setzero_si512(); 2]; ROWS];
    let columns = row(0).iter().zip(row(1)).zip(row(2).iter().zip(row(3)));
    for (lanes, ((first, second), (third, fourth))) in panel.iter().zip(columns) {
        // SAFETY: these have one size, and any bits are valid in both.
        let weights = unsafe { transmute::<[Lanes; 2], [__m512i; 2]>(*lanes) };
        for (sums, four) in sums.iter_mut().zip([first, second, third, fourth]) {
            for ((sum, pair), weights) in sums.iter_mut().zip(four).zip(weights) {
                // SAFETY: as above.
                let pair = unsafe { transmute::<[i16; 2], i32>(*pair) };
                *sum = _mm512_dpwssd_epi32(*sum, weights, _mm512_set1_epi32(pair));
            }
        }
    }
    // SAFETY: as above.
    unsafe { transmute::<[__m512i; ROWS], Sums>(sums.map(|[even, odd]| _mm512_add_epi32(even, odd))) }
}

#[target_feature(enable = "avx2")]
fn tile_with_avx2(panel: &[Lanes], inputs: &[i16]) -> Sums {
    let (pairs, _) = inputs.as_chunks::<2>();
    let row = |index: usize| &pairs[index * panel.len()..][..panel.len()];
    let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
    let columns = row(0).iter().zip(row(1)).zip(row(2).iter().zip(row(3)));
    for (lanes, ((first, second), (third, fourth))) in panel.iter().zip(columns) {
        // SAFETY: these have one size, and any bits are valid in both.
        let weights = unsafe { transmute::<Lanes, [__m256i; 2]>(*lanes) };
        for (sums, pair) in sums.iter_mut().zip([first, second, third, fourth]) {
            // SAFETY: as above.
            let pair = _mm256_set1_epi32(unsafe { transmute::<[i16; 2], i32>(*pair) });
            for (sum, weights) in sums.iter_mut().zip(weights) {
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(pair, weights));
            }
        }
    }
    // SAFETY: as above.
    unsafe { transmute::<[[__m256i; 2]; ROWS], Sums>(sums) }
}

/// Rounds `values` so that the largest becomes `limit`, and returns what one step is worth.
#[inline(always)]
fn round(values: &[f32], limit: f32, rounded: &mut [i16]) -> f32 {
    let step = (largest_magnitude(values) / limit).max(f32::MIN_POSITIVE);
    let steps_per_unit = step.recip();
    for (rounded, group) in rounded.as_chunks_mut::<8>().0.iter_mut().zip(values.as_chunks::<8>().0) {
        *rounded = i16x8::from_i32x8_saturate((f32x8::from_array(*group) * steps_per_unit).fast_round_int())
            .to_array();
    }
    step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_product_is_close_to_that_of_floats_even_at_the_largest_sums() {
        let waves = |height: usize, width: usize| Matrix {
            values: (0..height * width).map(|at| (at as f32 * 0.7).sin()).collect(),
            width,
        };
        let ones = |height: usize| Matrix { values: vec![1.0; height * 1536], width: 1536 };
        for (weights, input) in [(waves(32, 48), waves(7, 48)), (ones(16), ones(1))] {
            assert_eq!(Packed::new(&weights).is_some(), is_x86_feature_detected!("avx2"));
            let exact = input.view().times(weights.view().transposed()).values;
            for kernel in kernels() {
                let close = Packed { kernel, ..Packed::new(&weights).unwrap() }.apply(&input).values;
                assert_eq!(close.len(), exact.len());
                assert!(
                    close.iter().zip(&exact).all(|(close, exact)| (close - exact).abs() < 0.05),
                    "{close:?}"
                );
            }
        }
    }
}
