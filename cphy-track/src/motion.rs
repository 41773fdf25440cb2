//! How a state changes with time.

mod straight;
mod turn;

pub use straight::{ConstantAcceleration, ConstantVelocity, Hover};
pub(crate) use turn::Bend;
pub use turn::CoordinatedTurn;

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

/// `F P Fᵀ` for a sparse `F`, where `apply` turns a matrix `A` into `A Fᵀ`.
#[inline(always)]
fn carry<const N: usize>(covariance: &Matrix<N>, apply: impl Fn(&mut Matrix<N>)) -> Matrix<N> {
    let mut half = *covariance;
    apply(&mut half);
    let mut carried = half.transpose();
    apply(&mut carried);
    carried
}

/// The `F` of such an `apply`.
fn jacobian_of<const N: usize>(apply: impl Fn(&mut Matrix<N>)) -> Matrix<N> {
    let mut transposed = Matrix::identity();
    apply(&mut transposed);
    transposed.transpose()
}

/// Adds `scale` times the column `from` to the column `to`.
#[inline(always)]
fn add_column<const R: usize, const C: usize>(
    matrix: &mut Matrix<R, C>,
    to: usize,
    scale: f64,
    from: usize,
) {
    let column = matrix.data.0[from];
    add_scaled(&mut matrix.data.0[to], scale, &column);
}

/// `covariance` with the noise of white acceleration added, and made symmetric from below.
#[inline(always)]
fn with_white_acceleration<const N: usize>(
    mut covariance: Matrix<N>,
    density: [f64; 3],
    t: f64,
) -> Matrix<N> {
    for (axis, q) in density.into_iter().enumerate() {
        covariance[(axis, axis)] += q * (t * t * t / 3.0);
        covariance[(axis + 3, axis)] += q * (t * t / 2.0);
        covariance[(axis + 3, axis + 3)] += q * t;
    }
    mirror_lower(&mut covariance);
    covariance
}

fn check_densities(densities: [f64; 3]) -> Result<[f64; 3], Error> {
    for density in densities {
        cphy_core::Error::check_not_negative("a process noise density", density)?;
    }
    Ok(densities)
}
