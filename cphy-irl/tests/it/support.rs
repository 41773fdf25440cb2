use cphy_control::{ContinuousSystem, Manoeuvre, Quadrotor};
use cphy_irl::{Demonstration, RewardWeights, spectral_distance};
use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub type Matrix = DMatrix<f64>;

pub fn hover() -> ContinuousSystem {
    Quadrotor::default().hover_model().unwrap()
}

/// ‖Q̂ − Q‖₂ and ‖R̂ − R‖₂.
pub fn errors(found: &RewardWeights, truth: &RewardWeights) -> [f64; 2] {
    [(&found.q, &truth.q), (&found.r, &truth.r)].map(|(a, b)| spectral_distance(a, b).unwrap())
}

pub fn rewarded(flight: Demonstration, weights: &RewardWeights) -> Demonstration {
    let rewards = weights.rewards(&flight).unwrap();
    flight.with_rewards(rewards).unwrap()
}

pub fn unrewarded(flight: &Demonstration) -> Demonstration {
    Demonstration::new(flight.errors().clone(), flight.inputs().clone()).unwrap()
}

/// A simulated flight with its reward values.
pub fn flown(manoeuvre: Manoeuvre, weights: &RewardWeights) -> Demonstration {
    let flight = manoeuvre.fly(&Quadrotor::default(), &weights.regulator(&hover()).unwrap().gain);
    rewarded(Demonstration::from_simulation(&flight.unwrap()).unwrap(), weights)
}

pub struct Draw(Xoshiro256PlusPlus);

impl Draw {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn normal(&mut self, rows: usize, columns: usize) -> Matrix {
        Matrix::from_fn(rows, columns, |_, _| self.0.sample(StandardNormal))
    }

    /// ½ GᵀG for a standard normal G of `rank` rows.
    pub fn gram(&mut self, rank: usize, size: usize) -> Matrix {
        let root = self.normal(rank, size);
        root.tr_mul(&root) / 2.0
    }

    /// The paper's weights that are not diagonal.
    pub fn full_weights(&mut self) -> RewardWeights {
        RewardWeights { q: self.gram(6, 6), r: Matrix::identity(3, 3) * 10.0 }
    }

    /// Independent errors, with their optimal inputs and reward values.
    pub fn rich(
        &mut self,
        system: &ContinuousSystem,
        weights: &RewardWeights,
        samples: usize,
    ) -> Demonstration {
        let errors = self.normal(system.states(), samples);
        let inputs = weights.regulator(system).unwrap().gain * &errors;
        rewarded(Demonstration::new(errors, inputs).unwrap(), weights)
    }

    /// Adds noise of `share` of their deviation to the errors, the inputs and the reward values.
    pub fn noisy(&mut self, flight: &Demonstration, share: f64) -> Demonstration {
        let mut noisy = |clean: &Matrix| {
            clean + self.normal(clean.nrows(), clean.ncols()) * (share * clean.variance().sqrt())
        };
        let rewards =
            noisy(&Matrix::from_row_slice(1, flight.samples(), flight.rewards().unwrap()));
        let flight = Demonstration::new(noisy(flight.errors()), noisy(flight.inputs())).unwrap();
        flight.with_rewards(rewards.data.into()).unwrap()
    }
}
