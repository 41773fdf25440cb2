//! The reservoirs of Perrusquía et al. (2024), as published.

#[cfg(feature = "mlp")]
mod mlp;
mod pirc;
#[cfg(feature = "svr")]
mod svr;

use cphy_core::Error as InputError;
use nalgebra::{DMatrix, DVector, DVectorView};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::error::check_count;
use crate::ridge::{Affine, Ridge};
use crate::{Error, Series};

/// How a [`ContinuousReservoir`] turns its state into a prediction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Readout {
    /// Ridge regression (Eq. 6).
    #[default]
    Linear,
    /// Ridge regression, after which the physics-informed loop adapts the reservoir (Eq. 7 and 8).
    Pirc,
    /// Support-vector regression with a Gaussian kernel, on at most 1,000 evenly spread rows.
    #[cfg(feature = "svr")]
    SupportVector,
    /// A perceptron with 100 hidden units, on at most 1,000 evenly spread rows.
    #[cfg(feature = "mlp")]
    Mlp,
}

impl Readout {
    /// The readouts that the enabled features provide, in the order of the paper's Table 5.
    pub const ALL: &[Self] = &[
        Self::Linear,
        #[cfg(feature = "svr")]
        Self::SupportVector,
        #[cfg(feature = "mlp")]
        Self::Mlp,
        Self::Pirc,
    ];
}

/// The shape and training of a [`ContinuousReservoir`]. The defaults are the paper's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContinuousSettings {
    /// From 1 to 1,000; 30 by default. A step's cost grows with its cube.
    pub units: usize,
    /// How many rows ahead to predict; 1 by default.
    pub horizon_steps: usize,
    /// Linear by default.
    pub readout: Readout,
    /// `λ` of Eq. 6; 0.5 by default.
    pub ridge: f64,
    /// The diagonal of `𝒦` in Eq. 8; 0.5 by default.
    pub feedback_gain: f64,
    /// Draws the weights.
    pub seed: u64,
}

impl Default for ContinuousSettings {
    fn default() -> Self {
        Self {
            units: 30,
            horizon_steps: 1,
            readout: Readout::Linear,
            ridge: 0.5,
            feedback_gain: 0.5,
            seed: 0,
        }
    }
}

/// The paper's continuous-time reservoir, `ṙ = tanh((𝒜 + ℬ) r + W_in x)` with `𝒜 = −½ A₀ᵀ A₀`
/// (Eq. 5 and 7). `A₀` and `W_in` are standard normal, and `ℬ` is zero unless the readout is
/// [`Readout::Pirc`].
///
/// It is here to be compared with: its inputs are not scaled, and
/// [`Forecaster`](crate::Forecaster) is far more accurate.
#[derive(Debug)]
pub struct ContinuousReservoir {
    dynamics: Dynamics,
    decoder: Decoder,
}

#[derive(Debug)]
enum Decoder {
    Linear(Affine),
    #[cfg(feature = "svr")]
    SupportVector(svr::SupportVectors),
    #[cfg(feature = "mlp")]
    Mlp(mlp::Perceptron),
}

impl ContinuousReservoir {
    /// Draws the weights and fits the readout to predict `series` from its own past.
    ///
    /// # Errors
    /// [`Error::Input`] for a setting out of range, [`Error::TooShort`], [`Error::UnevenStep`] or
    /// [`Error::Readout`].
    pub fn fit(series: &Series, settings: &ContinuousSettings) -> Result<Self, Error> {
        check_count("the number of units", settings.units, 1000, "from 1 to 1,000")?;
        check_count("the horizon", settings.horizon_steps, usize::MAX, "at least one step")?;
        InputError::check_positive("the ridge", settings.ridge)?;
        InputError::check_positive("the feedback gain", settings.feedback_gain)?;
        let step_s = series.training_step_s(settings.horizon_steps)?;
        let mut dynamics = Dynamics::new(settings.units, series.channels(), step_s, settings.seed);
        let decoder = match settings.readout {
            Readout::Linear => Decoder::Linear(dynamics.ridge(series, settings)?),
            Readout::Pirc => {
                let readout = dynamics.ridge(series, settings)?;
                pirc::adapt(&mut dynamics, &readout, series, settings)?;
                Decoder::Linear(readout)
            }
            #[cfg(feature = "svr")]
            Readout::SupportVector => Decoder::SupportVector(svr::SupportVectors::fit(
                &dynamics.examples(series, settings),
            )?),
            #[cfg(feature = "mlp")]
            Readout::Mlp => Decoder::Mlp(mlp::Perceptron::fit(
                &dynamics.examples(series, settings),
                settings.seed,
            )?),
        };
        Ok(Self { dynamics, decoder })
    }

