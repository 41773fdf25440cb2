//! A reservoir of undamped oscillators, tuned to the flight: `x(t) = c + Σ aₖ cos ωₖt + bₖ sin ωₖt`.
//!
//! Leaky units forget, so they cannot carry an orbit or a lap far ahead. These do not. The channels
//! share the frequencies, which keeps the fit the same under rotation.

use std::f64::consts::TAU;

use nalgebra::{Cholesky, Const, SMatrix, SVector};
use serde::{Deserialize, Serialize};

use super::outline::{Outline, POINTS, Point};

const MAX_TONES: usize = 5;
const TERMS: usize = 1 + 2 * MAX_TONES;
const FEWEST_POINTS: usize = 16;
const POINTS_A_FIT: u32 = 4;
/// The frequencies searched, in cycles over the outline.
const LOWEST_CYCLES: f64 = 0.075;
const SEARCH_STEP_CYCLES: f64 = 0.25;
/// The oldest part of the outline counts for less, as flights begin unlike they go on.
const IGNORED_SHARE: f64 = 0.08;
const FADED_SHARE: f64 = 0.3;
/// What one more parameter must gain in twice the log likelihood.
const PARAMETER_COST: f64 = 4.0;
/// Keeps the amplitudes of tones that are nearly alike from growing without bound.
const RIDGE: f64 = 5.5e-06;
/// The suspicion that comes of each tone, and of the log of the misfit over the noise.
const SUSPICION: [f64; 2] = [0.4, 0.5];
const MOST_EXCESS: f64 = 4.0;

type Column = SVector<f64, POINTS>;
type Terms = SVector<f64, TERMS>;

/// Frequencies in radians a second.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Tones {
    frequencies: [f64; MAX_TONES],
    used: usize,
}

impl Tones {
    fn used(&self) -> &[f64] {
        &self.frequencies[..self.used.min(MAX_TONES)]
    }

    fn with(mut self, frequency: f64) -> Option<Self> {
        *self.frequencies.get_mut(self.used)? = frequency;
        self.used += 1;
        Some(self)
    }

    fn without(mut self, tone: usize) -> Self {
        self.used = self.used().len() - 1;
        self.frequencies.swap(tone, self.used);
        self
    }

    /// The constant, then each cosine and sine, averaged over times of variance `spread_s2`.
    fn terms(&self, time_s: f64, spread_s2: f64) -> Terms {
        let mut terms = Terms::zeros();
        terms[0] = 1.0;
        for (tone, frequency) in self.used().iter().enumerate() {
            let (sin, cos) = (frequency * time_s).sin_cos();
            let blur = 1.0 / (1.0 + 0.5 * frequency * frequency * spread_s2);
            (terms[1 + 2 * tone], terms[2 + 2 * tone]) = (blur * cos, blur * sin);
        }
        terms
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Resonator {
    outline: Outline,
    unfitted_points: u32,
    tones: Tones,
    /// The mean square that the tones leave of one channel, scaled to a single sample.
    misfit: f64,
    /// The time of zero phase.
    origin_s: f64,
    /// For each channel; the first is the constant.
    amplitudes: Vec<Terms>,
    /// Work space: each channel's weighted deviations from its mean.
    targets: Vec<Column>,
}

impl Resonator {
    pub fn new(channels: usize) -> Self {
        Self {
            outline: Outline::new(channels),
            unfitted_points: 0,
            tones: Tones::default(),
            misfit: 0.0,
            origin_s: 0.0,
            amplitudes: vec![Terms::zeros(); channels],
            targets: vec![Column::zeros(); channels],
        }
    }

    /// Takes in a sample. Amplitudes and phases always follow; frequencies only if `retune`.
    pub fn update(&mut self, time_s: f64, row: &[f64], memory_s: f64, retune: bool) {
        let began = self.outline.push(time_s, row, memory_s);
        self.unfitted_points = self.unfitted_points.saturating_add(began.into());
        if self.outline.points().len() >= FEWEST_POINTS && self.unfitted_points >= POINTS_A_FIT {
            self.unfitted_points = 0;
            self.fit(retune);
        }
    }

    /// Writes the position at `time_s`, unless no oscillation has been found.
    pub fn position_at(&self, time_s: f64, row: &mut [f64]) -> bool {
        if self.tones.used == 0 || self.outline.points().len() < FEWEST_POINTS {
            return false;
        }
        let terms = self.tones.terms(time_s - self.origin_s, 0.0);
        row.iter_mut().zip(&self.amplitudes).for_each(|(value, own)| *value = own.dot(&terms));
        true
    }

    /// How far to lower the log weight: a few tones that leave only `noise` are likely to go on,
    /// while many tones can imitate any past.
    pub fn suspicion(&self, noise: f64) -> f64 {
        let excess = (self.misfit / (noise * noise + super::TINY)).clamp(1.0, MOST_EXCESS).ln();
        SUSPICION[0] * self.tones.used().len() as f64 + SUSPICION[1] * excess
    }

    fn fit(&mut self, retune: bool) {
        let points = self.outline.points();
        let span_s = points[points.len() - 1].time_s - points[0].time_s;
        self.origin_s = points[0].time_s + 0.6 * span_s;
        let column =
            |of: &dyn Fn(&Point) -> f64| Column::from_fn(|at, _| points.get(at).map_or(0.0, of));
        let roots = column(&|point| {
            let share = (point.time_s - points[0].time_s) / span_s;
            point.samples.sqrt() * ((share - IGNORED_SHARE) / FADED_SHARE).clamp(0.0, 1.0)
        })
        .normalize();
        for (channel, target) in self.targets.iter_mut().enumerate() {
            let weighted = column(&|point| point.row[channel]).component_mul(&roots);
            self.amplitudes[channel][0] = weighted.dot(&roots);
            *target = weighted - roots * self.amplitudes[channel][0];
        }
        let times_s = column(&|point| point.time_s - self.origin_s);
        let problem = Problem { points, times_s, roots, span_s, targets: &self.targets };

        let fit = problem.solve(self.tones);
        let Some(fit) = (if retune { fit.map(|fit| problem.retune(fit)) } else { fit }) else {
            self.tones = Tones::default();
            return;
        };
        self.tones = fit.tones;
        let samples: f64 = points.iter().map(|point| point.samples).sum();
        self.misfit = fit.misfit * samples / (points.len() * self.targets.len()) as f64;
        for (amplitudes, target) in self.amplitudes.iter_mut().zip(&self.targets) {
            let mean = amplitudes[0];
            *amplitudes = fit.amplitudes(target);
            amplitudes[0] += mean;
        }
    }
}

/// Weighted least squares on the outline.
struct Problem<'a> {
    points: &'a [Point],
    times_s: Column,
    /// The square roots of the points' weights, which sum to one.
    roots: Column,
    span_s: f64,
    targets: &'a [Column],
}

/// The best amplitudes for fixed tones.
struct Fit {
    tones: Tones,
    basis: [Column; TERMS],
    factor: Cholesky<f64, Const<TERMS>>,
    misfit: f64,
    /// The Bayesian information criterion: lower is better.
    cost: f64,
}

impl Fit {
    fn basis(&self) -> &[Column] {
        &self.basis[..1 + 2 * self.tones.used().len()]
    }

