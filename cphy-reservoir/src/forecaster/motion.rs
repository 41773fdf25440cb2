//! What the drone is doing now: position, velocity and acceleration from noisy, uneven samples.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::TINY;
use crate::lanes::{Lane, PLACES, lag_fraction, ln, load, softmax, splat, with};
use crate::saved::Tape;

/// The response times of the constant-velocity filters, and of those that expect no motion. The
/// last of each is repeated to fill its lane.
const RESPONSES_S: [Lane; 2] =
    [[0.04, 0.1, 0.2, 0.4, 0.8, 1.6, 4.0, 4.0], [0.5, 2.5, 2.5, 2.5, 2.5, 2.5, 2.5, 2.5]];
const FILTERS: [f64; 2] = [7.0, 2.0];
const MOVING: usize = 0;
/// A filter is judged on about this many seconds plus this many samples.
const JUDGED_S: f64 = 0.82;
const JUDGED_SAMPLES: f64 = 4.4;
/// Tempers the filters' likelihoods, as real errors are neither Gaussian nor independent.
const TEMPER: f64 = 1.5;
/// The time constants that smooth the two accelerations and the cruise velocity.
const ACCELERATION_LAG_S: f64 = 0.91;
const TURN_LAG_S: f64 = 1.3;
const CRUISE_LAG_S: f64 = 20.0;
/// The centre, the typical speed and the peaks look back about this far.
const HABIT_S: f64 = 49.0;

/// A lane of Kalman filters of position and velocity. All channels share their gains, so they turn
/// with the flight.
#[derive(Debug, Clone, Default)]
#[repr(C, align(64))]
struct Bank {
    /// Position, cross and velocity terms, in units of the measurement's variance.
    covariance: [Lane; 3],
    mean_square_errors: Lane,
}

/// The motion in one channel.
#[derive(Debug, Clone, Default)]
#[repr(C, align(64))]
pub(super) struct Axis {
    /// The positions and the velocities of each bank.
    filtered: [[Lane; 2]; 2],
    mean_velocity: f64,
    pub position: f64,
    pub velocity: f64,
    pub acceleration: f64,
    /// The acceleration and velocity, smoothed for longer.
    pub sustained_acceleration: f64,
    pub cruise_velocity: f64,
    /// The mean of the recent positions.
    pub centre: f64,
}

/// The estimate of many filters, each weighted by how well it has lately predicted.
#[derive(Debug, Clone, Default)]
pub(super) struct Motion {
    banks: [Bank; 2],
    judged_samples: f64,
    flown_s: f64,
    since_restart_s: f64,
    mean_square_speed: f64,
    pub axes: Vec<Axis>,
    /// The root mean square error of one channel, one sample ahead.
    pub noise: f64,
    pub peak_speed: f64,
    pub peak_acceleration: f64,
}

impl Motion {
    pub fn new(channels: usize) -> Self {
        Self { axes: vec![Axis::default(); channels], ..Self::default() }
    }

    /// The sum of `term` over the channels.
    #[inline(always)]
    pub fn sum(&self, term: impl Fn(&Axis) -> f64) -> f64 {
        self.axes.iter().map(term).sum()
    }

    /// The root mean square of the recent speeds.
    pub fn typical_speed(&self) -> f64 {
        self.mean_square_speed.sqrt()
    }

    /// One for a flight that has kept its velocity, falling to zero for one that goes nowhere.
    #[inline(always)]
    pub fn steadiness(&self) -> f64 {
        self.sum(|axis| axis.mean_velocity.powi(2)) / (self.mean_square_speed + TINY)
    }

    /// Whether two samples in a row have been seen since the start or the last gap.
    pub fn knows_velocity(&self) -> bool {
        self.since_restart_s > 0.0
    }

    /// Starts from rest at `row`, keeping what is known of the flight as a whole.
    pub fn restart(&mut self, row: &[f64]) {
        for (bank, velocity_variance) in self.banks.iter_mut().zip([1e8, 0.0]) {
            bank.covariance = [1.0, 0.0, velocity_variance].map(|term| [term; _]);
        }
        self.since_restart_s = 0.0;
        for (axis, &position) in self.axes.iter_mut().zip(row) {
            *axis = Axis {
                filtered: [[[position; _], [0.0; _]]; 2],
                position,
                mean_velocity: axis.mean_velocity,
                centre: if self.flown_s == 0.0 { position } else { axis.centre },
                ..Axis::default()
            };
        }
    }

