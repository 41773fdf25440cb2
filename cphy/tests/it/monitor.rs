use cphy::intent::{ConstantVelocityPredictor, IntentModel, MotionChannel};
use cphy::pipeline::{Demo, Error, Monitor, MonitorSettings, Situation, Stages};
use cphy::track::{Sensor, TrackerSettings};
use cphy::{History, Intent, IntentClassifier, Measurement, Report, StageError};

/// Calls every track a kite, and leaves out the last `short_by` answers.
struct Kites {
    short_by: usize,
}

impl IntentClassifier for Kites {
    fn classify(&self, tracks: &[&History]) -> Result<Vec<Option<Intent>>, StageError> {
        let kite = Intent::new(vec![("kite".into(), 1.0)], 0.0);
        Ok(vec![Some(kite); tracks.len().saturating_sub(self.short_by)])
    }
}

fn kite_monitor(short_by: usize) -> Monitor {
    let stages = Stages::default()
        .with_classifier(Kites { short_by })
        .with_predictor(ConstantVelocityPredictor);
    Monitor::new(Vec::new(), stages, MonitorSettings::default()).unwrap()
}

fn report(second: u32, identity: &str, position: [f64; 3]) -> Report {
    Report::new(second.into(), "remote-id", Measurement::position(position)).with_identity(identity)
}

#[test]
fn a_restored_monitor_replays_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let (path, demo) = (folder.path().join("state"), Demo::new().unwrap());
    let mut monitor = Monitor::new(demo.zones.clone(), Stages::default(), demo.settings()).unwrap();
    let mut situations = Vec::new();
    for (index, arrival) in demo.scenario.reports(0).unwrap().iter().enumerate() {
        if index % 97 == 0 {
            monitor.save(&path).unwrap();
            monitor = Monitor::load(&path, demo.zones.clone(), Stages::default()).unwrap();
        }
        situations.extend(monitor.push(&arrival.report).unwrap());
    }
    assert!(
        situations
            .iter()
            .flat_map(|situation| &situation.tracks)
            .any(|track| !track.forecast.is_empty())
    );
    assert_eq!(situations, demo.run(Stages::default()).unwrap());
}

#[test]
fn replaced_stages_are_used_and_a_faulty_one_is_named() {
    let run = |mut monitor: Monitor| -> Result<Vec<Situation>, Error> {
        let pushed = (0..20).map(|t| monitor.push(&report(t, "a", [5.0 * f64::from(t), 0.0, 9.0])));
        Ok(pushed.collect::<Result<Vec<_>, _>>()?.concat())
    };
    let track = run(kite_monitor(0)).unwrap().pop().unwrap().tracks.remove(0);
    assert_eq!(&*track.intent.unwrap().label, "kite");
    assert!((track.boxes[1].best.size().x - 150.0).abs() < 5.0);
    assert!(run(kite_monitor(1)).unwrap_err().to_string().contains("intents from the classifier"));
}

#[test]
fn drones_on_a_collision_course_get_an_encounter() {
    let (mut monitor, mut latest) = (kite_monitor(0), None);
    for second in 0..25 {
        let east_m = 300.0 - 10.0 * f64::from(second);
        monitor.push(&report(second, "a", [east_m, 0.0, 50.0])).unwrap();
        monitor.push(&report(second, "b", [-east_m, 0.0, 50.0])).unwrap();
        latest = monitor.settle(second.into()).unwrap();
    }
    assert!((latest.unwrap().encounters[0].closest.in_s - 6.0).abs() < 0.5);
}

#[test]
fn the_state_does_not_grow_over_a_day() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut monitor, mut sizes) = (folder.path().join("state"), kite_monitor(0), Vec::new());
    for second in 0..=86_400 {
        let angle = f64::from(second) / 20.0;
        // One drone stays all day, and another gives way to a new one every ten minutes.
        let visitor = [5e3 + 8.0 * f64::from(second % 600), 0.0, 60.0];
        monitor
            .push(&report(second, "resident", [150.0 * angle.cos(), 150.0 * angle.sin(), 40.0]))
            .unwrap();
        monitor.push(&report(second, &format!("visitor {}", second / 600), visitor)).unwrap();
        monitor.settle(second.into()).unwrap();
        if second % 7200 == 3599 {
            monitor.save(&path).unwrap();
            sizes.push(path.metadata().unwrap().len());
        }
    }
    assert!(sizes.iter().all(|&size| size < sizes[0] + sizes[0] / 20), "{sizes:?}");
}

