//! A monitor's state as a file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use cphy_conflict::LocalZone;
use serde::{Deserialize, Serialize};

use super::{Error, Monitor, Stages, State};

const FORMAT_VERSION: u32 = 1;
/// A track takes about 20 kB, so this is room for the tracker's default limit of 100,000.
const MAX_BYTES: u64 = 4 << 30;

#[derive(Serialize, Deserialize)]
struct Saved<State> {
    format_version: u32,
    monitor: State,
}

impl Monitor {
    /// Writes the settings, tracks, histories and alerts as JSON. A failure leaves an earlier file
    /// whole. The zones and the stages are not saved.
    ///
    /// # Errors
    /// [`Error::SaveState`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let json =
            serde_json::to_vec(&Saved { format_version: FORMAT_VERSION, monitor: &self.state });
        let written =
            json.map_err(Into::into).and_then(|json| cphy_core::write_atomically(path, &json));
        written.map_err(|source| Error::SaveState { path: path.to_owned(), source })
    }

    /// Continues from a saved state. With the same zones and stages, it gives the very situations
    /// that the saved monitor would have.
    ///
    /// # Errors
    /// [`Error::RestoreState`] for a file that is missing, damaged or over 4 GiB, and
    /// [`Error::NewerState`].
    pub fn restore(
        path: impl AsRef<Path>,
        zones: Vec<LocalZone>,
        stages: Stages,
    ) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |source| Error::RestoreState { path: path.to_owned(), source };
        let json = read(path).map_err(failed)?;
        let header: Saved<serde::de::IgnoredAny> =
            serde_json::from_slice(&json).map_err(|cause| failed(cause.into()))?;
        if header.format_version > FORMAT_VERSION {
            return Err(Error::NewerState { found: header.format_version, newest: FORMAT_VERSION });
        }
        let saved: Saved<State> =
            serde_json::from_slice(&json).map_err(|cause| failed(cause.into()))?;
        Self::with_state(saved.monitor, zones, stages)
    }
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_BYTES {
        return Err(std::io::ErrorKind::FileTooLarge.into());
    }
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
