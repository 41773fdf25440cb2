//! Forecasts that need no training, and the limit on all forecasts.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::motion::{Axis, Motion};
use super::{ForecasterSettings, TINY};
use crate::lanes::{Lane, load, sin_cos, splat, with};
use crate::vector::{approach, distance, lag_fraction};

/// The places of the guesses in a lane. The first holds the position, and the last is spare.
const KEEP_VELOCITY: usize = 1;
const CRUISE: usize = 2;
const COAST: usize = 3;
const FINISH_MANOEUVRE: usize = 4;
const KEEP_TURNING: usize = 5;
const RETURN: usize = 6;
/// The log weight of each guess before any is checked, at a horizon of 10 s.
const PRIOR: Lane = [-0.22, 0.0, -1.8, 0.0, -1.8, 0.0, 0.28, f64::NEG_INFINITY];
/// Its change with the log of the horizon.
const PRIOR_SLOPE: Lane = [0.5, -0.5, 0.0, -0.78, -0.5, 0.0, 1.0, 0.0];
/// Its change for a flight that has kept its velocity all along.
const PRIOR_STEADY: Lane = [0.0, 3.8, 1.5, 0.0, 0.0, 0.0, 0.0, 0.0];

/// The time constants with which each guess's speed, turn or distance from the centre fades.
const COAST_S: f64 = 18.0;
const MANOEUVRE_S: f64 = 2.0;
const MANOEUVRE_COAST_S: f64 = 12.0;
const TURN_S: f64 = 30.0;
const TURN_COAST_S: f64 = 60.0;
/// Near rest the heading means little, so a turn is held to this many radians.
const MOST_TURN: f64 = 18.0;
const RETURN_S: f64 = 30.0;
const RETURN_COAST_S: f64 = 27.0;
/// A forecast may need this many times the flight's peak speed and acceleration.
const HEADROOM: f64 = 1.5;

/// The guesses for one time ahead.
#[derive(Debug, Clone)]
pub(super) struct Kinematics {
    prior: Lane,
    /// What each guess adds to the position, for each unit of velocity, of cruise velocity and of
    /// distance to the centre.
    by_velocity: Lane,
    by_cruise: Lane,
    by_centre: Lane,
    manoeuvre: Arc,
    turn: Arc,
}

/// What each guess adds for each unit of velocity and of the two accelerations, at present.
pub(super) struct Gains<S: Simd>([f64x8<S>; 3]);

impl Kinematics {
    pub fn new(ahead_s: f64) -> Self {
        let far = (ahead_s.clamp(2.0, 60.0) / 10.0).ln();
        let coasting_s = |coast_s: f64| coast_s * lag_fraction(ahead_s, coast_s);
        let [mut by_velocity, mut by_cruise, mut by_centre] = [Lane::default(); 3];
        by_velocity[KEEP_VELOCITY] = ahead_s;
        by_cruise[CRUISE] = ahead_s;
        by_velocity[COAST] = coasting_s(COAST_S);
        by_centre[RETURN] = lag_fraction(ahead_s.powi(2), RETURN_S.powi(2));
        by_velocity[RETURN] = coasting_s(RETURN_COAST_S) * (1.0 - by_centre[RETURN]);
        Self {
            prior: std::array::from_fn(|guess| PRIOR[guess] + PRIOR_SLOPE[guess] * far),
            by_velocity,
            by_cruise,
            by_centre,
            manoeuvre: Arc::new(ahead_s, MANOEUVRE_S, MANOEUVRE_COAST_S, true),
            turn: Arc::new(ahead_s, TURN_S, TURN_COAST_S, false),
        }
    }

    #[inline(always)]
    pub fn prior_log_weights<S: Simd>(&self, simd: S, motion: &Motion) -> f64x8<S> {
        load(simd, &PRIOR_STEADY).mul_add(motion.steadiness().powi(16), load(simd, &self.prior))
    }

    #[inline(always)]
    pub fn gains<S: Simd>(&self, simd: S, motion: &Motion) -> Gains<S> {
        let manoeuvre = self.manoeuvre.fly(simd, motion, |axis| axis.acceleration);
        let turn = self.turn.fly(simd, motion, |axis| axis.sustained_acceleration);
        let (by_velocity, zero) = (load(simd, &self.by_velocity), splat(simd, 0.0));
        Gains([
            with(with(by_velocity, FINISH_MANOEUVRE, manoeuvre[0]), KEEP_TURNING, turn[0]),
            with(zero, FINISH_MANOEUVRE, manoeuvre[1]),
            with(zero, KEEP_TURNING, turn[1]),
        ])
    }

