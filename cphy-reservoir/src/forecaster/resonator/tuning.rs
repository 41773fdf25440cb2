//! The search for the tones.

use std::f64::consts::TAU;
use std::mem::swap;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use nalgebra::{SMatrix, SVector};

use super::column::{Column, LANES};
use super::fit::{Fit, MAX_TONES, Problem, RIDGE, Tones};
use crate::forecaster::TINY;
use crate::lanes::{load, sin_cos};

/// The frequencies searched, in cycles over the outline.
const LOWEST_CYCLES: f64 = 0.075;
const SEARCH_STEP_CYCLES: f64 = 0.25;

impl Problem<'_> {
    /// Refines the frequencies of the first fit, and then tries one tone fewer and one more. The
    /// other fits and `residuals` are work space.
    pub fn retune<'a>(&self, [fit, rival, trial]: &mut [&'a mut Fit; 3], residuals: &mut [Column]) {
        self.refine(fit, trial);
        let mut challenge = |fit: &mut &'a mut Fit, tones: Tones| {
            if self.solve(tones, rival) {
                self.refine(rival, trial);
                if rival.cost < fit.cost {
                    swap(fit, rival);
                }
            }
        };
        if let Some(tone) = self.least_needed(fit) {
            let mut fewer = Tones { used: fit.tones.used - 1, ..fit.tones };
            fewer.frequencies.swap(tone, fewer.used);
            challenge(fit, fewer);
        }
        if fit.tones.used < MAX_TONES {
            let mut more = Tones { used: fit.tones.used + 1, ..fit.tones };
            more.frequencies[fit.tones.used] = self.strongest_left(fit, residuals);
            challenge(fit, more);
        }
    }

    /// Gauss–Newton steps on the frequencies.
    fn refine<'a>(&self, fit: &mut &'a mut Fit, trial: &mut &'a mut Fit) {
        const STEPS: usize = 4;
        let cycle = TAU / self.span_s;
        for _ in 0..STEPS {
            let Some(step) = self.newton_step(fit) else { return };
            let shortening = (step.amax() / (0.3 * cycle)).max(1.0);
            let improved = [1.0, 0.3].into_iter().any(|length| {
                let mut tones = fit.tones;
                for (frequency, step) in tones.frequencies.iter_mut().zip(&step) {
                    *frequency =
                        (*frequency + length * step / shortening).max(LOWEST_CYCLES * cycle);
                }
                self.solve(tones, trial) && trial.cost < fit.cost
            });
            if !improved {
                return;
            }
            swap(fit, trial);
            if trial.cost - fit.cost < 1.0 {
                return;
            }
        }
    }

    /// The change of the frequencies that would best remove the residuals, with the amplitudes
    /// projected out.
    fn newton_step(&self, fit: &Fit) -> Option<SVector<f64, MAX_TONES>> {
        const WAVES: usize = 2 * MAX_TONES;
        let count = Some(fit.tones.used).filter(|&used| used > 0)?;
        let mut curvature = SMatrix::<f64, MAX_TONES, MAX_TONES>::zeros();
        let mut gradient = SVector::<f64, MAX_TONES>::zeros();
        dispatch!(Level::new(), simd => {
            // In every channel, a tone's slope is a mix of time times its cosine and its sine.
            let (mut slopes, mut products) = ([Column::default(); WAVES], [[0.0; WAVES]; WAVES]);
            for (slope, wave) in slopes.iter_mut().zip(&fit.basis()[1..]) {
                fit.project(simd, wave.load(simd).times(&self.times_s)).1.store(slope);
            }
            for row in 0..2 * count {
                let own = slopes[row].load(simd);
                for column in 0..=row | 1 {
                    products[row][column] = own.dot(&slopes[column]);
                }
            }
            for target in self.targets {
                let (amplitudes, residual) = fit.project(simd, target.load(simd));
                let mix = |tone: usize| [amplitudes[2 + 2 * tone], -amplitudes[1 + 2 * tone]];
                for tone in 0..count {
                    for (wave, share) in (2 * tone..).zip(mix(tone)) {
                        gradient[tone] += share * residual.dot(&slopes[wave]);
                        for other in 0..=tone {
                            let (mix, products) = (mix(other), &products[wave][2 * other..]);
                            curvature[(tone, other)] += share * (mix[0] * products[0] + mix[1] * products[1]);
                        }
                    }
                }
            }
        });
        curvature.set_diagonal(&curvature.diagonal().map(|own| 1.001 * own + TINY));
        Some(curvature.cholesky()?.solve(&gradient))
    }

    /// The tone that the others could best stand in for.
    fn least_needed(&self, fit: &Fit) -> Option<usize> {
        let mut needs = [0.0; MAX_TONES];
        for target in self.targets {
            let amplitudes =
                dispatch!(Level::new(), simd => fit.project(simd, target.load(simd)).0);
            for (tone, need) in needs[..fit.tones.used].iter_mut().enumerate() {
                let at = 1 + 2 * tone;
                let block =
                    [fit.inverse(at, at), fit.inverse(at, at + 1), fit.inverse(at + 1, at + 1)];
                *need += inverse_form(block, amplitudes[at], amplitudes[at + 1]);
            }
        }
        (0..fit.tones.used).min_by(|&a, &b| needs[a].total_cmp(&needs[b]))
    }

    /// The frequency that explains most of what `fit` leaves.
    fn strongest_left(&self, fit: &Fit, residuals: &mut [Column]) -> f64 {
        let step = SEARCH_STEP_CYCLES * TAU / self.span_s;
        let (mut best, mut most) = (1, 0.0);
        dispatch!(Level::new(), simd => {
            for (residual, target) in residuals.iter_mut().zip(self.targets) {
                fit.project(simd, target.load(simd)).1.store(residual);
            }
            let mut turn = [Column::default(); 2];
            for lane in 0..LANES {
                let (sin, cos) = sin_cos(load(simd, &self.times_s.0[lane]) * step);
                (turn[0].0[lane], turn[1].0[lane]) = (cos.to_array(), sin.to_array());
            }
            let (mut cos, mut sin) = (self.roots.load(simd), Column::default().load(simd));
            for multiple in 1..=self.points {
                for lane in 0..LANES {
                    let (by_cos, by_sin) = (load(simd, &turn[0].0[lane]), load(simd, &turn[1].0[lane]));
                    let (own_cos, own_sin) = (cos.0[lane], sin.0[lane]);
                    cos.0[lane] = own_cos.mul_sub(by_cos, own_sin * by_sin);
                    sin.0[lane] = own_sin.mul_add(by_cos, own_cos * by_sin);
                }
                let (mean_cos, mean_sin, cos_cos) = (cos.dot(&self.roots), sin.dot(&self.roots), cos.dot_loaded(&cos));
                let gram = [
                    cos_cos - mean_cos * mean_cos + RIDGE,
                    cos.dot_loaded(&sin) - mean_cos * mean_sin,
                    1.0 - cos_cos - mean_sin * mean_sin + RIDGE,
                ];
                let mut explained = 0.0;
                for residual in &*residuals {
                    explained += inverse_form(gram, cos.dot(residual), sin.dot(residual));
                }
                if explained > most {
                    (best, most) = (multiple, explained);
                }
            }
        });
        step * best as f64
    }
}

/// `vᵀ M⁻¹ v` for `v = (x, y)` and the symmetric matrix with the given upper triangle.
#[inline(always)]
fn inverse_form([xx, xy, yy]: [f64; 3], x: f64, y: f64) -> f64 {
    (yy * x * x - 2.0 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
}
