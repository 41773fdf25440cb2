//! Other crates' readers, for `peers.py`. Each keeps the values that cphy keeps, as they were
//! logged: none converts coordinates or attitudes, or checks the order of the samples.

mod logs;

use std::fs::{self, File};
use std::io::BufReader;
use std::path::PathBuf;

use cphy_bench_harness::{Result, Timed, serve, time};
use geojson::{FeatureCollection, GeometryValue};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Request {
    Px4Ulog(PathBuf),
    ArdupilotBinlog(PathBuf),
    Mavlink(PathBuf),
    Gpx(PathBuf),
    Geojson(PathBuf),
}

/// The times of a log's positions in seconds, and its GPS altitudes in metres.
type Track = (Vec<f64>, Vec<f64>);

/// The number of different times, their span and the highest altitude.
fn summarise(track: Result<Track>) -> Result<(usize, f64, f64)> {
    let (mut times_s, altitudes_m) = track?;
    times_s.dedup();
    let span_s = times_s[times_s.len() - 1] - times_s[0];
    Ok((times_s.len(), span_s, altitudes_m.into_iter().fold(0.0, f64::max)))
}

fn gpx_track(gpx: gpx::Gpx) -> Track {
    let points = gpx.tracks[0].segments.iter().flat_map(|segment| &segment.points);
    let unix_s = |at| time::OffsetDateTime::from(at).unix_timestamp_nanos() as f64 / 1e9;
    points.filter_map(|point| Some((unix_s(point.time?), point.elevation?))).unzip()
}

/// The number of zones, and of their corners.
fn count_corners(zones: &FeatureCollection) -> (usize, usize) {
    let geometries = zones.features.iter().filter_map(|zone| zone.geometry.as_ref());
    let corners = geometries.map(|geometry| match &geometry.value {
        GeometryValue::Polygon { coordinates } => coordinates[0].len() - 1,
        _ => 0,
    });
    (zones.features.len(), corners.sum())
}

fn answer(request: Request) -> Result<Timed> {
    match request {
        Request::Px4Ulog(path) => time(|| logs::ulog(&path)).reply(summarise),
        Request::ArdupilotBinlog(path) => time(|| logs::dataflash(&path)).reply(summarise),
        Request::Mavlink(path) => time(|| logs::tlog(&path)).reply(summarise),
        Request::Gpx(path) => {
            let read = || -> Result<_> { Ok(gpx::read(BufReader::new(File::open(&path)?))?) };
            time(read).reply(|gpx| summarise(gpx.map(gpx_track)))
        }
        Request::Geojson(path) => {
            let read = || -> Result<_> { Ok(serde_json::from_slice(&fs::read(&path)?)?) };
            time(read).reply(|zones| Ok(count_corners(&zones?)))
        }
    }
}

fn main() -> Result<()> {
    serve(answer)
}
