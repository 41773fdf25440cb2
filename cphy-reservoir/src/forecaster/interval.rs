//! Prediction intervals: an expected error, times a factor that the misses adjust.

use super::motion::Motion;
use crate::saved::Tape;
use crate::vector::{lag_fraction, norm};

/// Errors are remembered for this many seconds plus this many horizons.
const MEMORY_S: f64 = 15.0;
const MEMORY_HORIZONS: f64 = 2.0;
/// The error expected without a record counts as this many horizons of record.
const PRIOR_HORIZONS: f64 = 0.7;
/// That error is this share of the distance flown in a horizon of 10 s.
const PRIOR_SHARE: f64 = 0.25;
/// The weights of a channel's own errors, of all channels' errors, of the same two for the
/// disagreement among the candidates, and of the noise.
const OWN: f64 = 0.45;
const SHARED: f64 = 0.35;
const DISAGREEMENT: f64 = 0.5;
const SHARED_DISAGREEMENT: f64 = 0.1;
const NOISE: f64 = 0.1;
/// Old errors count by the root of the unease now over that then, a ratio held to this.
const MOST_RELEVANCE: f64 = 1.5;
/// The change in the log of the factor over a horizon, plus `ADAPTATION_S`, of nothing but misses.
const ADAPTATION: f64 = 0.7;
const ADAPTATION_S: f64 = 3.0;
/// Stands in for the speed of a drone that has been seen only once.
const UNKNOWN_SPEED: f64 = 10.0;

#[derive(Debug, Clone)]
pub(super) struct Interval {
    mean_errors: Vec<f64>,
    mean_unease: f64,
    judged_s: f64,
    checked_s: f64,
    log_factor: f64,
}

impl Interval {
    pub fn new(channels: usize) -> Self {
        Self {
            mean_errors: vec![0.0; channels],
            mean_unease: 0.0,
            judged_s: 0.0,
            checked_s: 0.0,
            log_factor: 0.0,
        }
    }

    /// Takes in each channel's error of a forecast, with the half-width that it had.
    pub fn check(
        &mut self,
        outcomes: impl Iterator<Item = (f64, f64)>,
        unease: f64,
        weight_s: f64,
        horizon_s: f64,
        coverage: f64,
    ) {
        let fading = lag_fraction(weight_s, MEMORY_S + MEMORY_HORIZONS * horizon_s);
        self.judged_s = self.judged_s * (1.0 - fading) + weight_s;
        self.checked_s += weight_s;
        self.mean_unease += weight_s / self.judged_s * (unease - self.mean_unease);
        let (mut misses, each) = (0.0, (self.mean_errors.len() as f64).recip());
        for (mean, (error, half_width)) in self.mean_errors.iter_mut().zip(outcomes) {
            *mean += weight_s / self.judged_s * (error.abs() - *mean);
            misses += f64::from(error.abs() > half_width) * each;
        }
        let rate = ADAPTATION * (weight_s / (horizon_s + ADAPTATION_S)).min(1.0);
        // Bounded, so that a long hover or one wild stretch is soon forgotten.
        self.log_factor = (self.log_factor + rate * (misses - (1.0 - coverage))).clamp(-1.0, 1.5);
    }

    /// Turns each channel's disagreement among the candidates into its interval's half-width.
    /// Returns the unease: the size of that disagreement and of the noise.
    pub fn widen(&self, motion: &Motion, horizon_s: f64, coverage: f64, widths: &mut [f64]) -> f64 {
        let per_channel = (widths.len() as f64).sqrt().recip();
        let speed = if motion.typical_speed() > 0.0 || motion.knows_velocity() {
            motion.typical_speed()
        } else {
            UNKNOWN_SPEED
        };
        let flown = speed * horizon_s * per_channel;
        let prior = motion.noise + PRIOR_SHARE * flown * (horizon_s / 10.0).sqrt().min(2.0);
        let doubt = 1.0 / (1.0 + (self.checked_s / (PRIOR_HORIZONS * horizon_s)).powi(2));
        let blind = if motion.knows_velocity() { 0.0 } else { flown };
        let unease = per_channel * norm(widths) + motion.noise + super::TINY;
        let relevance = (unease / self.mean_unease).min(MOST_RELEVANCE).sqrt();
        let shared = per_channel
            * (SHARED * relevance * norm(&self.mean_errors) + SHARED_DISAGREEMENT * norm(widths))
            + NOISE * motion.noise;
        // The quantile of a Laplace distribution whose mean size is one.
        let factor = -(1.0 - coverage).ln() * self.log_factor.exp();
        for (width, mean) in widths.iter_mut().zip(&self.mean_errors) {
            *width = factor
                * (OWN * relevance * mean + shared + DISAGREEMENT * *width + doubt * prior + blind);
        }
        unease
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        tape.not_negative(&mut self.mean_errors);
        tape.each_not_negative([&mut self.mean_unease, &mut self.judged_s, &mut self.checked_s]);
        tape.each_finite([&mut self.log_factor]);
    }
}
