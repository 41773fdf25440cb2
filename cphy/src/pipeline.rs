//! The crates joined up: [`analyze`] for a recorded flight, the [`Monitor`] for live reports, and
//! their [`Replay`] as a web page.

mod analysis;
mod demo;
mod error;
mod folder;
mod forecasts;
mod monitor;
mod report;
mod vehicle;

pub use analysis::{FlightAnalysis, Step, analyze, site_of};
pub use demo::Demo;
pub use error::Error;
pub use folder::{LabelledFolder, read_labelled_folder};
pub use monitor::{Monitor, MonitorSettings, MonitoredTrack, Situation, Stages};
pub use report::{Replay, scores_page};
pub use vehicle::{read_vehicle_logs, vehicle_log};
