use super::check_measurement;
use crate::error::check_not_negative;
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
        check_not_negative("the time step", step_s)?;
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
        correct(state, sensor, measurement)
    }
}

#[inline(always)]
fn correct<const N: usize, const K: usize, const M: usize, S: SensorModel<K, M>>(
    state: &mut Gaussian<N>,
    sensor: &S,
    measurement: &Vector<M>,
) -> Result<Innovation<M>, Error> {
    check_measurement(measurement)?;
    let (expected, jacobian) = sensor.linearise(&corner(&state.mean));
    let noise = sensor.noise();
    let observe = |matrix: &Matrix<N>| -> Matrix<N, M> {
        if S::DIRECT { corner(matrix) } else { times_transposed(matrix, &jacobian) }
    };
    let cross = observe(&state.covariance);
    let mut spread: Matrix<M> =
        if S::DIRECT { corner(&cross) } else { times_transposed(&cross.transpose(), &jacobian) };
    spread += noise;
    mirror_lower(&mut spread);
    let innovation = Innovation::new(residual(S::ANGLES, measurement, &expected), spread)?;
    let gain = innovation.factors.divide(&cross);

    let mut next = *state;
    add_times_transposed(&mut next.mean, 1.0, &gain, &innovation.residual.transpose());
    // Joseph's form without N×N products: B = (I - G H) P, then B + (G R - B Hᵀ) Gᵀ.
    add_times_transposed(&mut next.covariance, -1.0, &gain, &cross);
    let rounding = times_transposed(&gain, &noise) - observe(&next.covariance);
    add_times_transposed(&mut next.covariance, 1.0, &rounding, &gain);
    // The second product cancels rounding in the measured columns, which the lower triangle holds.
    mirror_lower(&mut next.covariance);
    *state = next.finite("updated state")?;
    Ok(innovation)
}
