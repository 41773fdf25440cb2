#![doc = include_str!("../README.md")]

mod error;
mod filter;
mod linalg;
mod motion;
mod sensor;
mod simulation;

pub use error::Error;
pub use filter::{Filter, Gaussian, Innovation, Kalman};
pub use linalg::{Matrix, Vector};
pub use motion::{ConstantVelocity, MotionModel};
pub use sensor::{Pose, PositionSensor, Radar, RadarNoise, SensorModel};
pub use simulation::RadarSimulation;
