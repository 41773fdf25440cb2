#![doc = include_str!("../README.md")]

mod check;
mod controllability;
mod cost;
mod dense;
mod discretise;
mod dmdc;
mod domain;
mod error;
mod identify;
mod lyapunov;
mod manoeuvre;
mod online;
mod predictor;
mod quadrotor;
mod regression;
mod riccati;
pub mod rows;
mod saved;
mod smith;
mod system;
mod telemetry;
mod tracking;

pub use cost::Cost;
pub use dmdc::{Dmdc, DmdcSettings, Estimator, Run};
pub use domain::{Continuous, Discrete, TimeDomain};
pub use error::{Error, Obstacle};
pub use identify::{Identification, IdentifySettings, identify};
pub use lyapunov::{continuous_lyapunov, discrete_lyapunov};
pub use manoeuvre::{Manoeuvre, ManoeuvreFlight};
pub use nalgebra;
pub use online::OnlineDmdc;
pub use predictor::{DmdLqr, DmdLqrSettings};
pub use quadrotor::{Quadrotor, QuadrotorInput, TiltConvention};
pub use regression::{LeastSquares, Rank, Regression, Richness};
pub use riccati::RiccatiSolution;
pub use system::{ContinuousSystem, DiscreteSystem, LinearSystem, Sizes};
pub use telemetry::Telemetry;
pub use tracking::Rollout;

/// An eigenvalue: per second in continuous time, and a factor per step in discrete time.
pub type Pole = nalgebra::Complex<f64>;
