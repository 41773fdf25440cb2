use cphy_io::{Channel, Error, FlightLog, NoTrack, Vehicle, Warning};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::logs::{self, LOCAL, SECONDS, ulog_message, ulog_sample, ulog_start};
use crate::support::{points, read};

fn every_format() -> [Vec<u8>; 4] {
    [logs::ulog(), logs::dataflash(), logs::tlog(true), logs::gpx()]
}

/// The number of samples, after checking that each lies on the flight that was written.
fn sound_samples(log: &FlightLog) -> u32 {
    let [flight] = &log.flights[..] else { panic!("{} flights", log.flights.len()) };
    for sample in flight.trajectory.samples() {
        assert!(
            (sample.position - logs::expected_position(sample.time_s)).norm() < 1e-6,
            "{sample:?}"
        );
    }
    flight.trajectory.samples().len() as u32
}

#[test]
fn every_format_gives_the_same_flight() {
    for bytes in every_format() {
        let log = read(bytes).unwrap();
        assert_eq!((sound_samples(&log), &log.warnings), (SECONDS, &vec![]), "{}", log.format);
        let flight = &log.flights[0];
        assert!(
            flight.declared_vehicle == Some(Vehicle::Hexarotor)
                || flight.name.as_deref() == Some("A & B")
        );
        assert!(flight.flown_track().is_ok());
    }
}

#[test]
fn a_cut_tail_loses_one_record_and_is_reported() {
    for bytes in every_format() {
        let log = read(&bytes[..bytes.len() - 27]).unwrap();
        assert!(sound_samples(&log) >= SECONDS - 2, "{}", log.format);
        assert!(
            matches!(log.warnings.last(), Some(Warning::Truncated { .. })),
            "{:?}",
            log.warnings
        );
    }
}

#[test]
fn reading_resumes_after_damage() {
    for (mut bytes, fill) in
        every_format().into_iter().flat_map(|log| [(log.clone(), 0), (log, 0xff)])
    {
        let middle = bytes.len() * 2 / 3;
        bytes[middle..middle + 60].fill(fill);
        let log = read(bytes).unwrap();
        assert!(sound_samples(&log) >= SECONDS - 4 && !log.warnings.is_empty(), "{}", log.format);
        assert_eq!(log.flights[0].trajectory.duration_s(), f64::from(SECONDS - 1));
    }
}

#[test]
fn appended_ulog_data_follows_a_cut_message() {
    let mut bytes = logs::ulog();
    bytes.truncate(bytes.len() - 5);
    let offset = bytes.len() as u64;
    bytes[27] = 1;
    bytes[35..43].copy_from_slice(&offset.to_le_bytes());
    bytes.extend(ulog_message(b'O', &[&250u16.to_le_bytes()]));
    bytes.extend(ulog_sample(0, SECONDS, &[0.0, 0.0, -(SECONDS as f32), 1.0]));
    let log = read(bytes).unwrap();
    assert_eq!(sound_samples(&log), SECONDS);
    assert_eq!(log.warnings, [Warning::Dropouts { count: 1, total_s: 0.25 }]);
}

#[test]
fn ulog_fields_keep_their_meaning_between_firmware_versions() {
    let old = ("z", 0.75, "float lat;float lon;float alt", [47e7, 8e7, 4e5, 3.0]);
    let new = (
        "throttle",
        0.5,
        "float latitude_deg;float longitude_deg;float altitude_msl_m",
        [47.0, 8.0, 400.0, 3.0],
    );
    for (stick, three_quarters, place, fix) in [old, new] {
        let stick = format!("manual_control_setpoint:uint64_t timestamp;float {stick};");
        let gps = format!("vehicle_gps_position:uint64_t timestamp;{place};float fix_type;");
        let battery =
            "battery_status:uint64_t timestamp;float voltage_v;float temperature;float current_a;";
        let samples = [
            ulog_sample(0, 0, &[three_quarters]),
            ulog_sample(1, 0, &fix),
            ulog_sample(2, 0, &[16.0, 0.0, f32::NAN]),
        ];
        let log = read([ulog_start(&[&stick, &gps, battery]), samples.concat()].concat()).unwrap();
        let found: Vec<_> =
            log.flights[0].telemetry.iter().map(|(c, series)| (c, series.values()[0])).collect();
        assert_eq!(
            found,
            [
                (Channel::ThrottleStick, 0.75),
                (Channel::BatteryVoltage, 16.0),
                (Channel::GpsAltitude, 400.0)
            ]
        );
    }
}

#[test]
fn drift_on_the_ground_or_without_a_position_is_no_track() {
    assert_eq!(read(logs::tlog(false)).unwrap().flights[0].flown_track(), Err(NoTrack::NeverFlew));
    let drift = [ulog_sample(0, 0, &[0.0; 4]), ulog_sample(0, 1, &[500.0, 0.0, -5.0, 0.0])];
    let log = read([ulog_start(&[LOCAL]), drift.concat()].concat()).unwrap();
    assert_eq!(points(&log.flights[0])[1], [1.0, 0.0, 0.0, 5.0]);
    assert_eq!(log.flights[0].flown_track(), Err(NoTrack::NoPosition));
}

#[test]
fn nesting_and_counts_are_limited() {
    let deep_xml = format!("<gpx>{}", "<a>".repeat(100)).into_bytes();
    let long_names = [("vehicle_attitude", "a"), ("a", "b"), ("b", "c")]
        .map(|(name, inner)| format!("{name}:{inner} {};", "n".repeat(250)));
    let long_text = format!("<gpx>{}", "a".repeat(2 << 20)).into_bytes();
    for bytes in [
        ulog_start(&["a:a inner;"]),
        ulog_start(&["a:b[60000] x;", "b:float[60000] y;"]),
        ulog_start(&[&long_names[0], &long_names[1], &long_names[2], "c:float[60000] x;"]),
        deep_xml,
        long_text,
    ] {
        assert!(matches!(read(bytes), Err(Error::TooLarge { .. })));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn truncation_never_changes_a_sample(format in 0..4usize, cut in any::<prop::sample::Index>()) {
        let bytes = &every_format()[format];
        if let Ok(log) = read(&bytes[..cut.index(bytes.len())]) {
            prop_assert!(sound_samples(&log) <= SECONDS);
        }
    }

    #[test]
    fn corruption_never_panics_or_adds_samples(
        format in 0..5usize,
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..20),
    ) {
        let csv = || format!("time,lat,lon,alt\n{}", "2024-01-31 12:00:00,\"47\",8,1.5\n".repeat(9)).into_bytes();
        let mut bytes = every_format().into_iter().nth(format).unwrap_or_else(csv);
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        match read(bytes) {
            Ok(log) => {
                let samples: usize = log.flights.iter().map(|f| f.trajectory.samples().len()).sum();
                prop_assert!(samples <= SECONDS as usize);
            }
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
        }
    }
}