#[test]
fn it_recovers_from_a_burst_of_wrong_times() {
    let (mut monitor, mut latest) = (kite_monitor(0), None);
    for second in (0..20).chain(1_000_000..1_000_004).chain(20..40) {
        let position = [5.0 * f64::from(second % 100), 0.0, 9.0];
        latest = monitor.push(&report(second, "a", position)).unwrap_or_default().pop().or(latest);
    }
    let latest = latest.unwrap();
    assert_eq!((latest.time_s, latest.tracks.len()), (38.0, 1));
    assert!((latest.tracks[0].position.x - 190.0).abs() < 1.0);
}

#[test]
fn one_model_for_both_stages_answers_as_the_two_in_turn() {
    let demo = Demo::new().unwrap();
    let in_turn = Stages::default().with_classifier(IntentModel::embedded().clone());
    assert_eq!(demo.run(in_turn).unwrap(), demo.run(Stages::default()).unwrap());
}

#[test]
fn a_slow_feed_gets_a_situation_each_second_and_keeps_its_intent() {
    // The last is three times as slow as its sensor is said to be.
    for (step_s, period_s) in [(5, 5.0), (2, 1.0), (3, 1.0)] {
        let tracker = TrackerSettings::with_sensors([Sensor::position("remote-id", period_s)]);
        let settings = MonitorSettings { tracker, ..MonitorSettings::default() };
        let mut monitor = Monitor::new(Vec::new(), Stages::default(), settings).unwrap();
        let mut situations = Vec::new();
        for second in (0..300).step_by(step_s) {
            let (north, east) = (f64::from(second) / 25.0).sin_cos();
            situations.extend(
                monitor.push(&report(second, "a", [200.0 * east, 200.0 * north, 50.0])).unwrap(),
            );
        }
        situations.retain(|situation| !situation.tracks.is_empty());
        assert!(situations.len() > 270, "{}", situations.len());
        assert!(situations.windows(2).all(|pair| pair[1].time_s == pair[0].time_s + 1.0));
        for Situation { tracks, .. } in &situations[200..] {
            assert_eq!(&*tracks[0].intent.as_ref().unwrap().label, "perimeter", "every {step_s} s");
        }
        let history = monitor.history(situations[200].tracks[0].id).unwrap();
        let why = IntentModel::embedded().explain_track(history, "perimeter", &Default::default());
        assert!(why.unwrap().channels[&MotionChannel::Turn] > 0.5);
    }
}

#[test]
fn a_drone_at_the_edge_of_the_numbers_costs_the_others_nothing() {
    let mut monitor = Monitor::new(Vec::new(), Stages::default(), Default::default()).unwrap();
    for second in 0..40 {
        let far_m = 1e9 - 400.0 + 10.0 * f64::from(second);
        assert!(matches!(
            monitor.push(&report(second, "far", [far_m, 0.0, 9.0])),
            Err(Error::Invalid(_))
        ));
        monitor.push(&report(second, "deep", [0.0, 0.0, -6_378_137.0])).unwrap();
        monitor.push(&report(second, "a", [5.0 * f64::from(second), 0.0, 9.0])).unwrap();
    }
    let origin = serde_json::from_str(r#"{"latitude": 0, "longitude": 0, "height": 0}"#).unwrap();
    let map = monitor.settle(39.0).unwrap().unwrap().to_geojson(&origin);
    for (identity, is_placed) in [("a", true), ("deep", false)] {
        let mut features = map["features"].as_array().unwrap().iter();
        let point = features.find(|feature| feature["properties"]["identity"] == identity).unwrap();
        assert_eq!(point["geometry"].is_object(), is_placed);
    }
}
