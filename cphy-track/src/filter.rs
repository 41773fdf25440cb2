//! What every filter shares: the Gaussian belief, the innovation and the two steps.

mod kalman;
mod smoother;
mod unscented;

use std::f64::consts::TAU;

use cphy_core::Estimate;
pub use kalman::Kalman;
use serde::{Deserialize, Serialize};
pub use smoother::smooth;
pub use unscented::Unscented;

use crate::error::variances;
use crate::linalg::{Factors, check_covariance, corner, mirror_lower, stack};
use crate::{Error, Matrix, MotionModel, SensorModel, Vector};

/// A belief about `N` states. The built-in models order them position, velocity, then the rest,
/// each as east, north and up.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Packed<N>", into = "Packed<N>")]
pub struct Gaussian<const N: usize> {
    /// The most likely state.
    pub mean: Vector<N>,
    /// The covariance of its error.
    pub covariance: Matrix<N>,
}

/// The saved form, with the covariance's lower triangle column by column.
#[derive(Serialize, Deserialize)]
struct Packed<const N: usize> {
    mean: Vector<N>,
    lower_triangle: Vec<f64>,
}

fn lower_triangle(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |column| (column..size).map(move |row| (row, column)))
}

impl<const N: usize> From<Gaussian<N>> for Packed<N> {
    fn from(Gaussian { mean, covariance }: Gaussian<N>) -> Self {
        Self { mean, lower_triangle: lower_triangle(N).map(|at| covariance[at]).collect() }
    }
}

impl<const N: usize> TryFrom<Packed<N>> for Gaussian<N> {
    type Error = Error;

    fn try_from(packed: Packed<N>) -> Result<Self, Error> {
        cphy_core::Error::check_length(
            "covariances",
            N * (N + 1) / 2,
            packed.lower_triangle.len(),
        )?;
        let mut covariance = Matrix::<N>::zeros();
        lower_triangle(N).zip(packed.lower_triangle).for_each(|(at, value)| covariance[at] = value);
        mirror_lower(&mut covariance);
        Self::new(packed.mean, covariance)
    }
}

impl<const N: usize> Gaussian<N> {
    /// A checked belief.
    ///
    /// # Errors
    /// [`Error::NotFinite`] for the mean, or [`Error::NotCovariance`].
    pub fn new(mean: impl Into<Vector<N>>, covariance: Matrix<N>) -> Result<Self, Error> {
        check_covariance(&covariance, "state covariance")?;
        Self { mean: mean.into(), covariance }.finite("mean")
    }

    /// A belief whose errors are independent, with these standard deviations.
    ///
    /// # Errors
    /// [`Error::NotFinite`] for the mean, or [`Error::Invalid`] unless deviations are above zero.
    pub fn from_deviations(mean: [f64; N], deviations: [f64; N]) -> Result<Self, Error> {
        Self::new(mean, variances(deviations)?)
    }

    /// The normalised estimation error squared (NEES), `eᵀ P⁻¹ e` with `e = truth - mean`. An
    /// honest filter's is chi-squared with `N` degrees of freedom.
    ///
    /// # Errors
    /// [`Error::NotCovariance`].
    pub fn nees(&self, truth: &Vector<N>) -> Result<f64, Error> {
        let factors = Factors::new(&self.covariance, "state covariance")?;
        Ok(factors.squared_distance(&(truth - self.mean)))
    }

    /// The belief about the first `K` states alone.
    #[inline(always)]
    pub fn marginal<const K: usize>(&self) -> Gaussian<K> {
        const { assert!(K <= N, "a marginal cannot have more states") };
        Gaussian { mean: corner(&self.mean), covariance: corner(&self.covariance) }
    }

    /// This belief followed by `L - N` further states, independent and of mean zero, whose
    /// variances repeat `variances`. It starts a filter from a measured position.
    #[inline(always)]
    pub fn extended<const L: usize>(&self, variances: &[f64]) -> Gaussian<L> {
        const { assert!(L >= N, "an extension cannot have fewer states") };
        let mut covariance: Matrix<L> = corner(&self.covariance);
        for (state, &variance) in (N..L).zip(variances.iter().cycle()) {
            covariance[(state, state)] = variance;
        }
        Gaussian { mean: corner(&self.mean), covariance }
    }

    /// Passes the belief on if its mean and variances are finite; those bound the covariances.
    #[inline(always)]
    pub(crate) fn finite(self, what: &'static str) -> Result<Self, Error> {
        let sum: f64 = (0..N).map(|i| self.mean[i] + self.covariance[(i, i)]).sum();
        if sum.is_finite() { Ok(self) } else { Err(Error::NotFinite { what }) }
    }
}

impl Gaussian<6> {
    /// This position and velocity as the estimate for `time_s`.
    #[inline]
    pub fn at(&self, time_s: f64) -> Estimate {
        let (position, velocity) = (self.mean.xyz(), self.mean.fixed_rows::<3>(3).into());
        Estimate { time_s, position, velocity, covariance: self.covariance }
    }
}

impl From<Estimate> for Gaussian<6> {
    fn from(Estimate { position, velocity, covariance, .. }: Estimate) -> Self {
        Self { mean: stack(&position, &velocity), covariance }
    }
}

/// How a measurement of `M` numbers differed from its prediction.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Innovation<const M: usize> {
    /// The measurement less its prediction, `y`, with angles wrapped.
    pub residual: Vector<M>,
    /// The covariance `S` that was expected of the residual.
    pub covariance: Matrix<M>,
    factors: Factors<M>,
}

impl<const M: usize> Innovation<M> {
    #[inline(always)]
    pub(crate) fn new(residual: Vector<M>, covariance: Matrix<M>) -> Result<Self, Error> {
        let factors = Factors::new(&covariance, "innovation covariance")?;
        Ok(Self { residual, covariance, factors })
    }

    /// The normalised innovation squared (NIS), `yᵀ S⁻¹ y`. An honest filter's is chi-squared
    /// with `M` degrees of freedom.
    #[inline]
    pub fn nis(&self) -> f64 {
        self.factors.squared_distance(&self.residual)
    }

    /// The natural logarithm of the measurement's density, `ln N(y; 0, S)`.
    #[inline]
    pub fn log_likelihood(&self) -> f64 {
        -0.5 * (self.nis() + self.factors.log_determinant() + M as f64 * TAU.ln())
    }
}

/// A way to carry a [`Gaussian`] through time and measurements. No step allocates, and a step
/// that fails leaves the state as it was.
pub trait Filter {
    /// Moves `state` on by `step_s` seconds. Steps may be uneven.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a step that is negative or NaN; [`Error::NotFinite`] or
    /// [`Error::NotCovariance`] if the model's result is unusable.
    fn predict<const N: usize>(
        &self,
        state: &mut Gaussian<N>,
        motion: &impl MotionModel<N>,
        step_s: f64,
    ) -> Result<(), Error>;

    /// Corrects `state` with a measurement from a sensor that reads its first `K` states.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a measurement that is not finite; [`Error::NotFinite`] or
    /// [`Error::NotCovariance`] if the model's result is unusable.
    fn update<const N: usize, const K: usize, const M: usize>(
        &self,
        state: &mut Gaussian<N>,
        sensor: &impl SensorModel<K, M>,
        measurement: &Vector<M>,
    ) -> Result<Innovation<M>, Error>;
}

#[inline(always)]
pub(crate) fn check_measurement<const M: usize>(measurement: &Vector<M>) -> Result<(), Error> {
    for &value in &measurement.data.0[0] {
        if !value.is_finite() {
            cphy_core::Error::check_finite("a measurement", value)?;
        }
    }
    Ok(())
}
