//! The structure-preserving doubling algorithm (Anderson; Chu, Fan and Lin). Each step squares the
//! closed loop, using only products and one inverse.

use crate::dense::Dense;
use crate::domain::Domain;

/// Sixty squarings tell any pole from the boundary that rounding can.
const MOST_SQUARINGS: usize = 60;

/// AᵀX + XA − XGX + Q = 0, or AᵀX (I + GX)⁻¹ A − X + Q = 0.
pub(super) struct StandardForm {
    pub a: Dense,
    pub g: Dense,
    pub q: Dense,
}

impl StandardForm {
    /// The discrete equation with the same solution. From continuous time that is a Cayley
    /// transform.
    pub fn into_discrete(self, domain: Domain) -> Self {
        if domain == Domain::Discrete {
            return self;
        }
        let Self { a, g, q } = self;
        let shift = cayley_shift(a.norm_squared() + g.sum_with(&q, |g, q| (g * q).abs()), a.rows());
        let shifted = a.shifted(-shift);
        let inverse = shifted.clone().inverted();
        let (inverse_t, q_inverse) = (inverse.transpose(), &q * &inverse);
        let g_inverse_t = &g * &inverse_t;
        let mut core = shifted;
        core.add_product(1.0, &g_inverse_t, &q);
        let core = core.inverted().scaled(2.0 * shift);
        Self { g: &core * &g_inverse_t, q: &core.transpose() * &q_inverse, a: core.shifted(1.0) }
    }

    /// The stabilising solution, or `None` if the iteration breaks down or does not settle.
    pub fn solve(self, domain: Domain) -> Option<Dense> {
        let Self { mut a, mut g, q: mut x } = self.into_discrete(domain);
        let size = a.rows();
        let identity = Dense::diagonal(size, 1.0);
        let [mut a_t, mut core, mut a_core, mut next, mut scratch] =
            std::array::from_fn(|_| Dense::zeros(size, size));
        for _ in 0..MOST_SQUARINGS {
            core.set_product(&g, &x);
            core += &identity;
            a_t.set_transpose(&a);
            core.invert();
            a_core.set_product(&a, &core);
            next.set_product(&a_core, &a);

            scratch.set_product(&x, &core);
            core.set_product(&scratch, &a);
            x.add_product(1.0, &a_t, &core);
            std::mem::swap(&mut a, &mut next);
            // The relative error of X is at most the squared norm of the new A.
            match a.norm_squared() {
                remainder if remainder <= 8.0 * f64::EPSILON => return Some(x.symmetrised()),
                remainder if !remainder.is_finite() => return None,
                _ => {}
            }
            scratch.set_product(&a_core, &g);
            g.add_product(1.0, &scratch, &a_t);
        }
        None
    }
}

/// Solves AᵀN + NA + Q = 0, or AᵀNA − N + Q = 0, to about three digits by Smith's iteration: the
/// same doubling with G = 0. Gives `None` unless A is stable.
pub(super) fn rough_lyapunov(domain: Domain, a: &Dense, q: &Dense) -> Option<Dense> {
    let (mut a, mut sum) = match domain {
        Domain::Discrete => (a.clone(), q.clone()),
        Domain::Continuous => {
            let shift = cayley_shift(a.norm_squared(), a.rows());
            let inverse = a.clone().shifted(-shift).inverted();
            let core = inverse.clone().scaled(2.0 * shift);
            let sum = &core.transpose() * &(q * &inverse);
            (core.shifted(1.0), sum)
        }
    };
    let (mut a_t, mut scratch) = (a.transpose(), Dense::zeros(a.rows(), a.rows()));
    for _ in 0..MOST_SQUARINGS {
        scratch.set_product(&sum, &a);
        sum.add_product(1.0, &a_t, &scratch);
        scratch.set_product(&a, &a);
        std::mem::swap(&mut a, &mut scratch);
        match a.norm_squared() {
            remainder if remainder <= 1e-3 => return Some(sum.symmetrised()),
            remainder if !remainder.is_finite() => return None,
            _ => a_t.set_transpose(&a),
        }
    }
    None
}

/// A shift among the poles, from the sum of their squares. Their geometric mean would be best,
/// and lies below the root mean square. An irrational factor misses any round eigenvalue.
fn cayley_shift(sum_of_squares: f64, size: usize) -> f64 {
    let shift = std::f64::consts::FRAC_1_PI * (sum_of_squares / size as f64).sqrt();
    if shift > 0.0 { shift } else { 1.0 }
}
