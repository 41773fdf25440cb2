//! The product behind every convolution of images.
//!
//! Each output pixel is a row of values times a filter. With channels last, that row is a few runs
//! of memory: three for a 3 × 3 window, or one for each of several joined maps. The runs are read
//! where they lie, so windows, concatenation and upsampling need no copy.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::Activation;
use super::filter::{Filter, Numbers, Plain};
use super::matrix::{LANES, load, store};

/// About how many pixels pass each panel of the filter before the next one is fetched.
const BAND_PIXELS: usize = 480;

/// A run of `depth` words for each output pixel.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub values: &'a [f32],
    /// The distances from one run to the next one down and across.
    pub strides: [usize; 2],
    pub depth: usize,
    /// Each run serves 2ⁿ × 2ⁿ output pixels.
    pub upsampling: u32,
}

/// Some pixels of the output, each as `[y, x]`.
#[derive(Clone, Copy)]
struct Tile<const PIXELS: usize> {
    first: [usize; 2],
    /// All of them, unless they follow the first along its row.
    scattered: Option<[[usize; 2]; PIXELS]>,
}

impl<const PIXELS: usize> Tile<PIXELS> {
    /// Where each pixel's run starts in a map of `len` words, all of which have room for `depth`.
    #[inline(always)]
    fn starts(
        &self,
        strides: [usize; 2],
        upsampling: u32,
        depth: usize,
        len: usize,
    ) -> [usize; PIXELS] {
        let start =
            |[y, x]: [usize; 2]| (y >> upsampling) * strides[0] + (x >> upsampling) * strides[1];
        let mut starts = [start(self.first); PIXELS];
        for p in 1..PIXELS {
            starts[p] = match &self.scattered {
                None if upsampling == 0 => starts[p - 1] + strides[1],
                None => start([self.first[0], self.first[1] + p]),
                Some(pixels) => start(pixels[p]),
            };
        }
        let last = if self.scattered.is_none() {
            starts[PIXELS - 1]
        } else {
            starts.into_iter().fold(0, usize::max)
        };
        assert!(last + depth <= len);
        starts
    }
}

