//! Smith's iteration, which squares a stable matrix until it has decayed. It needs only products,
//! and how soon it ends proves a margin of stability without any eigenvalue.

use crate::dense::{Dense, Storage};
use crate::domain::Domain;

/// A slower decay than this shows no clear margin.
const MOST_SQUARINGS: usize = 24;
/// The squared norm up to which the powers' rounding errors cannot pass for decay.
const HIGHEST_PEAK: f64 = 1e8;
/// The squared norm of the last power that gives a sum about three digits.
pub(crate) const ROUGH: f64 = 1e-3;

/// Proof that a matrix is stable.
#[derive(Clone, Copy)]
pub(crate) struct Decay {
    /// Every pole is at least this far inside the boundary.
    pub margin: f64,
}

impl Decay {
    /// `None` if the powers of `a` grow, or decay too slowly to tell.
    pub fn of<S: Storage>(domain: Domain, a: &Dense<S>) -> Option<Self> {
        square(domain, a, None, ROUGH)
    }

    /// Whether no rounding of entries of size `scale` could undo the margin.
    pub fn is_clear_of(self, scale: f64) -> bool {
        self.margin > 1e-6 * scale
    }
}

/// Replaces the symmetric Q in `sum` by the N of AᵀN + NA + Q = 0, or of AᵀNA − N + Q = 0, to the
/// relative `tolerance`. That is at most [`ROUGH`]. If A does not decay, `sum` is spoilt.
pub(crate) fn solve<S: Storage>(
    domain: Domain,
    a: &Dense<S>,
    sum: &mut Dense<S>,
    tolerance: f64,
) -> Option<Decay> {
    let decay = square(domain, a, Some(sum), tolerance);
    sum.symmetrise();
    decay
}

fn square<S: Storage>(
    domain: Domain,
    a: &Dense<S>,
    mut sum: Option<&mut Dense<S>>,
    tolerance: f64,
) -> Option<Decay> {
    let (mut power, mut spare, mut transposed) = (&mut a.clone(), &mut a.clone(), a.clone());
    // If the m-th power's norm is under 0.04, the spectral radius is under 1 − 0.96 / m.
    let mut margin = 0.96;
    if domain == Domain::Continuous {
        let shift = cayley_shift(a.norm_squared(), a.rows());
        power.shift(-shift);
        power.invert();
        if let Some(sum) = sum.as_deref_mut() {
            transposed.set_transpose(power);
            spare.set_product(sum, power);
            sum.set_product(&transposed, spare);
            sum.scale(2.0 * shift);
        }
        power.scale(2.0 * shift);
        power.shift(1.0);
        margin *= shift / 2.0;
    }
    if power.norm_squared() > HIGHEST_PEAK {
        return None;
    }
    for _ in 0..MOST_SQUARINGS {
        if let Some(sum) = sum.as_deref_mut() {
            transposed.set_transpose(power);
            spare.set_product(sum, power);
            sum.add_symmetric_product(&transposed, spare);
        }
        spare.set_product(power, power);
        (power, spare) = (spare, power);
        margin /= 2.0;
        match power.norm_squared() {
            remainder if remainder <= tolerance => return Some(Decay { margin }),
            remainder if remainder <= HIGHEST_PEAK => {}
            _ => break,
        }
    }
    None
}

/// A shift among the poles, from the sum of their squares. Their geometric mean would be best,
/// and lies below the root mean square. An irrational factor misses any round eigenvalue.
pub(crate) fn cayley_shift(sum_of_squares: f64, size: usize) -> f64 {
    let shift = std::f64::consts::FRAC_1_PI * (sum_of_squares / size as f64).sqrt();
    if shift > 0.0 { shift } else { 1.0 }
}
