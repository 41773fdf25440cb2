//! The way to a verified solution when the usual one fails: other starts, exact Newton steps, and
//! a look at the poles.

use super::problem::{Evaluation, Given, Problem};
use super::refinement::{Answer, CONVERGED};
use crate::dense::{Dense, Scaling};
use crate::domain::{Domain, NEAR_BOUNDARY};
use crate::lyapunov::Lyapunov;
use crate::{Error, check};

/// The largest relative error of a solution that refinement cannot improve.
const ROUGHEST_ACCEPTED: f64 = 1e-6;
/// From a poor start Newton's method only halves the error at first.
const MOST_STEPS: usize = 100;
const MOST_STEPS_WITHOUT_PROGRESS: usize = 4;

struct Candidate {
    x: Dense,
    at: Evaluation,
    /// The Newton step from it, and that step's relative size.
    step: Dense,
    error: f64,
}

impl Problem {
    /// Refines `first` and then each other start in turn, until one leads to a verified solution.
    pub fn recover(&self, first: Option<Dense>, answer: &mut Answer) -> Result<(), Error> {
        let others = [Self::start_from_guess, Self::start_from_any_regulator];
        (first.into_iter().chain(others.into_iter().filter_map(|start| start(self))))
            .find_map(|start| {
                let mut found = self.refine(start)?;
                self.verify(&found)?;
                self.write(&mut found.x, &mut found.at, found.error, answer)
            })
            .ok_or_else(|| self.diagnose())
    }

    /// A multiple of the identity of about the solution's size.
    pub fn guess(&self) -> Dense {
        let (a, g, q) = (self.a.norm(), self.g.norm(), self.q.norm());
        let size = match self.domain {
            Domain::Continuous => (a + (a * a + g * q).sqrt()) / g,
            Domain::Discrete => q + 1.0 / g,
        };
        let size = [size, q].into_iter().find(|size| size.is_normal()).unwrap_or(1.0);
        Dense::diagonal(self.a.rows(), size)
    }

    /// Solves for the difference from a positive definite guess. R may then be singular, and the
    /// cost blind to an unstable mode.
    fn start_from_guess(&self) -> Option<Dense> {
        let guess = self.guess();
        let mut x = self.remainder(&self.evaluate(&guess)?).solve(self.domain)?;
        x += &guess;
        Some(x)
    }

    /// Kleinman's start: the true cost of a gain that is optimal for some easier cost.
    fn start_from_any_regulator(&self) -> Option<Dense> {
        let (states, inputs) = (self.b.rows(), self.b.columns());
        let gain = [1.0, 1e-8].into_iter().find_map(|state_weight| {
            let (q, r) = (Dense::diagonal(states, state_weight), Dense::diagonal(inputs, 1.0));
            let matrices = [&self.a, &self.b, &q, &r].map(Dense::to_dynamic);
            let [a, b, q, r] = matrices.each_ref().map(check::view);
            let easy = Self::balanced(&Given { domain: self.domain, a, b, q, r, s: None }).ok()?;
            let refined = easy.refine(easy.start_from_zero()?)?;
            Some(easy.scaling.applied(0, &refined.at.gain, -1))
        })?;
        let gain_t = gain.transpose();
        let (mut closed_loop, mut cost) = (self.a.clone(), self.q.clone());
        closed_loop.add_product(-1.0, &self.b, &gain);
        cost.add_product(1.0, &gain_t, &(&self.r * &gain));
        if let Some(s_t) = &self.s_t {
            cost.add_product(-2.0, &gain_t, s_t);
        }
        cost.symmetrise();
        self.total_cost(&closed_loop, &cost)
    }

    /// The total of a running cost under a closed loop, or `None` unless that is stable.
    fn total_cost(&self, closed_loop: &Dense, cost: &Dense) -> Option<Dense> {
        let operator = Lyapunov::new(self.domain, &closed_loop.transpose()).ok()?;
        (self.domain.least_margin(&operator.poles()) > 0.0).then(|| operator.solve(cost))?
    }

    /// Newton's method. Gives the iterate with the smallest step, or `None` if `x` does not
    /// stabilise.
    fn refine(&self, mut next: Dense) -> Option<Candidate> {
        let mut best: Option<Candidate> = None;
        let mut best_at = 0;
        for count in 0..MOST_STEPS {
            let Some(at) = self.evaluate(&next) else { break };
            let Some(step) = self.total_cost(&at.closed_loop, &at.residual) else { break };
            let (x, error) = (next.clone(), self.relative_size(&step, &next));
            next += &step;
            let candidate = Candidate { x, at, step, error };
            if error <= CONVERGED {
                return Some(candidate);
            }
            // The first step may overshoot, and all later ones descend from there.
            if count <= 1 && error > ROUGHEST_ACCEPTED
                || best.as_ref().is_none_or(|best| candidate.step.norm() < best.step.norm())
            {
                (best, best_at) = (Some(candidate), count);
            } else if count >= best_at + MOST_STEPS_WITHOUT_PROGRESS {
                break;
            }
        }
        best
    }

    fn verify(&self, &Candidate { ref at, ref step, error, .. }: &Candidate) -> Option<()> {
        if error.is_nan() || error > ROUGHEST_ACCEPTED {
            return None;
        }
        let units = Scaling::balancing(&at.closed_loop, None);
        let closed_loop = units.applied(-1, &at.closed_loop, 1);
        let mut poles = closed_loop.clone().eigenvalues().ok()?;
        self.domain.sort(&mut poles);
        // A − B K is rounded at the size of its terms.
        let scale = closed_loop.norm() + units.applied(-1, &self.a, 1).norm();
        if !self.domain.is_clearly_stable(&closed_loop, &poles, scale).ok()? {
            return None;
        }
        // Towards a solution on the boundary the steps stay in proportion to the margin, and each
        // shrinks it, however small they become.
        let margin = self.domain.margin(poles[0]);
        if error > CONVERGED.max(1e-3 * margin / scale) {
            return None;
        }
        let doubtful = margin < NEAR_BOUNDARY * scale || error > 1e-9;
        (!doubtful || (self.margin_after(at, step)? - margin).abs() <= 0.1 * margin).then_some(())
    }

    /// The stability margin after a Newton step, even one too small to change X.
    fn margin_after(&self, at: &Evaluation, step: &Dense) -> Option<f64> {
        let form = self.remainder(at);
        let mut change = &form.g * step;
        if self.domain == Domain::Discrete {
            change = &change * &form.a;
        }
        let mut moved = form.a;
        moved.add_scaled(-1.0, &change);
        Some(self.domain.least_margin(&moved.balanced().eigenvalues().ok()?))
    }
}
