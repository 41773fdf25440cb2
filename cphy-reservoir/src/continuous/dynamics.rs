//! The reservoir's equation, and its integrator.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::ldlt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, ColRef, Mat, MatRef, Par};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use nalgebra::{DMatrix, DVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::lanes::{load, splat};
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
        let (size, recurrent) = (self.units.len(), dynamics.recurrent.as_slice());
        let drive = self.drive.as_mut_slice();
        for (weights, values, mode) in [
            (recurrent, self.units.as_slice(), Accum::Replace),
            (dynamics.input.as_slice(), row, Accum::Add),
        ] {
            let weights = MatRef::from_column_major_slice(weights, size, values.len());
            matmul(
                ColMut::from_slice_mut(drive),
                mode,
                weights,
                ColRef::from_slice(values),
                1.0,
                Par::Seq,
            );
        }
        // The equations are (M − (h S)⁻¹) Δr = −z.
        for (unit, (weights, &drive)) in recurrent.chunks_exact(size).zip(&*drive).enumerate() {
            let (column, last) =
                self.system.col_as_slice_mut(unit)[unit..].split_at_mut(size - unit);
            column.copy_from_slice(&weights[unit..]);
            column[0] -= if drive == 0.0 { 1.0 } else { drive / drive.tanh() } / dynamics.step_s;
            last[0] = -drive;
        }
        // The last pivot is not used, and above zero it cannot cancel.
        self.system[(size, size)] = 1.0;
        let (system, stack) = (self.system.as_mut(), MemStack::new(&mut self.scratch));
        if cholesky_in_place(system, Default::default(), Par::Seq, stack, Default::default())
            .is_err()
        {
            self.units.fill(f64::NAN);
        }
        let (upper, change) = (self.system.transpose(), &mut self.change[..]);
        change.iter_mut().zip(upper.col(size).iter()).for_each(|(change, half)| *change = *half);
        dispatch!(Level::new(), simd => {
            for unit in (0..size).rev() {
                let factors = &self.system.col_as_slice(unit)[unit + 1..size];
                change[unit] -= dot(simd, factors, &change[unit + 1..]);
            }
        });
        add_scaled(self.units.as_mut_slice(), 1.0, change);
        self.units.as_slice()
    }
}

/// Lanes are counted from the end, so the entries that were written last are read one by one.
#[inline(always)]
fn dot(simd: impl Simd, a: &[f64], b: &[f64]) -> f64 {
    let ((a_rest, a), (b_rest, b)) = (a.as_rchunks(), b.as_rchunks());
    let mut sums = splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sums = load(simd, a).mul_add(load(simd, b), sums);
    }
    a_rest.iter().zip(b_rest).rfold(sums.reduce_sum(), |sum, (a, b)| sum + a * b)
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
