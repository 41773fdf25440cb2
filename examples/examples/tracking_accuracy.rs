//! Scores the default IMM and the tracker on recorded GPS flights, seen by simulated sensors.
//!
//! The defaults were fitted on folds 0 and 1 of the manifest, so only the other folds are used.

use std::collections::BTreeMap;

use anyhow::Result;
use cphy_core::{Sample, Trajectory};
use cphy_examples::flight_manifest;
use cphy_track::{
    Association, Gaussian, Imm, ImmSettings, Pose, RadarNoise, RadarSimulation, Scenario, Scorer,
    Sensor, SimulatedSensor, Target, TrackerSettings, TrackingScores,
};

const FIRST_TEST_FOLD: usize = 2;
const SCENES: usize = 30;
const CUTOFF_M: f64 = 30.0;

type BySource = BTreeMap<String, Vec<Trajectory>>;

fn gps_flights() -> Result<BySource> {
    let mut flights = BySource::new();
    for row in flight_manifest()? {
        if row.fold >= FIRST_TEST_FOLD && row.intent != "other" && row.source != "radar-tracks" {
            let log = cphy_io::read_flights(&row.file)?;
            let trajectories = log.flights.into_iter().map(|flight| flight.trajectory);
            flights.entry(row.source).or_default().extend(trajectories);
        }
    }
    Ok(flights)
}

/// Sums over samples.
#[derive(Default)]
struct Errors {
    samples: f64,
    ekf_m2: f64,
    imm_m2: f64,
    covered: f64,
}

impl Errors {
    fn print(&self, name: &str) {
        let [ekf_m, imm_m] = [self.ekf_m2, self.imm_m2].map(|sum| (sum / self.samples).sqrt());
        let (lower, covered) = (100.0 * (1.0 - imm_m / ekf_m), 100.0 * self.covered / self.samples);
        println!("{name:26} {ekf_m:7.1} {imm_m:7.1} {lower:7.0}% {covered:7.1}%");
    }
}

fn compare_filters(flights: &BySource) -> Result<()> {
    let imm = Imm::new(&ImmSettings::default())?;
    let mut groups = BTreeMap::<(u8, String), Errors>::new();
    let each_flight =
        flights.iter().flat_map(|(source, all)| all.iter().map(move |one| (source, one)));
    let runs =
        each_flight.flat_map(|one| RadarSimulation::PAPER_OFFSETS_M.map(|offset| (one, offset)));
    for (seed, ((source, flight), flight_offset_m)) in (0..).zip(runs) {
        let radar = RadarSimulation { flight_offset_m, ..RadarSimulation::default() };
        let (ekf, estimates) = (radar.track(flight, seed)?, radar.estimates(&imm, flight, seed)?);
        for key in
            [(0, source.clone()), (1, format!("offset {flight_offset_m:?}")), (2, "all".into())]
        {
            let errors = groups.entry(key).or_default();
            for ((truth, ekf), &estimate) in
                flight.samples().iter().zip(ekf.samples()).zip(&estimates)
            {
                let nees = Gaussian::from(estimate).marginal().nees(&truth.position)?;
                errors.samples += 1.0;
                errors.ekf_m2 += (ekf.position - truth.position).norm_squared();
                errors.imm_m2 += (estimate.position - truth.position).norm_squared();
                errors.covered += f64::from(nees <= Scorer::NEES_95);
            }
        }
    }
    println!("{:26} {:>7} {:>7} {:>8} {:>8}", "position RMSE, m", "EKF", "IMM", "lower", "in 95%");
    groups.iter().for_each(|((_, name), errors)| errors.print(name));
    Ok(())
}

/// One flight from each source, passing through one point 2 s apart.
fn crossing(flights: &BySource, scene: usize) -> Result<Vec<Target>> {
    let targets = flights.iter().enumerate().map(|(index, (source, all))| {
        let meeting = Sample::new(60.0 + 2.0 * index as f64, [400.0, 300.0, 100.0]);
        let target = Target::passing(&all[scene % all.len()], meeting, 120.0)?;
        Ok(Target { identity: Some(source.clone()), ..target })
    });
    targets.collect()
}

fn score_tracker(
    flights: &BySource,
    name: &str,
    sensors: &[SimulatedSensor],
    association: Association,
) -> Result<()> {
    let scenes = (0..SCENES).map(|scene| {
        let scenario = Scenario { targets: crossing(flights, scene)?, sensors: sensors.to_vec() };
        let settings = TrackerSettings { association, ..scenario.tracker_settings() };
        Ok(scenario.evaluate(settings, CUTOFF_M, scene as u64)?)
    });
    let scores = scenes.collect::<Result<Vec<_>>>()?;
    let mean =
        |score: fn(&TrackingScores) -> f64| scores.iter().map(score).sum::<f64>() / SCENES as f64;
    println!(
        "{name:32} {:13} {:6.1} {:6.2} {:6.2} {:8.2} {:6.2}",
        format!("{association:?}"),
        mean(|scores| scores.gospa_m),
        mean(|scores| scores.missed_targets),
        mean(|scores| scores.false_tracks),
        mean(|scores| scores.identity_switches as f64),
        mean(|scores| scores.tracks as f64),
    );
    Ok(())
}

fn main() -> Result<()> {
    let flights = gps_flights()?;
    println!("{} flights", flights.values().map(Vec::len).sum::<usize>());
    compare_filters(&flights)?;

    let radar = |clutter_per_scan| SimulatedSensor {
        clutter_per_scan,
        ..Sensor::radar("radar", 1.0, Pose::default(), RadarNoise::default()).into()
    };
    let remote_id = SimulatedSensor { max_delay_s: 1.5, ..Sensor::position("id", 1.0).into() };
    println!(
        "\n{:47} GOSPA missed  false switches tracks",
        format!("{} drones crossing", flights.len())
    );
    for (name, sensors) in [
        ("radar", vec![radar(0.0)]),
        ("radar, 10 false a scan", vec![radar(10.0)]),
        ("radar, 100 false a scan", vec![radar(100.0)]),
        ("radar and late Remote ID", vec![radar(0.0), remote_id.clone()]),
        ("the same, 10 false a scan", vec![radar(10.0), remote_id]),
    ] {
        for association in [Association::Optimal, Association::Probabilistic] {
            score_tracker(&flights, name, &sensors, association)?;
        }
    }
    Ok(())
}
