use super::doubling::StandardForm;
use crate::Error;
use crate::dense::{Dense, Heap, Precise, Scaling, Storage, View};
use crate::domain::Domain;

/// A Riccati equation in the caller's units.
pub(super) struct Given<'a> {
    pub domain: Domain,
    pub a: View<'a>,
    pub b: View<'a>,
    pub q: View<'a>,
    pub r: View<'a>,
    pub s: Option<View<'a>>,
}

/// A Riccati equation in balanced units.
pub(super) struct Problem<S = Heap> {
    pub domain: Domain,
    pub scaling: Scaling<S>,
    pub a: Dense<S>,
    pub b: Dense<S>,
    pub b_t: Dense<S>,
    pub q: Dense<S>,
    pub r: Dense<S>,
    /// Sᵀ.
    pub s_t: Option<Dense<S>>,
    /// `None` only in discrete time.
    pub r_inverse: Option<Dense<S>>,
    /// B R⁻¹ Bᵀ or, if R is singular, a stand-in of a fitting size.
    pub g: Dense<S>,
}

/// The equation at a trial solution X.
pub(super) struct Evaluation<S = Heap> {
    pub gain: Dense<S>,
    /// A − B K.
    pub closed_loop: Dense<S>,
    /// The inverse of R, or in discrete time of R + BᵀXB.
    pub weight_inverse: Dense<S>,
    /// The equation's left side, right to nearly every digit.
    pub residual: Dense<S>,
    /// The sum of the norms of the left side's terms, with the one in K counted by difference.
    pub term_norms: f64,
}

impl<S: Storage> Problem<S> {
    #[inline(always)]
    pub fn balanced(&Given { domain, a, b, q, r, s }: &Given) -> Result<Self, Error> {
        let (mut a, mut b) = (Dense::from_view(a), Dense::from_view(b));
        let (mut q, mut r) = (Dense::<S>::from_view(q), Dense::from_view(r));
        q.symmetrise();
        r.symmetrise();
        let (mut b_t, r_inverse) = (b.transpose(), r.checked_inverse());
        let mut g = match (&r_inverse, domain) {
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
        scaling.apply(-1, &mut a, 1);
        scaling.apply(-1, &mut b, 0);
        scaling.apply(0, &mut b_t, -1);
        scaling.apply(1, &mut q, 1);
        scaling.apply(-1, &mut g, -1);
        let s_t = s.map(|s| scaling.applied(1, &Dense::from_view(s), 0).transpose());
        Ok(Self { domain, scaling, a, b, b_t, q, r, s_t, r_inverse, g })
    }

    /// The equation for X itself, if R is invertible.
    #[inline(always)]
    pub fn standard_form(&self) -> Option<StandardForm<S>> {
        self.r_inverse.as_ref()?;
        Some(match self.s_t {
            None => StandardForm { a: self.a.clone(), g: self.g.clone(), q: self.q.clone() },
            Some(_) => self.remainder(&self.evaluate(&Dense::zeros(self.a.rows(), self.a.rows()))?),
        })
    }

    /// The equation for what a trial solution lacks.
    pub fn remainder(&self, at: &Evaluation<S>) -> StandardForm<S> {
        StandardForm {
            a: at.closed_loop.clone(),
            g: &(&self.b * &at.weight_inverse) * &self.b_t,
            q: at.residual.clone(),
        }
    }

    /// The equation at the symmetric `x`, or `None` if that has no gain.
    pub fn evaluate(&self, x: &Dense<S>) -> Option<Evaluation<S>> {
        let (states, inputs) = (self.b.rows(), self.b.columns());
        // The gain solves `weight` K = `coupling`, and the residual is `sum` − `coupling`ᵀ K.
        let (mut weight, mut sum) = (Precise::new(&self.r), Precise::new(&self.q));
        let mut coupling = Precise::zeros(inputs, states);
        if let Some(s_t) = &self.s_t {
            coupling.add_exact(1.0, s_t);
        }
        let mut x_a = Precise::zeros(states, states);
        let (linear_norms, weight_inverse) = match self.domain {
            Domain::Continuous => {
                coupling.add_product(1.0, &self.b_t, x);
                x_a.add_product(1.0, x, &self.a);
                sum.add(&x_a);
                sum.add(&x_a.transpose());
                (2.0 * x_a.rounded().norm(), self.r_inverse.clone()?)
            }
            Domain::Discrete => {
                let mut x_b = Precise::zeros(states, inputs);
                x_b.add_product(1.0, x, &self.b);
                x_a.add_product(1.0, x, &self.a);
                weight.add_right_product(&self.b_t, &x_b);
                let weight_inverse = weight.rounded().checked_inverse()?;
                coupling.add_right_product(&self.b_t, &x_a);
                sum.add_right_product(&self.a.transpose(), &x_a);
                let norms = sum.rounded().norm() + x.norm();
                sum.add_exact(-1.0, x);
                (norms, weight_inverse)
            }
        };
        let term_norms = linear_norms + self.q.norm() + sum.rounded().norm();

        let mut gain = &weight_inverse * coupling.rounded();
        let (mut shortfall, mut correction) = (coupling.clone(), gain.clone());
        for refinements in 0.. {
            shortfall.add_left_product(-1.0, &weight, &gain);
            correction.set_product(&weight_inverse, shortfall.rounded());
            if correction.norm_squared() <= 1e-26 * gain.norm_squared() || refinements == 8 {
                break;
            }
            gain += &correction;
            shortfall.clone_from(&coupling);
        }
        sum.add_left_product(-1.0, &coupling.transpose(), &gain);
        gain += &correction;
        // The last term cancels the rounding error of the gain to second order.
        let mut residual = sum.into_rounded();
        residual.add_product(-1.0, &gain.transpose(), shortfall.rounded());
        residual.symmetrise();

        let mut closed_loop = self.a.clone();
        closed_loop.add_product(-1.0, &self.b, &gain);
        if !term_norms.is_finite() {
            return None;
        }
        Some(Evaluation { gain, closed_loop, weight_inverse, residual, term_norms })
    }
}
