use super::doubling::StandardForm;
use crate::Error;
use crate::dense::{Dense, Precise, Scaling};
use crate::domain::Domain;

/// A Riccati equation in balanced units.
#[derive(Clone)]
pub(super) struct Problem {
    pub domain: Domain,
    pub scaling: Scaling,
    pub a: Dense,
    pub b: Dense,
    pub b_t: Dense,
    pub q: Dense,
    pub r: Dense,
    /// Sᵀ.
    pub s_t: Option<Dense>,
    /// `None` only in discrete time.
    pub r_inverse: Option<Dense>,
    /// B R⁻¹ Bᵀ or, if R is singular, a stand-in of a fitting size.
    pub g: Dense,
}

/// The equation at a trial solution.
pub(super) struct Iterate {
    pub x: Dense,
    pub gain: Dense,
    /// A − B K.
    pub closed_loop: Dense,
    /// The inverse of R, or in discrete time of R + BᵀXB.
    pub weight_inverse: Dense,
    /// The equation's left side, right to nearly every digit.
    pub residual: Dense,
    /// The sum of the norms of the left side's terms, with the one in K counted by difference.
    pub term_norms: f64,
}

impl Problem {
    pub fn balanced(
        domain: Domain,
        [a, b]: [Dense; 2],
        [q, r]: [Dense; 2],
        s: Option<Dense>,
    ) -> Result<Self, Error> {
        let (q, r, b_t) = (q.symmetrised(), r.symmetrised(), b.transpose());
        let r_inverse = r.checked_inverse();
        let g = match (&r_inverse, domain) {
            (Some(inverse), _) => &(&b * inverse) * &b_t,
            (None, Domain::Continuous) => return Err(Error::SingularR),
            (None, Domain::Discrete) => {
                let mut weight = r.clone();
                weight.add_product(1.0, &(&b_t * &q), &b);
                let none = || Dense::zeros(a.rows(), a.rows());
                weight.checked_inverse().map_or_else(none, |inverse| &(&b * &inverse) * &b_t)
            }
        };
        let scaling = Scaling::balancing(&a, Some((&g, &q)));
        Ok(Self {
            domain,
            a: scaling.apply(-1, a, 1),
            b: scaling.apply(-1, b, 0),
            b_t: scaling.apply(0, b_t, -1),
            q: scaling.apply(1, q, 1),
            s_t: s.map(|s| scaling.apply(1, s, 0).transpose()),
            g: scaling.apply(-1, g, -1),
            r,
            r_inverse,
            scaling,
        })
    }

    /// The equation for X itself, if R is invertible.
    pub fn standard_form(&self) -> Option<StandardForm> {
        self.r_inverse.as_ref()?;
        Some(match self.s_t {
            None => StandardForm { a: self.a.clone(), g: self.g.clone(), q: self.q.clone() },
            Some(_) => self.remainder(&self.evaluate(Dense::zeros(self.a.rows(), self.a.rows()))?),
        })
    }

    /// The equation for what `iterate` lacks of the solution.
    pub fn remainder(&self, iterate: &Iterate) -> StandardForm {
        StandardForm {
            a: iterate.closed_loop.clone(),
            g: &(&self.b * &iterate.weight_inverse) * &self.b_t,
            q: iterate.residual.clone(),
        }
    }

    /// The equation at the symmetric `x`, or `None` if that has no gain.
    pub fn evaluate(&self, x: Dense) -> Option<Iterate> {
        let (states, inputs) = (self.b.rows(), self.b.columns());
        let x_a = Precise::product(&x, &self.a);
        // The gain solves `weight` K = `coupling`, and the residual is `sum` − `coupling`ᵀ K.
        let mut weight = Precise::new(self.r.clone());
        let mut coupling =
            Precise::new(self.s_t.clone().unwrap_or_else(|| Dense::zeros(inputs, states)));
        let (mut sum, linear_norms, weight_inverse) = match self.domain {
            Domain::Continuous => {
                coupling.add_product(1.0, &self.b_t, &x);
                (x_a.plus_transpose(), 2.0 * x_a.rounded().norm(), self.r_inverse.clone()?)
            }
            Domain::Discrete => {
                coupling.add_right_product(&self.b_t, &x_a);
                weight.add_left_product(1.0, &Precise::product(&self.b_t, &x), &self.b);
                let mut sum = Precise::zeros(states, states);
                sum.add_right_product(&self.a.transpose(), &x_a);
                let norms = sum.rounded().norm() + x.norm();
                sum.add_exact(-1.0, &x);
                (sum, norms, weight.rounded().checked_inverse()?)
            }
        };
        sum.add_exact(1.0, &self.q);
        let term_norms = linear_norms + self.q.norm() + sum.rounded().norm();

        let mut gain = &weight_inverse * coupling.rounded();
        let mut refinements = 0;
        let (shortfall, correction) = loop {
            let mut shortfall = coupling.clone();
            shortfall.add_left_product(-1.0, &weight, &gain);
            let correction = &weight_inverse * shortfall.rounded();
            if correction.norm_squared() <= 1e-26 * gain.norm_squared() || refinements == 8 {
                break (shortfall, correction);
            }
            gain += &correction;
            refinements += 1;
        };
        sum.add_left_product(-1.0, &coupling.transpose(), &gain);
        gain += &correction;
        // The last term cancels the rounding error of the gain to second order.
        let mut residual = sum.into_rounded();
        residual.add_product(-1.0, &gain.transpose(), shortfall.rounded());

        let mut closed_loop = self.a.clone();
        closed_loop.add_product(-1.0, &self.b, &gain);
        let residual = residual.symmetrised();
        term_norms.is_finite().then_some(Iterate {
            x,
            gain,
            closed_loop,
            weight_inverse,
            residual,
            term_norms,
        })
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
}
