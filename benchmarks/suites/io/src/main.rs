//! Times `read_flights` on whole files, for `peers.py`.

use std::path::PathBuf;

use cphy_bench_harness::{Result, serve, time};
use cphy_io::{Channel, read_flights};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Read { path: PathBuf },
}

fn main() -> Result<()> {
    serve(|Request::Read { path }| {
        time(|| read_flights(&path)).reply(|log| {
            let flight = log?.flights.remove(0);
            let altitudes =
                flight.telemetry.get(Channel::GpsAltitude).map(|series| series.values());
            let highest_m = altitudes.into_iter().flatten().copied().fold(0.0, f64::max);
            Ok((flight.trajectory.samples().len(), flight.trajectory.duration_s(), highest_m))
        })
    })
}
