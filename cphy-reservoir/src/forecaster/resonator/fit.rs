//! The best amplitudes for fixed tones, by weighted least squares on the outline.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::column::{Column, LANES, Loaded};
use crate::forecaster::TINY;
use crate::lanes::{LANE, Lane, PLACES, load, sin_cos, splat};

pub(super) const MAX_TONES: usize = 5;
const TERMS: usize = 1 + 2 * MAX_TONES;
/// What one more parameter must gain in twice the log likelihood.
const PARAMETER_COST: f64 = 4.0;
/// Keeps the amplitudes of tones that are nearly alike from growing without bound.
pub(super) const RIDGE: f64 = 5.5e-06;

/// A number for the constant, and then for each tone's cosine and sine.
pub(super) type Terms = [f64; 2 * LANE];

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tones {
    /// In radians a second.
    pub frequencies: Lane,
    pub used: usize,
}

pub(super) struct Problem<'a> {
    pub points: usize,
    pub times_s: Column,
    /// The variance of the times that each point averages.
    pub spreads_s2: Column,
    /// The square roots of the points' weights, which sum to one.
    pub roots: Column,
    pub span_s: f64,
    pub targets: &'a [Column],
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Fit {
    /// The inverse of the terms' sums of products, with the ridge.
    inverse: [[Lane; 2]; TERMS],
    basis: [Column; TERMS],
    pub tones: Tones,
    pub misfit: f64,
    /// The Bayesian information criterion: lower is better.
    pub cost: f64,
}

impl Fit {
    /// Each term's weighted values.
    #[inline(always)]
    pub fn basis(&self) -> &[Column] {
        &self.basis[..1 + 2 * self.tones.used]
    }

    pub fn inverse(&self, row: usize, column: usize) -> f64 {
        self.inverse[column].as_flattened()[row]
    }

    /// The amplitudes that best explain `target`, and what they leave of it.
    #[inline(always)]
    pub fn project<S: Simd>(&self, simd: S, mut target: Loaded<S>) -> (Terms, Loaded<S>) {
        let (mut low, mut high) = (splat(simd, 0.0), splat(simd, 0.0));
        for (column, inverse) in self.basis().iter().zip(&self.inverse) {
            let along = target.dot(column);
            low = load(simd, &inverse[0]).mul_add(along, low);
            high = load(simd, &inverse[1]).mul_add(along, high);
        }
        let mut amplitudes = Terms::default();
        low.store_slice(&mut amplitudes[..LANE]);
        high.store_slice(&mut amplitudes[LANE..]);
        for (column, &size) in self.basis().iter().zip(&amplitudes) {
            target = target.less(size, column);
        }
        (amplitudes, target)
    }

    /// Gauss–Jordan elimination in place. Returns whether the sums were positive definite.
    #[inline(always)]
    fn invert(&mut self, simd: impl Simd) -> bool {
        let columns = &mut self.inverse[..1 + 2 * self.tones.used];
        let (places, mut definite) = (load(simd, &PLACES), true);
        for step in 0..columns.len() {
            let pivot = columns[step].as_flattened()[step];
            definite &= pivot > 0.0;
            let own = [places.simd_eq(step as f64), places.simd_eq(step as f64 - LANE as f64)];
            let mut multipliers = [places; 2];
            for half in 0..2 {
                let entries = -load(simd, &columns[step][half]);
                multipliers[half] = own[half].select(splat(simd, 1.0), entries) * pivot.recip();
            }
            for column in columns.iter_mut() {
                let weight = column.as_flattened()[step];
                for half in 0..2 {
                    let kept = own[half].select(splat(simd, 0.0), load(simd, &column[half]));
                    column[half] = multipliers[half].mul_add(weight, kept).to_array();
                }
            }
            columns[step] = [multipliers[0].to_array(), multipliers[1].to_array()];
        }
        definite
    }
}

impl Problem<'_> {
    /// Writes the fit of `tones`, or returns false.
    pub fn solve(&self, tones: Tones, fit: &mut Fit) -> bool {
        let count = 1 + 2 * tones.used;
        (fit.tones, fit.misfit, fit.basis[0]) = (tones, TINY, self.roots);
        let definite = dispatch!(Level::new(), simd => {
            for (tone, &frequency) in tones.frequencies[..tones.used].iter().enumerate() {
                for lane in 0..LANES {
                    let (sin, cos) = sin_cos(load(simd, &self.times_s.0[lane]) * frequency);
                    // A point is a mean over time, which blurs a quick tone.
                    let blur = load(simd, &self.spreads_s2.0[lane]).mul_add(0.5 * frequency * frequency, 1.0);
                    let size = load(simd, &self.roots.0[lane]) / blur;
                    fit.basis[1 + 2 * tone].0[lane] = (size * cos).to_array();
                    fit.basis[2 + 2 * tone].0[lane] = (size * sin).to_array();
                }
            }
            fit.inverse = Default::default();
            for row in 0..count {
                let own = fit.basis[row].load(simd);
                for column in 0..=row {
                    let sum = own.dot(&fit.basis[column]) + if row == column { RIDGE } else { 0.0 };
                    fit.inverse[row].as_flattened_mut()[column] = sum;
                    fit.inverse[column].as_flattened_mut()[row] = sum;
                }
            }
            let definite = fit.invert(simd);
            for target in self.targets {
                let (amplitudes, residual) = fit.project(simd, target.load(simd));
                let size: f64 = amplitudes[..count].iter().map(|size| size * size).sum();
                fit.misfit += residual.dot_loaded(&residual) + RIDGE * size;
            }
            definite
        });
        // Points are counted once, not once a channel, so a channel that never moves changes nothing.
        fit.cost = self.points as f64 * fit.misfit.ln() + PARAMETER_COST * count as f64;
        definite
    }
}
