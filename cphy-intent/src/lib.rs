#![doc = include_str!("../README.md")]

mod airspace;
mod analysis;
mod classifier;
mod error;
mod evaluation;
mod inputs;
mod missions;
mod model;
mod network;
mod preprocessing;
mod random;
mod training_set;
pub mod vehicle;

pub use airspace::{AirspaceModel, AirspaceSettings, ConstantVelocity, HORIZONS_S};
pub use analysis::{Analysis, Assessment, Step};
pub use classifier::{Classifier, ClassifierSettings, NoveltyScore};
pub use cphy_nn::{Observer, Progress, TrainSettings};
pub use error::Error;
pub use evaluation::{BoxScores, Evaluation, EvaluationSettings, Scores};
pub use inputs::{Features, Inputs};
pub use missions::{Airframe, Mission, Sensor, SimulatedFlight};
pub use model::{IntentModel, IntentSettings};
pub use network::{Encoder, NetworkSettings};
pub use training_set::{DataSettings, Example, LabelledFlight, TrainingSet};
