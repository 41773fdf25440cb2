//! Gives each input to every reader that might take it, and checks what each promises.

#![no_main]

use std::fmt::Display;

use cphy_io::{Error, FlightLog, ReadSettings, Signal, Table, UlogFields};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let settings = ReadSettings::default();
    let flights = cphy_io::read_flights_from(bytes, &settings);
    check(&flights, check_log);

    match bytes.trim_ascii_start() {
        [b'U', b'L', b'o', b'g', ..] => {
            const FIELD: &str = "vehicle_local_position.x";
            check(&UlogFields::read_from(bytes, &[FIELD]), |log| {
                log.names().for_each(check_text);
                log.signal(FIELD).into_iter().for_each(check_signal);
            });
        }
        [b'{' | b'[', ..] => check(&cphy_io::read_zones_from(bytes), |file| {
            file.zones
                .iter()
                .flat_map(|zone| zone.name.iter().chain([&zone.id]))
                .for_each(check_text);
        }),
        _ => check(&Table::read_from(bytes, None), |table| {
            for values in table.names().iter().map(|name| table.column(name).unwrap()) {
                assert!(values.len() == table.rows() && values.iter().all(|v| v.is_finite()));
            }
        }),
    }
});

fn check<T>(result: &Result<T, Error>, check_value: impl FnOnce(&T)) {
    result.as_ref().map_or_else(check_text, check_value);
}

fn check_text(text: impl Display) {
    let text = text.to_string();
    assert!(text.len() < 4096 && !text.contains(char::is_control), "{text:?}");
}

fn check_signal(signal: &Signal) {
    assert!(!signal.values().is_empty() && signal.times_s().is_sorted_by(|a, b| a < b));
    assert!(signal.times_s().iter().chain(signal.values()).all(|value| value.is_finite()));
}

fn check_log(log: &FlightLog) {
    assert!(!log.flights.is_empty());
    log.warnings.iter().for_each(check_text);
    for flight in &log.flights {
        check_text(flight.summary());
        assert_eq!(flight.trajectory.first().time_s, 0.0);
        assert!(flight.origin_altitude_m.iter().chain(&flight.ground_up_m).all(|m| m.is_finite()));
        flight.telemetry.iter().for_each(|(_, signal)| check_signal(signal));
    }
}
