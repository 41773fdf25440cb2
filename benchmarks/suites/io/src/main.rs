//! Times the readers on whole files, for `peers.py`.

use std::path::PathBuf;

use cphy_bench_harness::{Result, Timed, serve, time};
use cphy_core::Outline;
use cphy_io::{Channel, Table, UlogFields, read_flights, read_zones};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    /// The answer is the number of positions, their span and the highest GPS altitude.
    Flights { path: PathBuf },
    /// The same answer.
    UlogFields { path: PathBuf },
    /// The answer is the sum of each column.
    Table { path: PathBuf },
    /// The answer is the number of zones, and of their corners.
    Zones { path: PathBuf },
}

/// The fields that px4-ulog is asked for.
#[rustfmt::skip]
const FIELDS: [&str; 26] = [
    "vehicle_local_position.x", "vehicle_gps_position.altitude_msl_m",
    "vehicle_local_position.y", "vehicle_local_position.z",
    "vehicle_local_position.xy_valid", "vehicle_local_position.z_valid",
    "vehicle_gps_position.latitude_deg", "vehicle_gps_position.longitude_deg",
    "vehicle_gps_position.fix_type",
    "vehicle_global_position.lat", "vehicle_global_position.lon", "vehicle_global_position.alt",
    "vehicle_attitude.q[0]", "vehicle_attitude.q[1]", "vehicle_attitude.q[2]", "vehicle_attitude.q[3]",
    "vehicle_attitude_setpoint.thrust_body[0]", "vehicle_attitude_setpoint.thrust_body[2]",
    "manual_control_setpoint.throttle",
    "battery_status.voltage_v", "battery_status.current_a", "battery_status.remaining",
    "battery_status.temperature",
    "actuator_armed.armed", "vehicle_status.arming_state", "vehicle_land_detected.landed",
];

fn highest(values: Option<&[f64]>) -> f64 {
    values.into_iter().flatten().copied().fold(0.0, f64::max)
}

fn answer(request: Request) -> Result<Timed> {
    match request {
        Request::Flights { path } => time(|| read_flights(&path)).reply(|log| {
            let flight = log?.flights.remove(0);
            let altitudes = flight.telemetry.get(Channel::GpsAltitude);
            let highest_m = highest(altitudes.map(|signal| signal.values()));
            Ok((flight.trajectory.samples().len(), flight.trajectory.duration_s(), highest_m))
        }),
        Request::UlogFields { path } => time(|| UlogFields::read(&path, &FIELDS)).reply(|log| {
            let log = log?;
            let times_s = log.signal(FIELDS[0]).map_or(&[0.0][..], |signal| signal.times_s());
            let highest_m = highest(log.signal(FIELDS[1]).map(|signal| signal.values()));
            Ok((times_s.len(), times_s[times_s.len() - 1] - times_s[0], highest_m))
        }),
        Request::Table { path } => time(|| Table::read(&path)).reply(|table| {
            let table = table?;
            let columns = table.names().iter().filter_map(|name| table.column(name));
            Ok(columns.map(|values| values.iter().sum()).collect::<Vec<f64>>())
        }),
        Request::Zones { path } => time(|| read_zones(&path)).reply(|file| {
            let zones = file?.zones;
            let corners = zones.iter().map(|zone| match &zone.volumes[0].outline {
                Outline::Polygon { exterior, .. } => exterior.len(),
                Outline::Circle { .. } => 0,
            });
            Ok((zones.len(), corners.sum::<usize>()))
        }),
    }
}

fn main() -> Result<()> {
    serve(answer)
}
