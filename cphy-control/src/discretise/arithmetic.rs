//! What the series needs of a matrix, in either precision.

use crate::dense::{Dense, Precise, Storage};

pub(super) trait Arithmetic: Clone {
    type Storage: Storage;
    /// A term below this share of the sum is left out.
    const PRECISION: f64;
    /// The largest norm of a matrix whose series is summed.
    const LARGEST_NORM: f64;

    fn exact(matrix: Dense<Self::Storage>) -> Self;
    fn rounded(&self) -> &Dense<Self::Storage>;
    fn transpose(&self) -> Self;
    fn times(&self, right: &Self) -> Self;
    /// Multiplies by `numerator / denominator`.
    fn scale(&mut self, numerator: f64, denominator: f64);
    /// Adds `other / divisor`.
    fn add(&mut self, other: &Self, divisor: f64);
    /// Adds the transpose, and divides the sum by `divisor`.
    fn mirror(&mut self, divisor: f64);
}

impl<S: Storage> Arithmetic for Dense<S> {
    type Storage = S;
    const PRECISION: f64 = f64::EPSILON / 8.0;
    const LARGEST_NORM: f64 = 4.0;

    fn exact(matrix: Self) -> Self {
        matrix
    }

    fn rounded(&self) -> &Self {
        self
    }

    fn transpose(&self) -> Self {
        self.transpose()
    }

    fn times(&self, right: &Self) -> Self {
        self * right
    }

    fn scale(&mut self, numerator: f64, denominator: f64) {
        self.scale(numerator / denominator);
    }

    fn add(&mut self, other: &Self, divisor: f64) {
        self.add_scaled(1.0 / divisor, other);
    }

    fn mirror(&mut self, divisor: f64) {
        self.mirror(1.0 / divisor);
    }
}

impl<S: Storage> Arithmetic for Precise<S> {
    type Storage = S;
    const PRECISION: f64 = 1e-28;
    const LARGEST_NORM: f64 = 0.125;

    fn exact(matrix: Dense<S>) -> Self {
        Self::new(&matrix)
    }

    fn rounded(&self) -> &Dense<S> {
        self.rounded()
    }

    fn transpose(&self) -> Self {
        self.transpose()
    }

    fn times(&self, right: &Self) -> Self {
        self.times(right)
    }

    fn scale(&mut self, numerator: f64, denominator: f64) {
        self.scale(numerator, denominator);
    }

    fn add(&mut self, other: &Self, divisor: f64) {
        let mut share = other.clone();
        share.scale(1.0, divisor);
        self.add(&share);
    }

    fn mirror(&mut self, divisor: f64) {
        self.add(&self.transpose());
        self.scale(1.0, divisor);
    }
}
