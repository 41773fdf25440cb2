//! How a state changes with time.

use crate::error::check_not_negative;
use crate::linalg::{add_scaled, congruence, mirror_lower, numeric_jacobian};
use crate::{Error, Gaussian, Matrix, Vector};

/// How `N` states change: `x ← f(x) + w`, where `w` has the covariance `Q`.
///
/// A model needs only [`advance`](Self::advance) and [`noise`](Self::noise).
pub trait MotionModel<const N: usize> {
    /// The state `step_s` seconds later, `f(x)`.
    fn advance(&self, state: &Vector<N>, step_s: f64) -> Vector<N>;

    /// The covariance `Q` that the step adds.
    fn noise(&self, step_s: f64) -> Matrix<N>;

    /// The Jacobian `F` of [`advance`](Self::advance); by central differences unless overridden.
    fn jacobian(&self, state: &Vector<N>, step_s: f64) -> Matrix<N> {
        numeric_jacobian(state, |a, b| self.advance(a, step_s) - self.advance(b, step_s))
    }

    /// `f(x)` and `F P Fᵀ + Q`. Override it only to make use of a sparse `F`.
    #[inline]
    fn propagate(&self, state: &Gaussian<N>, step_s: f64) -> Gaussian<N> {
        let carried = congruence(&self.jacobian(&state.mean, step_s), &state.covariance);
        Gaussian {
            mean: self.advance(&state.mean, step_s),
            covariance: carried + self.noise(step_s),
        }
    }
}

/// Straight flight, disturbed by white acceleration. The state is position and velocity.
///
/// On each axis `F = [[1, t], [0, 1]]` and `Q = q [[t³/3, t²/2], [t²/2, t]]`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ConstantVelocity {
    density: [f64; 3],
}

impl ConstantVelocity {
    /// The model with the spectral density `q` east, north and up, in m²/s³. Velocity wanders by
    /// about `√q` m/s in a second.
    ///
    /// # Errors
    /// [`Error::Invalid`] if a density is negative or NaN.
    pub fn new(density: [f64; 3]) -> Result<Self, Error> {
        Ok(Self { density: check_densities(density)? })
    }

    #[inline(always)]
    fn add_noise(&self, covariance: &mut Matrix<6>, t: f64) {
        for (axis, q) in self.density.into_iter().enumerate() {
            covariance[(axis, axis)] += q * (t * t * t / 3.0);
            covariance[(axis + 3, axis)] += q * (t * t / 2.0);
            covariance[(axis + 3, axis + 3)] += q * t;
        }
        mirror_lower(covariance);
    }
}

impl MotionModel<6> for ConstantVelocity {
    #[inline]
    fn advance(&self, state: &Vector<6>, step_s: f64) -> Vector<6> {
        let mut next = *state;
        (0..3).for_each(|axis| next[axis] += step_s * state[axis + 3]);
        next
    }

    fn noise(&self, step_s: f64) -> Matrix<6> {
        let mut noise = Matrix::zeros();
        self.add_noise(&mut noise, step_s);
        noise
    }

    fn jacobian(&self, _: &Vector<6>, step_s: f64) -> Matrix<6> {
        let mut jacobian = Matrix::identity();
        (0..3).for_each(|axis| jacobian[(axis, axis + 3)] = step_s);
        jacobian
    }

    #[inline(always)]
    fn propagate(&self, state: &Gaussian<6>, step_s: f64) -> Gaussian<6> {
        let mut covariance = state.covariance;
        for axis in 0..3 {
            let column = &mut covariance.data.0[axis];
            add_scaled(column, step_s, &state.covariance.data.0[axis + 3]);
            (0..3).for_each(|row| column[row] += step_s * column[row + 3]);
        }
        self.add_noise(&mut covariance, step_s);
        Gaussian { mean: self.advance(&state.mean, step_s), covariance }
    }
}

fn check_densities(densities: [f64; 3]) -> Result<[f64; 3], Error> {
    for density in densities {
        check_not_negative("a process noise density", density)?;
    }
    Ok(densities)
}
