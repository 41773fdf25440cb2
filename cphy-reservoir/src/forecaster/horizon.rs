//! The mixture for one horizon: it weighs the candidates, and learns from what then happens.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::backlog::{Backlog, Step};
use super::candidates::{
    ANCHORED, Candidates, GUESSES, KINEMATIC, MODELS, READOUTS, RESONATOR, Record, median,
};
use super::interval::Interval;
use super::kinematics::{Kinematics, keep_reachable};
use super::readouts::Readouts;
use super::reservoirs::State;
use super::{ForecasterSettings, Senses, TINY};
use crate::lanes::{in_own_frame, load, softmax, splat, with};
use crate::saved::Tape;
use crate::vector::{lag_fraction, norm};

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

/// One channel of a forecast, with what is needed to learn from it.
#[derive(Debug, Clone, Default)]
struct Lesson {
    candidates: Candidates,
    state: State,
    forecast: f64,
    half_width: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Horizon {
    kinematics: Kinematics,
    lessons: Backlog<Lesson>,
    record: Record<3>,
    probe_kinematics: Kinematics,
    probes: Backlog<Candidates<2>>,
    probe_record: Record<2>,
    readouts: Readouts,
    interval: Interval,
    /// Work space, with the next field.
    candidates: Vec<Candidates>,
    two_rows: Vec<f64>,
    pub forecast: Vec<f64>,
    pub half_widths: Vec<f64>,
    pub reservoir_share: f64,
}

impl Horizon {
    pub fn new(channels: usize, horizon_s: f64) -> Self {
        Self {
            kinematics: Kinematics::new(horizon_s),
            lessons: Backlog::new(channels, horizon_s),
            record: Record::new(MEMORY_S + MEMORY_HORIZONS * horizon_s),
            probe_kinematics: Kinematics::new(PROBE_SHARE * horizon_s),
            probes: Backlog::new(channels, PROBE_SHARE * horizon_s),
            probe_record: Record::new(PROBE_MEMORY_S + PROBE_MEMORY_HORIZONS * horizon_s),
            readouts: Readouts::new(),
            interval: Interval::new(channels),
            candidates: vec![Candidates::default(); channels],
            two_rows: vec![0.0; 2 * channels],
            forecast: vec![0.0; channels],
            half_widths: vec![0.0; channels],
            reservoir_share: 0.0,
        }
    }

    /// Drops the forecasts that are waiting: across a gap, their truth is unknown.
    pub fn restart(&mut self) {
        self.lessons.clear();
        self.probes.clear();
    }

    /// Scores the forecasts whose time `step` has reached, and trains the readouts if `train`.
    #[inline(always)]
    pub fn check(
        &mut self,
        simd: impl Simd,
        step: &Step,
        settings: &ForecasterSettings,
        train: bool,
    ) {
        let horizon_s = self.lessons.ahead_s;
        let (truth, targets) = self.two_rows.split_at_mut(self.forecast.len());
        while let Some((slot, probes)) = self.probes.take_due(step, truth) {
            self.probe_record.add(simd, probes.iter(), truth, slot.weight_s);
        }
        while let Some((slot, lessons)) = self.lessons.take_due(step, truth) {
            let weight_s = slot.weight_s;
            self.record.add(simd, lessons.iter().map(|own| &own.candidates), truth, weight_s);
            let outcomes = lessons.iter().zip(&*truth);
            let outcomes = outcomes.map(|(own, truth)| (truth - own.forecast, own.half_width));
            self.interval.check(outcomes, slot.unease, weight_s, horizon_s, settings.coverage);
            if train {
                for ((target, truth), own) in targets.iter_mut().zip(&*truth).zip(lessons) {
                    *target = (truth - own.candidates.0[MODELS][KINEMATIC]) / slot.unit;
                }
                // Huber's weight: a surprise pulls no harder than an error of one unit.
                let weight = weight_s / norm(targets).max(1.0);
                let kept = 1.0 - lag_fraction(weight_s, settings.memory_s);
                self.readouts.learn(
                    simd,
                    lessons.iter().map(|own| &own.state),
                    targets,
                    weight,
                    kept,
                );
            }
        }
    }

