//! The choice of instructions, made as the program runs.

/// Evaluates `$body` with `$simd` bound to AVX2 if the processor has it, or else to what every
/// processor has. What it inlines is compiled for both. Four lanes gain little from AVX-512, and each level costs compile time.
macro_rules! with_simd {
    ($simd:ident => $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = match fearless_simd::Level::new().as_avx2() {
            Some($simd) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body),
            None => {
                let $simd = fearless_simd::Level::baseline().as_sse2().expect("x86-64 has SSE2");
                fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
            }
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body);
        result
    }};
}
pub(crate) use with_simd;
