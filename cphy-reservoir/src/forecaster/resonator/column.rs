use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::super::outline::{POINTS, Point};
use crate::lanes::{LANE, Lane, load, splat};

pub(super) const LANES: usize = POINTS / LANE;

/// A number for each point of the outline, and zeros after the last.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Column(pub [Lane; LANES]);

/// A column in registers.
#[derive(Clone, Copy)]
pub(super) struct Loaded<S: Simd>(pub [f64x8<S>; LANES]);

impl Column {
    pub fn of(points: &[Point], value: impl Fn(&Point) -> f64) -> Self {
        let mut column = Self::default();
        let entries = column.0.as_flattened_mut().iter_mut();
        entries.zip(points).for_each(|(entry, point)| *entry = value(point));
        column
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Loaded<S> {
        let mut loaded = Loaded([splat(simd, 0.0); LANES]);
        for (loaded, lane) in loaded.0.iter_mut().zip(&self.0) {
            *loaded = load(simd, lane);
        }
        loaded
    }
}

impl<S: Simd> Loaded<S> {
    #[inline(always)]
    pub fn store(&self, column: &mut Column) {
        for (lane, own) in column.0.iter_mut().zip(&self.0) {
            *lane = own.to_array();
        }
    }

    #[inline(always)]
    pub fn dot(&self, other: &Column) -> f64 {
        self.dot_loaded(&other.load(self.0[0].simd))
    }

    #[inline(always)]
    pub fn dot_loaded(&self, other: &Self) -> f64 {
        let (mut even, mut odd) = (self.0[0] * other.0[0], self.0[1] * other.0[1]);
        for pair in 1..LANES / 2 {
            even = self.0[2 * pair].mul_add(other.0[2 * pair], even);
            odd = self.0[2 * pair + 1].mul_add(other.0[2 * pair + 1], odd);
        }
        (even + odd).reduce_sum()
    }

    #[inline(always)]
    pub fn scaled(mut self, factor: f64) -> Self {
        for own in &mut self.0 {
            *own *= factor;
        }
        self
    }

    /// The product, entry by entry.
    #[inline(always)]
    pub fn times(mut self, other: &Column) -> Self {
        for (own, lane) in self.0.iter_mut().zip(&other.0) {
            *own *= load(own.simd, lane);
        }
        self
    }

    /// This column less `factor` times `other`.
    #[inline(always)]
    pub fn less(mut self, factor: f64, other: &Column) -> Self {
        for (own, lane) in self.0.iter_mut().zip(&other.0) {
            *own = load(own.simd, lane).mul_add(-factor, *own);
        }
        self
    }
}
