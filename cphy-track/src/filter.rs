//! What every filter shares: the Gaussian belief, the innovation and the two steps.

mod kalman;

use std::f64::consts::TAU;

pub use kalman::Kalman;
use serde::{Deserialize, Serialize};

use crate::error::variances;
use crate::linalg::{Factors, check_covariance};
use crate::{Error, Matrix, MotionModel, SensorModel, Vector};

/// A belief about `N` states. The built-in models order them position, velocity, then the rest,
/// each as east, north and up.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<N>")]
pub struct Gaussian<const N: usize> {
    /// The most likely state.
    pub mean: Vector<N>,
    /// The covariance of its error.
    pub covariance: Matrix<N>,
}

#[derive(Deserialize)]
struct Unchecked<const N: usize> {
    mean: Vector<N>,
    covariance: Matrix<N>,
}

impl<const N: usize> TryFrom<Unchecked<N>> for Gaussian<N> {
    type Error = Error;

    fn try_from(unchecked: Unchecked<N>) -> Result<Self, Error> {
        Self::new(unchecked.mean, unchecked.covariance)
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

    /// Passes the belief on if its mean and variances are finite; those bound the covariances.
    #[inline(always)]
    pub(crate) fn finite(self, what: &'static str) -> Result<Self, Error> {
        let sum: f64 = (0..N).map(|i| self.mean[i] + self.covariance[(i, i)]).sum();
        if sum.is_finite() { Ok(self) } else { Err(Error::NotFinite { what }) }
    }
}

/// How a measurement of `M` numbers differed from its prediction.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Innovation<const M: usize> {
    /// The measurement less its prediction, `y`, with angles wrapped.
    pub residual: Vector<M>,
    /// The covariance `S` that was expected of the residual.
    pub covariance: Matrix<M>,
    pub(crate) factors: Factors<M>,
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