    /// The position of each guess in one channel.
    #[inline(always)]
    pub fn guess<S: Simd>(&self, simd: S, Gains(gains): &Gains<S>, axis: &Axis) -> f64x8<S> {
        let mut moved = load(simd, &self.by_cruise) * axis.cruise_velocity;
        moved = load(simd, &self.by_centre).mul_add(axis.centre - axis.position, moved);
        moved = gains[0].mul_add(axis.velocity, moved);
        moved = gains[1].mul_add(axis.acceleration, moved);
        gains[2].mul_add(axis.sustained_acceleration, moved) + axis.position
    }
}

/// A path of straight legs, whose turn rate and change of speed fade over `fade_s`.
#[derive(Debug, Clone)]
struct Arc {
    fade_s: f64,
    /// Whether the acceleration changes the speed as well as the heading.
    throttles: bool,
    /// How long the acceleration has acted by the middle of each leg.
    acted_s: Lane,
    /// Each leg's length for a speed of one, which itself fades.
    legs_s: Lane,
}

impl Arc {
    fn new(ahead_s: f64, fade_s: f64, coast_s: f64, throttles: bool) -> Self {
        const LEGS: usize = 6;
        let leg_s = ahead_s / LEGS as f64;
        let (mut acted_s, mut legs_s) = (Lane::default(), Lane::default());
        for leg in 0..LEGS {
            let middle_s = (leg as f64 + 0.5) * leg_s;
            acted_s[leg] = fade_s * lag_fraction(middle_s, fade_s);
            legs_s[leg] = leg_s * (-middle_s / coast_s).exp();
        }
        Self { fade_s, throttles, acted_s, legs_s }
    }

    /// The multiples of the velocity and of the `acceleration` that lead to the path's end.
    #[inline(always)]
    fn fly(
        &self,
        simd: impl Simd,
        motion: &Motion,
        acceleration: impl Fn(&Axis) -> f64,
    ) -> [f64; 2] {
        let speed = motion.sum(|axis| axis.velocity.powi(2)).sqrt() + TINY;
        let along = motion.sum(|axis| acceleration(axis) * axis.velocity) / speed;
        let across =
            (motion.sum(|axis| acceleration(axis).powi(2)) - along * along).max(0.0).sqrt();
        let turn_rate = across / (speed + across * (self.fade_s / MOST_TURN));
        let throttle = if self.throttles { along } else { 0.0 };

        let acted_s = load(simd, &self.acted_s);
        let lengths = load(simd, &self.legs_s) * acted_s.mul_add(throttle, speed).max(0.0);
        let (sin, cos) = sin_cos(acted_s * turn_rate);
        let aside = (lengths * sin).reduce_sum() / (across + 1e-6 * along.abs() + TINY);
        [((lengths * cos).reduce_sum() - aside * along) / speed, aside]
    }
}

/// Moves `forecast` to where the drone can be: within `v h` of its position, and within `½ a h²`
/// of where its velocity takes it. `scratch` is two rows.
pub(super) fn keep_reachable(
    motion: &Motion,
    settings: &ForecasterSettings,
    horizon_s: f64,
    forecast: &mut [f64],
    scratch: &mut [f64],
) {
    // Noise hides slow motion, and with it the true peaks.
    let hidden = motion.noise;
    let limit = |peak: f64, given: Option<f64>, per_unit: f64| {
        (HEADROOM * peak * per_unit + hidden)
            .min(given.map_or(f64::INFINITY, |most| most * per_unit))
    };
    let reach = limit(motion.peak_speed, settings.max_speed, horizon_s);
    let swerve =
        limit(motion.peak_acceleration, settings.max_acceleration, 0.5 * horizon_s.powi(2));
    let pull_within = |row: &mut [f64], centre: &[f64], radius: f64| {
        let away = distance(row, centre);
        if away > radius {
            approach(row, centre, 1.0 - radius / away);
        }
    };
    let (here, straight_on) = scratch.split_at_mut(forecast.len());
    for ((here, straight_on), axis) in here.iter_mut().zip(&mut *straight_on).zip(&motion.axes) {
        (*here, *straight_on) = (axis.position, axis.position + horizon_s * axis.velocity);
    }
    // With the first ball's centre inside the second, the second pull cannot undo the first.
    pull_within(straight_on, here, reach);
    pull_within(forecast, straight_on, swerve);
    pull_within(forecast, here, reach);
}
