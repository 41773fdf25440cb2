#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod alert;
mod error;
mod footprint;
mod futures;
pub mod grid;
mod separation;
mod site;
mod sweep;
mod track;
mod watch;
mod zone;

pub use alert::{AlertLevel, AlertReason, AlertSettings};
pub use error::Error;
pub use futures::MotionSettings;
pub use separation::{
    ClosestApproach, Encounter, SeparationAlerts, SeparationSettings, SeparationWatch,
};
pub use site::Site;
pub use track::WatchedTrack;
pub use watch::{ZoneAlerts, ZoneEntry, ZoneSettings, ZoneWatch};
pub use zone::{Assumption, LocalZone};
