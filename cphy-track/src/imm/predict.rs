//! Mixes the modes of a bank and moves them on.
//!
//! The built-in motion models are cases of one form, which a test holds to each of them. With
//! position `p`, velocity `v` and further states `e`, a step is `p ← p + A v + B e` and
//! `v ← C v + D e`.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, mask64x4};

use super::bank::{Bank, LANES, Lanes, STATES, at, each, load, splat};
use super::{CustomMotion, MAX_MODES, Mode, Switching};
use crate::error::variances;
use crate::motion::Bend;
use crate::{ConstantAcceleration, ConstantVelocity, CoordinatedTurn, Error, Hover};

/// The checked models of a bank's modes. A number is zero for a mode that has no use for it.
#[derive(Debug, Clone, Default)]
pub(super) struct Models {
    /// One for a mode that keeps its velocity, and for one whose further states are acceleration.
    moves: Lanes,
    accelerates: Lanes,
    turning_lanes: Vec<usize>,
    custom_lanes: Vec<(usize, CustomMotion)>,
    /// The spectral densities of white velocity, acceleration and jerk on each axis.
    densities: [[Lanes; 3]; 3],
    turn_density: Lanes,
    hover_speed_variance: Lanes,
    /// The variances with which the further states begin.
    pub onset: [Lanes; 3],
    /// The number of each lane's mode.
    modes: Lanes,
    /// The odds of coming from each mode, and of going anywhere.
    arriving: [Odds; MAX_MODES],
    leaving: Odds,
}

/// Odds that grow with the length of a step.
#[derive(Debug, Clone, Copy, Default)]
struct Odds {
    fixed: Lanes,
    a_second: Lanes,
}

impl Odds {
    fn add(&mut self, lane: usize, switching: &Switching, from: usize, to: usize) {
        match switching {
            Switching::PerStep(rows) => self.fixed[lane] += rows[from][to],
            Switching::PerSecond(_) if from == to => self.fixed[lane] += 1.0,
            Switching::PerSecond(rows) => self.a_second[lane] += rows[from][to],
        }
    }

    #[inline(always)]
    fn after<S: Simd>(&self, simd: S, step_s: f64) -> f64x4<S> {
        load(simd, &self.a_second).mul_add(step_s, load(simd, &self.fixed))
    }
}

impl Models {
    /// The models of the `modes` at these indices. `switching` has been checked.
    pub fn new(
        modes: &[Mode],
        indices: [usize; LANES],
        switching: &Switching,
    ) -> Result<Self, Error> {
        let mut models = Self::default();
        for (lane, own) in indices.into_iter().enumerate() {
            models.add(lane, &modes[own])?;
            models.modes[lane] = own as f64;
            for other in 0..modes.len() {
                models.arriving[other].add(lane, switching, other, own);
                models.leaving.add(lane, switching, own, other);
            }
        }
        Ok(models)
    }

    fn add(&mut self, lane: usize, mode: &Mode) -> Result<(), Error> {
        let set = |to: &mut [Lanes; 3], values: [f64; 3]| {
            to.iter_mut().zip(values).for_each(|(lanes, value)| lanes[lane] = value);
        };
        self.moves[lane] = f64::from(!matches!(mode, Mode::Hover { .. }));
        // Each model's own constructor checks its values.
        match *mode {
            Mode::Hover { density, speed_m_s } => {
                Hover::new(density, speed_m_s)?;
                set(&mut self.densities[0], density);
                self.hover_speed_variance[lane] = speed_m_s * speed_m_s;
            }
            Mode::ConstantVelocity { density } => {
                ConstantVelocity::new(density)?;
                set(&mut self.densities[1], density);
            }
            Mode::ConstantAcceleration { density, onset_m_s2 } => {
                ConstantAcceleration::new(density)?;
                set(&mut self.densities[2], density);
                set(&mut self.onset, variances(onset_m_s2)?.diagonal().into());
                self.accelerates[lane] = 1.0;
            }
            Mode::CoordinatedTurn { density, turn_density, onset_rad_s } => {
                CoordinatedTurn::new(density, turn_density)?;
                set(&mut self.densities[1], density);
                self.onset[0][lane] = variances([onset_rad_s])?[0];
                self.turn_density[lane] = turn_density;
                self.turning_lanes.push(lane);
            }
            Mode::Custom(ref motion) => self.custom_lanes.push((lane, motion.clone())),
        }
        Ok(())
    }

    /// Each mode's probability, over the odds of all the ways in which it can take the step.
    #[inline(always)]
    pub fn share(&self, simd: impl Simd, own: &Bank, step_s: f64) -> Lanes {
        (load(simd, &own.probability) / self.leaving.after(simd, step_s)).into()
    }

