//! A layer's weights times its inputs, which is nearly all of an encoder's work.

use super::matrix::{Matrix, add};

pub(super) struct Linear {
    weights: Weights,
    bias: Vec<f32>,
}

enum Weights {
    Floats(Matrix),
    #[cfg(target_arch = "x86_64")]
    Integers(super::integers::Packed),
}

impl Linear {
    /// `weights` has a row for each output.
    pub(super) fn new(weights: Matrix, bias: Vec<f32>) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(packed) = super::integers::Packed::new(&weights) {
            return Self { weights: Weights::Integers(packed), bias };
        }
        Self { weights: Weights::Floats(weights), bias }
    }

    pub(super) fn apply(&self, input: &Matrix) -> Matrix {
        let mut output = match &self.weights {
            Weights::Floats(weights) => input.view().times(weights.view().transposed()),
            #[cfg(target_arch = "x86_64")]
            Weights::Integers(packed) => packed.apply(input),
        };
        for row in output.rows_mut() {
            add(row, &self.bias);
        }
        output
    }
}
