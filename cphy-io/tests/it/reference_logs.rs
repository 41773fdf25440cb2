use std::path::{Path, PathBuf};

use cphy_io::{Channel, Flight, UlogFields, Warning, read_flights};
use serde_json::Value;

use crate::support::{data, data_files};

/// Each log in `folder` with what pyulog or pymavlink measured in it.
fn cases(folder: &str) -> Vec<(PathBuf, Value)> {
    let folder = data("logs").join(folder);
    let expected: Value =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let cases = expected.as_object().unwrap().iter();
    cases.map(|(name, case)| (folder.join(name), case.clone())).collect()
}

/// Collects every mismatch, so that one run shows them all.
#[derive(Default)]
struct Mismatches(Vec<String>);

impl Mismatches {
    fn equal<T: PartialEq + std::fmt::Debug>(&mut self, what: &str, found: T, expected: T) {
        if found != expected {
            self.0.push(format!("{what}: {found:?}, expected {expected:?}"));
        }
    }

    fn range(
        &mut self,
        what: &str,
        values: impl Iterator<Item = f64> + Clone,
        range: &Value,
        tolerance: f64,
    ) {
        let found = [("min", values.clone().reduce(f64::min)), ("max", values.reduce(f64::max))];
        for (end, found) in found {
            if !found.zip(range[end].as_f64()).is_some_and(|(a, b)| (a - b).abs() <= tolerance) {
                self.equal(&format!("{what} {end}"), found, range[end].as_f64());
            }
        }
    }

    /// Checks what all three formats state, and returns the flight with its number of records.
    fn flight(&mut self, path: &Path, case: &Value) -> (Flight, u64) {
        let mut log = read_flights(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        self.equal(&format!("{path:?} flights"), log.flights.len(), 1);
        let flight = log.flights.remove(0);
        let vehicle = flight.declared_vehicle.map(|vehicle| vehicle.to_string());
        let stated =
            case["vehicle_type"].as_str().map(|name| name.to_lowercase().replace(' ', "_"));
        let stated = stated.map(|name| if name.contains("vtol") { "vtol".into() } else { name });
        self.equal(&format!("{path:?} vehicle"), vehicle, stated);
        if let Some(flew @ ("yes" | "no")) = case["flew"].as_str() {
            self.equal(&format!("{path:?} flew"), flight.flew, flew == "yes");
        } else if case["ever_armed"] == false {
            self.equal(&format!("{path:?} flew unarmed"), flight.flew, false);
        }
        let altitudes =
            flight.telemetry.get(Channel::GpsAltitude).map_or(&[][..], |series| series.values());
        self.range(
            &format!("{path:?} GPS"),
            altitudes.iter().copied(),
            &case["gps"]["alt_m"],
            1e-3,
        );
        let dropped = log.warnings.iter().map(|warning| match warning {
            Warning::RepeatedTimes { count, .. } | Warning::StrayTimes { count } => *count,
            _ => 0,
        });
        let records = flight.trajectory.samples().len() + dropped.sum::<usize>();
        (flight, records as u64)
    }

    fn places(&mut self, what: &str, flight: &Flight, expected: &Value, height: &str) {
        let frame = flight.frame.unwrap();
        let places =
            flight.trajectory.samples().iter().map(|s| frame.to_geodetic(s.position).unwrap());
        self.range(what, places.clone().map(|p| p.latitude.degrees()), &expected["lat_deg"], 1e-7);
        self.range(what, places.clone().map(|p| p.longitude.degrees()), &expected["lon_deg"], 1e-7);
        self.range(what, places.map(|p| p.height.metres()), &expected[height], 1e-3);
    }

    fn assert_none(self) {
        assert!(self.0.is_empty(), "{}", self.0.join("\n"));
    }
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_ulogs_match_pyulog() {
    let mut check = Mismatches::default();
    for (path, case) in cases("ulog") {
        let (flight, records) = check.flight(&path, &case);
        let local = &case["local_position"];
        let valid = local["xy_valid_samples"].as_u64().unwrap_or(0);
        let has_fix = case["gps"]["samples_with_3d_fix"].as_u64() > Some(0);
        if valid > 0 || !has_fix {
            check.equal(&format!("{path:?} has position"), flight.has_position, valid > 0);
            let heights = local["z_valid_samples"].as_u64().unwrap();
            let usable = if valid > 0 { valid.min(heights) } else { heights };
            check.equal(&format!("{path:?} samples"), records, usable);
        }

        let features = case["feature_fields"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, range)| (name.clone(), range));
        let axes =
            ["x", "y", "z"].map(|axis| (format!("vehicle_local_position.{axis}"), &local[axis]));
        let wanted: Vec<(String, &Value)> = features.chain(axes).collect();
        let names: Vec<&str> = wanted.iter().map(|(name, _)| name.as_str()).collect();
        let fields = UlogFields::read(&path, &names).unwrap();
        for (name, range) in &wanted {
            let what = format!("{path:?} {name}");
            check.equal(&what, fields.names().any(|own| own == name), !range.is_null());
            let values = fields.signal(name).map_or(&[][..], |series| series.values());
            check.range(&what, values.iter().copied(), range, 1e-9);
        }
        let dropouts = fields.warnings.iter().find_map(|warning| match warning {
            Warning::Dropouts { count, .. } => Some(*count as u64),
            _ => None,
        });
        check.equal(&format!("{path:?} dropouts"), dropouts.or(Some(0)), case["dropouts"].as_u64());
        let damaged =
            fields.warnings.iter().any(|warning| matches!(warning, Warning::Damage { .. }));
        check.equal(&format!("{path:?} damaged"), Some(damaged), case["damage_detected"].as_bool());
    }
    check.assert_none();
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_dataflash_logs_and_tlogs_match_pymavlink() {
    let mut check = Mismatches::default();
    for (folder, count, height) in
        [("dataflash", "samples", "alt_m"), ("tlog", "samples_not_at_0_0", "relative_alt_m")]
    {
        for (path, case) in cases(folder) {
            let (flight, records) = check.flight(&path, &case);
            let global = &case["global_position"];
            let has_fix = !case["gps"]["lat_deg"].is_null();
            check.equal(&format!("{path:?} is placed"), flight.frame.is_some(), has_fix);
            if !global["lat_deg"].is_null() {
                check.equal(&format!("{path:?} samples"), Some(records), global[count].as_u64());
                check.places(&format!("{path:?}"), &flight, global, height);
            }
        }
    }
    check.assert_none();
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_exports_and_gpx_account_for_every_row() {
    for (folder, extension) in
        [("logs/dji-csv", "csv"), ("logs/stonesoup", "csv"), ("logs/gpx", "gpx")]
    {
        for path in data_files(folder, extension) {
            let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
            let rows = if extension == "gpx" {
                text.matches("<trkpt").count()
            } else {
                text.lines().count() - 1
            };
            let log = read_flights(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
            let dropped = log.warnings.iter().map(|warning| match warning {
                Warning::RepeatedTimes { count, .. } | Warning::DroppedRows { count, .. } => *count,
                _ => 0,
            });
            let kept: usize =
                log.flights.iter().map(|flight| flight.trajectory.samples().len()).sum();
            assert_eq!(kept + dropped.sum::<usize>(), rows, "{path:?}");
            assert!(3 * kept > rows && log.flights[0].flew, "{path:?}: {:?}", log.warnings);
        }
    }
}
