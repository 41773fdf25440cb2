use std::path::PathBuf;

use cphy_control::nalgebra::{DMatrix, DVector};
use cphy_control::{DiscreteSystem, Run};
use proptest::test_runner::{Config, RngSeed};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub type Matrix = DMatrix<f64>;

pub fn data_path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CPHY_DATA").expect("CPHY_DATA names the data folder"))
        .join(name)
}

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The relative Frobenius error, or the absolute one if zero is expected.
pub fn error(found: &Matrix, expected: &Matrix) -> f64 {
    (found - expected).norm() / if expected.norm() > 0.0 { expected.norm() } else { 1.0 }
}

pub fn rows<const COLUMNS: usize>(rows: &[[f64; COLUMNS]]) -> Matrix {
    Matrix::from_row_slice(rows.len(), COLUMNS, rows.as_flattened())
}

pub fn block_diagonal(first: &Matrix, second: &Matrix) -> Matrix {
    let mut both =
        first.clone().resize(first.nrows() + second.nrows(), first.ncols() + second.ncols(), 0.0);
    both.view_mut(first.shape(), second.shape()).copy_from(second);
    both
}

pub fn simulate(system: &DiscreteSystem, inputs: &Matrix) -> Matrix {
    let mut states = Matrix::zeros(system.states(), inputs.ncols() + 1);
    for (step, input) in inputs.column_iter().enumerate() {
        let next = system.a() * states.column(step) + system.b() * input;
        states.set_column(step + 1, &next);
    }
    states
}

pub struct Draw(Xoshiro256PlusPlus);

impl Draw {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn normal(&mut self, rows: usize, columns: usize) -> Matrix {
        Matrix::from_fn(rows, columns, |_, _| self.0.sample(StandardNormal))
    }

    /// A matrix whose eigenvalues roughly fill the unit disc.
    pub fn dynamics(&mut self, size: usize) -> Matrix {
        self.normal(size, size) / (size as f64).sqrt()
    }

    pub fn definite(&mut self, size: usize) -> Matrix {
        let root = self.dynamics(size);
        root.tr_mul(&root) + Matrix::identity(size, size) * 0.1
    }

    pub fn orthogonal(&mut self, size: usize) -> Matrix {
        self.normal(size, size).qr().q()
    }

    /// A diagonal change of units of up to `decades` powers of ten each way, and its inverse.
    pub fn units(&mut self, size: usize, decades: f64) -> (Matrix, Matrix) {
        let units =
            DVector::from_fn(size, |_, _| 10f64.powf(self.0.random_range(-decades..decades)));
        (Matrix::from_diagonal(&units), Matrix::from_diagonal(&units.map(f64::recip)))
    }

    /// An integer matrix and its integer inverse: a change of basis that rounds nothing.
    pub fn unimodular(&mut self, size: usize) -> (Matrix, Matrix) {
        let identity = Matrix::identity(size, size);
        let mut entry =
            |row, column| if row > column { self.0.random_range(-1..=1).into() } else { 0.0 };
        let mut lower = || Matrix::from_fn(size, size, &mut entry) + &identity;
        let basis = lower() * lower().transpose();
        let inverse = basis.clone().try_inverse().unwrap().map(f64::round);
        assert_eq!(&basis * &inverse, identity);
        (basis, inverse)
    }

    /// A system whose slowest pole has the size 0.95.
    pub fn stable_system(&mut self, states: usize, inputs: usize) -> DiscreteSystem {
        let any = DiscreteSystem::new(self.dynamics(states), self.normal(states, inputs)).unwrap();
        let radius = any.poles().unwrap()[0].norm();
        DiscreteSystem::new(any.a() * (0.95 / radius), any.b().clone()).unwrap()
    }

    /// The paper's noise: a tenth of the states' deviation, and a hundredth of the inputs'.
    pub fn noisy_run(&mut self, states: &Matrix, inputs: &Matrix) -> Run {
        let mut noisy = |clean: &Matrix, share: f64| {
            clean + self.normal(clean.nrows(), clean.ncols()) * (share * clean.variance().sqrt())
        };
        Run::new(noisy(states, 0.1), noisy(inputs, 0.01)).unwrap()
    }
}
