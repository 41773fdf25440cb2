//! Forecasts that need no training, and the limit on all forecasts.

use super::ForecastSettings;
use super::motion::Motion;
use crate::vector::{add_scaled, approach, distance, dot, lag_fraction, norm};

/// The guesses: hold, keep the velocity, keep the cruise velocity, coast to a stop, finish the
/// manoeuvre, keep turning, and come back.
pub(super) const GUESSES: usize = 7;
/// The log weight of each guess before any is checked, at a horizon of 10 s.
const PRIOR: [f64; GUESSES] = [-0.22, 0.0, -1.8, 0.0, -1.8, 0.0, 0.28];
/// Its change with the log of the horizon.
const PRIOR_SLOPE: [f64; GUESSES] = [0.5, -0.5, 0.0, -0.78, -0.5, 0.0, 1.0];
/// Its change for a flight that has kept its velocity all along.
const PRIOR_STEADY: [f64; GUESSES] = [0.0, 3.8, 1.5, 0.0, 0.0, 0.0, 0.0];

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

pub(super) fn prior_log_weights(motion: &Motion, horizon_s: f64) -> [f64; GUESSES] {
    let far = (horizon_s.clamp(2.0, 60.0) / 10.0).ln();
    let steady = motion.steadiness().powi(16);
    std::array::from_fn(|guess| {
        PRIOR[guess] + PRIOR_SLOPE[guess] * far + PRIOR_STEADY[guess] * steady
    })
}

/// Writes the position of each guess, row after row.
pub(super) fn guess(motion: &Motion, horizon_s: f64, guesses: &mut [f64]) {
    let coasting_s = |coast_s: f64| coast_s * lag_fraction(horizon_s, coast_s);
    let velocity = &motion.velocity;
    for (index, row) in guesses.chunks_exact_mut(velocity.len()).take(GUESSES).enumerate() {
        row.copy_from_slice(&motion.position);
        match index {
            0 => {}
            1 => add_scaled(row, horizon_s, velocity),
            2 => add_scaled(row, horizon_s, &motion.cruise_velocity),
            3 => add_scaled(row, coasting_s(COAST_S), velocity),
            4 => {
                let arc = Arc { fade_s: MANOEUVRE_S, coast_s: MANOEUVRE_COAST_S, throttles: true };
                arc.fly(velocity, &motion.acceleration, horizon_s, row);
            }
            5 => {
                let arc = Arc { fade_s: TURN_S, coast_s: TURN_COAST_S, throttles: false };
                arc.fly(velocity, &motion.sustained_acceleration, horizon_s, row);
            }
            _ => {
                add_scaled(row, coasting_s(RETURN_COAST_S), velocity);
                approach(row, &motion.centre, lag_fraction(horizon_s.powi(2), RETURN_S.powi(2)));
            }
        }
    }
}

/// A path whose turn rate and change of speed fade over `fade_s`, and its speed over `coast_s`.
struct Arc {
    fade_s: f64,
    coast_s: f64,
    /// Whether the acceleration changes the speed as well as the heading.
    throttles: bool,
}

impl Arc {
    fn fly(&self, velocity: &[f64], acceleration: &[f64], horizon_s: f64, position: &mut [f64]) {
        const LEGS: usize = 6;
        let speed = norm(velocity) + super::TINY;
        let along = dot(acceleration, velocity) / speed;
        let across = (dot(acceleration, acceleration) - along * along).max(0.0).sqrt();
        let turn_rate = across / (speed + across * self.fade_s / MOST_TURN);
        let throttle = if self.throttles { along } else { 0.0 };

        let leg_s = horizon_s / LEGS as f64;
        let half_leg = [self.fade_s, self.coast_s].map(|over_s| (-0.5 * leg_s / over_s).exp());
        let [mut unfaded, mut coasting] = half_leg;
        let (mut ahead, mut aside) = (0.0, 0.0);
        for _ in 0..LEGS {
            let acted_s = self.fade_s * (1.0 - unfaded);
            let length = leg_s * coasting * (speed + throttle * acted_s).max(0.0);
            let (sin, cos) = (turn_rate * acted_s).sin_cos();
            ahead += length * cos;
            aside += length * sin;
            unfaded *= half_leg[0].powi(2);
            coasting *= half_leg[1].powi(2);
        }
        let aside = aside / (across + 1e-6 * along.abs() + super::TINY);
        add_scaled(position, (ahead - aside * along) / speed, velocity);
        add_scaled(position, aside, acceleration);
    }
}

/// Moves `forecast` to where the drone can be: within `v h` of its position, and within `½ a h²`
/// of where its velocity takes it. `scratch` is one row.
pub(super) fn keep_reachable(
    motion: &Motion,
    settings: &ForecastSettings,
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
    scratch.copy_from_slice(&motion.position);
    add_scaled(scratch, horizon_s, &motion.velocity);
    // With the first ball's centre inside the second, the second pull cannot undo the first.
    pull_within(scratch, &motion.position, reach);
    pull_within(forecast, scratch, swerve);
    pull_within(forecast, &motion.position, reach);
}
