//! Each thread keeps to one channel, and takes every `threads`-th value of the data.

use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{BUSY_THREADS, GpuKernel, buffer, empty, grid, sum_rows};
use crate::kernels::activation::LEAK;
use crate::kernels::{Activation, EPSILON, Moments, Normalisation};

#[derive(CubeLaunch, CubeType)]
struct Spread {
    len: usize,
    channels: usize,
    threads: usize,
}

/// A launch over `data`, and the number of threads that share each channel.
fn spread(data: &CubeTensor, channels: usize) -> (CubeCount, CubeDim, SpreadLaunch, usize) {
    let len = data.meta.num_elements();
    let parts = (2 * BUSY_THREADS).min(len / 8).div_ceil(channels);
    let (count, cube) = grid(data, parts * channels);
    (count, cube, SpreadLaunch::new(len, channels, parts * channels), parts)
}

impl GpuKernel<1> for Moments {
    fn launch(&self, [data]: [CubeTensor; 1]) -> CubeTensor {
        let (count, cube, spread, parts) = spread(&data, self.channels);
        let sums = empty(&data, [parts, 2, self.channels]);
        measure::launch(&data.client, count, cube, buffer(&data), buffer(&sums), spread);
        sum_rows(sums, parts, [2, 1, self.channels])
    }

    fn launch_back(&self, _: [CubeTensor; 1], _: CubeTensor, _: bool) -> [Option<CubeTensor>; 1] {
        [None]
    }
}

impl GpuKernel<3> for Normalisation {
    fn launch(&self, inputs: [CubeTensor; 3]) -> CubeTensor {
        let output = empty(&inputs[0], self.shape);
        let (count, cube, spread, _) = spread(&output, self.shape[2]);
        let (layer, to) = (self.layer(&inputs), buffer(&output));
        activate::launch(&output.client, count, cube, layer, to, spread);
        output
    }

    fn launch_back(
        &self,
        inputs: [CubeTensor; 3],
        gradient: CubeTensor,
        _: bool,
    ) -> [Option<CubeTensor>; 3] {
        let (client, channels) = (&gradient.client, self.shape[2]);
        let (count, cube, first, parts) = spread(&gradient, channels);
        let sums = empty(&gradient, [parts, 2, channels]);
        let [from, to] = [&gradient, &sums].map(buffer);
        affine_gradient::launch(client, count, cube, self.layer(&inputs), from, to, first);
        let d_affine = sum_rows(sums, parts, [2, 1, channels]);

        let (count, cube, second, _) = spread(&gradient, channels);
        let d_data = empty(&gradient, self.shape);
        let [from, sums, to] = [&gradient, &d_affine, &d_data].map(buffer);
        data_gradient::launch(client, count, cube, self.layer(&inputs), from, sums, to, second);
        [Some(d_data), Some(d_affine), None]
    }
}

impl Normalisation {
    fn layer(&self, [data, affine, moments]: &[CubeTensor; 3]) -> LayerLaunch {
        LayerLaunch::new(buffer(data), buffer(affine), buffer(moments), self.activation)
    }
}

#[derive(CubeLaunch, CubeType)]
struct Layer {
    data: Box<[f32]>,
    affine: Box<[f32]>,
    moments: Box<[f32]>,
    #[cube(comptime)]
    activation: Activation,
}

/// The constants of this thread's channel.
#[derive(CubeType)]
struct Channel {
    mean: f32,
    inverse_deviation: f32,
    gain: f32,
    bias: f32,
}

#[cube]
fn channel(layer: &Layer, spread: &Spread) -> Channel {
    let at = ABSOLUTE_POS % spread.channels;
    let mean = layer.moments[at];
    let variance = max(layer.moments[spread.channels + at] - mean * mean, 0.0f32);
    Channel {
        mean,
        inverse_deviation: 1.0f32 / (variance + EPSILON).sqrt(),
        gain: layer.affine[at],
        bias: layer.affine[spread.channels + at],
    }
}

