//! The update of [`Kalman`](crate::Kalman), for the four modes of a bank at once.

#![expect(clippy::needless_range_loop, reason = "these loops unroll, and read as the equations do")]

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, mask64x4};

use super::bank::{Bank, LANES, STATES, at, each, load, splat};
use super::elementary::fraction_and_exponent;
use crate::sensor::residual;
use crate::{Matrix, SensorModel, Vector};

/// How a measurement of `M` numbers, made from `K` states, differs from each mode's prediction.
pub(super) struct Surprise<S: Simd, const K: usize, const M: usize> {
    simd: S,
    residual: [f64x4<S>; M],
    /// The rows of `H`, unless the sensor is direct.
    jacobian: Option<[[f64x4<S>; K]; M]>,
    noise: Matrix<M>,
    /// The factors `L D Lᵀ` of the residual's covariance: the rows of `L`, and `D⁻¹`.
    lower: [[f64x4<S>; M]; M],
    inverse_pivots: [f64x4<S>; M],
    pub is_definite: mask64x4<S>,
    pub nis: f64x4<S>,
}

impl<S: Simd, const K: usize, const M: usize> Surprise<S, K, M> {
    /// For a measurement made a moment after the bank's time, by `offset_s`.
    #[inline(always)]
    pub fn new<Sensor: SensorModel<K, M>>(
        simd: S,
        bank: &Bank,
        sensor: &Sensor,
        measurement: &Vector<M>,
        offset_s: f64,
    ) -> Self {
        const { assert!(K <= 6, "modes share only position and velocity") };
        let zero = splat(simd, 0.0);
        let mut mean = [zero; K];
        each!(row in 0..K => mean[row] = load(simd, &bank.mean[row]));
        each!(row in 0..K.min(3) => mean[row] += load(simd, &bank.mean[row + 3]) * offset_s);
        let mut surprise = Self {
            simd,
            residual: [zero; M],
            jacobian: None,
            noise: sensor.noise(),
            lower: [[zero; M]; M],
            inverse_pivots: [zero; M],
            is_definite: zero.simd_eq(zero),
            nis: zero,
        };
        if Sensor::DIRECT && !Sensor::ANGLES.contains(&true) {
            each!(row in 0..M.min(K) => surprise.residual[row] = splat(simd, measurement[row]) - mean[row]);
        } else {
            let mut jacobian = [[zero; K]; M];
            for lane in 0..LANES {
                let (expected, slopes) =
                    sensor.linearise(&Vector::from_fn(|row, _| mean[row][lane]));
                let own = residual(Sensor::ANGLES, measurement, &expected);
                for row in 0..M {
                    surprise.residual[row][lane] = own[row];
                    (0..K).for_each(|column| jacobian[row][column][lane] = slopes[(row, column)]);
                }
            }
            surprise.jacobian = Some(jacobian);
        }
        surprise.factor(bank);
        surprise
    }

    /// `H x`.
    #[inline(always)]
    fn observe(&self, x: &[f64x4<S>; K]) -> [f64x4<S>; M] {
        let mut seen = [splat(self.simd, -0.0); M];
        for row in 0..M {
            match &self.jacobian {
                Some(slopes) => {
                    each!(k in 0..K => seen[row] = slopes[row][k].mul_add(x[k], seen[row]))
                }
                None => seen[row] = x[row],
            }
        }
        seen
    }

    /// The first `K` covariances of the state at `row`.
    #[inline(always)]
    fn covariances(&self, bank: &Bank, row: usize) -> [f64x4<S>; K] {
        let mut values = [self.nis; K];
        each!(column in 0..K => values[column] = load(self.simd, &bank.covariance[at(row, column)]));
        values
    }

