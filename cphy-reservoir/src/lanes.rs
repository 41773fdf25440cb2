//! Arithmetic on eight numbers at once. Each function is inlined into a run-time dispatch, and is
//! right to about 15 digits.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI, TAU};

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

pub(crate) const LANE: usize = 8;
pub(crate) type Lane = [f64; LANE];

/// Each entry's own index.
pub(crate) const PLACES: Lane = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// Adding this rounds to a whole number, which is left in the last bits.
const ROUNDER: f64 = (3_u64 << (MANTISSA_BITS - 1)) as f64;

/// Gives some inlined work a stack frame of its own. An unoptimised build keeps every temporary,
/// so a whole forecast in one frame would take most of a megabyte.
macro_rules! in_own_frame {
    ($simd:expr, $work:expr) => {
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $work,
        )
    };
}

pub(crate) use in_own_frame;

#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, lane: &Lane) -> f64x8<S> {
    f64x8::load_array_ref(simd, lane)
}

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f64) -> f64x8<S> {
    f64x8::splat(simd, value)
}

/// `lane` with `value` in one `place`.
#[inline(always)]
pub(crate) fn with<S: Simd>(lane: f64x8<S>, place: usize, value: f64) -> f64x8<S> {
    load(lane.simd, &PLACES).simd_eq(place as f64).select(splat(lane.simd, value), lane)
}

/// 1 / `first`!, and then the reciprocal of every `step`-th factorial after it.
const fn taylor<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut terms, mut term, mut order) = ([1.0; N], 1.0, 1);
    while order <= first + step * (N - 1) {
        term /= order as f64;
        if order >= first && (order - first).is_multiple_of(step) {
            terms[(order - first) / step] = term;
        }
        order += 1;
    }
    terms
}

/// Σ `terms`ₖ xᵏ for an even number of terms, as two chains that run side by side.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f64x8<S>, terms: [f64; N]) -> f64x8<S> {
    let (mut even, mut odd) = (splat(x.simd, terms[N - 2]), splat(x.simd, terms[N - 1]));
    let square = x * x;
    for pair in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, terms[2 * pair]);
        odd = odd.mul_add(square, terms[2 * pair + 1]);
    }
    odd.mul_add(x, even)
}

/// The power of two s and the small p for which eˣ = s (1 + p). `x` must be within ±700.
#[inline(always)]
fn exp_parts<S: Simd>(x: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-LN_2, x);
    let scale = f64x8::from_bits((rounded.to_bits() << MANTISSA_BITS) + 1_f64.to_bits());
    (scale, rest * polynomial(rest, const { taylor::<12>(1, 1) }))
}

/// eˣ for x up to zero. It is zero below −300, so that products with it do not underflow.
#[inline(always)]
pub(crate) fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let (scale, rest) = exp_parts(x);
    x.simd_lt(-300.0).select(splat(x.simd, 0.0), scale.mul_add(rest, scale))
}

/// 1 − e⁻ˣ: the fraction of the way that a first-order lag moves in x time constants.
#[inline(always)]
pub(crate) fn lag_fraction<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let (scale, rest) = exp_parts(-x.min(300.0));
    -scale.mul_add(rest, scale - 1.0)
}

/// The natural logarithm of normal numbers above zero.
#[inline(always)]
pub(crate) fn ln<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const SERIES: [f64; 10] = {
        let (mut terms, mut index) = ([0.0; 10], 0);
        while index < terms.len() {
            terms[index] = 2.0 / (2 * index + 1) as f64;
            index += 1;
        }
        terms
    };
    // x = 2ᵉ m, with m between √½ and √2.
    let shifted = x.to_bits() + (1_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64x8::from_bits((shifted >> MANTISSA_BITS) + ROUNDER.to_bits());
    let m = f64x8::from_bits((shifted & ((1 << MANTISSA_BITS) - 1)) + FRAC_1_SQRT_2.to_bits());
    let ratio = (m - 1.0) / (m + 1.0);
    (exponent - (ROUNDER + 1023.0)).mul_add(LN_2, ratio * polynomial(ratio * ratio, SERIES))
}

/// The sine and the cosine, from those of half the angle.
#[inline(always)]
pub(crate) fn sin_cos<S: Simd>(angle: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    let turns = angle * (1.0 / TAU);
    let half = (turns - turns.round_ties_even()) * PI;
    let square = -half * half;
    let sin = half * polynomial(square, const { taylor::<10>(1, 2) });
    let cos = polynomial(square, const { taylor::<10>(2, 2) }).mul_add(square, 1.0);
    ((sin + sin) * cos, (sin + sin).mul_add(-sin, 1.0))
}

/// Turns log weights into weights that sum to one.
#[inline(always)]
pub(crate) fn softmax<S: Simd, const N: usize>(mut weights: [f64x8<S>; N]) -> [f64x8<S>; N] {
    let (mut largest, mut total) = (weights[0], splat(weights[0].simd, 0.0));
    for &weight in &weights[1..] {
        largest = largest.max(weight);
    }
    let largest = largest.reduce_max();
    for weight in &mut weights {
        *weight = exp(*weight - largest);
        total += *weight;
    }
    let share = total.reduce_sum().recip();
    for weight in &mut weights {
        *weight *= share;
    }
    weights
}

#[cfg(test)]
mod tests {
    use approx::{assert_abs_diff_eq, assert_relative_eq};
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn the_functions_match_the_standard_library() {
        let sizes = (-300..300).map(|step| 1.07_f64.powi(step));
        for (x, level) in sizes.flat_map(|x| [(x, Level::new()), (x, Level::baseline())]) {
            let [exp, lag, ln, sin, cos] = dispatch!(level, simd => {
                let (x, (sin, cos)) = (splat(simd, x), sin_cos(splat(simd, -x)));
                [exp(-x)[0], lag_fraction(x)[1], ln(x)[2], sin[3], cos[7]]
            });
            assert_relative_eq!(
                exp,
                (-x).exp(),
                max_relative = 1e-15 * (1.0 + x),
                epsilon = 1e-130
            );
            assert_relative_eq!(lag, -(-x).exp_m1(), max_relative = 2e-15, epsilon = 0.0);
            assert_relative_eq!(ln, x.ln(), max_relative = 1e-15, epsilon = 0.0);
            assert_abs_diff_eq!(sin, -x.sin(), epsilon = 1e-15 * x);
            assert_abs_diff_eq!(cos, x.cos(), epsilon = 1e-15 * (1.0 + x));
        }
    }
}