    /// Forecasts from the sample at `time_s`, which came `step_s` after the one before. Unless the
    /// forecast is `wanted`, only what is kept for checking is worked out.
    #[inline(always)]
    pub fn forecast(
        &mut self,
        simd: impl Simd,
        senses: &Senses,
        [time_s, step_s]: [f64; 2],
        settings: &ForecasterSettings,
        wanted: bool,
    ) {
        let (motion, horizon_s, probe_s) =
            (&senses.motion, self.lessons.ahead_s, self.probes.ahead_s);
        let (probe, lesson) = (self.probes.keep(time_s, step_s), self.lessons.keep(time_s, step_s));
        if !wanted && probe.is_none() && lesson.is_none() {
            return;
        }
        let judge = Judge {
            record: &self.record,
            probe_record: &self.probe_record,
            evidence: [(self.record.judged_s, horizon_s), (self.probe_record.judged_s, probe_s)]
                .map(|(judged_s, ahead_s)| (judged_s / ahead_s.max(step_s)).sqrt()),
            floor: 1e-6 * motion.typical_speed() * horizon_s + 1e-6,
        };
        let prior = self.kinematics.prior_log_weights(simd, motion);
        let guess_weights =
            in_own_frame!(simd, softmax([prior + judge.gains(simd, GUESSES, GUESS_TRUST)]));
        let row = &mut self.two_rows[..self.forecast.len()];
        if let Some((_, probe)) = probe {
            let times_s = [time_s, time_s + probe_s];
            in_own_frame!(
                simd,
                propose(simd, senses, &self.probe_kinematics, times_s, guess_weights, probe, row)
            );
        }
        if !wanted && lesson.is_none() {
            return;
        }

        let (times_s, candidates) = ([time_s, time_s + horizon_s], &mut self.candidates[..]);
        in_own_frame!(
            simd,
            propose(simd, senses, &self.kinematics, times_s, guess_weights, candidates, row)
        );
        let unit = motion.typical_speed() * horizon_s + motion.noise + TINY;
        for (Candidates(lanes), state) in candidates.iter_mut().zip(&senses.reservoirs.states) {
            let corrections = in_own_frame!(simd, self.readouts.apply(simd, state));
            lanes[READOUTS] = corrections.mul_add(unit, lanes[MODELS][KINEMATIC]).to_array();
        }
        let [models, readouts] = in_own_frame!(
            simd,
            judge.model_weights(simd, senses.resonator.suspicion(motion.noise))
        );
        self.reservoir_share = 1.0 - models[KINEMATIC];
        in_own_frame!(
            simd,
            median(simd, candidates, MODELS, [models, readouts], &mut self.forecast)
        );
        keep_reachable(motion, settings, horizon_s, &mut self.forecast, &mut self.two_rows);

        // The guesses stand in for their blend.
        let weights =
            [guess_weights[0] * models[KINEMATIC], with(models, KINEMATIC, 0.0), readouts];
        for (channel, Candidates(lanes)) in candidates.iter().enumerate() {
            let mut disagreement = splat(simd, 0.0);
            for (lane, weights) in lanes.iter().zip(weights) {
                disagreement += weights * (load(simd, lane) - self.forecast[channel]).abs();
            }
            self.half_widths[channel] = disagreement.reduce_sum();
        }
        let unease =
            self.interval.widen(motion, horizon_s, settings.coverage, &mut self.half_widths);

        if let Some((slot, lessons)) = lesson {
            (slot.unit, slot.unease) = (unit, unease);
            for (channel, lesson) in lessons.iter_mut().enumerate() {
                lesson.candidates = candidates[channel];
                lesson.state = senses.reservoirs.states[channel];
                lesson.forecast = self.forecast[channel];
                lesson.half_width = self.half_widths[channel];
            }
        }
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        self.lessons.exchange(tape, |lesson, tape| {
            lesson.candidates.exchange(tape);
            lesson.state.exchange(tape);
            tape.each_finite([&mut lesson.forecast, &mut lesson.half_width]);
        });
        self.record.exchange(tape);
        self.probes.exchange(tape, Candidates::exchange);
        self.probe_record.exchange(tape);
        self.readouts.exchange(tape);
        self.interval.exchange(tape);
        tape.finite(&mut self.forecast);
        tape.not_negative(&mut self.half_widths);
        tape.each_finite([&mut self.reservoir_share]);
    }
}

/// Turns the two records into log weights.
struct Judge<'a> {
    record: &'a Record<3>,
    probe_record: &'a Record<2>,
    /// The root of the number of separate forecasts behind each record.
    evidence: [f64; 2],
    /// Errors as small as the coordinates' rounding must not rank the candidates.
    floor: f64,
}

