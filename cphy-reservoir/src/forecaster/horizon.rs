//! The mixture for one horizon: its candidates, their records, and the forecast they agree on.

use serde::{Deserialize, Serialize};

use super::backlog::{Backlog, Record, Step};
use super::interval::Interval;
use super::kinematics::{self, GUESSES};
use super::reservoir::{READOUTS, RESERVOIRS, Readouts, State};
use super::{ForecastSettings, Senses, TINY};
use crate::vector::{add_scaled, distance, lag_fraction, norm};

/// The candidates in order: the kinematic guesses, their blend, the resonator alone and anchored
/// at the present position, and the reservoirs' readouts.
const KINEMATIC: usize = GUESSES;
const RESONATOR: usize = KINEMATIC + 1;
const FIRST_READOUT: usize = RESONATOR + 2;
const CANDIDATES: usize = FIRST_READOUT + READOUTS;

/// A forecast can be checked only a horizon later, so the candidates that need no readout are also
/// tried on this share of it.
const PROBE_SHARE: f64 = 0.46;
/// A record looks back this many seconds plus this many horizons.
const MEMORY_S: f64 = 60.0;
const MEMORY_HORIZONS: f64 = 3.0;
const PROBE_MEMORY_S: f64 = 5.0;
const PROBE_MEMORY_HORIZONS: f64 = 0.16;
/// How much the full record and the probe's count, among the guesses and among the models.
const GUESS_TRUST: [f64; 2] = [6.0, 1.8];
const MODEL_TRUST: [f64; 2] = [2.0, 6.6];
/// The log weights of the resonator, the anchored resonator and a readout with no advantage.
const MODEL_PRIOR: [f64; 3] = [0.78, -2.3, -2.5];
/// A readout has no probe, so its one record counts this many times more.
const READOUT_TRUST: f64 = 1.8;
/// Within this many mean distances of the median, candidates are averaged rather than outvoted.
const SOFTNESS: f64 = 1.2;

/// A forecast with what is needed to learn from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Lesson {
    candidates: Vec<f64>,
    forecast: Vec<f64>,
    half_widths: Vec<f64>,
    unease: f64,
    states: [Vec<State>; RESERVOIRS],
    /// The distance that a readout's output of one stands for.
    unit: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Horizon {
    lessons: Backlog<Lesson>,
    record: Record,
    probes: Backlog<Vec<f64>>,
    probe_record: Record,
    readouts: [Readouts; RESERVOIRS],
    interval: Interval,
    candidates: Vec<f64>,
    scratch: Vec<f64>,
    pub forecast: Vec<f64>,
    pub half_widths: Vec<f64>,
    pub reservoir_share: f64,
}

impl Horizon {
    pub fn new(channels: usize) -> Self {
        let rows = |count: usize| vec![0.0; count * channels];
        Self {
            lessons: Backlog::new(Lesson {
                candidates: rows(CANDIDATES),
                forecast: rows(1),
                half_widths: rows(1),
                states: std::array::from_fn(|_| vec![State::zeros(); channels]),
                unease: 0.0,
                unit: 0.0,
            }),
            record: Record::new(CANDIDATES),
            probes: Backlog::new(rows(FIRST_READOUT)),
            probe_record: Record::new(FIRST_READOUT),
            readouts: Default::default(),
            interval: Interval::new(channels),
            candidates: rows(CANDIDATES),
            scratch: rows(2),
            forecast: rows(1),
            half_widths: rows(1),
            reservoir_share: 0.0,
        }
    }

    /// Drops the forecasts that are waiting: across a gap, their truth is unknown.
    pub fn restart(&mut self) {
        self.lessons.clear();
        self.probes.clear();
    }

