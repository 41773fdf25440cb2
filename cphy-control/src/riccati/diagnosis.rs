//! Names the cause once every start has failed.

use super::doubling::StandardForm;
use super::problem::Problem;
use crate::controllability::unstabilisable_mode;
use crate::dense::Dense;
use crate::{Error, Obstacle};

impl Problem {
    pub fn diagnose(&self) -> Error {
        let cause = match unstabilisable_mode(self.domain, &self.a, &self.b) {
            Err(error) => return error,
            Ok(Some(mode)) => Obstacle::Unstabilisable { mode },
            Ok(None) => {
                let from_guess = || Some(self.remainder(&self.evaluate(&self.guess())?));
                match self.standard_form().or_else(from_guess) {
                    None => return Error::SingularR,
                    Some(mut form) => {
                        form.make_discrete(self.domain);
                        pencil_obstacle(form)
                    }
                }
            }
        };
        Error::NoStabilisingSolution { cause }
    }
}

/// Looks for eigenvalues of the symplectic pencil M − z L on the unit circle, where
/// M = \[A, 0; −Q, I\] and L = \[I, G; 0, Aᵀ\]. They are those of (M + L)⁻¹ (M − L) on the imaginary
/// axis.
fn pencil_obstacle(StandardForm { a, g, q }: StandardForm) -> Obstacle {
    // Rounding splits a multiple eigenvalue by a root of the machine's precision.
    const ON_THE_AXIS: f64 = 1e-3;
    let size = a.rows();
    let m_plus = |sign: f64| {
        Dense::from_fn(2 * size, 2 * size, |row, column| {
            let (i, j) = (row % size, column % size);
            match (row < size, column < size) {
                (true, true) => a[(i, j)] + sign * f64::from(i == j),
                (true, false) => sign * g[(i, j)],
                (false, true) => -q[(i, j)],
                (false, false) => f64::from(i == j) + sign * a[(j, i)],
            }
        })
    };
    // This fails if M + L is singular, which is an eigenvalue at −1.
    let values = (&m_plus(1.0).inverse() * &m_plus(-1.0)).balanced().eigenvalues();
    let clear = values.is_ok_and(|values| {
        values.iter().all(|value| value.re.abs() > ON_THE_AXIS * (1.0 + value.norm_sqr()))
    });
    if clear { Obstacle::IllConditioned } else { Obstacle::BoundaryEigenvalues }
}
