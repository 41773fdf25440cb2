use std::path::PathBuf;

/// Why a step of the pipeline failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or an input is out of range.
    #[error(transparent)]
    Invalid(#[from] cphy_core::Error),
    /// The intent model failed.
    #[error(transparent)]
    Intent(#[from] cphy_intent::Error),
    /// The tracker refused a setting or a report.
    #[error(transparent)]
    Track(#[from] cphy_track::Error),
    /// A zone, an alert setting or a forecast is out of range.
    #[error(transparent)]
    Conflict(#[from] cphy_conflict::Error),
    /// The reservoir refused a position.
    #[error(transparent)]
    Forecast(#[from] cphy_reservoir::Error),
    /// There are zones, but nothing says where on earth the tracks are.
    #[error("the tracks have no latitude and longitude, and no origin places them")]
    Unplaced,
    /// A file of settings could not be read.
    #[error("cannot read settings from {path:?}")]
    Settings {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: std::io::Error,
    },
    /// A line is no usable report. Later lines can still be read.
    #[error("line {number}: {fault}")]
    Line {
        /// Counted from 1.
        number: u64,
        /// What is wrong with it.
        fault: LineFault,
    },
    /// The stream of reports broke.
    #[error("cannot read the reports")]
    Feed(#[source] std::io::Error),
    /// A replaceable stage failed.
    #[error(transparent)]
    Stage(#[from] cphy_core::StageError),
    /// A monitor's state could not be written.
    #[error("cannot write the monitor's state to {path:?}")]
    SaveState {
        /// The file.
        path: PathBuf,
        /// What the file system reported.
        source: std::io::Error,
    },
    /// A monitor's state could not be read.
    #[error("cannot read a monitor's state from {path:?}")]
    LoadState {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: std::io::Error,
    },
    /// A monitor's state comes from a later release.
    #[error(
        "the monitor's state has format version {found}, but this release reads up to {newest}"
    )]
    NewerState {
        /// The file's version.
        found: u32,
        /// The newest version known here.
        newest: u32,
    },
    /// A folder could not be listed, or is past the limits.
    #[error("cannot list {path:?}")]
    Folder {
        /// The folder.
        path: PathBuf,
        /// What the file system reported.
        source: std::io::Error,
    },
    /// A folder has no flights in subfolders.
    #[error("{path:?} has no flights in folders that are named after their classes")]
    NoLabelledFlights {
        /// The folder.
        path: PathBuf,
    },
    /// A flight log could not be read.
    #[error("cannot read {path:?}")]
    Log {
        /// The log.
        path: PathBuf,
        /// What is wrong with it.
        source: cphy_io::Error,
    },
    /// A folder's manifest could not be read.
    #[error("cannot read {path:?}, which needs a `file` column and may have `group` and `source`")]
    Manifest {
        /// The manifest.
        path: PathBuf,
        /// What is wrong with it.
        source: std::io::Error,
    },
}

/// Why a line of [`ReportLines`](super::ReportLines) is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LineFault {
    /// It is past the limit.
    #[error("it is longer than the limit of 64 KiB")]
    TooLong,
    /// It is not JSON, or not a report's.
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    /// It has a latitude, and there is no frame to put that in.
    #[error("a report with a latitude needs an origin")]
    NoOrigin,
}
