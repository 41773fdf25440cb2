//! The usual way to a verified solution, which needs no eigenvalues.

use super::problem::{Evaluation, Given, Problem};
use crate::dense::{Dense, Storage, View, in_fitting_storage};
use crate::domain::Domain;
use crate::{Error, smith};

/// A Newton step this small, relative to X, ends the refinement.
pub(super) const CONVERGED: f64 = 64.0 * f64::EPSILON;
/// Newton steps by Smith's iteration, before the slower and sturdier Schur method takes over.
const ROUGH_STEPS: usize = 3;

/// Where a verified solution is written, column by column and in the caller's units.
pub(super) struct Answer<'a> {
    pub x: &'a mut [f64],
    pub gain: &'a mut [f64],
    pub closed_loop: &'a mut [f64],
    pub residual: f64,
    pub error_estimate: f64,
}

/// How far the usual way got.
enum Progress {
    Solved,
    /// The answer's X is a start for Newton's method.
    Started,
    Stuck,
}

impl Given<'_> {
    pub fn solve(&self, answer: &mut Answer) -> Result<(), Error> {
        let start =
            match in_fitting_storage!(self.b.rows.max(self.b.columns), attempt(self, answer))? {
                Progress::Solved => return Ok(()),
                Progress::Started => Some(Dense::from_view(View { entries: answer.x, ..self.a })),
                Progress::Stuck => None,
            };
        let problem = Problem::balanced(self)?;
        problem.recover(start.map(|x| problem.scaling.applied(1, &x, 1)), answer)
    }
}

fn attempt<S: Storage>(given: &Given, answer: &mut Answer) -> Result<Progress, Error> {
    let problem = Problem::<S>::balanced(given)?;
    let Some(x) = &mut problem.start_from_zero() else { return Ok(Progress::Stuck) };
    for _ in 0..ROUGH_STEPS {
        let Some(at) = &mut problem.evaluate(x) else { break };
        let mut step = at.residual.clone();
        let Some(decay) = smith::solve(given.domain, &at.closed_loop, &mut step, smith::ROUGH)
        else {
            break;
        };
        let error = problem.relative_size(&step, x);
        if error <= CONVERGED {
            if !problem.is_clear_of_the_boundary(at, &step, decay) {
                break;
            }
            return Ok(problem
                .write(x, at, error, answer)
                .map_or(Progress::Stuck, |()| Progress::Solved));
        }
        *x += &step;
    }
    problem.scaling.apply(-1, x, -1);
    x.write_to(answer.x);
    Ok(Progress::Started)
}

impl<S: Storage> Problem<S> {
    /// Needs an invertible R and a cost that sees every unstable mode.
    pub fn start_from_zero(&self) -> Option<Dense<S>> {
        self.standard_form().as_mut()?.solve(self.domain)
    }

    /// The size of `step` beside `x`: the larger of that in balanced units and in the caller's.
    pub fn relative_size(&self, step: &Dense<S>, x: &Dense<S>) -> f64 {
        let step_norm = step.norm();
        if step_norm == 0.0 {
            return 0.0;
        }
        let balanced = step_norm / x.norm();
        if self.scaling.is_identity() {
            return balanced;
        }
        let norm = |matrix: &Dense<S>| self.scaling.applied(-1, matrix, -1).norm();
        balanced.max(norm(step) / norm(x))
    }

    /// Whether the margin dwarfs both the closed loop's rounding and what `step` would do to it.
    fn is_clear_of_the_boundary(
        &self,
        at: &Evaluation<S>,
        step: &Dense<S>,
        decay: smith::Decay,
    ) -> bool {
        let size = at.closed_loop.norm();
        let mut change = self.b.norm_squared() * at.weight_inverse.norm() * step.norm();
        if self.domain == Domain::Discrete {
            change *= size;
        }
        decay.is_clear_of(size + self.a.norm()) && change < 1e-3 * decay.margin
    }

    /// Writes a verified solution, unless it overflows. Its matrices change to the caller's units.
    pub fn write(
        &self,
        x: &mut Dense<S>,
        at: &mut Evaluation<S>,
        error: f64,
        answer: &mut Answer,
    ) -> Option<()> {
        self.scaling.apply(-1, x, -1);
        self.scaling.apply(0, &mut at.gain, -1);
        self.scaling.apply(1, &mut at.closed_loop, -1);
        x.write_to(answer.x);
        at.gain.write_to(answer.gain);
        at.closed_loop.write_to(answer.closed_loop);
        answer.residual = at.residual.norm() / at.term_norms.max(f64::MIN_POSITIVE);
        answer.error_estimate = error;
        x.is_finite().then_some(())
    }
}
