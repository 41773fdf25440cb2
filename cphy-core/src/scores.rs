//! Scores for classifiers and regressors.

mod classification;
mod probability;
mod regression;

pub use classification::{ClassScores, ConfusionMatrix};
pub use probability::{Reliability, ReliabilityBin, auroc};
pub use regression::RegressionScores;
