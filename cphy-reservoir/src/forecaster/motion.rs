//! What the drone is doing now: position, velocity and acceleration from noisy, uneven samples.

use serde::{Deserialize, Serialize};

use crate::vector::{add_scaled, approach, dot, lag_fraction, norm};

/// The response times of the constant-velocity filters, and of those that expect no motion.
const MOVING_S: [f64; 7] = [0.04, 0.1, 0.2, 0.4, 0.8, 1.6, 4.0];
const STILL_S: [f64; 2] = [0.5, 2.5];
const FILTERS: usize = MOVING_S.len() + STILL_S.len();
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

/// A Kalman filter of position and velocity. All channels share its gains, so it turns with them.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Filter {
    response_s: f64,
    moving: bool,
    /// Position, cross and velocity terms, in units of the measurement's variance.
    covariance: [f64; 3],
    position: Vec<f64>,
    velocity: Vec<f64>,
    mean_square_error: f64,
}

impl Filter {
    fn restart(&mut self, row: &[f64]) {
        self.covariance = [1.0, 0.0, if self.moving { 1e8 } else { 0.0 }];
        self.position.copy_from_slice(row);
        self.velocity.fill(0.0);
    }

    /// Returns the squared distance by which the filter missed `row`.
    fn update(&mut self, dt: f64, row: &[f64]) -> f64 {
        // A quicker response would change nothing but the rounding error.
        let ratio = (dt / self.response_s).min(5.0);
        let (drift, push) = if self.moving { (0.0, ratio.powi(4)) } else { (ratio * ratio, 0.0) };
        let [pp, pv, vv] = self.covariance;
        let pp = pp + dt * (2.0 * pv + dt * vv) + drift + push / 3.0;
        let pv = pv + dt * vv + push / (2.0 * dt);
        let vv = vv + push / (dt * dt);
        let gains = [pp / (pp + 1.0), pv / (pp + 1.0)];
        self.covariance = [gains[0], gains[1], vv - gains[1] * pv];

        let mut missed = 0.0;
        for ((position, velocity), value) in
            self.position.iter_mut().zip(&mut self.velocity).zip(row)
        {
            let innovation = value - (*position + dt * *velocity);
            *position += dt * *velocity + gains[0] * innovation;
            *velocity += gains[1] * innovation;
            missed += innovation * innovation;
        }
        missed
    }
}

/// The estimate of a bank of filters, each weighted by how well it has lately predicted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Motion {
    filters: [Filter; FILTERS],
    judged_samples: f64,
    flown_s: f64,
    since_restart_s: f64,
    previous_velocity: Vec<f64>,
    mean_velocity: Vec<f64>,
    mean_square_speed: f64,
    pub position: Vec<f64>,
    pub velocity: Vec<f64>,
    pub acceleration: Vec<f64>,
    /// The acceleration and velocity, smoothed for longer.
    pub sustained_acceleration: Vec<f64>,
    pub cruise_velocity: Vec<f64>,
    /// The mean of the recent positions.
    pub centre: Vec<f64>,
    /// The root mean square error of one channel, one sample ahead.
    pub noise: f64,
    pub peak_speed: f64,
    pub peak_acceleration: f64,
}

impl Motion {
    pub fn new(channels: usize) -> Self {
        let zeros = || vec![0.0; channels];
        let filter = |index: usize| Filter {
            response_s: *MOVING_S.get(index).unwrap_or_else(|| &STILL_S[index - MOVING_S.len()]),
            moving: index < MOVING_S.len(),
            covariance: [0.0; 3],
            position: zeros(),
            velocity: zeros(),
            mean_square_error: 0.0,
        };
        Self {
            filters: std::array::from_fn(filter),
            judged_samples: 0.0,
            flown_s: 0.0,
            since_restart_s: 0.0,
            previous_velocity: zeros(),
            mean_velocity: zeros(),
            mean_square_speed: 0.0,
            position: zeros(),
            velocity: zeros(),
            acceleration: zeros(),
            sustained_acceleration: zeros(),
            cruise_velocity: zeros(),
            centre: zeros(),
            noise: 0.0,
            peak_speed: 0.0,
            peak_acceleration: 0.0,
        }
    }

