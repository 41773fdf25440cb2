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
    RestoreState {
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
    /// A folder could not be listed.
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
        source: csv::Error,
    },
}
