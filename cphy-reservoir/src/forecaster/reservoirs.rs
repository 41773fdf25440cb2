//! Leaky reservoirs that turn with the flight.
//!
//! A unit holds a vector with one entry for each channel. Weights are scalars and the activation
//! changes only a vector's length, so rotating the input rotates every unit and the output alike.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::TINY;
use super::motion::Motion;
use crate::lanes::{Lane, lag_fraction, load, splat};
use crate::saved::Tape;

/// The entries of a state: the velocity and the acceleration, and then the units.
pub(super) const SIZE: usize = 16;
const INPUTS: usize = 2;
/// There is a reservoir for each input scaling and slowest leak.
pub(super) const RESERVOIRS: usize = 4;
const SCALINGS: [f64; RESERVOIRS] = [0.3, 2.0, 0.3, 2.0];
const SLOWEST_LEAKS_S: [f64; RESERVOIRS] = [6.0, 6.0, 30.0, 30.0];
/// How many times faster the fastest unit leaks than the slowest.
const LEAK_RANGE: f64 = 8.0;
const RECURRENT_GAIN: f64 = 0.9;
/// A lane holds two entries of every reservoir, so the inputs fill the first.
const LANES: usize = SIZE / 2;

/// One number for each entry of each reservoir.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct State([Lane; LANES]);

impl State {
    /// One entry of every reservoir.
    #[inline(always)]
    pub fn entry<S: Simd>(&self, simd: S, entry: usize) -> f64x4<S> {
        f64x4::load_array_ref(simd, &self.0.as_flattened().as_chunks().0[entry])
    }

    /// The same, twice over.
    #[inline(always)]
    pub fn doubled<S: Simd>(&self, simd: S, entry: usize) -> f64x8<S> {
        self.entry(simd, entry).combine(self.entry(simd, entry))
    }

    fn set(&mut self, entry: usize, reservoir: usize, value: f64) {
        self.0.as_flattened_mut()[entry * RESERVOIRS + reservoir] = value;
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        tape.finite(self.0.as_flattened_mut());
    }
}

/// `τᵢ ṙᵢ = σ(Σⱼ Wᵢⱼ rⱼ) − rᵢ` with `σ(z) = z / √(1 + ‖z‖²)`, driven by the drone's motion.
#[derive(Debug, Clone)]
pub(super) struct Reservoirs {
    /// The weights from each entry.
    weights: Vec<State>,
    leak_rates_per_s: State,
    /// The leak of each unit over `step_s`, kept because most steps are alike.
    leaks: State,
    step_s: f64,
    /// Work space.
    drives: Vec<State>,
    /// For each channel.
    pub states: Vec<State>,
}

impl Reservoirs {
    pub fn new(channels: usize, seed: u64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let recurrent = RECURRENT_GAIN * (3.0 / (SIZE - INPUTS) as f64).sqrt();
        let (mut weights, mut leak_rates_per_s) = (vec![State::default(); SIZE], State::default());
        for (reservoir, slowest_s) in SLOWEST_LEAKS_S.into_iter().enumerate() {
            for (entry, weights) in weights.iter_mut().enumerate() {
                let size = if entry < INPUTS { 1.0 } else { recurrent };
                (0..SIZE).for_each(|to| {
                    weights.set(to, reservoir, size * random.random_range(-1.0..1.0))
                });
                let faster = LEAK_RANGE.powf(1.0 - entry as f64 / (SIZE - 1) as f64);
                leak_rates_per_s.set(entry, reservoir, faster / slowest_s);
            }
        }
        let (leaks, states) = (State::default(), vec![State::default(); channels]);
        Self { weights, leak_rates_per_s, leaks, step_s: 0.0, drives: states.clone(), states }
    }

    pub fn restart(&mut self) {
        self.states.fill(State::default());
    }

    #[inline(always)]
    pub fn update(&mut self, simd: impl Simd, step_s: f64, motion: &Motion) {
        if (step_s - self.step_s).abs() > 1e-6 * step_s {
            self.step_s = step_s;
            for (leaks, rates) in self.leaks.0.iter_mut().zip(&self.leak_rates_per_s.0) {
                *leaks = lag_fraction(load(simd, rates) * step_s).to_array();
            }
        }
        // States are kept in units of the typical speed, so the scaling acts only within σ.
        let per_speed = (motion.typical_speed() + TINY).recip();
        let mut square_lengths = [splat(simd, 0.0); LANES];
        for ((state, drives), axis) in
            self.states.iter_mut().zip(&mut self.drives).zip(&motion.axes)
        {
            let inputs =
                f64x4::splat(simd, axis.velocity).combine(f64x4::splat(simd, axis.acceleration));
            state.0[0] = (inputs * per_speed).to_array();
            let mut sums = [splat(simd, 0.0); LANES];
            // The inputs come last, as they are the last to be known.
            for (entry, weights) in self.weights[..SIZE].iter().enumerate().rev() {
                let source = state.doubled(simd, entry);
                for (sum, weights) in sums.iter_mut().zip(&weights.0).skip(1) {
                    *sum = source.mul_add(load(simd, weights), *sum);
                }
            }
            for lane in 1..LANES {
                drives.0[lane] = sums[lane].to_array();
                square_lengths[lane] = sums[lane].mul_add(sums[lane], square_lengths[lane]);
            }
        }
        let scalings = f64x4::load_array_ref(simd, &SCALINGS);
        let squared_scalings = (scalings * scalings).combine(scalings * scalings);
        for (lane, square_lengths) in square_lengths.into_iter().enumerate().skip(1) {
            let shrink = splat(simd, 1.0) / square_lengths.mul_add(squared_scalings, 1.0).sqrt();
            let leaks = load(simd, &self.leaks.0[lane]);
            for (state, drives) in self.states.iter_mut().zip(&self.drives) {
                let units = load(simd, &state.0[lane]);
                let change = load(simd, &drives.0[lane]).mul_sub(shrink, units);
                state.0[lane] = change.mul_add(leaks, units).to_array();
            }
        }
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        tape.each_not_negative([&mut self.step_s]);
        let all = self.weights.iter_mut().chain([&mut self.leaks]).chain(&mut self.states);
        all.for_each(|numbers| numbers.exchange(tape));
    }
}
