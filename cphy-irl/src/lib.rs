#![doc = include_str!("../README.md")]

mod demonstration;
mod direct;
mod error;
mod iterative;
mod report;
mod symmetric;
mod verdict;
mod weights;

pub use cphy_control;
pub use demonstration::Demonstration;
pub use direct::{Certainty, InferenceSettings, InferredReward, Structure, WeightEstimate};
pub use error::Error;
pub use iterative::{
    Algorithm, History, Iterate, IterationSettings, StopReason, rmssne, spectral_distance,
};
pub use report::{AxisReward, AxisWeights, RewardReport, RewardReportSettings, reward_report};
pub use verdict::{FlightScore, RewardMonitor, RewardMonitorSettings, Verdict};
pub use weights::{Entry, Weights};