impl Judge<'_> {
    /// What each candidate in a `lane` has gained on the kinematic forecast.
    #[inline(always)]
    fn gains<S: Simd>(&self, simd: S, lane: usize, trust: [f64; 2]) -> f64x8<S> {
        let gains = self.record.advantages(simd, lane, self.floor) * (trust[0] * self.evidence[0]);
        if lane == READOUTS {
            return gains;
        }
        self.probe_record
            .advantages(simd, lane, self.floor)
            .mul_add(trust[1] * self.evidence[1], gains)
    }

    /// The weights of the last two lanes. A model that has gained nothing has none.
    #[inline(always)]
    fn model_weights<S: Simd>(&self, simd: S, suspicion: f64) -> [f64x8<S>; 2] {
        let never = splat(simd, f64::NEG_INFINITY);
        let priors = with(with(never, RESONATOR, MODEL_PRIOR[0]), ANCHORED, MODEL_PRIOR[1]);
        let models = self.gains(simd, MODELS, MODEL_TRUST);
        let readouts = self.gains(simd, READOUTS, MODEL_TRUST);
        softmax([
            with(models.simd_lt(1e-9).select(never, models + priors - suspicion), KINEMATIC, 0.0),
            readouts.simd_lt(1e-9).select(never, readouts.mul_add(READOUT_TRUST, MODEL_PRIOR[2])),
        ])
    }
}

/// Writes the candidates that come before the readouts, from the first of `times_s` for the second.
/// A silent resonator copies the blend.
#[inline(always)]
fn propose<S: Simd, const N: usize>(
    simd: S,
    Senses { motion, resonator, .. }: &Senses,
    kinematics: &Kinematics,
    times_s: [f64; 2],
    guess_weights: [f64x8<S>; 1],
    candidates: &mut [Candidates<N>],
    blend: &mut [f64],
) {
    let gains = in_own_frame!(simd, kinematics.gains(simd, motion));
    for (Candidates(lanes), axis) in candidates.iter_mut().zip(&motion.axes) {
        lanes[GUESSES] = kinematics.guess(simd, &gains, axis).to_array();
    }
    let (now, then) = (resonator.phases(simd, times_s[0]), resonator.phases(simd, times_s[1]));
    in_own_frame!(simd, median(simd, candidates, GUESSES, guess_weights, blend));
    for (channel, Candidates(lanes)) in candidates.iter_mut().enumerate() {
        let mut models = splat(simd, blend[channel]);
        if let (Some(now), Some(then)) = (now, then) {
            let alone = resonator.position(simd, channel, then);
            let anchored =
                alone - resonator.position(simd, channel, now) + motion.axes[channel].position;
            models = with(with(models, RESONATOR, alone), ANCHORED, anchored);
        }
        lanes[MODELS] = models.to_array();
    }
}
