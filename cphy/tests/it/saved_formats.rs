//! Files of format version 1, which every later release must open. Never regenerate them.

use std::path::{Path, PathBuf};

use cphy::intent::IntentModel;
use cphy::pipeline::{Error, Monitor, Stages};
use cphy::{Measurement, Report, Sample, Trajectory};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// The model was trained on straight flights and on circles.
#[test]
fn a_version_1_model_still_tells_its_classes_apart() {
    let model = IntentModel::load(fixture("intent-v1.safetensors")).unwrap();
    let straight: fn(f64) -> [f64; 3] = |t| [8.5 * t, 0.0, 40.0];
    let circling: fn(f64) -> [f64; 3] = |t| [68.0 * (t / 8.0).cos(), 68.0 * (t / 8.0).sin(), 40.0];
    for (at, class) in [(straight, "straight"), (circling, "circling")] {
        let flight =
            Trajectory::new((0..80).map(f64::from).map(|t| Sample::new(t, at(t))).collect());
        assert!(
            model.analyze(&flight.unwrap()).unwrap().intent.probability(class) > 0.9,
            "{class}"
        );
    }
}

/// The monitor had followed the drone `a` east at 10 m/s from 0 to 19 s.
#[test]
fn a_version_1_monitor_carries_on_and_a_newer_one_is_refused() {
    let mut monitor =
        Monitor::restore(fixture("monitor-v1.json"), Vec::new(), Stages::default()).unwrap();
    let report = Report::new(20.0, "remote-id", Measurement::position([200.0, 0.0, 50.0]));
    let track = monitor.push(&report.with_identity("a")).unwrap().unwrap().tracks.remove(0);
    assert!((track.velocity.x - 10.0).abs() < 0.5 && track.intent.is_some());

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("newer");
    std::fs::write(&path, r#"{"format_version": 2, "monitor": {}}"#).unwrap();
    assert!(matches!(
        Monitor::restore(&path, Vec::new(), Stages::default()),
        Err(Error::NewerState { found: 2, .. })
    ));
}