    /// Factors `H P Hᵀ + R`, and finds the NIS.
    #[inline(always)]
    fn factor(&mut self, bank: &Bank) {
        let mut cross = [[self.nis; K]; M];
        each!(state in 0..K => {
            let seen = self.observe(&self.covariances(bank, state));
            (0..M).for_each(#[inline(always)] |row| cross[row][state] = seen[row]);
        });
        for row in 0..M {
            let mut spread = self.observe(&cross[row]);
            for column in 0..M {
                spread[column] += self.noise[(row, column)];
            }
            // Earlier rows of L are whole and the rest zero, so this gives the row of L D.
            let unscaled = self.decorrelate(spread);
            let mut pivot = spread[row];
            for column in 0..M {
                if column < row {
                    self.lower[row][column] = unscaled[column] * self.inverse_pivots[column];
                    pivot = (-self.lower[row][column]).mul_add(unscaled[column], pivot);
                }
            }
            self.is_definite &= pivot.simd_ge(f64::MIN_POSITIVE) & pivot.simd_lt(f64::MAX);
            self.inverse_pivots[row] = splat(self.simd, 1.0) / pivot;
        }
        for (part, weight) in self.decorrelate(self.residual).into_iter().zip(self.inverse_pivots) {
            self.nis = (part * part).mul_add(weight, self.nis);
        }
    }

    /// `L⁻¹ v`.
    #[inline(always)]
    fn decorrelate(&self, mut v: [f64x4<S>; M]) -> [f64x4<S>; M] {
        for row in 0..M {
            for column in 0..M {
                if column < row {
                    v[row] = (-self.lower[row][column]).mul_add(v[column], v[row]);
                }
            }
        }
        v
    }

    /// `S⁻¹ v`.
    #[inline(always)]
    fn solve(&self, v: [f64x4<S>; M]) -> [f64x4<S>; M] {
        let mut v = self.decorrelate(v);
        for column in (0..M).rev() {
            v[column] *= self.inverse_pivots[column];
            for row in 0..M {
                if row > column {
                    v[column] = (-self.lower[row][column]).mul_add(v[row], v[column]);
                }
            }
        }
        v
    }

    /// `1 / √det S`.
    #[inline(always)]
    pub fn inverse_volume(&self) -> f64x4<S> {
        let mut product = splat(self.simd, 1.0);
        for inverse in self.inverse_pivots {
            product *= inverse;
        }
        product.sqrt()
    }

    /// `p exp(-NIS / 2) / √det S` for modes with these probabilities `p`, as a factor near one and
    /// the logarithm of the rest, neither of which can overflow or underflow.
    #[inline(always)]
    pub fn weights(&self, probability: f64x4<S>) -> (f64x4<S>, f64x4<S>) {
        // Scaling makes even the least probability a normal number.
        let (fraction, exponent) = fraction_and_exponent(probability * 2_f64.powi(60));
        let (mut square, mut twos) = (fraction * fraction, (exponent - 60.0) * 2.0);
        for inverse in self.inverse_pivots {
            let (fraction, exponent) = fraction_and_exponent(inverse);
            (square, twos) = (square * fraction, twos + exponent);
        }
        let logarithm = twos.mul_add(LN_2, -self.nis) * 0.5;
        (
            square.sqrt(),
            probability.simd_gt(0.0).select(logarithm, splat(self.simd, f64::NEG_INFINITY)),
        )
    }

    /// Corrects the beliefs of `bank`, for which this was made with the same `offset_s`.
    #[inline(always)]
    pub fn correct(&self, bank: &mut Bank, offset_s: f64) {
        let simd = self.simd;
        let (mut cross, mut gain) = ([self.residual; STATES], [self.residual; STATES]);
        let mut change = [splat(simd, -0.0); STATES];
        each!(row in 0..STATES => {
            cross[row] = self.observe(&self.covariances(bank, row));
            gain[row] = self.solve(cross[row]);
            change[row] = plus_dot(change[row], &gain[row], &self.residual);
        });
        each!(row in 0..3 => change[row] -= change[row + 3] * offset_s);
        // Joseph's form, a row at a time: B = (I - G H) P, then B + (G R - B Hᵀ) Gᵀ.
        each!(row in 0..STATES => {
            bank.mean[row] = (load(simd, &bank.mean[row]) + change[row]).into();
            let mut minus_gain = gain[row];
            minus_gain.iter_mut().for_each(#[inline(always)] |value| *value = -*value);
            let mut kept = [self.nis; STATES];
            each!(column in 0..K.max(row + 1) => {
                let before = load(simd, &bank.covariance[at(row, column)]);
                kept[column] = plus_dot(before, &minus_gain, &cross[column]);
            });
            let mut rounding = self.observe(kept.first_chunk().expect("K is at most 6"));
            for (m, value) in rounding.iter_mut().enumerate() {
                *value = -*value;
                for (other, gain) in gain[row].iter().enumerate() {
                    *value = gain.mul_add(self.noise[(other, m)], *value);
                }
            }
            each!(column in 0..row + 1 => {
                bank.covariance[at(row, column)] = plus_dot(kept[column], &rounding, &gain[column]).into();
            });
        });
    }
}

/// `sum + a · b`.
#[inline(always)]
fn plus_dot<S: Simd, const M: usize>(
    mut sum: f64x4<S>,
    a: &[f64x4<S>; M],
    b: &[f64x4<S>; M],
) -> f64x4<S> {
    for index in 0..M {
        sum = a[index].mul_add(b[index], sum);
    }
    sum
}
