//! Flight logs as the vehicle-type classifier reads them.

use std::path::Path;

use cphy_intent::vehicle::{LogSeries, VehicleLog};
use cphy_io::{Channel, Flight, ReadSettings, read_flights_with};

use super::Error;
use super::folder::files_in;

/// The track and telemetry of `flight`, labelled by the type that it declares. Flights of one
/// `name` stay in one fold.
pub fn vehicle_log(name: &str, flight: &Flight) -> VehicleLog {
    let label = flight.declared_vehicle.map(|vehicle| vehicle.to_string());
    let mut log = VehicleLog { name: name.to_owned(), label, ..VehicleLog::default() };
    if flight.has_position {
        log.add_track(&flight.trajectory);
    }
    for (channel, series) in flight.telemetry.iter() {
        let points = series.times_s().iter().copied().zip(series.values().iter().copied());
        let is_angle = matches!(channel, Channel::Roll | Channel::Pitch | Channel::Yaw);
        let series = if is_angle { LogSeries::of_angles(points) } else { LogSeries::new(points) };
        // Saved models hold these names, so they are those of the channels' own serialised form.
        log.series
            .insert(serde_json::json!(channel).as_str().unwrap_or_default().to_owned(), series);
    }
    log
}

/// A [`vehicle_log`] of each flight at any depth under `folder`, and a warning for each file that
/// is no log and each log in which the vehicle never flew.
///
/// # Errors
/// [`Error::Folder`], also for over a million entries or over 32 levels.
pub fn read_vehicle_logs(
    folder: impl AsRef<Path>,
    settings: &ReadSettings,
) -> Result<(Vec<VehicleLog>, Vec<String>), Error> {
    let (mut logs, mut warnings) = (Vec::new(), Vec::new());
    for path in files_in(folder.as_ref())? {
        let name = path.display().to_string();
        match read_flights_with(&path, settings) {
            Ok(file) if file.flights.iter().any(|flight| flight.flew) => {
                let flown = file.flights.iter().filter(|flight| flight.flew);
                logs.extend(flown.map(|flight| vehicle_log(&name, flight)));
            }
            Ok(_) => warnings.push(format!("{name}: left out: the vehicle never flew")),
            Err(error) => warnings.push(format!("{name}: left out: {error}")),
        }
    }
    Ok((logs, warnings))
}
