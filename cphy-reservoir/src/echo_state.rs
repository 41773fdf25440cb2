//! The classic leaky echo-state network, at any size.

use cphy_core::Error as InputError;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, f64x8};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::error::check_count;
use crate::ridge::{Affine, Ridge};
use crate::{Error, Series};

/// The units that are updated together, in vector registers.
const BLOCK: usize = 32;

/// The shape and training of an [`EchoState`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EchoStateSettings {
    /// From 1 to 10,000; 300 by default.
    pub units: usize,
    /// The share of the units that feed each unit, above 0 and at most 1; 0.1 by default.
    pub connectivity: f64,
    /// The spectral radius that `W` is expected to have by the circular law; 0.9 by default.
    pub spectral_radius: f64,
    /// `a`, above 0 and at most 1; 0.1 by default.
    pub leak_rate: f64,
    /// The size of the input weights, for inputs of unit variance; 0.1 by default.
    pub input_scaling: f64,
    /// The penalty on the readout's squared weights; 0.001 by default.
    pub ridge: f64,
    /// The first rows, which settle the state and are not trained on; 100 by default.
    pub warmup_steps: usize,
    /// How many rows ahead to predict; 1 by default.
    pub horizon_steps: usize,
    /// Draws the weights.
    pub seed: u64,
}

impl Default for EchoStateSettings {
    fn default() -> Self {
        Self {
            units: 300,
            connectivity: 0.1,
            spectral_radius: 0.9,
            leak_rate: 0.1,
            input_scaling: 0.1,
            ridge: 1e-3,
            warmup_steps: 100,
            horizon_steps: 1,
            seed: 0,
        }
    }
}

impl EchoStateSettings {
    fn check(&self) -> Result<(), InputError> {
        check_count("the number of units", self.units, 10_000, "from 1 to 10,000")?;
        check_count("the horizon", self.horizon_steps, usize::MAX, "at least one step")?;
        for (name, value) in
            [("the connectivity", self.connectivity), ("the leak rate", self.leak_rate)]
        {
            InputError::check(name, value, value > 0.0 && value <= 1.0, "above 0 and at most 1")?;
        }
        for (name, value) in [
            ("the spectral radius", self.spectral_radius),
            ("the input scaling", self.input_scaling),
        ] {
            InputError::check(name, value, value > 0.0 && value <= 1e6, "above 0 and at most 1e6")?;
        }
        InputError::check_positive("the ridge", self.ridge).map(drop)
    }
}

/// A leaky echo-state network with a ridge readout, for evenly sampled series of any kind:
/// `r ← (1 − a) r + a tanh(W r + W_in x + b)` and `ŷ = W_out r + w`.
///
/// `W` has normal entries on randomly chosen wrapped diagonals, so its product reads memory in
/// order. Fitting keeps only sums of products, whatever the length of the series. For flights,
/// [`Forecaster`](crate::Forecaster) needs no tuning and gives intervals.
///
/// ```
/// use cphy_reservoir::{EchoState, EchoStateSettings, Series};
///
/// let rows: Vec<[f64; 1]> = (0..1000).map(|row| [(0.1 * f64::from(row)).sin()]).collect();
/// let settings = EchoStateSettings { horizon_steps: 10, ..Default::default() };
/// let network = EchoState::fit(&Series::even(1.0, &rows[..700])?, &settings)?;
/// let predicted = network.predict(&Series::even(1.0, &rows)?)?;
/// assert!((predicted[900] - rows[910][0]).abs() < 0.01);
/// # Ok::<(), cphy_reservoir::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct EchoState {
    network: Network,
    readout: Affine,
    step_s: f64,
}

impl EchoState {
    /// Draws the weights, scales them to `series`, and fits the readout.
    ///
    /// # Errors
    /// [`Error::Input`] for a setting out of range, [`Error::TooShort`], [`Error::UnevenStep`] or
    /// [`Error::Readout`].
    pub fn fit(series: &Series, settings: &EchoStateSettings) -> Result<Self, Error> {
        settings.check()?;
        let step_s =
            series.training_step_s(settings.warmup_steps.saturating_add(settings.horizon_steps))?;
        let network = Network::new(series, settings);
        let mut ridge = Ridge::new(settings.units, series.channels());
        let mut run = Run::new(&network);
        for (step, (row, target)) in series.pairs(settings.horizon_steps).enumerate() {
            let state = run.step(row);
            if step >= settings.warmup_steps {
                ridge.add(state, target);
            }
        }
        Ok(Self { readout: ridge.solve(settings.ridge)?, network, step_s })
    }

    /// Runs from a zero state through `series`, and gives the prediction made at each row, laid out
    /// row after row.
    ///
    /// # Errors
    /// [`Error::Input`] or [`Error::UnevenStep`] unless the channels and step are those of the fit.
    pub fn predict(&self, series: &Series) -> Result<Vec<f64>, Error> {
        series.check_suits(self.network.channels, self.step_s)?;
        let mut run = Run::new(&self.network);
        Ok(series.map_rows(|row, predicted| self.readout.apply(run.step(row), predicted)))
    }

    /// The entries `(row, column, value)` of `[W | W_in | b]` that are not zero.
    pub fn weights(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let Network { units, channels, offsets, recurrent, input, .. } = &self.network;
        (0..*units).flat_map(move |unit| {
            let (block, lane) = (unit / BLOCK, unit % BLOCK);
            let from_units = offsets.iter().zip(&recurrent[block * offsets.len()..]);
            let from_inputs = (*units..=units + channels).zip(&input[block * (channels + 1)..]);
            from_units
                .map(move |(offset, weights)| (unit, (unit + offset) % units, weights[lane].into()))
                .chain(from_inputs.map(move |(column, weights)| (unit, column, weights[lane])))
        })
    }
}

#[derive(Debug, Clone)]
struct Network {
    units: usize,
    channels: usize,
    leak_rate: f64,
    /// Unit `i` is fed by the units `i + offset`, wrapped around.
    offsets: Vec<usize>,
    /// For each block of units, the weights of each offset. Random numbers need no more than `f32`,
    /// which halves the memory read.
    recurrent: Vec<[f32; BLOCK]>,
    /// For each block of units, the weights of each channel and then the biases.
    input: Vec<[f64; BLOCK]>,
}

impl Network {
    fn new(series: &Series, settings: &EchoStateSettings) -> Self {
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

struct Run<'a> {
    network: &'a Network,
    level: Level,
    state: Vec<f64>,
    next: Vec<[f64; BLOCK]>,
}

impl<'a> Run<'a> {
    fn new(network: &'a Network) -> Self {
        let state = vec![0.0; 2 * network.units + BLOCK];
        let next = vec![[0.0; BLOCK]; network.units.div_ceil(BLOCK)];
        Self { network, level: Level::new(), state, next }
    }

    fn step(&mut self, row: &[f64]) -> &[f64] {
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
