use nalgebra::{DMatrix, DefaultAllocator, Dim, Dyn, OMatrix};

use crate::{Error, Sizes, check};

/// The running cost xᵀ Q x + 2 xᵀ S u + uᵀ R u of `N` states and `M` inputs.
///
/// Q and R are symmetric, but may be indefinite: [`lqr`](crate::LinearSystem::lqr) refuses such a
/// cost and [`riccati`](crate::LinearSystem::riccati) does not.
#[derive(Debug, Clone, PartialEq)]
pub struct Cost<N: Dim = Dyn, M: Dim = Dyn>
where
    DefaultAllocator: Sizes<N, M>,
{
    q: OMatrix<f64, N, N>,
    r: OMatrix<f64, M, M>,
    s: Option<OMatrix<f64, N, M>>,
}

impl<N: Dim, M: Dim> Cost<N, M>
where
    DefaultAllocator: Sizes<N, M>,
{
    /// The cost with the state weight `q`, the input weight `r` and no cross term. The solvers
    /// average out any asymmetry that rounding has left.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::NonFinite`] and [`Error::NotSymmetric`].
    pub fn new(q: OMatrix<f64, N, N>, r: OMatrix<f64, M, M>) -> Result<Self, Error> {
        check::symmetric("Q", &q, q.nrows())?;
        check::symmetric("R", &r, r.nrows())?;
        Ok(Self { q, r, s: None })
    }

    /// The same cost with the cross term `s`.
    ///
    /// # Errors
    /// [`Error::Shape`] and [`Error::NonFinite`].
    pub fn with_cross_term(self, s: OMatrix<f64, N, M>) -> Result<Self, Error> {
        check::finite("S", &s, (self.q.nrows(), self.r.nrows()))?;
        Ok(Self { s: Some(s), ..self })
    }

    /// The state weight.
    pub fn q(&self) -> &OMatrix<f64, N, N> {
        &self.q
    }

    /// The input weight.
    pub fn r(&self) -> &OMatrix<f64, M, M> {
        &self.r
    }

    /// The cross term, if there is one.
    pub fn s(&self) -> Option<&OMatrix<f64, N, M>> {
        self.s.as_ref()
    }

    /// Checks that no state and input have a negative cost, rounding apart.
    ///
    /// # Errors
    /// [`Error::NotPositiveSemidefinite`], which names Q, R or the whole cost.
    pub fn check_semidefinite(&self) -> Result<(), Error> {
        let Self { q, r, .. } = self;
        check::semidefinite("Q", check::dynamic(q))?;
        check::semidefinite("R", check::dynamic(r))?;
        let Some(s) = &self.s else { return Ok(()) };
        let (states, size) = (q.nrows(), q.nrows() + r.nrows());
        let whole =
            DMatrix::from_fn(size, size, |row, column| match (row < states, column < states) {
                (true, true) => q[(row, column)],
                (true, false) => s[(row, column - states)],
                (false, true) => s[(column, row - states)],
                (false, false) => r[(row - states, column - states)],
            });
        check::semidefinite("the cost [Q, S; Sᵀ, R]", whole)
    }
}

impl Cost {
    /// The cost whose Q and R have the diagonals `q` and `r`.
    ///
    /// # Errors
    /// [`Error::NonFinite`].
    pub fn diagonal(q: &[f64], r: &[f64]) -> Result<Self, Error> {
        let matrix = |diagonal: &[f64]| DMatrix::from_diagonal(&diagonal.to_vec().into());
        Self::new(matrix(q), matrix(r))
    }
}
