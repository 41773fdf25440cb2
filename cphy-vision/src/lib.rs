#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "agent")]
pub mod agent;
mod annotation;
mod architecture;
mod camera;
mod classes;
mod dataset;
mod detector;
mod error;
mod evaluation;
mod explanation;
mod files;
mod hardware;
mod picture;
mod threat;
mod training;

pub use architecture::Architecture;
pub use camera::CameraModel;
pub use classes::{Class, Role};
pub use cphy_core::{Detection, Frame, ObjectDetector, Payload, PixelBox};
pub use cphy_nn::{
    Activation, Observer, Optimiser, Precision, Progress, StopReason, TrainSettings,
};
pub use dataset::{Dataset, Label, LabelledImage};
pub use detector::{DetectSettings, Detector};
pub use error::Error;
pub use evaluation::{DetectionScores, DetectorEvaluation, Outcome, ScoresOfClass, ScoresOfSize};
pub use explanation::Explanation;
pub use files::{DetectionReport, ImageDetections, TrainingReport, train_detector};
pub use hardware::Hardware;
pub use image;
pub use picture::Picture;
pub use threat::{Advice, Observation, ThreatAssessment, ThreatReason, ThreatSettings};
pub use training::{AugmentationSettings, FitSettings, Fitted};
