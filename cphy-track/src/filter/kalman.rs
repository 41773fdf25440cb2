use super::check_measurement;
use crate::linalg::{add_times_transposed, corner, mirror_lower, times_transposed};
use crate::sensor::residual;
use crate::{Error, Filter, Gaussian, Innovation, Matrix, MotionModel, SensorModel, Vector};

/// The Kalman filter. Given a nonlinear model it is the extended Kalman filter (EKF), which
/// linearises the model at the mean.
///
/// The prediction is `x ← f(x)`, `P ← F P Fᵀ + Q`. The update has the gain `G = P Hᵀ S⁻¹` and
/// Joseph's form `P ← (I - G H) P (I - G H)ᵀ + G R Gᵀ`, which stays positive definite where a
/// vague prior meets a precise sensor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Kalman;

impl Filter for Kalman {
    #[inline]
    fn predict<const N: usize>(
        &self,
        state: &mut Gaussian<N>,
        motion: &impl MotionModel<N>,
        step_s: f64,
    ) -> Result<(), Error> {
        cphy_core::Error::check_not_negative("the time step", step_s)?;
        *state = motion.propagate(state, step_s).finite("predicted state")?;
        Ok(())
    }

    #[inline]
    fn update<const N: usize, const K: usize, const M: usize>(
        &self,
        state: &mut Gaussian<N>,
        sensor: &impl SensorModel<K, M>,
        measurement: &Vector<M>,
    ) -> Result<Innovation<M>, Error> {
        check_measurement(measurement)?;
        let (innovation, jacobian) = innovation(&state.marginal(), sensor, measurement)?;
        *state = corrected(state, sensor, &innovation, &jacobian).finite("updated state")?;
        Ok(innovation)
    }
}

/// `matrix Hᵀ`, where `jacobian` holds the columns of `H` that are not zero.
#[inline(always)]
fn observe<const R: usize, const N: usize, const K: usize, const M: usize>(
    direct: bool,
    matrix: &Matrix<R, N>,
    jacobian: &Matrix<M, K>,
) -> Matrix<R, M> {
    if direct { corner(matrix) } else { times_transposed(matrix, jacobian) }
}

/// The innovation of `measurement`, and the sensor's Jacobian.
#[inline(always)]
fn innovation<const K: usize, const M: usize, S: SensorModel<K, M>>(
    state: &Gaussian<K>,
    sensor: &S,
    measurement: &Vector<M>,
) -> Result<(Innovation<M>, Matrix<M, K>), Error> {
    let (expected, jacobian) = sensor.linearise(&state.mean);
    let cross = observe(S::DIRECT, &state.covariance, &jacobian);
    let mut spread = observe(S::DIRECT, &cross.transpose(), &jacobian) + sensor.noise();
    mirror_lower(&mut spread);
    Ok((Innovation::new(residual(S::ANGLES, measurement, &expected), spread)?, jacobian))
}

/// `state` after the measurement that gave `innovation`.
#[inline(always)]
fn corrected<const N: usize, const K: usize, const M: usize, S: SensorModel<K, M>>(
    state: &Gaussian<N>,
    sensor: &S,
    innovation: &Innovation<M>,
    jacobian: &Matrix<M, K>,
) -> Gaussian<N> {
    let cross = observe(S::DIRECT, &state.covariance, jacobian);
    let gain = innovation.factors.divide(&cross);

    let mut next = *state;
    add_times_transposed(&mut next.mean, 1.0, &gain, &innovation.residual.transpose());
    // Joseph's form without N×N products: B = (I - G H) P, then B + (G R - B Hᵀ) Gᵀ.
    add_times_transposed(&mut next.covariance, -1.0, &gain, &cross);
    let rounding =
        times_transposed(&gain, &sensor.noise()) - observe(S::DIRECT, &next.covariance, jacobian);
    add_times_transposed(&mut next.covariance, 1.0, &rounding, &gain);
    // The second product cancels rounding in the measured columns, which the lower triangle holds.
    mirror_lower(&mut next.covariance);
    next
}