    /// Writes to `next` the bank at `index` of `banks`, a step later, and says whether it is finite.
    /// There is one of `shares` for each mode.
    #[inline(always)]
    pub fn predict<S: Simd>(
        &self,
        simd: S,
        (banks, index): (&[Bank], usize),
        shares: &[f64],
        step_s: f64,
        next: &mut Bank,
    ) -> bool {
        let (own, zero) = (&banks[index], splat(simd, 0.0));
        let mut bank = Bank::filled(zero);
        let mut weights = [zero; MAX_MODES];
        for ((weight, odds), &share) in weights.iter_mut().zip(&self.arriving).zip(shares) {
            *weight = odds.after(simd, step_s) * share;
            bank.probability += *weight;
        }
        let is_fed = bank.probability.simd_ge(f64::MIN_POSITIVE);
        let (scale, mut stay) = (splat(simd, 1.0) / bank.probability, zero);
        for (mode, slot) in weights.iter_mut().enumerate().take(shares.len()) {
            let (from, lane) = (&banks[mode / LANES], mode % LANES);
            let is_own = load(simd, &self.modes).simd_eq(mode as f64);
            // A mode that nothing flows into keeps its own belief.
            let weight = is_fed.select(*slot * scale, is_own.select(splat(simd, 1.0), zero));
            (*slot, stay) = (weight, is_own.select(weight, stay));
            each!(row in 0..6 => bank.mean[row] = weight.mul_add(from.mean[row][lane], bank.mean[row]));
        }
        each!(row in 6..STATES => bank.mean[row] = stay * load(simd, &own.mean[row]));
        let mixed_mean = bank.mean;
        let step = self.step(simd, &mut bank.mean, step_s);

        for (mode, &weight) in weights.iter().enumerate().take(shares.len()) {
            let (from, lane) = (&banks[mode / LANES], mode % LANES);
            let mut apart = [zero; 6];
            each!(row in 0..6 => {
                apart[row] = mixed_mean[row] - from.mean[row][lane];
                each!(column in 0..row + 1 => {
                    let moment = apart[row].mul_add(apart[column], from.covariance[at(row, column)][lane]);
                    let sum = &mut bank.covariance[at(row, column)];
                    *sum = weight.mul_add(moment, *sum);
                });
            });
        }
        // The further states are the mode's own with the probability `stay`, and otherwise zero
        // with the variances of their onset.
        each!(row in 6..STATES => {
            each!(column in 0..row + 1 => {
                let apart = load(simd, &own.mean[column]) - mixed_mean[column];
                let covariance = load(simd, &own.covariance[at(row, column)]);
                bank.covariance[at(row, column)] = stay * apart.mul_add(load(simd, &own.mean[row]), covariance);
            });
            let switched = (splat(simd, 1.0) - stay).max(zero);
            bank.covariance[at(row, row)] += switched * load(simd, &self.onset[row - 6]);
        });

        let mut mixed = None;
        if !self.custom_lanes.is_empty() {
            let mixed = mixed.insert(*own);
            bank.store(mixed);
            each!(row in 0..6 => mixed.mean[row] = mixed_mean[row].into());
        }
        step.carry(&mut bank.covariance);
        self.add_noise(simd, &mut bank.covariance, step_s);
        bank.store(next);
        if let Some(mixed) = &mixed {
            self.predict_custom(mixed, step_s, next);
        }
        let mut sum = zero;
        each!(row in 0..STATES => sum += load(simd, &next.mean[row]) + load(simd, &next.covariance[at(row, row)]));
        sum.is_finite().all_true()
    }

    #[inline(never)]
    fn predict_custom(&self, mixed: &Bank, step_s: f64, next: &mut Bank) {
        for (lane, motion) in &self.custom_lanes {
            next.set(*lane, &motion.0.propagate(&mixed.get(*lane), step_s));
        }
    }

    /// Moves `mean` on by `t` seconds, and returns the Jacobian of that.
    #[inline(always)]
    fn step<S: Simd>(&self, simd: S, mean: &mut [f64x4<S>; STATES], t: f64) -> Step<S> {
        let (moves, zero) = (load(simd, &self.moves), splat(simd, 0.0));
        let (push, speed_up) =
            (load(simd, &self.accelerates) * (t * t / 2.0), load(simd, &self.accelerates) * t);
        let mut position =
            Rows { level: [moves * t, zero], up: moves * t, by_first: [push, zero], by_own: push };
        let mut velocity =
            Rows { level: [moves, zero], up: moves, by_first: [speed_up, zero], by_own: speed_up };
        let mut by_first = [position.by_first, velocity.by_first];
        for &lane in &self.turning_lanes {
            let bend = Bend::at([mean[3][lane], mean[4][lane]], mean[6][lane], t);
            let is_own = load(simd, &[0.0, 1.0, 2.0, 3.0]).simd_eq(lane as f64);
            set(&mut position.level, is_own, [bend.along, bend.across]);
            set(&mut velocity.level, is_own, [bend.cos, bend.sin]);
            set(&mut by_first[0], is_own, [bend.by_rate[0].1, bend.by_rate[1].1]);
            set(&mut by_first[1], is_own, [bend.by_rate[2].1, bend.by_rate[3].1]);
        }
        // A turn is linear in all but its rate, which bears on the covariance alone.
        *mean = Step { position, velocity }.apply(*mean);
        [position.by_first, velocity.by_first] = by_first;
        Step { position, velocity }
    }