    fn amplitudes(&self, target: &Column) -> Terms {
        let basis = self.basis();
        self.factor.solve(&Terms::from_fn(|term, _| {
            basis.get(term).map_or(0.0, |column| column.dot(target))
        }))
    }

    fn residual(&self, target: &Column, amplitudes: &Terms) -> Column {
        self.basis()
            .iter()
            .zip(amplitudes)
            .fold(*target, |left, (column, &size)| left - column * size)
    }
}

impl Problem<'_> {
    fn solve(&self, tones: Tones) -> Option<Fit> {
        let count = 1 + 2 * tones.used().len();
        let mut basis = [Column::zeros(); TERMS];
        for (at, point) in self.points.iter().enumerate() {
            let terms = tones.terms(self.times_s[at], point.spread_s2);
            for (column, term) in basis[..count].iter_mut().zip(&terms) {
                column[at] = self.roots[at] * term;
            }
        }
        let mut gram = SMatrix::<f64, TERMS, TERMS>::from_diagonal_element(RIDGE);
        for row in 0..count {
            (0..=row).for_each(|column| gram[(row, column)] += basis[row].dot(&basis[column]));
        }
        let mut fit = Fit { tones, basis, factor: gram.cholesky()?, misfit: 0.0, cost: 0.0 };
        fit.misfit = self.targets.iter().fold(super::TINY, |sum, target| {
            let amplitudes = fit.amplitudes(target);
            sum + fit.residual(target, &amplitudes).norm_squared()
                + RIDGE * amplitudes.norm_squared()
        });
        // Points are counted once, not once a channel, so a channel that never moves changes nothing.
        fit.cost = self.points.len() as f64 * fit.misfit.ln() + PARAMETER_COST * count as f64;
        Some(fit)
    }

    /// Refines the frequencies, and then tries one tone fewer and one more.
    fn retune(&self, fit: Fit) -> Fit {
        let better = |fit: Fit, tones: Option<Tones>| {
            let rival = tones.and_then(|tones| self.solve(tones)).map(|rival| self.refine(rival));
            rival.filter(|rival| rival.cost < fit.cost).unwrap_or(fit)
        };
        let fit = self.refine(fit);
        let fewer = self.least_needed(&fit).map(|tone| fit.tones.without(tone));
        let fit = better(fit, fewer);
        let more = (fit.tones.used < MAX_TONES).then(|| self.strongest_left(&fit));
        let more = more.and_then(|frequency| fit.tones.with(frequency));
        better(fit, more)
    }

