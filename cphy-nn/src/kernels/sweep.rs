//! The product behind every convolution of images.
//!
//! Each output pixel is a row of values times a filter. With channels last, that row is a few runs
//! of memory: three for a 3 × 3 window, or one for each of several joined maps. The runs are read
//! where they lie, so windows, concatenation and upsampling need no copy.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::Activation;
use super::matrix::{LANES, Matrix, load, store};

/// About how many pixels pass each panel of the filter before the next one is fetched.
const BAND_PIXELS: usize = 480;

/// Weights `[depth, outputs]` and a bias, cut into panels as wide as a tile of registers.
pub(crate) struct Filter {
    level: Level,
    weights: Matrix,
    bias: Matrix,
    depth: usize,
    /// The first output and the width of each panel.
    panels: Vec<(usize, usize)>,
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
        Self { level, weights, bias: Matrix::of(bias, bias.len()), depth, panels }
    }
}

#[inline(always)]
fn widest_panel<S: Simd>(_: S) -> usize {
    // A tile's sums must fit the registers: 32 with AVX-512, and as few as 16 without.
    if S::f32s::LEN == LANES { 4 * LANES } else { 2 * S::f32s::LEN }
}

/// A run of `depth` values for each output pixel.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub values: &'a [f32],
    /// The distances from one run to the next one down and across.
    pub strides: [usize; 2],
    pub depth: usize,
    /// Each run serves 2ⁿ × 2ⁿ output pixels.
    pub upsampling: u32,
}

impl<'a> Source<'a> {
    #[inline(always)]
    fn run(&self, [y, x]: [usize; 2]) -> &'a [f32] {
        let [y, x] = [y >> self.upsampling, x >> self.upsampling];
        &self.values[y * self.strides[0] + x * self.strides[1]..][..self.depth]
    }
}

/// `activation(sources · filter + bias) + shortcut` at each pixel of a map.
pub(crate) struct Sweep<'a> {
    pub sources: &'a [Source<'a>],
    pub filter: &'a Filter,
    pub activation: Activation,
    pub shortcut: Option<Source<'a>>,
    /// The output's height and width.
    pub size: [usize; 2],
}

impl Sweep<'_> {
    /// Writes each pixel to `output`, `strides` apart down and across.
    pub fn write(&self, output: &mut [f32], strides: [usize; 2]) {
        let [height, width] = self.size;
        let share = height.div_ceil(rayon::current_num_threads());
        let rows = share.div_ceil(share.div_ceil(BAND_PIXELS.div_ceil(width)));
        let bands = output.par_chunks_mut(rows * strides[0]).take(height.div_ceil(rows));
        bands.enumerate().for_each(|(index, output)| {
            let top = index * rows;
            let mut band = Band { output, strides, top, bottom: height.min(top + rows) };
            dispatch!(self.filter.level, simd => self.write_band(simd, &mut band));
        });
    }

    #[inline(always)]
    fn write_band<S: Simd>(&self, simd: S, band: &mut Band) {
        for &(first, width) in &self.filter.panels {
            match (S::f32s::LEN, width / S::f32s::LEN) {
                (LANES, 4) => self.panel::<S, 6, 4>(simd, band, first),
                (LANES, 2) => self.panel::<S, 10, 2>(simd, band, first),
                (LANES, _) => self.panel::<S, 10, 1>(simd, band, first),
                _ => self.panel::<S, 6, 2>(simd, band, first),
            }
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "the tile must unroll into registers")]
    fn panel<S: Simd, const PIXELS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        band: &mut Band,
        first: usize,
    ) {
        let (lanes, width) = (S::f32s::LEN, VECTORS * S::f32s::LEN);
        let [mut y, mut x] = [band.top, 0];
        while y < band.bottom {
            // The last tile of a band repeats a pixel to fill up.
            let mut pixels = [[y, x]; PIXELS];
            for pixel in &mut pixels {
                if y < band.bottom {
                    *pixel = [y, x];
                    [y, x] = if x + 1 < self.size[1] { [y, x + 1] } else { [y + 1, 0] };
                }
            }
            let sums = self.tile::<S, PIXELS, VECTORS>(simd, &pixels, first);
            for (pixel, mut results) in pixels.into_iter().zip(sums) {
                for v in 0..VECTORS {
                    results[v] = self.activation.value(simd, results[v]);
                }
                if let Some(shortcut) = &self.shortcut {
                    let shortcut = &shortcut.run(pixel)[first..][..width];
                    for v in 0..VECTORS {
                        results[v] += load(simd, shortcut, v * lanes);
                    }
                }
                let at = (pixel[0] - band.top) * band.strides[0] + pixel[1] * band.strides[1];
                let target = &mut band.output[at + first..][..width];
                for v in 0..VECTORS {
                    store::<S>(results[v], target, v * lanes);
                }
            }
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "the tile must unroll into registers")]
    #[expect(unsafe_code, reason = "a bounds check on each load competes with the arithmetic")]
    fn tile<S: Simd, const PIXELS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        pixels: &[[usize; 2]; PIXELS],
        first: usize,
    ) -> [[S::f32s; VECTORS]; PIXELS] {
        let (lanes, width) = (S::f32s::LEN, VECTORS * S::f32s::LEN);
        let mut vectors = [S::f32s::splat(simd, 0.0); VECTORS];
        for v in 0..VECTORS {
            vectors[v] = load(simd, &self.filter.bias, first + v * lanes);
        }
        let mut sums = [vectors; PIXELS];
        let mut remaining = &self.filter.weights[first * self.filter.depth..];
        for source in self.sources {
            let weights;
            (weights, remaining) = remaining.split_at(source.depth * width);
            let mut runs = [weights; PIXELS];
            for p in 0..PIXELS {
                runs[p] = source.run(pixels[p]);
            }
            for (k, row) in weights.chunks_exact(width).enumerate() {
                for v in 0..VECTORS {
                    vectors[v] = load(simd, row, v * lanes);
                }
                for p in 0..PIXELS {
                    // SAFETY: each run has `depth` values, and `weights` has as many rows.
                    let factor = S::f32s::splat(simd, unsafe { *runs[p].get_unchecked(k) });
                    for v in 0..VECTORS {
                        sums[p][v] = factor.mul_add(vectors[v], sums[p][v]);
                    }
                }
            }
        }
        sums
    }
}

/// Whole rows of the output.
struct Band<'a> {
    output: &'a mut [f32],
    strides: [usize; 2],
    top: usize,
    bottom: usize,
}
