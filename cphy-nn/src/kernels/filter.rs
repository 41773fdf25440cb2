//! The weights of a convolution of images, laid out for [`Sweep`](super::Sweep).

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::matrix::{LANES, Matrix, load, store};
use super::{Activation, Bfloat};

/// Weights `[depth, outputs]` and a bias, cut into panels as wide as a tile of registers.
pub(crate) struct Filter {
    pub(super) level: Level,
    /// If set, the weights and the maps hold two numbers to a word.
    pub bfloat: Option<Bfloat>,
    pub(super) weights: Matrix,
    pub(super) bias: Matrix,
    pub(super) depth: usize,
    /// The first output and the width of each panel.
    pub(super) panels: Vec<(usize, usize)>,
}

impl Filter {
    /// `weight(row, output)` gives each weight. The length of `bias` is a multiple of [`LANES`].
    pub fn new(
        level: Level,
        depth: usize,
        bias: &[f32],
        weight: impl Fn(usize, usize) -> f32,
    ) -> Self {
        let widest = dispatch!(level, simd => widest_panel(simd));
        let (mut panels, mut first) = (Vec::new(), 0);
        let mut weights = Matrix::zeros(depth, bias.len());
        while first < bias.len() {
            let width = widest.min(1 << (bias.len() - first).ilog2());
            let panel = &mut weights[first * depth..][..width * depth];
            for (row, values) in panel.chunks_exact_mut(width).enumerate() {
                values.iter_mut().zip(first..).for_each(|(value, at)| *value = weight(row, at));
            }
            panels.push((first, width));
            first += width;
        }
        Self { level, bfloat: None, weights, bias: Matrix::of(bias, bias.len()), depth, panels }
    }
}

#[inline(always)]
fn widest_panel<S: Simd>(_: S) -> usize {
    // A tile's sums must fit the registers: 32 with AVX-512, and as few as 16 without.
    if S::f32s::LEN == LANES { 4 * LANES } else { 2 * S::f32s::LEN }
}

/// How maps and weights hold their numbers.
pub(super) trait Numbers<S: Simd>: Copy {
    const PER_WORD: usize;

    fn multiply_add(self, factors: S::f32s, weights: S::f32s, sums: S::f32s) -> S::f32s;

    fn swish(self, simd: S, x: S::f32s) -> S::f32s;

    fn load(self, simd: S, words: &[f32]) -> S::f32s;

    fn store(self, values: S::f32s, words: &mut [f32]);
}

#[derive(Clone, Copy)]
pub(super) struct Plain;

impl<S: Simd> Numbers<S> for Plain {
    const PER_WORD: usize = 1;

    #[inline(always)]
    fn multiply_add(self, factors: S::f32s, weights: S::f32s, sums: S::f32s) -> S::f32s {
        factors.mul_add(weights, sums)
    }

    #[inline(always)]
    fn swish(self, simd: S, x: S::f32s) -> S::f32s {
        Activation::Swish.value(simd, x)
    }

    #[inline(always)]
    fn load(self, simd: S, words: &[f32]) -> S::f32s {
        load(simd, words, 0)
    }

    #[inline(always)]
    fn store(self, values: S::f32s, words: &mut [f32]) {
        store::<S>(values, words, 0);
    }
}