    /// Gauss-Newton steps on the frequencies, with the amplitudes projected out.
    fn refine(&self, mut fit: Fit) -> Fit {
        const STEPS: usize = 4;
        let cycle = TAU / self.span_s;
        let count = fit.tones.used().len();
        for _ in 0..STEPS {
            let mut curvature = SMatrix::<f64, MAX_TONES, MAX_TONES>::zeros();
            let mut gradient = SVector::<f64, MAX_TONES>::zeros();
            for target in self.targets {
                let amplitudes = fit.amplitudes(target);
                let residual = fit.residual(target, &amplitudes);
                let mut slopes = [Column::zeros(); MAX_TONES];
                for tone in 0..count {
                    let (cos, sin) = (1 + 2 * tone, 2 + 2 * tone);
                    let slope = (fit.basis[cos] * amplitudes[sin]
                        - fit.basis[sin] * amplitudes[cos])
                        .component_mul(&self.times_s);
                    slopes[tone] = fit.residual(&slope, &fit.amplitudes(&slope));
                    gradient[tone] += slopes[tone].dot(&residual);
                    for other in 0..=tone {
                        curvature[(tone, other)] += slopes[tone].dot(&slopes[other]);
                    }
                }
            }
            curvature.set_diagonal(&curvature.diagonal().map(|own| 1.001 * own + super::TINY));
            let Some(step) = curvature.cholesky().map(|factor| factor.solve(&gradient)) else {
                break;
            };
            let longest = step.amax();
            let improved = [1.0, 0.3].into_iter().find_map(|length| {
                let mut tones = fit.tones;
                for (frequency, step) in tones.frequencies.iter_mut().zip(&step) {
                    let step = length * step / (longest / (0.3 * cycle)).max(1.0);
                    *frequency = (*frequency + step).max(LOWEST_CYCLES * cycle);
                }
                self.solve(tones).filter(|trial| trial.cost < fit.cost)
            });
            let Some(improved) = improved else { break };
            let gain = fit.cost - improved.cost;
            fit = improved;
            if gain < 1.0 {
                break;
            }
        }
        fit
    }

    /// The tone that the others could best stand in for.
    fn least_needed(&self, fit: &Fit) -> Option<usize> {
        let inverse = fit.factor.inverse();
        let mut needs = [0.0; MAX_TONES];
        for target in self.targets {
            let amplitudes = fit.amplitudes(target);
            for (tone, need) in needs.iter_mut().enumerate() {
                let at = 1 + 2 * tone;
                let block = [inverse[(at, at)], inverse[(at, at + 1)], inverse[(at + 1, at + 1)]];
                *need += inverse_form(block, amplitudes[at], amplitudes[at + 1]);
            }
        }
        (0..fit.tones.used().len()).min_by(|&a, &b| needs[a].total_cmp(&needs[b]))
    }

    /// The frequency that explains most of what `fit` leaves.
    fn strongest_left(&self, fit: &Fit) -> f64 {
        const SEARCHED: usize = POINTS;
        let step = SEARCH_STEP_CYCLES * TAU / self.span_s;
        let turn = [f64::cos, f64::sin].map(|part| self.times_s.map(|time_s| part(step * time_s)));
        let mut explained = [0.0; SEARCHED];
        for target in self.targets {
            let residual = fit.residual(target, &fit.amplitudes(target));
            let (mut cos, mut sin) = (self.roots, Column::zeros());
            for sum in &mut explained[..self.points.len()] {
                (cos, sin) = (
                    cos.component_mul(&turn[0]) - sin.component_mul(&turn[1]),
                    sin.component_mul(&turn[0]) + cos.component_mul(&turn[1]),
                );
                let (mean_cos, mean_sin, cos_cos) =
                    (cos.dot(&self.roots), sin.dot(&self.roots), cos.dot(&cos));
                let gram = [
                    cos_cos - mean_cos * mean_cos + RIDGE,
                    cos.dot(&sin) - mean_cos * mean_sin,
                    1.0 - cos_cos - mean_sin * mean_sin + RIDGE,
                ];
                *sum += inverse_form(gram, cos.dot(&residual), sin.dot(&residual));
            }
        }
        let best = (0..SEARCHED).max_by(|&a, &b| explained[a].total_cmp(&explained[b]));
        step * (1 + best.unwrap_or(0)) as f64
    }
}

/// `vᵀ M⁻¹ v` for `v = (x, y)` and the symmetric matrix with the given upper triangle.
fn inverse_form([xx, xy, yy]: [f64; 3], x: f64, y: f64) -> f64 {
    (yy * x * x - 2.0 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
}
