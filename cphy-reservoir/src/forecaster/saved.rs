//! Saving and resuming.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Forecaster, Progress, Setup};
use crate::Error;

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Saved<Setup, Progress> {
    format_version: u64,
    setup: Setup,
    progress: Progress,
}

impl Forecaster {
    /// The whole state as JSON, from which [`from_json`](Self::from_json) resumes bit for bit.
    pub fn to_json(&self) -> String {
        let (setup, progress) = (&self.setup, &self.progress);
        serde_json::json!(Saved { format_version: FORMAT_VERSION, setup, progress }).to_string()
    }

    /// The forecaster that [`to_json`](Self::to_json) wrote.
    ///
    /// # Errors
    /// [`Error::NewerFormat`], [`Error::InvalidState`], or [`Error::Input`] for a setting out of
    /// range.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        let invalid = |error: serde_json::Error| Error::InvalidState { reason: error.to_string() };
        let saved: Value = serde_json::from_str(json).map_err(invalid)?;
        if let Some(found) =
            saved["format_version"].as_u64().filter(|&found| found > FORMAT_VERSION)
        {
            return Err(Error::NewerFormat { found, supported: FORMAT_VERSION });
        }
        let Saved { setup, progress, .. } =
            Saved::<Setup, Progress>::deserialize(&saved).map_err(invalid)?;
        // Checked first, so that a small file cannot ask for a large state.
        let sized = progress.row.len() == setup.channels
            && progress.horizons.len() == setup.horizons_s.len();
        let blank = sized.then(|| Self::blank(setup)).transpose()?;
        match blank {
            Some(blank) if same_shape(&serde_json::json!(blank.progress), &saved["progress"]) => {
                Ok(Self { progress, ..blank })
            }
            _ => Err(Error::InvalidState { reason: "its sizes do not match its settings".into() }),
        }
    }

    /// Writes [`to_json`](Self::to_json) to `path`. A failed write leaves an earlier file whole.
    ///
    /// # Errors
    /// [`Error::File`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        cphy_core::write_atomically(&path, self.to_json().as_bytes())
            .map_err(|source| Error::File { path: path.as_ref().into(), source })
    }

    /// Reads what [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// [`Error::File`], or those of [`from_json`](Self::from_json).
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let json = std::fs::read_to_string(&path)
            .map_err(|source| Error::File { path: path.as_ref().into(), source })?;
        Self::from_json(&json)
    }
}

/// Whether every list in `found` is as long as its counterpart in `expected`.
fn same_shape(expected: &Value, found: &Value) -> bool {
    match expected {
        Value::Array(items) => found.as_array().is_some_and(|found| {
            items.len() == found.len() && items.iter().zip(found).all(|(a, b)| same_shape(a, b))
        }),
        Value::Object(fields) => fields.iter().all(|(name, field)| same_shape(field, &found[name])),
        _ => true,
    }
}
