//! The crates joined up: [`analyze_log`] for recorded flights, the [`Monitor`] for live reports,
//! and a [`ReplayPage`] of either for a browser.

mod analysis;
mod demo;
mod error;
mod folder;
mod forecasts;
mod log;
mod manifest;
mod monitor;
mod placement;
mod report;
mod report_lines;
mod text;
mod vehicle;

pub use analysis::{FlightAnalysis, FlightStep, analyze_flight};
pub use demo::Demo;
pub use error::{Error, LineFault};
pub use folder::{LabelledFolder, read_labelled_folder};
pub use log::{LogAnalysis, LogAnalysisSettings, analyze_log};
pub use monitor::{Monitor, MonitorSettings, MonitoredTrack, Situation, Stages};
pub use placement::Placement;
pub use report::{ReplayPage, scores_page};
pub use report_lines::ReportLines;
pub use text::read_settings;
pub use vehicle::{read_vehicle_logs, vehicle_log};
