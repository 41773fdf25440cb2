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

/// The compensated dot product of Ogita, Rump and Oishi, on a lane of rows at a time.
#[inline(always)]
fn accumulate<V: Simd, S: Storage>(
    simd: V,
    out: &mut Precise<S>,
    sign: f64,
    left: &Dense<S>,
    right: &Dense<S>,
) {
    let (lanes, height) = (left.lanes(), left.height());
    let (highs, lows) = (out.high.lanes_mut(), out.low.lanes_mut());
    for lane in 0..height {
        for column in 0..right.columns {
            let at = column * height + lane;
            let mut high = load(simd, &highs[at]) * sign;
            let mut low = load(simd, &lows[at]) * sign;
            let weights = &right.column(column).as_flattened()[..right.rows];
            for (inner, &weight) in weights.iter().enumerate() {
                let entries = load(simd, &lanes[inner * height + lane]);
                let weight = f64x8::splat(simd, weight);
                let product = entries * weight;
                let (sum, error) = two_sum(high, product);
                low += error + entries.mul_sub_precise(weight, product);
                high = sum;
            }
            let (high, low) = two_sum(high, low);
            (highs[at], lows[at]) = ((high * sign).to_array(), (low * sign).to_array());
        }
    }
}
