//! Work on eight values at a time. A program that is optimised for size has no loop vectorised for it.

use wide::f32x8;

/// The last few values of a slice, and `filler` after them.
fn padded(rest: &[f32], filler: f32) -> f32x8 {
    let mut lanes = [filler; 8];
    lanes[..rest.len()].copy_from_slice(rest);
    lanes.into()
}

pub(super) fn map(values: &mut [f32], function: impl Fn(f32x8) -> f32x8) {
    let (groups, rest) = values.as_chunks_mut::<8>();
    for group in groups {
        *group = function((*group).into()).to_array();
    }
    if !rest.is_empty() {
        rest.copy_from_slice(&function(padded(rest, 0.0)).to_array()[..rest.len()]);
    }
}

/// Both have one length.
pub(super) fn combine(values: &mut [f32], others: &[f32], function: impl Fn(f32x8, f32x8) -> f32x8) {
    let (groups, rest) = values.as_chunks_mut::<8>();
    let (other_groups, other_rest) = others.as_chunks::<8>();
    for (group, other) in groups.iter_mut().zip(other_groups) {
        *group = function((*group).into(), (*other).into()).to_array();
    }
    if !rest.is_empty() {
        rest.copy_from_slice(&function(padded(rest, 0.0), padded(other_rest, 0.0)).to_array()[..rest.len()]);
    }
}

/// Eight running results. Each starts as `neutral`, which must also change nothing as a value.
fn fold(values: &[f32], neutral: f32, step: impl Fn(f32x8, f32x8) -> f32x8) -> [f32; 8] {
    let (groups, rest) = values.as_chunks::<8>();
    let results = groups.iter().fold(f32x8::splat(neutral), |results, group| step(results, (*group).into()));
    step(results, padded(rest, neutral)).to_array()
}

pub(super) fn sum(values: &[f32]) -> f32 {
    fold(values, 0.0, |sums, group| sums + group).into_iter().sum()
}

pub(super) fn sum_of_squares(values: &[f32]) -> f32 {
    fold(values, 0.0, |sums, group| sums + group * group).into_iter().sum()
}

pub(super) fn largest(values: &[f32]) -> f32 {
    fold(values, f32::MIN, f32x8::fast_max).into_iter().fold(f32::MIN, f32::max)
}

#[cfg(target_arch = "x86_64")]
pub(super) fn largest_magnitude(values: &[f32]) -> f32 {
    fold(values, 0.0, |peaks, group| peaks.fast_max(group.abs())).into_iter().fold(0.0, f32::max)
}
