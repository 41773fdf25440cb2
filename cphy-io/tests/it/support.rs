use std::path::{Path, PathBuf};

use cphy_io::{Error, Flight, FlightLog, read_flights_from};

pub fn read(bytes: impl AsRef<[u8]>) -> Result<FlightLog, Error> {
    read_flights_from(bytes.as_ref(), &Default::default())
}

/// The time, east, north and up of each sample.
pub fn points(flight: &Flight) -> Vec<[f64; 4]> {
    let samples = flight.trajectory.samples().iter();
    samples.map(|s| [s.time_s, s.position.x, s.position.y, s.position.z]).collect()
}

/// The path of `name` in the folder of outside data.
pub fn data(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("CPHY_DATA").expect("CPHY_DATA names the outside data")).join(name)
}

/// The files in a folder of outside data that end in `extension`. There is at least one.
pub fn data_files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(data(folder)).unwrap().map(|entry| entry.unwrap().path());
    let wanted =
        |path: &PathBuf| path.extension().is_some_and(|e| e.eq_ignore_ascii_case(extension));
    let mut files: Vec<PathBuf> = entries.filter(wanted).collect();
    files.sort();
    assert!(!files.is_empty(), "no .{extension} files in {folder}");
    files
}
