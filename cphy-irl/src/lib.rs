#![doc = include_str!("../README.md")]

mod demonstration;
mod direct;
mod error;
mod iterative;
mod norms;
mod report;
mod symmetric;
mod triangular;
mod verdict;
mod weights;

pub use cphy_control;
pub use demonstration::Demonstration;
pub use direct::{Certainty, InferredReward, InferredRewardSettings, Structure, WeightEstimate};
pub use error::Error;
pub use iterative::{Algorithm, Convergence, Iterate, IteratedReward, IteratedRewardSettings};
pub use norms::{rmssne, spectral_distance};
pub use report::{AxisReward, AxisWeights, RewardReport, RewardReportSettings, reward_report};
pub use verdict::{FlightScore, RewardMonitor, RewardMonitorSettings, Verdict};
pub use weights::{Entry, RewardWeights};
