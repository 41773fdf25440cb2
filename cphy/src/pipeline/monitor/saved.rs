//! A monitor's state as a file.

use std::io;
use std::path::Path;

use cphy_conflict::LocalZone;
use cphy_core::Sample;
use serde::{Deserialize, Serialize};

use super::{Error, Monitor, Stages, State};

const FORMAT_VERSION: u32 = 1;
/// A track takes about 20 kB, so this is room for the tracker's default limit of 100,000.
const MAX_MIB: u64 = 4096;

#[derive(Serialize, Deserialize)]
struct Saved<State> {
    format_version: u32,
    monitor: State,
}

#[derive(Deserialize)]
struct Version {
    format_version: u32,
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
    /// [`Error::LoadState`] for a file that is missing, damaged, at odds with itself or over 4 GiB,
    /// and [`Error::NewerState`].
    pub fn load(
        path: impl AsRef<Path>,
        zones: Vec<LocalZone>,
        stages: Stages,
    ) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |source| Error::LoadState { path: path.to_owned(), source };
        let json = cphy_core::read_within(path, MAX_MIB).map_err(failed)?;
        let saved = serde_json::from_slice::<Saved<State>>(&json);
        // A later version need not parse as this one, so its number is then read alone.
        let found = match &saved {
            Ok(saved) => saved.format_version,
            Err(_) => {
                serde_json::from_slice(&json).map_or(0, |Version { format_version }| format_version)
            }
        };
        if found > FORMAT_VERSION {
            return Err(Error::NewerState { found, newest: FORMAT_VERSION });
        }
        let state = saved.map_err(|cause| failed(cause.into()))?.monitor;
        state.check().map_err(|cause| failed(io::Error::other(cause)))?;
        Self::with_state(state, zones, stages).map_err(|cause| failed(io::Error::other(cause)))
    }
}

impl State {
    /// Each part has checked itself. This checks that they fit together.
    fn check(&self) -> Result<(), cphy_core::Error> {
        let second = self.second.unwrap_or(f64::NEG_INFINITY);
        if self.second.is_some() {
            let fits = second.fract() == 0.0 && second.abs() <= Sample::MAX_TIME_S;
            cphy_core::Error::check(
                "the latest situation's time",
                second,
                fits,
                "a whole second within ±1e10",
            )?;
        }
        self.memories.values().try_for_each(|memory| memory.check(second))
    }
}
