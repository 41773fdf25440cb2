//! The hot paths: the stage, one live step, saving, and the two other networks.

use cphy_core::{Sample, Trajectory, TrajectoryForecaster};
use cphy_reservoir::{
    ContinuousReservoir, EchoState, Forecaster, ForecasterSettings, ReservoirForecaster, TimeSeries,
};
use criterion::Criterion;

const HORIZONS_S: [f64; 3] = [5.0, 15.0, 30.0];

fn wandering(t: f64) -> [f64; 3] {
    [90.0 * (0.07 * t + (0.031 * t).sin()).sin(), 60.0 * (0.11 * t).cos(), 50.0]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut criterion = Criterion::default().configure_from_args();
    let samples = (0..180).map(f64::from).map(|t| Sample::new(t, wandering(t)));
    let history = Trajectory::new(samples.collect())?;

    let stage = ReservoirForecaster::default();
    criterion.bench_function("stage, 3 minutes at 1 Hz", |bencher| {
        bencher.iter(|| stage.forecast(&history, &HORIZONS_S));
    });

    let mut forecaster =
        Forecaster::fit(&(&history).into(), &HORIZONS_S, &ForecasterSettings::default())?;
    let mut time_s = history.last().time_s;
    criterion.bench_function("one step at 1 Hz", |bencher| {
        bencher.iter(|| {
            time_s += 1.0;
            forecaster.observe(time_s, &wandering(time_s))
        });
    });
    criterion.bench_function("save and load", |bencher| {
        bencher.iter(|| Forecaster::from_bytes(&forecaster.to_bytes()));
    });

    let series = TimeSeries::even(
        0.02,
        &Vec::from_iter((0..1000).map(|row| wandering(0.02 * f64::from(row)))),
    )?;
    criterion.bench_function("echo state, fit on 1,000 rows", |bencher| {
        bencher.iter(|| EchoState::fit(&series, &Default::default()));
    });
    criterion.bench_function("continuous reservoir, fit on 1,000 rows", |bencher| {
        bencher.iter(|| ContinuousReservoir::fit(&series, &Default::default()));
    });
    criterion.final_summary();
    Ok(())
}
