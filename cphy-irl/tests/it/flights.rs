//! Scores, verdicts and reports on whole flights.

use std::path::PathBuf;

use cphy_control::{Manoeuvre, Quadrotor, Telemetry};
use cphy_irl::*;

use crate::support::{Matrix, flown, hover};

/// Mean rewards from an independent simulation: against the reference one sample ahead, which is
/// the paper's Table 8, then aligned, then aligned and with drag.
const TABLE_8: [[f64; 3]; 7] = [
    [0.1073, 0.1073, 0.1077],
    [0.3992, 0.3868, 0.4223],
    [2.3756, 2.8100, 2.7195],
    [0.0879, 0.0796, 0.1270],
    [313.30, 216.30, 200.45],
    [86.00, 61.65, 57.14],
    [142.02, 128.54, 118.13],
];

#[test]
fn table_8_is_reproduced_with_its_verdicts() {
    let still = Quadrotor::default();
    let dragged = Quadrotor { drag_per_s: Quadrotor::PAPER_DRAG_PER_S, ..still };
    let gain = RewardWeights::paper().regulator(&hover()).unwrap().gain;
    let monitor =
        RewardMonitor::simulated(&still, RewardWeights::paper(), &Default::default()).unwrap();
    for (manoeuvre, row) in Manoeuvre::NORMAL.into_iter().chain(Manoeuvre::FAST).zip(TABLE_8) {
        for ((drone, ahead), expected) in
            [(still, 1), (still, 0), (dragged, 0)].into_iter().zip(row)
        {
            let states = manoeuvre.fly(&drone, &gain).unwrap().states;
            let errors = states.map_with_location(|row, sample, state| {
                manoeuvre.reference((sample + ahead) as f64 * 0.02)[row] - state
            });
            let score = monitor
                .score(&Demonstration::new(errors.clone(), &gain * errors).unwrap())
                .unwrap();
            assert!((score.mean_reward / expected - 1.0).abs() < 1e-3, "{manoeuvre:?}: {score:?}");
            assert_eq!(score.verdict == Verdict::Normal, Manoeuvre::NORMAL.contains(&manoeuvre));
        }
    }
}

#[test]
fn a_steep_flight_is_anomalous_whatever_its_reward() {
    let normal = [flown(Manoeuvre::Circle, &RewardWeights::paper())];
    let monitor = RewardMonitor::fit(RewardWeights::paper(), &normal, &Default::default()).unwrap();
    assert!((monitor.threshold() / 2.81 - 1.5).abs() < 1e-3);
    let steep =
        Matrix::from_fn(3, 100, |row, sample| if row == 1 && sample < 10 { -0.5 } else { 0.0 });
    let score = monitor.score(&Demonstration::new(Matrix::zeros(6, 100), steep).unwrap()).unwrap();
    assert_eq!((score.mean_reward, score.peak_tilt, score.large_angle_share), (0.125, 0.5, 0.1));
    assert_eq!(score.verdict, Verdict::Anomalous);
    assert!(RewardMonitor::fit(RewardWeights::paper(), &[], &Default::default()).is_err());
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_telemetry_gives_the_true_ratios_or_none() {
    let folder =
        PathBuf::from(std::env::var_os("CPHY_DATA").expect("CPHY_DATA names the data folder"));
    let files =
        std::fs::read_dir(folder.join("telemetry")).unwrap().map(|entry| entry.unwrap().path());
    let gain = RewardWeights::paper().regulator(&hover()).unwrap().gain;
    let mut exact_runs = 0;
    for path in files.filter(|path| path.extension().is_some_and(|end| end == "csv")) {
        let table = cphy_io::Table::read(&path).unwrap();
        let telemetry = Telemetry::from_columns(|name| table.column(name)).unwrap();
        let report = reward_report(&telemetry, &RewardReportSettings::default()).unwrap();
        println!("{path:?}: {}", serde_json::to_string(&report).unwrap());
        let weights: Vec<_> = report.axes.iter().filter_map(|axis| axis.weights).collect();
        assert_eq!(report.undetermined.len(), 4 - weights.len());

        // Some runs are known to be exactly the regulator of the paper's weights.
        let (errors, inputs) = (telemetry.tracking_errors().unwrap(), telemetry.hover_inputs(0.0));
        if (&gain * &errors - &inputs).amax() < 1e-6 {
            exact_runs += 1;
            assert_eq!(weights.len(), 3);
            assert!(
                weights
                    .iter()
                    .all(|axis| (axis.velocity - 5.0).abs().max((axis.input - 5.0).abs()) < 1e-4)
            );
            let joint = InferredReward::fit(
                &hover(),
                &Demonstration::new(errors, inputs).unwrap(),
                &Default::default(),
            )
            .unwrap();
            assert_eq!(joint.free_directions.len(), 3);
            let expected = [0.2, 0.2, 0.2, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0];
            assert!(
                joint
                    .estimates
                    .iter()
                    .zip(expected)
                    .all(|(found, value)| (found.value / value - 1.0).abs() < 1e-5)
            );
        }
    }
    assert!(exact_runs > 0);
}
