//! IntentScores the multirotor or fixed-wing model, or trains the one that is embedded.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use cphy_core::scores::ConfusionMatrix;
use cphy_core::{Sample, Trajectory};
use cphy_examples::{data_path, flight_manifest};
use cphy_intent::vehicle::{AirframeEstimate, AirframeFlight, AirframeModel, AirframeSettings};
use cphy_intent::{Airframe, SensorPreset};
use cphy_io::Vehicle;

#[derive(Parser)]
enum Command {
    /// IntentScores each fold of the manifest by a model of the others.
    Folds {
        /// Leaves fold 0 out altogether, for trying settings.
        #[arg(long)]
        tuning: bool,
        /// The share of generated missions in training.
        #[arg(long, default_value_t = AirframeSettings::default().simulated_share)]
        simulated_share: f64,
    },
    /// IntentScores each source by a model of the others.
    Sources {
        /// Leaves fold 0 out altogether, for trying settings.
        #[arg(long)]
        tuning: bool,
    },
    /// Runs the embedded model on the autopilot logs and exports, none of which it was trained on.
    Logs,
    /// Trains on every flight and writes the model.
    Train { file: PathBuf },
}

struct Case {
    name: String,
    fold: usize,
    flight: AirframeFlight,
}

/// A case with a model that never saw it.
type HeldOut<'a> = (&'a Case, AirframeModel);

fn main() -> Result<()> {
    let settings = AirframeSettings::default();
    match Command::parse() {
        Command::Folds { tuning, simulated_share } => {
            let cases = cases(tuning)?;
            let settings = AirframeSettings { simulated_share, ..settings };
            let results = leave_out(&cases, &settings, |case| format!("fold {}", case.fold))?;
            score_degraded(&results)
        }
        Command::Sources { tuning } => {
            leave_out(&cases(tuning)?, &settings, |case| case.flight.source.clone()).map(drop)
        }
        Command::Logs => score_logs(),
        Command::Train { file } => Ok(fit(cases(false)?.iter(), &settings)?.save(file)?),
    }
}

fn airframe(vehicle: Vehicle) -> Option<Airframe> {
    use Vehicle::*;
    match vehicle {
        Tricopter | Quadrotor | Hexarotor | Octorotor | Multirotor => Some(Airframe::Multirotor),
        FixedWing | Vtol => Some(Airframe::FixedWing),
        _ => None,
    }
}

/// The first flight of each file that declares an airframe.
fn cases(without_fold_0: bool) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for row in flight_manifest()?.into_iter().filter(|row| !without_fold_0 || row.fold != 0) {
        let flight = cphy_io::read_flights(&row.file)?.flights.swap_remove(0);
        if let Some(airframe) = flight.declared_vehicle.and_then(airframe) {
            let name = row.file.file_name().unwrap_or_default().display().to_string();
            let flight =
                AirframeFlight { trajectory: flight.trajectory, airframe, source: row.source };
            cases.push(Case { name, fold: row.fold, flight });
        }
    }
    Ok(cases)
}

fn fit<'a>(
    cases: impl Iterator<Item = &'a Case>,
    settings: &AirframeSettings,
) -> Result<AirframeModel> {
    let flights = Vec::from_iter(cases.map(|case| case.flight.clone()));
    Ok(AirframeModel::fit(&flights, settings, &mut |_| ControlFlow::Continue(()))?)
}