    /// Scores the forecasts whose time `step` has reached, and trains the readouts if `train`.
    pub fn check(&mut self, step: &Step, horizon_s: f64, settings: &ForecastSettings, train: bool) {
        let channels = self.forecast.len();
        let (truth, errors) = self.scratch.split_at_mut(channels);
        while let Some(probe) = self.probes.take_due(step, truth) {
            let memory_s = PROBE_MEMORY_S + PROBE_MEMORY_HORIZONS * horizon_s;
            self.probe_record.add(&probe.content, truth, probe.weight_s, memory_s);
        }
        while let Some(slot) = self.lessons.take_due(step, truth) {
            let (lesson, weight_s) = (&slot.content, slot.weight_s);
            self.record.add(
                &lesson.candidates,
                truth,
                weight_s,
                MEMORY_S + MEMORY_HORIZONS * horizon_s,
            );

            errors.copy_from_slice(truth);
            add_scaled(errors, -1.0, &lesson.forecast);
            self.interval.check(
                errors,
                &lesson.half_widths,
                lesson.unease,
                weight_s,
                horizon_s,
                settings.coverage,
            );

            if train {
                errors.copy_from_slice(truth);
                add_scaled(errors, -1.0, &lesson.candidates[KINEMATIC * channels..]);
                errors.iter_mut().for_each(|error| *error /= lesson.unit);
                // Huber's weight: a surprise pulls no harder than an error of one unit.
                let weight = weight_s / norm(errors).max(1.0);
                let kept = 1.0 - lag_fraction(weight_s, settings.memory_s);
                for (readouts, states) in self.readouts.iter_mut().zip(&lesson.states) {
                    readouts.learn(states, errors, weight, kept);
                }
            }
        }
    }

    /// Forecasts from the sample at `time_s`, which came `step_s` after the one before.
    pub fn forecast(
        &mut self,
        senses: &Senses,
        time_s: f64,
        step_s: f64,
        horizon_s: f64,
        settings: &ForecastSettings,
    ) {
        let motion = &senses.motion;
        let channels = self.forecast.len();
        let scratch = &mut self.scratch[..channels];
        let probe_s = PROBE_SHARE * horizon_s;

        // Errors as small as the coordinates' rounding must not rank the candidates.
        let floor = 1e-6 * motion.typical_speed() * horizon_s + 1e-6;
        let records = [(&self.record, horizon_s), (&self.probe_record, probe_s)];
        let evidence =
            records.map(|(record, ahead_s)| (record.judged_s / ahead_s.max(step_s)).sqrt());
        let advantage = |candidate: usize, trust: [f64; 2]| {
            let by = |which: usize| {
                trust[which]
                    * evidence[which]
                    * records[which].0.advantage(candidate, KINEMATIC, floor)
            };
            by(0) + by(1)
        };
        let mut guess_weights = kinematics::prior_log_weights(motion, horizon_s);
        for (guess, weight) in guess_weights.iter_mut().enumerate() {
            *weight += advantage(guess, GUESS_TRUST);
        }
        normalise(&mut guess_weights);
        let suspicion = senses.resonator.suspicion(motion.noise);
        let mut model_weights: [f64; CANDIDATES - KINEMATIC] = std::array::from_fn(|model| {
            let gain = advantage(KINEMATIC + model, MODEL_TRUST);
            match model {
                0 => 0.0,
                _ if gain < 1e-9 => f64::NEG_INFINITY,
                1 | 2 => gain + MODEL_PRIOR[model - 1] - suspicion,
                _ => gain * READOUT_TRUST + MODEL_PRIOR[2],
            }
        });
        normalise(&mut model_weights);
        self.reservoir_share = 1.0 - model_weights[0];

        if let Some(probe) = self.probes.keep(time_s, step_s, probe_s) {
            propose(senses, time_s, probe_s, &guess_weights, probe, scratch);
        }
        propose(senses, time_s, horizon_s, &guess_weights, &mut self.candidates, scratch);
        let unit = motion.typical_speed() * horizon_s + motion.noise + TINY;
        let (proposed, corrected) = self.candidates.split_at_mut(FIRST_READOUT * channels);
        let readouts =
            self.readouts.iter().zip(&senses.reservoirs).flat_map(|(readouts, reservoir)| {
                readouts.weights.iter().map(|weights| (weights, &reservoir.states))
            });
        for (row, (weights, states)) in corrected.chunks_exact_mut(channels).zip(readouts) {
            for ((value, base), state) in
                row.iter_mut().zip(&proposed[KINEMATIC * channels..]).zip(states)
            {
                *value = base + unit * weights.dot(state);
            }
        }

        let (guesses, models) = self.candidates.split_at(KINEMATIC * channels);
        median(models, &model_weights, &mut self.forecast, scratch);
        kinematics::keep_reachable(motion, settings, horizon_s, &mut self.forecast, scratch);

        self.half_widths.fill(0.0);
        let weights = guess_weights.iter().map(|weight| weight * model_weights[0]);
        let rows = guesses.chunks_exact(channels).chain(models.chunks_exact(channels).skip(1));
        for (row, weight) in rows.zip(weights.chain(model_weights[1..].iter().copied())) {
            for ((width, value), forecast) in
                self.half_widths.iter_mut().zip(row).zip(&self.forecast)
            {
                *width += weight * (value - forecast).abs();
            }
        }
        let unease =
            self.interval.widen(motion, horizon_s, settings.coverage, &mut self.half_widths);

        if let Some(lesson) = self.lessons.keep(time_s, step_s, horizon_s) {
            lesson.candidates.copy_from_slice(&self.candidates);
            lesson.forecast.copy_from_slice(&self.forecast);
            lesson.half_widths.copy_from_slice(&self.half_widths);
            for (states, reservoir) in lesson.states.iter_mut().zip(&senses.reservoirs) {
                states.copy_from_slice(&reservoir.states);
            }
            (lesson.unit, lesson.unease) = (unit, unease);
        }
    }
}

