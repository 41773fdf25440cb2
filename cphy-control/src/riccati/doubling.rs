//! The structure-preserving doubling algorithm (Anderson; Chu, Fan and Lin). Each step squares the
//! closed loop, using only products and one inverse.

use crate::dense::{Dense, Heap, Storage};
use crate::domain::Domain;
use crate::smith::cayley_shift;

/// Sixty squarings tell any pole from the boundary that rounding can.
const MOST_SQUARINGS: usize = 60;

/// AᵀX + XA − XGX + Q = 0, or AᵀX (I + GX)⁻¹ A − X + Q = 0.
pub(super) struct StandardForm<S = Heap> {
    pub a: Dense<S>,
    pub g: Dense<S>,
    pub q: Dense<S>,
}

impl<S: Storage> StandardForm<S> {
    /// Changes to the discrete equation with the same solution. From continuous time that is a
    /// Cayley transform.
    pub fn make_discrete(&mut self, domain: Domain) {
        if domain == Domain::Discrete {
            return;
        }
        let Self { a, g, q } = self;
        let shift = cayley_shift(a.norm_squared() + g.absolute_dot(q), a.rows());
        a.shift(-shift);
        let inverse = a.inverse();
        let (q_inverse, g_inverse_t) = (&*q * &inverse, &*g * &inverse.transpose());
        a.add_product(1.0, &g_inverse_t, q);
        a.invert();
        a.scale(2.0 * shift);
        g.set_product(a, &g_inverse_t);
        q.set_product(&a.transpose(), &q_inverse);
        a.shift(1.0);
    }

    /// The stabilising solution, or `None` if the iteration breaks down or does not settle. The
    /// equation is used up.
    pub fn solve(&mut self, domain: Domain) -> Option<Dense<S>> {
        self.make_discrete(domain);
        let Self { a, g, q: x } = self;
        let (mut core, mut core_a, mut a_t) = (a.clone(), a.clone(), a.clone());
        let (mut next, mut a_core, mut a) = (&mut a.clone(), a.clone(), a);
        let (mut a_t_x, mut g_a_t) = (a.clone(), a.clone());
        for _ in 0..MOST_SQUARINGS {
            core.set_product(g, x);
            core.shift(1.0);
            core.invert();
            // These two need no inverse, so the processor does them while it waits for one.
            a_t.set_transpose(a);
            a_t_x.set_product(&a_t, x);

            core_a.set_product(&core, a);
            x.add_symmetric_product(&a_t_x, &core_a);
            next.set_product(a, &core_a);
            // The relative error of X is at most the squared norm of the new A.
            match next.norm_squared() {
                remainder if remainder <= 8.0 * f64::EPSILON => {
                    x.symmetrise();
                    return Some(x.clone());
                }
                remainder if !remainder.is_finite() => return None,
                _ => {}
            }
            g_a_t.set_product(g, &a_t);
            a_core.set_product(a, &core);
            g.add_symmetric_product(&a_core, &g_a_t);
            (a, next) = (next, a);
        }
        None
    }
}
