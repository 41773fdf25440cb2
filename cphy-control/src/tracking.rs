use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use nalgebra::{DMatrix, DefaultAllocator, Dim, OMatrix, OVector, U1};
use serde::Serialize;

use crate::dense::{Dense, LANE, View, transform};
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
        let (b_t, needed) =
            (check::dynamic(self.b()).transpose(), check::dynamic(&needed).transpose());
        let input = LeastSquares::from_samples(&b_t, &needed)?.solve(Rank::default())?.coefficients;
        Ok(OVector::from_column_slice_generic(self.b().shape_generic().1, U1, input.as_slice()))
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
        let matrices = [check::view(self.a()), check::view(self.b()), check::view(gain)];
        roll_out(matrices, start.as_slice(), references)
    }
}

fn roll_out(
    matrices: [View; 3],
    start: &[f64],
    references: &DMatrix<f64>,
) -> Result<Rollout, Error> {
    let [a, b, gain] = matrices.map(Dense::from_view);
    let (size, inputs_size, steps) = (a.rows(), gain.rows(), references.ncols());
    // Whole lanes are written, so each column spills into the next, and the last needs room.
    let mut states = vec![0.0; size * (steps + 1) + LANE];
    let mut inputs = vec![0.0; inputs_size * steps + LANE];
    let mut error = vec![0.0; size];
    states[..size].copy_from_slice(start);
    dispatch!(Level::new(), simd => {
        for (step, reference) in references.as_slice().chunks_exact(size).enumerate() {
            let (state, next) = states[step * size..].split_at_mut(size);
            let input = &mut inputs[step * inputs_size..];
            for at in 0..size {
                error[at] = reference[at] - state[at];
            }
            for lane in 0..inputs_size.div_ceil(LANE) {
                transform(simd, &gain, lane, &error).store_slice(&mut input[lane * LANE..][..LANE]);
            }
            for lane in 0..size.div_ceil(LANE) {
                let moved = transform(simd, &a, lane, state) + transform(simd, &b, lane, input);
                moved.store_slice(&mut next[lane * LANE..][..LANE]);
            }
        }
    });
    states.truncate(size * steps);
    inputs.truncate(inputs_size * steps);
    // What has overflowed reaches every later state.
    let last =
        |values: &[f64], count| values.iter().rev().take(count).all(|value| value.is_finite());
    if !last(&states, size) || !last(&inputs, inputs_size) {
        return Err(Error::Overflow { what: "the closed loop" });
    }
    Ok(Rollout {
        states: DMatrix::from_vec(size, steps, states),
        inputs: DMatrix::from_vec(inputs_size, steps, inputs),
    })
}
