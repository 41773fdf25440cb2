//! Least squares by back-substitution, which is far quicker than by singular values.

use cphy_control::LeastSquares;
use nalgebra::{DMatrix, DVector};

/// A problem with one target, reduced to the square equations `factor` x = `values`.
pub(crate) struct Triangular {
    pub factor: DMatrix<f64>,
    pub values: DVector<f64>,
    /// The norm of the residuals that no x removes.
    pub unexplained: f64,
}

impl Triangular {
    pub fn new(problem: &LeastSquares) -> Self {
        let (factor, values) = problem.compressed();
        let last = factor.ncols();
        Self {
            factor: factor.remove_row(last),
            values: values.column(0).remove_row(last),
            unexplained: values[last].abs(),
        }
    }

    /// Of the equations `matrix` x = `constants`.
    pub fn of(matrix: &DMatrix<f64>, constants: &[f64]) -> Result<Self, cphy_control::Error> {
        let targets = DMatrix::from_row_slice(1, constants.len(), constants);
        Ok(Self::new(&LeastSquares::from_samples(&matrix.transpose(), &targets)?))
    }

    /// `None` if the equations are singular.
    pub fn solve(&self) -> Option<DVector<f64>> {
        let solution = self.factor.solve_upper_triangular(&self.values)?;
        solution.iter().all(|value| value.is_finite()).then_some(solution)
    }

    /// Whether every singular value is certainly at least `least`.
    pub fn is_stronger_than(&self, least: f64) -> bool {
        let size = self.values.len();
        let (mut column, mut squared_norm) = (vec![0.0; size], 0.0);
        // Each column of the inverse in turn. Its norm bounds the least singular value.
        for last in 0..size {
            column[..last].fill(0.0);
            column[last] = 1.0;
            for at in (0..=last).rev() {
                let (entries, value) = (&self.factor.as_slice()[at * size..][..=at], column[at]);
                let value = value / entries[at];
                column[..at]
                    .iter_mut()
                    .zip(entries)
                    .for_each(|(left, entry)| *left -= value * entry);
                squared_norm += value * value;
            }
        }
        least * squared_norm.sqrt() <= 1.0
    }

    /// Whether no direction is anywhere near the default rank tolerance.
    pub fn is_well_conditioned(&self) -> bool {
        self.is_stronger_than(1e-8 * self.factor.norm())
    }
}
