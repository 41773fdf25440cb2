//! Batch normalisation with its activation.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::matrix::{load, store};
use super::recycling::recycled;
use super::{Activation, Call, Kernel};

/// Added to each variance.
pub(crate) const EPSILON: f32 = 1e-3;
/// Sums run in `f32` over this many pixels, and in `f64` from there on.
const BLOCK_PIXELS: usize = 256;

/// Input: data `[batch, pixels, channels]`. Output: each channel's mean and mean square,
/// `[2, 1, channels]`. It passes no gradient back; [`Normalisation`] accounts for it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moments {
    pub channels: usize,
}

impl Kernel<1> for Moments {
    fn output_shape(&self) -> [usize; 3] {
        [2, 1, self.channels]
    }

    fn forward(&self, [data]: [&[f32]; 1]) -> Vec<f32> {
        let blocks = data.par_chunks(BLOCK_PIXELS * self.channels).map(|block| {
            let mut both = vec![0.0; 2 * self.channels];
            let (sums, squares) = both.split_at_mut(self.channels);
            for pixel in block.chunks_exact(self.channels) {
                for ((sum, square), value) in sums.iter_mut().zip(&mut *squares).zip(pixel) {
                    (*sum, *square) = (*sum + value, *square + value * value);
                }
            }
            both
        });
        total(&blocks.collect::<Vec<_>>(), data.len() / self.channels)
    }

    fn backward(&self, _: Call<'_, 1>) -> [Vec<f32>; 1] {
        [Vec::new()]
    }
}

/// Inputs: data, its gain and bias `[2, 1, channels]`, and its [`Moments`]. The channels are a
/// multiple of the lanes. The gradient is right only if the moments are those of this data.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Normalisation {
    pub level: Level,
    pub activation: Activation,
    pub shape: [usize; 3],
}

impl Kernel<3> for Normalisation {
    const RECYCLES: bool = true;

    fn output_shape(&self) -> [usize; 3] {
        self.shape
    }

    fn forward(&self, [data, affine, moments]: [&[f32]; 3]) -> Vec<f32> {
        let (line, len) = (scale_and_shift(affine, moments), BLOCK_PIXELS * self.shape[2]);
        let mut output = recycled(data.len());
        output.par_chunks_mut(len).zip(data.par_chunks(len)).for_each(|(output, data)| {
            dispatch!(self.level, simd => self.activate(simd, &line, data, output));
        });
        output
    }

    fn backward(&self, call: Call<'_, 3>) -> [Vec<f32>; 3] {
        let [data, affine, moments] = call.inputs;
        let channels = self.shape[2];
        let (line, len) = (scale_and_shift(affine, moments), BLOCK_PIXELS * channels);
        let mut d_data = recycled(data.len());
        let given = data.par_chunks(len).zip(call.gradient.par_chunks(len));
        let blocks = d_data.par_chunks_mut(len).zip(given).map(|(d_line, given)| {
            dispatch!(self.level, simd => self.pass_back(simd, &line, moments, given, d_line))
        });
        let mut d_affine = total(&blocks.collect::<Vec<_>>(), 1);

        // d_data = scale × (d_line − its mean − its part along the normalised data).
        let pixels = (data.len() / channels) as f32;
        let (mut slopes, mut offsets) = (vec![0.0; channels], vec![0.0; channels]);
        for at in 0..channels {
            let inverse = inverse_deviation(moments, at);
            d_affine[at] *= inverse;
            slopes[at] = d_affine[at] * inverse / pixels;
            offsets[at] = d_affine[channels + at] / pixels - slopes[at] * moments[at];
        }
        d_data.par_chunks_mut(len).zip(data.par_chunks(len)).for_each(|(d_data, data)| {
            for (d_pixel, pixel) in
                d_data.chunks_exact_mut(channels).zip(data.chunks_exact(channels))
            {
                let terms = pixel.iter().zip(&slopes).zip(&offsets).zip(&line[0]);
                for (d, (((value, slope), offset), scale)) in d_pixel.iter_mut().zip(terms) {
                    *d = scale * (*d - offset - slope * value);
                }
            }
        });
        [d_data, d_affine, Vec::new()]
    }
}

impl Normalisation {
    #[inline(always)]
    fn activate<S: Simd>(&self, simd: S, line: &[Vec<f32>; 2], data: &[f32], output: &mut [f32]) {
        let channels = self.shape[2];
        for (output, pixel) in output.chunks_exact_mut(channels).zip(data.chunks_exact(channels)) {
            for at in (0..channels).step_by(S::f32s::LEN) {
                let (scale, shift) = (load(simd, &line[0], at), load(simd, &line[1], at));
                let x = load(simd, pixel, at).mul_add(scale, shift);
                store::<S>(self.activation.value(simd, x), output, at);
            }
        }
    }

    /// Writes the gradient before the activation, and returns its sums with and without the
    /// centred data as a factor.
    #[inline(always)]
    fn pass_back<S: Simd>(
        &self,
        simd: S,
        line: &[Vec<f32>; 2],
        means: &[f32],
        (data, gradient): (&[f32], &[f32]),
        d_line: &mut [f32],
    ) -> Vec<f32> {
        let (activation, channels) = (self.activation, self.shape[2]);
        let mut sums = vec![0.0; 2 * channels];
        for start in (0..data.len()).step_by(channels) {
            for at in (0..channels).step_by(S::f32s::LEN) {
                let value = load(simd, data, start + at);
                let mut known = value.mul_add(load(simd, &line[0], at), load(simd, &line[1], at));
                if activation.has_slope_in_output() {
                    known = activation.value(simd, known);
                }
                let d = load(simd, gradient, start + at) * activation.slope(simd, known);
                store::<S>(d, d_line, start + at);
                let centred = value - load(simd, means, at);
                store::<S>(d.mul_add(centred, load(simd, &sums, at)), &mut sums, at);
                store::<S>(d + load(simd, &sums, channels + at), &mut sums, channels + at);
            }
        }
        sums
    }
}

/// The normalisation as x ↦ scale × x + shift, for each channel.
pub(crate) fn scale_and_shift(affine: &[f32], moments: &[f32]) -> [Vec<f32>; 2] {
    let (gains, biases) = affine.split_at(affine.len() / 2);
    let line = |at| {
        let scale: f32 = gains[at] * inverse_deviation(moments, at);
        (scale, biases[at] - scale * moments[at])
    };
    <(Vec<f32>, Vec<f32>)>::into((0..gains.len()).map(line).unzip())
}

fn inverse_deviation(moments: &[f32], channel: usize) -> f32 {
    let variance = moments[moments.len() / 2 + channel] - moments[channel].powi(2);
    (variance.max(0.0) + EPSILON).sqrt().recip()
}

fn total(blocks: &[Vec<f32>], divisor: usize) -> Vec<f32> {
    let sum = |at: usize| blocks.iter().map(|block| f64::from(block[at])).sum::<f64>();
    (0..blocks[0].len()).map(|at| (sum(at) / divisor as f64) as f32).collect()
}
