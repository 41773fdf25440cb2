//! The rival forecasts, their records, and the point on which they agree.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::TINY;
use crate::lanes::{Lane, ln, load, splat};
use crate::saved::Tape;
use crate::vector::lag_fraction;

/// The lanes of the candidates: the kinematic guesses, the models that need no readout, and the
/// reservoirs' readouts.
pub(super) const GUESSES: usize = 0;
pub(super) const MODELS: usize = 1;
pub(super) const READOUTS: usize = 2;
/// The places of those models: the guesses' blend, the resonator, and the resonator anchored at the
/// present position. Spare places repeat the blend.
pub(super) const KINEMATIC: usize = 0;
pub(super) const RESONATOR: usize = 1;
pub(super) const ANCHORED: usize = 2;

/// Within this many mean distances of the median, candidates are averaged rather than outvoted.
const SOFTNESS: f64 = 1.2;

/// One channel of the first `N` lanes of candidates.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub(super) struct Candidates<const N: usize = 3>(pub [Lane; N]);

impl<const N: usize> Default for Candidates<N> {
    fn default() -> Self {
        Self([Lane::default(); N])
    }
}

impl<const N: usize> Candidates<N> {
    pub fn exchange(&mut self, tape: &mut Tape) {
        tape.finite(self.0.as_flattened_mut());
    }
}

/// The fading mean error of each candidate, on forecasts made before their truth was known.
#[derive(Debug, Clone)]
pub(super) struct Record<const N: usize> {
    errors: Candidates<N>,
    memory_s: f64,
    /// The time that the means stand for.
    pub judged_s: f64,
}

impl<const N: usize> Record<N> {
    pub fn new(memory_s: f64) -> Self {
        Self { errors: Candidates::default(), memory_s, judged_s: 0.0 }
    }

    #[inline(always)]
    pub fn add<'a>(
        &mut self,
        simd: impl Simd,
        forecasts: impl Iterator<Item = &'a Candidates<N>>,
        truth: &[f64],
        weight_s: f64,
    ) {
        self.judged_s = self.judged_s * (1.0 - lag_fraction(weight_s, self.memory_s)) + weight_s;
        let mut squares = [splat(simd, 0.0); N];
        for (forecasts, &truth) in forecasts.zip(truth) {
            for (square, forecasts) in squares.iter_mut().zip(&forecasts.0) {
                let error = load(simd, forecasts) - truth;
                *square = error.mul_add(error, *square);
            }
        }
        let share = weight_s / self.judged_s;
        for (errors, square) in self.errors.0.iter_mut().zip(squares) {
            *errors = (load(simd, errors) * (1.0 - share) + square.sqrt() * share).to_array();
        }
    }

    /// The log of how many times smaller the errors in a `lane` are than the kinematic one. Errors
    /// below `floor` count as equal.
    #[inline(always)]
    pub fn advantages<S: Simd>(&self, simd: S, lane: usize, floor: f64) -> f64x8<S> {
        let rival = splat(simd, self.errors.0[MODELS][KINEMATIC] + floor);
        ln(rival / (load(simd, &self.errors.0[lane]) + floor))
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        tape.not_negative(self.errors.0.as_flattened_mut());
        tape.each_not_negative([&mut self.judged_s]);
    }
}

/// Weiszfeld's steps from the weighted mean of the `L` lanes from `first` on towards their
/// geometric median, which one wild candidate cannot drag away.
#[inline(always)]
pub(super) fn median<S: Simd, const N: usize, const L: usize>(
    simd: S,
    channels: &[Candidates<N>],
    first: usize,
    weights: [f64x8<S>; L],
    middle: &mut [f64],
) {
    const STEPS: usize = 3;
    let zero = splat(simd, 0.0);
    let (mut shares, mut scale, mut spread) = (weights, 1.0, None);
    for step in 0..=STEPS {
        let mut squares = [zero; L];
        for (middle, Candidates(lanes)) in middle.iter_mut().zip(channels) {
            let mut pull = zero;
            for lane in 0..L {
                pull = shares[lane].mul_add(load(simd, &lanes[first + lane]), pull);
            }
            *middle = pull.reduce_sum() * scale;
            for lane in 0..L {
                let away = load(simd, &lanes[first + lane]) - *middle;
                squares[lane] = away.mul_add(away, squares[lane]);
            }
        }
        if step == STEPS {
            break;
        }
        let (mut distances, mut weighted, mut total) = (squares, zero, zero);
        for lane in 0..L {
            distances[lane] = squares[lane].sqrt();
            weighted = weights[lane].mul_add(distances[lane], weighted);
        }
        // The mean distance lags a step, so that the shares need not wait for it.
        let latest = weighted.reduce_sum();
        let softening = SOFTNESS * spread.replace(latest).unwrap_or(latest) + TINY;
        for lane in 0..L {
            shares[lane] = weights[lane] / (distances[lane] + softening);
            total += shares[lane];
        }
        scale = total.reduce_sum().recip();
    }
}
