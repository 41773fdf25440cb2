//! Accuracy on outside data. Run with `--nocapture` for the tables of `docs/forecasting.md`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cphy_core::{Enu, Trajectory};
use cphy_io::{Table, read_flights};
use cphy_reservoir::{FlightForecastSettings, forecast_flight};

use crate::simulate;

/// The folds below this one were used to choose the design and its constants.
const FIRST_TEST_FOLD: usize = 2;

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CPHY_DATA").expect("CPHY_DATA must be set")).join(name)
}

/// Sums over forecasts.
#[derive(Default)]
struct Tally {
    count: f64,
    /// Of the forecaster, the last value, and constant velocity over 1 s and over 3 s.
    distances_m: [f64; 4],
    squares_m2: [f64; 4],
    covered: f64,
}

impl Tally {
    fn add(&mut self, flight: &Trajectory, settings: &FlightForecastSettings) {
        let predictions = forecast_flight(flight, settings).unwrap().predictions;
        for (forecast, now) in predictions.iter().rev().zip(flight.samples().iter().rev()) {
            let Some(truth) = flight.position_at(now.time_s + settings.horizon_s) else { continue };
            let extended = |over_s: f64| {
                let before = flight.position_at(now.time_s - over_s).unwrap_or(now.position);
                now.position + (now.position - before) * (settings.horizon_s / over_s)
            };
            for (at, guess) in
                [forecast.position, now.position, extended(1.0), extended(3.0)].iter().enumerate()
            {
                self.distances_m[at] += (guess - truth).norm();
                self.squares_m2[at] += (guess - truth).norm_squared() / 3.0;
            }
            let (low, high) = (forecast.interval.min(), forecast.interval.max());
            self.covered +=
                (0..3).filter(|&at| (low[at]..=high[at]).contains(&truth[at])).count() as f64 / 3.0;
            self.count += 1.0;
        }
    }

    /// The forecaster's sum over the best baseline's.
    fn ratio([own, baselines @ ..]: [f64; 4]) -> f64 {
        own / baselines.into_iter().fold(f64::INFINITY, f64::min)
    }

    fn print(&self, name: &str) {
        let [own, last, fast, slow] = self.distances_m.map(|sum| sum / self.count);
        println!(
            "{name:28} error {own:7.3} m, last value {last:7.3}, constant velocity {:7.3}, ratio {:.3}, MSE {:.4}, its ratio {:.3}, covered {:.3}",
            fast.min(slow),
            Self::ratio(self.distances_m),
            self.squares_m2[0] / self.count,
            Self::ratio(self.squares_m2),
            self.covered / self.count,
        );
    }

    fn assert_beats_the_baselines(&self) {
        assert!(Self::ratio(self.distances_m) <= 0.9);
        assert!((0.85..=0.95).contains(&(self.covered / self.count)));
    }
}

/// Scores the second half of each run whose name starts with `kind`, with the paper's noise.
fn telemetry(kind: &str) -> Tally {
    let paths = std::fs::read_dir(data("telemetry")).unwrap().map(|entry| entry.unwrap().path());
    let runs: Vec<Trajectory> = paths
        .filter(|path| path.file_name().unwrap().to_string_lossy().starts_with(kind))
        .map(|path| {
            let table = Table::read(path).unwrap();
            let times_s = table.column("time").unwrap();
            let states = ["x", "y", "z", "vx", "vy", "vz"].map(|name| table.column(name).unwrap());
            let noise_m =
                0.1 * cphy_core::nalgebra::DVector::from_vec(states.concat()).variance().sqrt();
            simulate(times_s.iter().copied(), noise_m, |time_s| {
                let row = times_s.partition_point(|&earlier_s| earlier_s < time_s);
                Enu::from_fn(|axis, _| states[axis][row])
            })
        })
        .collect();
    // Each horizon counts the same, though the longer ones have fewer forecasts to check.
    let mut mean = Tally::default();
    for horizon_s in [0.02, 0.2, 2.0, 20.0] {
        let mut tally = Tally::default();
        for run in &runs {
            tally.add(
                run,
                &FlightForecastSettings {
                    fit_s: run.duration_s() / 2.0,
                    horizon_s,
                    online_updates: false,
                    ..Default::default()
                },
            );
        }
        tally.print(&format!("{kind} {horizon_s} s"));
        mean.count += 1.0;
        mean.covered += tally.covered / tally.count;
        for at in 0..4 {
            mean.distances_m[at] += tally.distances_m[at] / tally.count;
            mean.squares_m2[at] += tally.squares_m2[at] / tally.count;
        }
    }
    mean.print(kind);
    mean
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_periodic_runs_are_near_the_noise_floor() {
    let mean = telemetry("periodic");
    assert!(mean.squares_m2[0] / mean.count <= 0.083);
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_aperiodic_runs_beat_the_baselines() {
    telemetry("aperiodic").assert_beats_the_baselines();
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_real_flights_beat_the_baselines() {
    #[derive(serde::Deserialize)]
    struct Row {
        file: PathBuf,
        source: String,
        fold: usize,
    }
    let mut manifest = csv::Reader::from_path(data("flights/manifest.csv")).unwrap();
    let mut flights = Vec::new();
    for row in
        manifest.deserialize::<Row>().map(Result::unwrap).filter(|row| row.fold >= FIRST_TEST_FOLD)
    {
        let log = read_flights(data("flights").join(&row.file)).unwrap();
        let usable = log.flights.into_iter().filter(|flight| flight.trajectory.duration_s() > 0.0);
        flights.extend(usable.map(|flight| (row.source.clone(), flight.trajectory)));
    }
    println!("{} flights", flights.len());
    for online_updates in [false, true] {
        for horizon_s in [5.0, 15.0, 30.0] {
            let mut tallies = BTreeMap::<&str, Tally>::new();
            for (source, flight) in &flights {
                let fit_s = flight.duration_s() / 2.0;
                let settings = FlightForecastSettings {
                    fit_s,
                    horizon_s,
                    online_updates,
                    ..Default::default()
                };
                let names = if online_updates { &["all online"][..] } else { &["all", source] };
                names
                    .iter()
                    .for_each(|name| tallies.entry(name).or_default().add(flight, &settings));
            }
            tallies.iter().for_each(|(name, tally)| tally.print(&format!("{name} {horizon_s} s")));
            tallies[if online_updates { "all online" } else { "all" }].assert_beats_the_baselines();
        }
    }
}
