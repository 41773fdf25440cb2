#![doc = include_str!("../README.md")]

mod airspace;
mod analysis;
mod classifier;
mod error;
mod evaluation;
mod explanation;
mod inputs;
mod missions;
mod model;
mod network;
mod preprocessing;
mod random;
mod training_set;
pub mod vehicle;

pub use airspace::{AirspaceModel, AirspaceSettings, ConstantVelocityPredictor, HORIZONS_S};
pub use analysis::{Analysis, AssessedSecond, IntentStep};
pub use classifier::{Classifier, ClassifierSettings, NoveltyScore};
pub use cphy_nn::{Observer, Progress, TrainSettings};
pub use error::Error;
pub use evaluation::{BoxScores, IntentEvaluation, IntentEvaluationSettings, IntentScores};
pub use explanation::{
    CueEffect, IntentExplanation, IntentExplanationSettings, MotionChannel, MotionEffect,
};
pub use inputs::{Cue, Features, Inputs};
pub use missions::{Airframe, Mission, MissionFlight, SensorPreset};
pub use model::{IntentModel, IntentSettings};
pub use network::{Encoder, NetworkSettings};
pub use training_set::{Example, LabelledFlight, TrainingSet, TrainingSetSettings};
