use super::{add_column, carry, check_densities, jacobian_of, with_white_acceleration};
use crate::error::variances;
use crate::linalg::{corner, mirror_lower};
use crate::{Error, Gaussian, Matrix, MotionModel, Vector};

/// Holding a position. The state is position and velocity.
///
/// Position takes a random walk, `Q = q t`. Velocity forgets its past and is noise about zero.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hover {
    density: [f64; 3],
    speed_variance: f64,
}

impl Hover {
    /// The model with the spectral density `q` east, north and up, in m²/s, and this standard
    /// deviation of each velocity.
    ///
    /// # Errors
    /// [`Error::Invalid`] if a density is negative or NaN, or the speed is not above zero.
    pub fn new(density: [f64; 3], speed_m_s: f64) -> Result<Self, Error> {
        Ok(Self { density: check_densities(density)?, speed_variance: variances([speed_m_s])?[0] })
    }
}

impl MotionModel<6> for Hover {
    #[inline]
    fn advance(&self, state: &Vector<6>, _: f64) -> Vector<6> {
        corner(&state.xyz())
    }

    #[inline]
    fn noise(&self, step_s: f64) -> Matrix<6> {
        let [east, north, up] = self.density.map(|q| q * step_s);
        let speed = self.speed_variance;
        Matrix::from_diagonal(&[east, north, up, speed, speed, speed].into())
    }

    fn jacobian(&self, _: &Vector<6>, _: f64) -> Matrix<6> {
        corner(&Matrix::<3>::identity())
    }

    #[inline]
    fn propagate(&self, state: &Gaussian<6>, step_s: f64) -> Gaussian<6> {
        let mut next = state.marginal::<3>().extended(&[]);
        next.covariance += self.noise(step_s);
        next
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
}

impl MotionModel<6> for ConstantVelocity {
    #[inline]
    fn advance(&self, state: &Vector<6>, step_s: f64) -> Vector<6> {
        let mut next = *state;
        (0..3).for_each(|axis| next[axis] += step_s * state[axis + 3]);
        next
    }

    #[inline]
    fn noise(&self, step_s: f64) -> Matrix<6> {
        with_white_acceleration(Matrix::zeros(), self.density, step_s)
    }

    #[inline]
    fn jacobian(&self, _: &Vector<6>, step_s: f64) -> Matrix<6> {
        let mut jacobian = Matrix::identity();
        (0..3).for_each(|axis| jacobian[(axis, axis + 3)] = step_s);
        jacobian
    }

    #[inline(always)]
    fn propagate(&self, state: &Gaussian<6>, step_s: f64) -> Gaussian<6> {
        let mut covariance = state.covariance;
        for axis in 0..3 {
            add_column(&mut covariance, axis, step_s, axis + 3);
            let column = &mut covariance.data.0[axis];
            (0..3).for_each(|row| column[row] += step_s * column[row + 3]);
        }
        let covariance = with_white_acceleration(covariance, self.density, step_s);
        Gaussian { mean: self.advance(&state.mean, step_s), covariance }
    }
}

/// Steady acceleration, disturbed by white jerk. The state is position, velocity and acceleration.
///
/// On each axis `F = [[1, t, t²/2], [0, 1, t], [0, 0, 1]]` and
/// `Q = q [[t⁵/20, t⁴/8, t³/6], [t⁴/8, t³/3, t²/2], [t³/6, t²/2, t]]`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ConstantAcceleration {
    density: [f64; 3],
}

impl ConstantAcceleration {
    /// The model with the spectral density `q` east, north and up, in m²/s⁵.
    ///
    /// # Errors
    /// [`Error::Invalid`] if a density is negative or NaN.
    pub fn new(density: [f64; 3]) -> Result<Self, Error> {
        Ok(Self { density: check_densities(density)? })
    }

    #[inline(always)]
    fn apply<const R: usize>(matrix: &mut Matrix<R, 9>, t: f64) {
        for axis in 0..3 {
            add_column(matrix, axis, t, axis + 3);
            add_column(matrix, axis, t * t / 2.0, axis + 6);
            add_column(matrix, axis + 3, t, axis + 6);
        }
    }

    #[inline(always)]
    fn with_noise(&self, mut covariance: Matrix<9>, t: f64) -> Matrix<9> {
        for (axis, q) in self.density.into_iter().enumerate() {
            let (position, velocity, acceleration) = (axis, axis + 3, axis + 6);
            covariance[(position, position)] += q * (t.powi(5) / 20.0);
            covariance[(velocity, position)] += q * (t.powi(4) / 8.0);
            covariance[(acceleration, position)] += q * (t.powi(3) / 6.0);
            covariance[(velocity, velocity)] += q * (t.powi(3) / 3.0);
            covariance[(acceleration, velocity)] += q * (t * t / 2.0);
            covariance[(acceleration, acceleration)] += q * t;
        }
        mirror_lower(&mut covariance);
        covariance
    }
}

impl MotionModel<9> for ConstantAcceleration {
    #[inline]
    fn advance(&self, state: &Vector<9>, step_s: f64) -> Vector<9> {
        let mut row = state.transpose();
        Self::apply(&mut row, step_s);
        row.transpose()
    }

    fn noise(&self, step_s: f64) -> Matrix<9> {
        self.with_noise(Matrix::zeros(), step_s)
    }

    fn jacobian(&self, _: &Vector<9>, step_s: f64) -> Matrix<9> {
        jacobian_of(|matrix| Self::apply(matrix, step_s))
    }

    #[inline]
    fn propagate(&self, state: &Gaussian<9>, step_s: f64) -> Gaussian<9> {
        let carried = carry(&state.covariance, |matrix| Self::apply(matrix, step_s));
        let covariance = self.with_noise(carried, step_s);
        Gaussian { mean: self.advance(&state.mean, step_s), covariance }
    }
}
