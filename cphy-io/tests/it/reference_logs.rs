use std::path::{Path, PathBuf};

use cphy_io::{Channel, Flight, Signal, UlogFields, Warning, read_flights};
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
        let found = [
            ("first", values.clone().next()),
            ("last", values.clone().last()),
            ("min", values.clone().reduce(f64::min)),
            ("max", values.reduce(f64::max)),
        ];
        for (end, found) in found {
            self.near(&format!("{what} {end}"), found, range[end].as_f64(), tolerance);
        }
    }

    fn near(&mut self, what: &str, found: Option<f64>, expected: Option<f64>, tolerance: f64) {
        if !found.zip(expected).is_some_and(|(a, b)| (a - b).abs() <= tolerance) {
            self.equal(what, found, expected);
        }
    }

    /// Checks the `times_s` of all of a message's samples, on a clock that reads `zero_us` at zero.
    fn timing(&mut self, what: &str, times_s: &[f64], zero_us: f64, stamps: &Value) {
        // Samples that are out of order are sorted, so that no figure is the file's any more.
        if stamps["backward_stamps"] != 0 {
            return;
        }
        let repeats = stamps["duplicate_stamps"].as_f64().unwrap();
        let steps_us = times_s.windows(2).map(|pair| 1e6 * (pair[1] - pair[0]));
        for (key, found) in [
            ("samples", Some(times_s.len() as f64 + repeats)),
            ("first_us", times_s.first().map(|time_s| zero_us + 1e6 * time_s)),
            ("last_us", times_s.last().map(|time_s| zero_us + 1e6 * time_s)),
            ("longest_gap_us", Some(steps_us.fold(0.0, f64::max))),
        ] {
            self.near(&format!("{what} {key}"), found, stamps[key].as_f64().or(Some(0.0)), 0.9);
        }
    }

    /// Checks the times of a flight that has every one of a message's samples, and those of its GPS
    /// altitudes if they are all there too.
    fn flight_timing(&mut self, what: &str, flight: &Flight, stamps: &Value, gps: &Value) {
        let zero_us = stamps["first_us"].as_f64().unwrap();
        let times_s: Vec<f64> = flight.trajectory.samples().iter().map(|s| s.time_s).collect();
        self.timing(what, &times_s, zero_us, stamps);
        if let Some(altitudes) = flight.telemetry.get(Channel::GpsAltitude)
            && gps["samples"] == gps["samples_with_3d_fix"]
        {
            self.timing(&format!("{what} GPS"), altitudes.times_s(), zero_us, gps);
        }
    }

    /// Checks a ULog's positions and fixes, as they were logged.
    fn ulog_topics(&mut self, path: &Path, case: &Value) {
        let read = |topic: &str, names: &[&str]| -> Vec<Signal> {
            let names: Vec<String> = names.iter().map(|name| format!("{topic}.{name}")).collect();
            let wanted: Vec<&str> = names.iter().map(String::as_str).collect();
            let fields = UlogFields::read(path, &wanted).unwrap();
            wanted.iter().map(|name| fields.signal(name).cloned().unwrap_or_default()).collect()
        };
        let count =
            |flags: &Signal, least: f64| flags.values().iter().filter(|&&v| v >= least).count();
        let (local, global, gps) =
            (&case["local_position"], &case["global_position"], &case["gps"]);
        let gps_topic = gps["topic"].as_str().unwrap_or("vehicle_gps_position");
        for (topic, stamps) in [
            ("vehicle_local_position", local),
            ("vehicle_global_position", global),
            (gps_topic, gps),
        ] {
            let (what, times) =
                (format!("{path:?} {topic}"), read(topic, &["timestamp"]).remove(0));
            self.equal(&what, times.values().is_empty(), stamps.is_null());
            self.timing(&what, times.times_s(), 0.0, stamps);
        }
        let flags = read("vehicle_local_position", &["xy_valid", "z_valid"]);
        for (flags, key) in flags.iter().zip(["xy_valid_samples", "z_valid_samples"]) {
            self.equal(
                &format!("{path:?} {key}"),
                count(flags, 1.0) as u64,
                local[key].as_u64().unwrap_or(0),
            );
        }

        const PLACE: [&str; 3] = ["lat_deg", "lon_deg", "alt_m"];
        for (signal, key) in
            read("vehicle_global_position", &["lat", "lon", "alt"]).iter().zip(PLACE)
        {
            self.range(
                &format!("{path:?} global {key}"),
                signal.values().iter().copied(),
                &global[key],
                1e-9,
            );
        }
        let (names, scales) = match gps["fields"].as_str() {
            Some(names) if names.starts_with("lat,") => (["lat", "lon", "alt"], [1e-7, 1e-7, 1e-3]),
            _ => (["latitude_deg", "longitude_deg", "altitude_msl_m"], [1.0; 3]),
        };
        let fixes = read(gps_topic, &["fix_type"]).remove(0);
        for ((signal, key), scale) in read(gps_topic, &names).iter().zip(PLACE).zip(scales) {
            let values = signal.values().iter().zip(fixes.values());
            let fixed = values.filter(|pair| *pair.1 >= 3.0).map(|pair| pair.0 * scale);
            self.range(&format!("{path:?} GPS {key}"), fixed, &gps[key], 1e-9);
        }

        if let Some(ever_armed) = case["ever_armed"].as_bool() {
            let states = read("vehicle_status", &["arming_state"]).remove(0);
            let armed = count(&read("actuator_armed", &["armed"])[0], 1.0) > 0;
            self.equal(
                &format!("{path:?} armed"),
                armed || states.values().contains(&2.0),
                ever_armed,
            );
        }
        if let Some(expected_s) = case["not_landed_s"].as_f64() {
            let landed = read("vehicle_land_detected", &["landed"]).remove(0);
            let end_s = case["last_us"].as_f64().map(|end_us| end_us / 1e6);
            let ends_s = landed.times_s().iter().copied().skip(1).chain(end_s);
            let spells = landed.times_s().iter().zip(ends_s).zip(landed.values());
            let aloft_s =
                spells.map(|((from_s, to_s), landed)| (1.0 - landed) * (to_s - from_s)).sum();
            self.near(&format!("{path:?} not landed"), Some(aloft_s), Some(expected_s), 1e-5);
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
        if case["gps"]["duplicate_stamps"] == 0 {
            let fixes = case["gps"]["samples_with_3d_fix"].as_u64();
            self.equal(&format!("{path:?} fixes"), Some(altitudes.len() as u64), fixes);
        }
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
            if local["samples"] == usable {
                check.flight_timing(&format!("{path:?}"), &flight, local, &case["gps"]);
                let down = flight.trajectory.samples().iter().map(|sample| -sample.position.z);
                check.range(&format!("{path:?} down"), down, &local["z"], 1e-9);
            }
        }
        check.ulog_topics(&path, &case);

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
            Warning::Dropouts { count, total_s } => Some([*count as f64, 1e3 * total_s]),
            _ => None,
        });
        for (found, key) in
            dropouts.unwrap_or_default().into_iter().zip(["dropouts", "dropout_total_ms"])
        {
            check.near(&format!("{path:?} {key}"), Some(found), case[key].as_f64(), 1e-6);
        }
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
                if global["samples"] == global[count] {
                    check.flight_timing(&format!("{path:?}"), &flight, global, &case["gps"]);
                }
            }
            if folder == "tlog" {
                check.equal(
                    &format!("{path:?} system"),
                    flight.name,
                    Some(case["system_id"].to_string()),
                );
                let [above_sea, above_home] =
                    ["alt_m", height].map(|key| global[key]["last"].as_f64());
                let home_m = above_sea.zip(above_home).map(|(sea, home)| sea - home);
                check.near(&format!("{path:?} home"), flight.origin_altitude_m, home_m, 1e-3);
                if global["samples"] == global[count] {
                    let start_us = flight.start.map(|start| (start.unix_nanos() / 1000) as f64);
                    check.near(
                        &format!("{path:?} start"),
                        start_us,
                        global["first_us"].as_f64(),
                        1.0,
                    );
                }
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