/// Writes the candidates that come before the readouts. A silent resonator copies the blend.
fn propose(
    senses: &Senses,
    time_s: f64,
    ahead_s: f64,
    guess_weights: &[f64],
    candidates: &mut [f64],
    scratch: &mut [f64],
) {
    let channels = scratch.len();
    let (guesses, rest) = candidates.split_at_mut(KINEMATIC * channels);
    let (blend, rest) = rest.split_at_mut(channels);
    let (alone, anchored) = rest[..2 * channels].split_at_mut(channels);
    kinematics::guess(&senses.motion, ahead_s, guesses);
    median(guesses, guess_weights, blend, scratch);
    if senses.resonator.position_at(time_s + ahead_s, alone) {
        senses.resonator.position_at(time_s, scratch);
        anchored.copy_from_slice(alone);
        add_scaled(anchored, -1.0, scratch);
        add_scaled(anchored, 1.0, &senses.motion.position);
    } else {
        alone.copy_from_slice(blend);
        anchored.copy_from_slice(blend);
    }
}

/// Turns log weights into weights that sum to one.
fn normalise(weights: &mut [f64]) {
    let largest = weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    weights.iter_mut().for_each(|weight| *weight = (*weight - largest).exp());
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
}

/// Weiszfeld's steps from the weighted mean of `rows` towards their geometric median, which one
/// wild candidate cannot drag away.
fn median(rows: &[f64], weights: &[f64], middle: &mut [f64], pull: &mut [f64]) {
    const STEPS: usize = 3;
    let channels = middle.len();
    let weighted = || rows.chunks_exact(channels).zip(weights).filter(|(_, weight)| **weight > 0.0);
    middle.fill(0.0);
    weighted().for_each(|(row, &weight)| add_scaled(middle, weight, row));
    let mut spread: f64 = weighted().map(|(row, weight)| weight * distance(row, middle)).sum();
    for _ in 0..STEPS {
        pull.fill(0.0);
        let softening = SOFTNESS * spread + TINY;
        let mut total = 0.0;
        spread = 0.0;
        for (row, weight) in weighted() {
            let away = distance(row, middle);
            let share = weight / (away + softening);
            add_scaled(pull, share, row);
            total += share;
            spread += weight * away;
        }
        middle.iter_mut().zip(&*pull).for_each(|(middle, pull)| *middle = pull / total);
    }
}
