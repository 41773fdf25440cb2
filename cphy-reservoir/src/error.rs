use std::path::PathBuf;

/// Why a forecast, a fit or a saved state was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value or a setting is out of range, out of order or of the wrong length.
    #[error(transparent)]
    Invalid(#[from] cphy_core::Error),
    /// A series has too few rows for what was asked of it.
    #[error("the series has {found} rows, but at least {needed} are needed")]
    TooShort {
        /// The fewest rows that would do.
        needed: usize,
        /// The rows given.
        found: usize,
    },
    /// A model that counts in steps was given a series whose steps differ.
    #[error(
        "the step to {time_s} s takes {step_s} s, not {expected_s} s: resample the series, or use \
         `Forecaster`, which takes any steps"
    )]
    UnevenStep {
        /// When the step ends.
        time_s: f64,
        /// Its length.
        step_s: f64,
        /// The model's step.
        expected_s: f64,
    },
    /// No sample is left to forecast from after the fitting time.
    #[error("the flight lasts {duration_s} s, so nothing follows the {fit_s} s to fit on")]
    NothingAfterFit {
        /// The time to fit on.
        fit_s: f64,
        /// The length of the flight.
        duration_s: f64,
    },
    /// A readout could not be fitted.
    #[error("the readout could not be fitted: {reason}")]
    Readout {
        /// What went wrong.
        reason: String,
    },
    /// A saved state was written by a later version of this crate.
    #[error("the saved state has format version {found}, but the newest known is {supported}")]
    NewerFormat {
        /// The version of the saved state.
        found: u64,
        /// The newest version that can be read.
        supported: u64,
    },
    /// A saved state is damaged or is something else.
    #[error("the saved state cannot be used: {reason}")]
    InvalidState {
        /// What is wrong with it.
        reason: String,
    },
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The file system's error.
        source: std::io::Error,
    },
}

/// Checks that a count is from 1 to `most`, which `expected` puts into words.
pub(crate) fn check_count(
    name: &'static str,
    count: usize,
    most: usize,
    expected: &'static str,
) -> Result<(), cphy_core::Error> {
    cphy_core::Error::check(name, count as f64, (1..=most).contains(&count), expected).map(drop)
}
