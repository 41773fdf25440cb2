//! The reservoir of an [`EchoState`](super::EchoState), and its step.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, f64x8};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::saved::Tape;
use crate::{EchoStateSettings, TimeSeries};

/// The units that are updated together, in vector registers.
const BLOCK: usize = 32;

#[derive(Debug, Clone)]
pub(super) struct Network {
    pub units: usize,
    pub channels: usize,
    pub leak_rate: f64,
    /// Unit `i` is fed by the units `i + offset`, wrapped around.
    pub offsets: Vec<usize>,
    /// For each block of units, the weights of each offset. Random numbers need no more than `f32`,
    /// which halves the memory read.
    recurrent: Vec<[f32; BLOCK]>,
    /// For each block of units, the weights of each channel and then the biases.
    input: Vec<[f64; BLOCK]>,
}

impl Network {
    pub fn new(series: &TimeSeries, settings: &EchoStateSettings) -> Self {
        let (units, channels) = (settings.units, series.channels());
        let mut random = Xoshiro256PlusPlus::seed_from_u64(settings.seed);
        let diagonals = ((settings.connectivity * units as f64).round() as usize).max(1);
        let mut offsets = rand::seq::index::sample(&mut random, units, diagonals).into_vec();
        offsets.sort_unstable();
        let blocks = units.div_ceil(BLOCK);
        let size = (settings.spectral_radius / (diagonals as f64).sqrt()) as f32;
        let recurrent = (0..blocks * diagonals)
            .map(|_| std::array::from_fn(|_| size * random.sample::<f32, _>(StandardNormal)))
            .collect();

        let spreads = series.means_and_deviations();
        let mut input = Vec::with_capacity(blocks * (channels + 1));
        for _ in 0..blocks {
            let mut draw = |size: f64| -> [f64; BLOCK] {
                std::array::from_fn(|_| {
                    size * settings.input_scaling * random.random_range(-1.0..1.0)
                })
            };
            let mut biases = draw(1.0);
            for &(mean, deviation) in &spreads {
                // A channel that varies by no more than its rounding says nothing.
                let weights =
                    draw(if deviation > 1e-12 * mean.abs() { deviation.recip() } else { 0.0 });
                crate::vector::add_scaled(&mut biases, -mean, &weights);
                input.push(weights);
            }
            input.push(biases);
        }
        Self { units, channels, leak_rate: settings.leak_rate, offsets, recurrent, input }
    }

    pub fn zeros(units: usize, channels: usize, diagonals: usize, leak_rate: f64) -> Self {
        let blocks = units.div_ceil(BLOCK);
        let recurrent = vec![[0.0; BLOCK]; blocks * diagonals];
        let input = vec![[0.0; BLOCK]; blocks * (channels + 1)];
        Self { units, channels, leak_rate, offsets: vec![0; diagonals], recurrent, input }
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        self.offsets.iter_mut().for_each(|offset| tape.count(offset, self.units - 1));
        tape.finite_singles(self.recurrent.as_flattened_mut());
        tape.finite(self.input.as_flattened_mut());
    }

    pub fn weights(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let Self { units, channels, offsets, recurrent, input, .. } = self;
        (0..*units).flat_map(move |unit| {
            let (block, lane) = (unit / BLOCK, unit % BLOCK);
            let from_units = offsets.iter().zip(&recurrent[block * offsets.len()..]);
            let from_inputs = (*units..=units + channels).zip(&input[block * (channels + 1)..]);
            from_units
                .map(move |(offset, weights)| (unit, (unit + offset) % units, weights[lane].into()))
                .chain(from_inputs.map(move |(column, weights)| (unit, column, weights[lane])))
        })
    }

    /// `state` holds the units twice over and one block more, so that no offset needs wrapping.
    #[inline(always)]
    fn step(&self, simd: impl Simd, row: &[f64], state: &[f64], next: &mut [[f64; BLOCK]]) {
        let recurrent = self.recurrent.chunks_exact(self.offsets.len());
        let weights = recurrent.zip(self.input.chunks_exact(self.channels + 1));
        for (block, (next, (recurrent, input))) in next.iter_mut().zip(weights).enumerate() {
            let state = &state[block * BLOCK..];
            let mut drives = input[self.channels];
            for (weights, value) in input.iter().zip(row) {
                for lane in 0..BLOCK {
                    drives[lane] += weights[lane] * value;
                }
            }
            // Left to the compiler, this loop comes out scalar in a release build.
            let mut sums = [f64x8::splat(simd, 0.0); BLOCK / 8];
            for (weights, &offset) in recurrent.iter().zip(&self.offsets) {
                let (sources, _) = state[offset..][..BLOCK].as_chunks::<8>();
                for (half, weights) in weights.as_chunks::<16>().0.iter().enumerate() {
                    let (low, high) = f32x16::load_array_ref(simd, weights).widen();
                    for (part, weights) in [(2 * half, low), (2 * half + 1, high)] {
                        sums[part] = weights
                            .mul_add(f64x8::load_array_ref(simd, &sources[part]), sums[part]);
                    }
                }
            }
            for (drives, sum) in drives.as_chunks_mut::<8>().0.iter_mut().zip(sums) {
                (sum + f64x8::load_array_ref(simd, drives)).store_array(drives);
            }
            let own = &state[..BLOCK];
            for lane in 0..BLOCK {
                next[lane] = own[lane] + self.leak_rate * (tanh(drives[lane]) - own[lane]);
            }
        }
    }
}

pub(super) struct Run<'a> {
    network: &'a Network,
    level: Level,
    state: Vec<f64>,
    next: Vec<[f64; BLOCK]>,
}

impl<'a> Run<'a> {
    pub fn new(network: &'a Network) -> Self {
        let state = vec![0.0; 2 * network.units + BLOCK];
        let next = vec![[0.0; BLOCK]; network.units.div_ceil(BLOCK)];
        Self { network, level: Level::new(), state, next }
    }

    pub fn step(&mut self, row: &[f64]) -> &[f64] {
        dispatch!(self.level, simd => self.network.step(simd, row, &self.state, &mut self.next));
        let units = &self.next.as_flattened()[..self.network.units];
        self.state
            .chunks_exact_mut(units.len())
            .take(2)
            .for_each(|copy| copy.copy_from_slice(units));
        units
    }
}

/// The hyperbolic tangent without branches or calls, so that it vectorises: `m / (m + 2)` with
/// `m = e²ˣ − 1`, found by a short series for a small argument that is then doubled eight times.
#[inline(always)]
fn tanh(x: f64) -> f64 {
    let y = x.clamp(-20.0, 20.0) / 128.0;
    let series = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0];
    let mut m = y * series.iter().fold(1.0 / 5040.0, |sum, term| sum * y + term);
    for _ in 0..8 {
        m *= m + 2.0;
    }
    m / (m + 2.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn tanh_matches_the_standard_library() {
        for x in (-3000..3000).map(|step| 0.01 * f64::from(step)).chain([1e-300, 1e300]) {
            approx::assert_relative_eq!(
                super::tanh(x),
                x.tanh(),
                max_relative = 1e-14,
                epsilon = 0.0
            );
        }
    }
}
