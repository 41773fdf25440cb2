//! Ridge regressions from the reservoirs' states, with the same weights for every channel.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::reservoirs::{RESERVOIRS, SIZE, State};
use crate::lanes::{Lane, load, splat};
use crate::saved::Tape;

/// Each reservoir has a readout for each of two ridges. All eight are worked on as one lane.
const RIDGES: Lane = [0.05, 0.05, 0.05, 0.05, 2.0, 2.0, 2.0, 2.0];
/// The readouts are solved again after this many lessons.
const LESSONS_A_SOLVE: usize = 6;
/// The lower triangle of the sums of products of a state's entries and the target, row by row,
/// without the target's square.
const SUMS: usize = row(SIZE) + SIZE;

/// Where a row of the triangle starts.
const fn row(row: usize) -> usize {
    row * (row + 1) / 2
}

#[derive(Debug, Clone)]
#[repr(C, align(64))]
pub(super) struct Readouts {
    weights: [Lane; SIZE],
    sums: [[f64; RESERVOIRS]; SUMS],
    unsolved: usize,
}

impl Readouts {
    pub fn new() -> Self {
        Self { weights: [[0.0; _]; _], sums: [[0.0; _]; _], unsolved: 0 }
    }

    /// Each readout's output for one channel.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, state: &State) -> f64x8<S> {
        let mut sums = [splat(simd, 0.0); 2];
        for (entry, weights) in self.weights.iter().enumerate() {
            sums[entry % 2] =
                state.doubled(simd, entry).mul_add(load(simd, weights), sums[entry % 2]);
        }
        sums[0] + sums[1]
    }

    /// Fades the earlier lessons to `kept` of their weight, and adds one target for each channel.
    #[inline(always)]
    pub fn learn<'a>(
        &mut self,
        simd: impl Simd,
        states: impl Iterator<Item = &'a State>,
        targets: &[f64],
        weight: f64,
        mut kept: f64,
    ) {
        for (state, &target) in states.zip(targets) {
            for first in 0..=SIZE {
                let own = if first < SIZE {
                    state.entry(simd, first)
                } else {
                    f64x4::splat(simd, target)
                };
                let sums = &mut self.sums[row(first)..][..SIZE.min(first + 1)];
                for (second, sum) in sums.iter_mut().enumerate() {
                    let earlier = f64x4::load_array_ref(simd, sum) * kept;
                    *sum = (own * weight).mul_add(state.entry(simd, second), earlier).to_array();
                }
            }
            kept = 1.0;
        }
        self.unsolved += 1;
        if self.unsolved == LESSONS_A_SOLVE {
            self.unsolved = 0;
            self.solve(simd);
        }
    }

    /// Factors the sums as L D Lᵀ. The target's row of L is then one substitution from the weights.
    #[inline(always)]
    fn solve(&mut self, simd: impl Simd) {
        let zero = splat(simd, 0.0);
        let (mut lower, mut pivots) = ([zero; SUMS], [zero; SIZE]);
        let mut definite = zero.simd_eq(0.0);
        for column in 0..SIZE {
            let mut scaled = [zero; SIZE];
            for earlier in 0..column {
                scaled[earlier] = lower[row(column) + earlier] * pivots[earlier];
            }
            let mut reciprocal = zero;
            for own in column..=SIZE {
                let sum = f64x4::load_array_ref(simd, &self.sums[row(own) + column]);
                let mut left = sum.combine(sum);
                for (&entry, &scaled) in lower[row(own)..][..column].iter().zip(&scaled) {
                    left = (-entry).mul_add(scaled, left);
                }
                if own == column {
                    pivots[column] = left + load(simd, &RIDGES);
                    definite &= pivots[column].simd_gt(0.0);
                    reciprocal = splat(simd, 1.0) / pivots[column];
                }
                lower[row(own) + column] = left * reciprocal;
            }
        }
        let (lower, weights) = lower.split_at_mut(row(SIZE));
        for entry in (0..SIZE).rev() {
            let weight = weights[entry];
            for (left, &factor) in weights.iter_mut().zip(&lower[row(entry)..][..entry]) {
                *left = (-factor).mul_add(weight, *left);
            }
            self.weights[entry] = definite.select(weight, zero).to_array();
        }
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        tape.finite(self.weights.as_flattened_mut());
        tape.finite(self.sums.as_flattened_mut());
        tape.count(&mut self.unsolved, LESSONS_A_SOLVE - 1);
    }
}