/// `activation(sources · filter + bias) + shortcut` at each pixel of a map.
pub(crate) struct Sweep<'a> {
    pub sources: &'a [Source<'a>],
    pub filter: &'a Filter,
    pub activation: Activation,
    pub shortcut: Option<Source<'a>>,
    /// Whether to write `f32` whatever the filter holds.
    pub writes_plain: bool,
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
            match self.filter.bfloat {
                Some(bfloat) => bfloat.write_band(self, &mut band),
                None => {
                    dispatch!(self.filter.level, simd => self.write_band(simd, Plain, &mut band))
                }
            }
        });
    }

    #[inline(always)]
    pub(super) fn write_band<S: Simd>(&self, simd: S, numbers: impl Numbers<S>, band: &mut Band) {
        for &(first, width) in &self.filter.panels {
            match (S::f32s::LEN, width / S::f32s::LEN) {
                (LANES, 4) => self.panel::<S, _, 6, 4>(simd, numbers, band, first),
                (LANES, 2) => self.panel::<S, _, 10, 2>(simd, numbers, band, first),
                (LANES, _) => self.panel::<S, _, 10, 1>(simd, numbers, band, first),
                _ => self.panel::<S, _, 6, 2>(simd, numbers, band, first),
            }
        }
    }

    #[inline(always)]
    fn panel<S: Simd, N: Numbers<S>, const PIXELS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        numbers: N,
        band: &mut Band,
        first: usize,
    ) {
        let (width, mut at) = (self.size[1], [band.top, 0]);
        while at[0] < band.bottom {
            let mut tile = Tile::<PIXELS> { first: at, scattered: None };
            // Two calls, so that the common case is compiled without the other's tests.
            if at[1] + PIXELS <= width {
                at = if at[1] + PIXELS < width { [at[0], at[1] + PIXELS] } else { [at[0] + 1, 0] };
                let sums = self.sums::<S, N, PIXELS, VECTORS>(simd, numbers, &tile, first);
                self.finish(simd, numbers, sums, &tile, band, first);
                continue;
            }
            // The last tile of a band repeats a pixel to fill up.
            for pixel in tile.scattered.insert([at; PIXELS]) {
                if at[0] < band.bottom {
                    *pixel = at;
                    at = if at[1] + 1 < width { [at[0], at[1] + 1] } else { [at[0] + 1, 0] };
                }
            }
            let sums = self.sums::<S, N, PIXELS, VECTORS>(simd, numbers, &tile, first);
            self.finish(simd, numbers, sums, &tile, band, first);
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "the tile must unroll into registers")]
    #[expect(unsafe_code, reason = "a bounds check on each load competes with the arithmetic")]
    fn sums<S: Simd, N: Numbers<S>, const PIXELS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        numbers: N,
        tile: &Tile<PIXELS>,
        first: usize,
    ) -> [[S::f32s; VECTORS]; PIXELS] {
        let (lanes, width) = (S::f32s::LEN, VECTORS * S::f32s::LEN);
        let mut vectors = [S::f32s::splat(simd, 0.0); VECTORS];
        for v in 0..VECTORS {
            vectors[v] = load(simd, &self.filter.bias, first + v * lanes);
        }
        let mut sums = [vectors; PIXELS];
        let mut remaining = &self.filter.weights[first * self.filter.depth..];
        for &Source { values, strides, depth, upsampling } in self.sources {
            let weights;
            (weights, remaining) = remaining.split_at(depth * width);
            let starts = tile.starts(strides, upsampling, depth, values.len());
            for (k, row) in weights.chunks_exact(width).enumerate() {
                for v in 0..VECTORS {
                    vectors[v] = load(simd, row, v * lanes);
                }
                for p in 0..PIXELS {
                    // SAFETY: `starts` left room for `depth` words, and `weights` has as many rows.
                    let factor =
                        S::f32s::splat(simd, unsafe { *values.get_unchecked(starts[p] + k) });
                    for v in 0..VECTORS {
                        sums[p][v] = numbers.multiply_add(factor, vectors[v], sums[p][v]);
                    }
                }
            }
        }
        // The caller may index its copy in memory, while this one stays in registers.
        let mut copy = [vectors; PIXELS];
        for p in 0..PIXELS {
            for v in 0..VECTORS {
                copy[p][v] = sums[p][v];
            }
        }
        copy
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "the tile must unroll into registers")]
    fn finish<S: Simd, N: Numbers<S>, const PIXELS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        numbers: N,
        mut sums: [[S::f32s; VECTORS]; PIXELS],
        tile: &Tile<PIXELS>,
        band: &mut Band,
        first: usize,
    ) {
        let skipped = band.top * band.strides[0];
        let targets = tile.starts(band.strides, 0, 0, skipped + band.output.len());
        let (first_word, words) = (first / N::PER_WORD, S::f32s::LEN / N::PER_WORD);
        // Each choice is made once for the tile, and swish, the costliest, gets a loop of its own.
        match self.activation {
            Activation::Linear => {}
            Activation::Swish => {
                for sum in sums.as_flattened_mut() {
                    *sum = numbers.swish(simd, *sum);
                }
            }
            other => {
                for sum in sums.as_flattened_mut() {
                    *sum = other.value(simd, *sum);
                }
            }
        }
        if let Some(Source { values, strides, .. }) = self.shortcut {
            let starts = tile.starts(strides, 0, 0, values.len());
            for p in 0..PIXELS {
                let shortcut = &values[starts[p] + first_word..][..VECTORS * words];
                for v in 0..VECTORS {
                    sums[p][v] += numbers.load(simd, &shortcut[v * words..]);
                }
            }
        }
        if N::PER_WORD > 1 && self.writes_plain {
            for (start, sums) in targets.into_iter().zip(sums) {
                for v in 0..VECTORS {
                    store::<S>(sums[v], band.output, start - skipped + first + v * S::f32s::LEN);
                }
            }
            return;
        }
        for p in 0..PIXELS {
            let target = &mut band.output[targets[p] - skipped + first_word..][..VECTORS * words];
            for v in 0..VECTORS {
                numbers.store(sums[p][v], &mut target[v * words..]);
            }
        }
    }
}

/// Whole rows of the output.
pub(super) struct Band<'a> {
    output: &'a mut [f32],
    strides: [usize; 2],
    top: usize,
    bottom: usize,
}
