//! The two experiments of "Predicting UAV Type", on simulated logs with its 20:1:1 imbalance.
//!
//! The scores show that the method runs, and say nothing about real aircraft. With `--logs FOLDER`
//! it trains on your own logs instead.

use std::f64::consts::FRAC_PI_2;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use cphy_core::nalgebra::Rotation3;
use cphy_core::{Enu, Trajectory};
use cphy_intent::vehicle::{
    Augmentation, Coverage, LogSeries, Rebalancing, Sampling, VehicleLog, VehicleModel,
    VehicleSettings, cross_validate,
};
use cphy_intent::{Airframe, Mission, SensorPreset};
use cphy_io::UlogFields;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const GRAVITY_M_S2: f64 = 9.81;

/// A way to rebalance, given its factor or share.
type Method = fn(f64) -> Rebalancing;

#[derive(Parser)]
struct Arguments {
    /// A folder of your own logs, labelled by the type that each declares.
    #[arg(long)]
    logs: Option<PathBuf>,
    /// The paper's 128 units and 10 folds on five times the logs.
    #[arg(long)]
    full: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut settings = VehicleSettings::default();
    if let Some(folder) = arguments.logs {
        let mut paths =
            folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        print_ulog_coverage(&paths);
        let (logs, warnings) = cphy::pipeline::read_vehicle_logs(&folder, &Default::default())?;
        warnings.iter().for_each(|warning| eprintln!("{warning}"));
        println!("{}", VehicleModel::fit_and_score(&logs, &settings, &|_, _| {})?.1);
        return Ok(());
    }
    if !arguments.full {
        (settings.units, settings.folds) = (16, 3);
        (settings.training.epochs, settings.training.learning_rate) = (20, 0.02);
    }
    let rare = if arguments.full { 105 } else { 21 };
    let logs = simulate_logs(rare)?;
    println!("Simulated logs: {} quadrotors, {rare} hexarotors, {rare} fixed wings.", 20 * rare);

    print_header("Experiment 1: sampling");
    for intervals in [50, 200, 500] {
        for window_s in [None, Some(2.0), Some(5.0), Some(10.0)] {
            let kind = window_s.map_or("average".into(), |seconds| format!("first {seconds} s"));
            let settings =
                VehicleSettings { sampling: Sampling { intervals, window_s }, ..settings.clone() };
            print_row(&format!("{intervals} intervals, {kind}"), &logs, &settings)?;
        }
    }

    print_header("Experiment 2: imbalance");
    let (factors, shares) = ([1.5, 2.0, 2.5], [0.75, 0.5, 0.25]);
    let augment = |factor| Rebalancing::Augment(factor, Augmentation::ALL.into());
    let methods: [(&str, Method, _); 5] = [
        ("oversampling", Rebalancing::Oversample, factors),
        ("SMOTE", Rebalancing::Smote, factors),
        ("augmentation", augment, factors),
        ("undersampling", Rebalancing::Undersample, shares),
        ("cluster centroids", Rebalancing::ClusterCentroids, shares),
    ];
    for (name, method, amounts) in methods {
        for amount in amounts {
            let settings = VehicleSettings { rebalancing: method(amount), ..settings.clone() };
            print_row(&format!("{name} ×{amount}"), &logs, &settings)?;
        }
    }

    println!("\nSubset search: the position and three more features");
    settings.features.base = ["east", "north", "up"].map(|axis| format!("position.{axis}")).into();
    settings.features.subsets = 5;
    println!("{}", VehicleModel::fit_and_score(&logs, &settings, &|_, _| {})?.1);
    Ok(())
}

fn print_header(title: &str) {
    println!("\n| {title} | fixed wing | hexarotor | quadrotor | macro | range over folds |");
    println!("| --- | --- | --- | --- | --- | --- |");
}

fn print_row(title: &str, logs: &[VehicleLog], settings: &VehicleSettings) -> Result<()> {
    let scores = cross_validate(logs, settings)?;
    let classes: String = scores.f1.iter().map(|f1| format!(" {f1:.2} |")).collect();
    let folds = || scores.fold_macro_f1.iter().copied();
    let (worst, best) = (folds().fold(1.0, f64::min), folds().fold(0.0, f64::max));
    println!("| {title} |{classes} {:.2} | {worst:.2} to {best:.2} |", scores.macro_f1);
    Ok(())
}

