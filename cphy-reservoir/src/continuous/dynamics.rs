//! The reservoir's equation, and its integrator.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::ldlt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::{Mat, Par};
use nalgebra::{DMatrix, DVector, DVectorView};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::ridge::{Affine, Ridge};
use crate::vector::add_scaled;
use crate::{ContinuousReservoirSettings, Error, TimeSeries};

#[derive(Debug, Clone)]
pub(super) struct Dynamics {
    /// `𝒜 + ℬ`: symmetric, with no positive eigenvalue.
    pub recurrent: DMatrix<f64>,
    pub input: DMatrix<f64>,
    pub step_s: f64,
}

impl Dynamics {
    pub fn new(units: usize, channels: usize, step_s: f64, seed: u64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut normal =
            |columns| DMatrix::<f64>::from_fn(units, columns, |_, _| random.sample(StandardNormal));
        let root = normal(units);
        Self { recurrent: root.tr_mul(&root) * -0.5, input: normal(channels), step_s }
    }

    pub fn ridge(
        &self,
        series: &TimeSeries,
        settings: &ContinuousReservoirSettings,
    ) -> Result<Affine, Error> {
        let mut ridge = Ridge::new(settings.units, series.channels());
        let mut state = State::new(self);
        for (row, target) in series.pairs(settings.horizon_steps) {
            ridge.add(state.step(self, row), target);
        }
        // Eq. 6 halves the squared error but not the penalty.
        ridge.solve(2.0 * settings.ridge)
    }

    /// States with their targets, few enough that a nonlinear readout's cost is bounded.
    #[cfg(any(feature = "mlp", feature = "svr"))]
    pub fn examples<'a>(
        &self,
        series: &'a TimeSeries,
        settings: &ContinuousReservoirSettings,
    ) -> Vec<(Vec<f64>, &'a [f64])> {
        let mut state = State::new(self);
        let pairs = series.pairs(settings.horizon_steps);
        let stride = pairs.len().div_ceil(super::decoder::MOST_FEATURES);
        let kept = pairs.enumerate().filter_map(|(step, (row, target))| {
            let units = state.step(self, row);
            (step % stride == 0).then(|| (units.to_vec(), target))
        });
        kept.collect()
    }
}

/// The reservoir's state `r`, with the integrator's work space.
pub(super) struct State {
    pub units: DVector<f64>,
    /// `z = (𝒜 + ℬ) r + W_in x` at the start of the last step.
    pub drive: DVector<f64>,
    /// The step's equations, with their constants as one more row. Factoring that row too does
    /// half of the substitution.
    system: Mat<f64>,
    change: Vec<f64>,
    scratch: MemBuffer,
}

impl State {
    pub fn new(dynamics: &Dynamics) -> Self {
        let size = dynamics.input.nrows();
        let scratch = cholesky_in_place_scratch::<f64>(size + 1, Par::Seq, Default::default());
        Self {
            units: DVector::zeros(size),
            drive: DVector::zeros(size),
            system: Mat::zeros(size + 1, size + 1),
            change: vec![0.0; size],
            scratch: MemBuffer::new(scratch),
        }
    }

    /// One linearly implicit Euler step, `Δr = h S (z + M Δr)`, where `M = 𝒜 + ℬ` and the diagonal
    /// `S = tanh(z) / z` is the secant slope. As `S` is positive and `M` is not, the step brings the
    /// state no further from its equilibrium, however stiff `M` or long `h`.
    pub fn step(&mut self, dynamics: &Dynamics, row: &[f64]) -> &[f64] {
        self.drive.gemv(1.0, &dynamics.recurrent, &self.units, 0.0);
        self.drive.gemv(1.0, &dynamics.input, &DVectorView::from_slice(row, row.len()), 1.0);
        let size = self.units.len();
        for (unit, weights) in dynamics.recurrent.as_slice().chunks_exact(size).enumerate() {
            let (column, drive) =
                (&mut self.system.col_as_slice_mut(unit)[unit..], self.drive[unit]);
            column.iter_mut().zip(&weights[unit..]).for_each(|(entry, weight)| *entry = -weight);
            column[0] += if drive == 0.0 { 1.0 } else { drive / drive.tanh() } / dynamics.step_s;
            column[size - unit] = drive;
        }
        // The last pivot is not used, and below zero it cannot cancel.
        self.system[(size, size)] = -1.0;
        let stack = MemStack::new(&mut self.scratch);
        if cholesky_in_place(
            self.system.as_mut(),
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        )
        .is_err()
        {
            self.units.fill(f64::NAN);
        }
        for unit in (0..size).rev() {
            let (factors, last) =
                self.system.col_as_slice(unit)[unit + 1..].split_at(size - unit - 1);
            let [factors, solved] = [factors, &self.change[unit + 1..]]
                .map(|part| DVectorView::from_slice(part, part.len()));
            self.change[unit] = last[0] - factors.dot(&solved);
        }
        add_scaled(self.units.as_mut_slice(), 1.0, &self.change);
        self.units.as_slice()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_integrator_follows_an_exact_solution() {
        // With ṙ = tanh(z) and z = 3 − 2r, sinh z decays as e^(−2t).
        let single = |value| DMatrix::from_element(1, 1, value);
        let dynamics = Dynamics { recurrent: single(-2.0), input: single(3.0), step_s: 1e-4 };
        let mut state = State::new(&dynamics);
        (0..15_000).for_each(|_| _ = state.step(&dynamics, &[1.0]));
        let drive = (3.0_f64.sinh() * (-3.0_f64).exp()).asinh();
        approx::assert_abs_diff_eq!(state.units[0], (3.0 - drive) / 2.0, epsilon = 1e-4);
    }

    #[test]
    fn steps_far_beyond_the_explicit_limit_approach_the_equilibrium() {
        // The largest rate is about 200 a second, so explicit Euler would need steps under 0.01 s.
        let dynamics = Dynamics::new(100, 2, 5.0, 1);
        let row = DVector::from_vec(vec![4.0, -7.0]);
        let stiffness = -&dynamics.recurrent;
        let equilibrium = stiffness.clone().cholesky().unwrap().solve(&(&dynamics.input * &row));
        let mut state = State::new(&dynamics);
        let mut energy = f64::INFINITY;
        for _ in 0..200 {
            state.step(&dynamics, row.as_slice());
            let away = &state.units - &equilibrium;
            let next = away.dot(&(&stiffness * &away));
            assert!(next < energy);
            energy = next;
        }
    }
}
