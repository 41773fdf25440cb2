//! Geodesy, resampling, a step of a track's history, and a score.

use std::hint::black_box;

use cphy_core::*;
use criterion::Criterion;

fn main() -> Result<(), Error> {
    let mut criterion = Criterion::default().configure_from_args();
    let frame = LocalFrame::new(Geodetic {
        latitude: Latitude::from_degrees(47.0)?,
        longitude: Longitude::from_degrees(8.0)?,
        height: EllipsoidHeight::from_metres(400.0)?,
    });
    let position = Enu::new(1200.0, -700.0, 80.0);
    let place = frame.to_geodetic(position)?;
    criterion
        .bench_function("to_local", |bencher| bencher.iter(|| frame.to_local(black_box(place))));
    criterion.bench_function("to_geodetic", |bencher| {
        bencher.iter(|| frame.to_geodetic(black_box(position)));
    });

    let at = |time_s: f64| Sample::new(time_s, [time_s % 1e6, 90.0 * (time_s / 30.0).sin(), 50.0]);
    let flight = Trajectory::new((0..36_000).map(|k| at(0.1 * f64::from(k))).collect())?;
    criterion.bench_function("resample an hour", |bencher| {
        bencher.iter(|| flight.resample(black_box(0.25)));
    });

    let mut history = History::new(at(0.0), 5.0)?;
    criterion.bench_function("a second of history", |bencher| {
        bencher.iter(|| history.push(at(history.latest().time_s + 1.0)));
    });

    let scores: Vec<f64> = (0..10_000).map(|k| f64::from(k).sin()).collect();
    criterion.bench_function("auroc of 10,000", |bencher| {
        bencher.iter(|| scores::auroc(&scores[..5000], black_box(&scores[5000..])));
    });
    criterion.final_summary();
    Ok(())
}