/// The paper's survey of PX4's topics. `UlogFields::series` gives any of them for a `VehicleLog`.
fn print_ulog_coverage(paths: &[PathBuf]) {
    let files = Vec::from_iter(paths.iter().filter_map(|path| UlogFields::read(path, &[]).ok()));
    let coverage = Coverage::new(files.iter().map(UlogFields::names));
    let (topics, fields) = (coverage.topics.len(), coverage.features.len());
    let (files, common) = (files.len(), coverage.common(0.6).count());
    println!(
        "{files} ULog files have {topics} topics and {fields} fields; {common} are in 60% of them."
    );
}

fn simulate_logs(rare: usize) -> Result<Vec<VehicleLog>> {
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let mut logs = Vec::new();
    for (label, airframe, count) in [
        ("quadrotor", Airframe::Multirotor, 20 * rare),
        ("hexarotor", Airframe::Multirotor, rare),
        ("fixed_wing", Airframe::FixedWing, rare),
    ] {
        let flights =
            (0..).map(|seed| Mission::KNOWN[seed % 4].fly((logs.len() * 100 + seed) as u64));
        let flights =
            Vec::from_iter(flights.filter(|flight| flight.airframe == airframe).take(count));
        for flight in flights {
            let mut log = record(&flight.trajectory, label, random)?;
            (log.name, log.label) = (logs.len().to_string(), Some(label.into()));
            logs.push(log);
        }
    }
    Ok(logs)
}

/// The paper's nine features along `path`, from the force that a point mass needs to follow it.
///
/// A hexarotor is assumed to be heavier: it hovers at more throttle and leans less into the air.
/// Both ranges overlap a quadrotor's.
fn record(path: &Trajectory, label: &str, random: &mut Xoshiro256PlusPlus) -> Result<VehicleLog> {
    let (level_throttle, drag_per_s) = match label {
        "quadrotor" => (random.random_range(0.30..0.55), random.random_range(0.15..0.35)),
        "hexarotor" => (random.random_range(0.48..0.68), random.random_range(0.08..0.22)),
        _ => (random.random_range(0.40..0.70), 0.0),
    };
    let (site_m, air_c) = (random.random_range(0.0..800.0), random.random_range(5.0..30.0));
    let states = Vec::from_iter(path.samples().windows(3).map(|near| {
        let [before, now, after] = [0, 1, 2].map(|index| near[index].position);
        let (time_s, step_s) = (near[1].time_s, near[1].time_s - near[0].time_s);
        let velocity = (after - before) / (2.0 * step_s);
        let acceleration = (after - 2.0 * now + before) / step_s.powi(2);
        let course = velocity.y.atan2(velocity.x);
        let force = acceleration + velocity * drag_per_s + Enu::z() * GRAVITY_M_S2;
        let force = Rotation3::new(Enu::z() * -course) * force / GRAVITY_M_S2;
        let (pitch, load) = if label == "fixed_wing" {
            let slope = velocity.z.atan2(velocity.xy().norm());
            (0.05 + slope, 1.0 + force.x + 2.0 * slope)
        } else {
            (-force.x.atan2(force.z), force.norm())
        };
        let throttle = (level_throttle * load).clamp(0.0, 1.0);
        let warmth_c = air_c + 40.0 * level_throttle * (1.0 - (-time_s / 400.0).exp());
        let roll = -force.y.atan2(force.z);
        (time_s, [roll, pitch, FRAC_PI_2 - course, throttle, site_m + now.z, warmth_c])
    }));

    let mut log = VehicleLog::default();
    log.add_track(&SensorPreset::Gps.observe(path, random.random())?);
    // Name, noise, every how many states it is logged, and the share of logs that have it.
    let channels = [
        ("attitude.roll", 0.02, 1, 0.95),
        ("attitude.pitch", 0.02, 1, 0.95),
        ("attitude.yaw", 0.05, 1, 0.95),
        ("control.throttle", 0.02, 2, 0.9),
        ("gps.altitude", 1.5, 4, 0.85),
        ("battery.temperature", 0.3, 8, 0.65),
    ];
    for (index, (name, noise, every, share)) in channels.into_iter().enumerate() {
        if random.random_bool(share) {
            let points = states.iter().step_by(every).map(|(time_s, values)| {
                (*time_s, values[index] + noise * random.sample::<f64, _>(StandardNormal))
            });
            let is_angle = name.starts_with("attitude");
            let series =
                if is_angle { LogSeries::of_angles(points) } else { LogSeries::new(points) };
            log.series.insert(name.into(), series);
        }
    }
    Ok(log)
}
