//! The algebraic Riccati equations: balance, start by doubling, refine by Newton's method, verify.

mod diagnosis;
mod doubling;
mod problem;
mod refinement;

use nalgebra::{DefaultAllocator, Dim, Dyn, OMatrix, OVector};
use serde::Serialize;

use self::problem::Problem;
use crate::dense::Dense;
use crate::{Cost, Error, LinearSystem, Pole, Sizes, TimeDomain, rows};

/// The stabilising solution of a Riccati equation, verified before it was returned.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(bound = "")]
#[non_exhaustive]
pub struct RiccatiSolution<N: Dim = Dyn, M: Dim = Dyn>
where
    DefaultAllocator: Sizes<N, M>,
{
    /// The symmetric solution X. The least cost from the state x is xᵀ X x.
    #[serde(serialize_with = "rows::serialize")]
    pub x: OMatrix<f64, N, N>,
    /// The gain K of the control law u = −K x.
    #[serde(serialize_with = "rows::serialize")]
    pub gain: OMatrix<f64, M, N>,
    /// The eigenvalues of A − B K, the least stable first. All are stable.
    pub poles: Vec<Pole>,
    /// The Frobenius norm of the equation's left side over the sum of its terms' norms, in balanced
    /// units.
    pub residual: f64,
    /// The size of the next Newton step over that of X, which estimates the relative error of X.
    /// It is usually under 2e-14 and never above 1e-6.
    pub error_estimate: f64,
}

impl<N: Dim, M: Dim> RiccatiSolution<N, M>
where
    DefaultAllocator: Sizes<N, M>,
{
    /// The input K (reference − state), which steers `state` towards `reference` (Eq. 15 and 17).
    ///
    /// # Errors
    /// [`Error::Shape`] and [`Error::NonFinite`].
    pub fn input(
        &self,
        reference: &OVector<f64, N>,
        state: &OVector<f64, N>,
    ) -> Result<OVector<f64, M>, Error> {
        crate::check::finite("the reference", reference, (self.gain.ncols(), 1))?;
        crate::check::finite("the state", state, (self.gain.ncols(), 1))?;
        Ok(&self.gain * (reference - state))
    }
}

impl<Time: TimeDomain, N: Dim, M: Dim> LinearSystem<Time, N, M>
where
    DefaultAllocator: Sizes<N, M>,
{
    /// The stabilising solution of this system's algebraic Riccati equation.
    ///
    /// - Continuous: AᵀX + XA − (XB + S) K + Q = 0, with K = R⁻¹ (XB + S)ᵀ.
    /// - Discrete: AᵀXA − X − (AᵀXB + S) K + Q = 0, with K = (R + BᵀXB)⁻¹ (AᵀXB + S)ᵀ.
    ///
    /// A may be singular, the cost may be indefinite or blind to unstable modes, and in discrete
    /// time R may be singular.
    ///
    /// # Errors
    /// [`Error::Shape`] if the cost is for another size, [`Error::SingularR`], and
    /// [`Error::NoStabilisingSolution`] with its cause.
    pub fn riccati(&self, cost: &Cost<N, M>) -> Result<RiccatiSolution<N, M>, Error> {
        for (matrix, found, size) in
            [("Q", cost.q().shape(), self.states()), ("R", cost.r().shape(), self.inputs())]
        {
            if found != (size, size) {
                return Err(Error::Shape { matrix, expected: (size, size), found });
            }
        }
        let problem = Problem::balanced(
            Time::DOMAIN,
            [Dense::from_matrix(self.a()), Dense::from_matrix(self.b())],
            [Dense::from_matrix(cost.q()), Dense::from_matrix(cost.r())],
            cost.s().map(Dense::from_matrix),
        )?;
        let solution = problem.solve()?;
        let (states, inputs) = self.b().shape_generic();
        Ok(RiccatiSolution {
            x: solution.x.to_matrix((states, states)),
            gain: solution.gain.to_matrix((inputs, states)),
            poles: solution.poles,
            residual: solution.residual,
            error_estimate: solution.error_estimate,
        })
    }

    /// The linear quadratic regulator: the stabilising feedback u = −K x of least total cost.
    ///
    /// # Errors
    /// [`Error::NotPositiveSemidefinite`] if the cost can be negative, and those of
    /// [`riccati`](Self::riccati).
    pub fn lqr(&self, cost: &Cost<N, M>) -> Result<RiccatiSolution<N, M>, Error> {
        cost.check_semidefinite()?;
        self.riccati(cost)
    }
}