fn leave_out<'a>(
    cases: &'a [Case],
    settings: &AirframeSettings,
    part_of: impl Fn(&Case) -> String,
) -> Result<Vec<HeldOut<'a>>> {
    println!("| held out | multirotors right | fixed wings right | macro-F1 | Brier score |");
    println!("| --- | --- | --- | --- | --- |");
    let mut results = Vec::new();
    for part in BTreeSet::from_iter(cases.iter().map(&part_of)) {
        let model = fit(cases.iter().filter(|case| part_of(case) != part), settings)?;
        let from = results.len();
        results.extend(
            cases.iter().filter(|case| part_of(case) == part).map(|case| (case, model.clone())),
        );
        print_row(&part, &results[from..], |track, _| Ok(track.clone()))?;
    }
    print_row("all", &results, |track, _| Ok(track.clone()))?;
    for (Case { name, flight, .. }, model) in &results {
        match model.classify(&flight.trajectory) {
            Ok(estimate) if estimate.airframe == flight.airframe => {}
            Ok(estimate) => println!("wrong: {name} as {estimate}"),
            Err(error) => println!("not judged: {name}: {error}"),
        }
    }
    Ok(results)
}

/// The same flights and models, with less to go on.
fn score_degraded(results: &[HeldOut]) -> Result<()> {
    print_row("first 30 s", results, |track, _| {
        let is_early = |sample: &&Sample| sample.time_s <= track.first().time_s + 30.0;
        Ok(Trajectory::new(track.samples().iter().take_while(is_early).copied().collect())?)
    })?;
    print_row("a sample every 3 s", results, |track, _| Ok(track.resample(3.0)?))?;
    print_row("no height", results, |track, _| Ok(track.map_positions(|at| at.xy().push(0.0))?))?;
    for sensor in [SensorPreset::PaperRadar, SensorPreset::CoarseRadar] {
        let observe = |track: &Trajectory, seed| Ok(sensor.observe(track, seed)?);
        print_row(&format!("simulated {sensor:?}"), results, observe)?;
    }
    Ok(())
}

/// IntentScores the tracks that `change`, given a seed, leaves long enough to judge.
fn print_row(
    title: &str,
    results: &[HeldOut],
    change: impl Fn(&Trajectory, u64) -> Result<Trajectory>,
) -> Result<()> {
    let mut answers: Vec<(Airframe, AirframeEstimate)> = Vec::new();
    for ((Case { flight, .. }, model), seed) in results.iter().zip(0..) {
        let estimate = model.classify(&change(&flight.trajectory, seed)?);
        answers.extend(estimate.ok().map(|estimate| (flight.airframe, estimate)));
    }
    let pairs = answers.iter().map(|(truth, found)| (*truth as usize, found.airframe as usize));
    let confusion = ConfusionMatrix::new(2, pairs)?;
    let [multirotors, wings] = [0, 1].map(|class| {
        let row = &confusion.rows()[class];
        format!("{} of {}", row[class], row[0] + row[1])
    });
    let errors = answers
        .iter()
        .map(|(truth, found)| f64::from(found.airframe == *truth) - found.probability);
    let brier = errors.map(|error| error * error).sum::<f64>() / answers.len() as f64;
    let f1 = confusion.macro_average().f1;
    println!("| {title} | {multirotors} | {wings} | {f1:.3} | {brier:.3} |");
    Ok(())
}

fn score_logs() -> Result<()> {
    let mut files = BTreeMap::new();
    for folder in ["ulog", "dataflash", "tlog", "dji-csv", "gpx"] {
        for entry in data_path("logs")?.join(folder).read_dir()? {
            let entry = entry?;
            files.insert(format!("{folder}/{}", entry.file_name().display()), entry.path());
        }
    }
    println!("| log | declares | answer |\n| --- | --- | --- |");
    for (name, path) in files.iter().filter(|(name, _)| !name.ends_with(".json")) {
        let flights = cphy_io::read_flights(path).inspect_err(|error| eprintln!("{name}: {error}"));
        for flight in flights.iter().flat_map(|log| &log.flights).filter(|flight| flight.flew) {
            let answer = || anyhow::Ok(AirframeModel::embedded().classify(flight.flown_track()?)?);
            let answer = answer().map_or_else(|error| error.to_string(), |found| found.to_string());
            let declared =
                flight.declared_vehicle.map_or("nothing".into(), |kind| kind.to_string());
            println!("| {name} | {declared} | {answer} |");
        }
    }
    Ok(())
}
