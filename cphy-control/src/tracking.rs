use nalgebra::{DMatrix, DefaultAllocator, Dim, OMatrix, OVector};
use serde::Serialize;

use crate::dense::Dense;
use crate::domain::Domain;
use crate::{
    DiscreteSystem, Error, LeastSquares, LinearSystem, Rank, Sizes, TimeDomain, check, rows,
};

/// The course of a closed loop, with a column for each step.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rollout {
    /// The state at each step; the first is the start.
    #[serde(with = "rows")]
    pub states: DMatrix<f64>,
    /// The input chosen at each step.
    #[serde(with = "rows")]
    pub inputs: DMatrix<f64>,
}

impl<Time: TimeDomain, N: Dim, M: Dim> LinearSystem<Time, N, M>
where
    DefaultAllocator: Sizes<N, M>,
{
    /// The constant input that comes nearest to holding the system at `target`, in least squares.
    /// Add it to the feedback so that a set point is reached with no offset.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::NonFinite`], and [`Error::Invalid`] if there is no input.
    pub fn holding_input(&self, target: &OVector<f64, N>) -> Result<OVector<f64, M>, Error> {
        check::finite("the target", target, (self.states(), 1))?;
        let needed = match Time::DOMAIN {
            Domain::Continuous => -(self.a() * target),
            Domain::Discrete => target - self.a() * target,
        };
        let (b_t, needed) = (check::view(self.b()).transpose(), check::view(&needed).transpose());
        let input = LeastSquares::from_samples(&b_t, &needed)?.solve(Rank::default())?.coefficients;
        Ok(Dense::from_matrix(&input.transpose())
            .to_matrix((self.b().shape_generic().1, nalgebra::U1)))
    }
}

impl<N: Dim, M: Dim> DiscreteSystem<N, M>
where
    DefaultAllocator: Sizes<N, M>,
{
    /// Runs the loop u = K (reference − x), x⁺ = A x + B u from `start` (Eq. 13 and 15).
    /// `references` has a column for each step, and so has the result.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::NonFinite`], and [`Error::Overflow`] if the loop diverges.
    pub fn track(
        &self,
        gain: &OMatrix<f64, M, N>,
        start: &OVector<f64, N>,
        references: &DMatrix<f64>,
    ) -> Result<Rollout, Error> {
        let steps = references.ncols();
        check::finite("the gain", gain, (self.inputs(), self.states()))?;
        check::finite("the start", start, (self.states(), 1))?;
        check::finite("the references", references, (self.states(), steps))?;
        let (mut states, mut inputs) = (Vec::new(), Vec::new());
        let (mut state, mut error) = (start.clone(), start.clone());
        for reference in references.as_slice().chunks_exact(self.states()) {
            error.copy_from_slice(reference);
            error -= &state;
            let input = gain * &error;
            states.extend_from_slice(state.as_slice());
            inputs.extend_from_slice(input.as_slice());
            state = self.a() * state + self.b() * input;
        }
        if !states.iter().chain(&inputs).all(|value| value.is_finite()) {
            return Err(Error::Overflow { what: "the closed loop" });
        }
        Ok(Rollout {
            states: DMatrix::from_vec(self.states(), steps, states),
            inputs: DMatrix::from_vec(self.inputs(), steps, inputs),
        })
    }
}
