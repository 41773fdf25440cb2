use std::sync::Arc;

use cphy::intent::ConstantVelocity;
use cphy::pipeline::{Demo, Error, Monitor, MonitorSettings, Situation, Stages};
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
    let stages = Stages {
        classifier: Arc::new(Kites { short_by }),
        predictor: Arc::new(ConstantVelocity),
        ..Stages::default()
    };
    Monitor::new(MonitorSettings::default(), Vec::new(), stages).unwrap()
}

fn report(second: u32, identity: &str, position: [f64; 3]) -> Report {
    Report::new(second.into(), "remote-id", Measurement::position(position)).with_identity(identity)
}

#[test]
fn a_restored_monitor_replays_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let (path, demo) = (folder.path().join("state"), Demo::new().unwrap());
    let mut monitor = Monitor::new(demo.settings(), demo.zones.clone(), Stages::default()).unwrap();
    let mut situations = Vec::new();
    for (index, arrival) in demo.scenario.reports(0).unwrap().iter().enumerate() {
        if index % 97 == 0 {
            monitor.save(&path).unwrap();
            monitor = Monitor::restore(&path, demo.zones.clone(), Stages::default()).unwrap();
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
        (0..20)
            .filter_map(|t| {
                monitor.push(&report(t, "a", [5.0 * f64::from(t), 0.0, 9.0])).transpose()
            })
            .collect()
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
        latest = monitor.push(&report(second, "a", position)).ok().flatten().or(latest);
    }
    let latest = latest.unwrap();
    assert_eq!((latest.time_s, latest.tracks.len()), (38.0, 1));
    assert!((latest.tracks[0].position.x - 190.0).abs() < 1.0);
}
