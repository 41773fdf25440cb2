//! A reservoir of undamped oscillators, tuned to the flight: `x(t) = c + Σ aₖ cos ωₖt + bₖ sin ωₖt`.
//!
//! Leaky units forget, so they cannot carry an orbit or a lap far ahead. These do not. The channels
//! share the frequencies, which keeps the fit the same under rotation.

mod column;
mod fit;
mod tuning;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use self::column::Column;
use self::fit::{Fit, MAX_TONES, Problem, Tones};
use super::TINY;
use super::outline::Outline;
use crate::lanes::{Lane, load, sin_cos};
use crate::saved::Tape;

const FEWEST_POINTS: usize = 16;
const POINTS_A_FIT: usize = 4;
/// The oldest part of the outline counts for less, as flights begin unlike they go on.
const IGNORED_SHARE: f64 = 0.08;
const FADED_SHARE: f64 = 0.3;
/// The suspicion that comes of each tone, and of the log of the misfit over the noise.
const SUSPICION: [f64; 2] = [0.4, 0.5];
const MOST_EXCESS: f64 = 4.0;

/// The sine and the cosine of each tone at one time.
pub(super) type Phases<S> = (f64x8<S>, f64x8<S>);

/// The amplitudes of one channel.
#[derive(Debug, Clone, Default)]
struct Wave {
    sines: Lane,
    cosines: Lane,
    constant: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Resonator {
    outline: Outline,
    unfitted_points: usize,
    tones: Tones,
    /// The mean square that the tones leave of one channel, scaled to a single sample.
    misfit: f64,
    /// The time of zero phase.
    origin_s: f64,
    waves: Vec<Wave>,
    /// Work space: each channel's weighted deviations from its mean, and what a fit leaves of them.
    targets: Vec<Column>,
    residuals: Vec<Column>,
}

impl Resonator {
    pub fn new(channels: usize) -> Self {
        Self {
            outline: Outline::new(channels),
            unfitted_points: 0,
            tones: Tones::default(),
            misfit: 0.0,
            origin_s: 0.0,
            waves: vec![Wave::default(); channels],
            targets: vec![Column::default(); channels],
            residuals: vec![Column::default(); channels],
        }
    }

    /// Takes in a sample. Amplitudes and phases always follow; frequencies only if `retune`.
    pub fn update(&mut self, time_s: f64, row: &[f64], memory_s: f64, retune: bool) {
        let began = self.outline.push(time_s, row, memory_s);
        self.unfitted_points = (self.unfitted_points + usize::from(began)).min(POINTS_A_FIT);
        if self.outline.points().len() >= FEWEST_POINTS && self.unfitted_points == POINTS_A_FIT {
            self.unfitted_points = 0;
            self.fit(retune);
        }
    }

    /// `None` unless an oscillation has been found.
    #[inline(always)]
    pub fn phases<S: Simd>(&self, simd: S, time_s: f64) -> Option<Phases<S>> {
        if self.tones.used == 0 || self.outline.points().len() < FEWEST_POINTS {
            return None;
        }
        Some(sin_cos(load(simd, &self.tones.frequencies) * (time_s - self.origin_s)))
    }

    #[inline(always)]
    pub fn position<S: Simd>(&self, simd: S, channel: usize, (sin, cos): Phases<S>) -> f64 {
        let Wave { sines, cosines, constant } = &self.waves[channel];
        constant + sin.mul_add(load(simd, sines), cos * load(simd, cosines)).reduce_sum()
    }

    /// How far to lower the log weight: a few tones that leave only `noise` are likely to go on,
    /// while many tones can imitate any past.
    pub fn suspicion(&self, noise: f64) -> f64 {
        let excess = (self.misfit / (noise * noise + TINY)).clamp(1.0, MOST_EXCESS).ln();
        SUSPICION[0] * self.tones.used as f64 + SUSPICION[1] * excess
    }

    fn fit(&mut self, retune: bool) {
        let points = self.outline.points();
        let (first_s, span_s) =
            (points[0].time_s, points[points.len() - 1].time_s - points[0].time_s);
        self.origin_s = first_s + 0.6 * span_s;
        let mut roots = Column::of(points, |point| {
            let share = (point.time_s - first_s) / span_s;
            point.samples.sqrt() * ((share - IGNORED_SHARE) / FADED_SHARE).clamp(0.0, 1.0)
        });
        dispatch!(Level::new(), simd => {
            let weights = roots.load(simd);
            let weights = weights.scaled(weights.dot(&roots).sqrt().recip());
            weights.store(&mut roots);
            for (channel, (target, wave)) in self.targets.iter_mut().zip(&mut self.waves).enumerate() {
                let weighted = weights.times(&Column::of(points, |point| point.row[channel]));
                *wave = Wave { constant: weighted.dot(&roots), ..Wave::default() };
                weighted.less(wave.constant, &roots).store(target);
            }
        });
        let problem = Problem {
            points: points.len(),
            times_s: Column::of(points, |point| point.time_s - self.origin_s),
            spreads_s2: Column::of(points, |point| point.spread_s2),
            roots,
            span_s,
            targets: &self.targets,
        };

        let mut room = [(); 3].map(|()| Fit::default());
        let mut fits = room.each_mut();
        if !problem.solve(self.tones, fits[0]) {
            self.tones = Tones::default();
            return;
        }
        if retune {
            problem.retune(&mut fits, &mut self.residuals);
        }
        let fit = &*fits[0];
        let samples: f64 = points.iter().map(|point| point.samples).sum();
        self.tones = fit.tones;
        self.misfit = fit.misfit * samples / (points.len() * self.targets.len()) as f64;
        for (wave, target) in self.waves.iter_mut().zip(&self.targets) {
            let amplitudes =
                dispatch!(Level::new(), simd => fit.project(simd, target.load(simd)).0);
            wave.constant += amplitudes[0];
            for tone in 0..fit.tones.used {
                (wave.cosines[tone], wave.sines[tone]) =
                    (amplitudes[1 + 2 * tone], amplitudes[2 + 2 * tone]);
            }
        }
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        self.outline.exchange(tape);
        tape.count(&mut self.unfitted_points, POINTS_A_FIT);
        tape.count(&mut self.tones.used, MAX_TONES);
        tape.not_negative(&mut self.tones.frequencies[..MAX_TONES]);
        tape.each_not_negative([&mut self.misfit]);
        tape.each_finite([&mut self.origin_s]);
        for wave in &mut self.waves {
            tape.finite(&mut wave.sines[..MAX_TONES]);
            tape.finite(&mut wave.cosines[..MAX_TONES]);
            tape.each_finite([&mut wave.constant]);
        }
    }
}
