//! Gives `peers.py` the intent model's features, which no peer can compute.

use std::path::PathBuf;

use cphy::History;
use cphy::intent::Inputs;
use cphy_bench_harness::{Result, serve, time};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    /// Writes those of each second of `log` to `output`, as little-endian `f32`.
    Features { log: PathBuf, output: PathBuf },
}

fn main() -> Result<()> {
    serve(|Request::Features { log, output }| {
        let flight = cphy::io::read_flights(log)?.flights.remove(0).trajectory;
        let features =
            History::replay(&flight, |_| true).filter_map(|track| Inputs::WholeTrack.read(&track));
        let values =
            features.flat_map(|features| features.sequence.into_iter().chain(features.summary));
        std::fs::write(output, Vec::from_iter(values.flat_map(f32::to_le_bytes)))?;
        time(|| ()).reply(Ok)
    })
}
