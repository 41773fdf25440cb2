//! The SIMD loops of [`Dense`]. Each is inlined into a run-time dispatch.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::{Dense, LANE, LARGEST_UNBLOCKED_INVERSE, Lane};

/// Row `k` is ones, with a zero in place `k`.
const ALL_BUT: [Lane; LANE] = {
    let mut masks = [[1.0; LANE]; LANE];
    let mut index = 0;
    while index < LANE {
        masks[index][index] = 0.0;
        index += 1;
    }
    masks
};

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, lane: &Lane) -> f64x8<S> {
    f64x8::load_array_ref(simd, lane)
}

/// Sets `out` to `factor * left * right`, or adds that, for matrices of one lane a column.
#[inline(always)]
pub(super) fn multiply<S: Simd>(
    simd: S,
    out: &mut [Lane],
    add: bool,
    factor: f64,
    left: &[Lane],
    right: &[Lane],
) {
    // A known length unrolls the inner loop and keeps `left` in registers.
    macro_rules! unrolled {
        ($($length:literal)*) => {
            match left.len() {
                $($length => multiply_columns(simd, out, add, factor, &left[..$length], right),)*
                _ => multiply_columns(simd, out, add, factor, left, right),
            }
        };
    }
    unrolled!(1 2 3 4 5 6 7 8);
}

#[inline(always)]
fn multiply_columns<S: Simd>(
    simd: S,
    out: &mut [Lane],
    add: bool,
    factor: f64,
    left: &[Lane],
    right: &[Lane],
) {
    for (out, weights) in out.iter_mut().zip(right) {
        let mut sum = f64x8::splat(simd, 0.0);
        for (column, &weight) in left.iter().zip(weights) {
            sum = load(simd, column).mul_add(weight, sum);
        }
        *out = if add { sum.mul_add(factor, load(simd, out)) } else { sum * factor }.to_array();
    }
}

/// Gauss–Jordan elimination by columns, with partial pivoting.
#[inline(always)]
pub(super) fn invert<S: Simd>(simd: S, matrix: &mut Dense) {
    const TALLEST: usize = LARGEST_UNBLOCKED_INVERSE / LANE;
    // A constant height keeps the pivot column of a small matrix in a register.
    match matrix.height {
        1 => eliminate::<S, 1>(simd, &mut matrix.lanes, matrix.rows, 1),
        height => eliminate::<S, TALLEST>(simd, &mut matrix.lanes, matrix.rows, height),
    }
}

#[inline(always)]
fn eliminate<S: Simd, const TALLEST: usize>(
    simd: S,
    lanes: &mut [Lane],
    size: usize,
    height: usize,
) {
    let mut exchanges = [[0; LANE]; TALLEST];
    let exchanges = &mut exchanges.as_flattened_mut()[..size];
    let mut pivot_column = [f64x8::splat(simd, 0.0); TALLEST];
    let pivot_column = &mut pivot_column[..height];
    for (step, exchange) in exchanges.iter_mut().enumerate() {
        let (lane, place) = (step / LANE, step % LANE);
        let (mut chosen, mut largest) = (step, 0.0);
        for column in step..size {
            let candidate = lanes[column * height + lane][place].abs();
            chosen = if candidate > largest { column } else { chosen };
            largest = if candidate > largest { candidate } else { largest };
        }
        *exchange = chosen;
        let reciprocal = 1.0 / lanes[chosen * height + lane][place];
        // The pivot's row becomes a row of the inverse. Masking it avoids a scalar store, which
        // would stall the vector load that follows.
        let keep = load(simd, &ALL_BUT[place]);
        for (index, pivot) in pivot_column.iter_mut().enumerate() {
            let mut entries = load(simd, &lanes[chosen * height + index]);
            if index == lane {
                entries = entries.mul_add(keep, -keep + 1.0);
            }
            *pivot = entries * reciprocal;
            lanes[chosen * height + index] = lanes[step * height + index];
        }
        for column in lanes.chunks_exact_mut(height) {
            let weight = -column[lane][place];
            let masked = load(simd, &column[lane]) * keep;
            for (entries, pivot) in column.iter_mut().zip(&*pivot_column) {
                *entries = pivot.mul_add(weight, load(simd, entries)).to_array();
            }
            column[lane] = pivot_column[lane].mul_add(weight, masked).to_array();
        }
        for (entries, pivot) in lanes[step * height..].iter_mut().zip(&*pivot_column) {
            *entries = pivot.to_array();
        }
    }
    for (step, &exchange) in exchanges.iter().enumerate().rev() {
        if exchange != step {
            for column in lanes.chunks_exact_mut(height) {
                column.as_flattened_mut().swap(step, exchange);
            }
        }
    }
}

/// Multiplies by I + `factor` v vᵀ from the right. `v` is zero before entry `first`.
#[inline(always)]
pub(super) fn reflect_rows<S: Simd>(
    simd: S,
    matrix: &mut Dense,
    v: &[Lane],
    first: usize,
    factor: f64,
) {
    let (height, weights) = (matrix.height, &v.as_flattened()[first..matrix.columns]);
    let lanes = &mut matrix.lanes[first * height..];
    for lane in 0..height {
        let mut sum = f64x8::splat(simd, 0.0);
        for (column, &weight) in weights.iter().enumerate() {
            sum = load(simd, &lanes[column * height + lane]).mul_add(weight, sum);
        }
        sum *= factor;
        for (column, &weight) in weights.iter().enumerate() {
            let entries = &mut lanes[column * height + lane];
            *entries = sum.mul_add(weight, load(simd, entries)).to_array();
        }
    }
}

/// Multiplies the columns from `first` on by I + `factor` v vᵀ from the left. `v` is zero before
/// entry `first`.
#[inline(always)]
pub(super) fn reflect_columns<S: Simd>(
    simd: S,
    matrix: &mut Dense,
    v: &[Lane],
    first: usize,
    factor: f64,
) {
    let (height, top) = (matrix.height, first / LANE);
    for column in first..matrix.columns {
        let column = &mut matrix.lanes[column * height..][top..height];
        let mut sum = f64x8::splat(simd, 0.0);
        for (entries, v) in column.iter().zip(&v[top..]) {
            sum = load(simd, entries).mul_add(load(simd, v), sum);
        }
        let weight = factor * sum.reduce_sum();
        for (entries, v) in column.iter_mut().zip(&v[top..]) {
            *entries = load(simd, v).mul_add(weight, load(simd, entries)).to_array();
        }
    }
}
