//! Reservoirs that turn with the flight, and their readouts.
//!
//! A unit holds a vector with one entry for each channel. Weights are scalars and the activation
//! changes only a vector's length, so rotating the input rotates every unit and the output alike.

use nalgebra::{SMatrix, SVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::motion::Motion;
use crate::vector::lag_fraction;

/// The entries of a state: the velocity and the acceleration, and then the units.
const SIZE: usize = 16;
const INPUTS: usize = 2;
/// The mixture has a reservoir for each input scaling and slowest leak, and two ridges for each.
const SCALINGS: [f64; 2] = [0.3, 2.0];
const SLOWEST_LEAKS_S: [f64; 2] = [6.0, 30.0];
const RIDGES: [f64; 2] = [0.05, 2.0];
pub(super) const RESERVOIRS: usize = 4;
pub(super) const READOUTS: usize = RESERVOIRS * 2;
/// How many times faster the fastest unit leaks than the slowest.
const LEAK_RANGE: f64 = 8.0;
const RECURRENT_GAIN: f64 = 0.9;
/// A readout is solved again after this many lessons.
const LESSONS_A_SOLVE: u32 = 6;

/// One channel's entry of each input and unit.
pub(super) type State = SVector<f64, SIZE>;
type Square = SMatrix<f64, SIZE, SIZE>;

/// `τᵢ ṙᵢ = σ(Σⱼ Wᵢⱼ rⱼ) − rᵢ` with `σ(z) = z / √(1 + ‖z‖²)`, driven by the drone's motion.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Reservoir {
    weights: Square,
    scaling: f64,
    leaks_s: State,
    /// The leak of each unit over `step_s`, kept because most steps are alike.
    leaks: State,
    step_s: f64,
    drives: Vec<State>,
    pub states: Vec<State>,
}

impl Reservoir {
    pub fn mixture(channels: usize, seed: u64) -> [Self; RESERVOIRS] {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let recurrent = RECURRENT_GAIN * (3.0 / (SIZE - INPUTS) as f64).sqrt();
        std::array::from_fn(|index| Self {
            weights: Square::from_fn(|_, from| {
                random.random_range(-1.0..1.0) * if from < INPUTS { 1.0 } else { recurrent }
            }),
            scaling: SCALINGS[index % 2],
            leaks_s: State::from_fn(|unit, _| {
                SLOWEST_LEAKS_S[index / 2] * LEAK_RANGE.powf(unit as f64 / (SIZE - 1) as f64 - 1.0)
            }),
            leaks: State::zeros(),
            step_s: 0.0,
            drives: vec![State::zeros(); channels],
            states: vec![State::zeros(); channels],
        })
    }

    pub fn restart(&mut self) {
        self.states.fill(State::zeros());
    }

    pub fn update(&mut self, step_s: f64, motion: &Motion) {
        if (step_s - self.step_s).abs() > 1e-6 * step_s {
            self.step_s = step_s;
            self.leaks = self.leaks_s.map(|leak_s| lag_fraction(step_s, leak_s));
        }
        // States are kept in units of the typical speed, so the scaling acts only within σ.
        let speed = motion.typical_speed() + super::TINY;
        let mut square_lengths = State::zeros();
        for (channel, (state, drive)) in self.states.iter_mut().zip(&mut self.drives).enumerate() {
            state[0] = motion.velocity[channel] / speed;
            state[1] = motion.acceleration[channel] / speed;
            *drive = self.weights * *state;
            square_lengths += drive.component_mul(drive);
        }
        let shrink =
            square_lengths.map(|square| (1.0 + self.scaling.powi(2) * square).sqrt().recip());
        self.leaks.rows_mut(0, INPUTS).fill(0.0);
        for (state, drive) in self.states.iter_mut().zip(&self.drives) {
            *state += (drive.component_mul(&shrink) - *state).component_mul(&self.leaks);
        }
    }
}

/// Ridge regressions from one reservoir's states, with the same weights for every channel.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Readouts {
    gram: Square,
    moment: State,
    unsolved: u32,
    pub weights: [State; 2],
}

impl Readouts {
    /// Fades the earlier lessons to `kept` of their weight, and adds one target for each channel.
    pub fn learn(&mut self, states: &[State], targets: &[f64], weight: f64, mut kept: f64) {
        for (state, &target) in states.iter().zip(targets) {
            for (column, &entry) in self.gram.data.0.iter_mut().zip(state) {
                for (sum, other) in column.iter_mut().zip(&state.data.0[0]) {
                    *sum = kept * *sum + weight * entry * other;
                }
            }
            self.moment = self.moment * kept + state * (weight * target);
            kept = 1.0;
        }
        self.unsolved = self.unsolved.saturating_add(1);
        if self.unsolved >= LESSONS_A_SOLVE {
            self.unsolved = 0;
            for (weights, ridge) in self.weights.iter_mut().zip(RIDGES) {
                let factor = (self.gram + Square::from_diagonal_element(ridge)).cholesky();
                *weights = factor.map_or_else(State::zeros, |factor| factor.solve(&self.moment));
            }
        }
    }
}
