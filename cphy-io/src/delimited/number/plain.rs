//! The numbers that nearly every cell holds: a sign, digits, a decimal mark and digits.
//!
//! A general parser takes no decimal comma, and does not know where the number ends, so it
//! mispredicts a branch at each change of length. The results here are rounded as its are.

/// The most digits that a `u64` always holds, and that an `f64` always holds.
const MAX_DIGITS: usize = 19;
const EXACT_DIGITS: usize = 15;

/// 10ᵏ, and 10⁻ᵏ rounded down to 64 bits with the power of two that scales them.
#[derive(Clone, Copy)]
struct Power {
    whole: u64,
    float: f64,
    inverse: u64,
    inverse_exponent: u32,
}

static POWERS: [Power; MAX_DIGITS + 1] = {
    let mut powers = [Power { whole: 1, float: 1.0, inverse: 1 << 63, inverse_exponent: 63 }; _];
    let mut k = 1;
    while k < powers.len() {
        let whole = 10_u64.pow(k as u32);
        let inverse_exponent = 64 + whole.ilog2();
        let inverse = ((1 << inverse_exponent) / whole as u128) as u64;
        powers[k] = Power { whole, float: whole as f64, inverse, inverse_exponent };
        k += 1;
    }
    powers
};

/// `None` for any other text, and for a few long numbers that lie close to a tie.
#[inline(always)]
pub(super) fn parse(text: &[u8], mark: u8) -> Option<f64> {
    let is_negative = *text.first()? == b'-';
    let unsigned = &text[usize::from(is_negative)..];
    let (mut digits, fraction) = leading_digits(0, unsigned);
    let (places, count) = match fraction {
        [] => (0, unsigned.len()),
        [first, fraction @ ..] if *first == mark => (fraction.len(), unsigned.len() - 1),
        _ => return None,
    };
    if !(1..=MAX_DIGITS).contains(&count) {
        return None;
    }
    match unsigned.last_chunk() {
        Some(&last) if places > 0 => {
            // The last eight bytes end with the digits that whole groups of eight leave over.
            let left_over = (places - 1) % 8 + 1;
            for &group in fraction[1..=places - left_over].as_chunks().0 {
                digits = digits * POWERS[8].whole + last_digits(group, 8)?;
            }
            digits = digits * POWERS[left_over].whole + last_digits(last, left_over)?;
        }
        _ => match leading_digits(digits, &unsigned[unsigned.len() - places..]) {
            (all, []) => digits = all,
            _ => return None,
        },
    }
    let size = if count <= EXACT_DIGITS {
        digits as i64 as f64 / POWERS[places].float
    } else {
        long_quotient(digits, POWERS[places])?
    };
    Some(f64::from_bits(size.to_bits() | u64::from(is_negative) << 63))
}

/// Appends the digits at the start of `text` to `value`, and returns the rest of `text`.
#[inline(always)]
fn leading_digits(mut value: u64, mut text: &[u8]) -> (u64, &[u8]) {
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (value, text) = (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), rest);
    }
    (value, text)
}

/// The number in the last `count` of `bytes`, which are joined in twos, fours and eights.
#[inline(always)]
fn last_digits(bytes: [u8; 8], count: usize) -> Option<u64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let ones = (u64::from_le_bytes(bytes) ^ (0x30 * EACH)) & (u64::MAX << (64 - 8 * count));
    if (ones | ones.wrapping_add(6 * EACH)) & (0xf0 * EACH) != 0 {
        return None;
    }
    let twos = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
}

/// `digits` over a power of ten, by the first step of Eisel and Lemire's method.
#[inline(always)]
fn long_quotient(digits: u64, power: Power) -> Option<f64> {
    let shift = digits.leading_zeros() % 64;
    let top = ((u128::from(digits << shift) * u128::from(power.inverse)) >> 64) as u64;
    // The true quotient is under `top` + 2, and rounding changes only at multiples of 512.
    if !(2..510).contains(&(top % 512)) {
        return None;
    }
    let scale = f64::from_bits(u64::from(1023 + 65 - shift - power.inverse_exponent) << 52);
    Some((top >> 1) as i64 as f64 * scale)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_bit_is_the_standard_librarys(
            digits: u64,
            length in 1..=20_usize,
            mark_at in 0..=21_usize,
            sign in prop::sample::select(&["", "-"][..]),
            damage in prop::option::weighted(0.2, (0..22_usize, 0..128_u8)),
        ) {
            let mut text = format!("{digits:020}").split_off(20 - length).into_bytes();
            if mark_at <= length {
                text.insert(mark_at, b'.');
            }
            text.splice(..0, sign.bytes());
            let damage = damage.filter(|&(at, _)| at < text.len());
            damage.into_iter().for_each(|(at, byte)| text[at] = byte);
            let expected = String::from_utf8_lossy(&text).parse().ok().map(f64::to_bits);
            match parse(&text, b'.') {
                Some(value) => prop_assert_eq!(Some(value.to_bits()), expected),
                None => prop_assert!(length > EXACT_DIGITS || damage.is_some()),
            }
        }
    }
}