    /// Runs from a zero state through `series`, and gives the prediction made at each row, laid out
    /// row after row.
    ///
    /// # Errors
    /// [`Error::Input`] or [`Error::UnevenStep`] unless the channels and step are those of the fit.
    pub fn predict(&self, series: &Series) -> Result<Vec<f64>, Error> {
        series.check_suits(self.dynamics.input.ncols(), self.dynamics.step_s)?;
        let mut state = State::new(&self.dynamics);
        let mut run = |decode: &mut dyn FnMut(&[f64], &mut [f64])| {
            series.map_rows(|row, predicted| decode(state.step(&self.dynamics, row), predicted))
        };
        Ok(match &self.decoder {
            Decoder::Linear(readout) => {
                run(&mut |units, predicted| readout.apply(units, predicted))
            }
            #[cfg(feature = "svr")]
            Decoder::SupportVector(readout) => {
                run(&mut |units, predicted| readout.apply(units, predicted))
            }
            #[cfg(feature = "mlp")]
            Decoder::Mlp(readout) => run(&mut readout.decoder()),
        })
    }
}

#[derive(Debug)]
struct Dynamics {
    /// `𝒜 + ℬ`: symmetric, with no positive eigenvalue.
    recurrent: DMatrix<f64>,
    input: DMatrix<f64>,
    step_s: f64,
}

impl Dynamics {
    fn new(units: usize, channels: usize, step_s: f64, seed: u64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut normal =
            |columns| DMatrix::<f64>::from_fn(units, columns, |_, _| random.sample(StandardNormal));
        let root = normal(units);
        Self { recurrent: root.tr_mul(&root) * -0.5, input: normal(channels), step_s }
    }

    fn ridge(&self, series: &Series, settings: &ContinuousSettings) -> Result<Affine, Error> {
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
    fn examples<'a>(
        &self,
        series: &'a Series,
        settings: &ContinuousSettings,
    ) -> Vec<(Vec<f64>, &'a [f64])> {
        const MOST: usize = 1000;
        let mut state = State::new(self);
        let pairs = series.pairs(settings.horizon_steps);
        let stride = pairs.len().div_ceil(MOST);
        let kept = pairs.enumerate().filter_map(|(step, (row, target))| {
            let units = state.step(self, row);
            (step % stride == 0).then(|| (units.to_vec(), target))
        });
        kept.collect()
    }
}

/// The reservoir's state `r`, with the integrator's work space.
struct State {
    units: DVector<f64>,
    /// `z = (𝒜 + ℬ) r + W_in x` at the start of the last step.
    drive: DVector<f64>,
    change: DVector<f64>,
    system: DMatrix<f64>,
}

impl State {
    fn new(dynamics: &Dynamics) -> Self {
        let zeros = DVector::zeros(dynamics.input.nrows());
        Self {
            units: zeros.clone(),
            drive: zeros.clone(),
            change: zeros,
            system: dynamics.recurrent.clone(),
        }
    }

    /// One linearly implicit Euler step, `Δr = h S (z + M Δr)`, where `M = 𝒜 + ℬ` and the diagonal
    /// `S = tanh(z) / z` is the secant slope. As `S` is positive and `M` is not, the step brings the
    /// state no further from its equilibrium, however stiff `M` or long `h`.
    fn step(&mut self, dynamics: &Dynamics, row: &[f64]) -> &[f64] {
        self.drive.gemv(1.0, &dynamics.recurrent, &self.units, 0.0);
        self.drive.gemv(1.0, &dynamics.input, &DVectorView::from_slice(row, row.len()), 1.0);
        let mut system = std::mem::replace(&mut self.system, DMatrix::zeros(0, 0));
        system.zip_apply(&dynamics.recurrent, |entry, weight| *entry = -weight);
        for (unit, &drive) in self.drive.iter().enumerate() {
            let slope = if drive == 0.0 { 1.0 } else { drive.tanh() / drive };
            system[(unit, unit)] += (slope * dynamics.step_s).recip();
        }
        let factor = nalgebra::Cholesky::new_unchecked(system);
        self.change.copy_from(&self.drive);
        factor.solve_mut(&mut self.change);
        self.system = factor.unpack_dirty();
        self.units += &self.change;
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
