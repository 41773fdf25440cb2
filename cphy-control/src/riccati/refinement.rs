//! From a first approximation to a verified solution.

use super::doubling::rough_lyapunov;
use super::problem::{Iterate, Problem};
use crate::dense::{Dense, Scaling};
use crate::domain::{Domain, NEAR_BOUNDARY};
use crate::lyapunov::Lyapunov;
use crate::{Error, Pole};

/// A Newton step this small, relative to X, ends the refinement.
const CONVERGED: f64 = 64.0 * f64::EPSILON;
/// The largest relative error of a solution that refinement cannot improve.
const ROUGHEST_ACCEPTED: f64 = 1e-6;
/// Steps by Smith's iteration, before the slower and sturdier Schur method takes over.
const ROUGH_STEPS: usize = 3;
/// From a poor start Newton's method only halves the error at first.
const MOST_STEPS: usize = 100;
const MOST_STEPS_WITHOUT_PROGRESS: usize = 4;

/// A verified solution in the caller's units.
pub(super) struct Solution {
    pub x: Dense,
    pub gain: Dense,
    pub poles: Vec<Pole>,
    pub residual: f64,
    pub error_estimate: f64,
}

struct Candidate {
    iterate: Iterate,
    /// The Newton step from it, and that step's norm.
    step: Dense,
    step_norm: f64,
    error: f64,
}

impl Problem {
    /// Refines each start in turn, the cheapest first, until one leads to a verified solution.
    pub fn solve(&self) -> Result<Solution, Error> {
        [Self::start_from_zero, Self::start_from_guess, Self::start_from_any_regulator]
            .into_iter()
            .find_map(|start| self.verify(self.refine(start(self)?)?))
            .ok_or_else(|| self.diagnose())
    }

    /// Needs an invertible R and a cost that sees every unstable mode.
    fn start_from_zero(&self) -> Option<Dense> {
        self.standard_form()?.solve(self.domain)
    }

    /// Solves for the difference from a positive definite guess, which lifts both conditions.
    fn start_from_guess(&self) -> Option<Dense> {
        let guess = self.evaluate(self.guess())?;
        let mut x = self.remainder(&guess).solve(self.domain)?;
        x += &guess.x;
        Some(x)
    }

    /// Kleinman's start: the true cost of a gain that is optimal for some easier cost.
    fn start_from_any_regulator(&self) -> Option<Dense> {
        let (states, inputs) = (self.b.rows(), self.b.columns());
        let gain = [1.0, 1e-8].into_iter().find_map(|state_weight| {
            let easy = [Dense::diagonal(states, state_weight), Dense::diagonal(inputs, 1.0)];
            let easy =
                Self::balanced(self.domain, [self.a.clone(), self.b.clone()], easy, None).ok()?;
            let refined = easy.refine(easy.start_from_zero()?)?;
            Some(easy.scaling.apply(0, refined.iterate.gain, -1))
        })?;
        let gain_t = gain.transpose();
        let (mut closed_loop, mut cost) = (self.a.clone(), self.q.clone());
        closed_loop.add_product(-1.0, &self.b, &gain);
        cost.add_product(1.0, &gain_t, &(&self.r * &gain));
        if let Some(s_t) = &self.s_t {
            cost.add_product(-2.0, &gain_t, s_t);
        }
        self.total_cost(&closed_loop, &cost.symmetrised())
    }

    /// The total of a running cost under a closed loop, or `None` unless that is stable.
    fn total_cost(&self, closed_loop: &Dense, cost: &Dense) -> Option<Dense> {
        Lyapunov::new(self.domain, closed_loop.transpose())
            .ok()
            .filter(Lyapunov::is_stable)?
            .solve(cost)
    }

    /// Newton's method. Gives the iterate with the smallest step, or `None` if `x` does not
    /// stabilise.
    fn refine(&self, mut x: Dense) -> Option<Candidate> {
        let mut best: Option<Candidate> = None;
        let mut best_at = 0;
        for count in 0..MOST_STEPS {
            let Some(iterate) = self.evaluate(x) else { break };
            let Iterate { closed_loop, residual, .. } = &iterate;
            let rough =
                (count < ROUGH_STEPS).then(|| rough_lyapunov(self.domain, closed_loop, residual));
            let step = rough.flatten().or_else(|| self.total_cost(closed_loop, residual));
            let Some(step) = step else { break };

            let step_norm = step.norm();
            let error = self.relative_size(&step, step_norm, &iterate.x);
            let candidate = Candidate { iterate, step, step_norm, error };
            if error <= CONVERGED {
                return Some(candidate);
            }
            x = candidate.iterate.x.clone();
            x += &candidate.step;
            // The first step may overshoot, and all later ones descend from there.
            if count <= 1 && error > ROUGHEST_ACCEPTED
                || best.as_ref().is_none_or(|best| step_norm < best.step_norm)
            {
                (best, best_at) = (Some(candidate), count);
            } else if count >= best_at.max(ROUGH_STEPS) + MOST_STEPS_WITHOUT_PROGRESS {
                break;
            }
        }
        best
    }

    /// The size of `step` beside `x`: the larger of that in balanced units and in the caller's.
    fn relative_size(&self, step: &Dense, step_norm: f64, x: &Dense) -> f64 {
        if step_norm == 0.0 {
            return 0.0;
        }
        let balanced = step_norm / x.norm();
        if self.scaling.is_identity() {
            return balanced;
        }
        let norm = |matrix: &Dense| self.scaling.apply(-1, matrix.clone(), -1).norm();
        balanced.max(norm(step) / norm(x))
    }

    fn verify(&self, Candidate { iterate, step, error, .. }: Candidate) -> Option<Solution> {
        if error.is_nan() || error > ROUGHEST_ACCEPTED {
            return None;
        }
        let units = Scaling::balancing(&iterate.closed_loop, None);
        let closed_loop = units.apply(-1, iterate.closed_loop.clone(), 1);
        let mut poles = closed_loop.clone().eigenvalues().ok()?;
        self.domain.sort(&mut poles);
        // A − B K is rounded at the size of its terms.
        let scale = closed_loop.norm() + units.apply(-1, self.a.clone(), 1).norm();
        if !self.domain.is_clearly_stable(&closed_loop, &poles, scale).ok()? {
            return None;
        }
        // Towards a solution on the boundary the steps stay in proportion to the margin, and each
        // shrinks it, however small they become.
        let margin = self.domain.margin(poles[0]);
        if error > CONVERGED.max(1e-3 * margin / scale) {
            return None;
        }
        if (margin < NEAR_BOUNDARY * scale || error > 1e-9)
            && (self.margin_after(&iterate, &step)? - margin).abs() > 0.1 * margin
        {
            return None;
        }
        let residual = iterate.residual.norm() / iterate.term_norms.max(f64::MIN_POSITIVE);
        let (x, gain) =
            (self.scaling.apply(-1, iterate.x, -1), self.scaling.apply(0, iterate.gain, -1));
        x.is_finite().then_some(Solution { x, gain, poles, residual, error_estimate: error })
    }

    /// The stability margin after a Newton step, even one too small to change X.
    fn margin_after(&self, iterate: &Iterate, step: &Dense) -> Option<f64> {
        let form = self.remainder(iterate);
        let mut change = (&form.g * step).scaled(-1.0);
        if self.domain == Domain::Discrete {
            change = &change * &form.a;
        }
        change += &form.a;
        Some(self.domain.least_margin(&change.balanced().eigenvalues().ok()?))
    }
}
