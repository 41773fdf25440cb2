//! Flights labelled by the folders that they are in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cphy_intent::LabelledFlight;
use cphy_io::{ReadSettings, read_flights_with};

use super::Error;
use super::manifest::read_manifest;

const MAX_ENTRIES: usize = 1_000_000;
const MAX_DEPTH: usize = 32;

/// What [`read_labelled_folder`] found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct LabelledFolder {
    /// The flights, in the order of their paths.
    pub flights: Vec<LabelledFlight>,
    /// What was left out or put right, each with its file.
    pub warnings: Vec<String>,
}

/// Reads the logs in each subfolder of `folder`, whose name is their class. Hidden files and
/// folders are passed over.
///
/// A `manifest.csv` in `folder` may give files a `group` and a `source`, under their `file` such
/// as `survey/monday.csv`. Otherwise a file in a deeper folder has that folder's name as its
/// source, and each file is a group. Copies of one flight always share a group.
///
/// # Errors
/// [`Error::Folder`], also for over a million entries or over 32 levels; [`Error::Manifest`], also
/// for one over 256 MiB; [`Error::NoLabelledFlights`]; and [`Error::Log`] for the first file that
/// has a log's extension but cannot be read.
pub fn read_labelled_folder(
    folder: impl AsRef<Path>,
    settings: &ReadSettings,
) -> Result<LabelledFolder, Error> {
    let folder = folder.as_ref();
    let mut manifest = read_manifest(&folder.join("manifest.csv"))?;
    let mut found = LabelledFolder::default();
    let mut groups_of_flights = HashMap::new();
    for path in files_in(folder)? {
        let relative = path.strip_prefix(folder).unwrap_or(&path);
        let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
        let [class, deeper @ .., _] = &parts[..] else { continue };
        let name = parts.join("/");
        let row = manifest.remove(&name).unwrap_or_default();
        let source =
            row.source.unwrap_or_else(|| deeper.first().map_or("all", |part| part).to_owned());
        let group = row.group.unwrap_or_else(|| name.clone());

        let log = match read_flights_with(&path, settings) {
            Ok(log) => log,
            Err(source) if is_named_as_a_log(&path) => return Err(Error::Log { path, source }),
            Err(_) => {
                found.warnings.push(format!("{name}: left out: it is not a flight log"));
                continue;
            }
        };
        found.warnings.extend(log.warnings.iter().map(|warning| format!("{name}: {warning}")));
        for flight in &log.flights {
            let trajectory = match flight.flown_track() {
                Ok(trajectory) => trajectory.clone(),
                Err(reason) => {
                    found.warnings.push(format!("{name}: left out: {reason}"));
                    continue;
                }
            };
            let fingerprint =
                [trajectory.duration_s(), trajectory.path_length_m()].map(f64::to_bits);
            let group = groups_of_flights
                .entry((class.to_string(), fingerprint))
                .or_insert(group.clone())
                .clone();
            let (name, class, source) = (name.clone(), class.to_string(), source.clone());
            found.flights.push(LabelledFlight { name, trajectory, class, group, source });
        }
    }
    if let Some(first) = manifest.keys().next() {
        let count = manifest.len();
        found
            .warnings
            .push(format!("manifest.csv: {count} row(s) name no file here, such as {first:?}"));
    }
    if found.flights.is_empty() {
        return Err(Error::NoLabelledFlights { path: folder.to_owned() });
    }
    Ok(found)
}

fn is_named_as_a_log(path: &Path) -> bool {
    let is_known = |found: &std::ffi::OsStr| {
        ["csv", "tsv", "ulg", "bin", "tlog", "gpx"]
            .iter()
            .any(|known| found.eq_ignore_ascii_case(known))
    };
    path.extension().is_some_and(is_known)
}

/// The files at any depth under `folder` that are not hidden, in order.
pub(super) fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let failed = |source| Error::Folder { path: folder.to_owned(), source };
    let mut files = Vec::new();
    for (count, entry) in entries.into_iter().filter_entry(is_shown).enumerate() {
        let entry = entry.map_err(|error| failed(error.into()))?;
        if count > MAX_ENTRIES || entry.depth() > MAX_DEPTH {
            let cause = "it has over a million entries, or over 32 levels of folders";
            return Err(failed(std::io::Error::other(cause)));
        }
        files.extend(entry.file_type().is_file().then(|| entry.into_path()));
    }
    Ok(files)
}
