//! The SIMD loops of [`Dense`]. Each is inlined into a run-time dispatch.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::{Dense, LANE, LARGEST_UNBLOCKED_INVERSE, Lane, Storage};

/// The columns of the identity.
pub(super) static UNITS: [Lane; LANE] = {
    let mut units = [[0.0; LANE]; LANE];
    let mut index = 0;
    while index < LANE {
        units[index][index] = 1.0;
        index += 1;
    }
    units
};
const PLACES: Lane = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

#[inline(always)]
pub(crate) fn load<V: Simd>(simd: V, lane: &Lane) -> f64x8<V> {
    f64x8::load_array_ref(simd, lane)
}

/// Adds `factor * other` to `sum`, as far as both reach.
#[inline(always)]
pub(crate) fn add_scaled<V: Simd>(simd: V, sum: &mut [Lane], factor: f64, other: &[Lane]) {
    for (sum, term) in sum.iter_mut().zip(other) {
        *sum = load(simd, term).mul_add(factor, load(simd, sum)).to_array();
    }
}

/// One lane of the product of `matrix` and `vector`.
#[inline(always)]
pub(crate) fn transform<V: Simd>(simd: V, matrix: &Dense, lane: usize, vector: &[f64]) -> f64x8<V> {
    let (lanes, height) = (matrix.lanes(), matrix.height());
    // Two sums, so that one multiply-add need not wait for the last.
    let (mut even, mut odd) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    let (pairs, last) = vector[..matrix.columns].as_chunks();
    let mut at = lane;
    for &[first, second] in pairs {
        even = load(simd, &lanes[at]).mul_add(first, even);
        odd = load(simd, &lanes[at + height]).mul_add(second, odd);
        at += 2 * height;
    }
    if let &[weight] = last {
        even = load(simd, &lanes[at]).mul_add(weight, even);
    }
    even + odd
}

/// Sets `out` to `left * right`, or adds `factor` times that.
#[inline(always)]
pub(super) fn multiply<V: Simd, S: Storage, const ADD: bool>(
    simd: V,
    out: &mut Dense<S>,
    factor: f64,
    left: &Dense<S>,
    right: &Dense<S>,
) {
    let mut first = 0;
    // The sums of six columns fill the registers of AVX2, and hide the multiply-add's delay.
    while first + 6 <= out.width() {
        first += multiply_columns::<_, _, ADD, 6>(simd, out, first, factor, left, right);
    }
    while first + 2 <= out.width() {
        first += multiply_columns::<_, _, ADD, 2>(simd, out, first, factor, left, right);
    }
    if first < out.width() {
        multiply_columns::<_, _, ADD, 1>(simd, out, first, factor, left, right);
    }
}

/// Does the `COUNT` columns from `first` on, and returns their number.
#[inline(always)]
fn multiply_columns<V: Simd, S: Storage, const ADD: bool, const COUNT: usize>(
    simd: V,
    out: &mut Dense<S>,
    first: usize,
    factor: f64,
    left: &Dense<S>,
    right: &Dense<S>,
) -> usize {
    let (lanes, height, depth) = (left.lanes(), left.height(), left.width());
    let mut weights: [&[f64]; COUNT] = [&[]; COUNT];
    for (offset, weights) in weights.iter_mut().enumerate() {
        *weights = &right.column(first + offset).as_flattened()[..depth];
    }
    let out = &mut out.lanes_mut()[first * height..];
    for lane in 0..height {
        let mut sums = [f64x8::splat(simd, 0.0); COUNT];
        for inner in 0..depth {
            let entries = load(simd, &lanes[inner * height + lane]);
            for (sum, weights) in sums.iter_mut().zip(weights) {
                *sum = entries.mul_add(weights[inner], *sum);
            }
        }
        for (offset, &sum) in sums.iter().enumerate() {
            let out = &mut out[offset * height + lane];
            *out = if ADD { sum.mul_add(factor, load(simd, out)) } else { sum }.to_array();
        }
    }
    COUNT
}

/// The transpose of the square tile in lane `down` of the columns of lane `across`.
#[inline(always)]
fn transposed_tile<V: Simd, S: Storage>(
    simd: V,
    matrix: &Dense<S>,
    down: usize,
    across: usize,
) -> [f64x8<V>; LANE] {
    let (lanes, height) = (matrix.lanes(), matrix.height());
    let mut tile = [f64x8::splat(simd, 0.0); LANE];
    for (offset, column) in tile.iter_mut().enumerate() {
        if let Some(lane) = lanes.get((across * LANE + offset) * height + down) {
            *column = load(simd, lane);
        }
    }
    // Three perfect shuffles of 64 entries.
    for _ in 0..3 {
        let before = tile;
        for pair in 0..LANE / 2 {
            (tile[2 * pair], tile[2 * pair + 1]) = before[pair].interleave(before[pair + LANE / 2]);
        }
    }
    tile
}

#[inline(always)]
pub(super) fn transpose<V: Simd, S: Storage>(simd: V, out: &mut Dense<S>, matrix: &Dense<S>) {
    let height = out.height();
    for across in 0..matrix.height() {
        for down in 0..height {
            let tile = transposed_tile(simd, matrix, across, down);
            for (offset, column) in tile.iter().enumerate() {
                if let Some(out) = out.lanes_mut().get_mut((across * LANE + offset) * height + down)
                {
                    *out = column.to_array();
                }
            }
        }
    }
}

