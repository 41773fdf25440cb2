use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use super::{Dense, LANE, Lane, add_scaled, load};

/// The reflection I + `factor` v vᵀ, whose v is zero before entry `first`.
pub(crate) struct Reflection {
    v: Dense,
    first: usize,
    factor: f64,
}

impl Reflection {
    /// The identity, with room for vectors of `size` entries.
    pub fn new(size: usize) -> Self {
        Self { v: Dense::zeros(size, 1), first: 0, factor: 0.0 }
    }

    /// Becomes the reflection that gathers the entries of `column` from `first` on into the first
    /// of them, and applies itself to that column. Returns false if there was nothing to gather.
    pub fn gather(&mut self, column: &mut [Lane], first: usize) -> bool {
        let (before, v) = self.v.lanes_mut().as_flattened_mut().split_at_mut(first);
        let column = &mut column.as_flattened_mut()[first..];
        before.fill(0.0);
        v.copy_from_slice(column);
        column[1..].fill(0.0);
        let tail: f64 = v[1..].iter().map(|entry| entry * entry).sum();
        if tail < f64::MIN_POSITIVE {
            return false;
        }
        column[0] = -(v[0] * v[0] + tail).sqrt().copysign(v[0]);
        v[0] -= column[0];
        (self.first, self.factor) = (first, 1.0 / (column[0] * v[0]));
        true
    }

    /// Multiplies some `columns` of `matrix` from the left.
    pub fn reflect_columns(&self, matrix: &mut Dense, columns: Range<usize>) {
        let (top, height) = (self.first / LANE, matrix.height());
        let v = &self.v.lanes()[top..];
        let lanes = &mut matrix.lanes_mut()[columns.start * height..columns.end * height];
        dispatch!(Level::new(), simd => {
            for column in lanes.chunks_exact_mut(height) {
                let mut sum = f64x8::splat(simd, 0.0);
                for (entries, v) in column[top..].iter().zip(v) {
                    sum = load(simd, entries).mul_add(load(simd, v), sum);
                }
                add_scaled(simd, &mut column[top..], self.factor * sum.reduce_sum(), v);
            }
        });
    }

    /// Multiplies `matrix` from the right. Rows before `first_row` may be left out.
    pub fn reflect_rows(&self, matrix: &mut Dense, first_row: usize) {
        let (mut lane, height) = (first_row / LANE, matrix.height());
        let weights = &self.v.lanes().as_flattened()[self.first..matrix.columns];
        let lanes = &mut matrix.lanes_mut()[self.first * height..];
        dispatch!(Level::new(), simd => {
            while lane + 4 <= height {
                lane += reflect_lanes::<_, 4>(simd, lanes, height, lane, weights, self.factor);
            }
            while lane < height {
                lane += reflect_lanes::<_, 1>(simd, lanes, height, lane, weights, self.factor);
            }
        });
    }
}

/// Reflects the rows of the `COUNT` lanes from `first` on, and returns that number.
#[inline(always)]
fn reflect_lanes<V: Simd, const COUNT: usize>(
    simd: V,
    lanes: &mut [Lane],
    height: usize,
    first: usize,
    weights: &[f64],
    factor: f64,
) -> usize {
    let mut sums = [f64x8::splat(simd, 0.0); COUNT];
    for (column, &weight) in weights.iter().enumerate() {
        for (sum, entries) in sums.iter_mut().zip(&lanes[column * height + first..][..COUNT]) {
            *sum = load(simd, entries).mul_add(weight, *sum);
        }
    }
    for (column, &weight) in weights.iter().enumerate() {
        for (sum, entries) in sums.iter().zip(&mut lanes[column * height + first..][..COUNT]) {
            *entries = sum.mul_add(factor * weight, load(simd, entries)).to_array();
        }
    }
    COUNT
}
