#![doc = include_str!("../README.md")]

mod assignment;
mod error;
mod filter;
mod imm;
mod linalg;
mod motion;
mod scores;
mod sensor;
mod simd;
mod simulation;
mod tracker;

pub use cphy_core::{Estimate, Measurement, Report};
pub use error::Error;
pub use filter::{Filter, Gaussian, Innovation, Kalman, Unscented, smooth};
pub use imm::{CustomMotion, Imm, ImmSettings, ImmState, Mode, Switching};
pub use linalg::{Matrix, Vector};
pub use motion::{ConstantAcceleration, ConstantVelocity, CoordinatedTurn, Hover, MotionModel};
pub use scores::{Scorer, SetDistance, TrackingScores};
pub use sensor::{
    Camera, DirectionFinder, Pose, PositionSensor, Radar, RadarNoise, SensorModel, WithRangeRate,
};
pub use simulation::{Arrival, RadarSimulation, Scenario, SimulatedSensor, Target};
pub use tracker::{
    Association, Counts, Sensor, SensorKind, Track, TrackId, Tracker, TrackerSettings,
};