/// The activation's value and slope at `x`.
#[cube]
fn curve(x: f32, #[comptime] activation: Activation) -> (f32, f32) {
    let mut slope = 1.0f32;
    let mut value = x;
    if comptime![activation == Activation::Swish] {
        let gate = 1.0f32 / (1.0f32 + (-x).exp());
        slope = gate * (1.0f32 + x * (1.0f32 - gate));
        value = x * gate;
    } else if comptime![activation == Activation::Tanh] {
        value = x.tanh();
        slope = 1.0f32 - value * value;
    } else if comptime![activation != Activation::Linear] {
        let leak = comptime![if activation == Activation::Relu { 0.0f32 } else { LEAK }];
        slope = select(x > 0.0f32, 1.0f32, leak);
        value = x * slope;
    }
    (value, slope)
}

/// Writes this thread's two sums to its part of `[parts, 2, channels]`.
#[cube]
fn write_sums(sums: &mut [f32], first: f32, second: f32, spread: &Spread) {
    let at = ABSOLUTE_POS + ABSOLUTE_POS / spread.channels * spread.channels;
    sums[at] = first;
    sums[at + spread.channels] = second;
}

#[cube(launch)]
fn measure(data: &[f32], sums: &mut [f32], spread: &Spread) {
    if ABSOLUTE_POS < spread.threads {
        let mut sum = 0.0f32;
        let mut squares = 0.0f32;
        for at in range_stepped(ABSOLUTE_POS, spread.len, spread.threads) {
            let value = data[at];
            sum += value;
            squares += value * value;
        }
        let pixels = f32::cast_from(spread.len / spread.channels);
        write_sums(sums, sum / pixels, squares / pixels, spread);
    }
}

#[cube(launch)]
fn activate(layer: &Layer, output: &mut [f32], spread: &Spread) {
    if ABSOLUTE_POS < spread.threads {
        let own = channel(layer, spread);
        for at in range_stepped(ABSOLUTE_POS, spread.len, spread.threads) {
            let normal = (layer.data[at] - own.mean) * own.inverse_deviation;
            let (value, _) = curve(normal * own.gain + own.bias, layer.activation);
            output[at] = value;
        }
    }
}

#[cube(launch)]
fn affine_gradient(layer: &Layer, gradient: &[f32], sums: &mut [f32], spread: &Spread) {
    if ABSOLUTE_POS < spread.threads {
        let own = channel(layer, spread);
        let mut d_gain = 0.0f32;
        let mut d_bias = 0.0f32;
        for at in range_stepped(ABSOLUTE_POS, spread.len, spread.threads) {
            let normal = (layer.data[at] - own.mean) * own.inverse_deviation;
            let (_, slope) = curve(normal * own.gain + own.bias, layer.activation);
            let d_line = gradient[at] * slope;
            d_gain += d_line * normal;
            d_bias += d_line;
        }
        write_sums(sums, d_gain, d_bias, spread);
    }
}

#[cube(launch)]
fn data_gradient(
    layer: &Layer,
    gradient: &[f32],
    d_affine: &[f32],
    d_data: &mut [f32],
    spread: &Spread,
) {
    if ABSOLUTE_POS < spread.threads {
        let own = channel(layer, spread);
        let pixels = f32::cast_from(spread.len / spread.channels);
        let along = d_affine[ABSOLUTE_POS % spread.channels] / pixels;
        let mean = d_affine[spread.channels + ABSOLUTE_POS % spread.channels] / pixels;
        for at in range_stepped(ABSOLUTE_POS, spread.len, spread.threads) {
            let normal = (layer.data[at] - own.mean) * own.inverse_deviation;
            let (_, slope) = curve(normal * own.gain + own.bias, layer.activation);
            let centred = gradient[at] * slope - mean - along * normal;
            d_data[at] = own.gain * own.inverse_deviation * centred;
        }
    }
}
