//! What the weighing of modes needs of exponentials and logarithms, on four lanes at once.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, u64x4};

use super::bank::splat;

/// Adding this to a small number rounds it, and leaves it in the lowest bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
const FRACTION_BITS: u32 = 52;

/// `eˣ` to about an ulp for `x` up to 700, and zero below -700.
#[inline(always)]
pub(super) fn exp<S: Simd>(x: f64x4<S>) -> f64x4<S> {
    /// ln 2 in two parts, the first so short that its multiples are exact.
    const LN_2: [f64; 2] = [0.693_145_751_953_125, 1.428_606_820_309_417_3e-6];
    const TAYLOR: [f64; 14] = {
        let (mut terms, mut k) = ([1.0; 14], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let twos = rounded - ROUNDER;
    let rest = twos.mul_add(-LN_2[1], twos.mul_add(-LN_2[0], x));
    // The even and the odd terms are summed side by side, which halves the wait.
    let (square, mut even, mut odd) =
        (rest * rest, splat(x.simd, TAYLOR[12]), splat(x.simd, TAYLOR[13]));
    for k in [10, 8, 6, 4, 2, 0] {
        (even, odd) = (even.mul_add(square, TAYLOR[k]), odd.mul_add(square, TAYLOR[k + 1]));
    }
    let bits: u64x4<S> = odd.mul_add(rest, even).to_bits() + (rounded.to_bits() << FRACTION_BITS);
    x.simd_gt(-700.0).select(f64x4::from_bits(bits), splat(x.simd, 0.0))
}

/// A normal positive `x` as `m 2ᵏ`, with `m` from 1 to 2.
#[inline(always)]
pub(super) fn fraction_and_exponent<S: Simd>(x: f64x4<S>) -> (f64x4<S>, f64x4<S>) {
    let fraction = (x.to_bits() & ((1 << FRACTION_BITS) - 1)) | 1_f64.to_bits();
    let biased = f64x4::from_bits((x.to_bits() >> FRACTION_BITS) | ROUNDER.to_bits());
    (f64x4::from_bits(fraction), biased - (ROUNDER + 1023.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::with_simd;

    #[test]
    fn both_agree_with_the_standard_library() {
        for x in (-7000..7000).map(|k| f64::from(k) * 0.0999) {
            let (found, (fraction, exponent)) = with_simd!(simd => {
                let (fraction, exponent) = fraction_and_exponent(splat(simd, x.exp()));
                (exp(splat(simd, x))[0], (fraction[1], exponent[2]))
            });
            approx::assert_relative_eq!(found, x.exp(), epsilon = 0.0, max_relative = 6e-16);
            assert!((1.0..2.0).contains(&fraction) && fraction * exponent.exp2() == x.exp());
        }
        assert_eq!(with_simd!(simd => exp(splat(simd, f64::NEG_INFINITY))[0]), 0.0);
    }
}
