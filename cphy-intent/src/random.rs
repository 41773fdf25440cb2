//! The draws that the mission generator and the training set make.

use std::f64::consts::TAU;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub(crate) struct Random(pub Xoshiro256PlusPlus);

impl Random {
    /// The generator of item `index`, so that items can be made in any order.
    pub fn new(seed: u64, index: u64) -> Self {
        let scrambled = Xoshiro256PlusPlus::seed_from_u64(seed).next_u64();
        Self(Xoshiro256PlusPlus::seed_from_u64(scrambled.wrapping_add(index)))
    }

    pub fn seed(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.random::<f64>()
    }

    /// Uniform in the logarithm, for a size that may lie anywhere across decades.
    pub fn scale(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }

    pub fn count(&mut self, low: usize, high: usize) -> usize {
        self.0.random_range(low..=high)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())]
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn sign(&mut self) -> f64 {
        self.pick(&[-1.0, 1.0])
    }

    pub fn angle(&mut self) -> f64 {
        self.between(0.0, TAU)
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// The next value of a process with unit variance that forgets `old` at the rate `fading`.
    pub fn drift(&mut self, old: f64, fading: f64) -> f64 {
        let kept = (-fading).exp();
        kept * old + (1.0 - kept * kept).sqrt() * self.normal()
    }
}
