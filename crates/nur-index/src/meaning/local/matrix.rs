//! The little linear algebra that an encoder needs.

use std::ops::Range;

/// Stored row by row.
#[derive(Clone)]
pub(super) struct Matrix {
    pub values: Vec<f32>,
    pub width: usize,
}

/// Part of a matrix, perhaps on its side. Every index within its shape is within `values`.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    values: &'a [f32],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl Matrix {
    pub(super) fn height(&self) -> usize {
        self.values.len() / self.width
    }

    pub(super) fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    pub(super) fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.values.chunks_exact_mut(self.width)
    }

    pub(super) fn view(&self) -> View<'_> {
        self.part(0..self.height(), 0..self.width)
    }

    pub(super) fn part(&self, rows: Range<usize>, columns: Range<usize>) -> View<'_> {
        assert!(rows.end <= self.height() && columns.end <= self.width);
        let values = &self.values[rows.start * self.width + columns.start..];
        View { values, shape: [rows.len(), columns.len()], strides: [self.width, 1] }
    }
}

impl View<'_> {
    pub(super) fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    pub(super) fn times(self, other: View<'_>) -> Matrix {
        let [height, depth] = self.shape;
        let [other_depth, width] = other.shape;
        assert_eq!(depth, other_depth);
        let mut values = vec![0.0; height * width];
        let [[a_row, a_column], [b_row, b_column]] =
            [self.strides, other.strides].map(|strides| strides.map(usize::cast_signed));
        let a = self.values.as_ptr();
        let b = other.values.as_ptr();
        let product = values.as_mut_ptr();
        // SAFETY: each view's shape lies within its slice, and `values` has `height` rows of `width`.
        unsafe {
            matrixmultiply::sgemm(
                height,
                depth,
                width,
                1.0,
                a,
                a_row,
                a_column,
                b,
                b_row,
                b_column,
                0.0,
                product,
                width.cast_signed(),
                1,
            );
        }
        Matrix { values, width }
    }
}

pub(super) fn add(to: &mut [f32], values: &[f32]) {
    super::lanes::combine(to, values, |sums, more| sums + more);
}
