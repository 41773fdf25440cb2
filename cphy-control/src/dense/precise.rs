use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use super::Dense;
use super::kernels::load;

/// A matrix in twice the working precision: the unevaluated sum of two.
///
/// A residual is a small difference of large terms. Found like this it keeps its leading digits,
/// so refinement reaches the solution of the problem as stored, not of a nearby one.
#[derive(Debug, Clone)]
pub(crate) struct Precise {
    high: Dense,
    low: Dense,
}

impl Precise {
    pub fn new(exact: Dense) -> Self {
        Self { low: Dense::zeros(exact.rows, exact.columns), high: exact }
    }

    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self::new(Dense::zeros(rows, columns))
    }

    pub fn product(left: &Dense, right: &Dense) -> Self {
        let mut product = Self::zeros(left.rows, right.columns);
        product.add_product(1.0, left, right);
        product
    }

    /// The nearest working-precision matrix.
    pub fn rounded(&self) -> &Dense {
        &self.high
    }

    pub fn into_rounded(self) -> Dense {
        self.high
    }

    pub fn transpose(&self) -> Self {
        Self { high: self.high.transpose(), low: self.low.transpose() }
    }

    /// Adds `sign * left * right`, where `sign` is 1 or −1.
    pub fn add_product(&mut self, sign: f64, left: &Dense, right: &Dense) {
        dispatch!(Level::new(), simd => accumulate(simd, self, sign, left, right));
    }

    /// Adds `sign * left * right` for a precise left factor.
    pub fn add_left_product(&mut self, sign: f64, left: &Self, right: &Dense) {
        self.low.add_product(sign, &left.low, right);
        self.add_product(sign, &left.high, right);
    }

    /// Adds `left * right` for a precise right factor.
    pub fn add_right_product(&mut self, left: &Dense, right: &Self) {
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
    pub fn add_exact(&mut self, sign: f64, other: &Dense) {
        for ((high, low), term) in self.entries().zip(other.lanes.as_flattened()) {
            let (sum, error) = two_sum(*high, sign * term);
            (*high, *low) = two_sum(sum, *low + error);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.low += &other.low;
        self.add_exact(1.0, &other.high);
    }

    pub fn plus_transpose(&self) -> Self {
        let mut sum = self.transpose();
        sum.add(self);
        sum
    }

    /// This matrix times `numerator / denominator`.
    pub fn scaled(mut self, numerator: f64, denominator: f64) -> Self {
        let ratio = numerator / denominator;
        let ratio_low = ratio.mul_add(-denominator, numerator) / denominator;
        for (high, low) in self.entries() {
            let product = *high * ratio;
            let error = high.mul_add(ratio, -product) + *high * ratio_low + *low * ratio;
            (*high, *low) = two_sum(product, error);
        }
        self
    }

    fn entries(&mut self) -> impl Iterator<Item = (&mut f64, &mut f64)> {
        self.high.lanes.as_flattened_mut().iter_mut().zip(self.low.lanes.as_flattened_mut())
    }
}

/// A rounded sum and its exact error (Knuth).
#[inline(always)]
fn two_sum<T: Copy + std::ops::Add<Output = T> + std::ops::Sub<Output = T>>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

/// The compensated dot product of Ogita, Rump and Oishi, on a lane of rows at a time.
#[inline(always)]
fn accumulate<S: Simd>(simd: S, out: &mut Precise, sign: f64, left: &Dense, right: &Dense) {
    let height = left.height;
    for lane in 0..height {
        for column in 0..right.columns {
            let at = column * height + lane;
            let mut high = load(simd, &out.high.lanes[at]) * sign;
            let mut low = load(simd, &out.low.lanes[at]) * sign;
            let weights = &right.lanes[column * right.height..].as_flattened()[..right.rows];
            for (inner, &weight) in weights.iter().enumerate() {
                let entries = load(simd, &left.lanes[inner * height + lane]);
                let weight = f64x8::splat(simd, weight);
                let product = entries * weight;
                let (sum, error) = two_sum(high, product);
                low += error + entries.mul_sub_precise(weight, product);
                high = sum;
            }
            let (high, low) = two_sum(high, low);
            out.high.lanes[at] = (high * sign).to_array();
            out.low.lanes[at] = (low * sign).to_array();
        }
    }
}
