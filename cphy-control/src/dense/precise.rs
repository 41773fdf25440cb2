use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use super::{Dense, Heap, Storage, load};

/// A matrix in twice the working precision: the unevaluated sum of two.
///
/// A residual is a small difference of large terms. Found like this it keeps its leading digits,
/// so refinement reaches the solution of the problem as stored, not of a nearby one.
#[derive(Clone)]
pub(crate) struct Precise<S = Heap> {
    high: Dense<S>,
    low: Dense<S>,
}

impl<S: Storage> Precise<S> {
    #[inline(always)]
    pub fn new(exact: &Dense<S>) -> Self {
        Self { low: Dense::zeros(exact.rows, exact.columns), high: exact.clone() }
    }

    #[inline(always)]
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { high: Dense::zeros(rows, columns), low: Dense::zeros(rows, columns) }
    }

    /// The nearest working-precision matrix.
    pub fn rounded(&self) -> &Dense<S> {
        &self.high
    }

    pub fn into_rounded(self) -> Dense<S> {
        self.high
    }

    pub fn transpose(&self) -> Self {
        Self { high: self.high.transpose(), low: self.low.transpose() }
    }

    /// Adds `sign * left * right`, where `sign` is 1 or −1.
    pub fn add_product(&mut self, sign: f64, left: &Dense<S>, right: &Dense<S>) {
        dispatch!(Level::new(), simd => accumulate(simd, self, sign, left, right));
    }

    /// Adds `sign * left * right` for a precise left factor.
    pub fn add_left_product(&mut self, sign: f64, left: &Self, right: &Dense<S>) {
        self.low.add_product(sign, &left.low, right);
        self.add_product(sign, &left.high, right);
    }

    /// Adds `left * right` for a precise right factor.
    pub fn add_right_product(&mut self, left: &Dense<S>, right: &Self) {
        self.low.add_product(1.0, left, &right.low);
        self.add_product(1.0, left, &right.high);
    }

    pub fn times(&self, right: &Self) -> Self {
        let mut product = Self::zeros(self.high.rows, right.high.columns);
        product.low.set_product(&self.high, &right.low);
        product.add_left_product(1.0, self, &right.high);
        product
    }

    /// Adds `sign * other`, where `sign` is 1 or −1.
    pub fn add_exact(&mut self, sign: f64, other: &Dense<S>) {
        dispatch!(Level::new(), simd => {
            let (highs, lows) = (self.high.lanes_mut(), self.low.lanes_mut());
            for (at, term) in other.lanes().iter().enumerate() {
                let (sum, error) = two_sum(load(simd, &highs[at]), load(simd, term) * sign);
                let (high, low) = two_sum(sum, load(simd, &lows[at]) + error);
                (highs[at], lows[at]) = (high.to_array(), low.to_array());
            }
        });
    }

    pub fn add(&mut self, other: &Self) {
        self.low += &other.low;
        self.add_exact(1.0, &other.high);
    }

    /// Multiplies by `numerator / denominator`.
    pub fn scale(&mut self, numerator: f64, denominator: f64) {
        let ratio = numerator / denominator;
        let ratio_low = ratio.mul_add(-denominator, numerator) / denominator;
        dispatch!(Level::new(), simd => {
            for (highs, lows) in self.high.lanes_mut().iter_mut().zip(self.low.lanes_mut()) {
                let (high, low) = (load(simd, highs), load(simd, lows));
                let product = high * ratio;
                let error = high.mul_sub_precise(ratio, product) + high * ratio_low + low * ratio;
                let (high, low) = two_sum(product, error);
                (*highs, *lows) = (high.to_array(), low.to_array());
            }
        });
    }
}

/// A rounded sum and its exact error (Knuth).
#[inline(always)]
fn two_sum<V: Simd>(a: f64x8<V>, b: f64x8<V>) -> (f64x8<V>, f64x8<V>) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

#[inline(always)]
fn accumulate<V: Simd, S: Storage>(
    simd: V,
    out: &mut Precise<S>,
    sign: f64,
    left: &Dense<S>,
    right: &Dense<S>,
) {
    for lane in 0..left.height() {
        let mut first = 0;
        while first + 3 <= right.columns {
            first += accumulate_columns::<_, _, 3>(simd, out, sign, [left, right], lane, first);
        }
        while first < right.columns {
            first += accumulate_columns::<_, _, 1>(simd, out, sign, [left, right], lane, first);
        }
    }
}

/// Does one lane of the `COUNT` columns from `first` on, and returns their number.
///
/// Each sum starts from a bias of four times its terms' sizes. The sums before and after a term then
/// differ exactly, so one more multiply-add gives that term's rounding error.
#[inline(always)]
fn accumulate_columns<V: Simd, S: Storage, const COUNT: usize>(
    simd: V,
    out: &mut Precise<S>,
    sign: f64,
    [left, right]: [&Dense<S>; 2],
    lane: usize,
    first: usize,
) -> usize {
    let (lanes, height, depth) = (left.lanes(), left.height(), right.rows);
    let mut weights: [&[f64]; COUNT] = [&[]; COUNT];
    for (offset, weights) in weights.iter_mut().enumerate() {
        *weights = &right.column(first + offset).as_flattened()[..depth];
    }
    let mut biases = [f64x8::splat(simd, 0.0); COUNT];
    let mut errors = biases;
    for inner in 0..depth {
        let sizes = load(simd, &lanes[inner * height + lane]).abs() * 4.0;
        for (bias, weights) in biases.iter_mut().zip(weights) {
            *bias = sizes.mul_add(f64x8::splat(simd, weights[inner]).abs(), *bias);
        }
    }
    let mut sums = biases;
    for inner in 0..depth {
        let entries = load(simd, &lanes[inner * height + lane]);
        for ((sum, error), weights) in sums.iter_mut().zip(&mut errors).zip(weights) {
            let next = entries.mul_add_precise(weights[inner], *sum);
            *error += entries.mul_add_precise(weights[inner], *sum - next);
            *sum = next;
        }
    }
    for offset in 0..COUNT {
        let at = (first + offset) * height + lane;
        let (high, low) = (&mut out.high.lanes_mut()[at], &mut out.low.lanes_mut()[at]);
        let (sum, error) = two_sum(load(simd, high), (sums[offset] - biases[offset]) * sign);
        let (sum, error) = two_sum(sum, errors[offset].mul_add(sign, load(simd, low)) + error);
        (*high, *low) = (sum.to_array(), error.to_array());
    }
    COUNT
}
