use std::path::Path;

use cphy_io::{Table, Warning, read_flights};

use crate::support::{data, data_files};

/// The named columns of a clean file, as the csv crate reads them.
fn columns(path: &Path, names: &[&str]) -> Option<Vec<Vec<f64>>> {
    let mut reader = csv::Reader::from_path(path).unwrap();
    let header = reader.headers().unwrap().clone();
    let find = |name: &&str| header.iter().position(|own| own == *name);
    let indices: Vec<usize> = names.iter().map(find).collect::<Option<_>>()?;
    let numbers =
        |row: csv::StringRecord| indices.iter().map(|&i| row[i].parse().unwrap()).collect();
    Some(reader.records().map(|row| numbers(row.unwrap())).collect())
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_flights_keep_every_row_and_lie_where_they_say() {
    for entry in csv::Reader::from_path(data("flights/manifest.csv")).unwrap().records() {
        let path = data("flights").join(&entry.unwrap()[0]);
        let log = read_flights(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let samples =
            log.flights.iter().flat_map(|f| f.trajectory.samples().iter().map(move |s| (f, s)));
        let rows = columns(&path, &["x", "y", "z"]).unwrap();
        let places = columns(&path, &["lat", "lon"]);
        assert_eq!(samples.clone().count(), rows.len(), "{path:?}: {:?}", log.warnings);
        for (index, (flight, sample)) in samples.enumerate() {
            assert_eq!(sample.position.as_slice(), rows[index], "{path:?}");
            assert_eq!(flight.frame.is_some(), places.is_some(), "{path:?}");
            if let Some((frame, places)) = flight.frame.zip(places.as_ref()) {
                let place = frame.to_geodetic(sample.position).unwrap();
                let north = place.latitude.degrees() - places[index][0];
                let east = place.longitude.degrees() - places[index][1];
                assert!(north.hypot(east) < 1e-5, "{path:?} row {index}: {north}, {east}");
            }
        }
        if let Some(clock) = columns(&path, &["time(millisecond)"]) {
            let duration_s = (clock[clock.len() - 1][0] - clock[0][0]) / 1e3;
            assert!((log.flights[0].trajectory.duration_s() - duration_s).abs() < 1e-6, "{path:?}");
        }
        for flight in &log.flights {
            assert!(flight.start.is_some() && flight.declared_vehicle.is_some(), "{path:?}");
            assert!(flight.flew || rows.len() == 1, "{path:?}");
        }
        let expected =
            |w: &Warning| matches!(w, Warning::Gaps { .. } | Warning::ClockRestarts { .. });
        assert!(log.warnings.iter().all(expected), "{path:?}: {:?}", log.warnings);
    }
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_telemetry_reads_as_tables() {
    for path in data_files("telemetry", "csv") {
        let table = Table::read(&path).unwrap();
        let names: Vec<&str> = table.names().iter().map(String::as_str).collect();
        let rows = columns(&path, &names).unwrap();
        assert_eq!(table.rows(), rows.len());
        for (index, name) in names.iter().enumerate() {
            assert!(table.column(name).unwrap().iter().eq(rows.iter().map(|row| &row[index])));
        }
    }
}