    /// The root mean square of the recent speeds.
    pub fn typical_speed(&self) -> f64 {
        self.mean_square_speed.sqrt()
    }

    /// One for a flight that has kept its velocity, falling to zero for one that goes nowhere.
    pub fn steadiness(&self) -> f64 {
        dot(&self.mean_velocity, &self.mean_velocity) / (self.mean_square_speed + super::TINY)
    }

    /// Whether two samples in a row have been seen since the start or the last gap.
    pub fn knows_velocity(&self) -> bool {
        self.since_restart_s > 0.0
    }

    /// Starts from rest at `row`, keeping what is known of the flight as a whole.
    pub fn restart(&mut self, row: &[f64]) {
        self.filters.iter_mut().for_each(|filter| filter.restart(row));
        self.since_restart_s = 0.0;
        self.position.copy_from_slice(row);
        if self.flown_s == 0.0 {
            self.centre.copy_from_slice(row);
        }
        self.velocity.fill(0.0);
        self.acceleration.fill(0.0);
        self.sustained_acceleration.fill(0.0);
        self.cruise_velocity.fill(0.0);
    }

    pub fn update(&mut self, step_s: f64, row: &[f64]) {
        let knew_velocity = self.knows_velocity();
        self.previous_velocity.copy_from_slice(&self.velocity);
        let response_s = self.filter(step_s, row);
        self.since_restart_s += step_s;
        self.flown_s += step_s;

        if knew_velocity {
            for (acceleration, lag_s) in [
                (&mut self.acceleration, ACCELERATION_LAG_S + response_s),
                (&mut self.sustained_acceleration, TURN_LAG_S),
            ] {
                let fraction = lag_fraction(step_s, lag_s);
                let changes = self.velocity.iter().zip(&self.previous_velocity);
                for (acceleration, (now, before)) in acceleration.iter_mut().zip(changes) {
                    *acceleration += fraction * ((now - before) / step_s - *acceleration);
                }
            }
        }
        let cruise = lag_fraction(step_s, CRUISE_LAG_S).max(step_s / self.since_restart_s);
        approach(&mut self.cruise_velocity, &self.velocity, cruise);

        let fading = lag_fraction(step_s, HABIT_S);
        let habit = fading.max(step_s / self.flown_s);
        approach(&mut self.centre, &self.position, habit);
        approach(&mut self.mean_velocity, &self.velocity, habit);
        let speed = norm(&self.velocity);
        self.mean_square_speed += habit * (speed * speed - self.mean_square_speed);
        self.peak_speed = speed.max(self.peak_speed * (1.0 - fading));
        self.peak_acceleration =
            norm(&self.acceleration).max(self.peak_acceleration * (1.0 - fading));
    }

    /// Updates and blends the filters. Returns the blend's response time.
    fn filter(&mut self, step_s: f64, row: &[f64]) -> f64 {
        let memory = JUDGED_SAMPLES + JUDGED_S / step_s;
        self.judged_samples = (self.judged_samples + 1.0).min(memory);
        let mut best = f64::INFINITY;
        for filter in &mut self.filters {
            let missed = filter.update(step_s, row);
            filter.mean_square_error += (missed - filter.mean_square_error) / self.judged_samples;
            best = best.min(filter.mean_square_error);
        }
        self.noise = (best / row.len() as f64).sqrt();

        let weights = self.filters.each_ref().map(|filter| {
            let ratio = (best + super::TINY) / (filter.mean_square_error + super::TINY);
            // One step cannot tell the filters apart, and most drones move.
            let ruled_out = !filter.moving && self.judged_samples < 2.0;
            if ruled_out { 0.0 } else { ratio.powf(TEMPER * self.judged_samples) }
        });
        let total: f64 = weights.iter().sum();
        self.position.fill(0.0);
        self.velocity.fill(0.0);
        let mut response_s = 0.0;
        for (filter, weight) in self.filters.iter().zip(weights) {
            add_scaled(&mut self.position, weight / total, &filter.position);
            add_scaled(&mut self.velocity, weight / total, &filter.velocity);
            response_s += weight / total * filter.response_s;
        }
        response_s
    }
}
