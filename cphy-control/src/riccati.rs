//! The algebraic Riccati equations: balance, start by doubling, refine by Newton's method, verify.

mod diagnosis;
mod doubling;
mod problem;
mod recovery;
mod refinement;

use nalgebra::{DefaultAllocator, Dim, Dyn, OMatrix, OVector, U1};
use serde::Serialize;

use self::problem::Given;
use self::refinement::Answer;
use crate::domain::Domain;
use crate::{Cost, Error, LinearSystem, Pole, Sizes, TimeDomain, check, rows};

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
    /// A − B K, which is stable.
    #[serde(serialize_with = "rows::serialize")]
    pub closed_loop: OMatrix<f64, N, N>,
    /// The Frobenius norm of the equation's left side over the sum of its terms' norms, in balanced
    /// units.
    pub residual: f64,
    /// The size of the next Newton step over that of X, which estimates the relative error of X.
    /// It is usually under 2e-14 and never above 1e-6.
    pub error_estimate: f64,
    #[serde(skip)]
    domain: Domain,
}

impl<N: Dim, M: Dim> RiccatiSolution<N, M>
where
    DefaultAllocator: Sizes<N, M>,
{
    /// The eigenvalues of A − B K, the least stable first.
    ///
    /// # Errors
    /// [`Error::NoConvergence`].
    pub fn poles(&self) -> Result<Vec<Pole>, Error> {
        self.domain.poles(check::view(&self.closed_loop))
    }

    /// The input K (reference − state), which steers `state` towards `reference` (Eq. 15 and 17).
    /// With a fixed number of inputs it does not allocate.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a wrong length, and [`Error::NonFinite`].
    pub fn input(
        &self,
        reference: &OVector<f64, N>,
        state: &OVector<f64, N>,
    ) -> Result<OVector<f64, M>, Error> {
        let mut input = OVector::zeros_generic(self.gain.shape_generic().0, U1);
        self.write_input(reference.as_slice(), state.as_slice(), input.as_mut_slice())?;
        Ok(input)
    }

    /// Writes [`input`](Self::input) to a slice. It never allocates.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a wrong length, and [`Error::NonFinite`]. Nothing is written then.
    pub fn write_input(
        &self,
        reference: &[f64],
        state: &[f64],
        input: &mut [f64],
    ) -> Result<(), Error> {
        let (inputs, states) = self.gain.shape();
        check::vector("reference states", reference, states)?;
        check::vector("states", state, states)?;
        cphy_core::Error::check_length("inputs", inputs, input.len())?;
        for (input, gains) in input.iter_mut().zip(self.gain.row_iter()) {
            let errors = reference.iter().zip(state).map(|(reference, state)| reference - state);
            *input = gains.iter().zip(errors).map(|(gain, error)| gain * error).sum();
        }
        Ok(())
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
        check::shape("Q", cost.q().shape(), self.a().shape())?;
        check::shape("R", cost.r().shape(), (self.inputs(), self.inputs()))?;
        let given = Given {
            domain: Time::DOMAIN,
            a: check::view(self.a()),
            b: check::view(self.b()),
            q: check::view(cost.q()),
            r: check::view(cost.r()),
            s: cost.s().map(check::view),
        };
        // Copies give room of the right sizes for less than zeros would.
        let (mut x, mut closed_loop) = (self.a().clone(), self.a().clone());
        let mut gain = self.b().transpose();
        let mut answer = Answer {
            x: x.as_mut_slice(),
            gain: gain.as_mut_slice(),
            closed_loop: closed_loop.as_mut_slice(),
            residual: 0.0,
            error_estimate: 0.0,
        };
        given.solve(&mut answer)?;
        let Answer { residual, error_estimate, .. } = answer;
        Ok(RiccatiSolution { x, gain, closed_loop, residual, error_estimate, domain: Time::DOMAIN })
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
