//! Files of format version 1, which every later release must open. Never regenerate them.

use std::path::{Path, PathBuf};

use cphy::intent::IntentModel;
use cphy::intent::vehicle::{VehicleLog, VehicleModel};
use cphy::pipeline::{Error, Monitor, Stages};
use cphy::vision::image::{Rgb, RgbImage};
use cphy::vision::{Detector, Picture};
use cphy::{Measurement, PixelBox, Report, Sample, Trajectory};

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

/// The model was trained on quadrotors that flew east at about 5 m/s, and wings at about 25.
#[test]
fn a_version_1_vehicle_model_still_tells_its_types_apart() {
    let model = VehicleModel::load(fixture("vehicle-v1.safetensors")).unwrap();
    for (speed_m_s, label) in [(5.5, "quadrotor"), (24.5, "fixed_wing")] {
        let samples = (0..=60).map(f64::from).map(|t| Sample::new(t, [speed_m_s * t, 0.0, 40.0]));
        let mut log = VehicleLog::default();
        log.add_track(&Trajectory::new(samples.collect()).unwrap());
        assert_eq!(model.classify(&log).unwrap().label, label);
    }
}

const DRONE_AND_PARCEL: [[f64; 4]; 2] = [[30.0, 30.0, 58.0, 42.0], [37.0, 45.0, 51.0, 59.0]];

/// A dark bar with a white square below it, as the version 1 detector was trained on.
pub fn drone_with_parcel() -> Picture {
    let colour = |x: u32, y: u32| {
        let point = [x, y].map(|at| f64::from(at) + 0.5);
        let inside = DRONE_AND_PARCEL.iter().position(|&it| PixelBox::from(it).contains(point));
        Rgb([inside.map_or(130, |class| [20, 250][class]); 3])
    };
    Picture::from_image(RgbImage::from_fn(96, 96, colour)).unwrap()
}

#[test]
fn a_version_1_detector_still_finds_its_objects() {
    let detector = Detector::load(fixture("detector-v1.safetensors")).unwrap();
    let found = detector.detect(drone_with_parcel().frame()).unwrap();
    for (class, bounds) in ["drone", "parcel"].into_iter().zip(DRONE_AND_PARCEL) {
        assert!(found.iter().any(|it| it.class == class && it.bounds.iou(&bounds.into()) > 0.5));
    }
}

#[test]
fn a_newer_model_is_refused_by_its_version() {
    let mut bytes = std::fs::read(fixture("intent-v1.safetensors")).unwrap();
    let key = br#"format_version\":"#;
    let at = bytes.windows(key.len()).position(|found| found == key).unwrap();
    bytes[at + key.len()] = b'2';
    assert!(IntentModel::from_bytes(&bytes).unwrap_err().to_string().contains("format version 2"));
}

/// The monitor had followed the drone `a` east at 10 m/s from 0 to 19 s.
#[test]
fn a_version_1_monitor_carries_on_and_a_newer_one_is_refused() {
    let mut monitor =
        Monitor::load(fixture("monitor-v1.json"), Vec::new(), Stages::default()).unwrap();
    let report = Report::new(20.0, "remote-id", Measurement::position([200.0, 0.0, 50.0]));
    let track = monitor.push(&report.with_identity("a")).unwrap().remove(0).tracks.remove(0);
    assert!((track.velocity.x - 10.0).abs() < 0.5 && track.intent.is_some());

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("newer");
    std::fs::write(&path, r#"{"format_version": 2, "monitor": {}}"#).unwrap();
    assert!(matches!(
        Monitor::load(&path, Vec::new(), Stages::default()),
        Err(Error::NewerState { found: 2, .. })
    ));
}