/// Sets a square matrix to `factor` times the sum of itself and its transpose. Without a factor, it
/// copies the lower triangle to the upper.
#[inline(always)]
pub(super) fn mirror<V: Simd, S: Storage>(simd: V, matrix: &mut Dense<S>, factor: Option<f64>) {
    let height = matrix.height();
    for across in 0..height {
        for down in 0..=across {
            let lower = transposed_tile(simd, matrix, across, down);
            if down != across && factor.is_some() {
                let upper = transposed_tile(simd, matrix, down, across);
                merge(simd, matrix, [across, down], &upper, factor);
            }
            merge(simd, matrix, [down, across], &lower, factor);
        }
    }
}

/// One tile of [`mirror`].
#[inline(always)]
fn merge<V: Simd, S: Storage>(
    simd: V,
    matrix: &mut Dense<S>,
    [down, across]: [usize; 2],
    tile: &[f64x8<V>; LANE],
    factor: Option<f64>,
) {
    let (height, rows) = (matrix.height(), load(simd, &PLACES) + (down * LANE) as f64);
    for (column, &mirrored) in (across * LANE..).zip(tile) {
        if let Some(lane) = matrix.lanes_mut().get_mut(column * height + down) {
            let merged = match factor {
                Some(factor) => (load(simd, lane) + mirrored) * factor,
                None => rows.simd_lt(column as f64).select(mirrored, load(simd, lane)),
            };
            *lane = merged.to_array();
        }
    }
}

/// Gauss–Jordan elimination with threshold pivoting.
#[inline(always)]
pub(super) fn invert<V: Simd, S: Storage>(simd: V, matrix: &mut Dense<S>) {
    const TALLEST: usize = LARGEST_UNBLOCKED_INVERSE / LANE;
    // A constant height keeps the pivot column of a small matrix in a register.
    match (matrix.rows, matrix.height()) {
        (size, 1) => eliminate::<V, 1>(simd, matrix.lanes_mut(), size, 1),
        (size, 2) => eliminate::<V, 2>(simd, matrix.lanes_mut(), size, 2),
        (size, height) => eliminate::<V, TALLEST>(simd, matrix.lanes_mut(), size, height),
    }
}

#[inline(always)]
fn eliminate<V: Simd, const TALLEST: usize>(
    simd: V,
    lanes: &mut [Lane],
    size: usize,
    height: usize,
) {
    // A small matrix keeps any fair pivot, so that the division need not wait for a search.
    let tolerated = if TALLEST == 1 { 4.0 } else { 1.0 };
    let mut exchanges = [[0_u8; LANE]; TALLEST];
    let exchanges = &mut exchanges.as_flattened_mut()[..size];
    let mut multipliers = [f64x8::splat(simd, 0.0); TALLEST];
    let multipliers = &mut multipliers[..height];
    for (step, exchange) in exchanges.iter_mut().enumerate() {
        let (lane, place) =
            if TALLEST == 1 { (0, step % LANE) } else { (step / LANE, step % LANE) };
        let own = &lanes[step * height..][..height];
        let limit = tolerated * own[lane][place].abs();
        let mut rivals = load(simd, &own[lane]).abs().simd_gt(limit)
            & load(simd, &PLACES).simd_gt(PLACES[place]);
        for entries in &own[lane + 1..] {
            rivals |= load(simd, entries).abs().simd_gt(limit);
        }
        if rivals.any_true() {
            *exchange = exchange_rows(lanes, height, step);
        }

        let own = &lanes[step * height..][..height];
        let reciprocal = 1.0 / own[lane][place];
        // The pivot's row becomes a row of the inverse. Masking it avoids a scalar store, which
        // would stall the vector load that follows.
        let unit = load(simd, &UNITS[place]);
        let keep = -unit + 1.0;
        for (index, multiplier) in multipliers.iter_mut().enumerate() {
            let entries = -load(simd, &own[index]);
            *multiplier = if index == lane { entries.mul_add(keep, unit) } else { entries };
            *multiplier *= reciprocal;
        }
        for column in lanes.chunks_exact_mut(height) {
            let weight = column[lane][place];
            let masked = load(simd, &column[lane]) * keep;
            for (entries, multiplier) in column.iter_mut().zip(&*multipliers) {
                *entries = multiplier.mul_add(weight, load(simd, entries)).to_array();
            }
            column[lane] = multipliers[lane].mul_add(weight, masked).to_array();
        }
        for (entries, multiplier) in lanes[step * height..].iter_mut().zip(&*multipliers) {
            *entries = multiplier.to_array();
        }
    }
    for (step, &distance) in exchanges.iter().enumerate().rev() {
        if distance > 0 {
            let first = step * height;
            (first..first + height)
                .for_each(|at| lanes.swap(at, at + usize::from(distance) * height));
        }
    }
}

/// Brings up the row with the largest entry of column `step`, and returns how far below it was.
fn exchange_rows(lanes: &mut [Lane], height: usize, step: usize) -> u8 {
    let (mut distance, mut largest) = (0, 0.0);
    for (below, entry) in (0..).zip(&lanes[step * height..][..height].as_flattened()[step..]) {
        if entry.abs() > largest {
            (distance, largest) = (below, entry.abs());
        }
    }
    for column in lanes.chunks_exact_mut(height) {
        column.as_flattened_mut().swap(step, step + usize::from(distance));
    }
    distance
}
