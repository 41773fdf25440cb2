//! What kind of aircraft flew, from its track or from its log.
//!
//! [`AirframeModel`] tells a multirotor from a fixed wing by the track alone, and comes trained:
//!
//! ```
//! use cphy_core::{Sample, Trajectory};
//! use cphy_intent::Airframe;
//! use cphy_intent::vehicle::AirframeModel;
//!
//! // Two minutes on a circle of 150 m at 24 m/s.
//! let orbit = (0..120).map(f64::from).map(|time_s| {
//!     let (north, east) = (0.16 * time_s).sin_cos();
//!     Sample::new(time_s, [150.0 * east, 150.0 * north, 80.0])
//! });
//! let estimate = AirframeModel::embedded().classify(&Trajectory::new(orbit.collect())?)?;
//! assert_eq!(estimate.airframe, Airframe::FixedWing);
//! # Ok::<(), cphy_intent::Error>(())
//! ```
//!
//! [`VehicleModel`] is the LSTM of "Predicting UAV Type: An Exploration of Sampling and Data
//! Augmentation for Time LogSeries Classification". It learns any types from your own [`VehicleLog`]s, and
//! [`VehicleModel::fit_and_score`] runs the whole method:
//!
//! ```
//! use cphy_intent::vehicle::{LogSeries, Sampling, VehicleLog, VehicleModel, VehicleSettings};
//!
//! let log = |name: String, label: &str, throttle: f64| {
//!     let throttle = LogSeries::new((0..60).map(|second| (f64::from(second), throttle)));
//!     VehicleLog { name, label: Some(label.into()), series: [("throttle".into(), throttle)].into() }
//! };
//! let light = (0..4).map(|i| log(format!("q{i}"), "quadrotor", 0.40 + 0.01 * f64::from(i)));
//! let heavy = (0..4).map(|i| log(format!("h{i}"), "hexarotor", 0.60 + 0.01 * f64::from(i)));
//! let logs: Vec<VehicleLog> = light.chain(heavy).collect();
//!
//! let settings = VehicleSettings { sampling: Sampling::average(10), ..Default::default() };
//! let (model, report) = VehicleModel::fit_and_score(&logs, &settings, &|_done, _total| {})?;
//! assert_eq!(report.cross_validation.macro_f1, 1.0);
//! assert_eq!(model.classify(&log("new".into(), "", 0.59))?.label, "hexarotor");
//! # Ok::<(), cphy_intent::Error>(())
//! ```

mod airframe;
mod augmentation;
mod features;
mod folds;
mod imbalance;
mod log;
mod model;
mod network;
mod report;
mod sampling;

pub use self::airframe::{AirframeEstimate, AirframeFlight, AirframeModel, AirframeSettings};
pub use self::augmentation::Augmentation;
pub use self::features::{Coverage, FeatureSettings, SubsetScore};
pub use self::folds::{CrossValidation, cross_validate};
pub use self::imbalance::Rebalancing;
pub use self::log::{LogSeries, VehicleLog};
pub use self::model::{VehicleEstimate, VehicleModel, VehicleSettings};
pub use self::report::{LeftOut, Omission, VehicleReport};
pub use self::sampling::Sampling;