    #[inline(always)]
    fn add_noise<S: Simd>(&self, simd: S, covariance: &mut [f64x4<S>; at(STATES, 0)], t: f64) {
        let (t2, t3) = (t * t * 0.5, t * t * t * (1.0 / 3.0));
        each!(axis in 0..3 => {
            let [walk, acceleration, jerk] = &self.densities;
            let (acceleration, jerk) = (load(simd, &acceleration[axis]), load(simd, &jerk[axis]));
            let (p, v, a) = (axis, axis + 3, axis + 6);
            covariance[at(p, p)] += load(simd, &walk[axis]).mul_add(t, acceleration.mul_add(t3, jerk * (0.3 * t2 * t3)));
            covariance[at(v, p)] += acceleration.mul_add(t2, jerk * (0.5 * t2 * t2));
            covariance[at(v, v)] += acceleration.mul_add(t, jerk.mul_add(t3, load(simd, &self.hover_speed_variance)));
            covariance[at(a, p)] += jerk * (0.5 * t3);
            covariance[at(a, v)] += jerk * t2;
            covariance[at(a, a)] += jerk * t;
        });
        covariance[at(6, 6)] += load(simd, &self.turn_density) * t;
    }
}

#[inline(always)]
fn set<S: Simd>(pair: &mut [f64x4<S>; 2], lanes: mask64x4<S>, values: [f64; 2]) {
    each!(k in 0..2 => pair[k] = lanes.select(splat(pair[k].simd, values[k]), pair[k]));
}

/// The Jacobian of a step.
#[derive(Clone, Copy)]
struct Step<S: Simd> {
    position: Rows<S>,
    velocity: Rows<S>,
}

/// `A` and `B`, or `C` and `D`.
#[derive(Clone, Copy)]
struct Rows<S: Simd> {
    /// The factor of the level velocity, as a complex number, and that of the upward one.
    level: [f64x4<S>; 2],
    up: f64x4<S>,
    /// The factors of the first further state for east and north.
    by_first: [f64x4<S>; 2],
    /// The factor of the second for north, and of the third for up.
    by_own: f64x4<S>,
}

impl<S: Simd> Rows<S> {
    #[inline(always)]
    fn apply(&self, x: &[f64x4<S>; STATES], [east, north, up]: [f64x4<S>; 3]) -> [f64x4<S>; 3] {
        let ([along, across], [first_east, first_north]) = (self.level, self.by_first);
        let north = self.by_own.mul_add(x[7], north);
        [
            first_east.mul_add(x[6], (-across).mul_add(x[4], along.mul_add(x[3], east))),
            first_north.mul_add(x[6], across.mul_add(x[3], along.mul_add(x[4], north))),
            self.up.mul_add(x[5], self.by_own.mul_add(x[8], up)),
        ]
    }
}

impl<S: Simd> Step<S> {
    /// `F x`.
    #[inline(always)]
    fn apply(&self, x: [f64x4<S>; STATES]) -> [f64x4<S>; STATES] {
        let [east, north, up] = self.position.apply(&x, [x[0], x[1], x[2]]);
        let [eastward, northward, upward] = self.velocity.apply(&x, [splat(east.simd, -0.0); 3]);
        [east, north, up, eastward, northward, upward, x[6], x[7], x[8]]
    }

    /// `P ← F P Fᵀ`. The compiler drops what lies above the diagonal.
    #[inline(always)]
    fn carry(&self, covariance: &mut [f64x4<S>; at(STATES, 0)]) {
        let mut half = [[covariance[0]; STATES]; STATES];
        each!(row in 0..STATES => {
            each!(column in 0..STATES => half[row][column] = covariance[at(row, column)]);
            half[row] = self.apply(half[row]);
        });
        each!(column in 0..6 => {
            let mut values = half[0];
            each!(row in 0..STATES => values[row] = half[row][column]);
            let values = self.apply(values);
            each!(row in column..STATES => covariance[at(row, column)] = values[row]);
        });
    }
}