    #[inline(always)]
    pub fn update(&mut self, simd: impl Simd, step_s: f64, row: &[f64]) {
        let knew_velocity = self.knows_velocity();
        let [moving, still] = self.filter(simd, step_s, row);
        self.since_restart_s += step_s;
        self.flown_s += step_s;

        let responses_s =
            moving * load(simd, &RESPONSES_S[0]) + still * load(simd, &RESPONSES_S[1]);
        let lags_s = load(simd, &[0.0, TURN_LAG_S, CRUISE_LAG_S, HABIT_S, 1.0, 1.0, 1.0, 1.0]);
        let lags_s = with(lags_s, 0, ACCELERATION_LAG_S + responses_s.reduce_sum());
        let [quick, sustained, cruise, fading, ..] =
            lag_fraction(splat(simd, step_s) / lags_s).to_array();
        let cruise = cruise.max(step_s / self.since_restart_s);
        let habit = fading.max(step_s / self.flown_s);
        let approach =
            |value: &mut f64, target: f64, fraction: f64| *value += fraction * (target - *value);
        for axis in &mut self.axes {
            let [[positions, velocities], [still_positions, _]] = &axis.filtered;
            let velocity = (moving * load(simd, velocities)).reduce_sum();
            let blend = moving * load(simd, positions) + still * load(simd, still_positions);
            if knew_velocity {
                let change = (velocity - axis.velocity) / step_s;
                approach(&mut axis.acceleration, change, quick);
                approach(&mut axis.sustained_acceleration, change, sustained);
            }
            (axis.position, axis.velocity) = (blend.reduce_sum(), velocity);
            approach(&mut axis.cruise_velocity, velocity, cruise);
            approach(&mut axis.centre, axis.position, habit);
            approach(&mut axis.mean_velocity, velocity, habit);
        }
        let square_speed = self.sum(|axis| axis.velocity.powi(2));
        let acceleration = self.sum(|axis| axis.acceleration.powi(2)).sqrt();
        approach(&mut self.mean_square_speed, square_speed, habit);
        self.peak_speed = square_speed.sqrt().max(self.peak_speed * (1.0 - fading));
        self.peak_acceleration = acceleration.max(self.peak_acceleration * (1.0 - fading));
    }

    /// Updates the filters, and returns their weights.
    #[inline(always)]
    fn filter<S: Simd>(&mut self, simd: S, dt: f64, row: &[f64]) -> [f64x8<S>; 2] {
        let memory = JUDGED_SAMPLES + JUDGED_S / dt;
        self.judged_samples = (self.judged_samples + 1.0).min(memory);
        let zero = splat(simd, 0.0);
        let mut errors = [zero; 2];
        for (index, bank) in self.banks.iter_mut().enumerate() {
            // A quicker response would change nothing but the rounding error.
            let ratio = (splat(simd, dt) / load(simd, &RESPONSES_S[index])).min(5.0);
            let square = ratio * ratio;
            let (drift, push) =
                if index == MOVING { (zero, square * square) } else { (square, zero) };
            let [pp, pv, vv] = &bank.covariance;
            let (pp, pv, vv) = (load(simd, pp), load(simd, pv), load(simd, vv));
            let pp = pp + (pv * 2.0 + vv * dt) * dt + drift + push * (1.0 / 3.0);
            let pv = pv + vv * dt + push * (0.5 / dt);
            let vv = vv + push * (dt * dt).recip();
            let gains = [pp / (pp + 1.0), pv / (pp + 1.0)];
            bank.covariance =
                [gains[0].to_array(), gains[1].to_array(), (vv - gains[1] * pv).to_array()];

            let mut missed = zero;
            for (axis, &value) in self.axes.iter_mut().zip(row) {
                let [positions, velocities] = &mut axis.filtered[index];
                let expected = load(simd, velocities).mul_add(dt, load(simd, positions));
                let innovation = -expected + value;
                *positions = gains[0].mul_add(innovation, expected).to_array();
                *velocities = gains[1].mul_add(innovation, load(simd, velocities)).to_array();
                missed = innovation.mul_add(innovation, missed);
            }
            let before = load(simd, &bank.mean_square_errors);
            errors[index] = (missed - before).mul_add(self.judged_samples.recip(), before).max(0.0);
            bank.mean_square_errors = errors[index].to_array();
        }
        self.noise = (errors[0].min(errors[1]).reduce_min() / row.len() as f64).sqrt();

        // One step cannot tell the filters apart, and most drones move.
        let counted = [FILTERS[0], if self.judged_samples < 2.0 { 0.0 } else { FILTERS[1] }];
        for (error, counted) in errors.iter_mut().zip(counted) {
            let likelihood = ln(*error + TINY) * (-TEMPER * self.judged_samples);
            *error = load(simd, &PLACES)
                .simd_lt(counted)
                .select(likelihood, splat(simd, f64::NEG_INFINITY));
        }
        softmax(errors)
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        for bank in &mut self.banks {
            tape.finite(bank.covariance.as_flattened_mut());
            tape.not_negative(&mut bank.mean_square_errors);
        }
        tape.each_not_negative([
            &mut self.judged_samples,
            &mut self.flown_s,
            &mut self.since_restart_s,
        ]);
        tape.each_not_negative([&mut self.mean_square_speed, &mut self.noise]);
        tape.each_not_negative([&mut self.peak_speed, &mut self.peak_acceleration]);
        for axis in &mut self.axes {
            tape.finite(axis.filtered.as_flattened_mut().as_flattened_mut());
            tape.each_finite([&mut axis.position, &mut axis.velocity, &mut axis.acceleration]);
            tape.each_finite([
                &mut axis.centre,
                &mut axis.mean_velocity,
                &mut axis.cruise_velocity,
            ]);
            tape.each_finite([&mut axis.sustained_acceleration]);
        }
    }
}
