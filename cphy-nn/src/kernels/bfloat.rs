//! Maps and filters in bfloat16, two numbers to an `f32` word, with sums still in `f32`.
//!
//! One instruction multiplies and adds a pair, so a convolution takes half as many.

/// The word that holds `pair`, each rounded to the nearest bfloat16.
#[inline(always)]
pub(crate) fn pack(pair: [f32; 2]) -> f32 {
    let [low, high] =
        pair.map(f32::to_bits).map(|bits| bits.wrapping_add(0x7fff + (bits >> 16 & 1)));
    f32::from_bits(low >> 16 | high & 0xffff_0000)
}

/// The larger of each half of two words.
#[inline(always)]
pub(crate) fn larger_halves(a: f32, b: f32) -> f32 {
    let larger = |half: fn(u32) -> u32| {
        let [a, b] = [a, b].map(|word| f32::from_bits(half(word.to_bits())));
        super::larger(a, b).to_bits()
    };
    f32::from_bits(larger(|bits| bits << 16) >> 16 | larger(|bits| bits & 0xffff_0000))
}

#[cfg(target_arch = "x86_64")]
pub(crate) use x86::Bfloat;

/// Proof that the processor gains from bfloat16, which only some x86-64 ones do.
#[cfg(not(target_arch = "x86_64"))]
#[derive(Clone, Copy)]
pub(crate) enum Bfloat {}

#[cfg(not(target_arch = "x86_64"))]
impl Bfloat {
    pub fn detect(_: fearless_simd::Level) -> Option<Self> {
        None
    }

    pub(super) fn write_band(self, _: &super::Sweep, _: &mut super::sweep::Band) {
        match self {}
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "no safe library offers the bfloat16 instructions")]
mod x86 {
    use std::arch::x86_64::*;
    use std::f32::consts::LOG2_E;
    use std::mem::transmute;

    use fearless_simd::prelude::*;
    use fearless_simd::{Avx512, Level, f32x16};

    use crate::kernels::Sweep;
    use crate::kernels::filter::Numbers;
    use crate::kernels::sweep::Band;

    /// Proof that the processor has AVX-512 with bfloat16.
    #[derive(Clone, Copy)]
    pub(crate) struct Bfloat(Avx512);

    impl Bfloat {
        /// The gain is measured only on AMD's processors, so others keep to `f32`.
        pub fn detect(level: Level) -> Option<Self> {
            let is_amd = __cpuid(0).ebx.to_le_bytes() == *b"Auth";
            level.as_avx512().filter(|_| is_amd && is_x86_feature_detected!("avx512bf16")).map(Self)
        }

        pub(in crate::kernels) fn write_band(self, sweep: &Sweep, band: &mut Band) {
            // All of `Avx512`'s features are named, so that its operations are inlined here.
            #[target_feature(enable = "avx512bf16,avx512bitalg,avx512bw,avx512cd,avx512dq")]
            #[target_feature(enable = "avx512f,avx512ifma,avx512vbmi,avx512vbmi2,avx512vl")]
            #[target_feature(enable = "avx512vnni,avx512vpopcntdq,adx,aes,bmi1,bmi2,cmpxchg16b")]
            #[target_feature(enable = "fma,fxsr,gfni,lzcnt,movbe,pclmulqdq,popcnt,rdrand,rdseed")]
            #[target_feature(enable = "sha,vaes,vpclmulqdq,xsave,xsavec,xsaveopt,xsaves")]
            fn write(numbers: Bfloat, sweep: &Sweep, band: &mut Band) {
                sweep.write_band(numbers.0, numbers, band);
            }
            // SAFETY: `self` proves these features.
            unsafe { write(self, sweep, band) }
        }
    }

    type Vector = f32x16<Avx512>;

    impl Numbers<Avx512> for Bfloat {
        const PER_WORD: usize = 2;

        #[inline(always)]
        fn multiply_add(self, factors: Vector, weights: Vector, sums: Vector) -> Vector {
            // SAFETY: `self` proves the feature, and any bits are bfloat16 numbers.
            unsafe {
                let factors = transmute::<__m512, __m512bh>(factors.into());
                let weights = transmute::<__m512, __m512bh>(weights.into());
                _mm512_dpbf16_ps(sums.into(), factors, weights).simd_into(self.0)
            }
        }

        /// To one part in 5,000, well within the rounding that follows.
        #[inline(always)]
        fn swish(self, simd: Avx512, x: Vector) -> Vector {
            let power = x * -LOG2_E;
            // SAFETY: `self` proves the features.
            unsafe {
                let fraction: Vector = _mm512_reduce_ps::<9>(power.into()).simd_into(simd);
                let two_to_it = fraction.mul_add(0.077_067, 0.227_645).mul_add(fraction, 0.695_117);
                let exponential =
                    _mm512_scalef_ps(two_to_it.mul_add(fraction, 1.0).into(), power.into());
                let gate = _mm512_rcp14_ps(_mm512_add_ps(exponential, _mm512_set1_ps(1.0)));
                x * Vector::simd_from(simd, gate)
            }
        }

        #[inline(always)]
        fn load(self, simd: Avx512, words: &[f32]) -> Vector {
            // SAFETY: `self` proves the features, and the slice has the 32 bytes.
            unsafe {
                let halves = _mm512_cvtepu16_epi32(_mm256_loadu_si256(words[..8].as_ptr().cast()));
                _mm512_castsi512_ps(_mm512_slli_epi32::<16>(halves)).simd_into(simd)
            }
        }

        #[inline(always)]
        fn store(self, values: Vector, words: &mut [f32]) {
            // SAFETY: `self` proves the features, and any bits are `f32` numbers.
            let packed =
                unsafe { transmute::<__m256bh, [f32; 8]>(_mm512_cvtneps_pbh(values.into())) };
            words[..8].copy_from_slice(&packed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_rounds_to_even_and_halves_compare_alone() {
        // bfloat16 has 7 bits after the point: 1 + 2⁻⁸ is a tie, and 1 + 3 × 2⁻⁸ another.
        assert_eq!(pack([1.0 + 1.0 / 256.0, -1.0 - 3.0 / 256.0]).to_bits(), 0xbf82_3f80);
        let larger = larger_halves(pack([-2.0, 3.0]), pack([-0.5, -4.0]));
        assert_eq!(larger.to_bits(), pack([-0.5, 3.0]).to_bits());
    }
}
