//! Whether the tracker makes one good track for each simulated drone.

use cphy_core::{Sample, Trajectory};
use cphy_track::*;

fn target(name: Option<&str>, path: impl Fn(f64) -> [f64; 3]) -> Target {
    let samples = (0..=800).map(|tenth| f64::from(tenth) / 10.0).map(|t| Sample::new(t, path(t)));
    Target { flight: Trajectory::new(samples.collect()).unwrap(), identity: name.map(Into::into) }
}

/// Two that cross at 40 s and one that circles, all astride the radar's bearing cut.
fn three_drones() -> Vec<Target> {
    vec![
        target(Some("a"), |t| [-400.0 + 8.0 * (t - 40.0), 5.0 * (t - 40.0), 60.0]),
        target(Some("b"), |t| [-400.0 - 6.0 * (t - 40.0), 7.0 * (t - 40.0), 60.0]),
        target(None, |t| [-250.0 + 60.0 * (0.2 * t).cos(), 60.0 * (0.2 * t).sin(), 110.0]),
    ]
}

fn radar() -> Sensor {
    Sensor::radar("radar", 1.0, Pose::default(), RadarNoise::default())
}

fn camera(name: &str, position: [f64; 3]) -> Sensor {
    Sensor::new(name, 0.25, SensorKind::Camera { pose: Pose::at(position), deviation_rad: 0.002 })
}

fn scores(sensors: impl IntoIterator<Item = Sensor>) -> TrackingScores {
    let sensors = sensors.into_iter().map(Into::into).collect();
    let scenario = Scenario { targets: three_drones(), sensors };
    scenario.evaluate(scenario.tracker_settings(), 40.0, 1).unwrap()
}

/// Every kind of sensor, with clutter and delays within the default lag.
pub fn busy_scenario() -> Scenario {
    let finder =
        SensorKind::DirectionFinder { pose: Pose::at([0.0, 300.0, 0.0]), deviation_rad: 0.03 };
    let faulty = |sensor, clutter_per_scan, max_delay_s, phase_s| SimulatedSensor {
        sensor,
        clutter_per_scan,
        max_delay_s,
        phase_s,
    };
    let sensors = vec![
        faulty(radar(), 10.0, 0.5, 0.0),
        faulty(Sensor::position("remote-id", 1.0), 0.0, 1.9, 0.05),
        faulty(camera("camera", [-300.0, -400.0, 0.0]), 0.5, 0.2, 0.1),
        faulty(Sensor::new("finder", 0.7, finder), 0.2, 1.0, 0.0),
    ];
    Scenario { targets: three_drones(), sensors }
}

#[test]
fn radar_and_remote_id_in_one_scan_give_one_track_for_each_drone() {
    let sensors = vec![radar().into(), Sensor::position("remote-id", 1.0).into()];
    let scenario = Scenario { targets: three_drones(), sensors };
    for seed in 0..20 {
        let mut tracker = Tracker::new(scenario.tracker_settings()).unwrap();
        let mut seen = std::collections::BTreeMap::new();
        for arrival in scenario.reports(seed).unwrap() {
            tracker.push(&arrival.report).unwrap();
            seen.extend(tracker.tracks().into_iter().map(|track| (track.id, track.identity)));
        }
        let mut names: Vec<Option<&str>> = seen.values().map(Option::as_deref).collect();
        names.sort_unstable();
        assert_eq!(names, [None, Some("a"), Some("b")], "seed {seed}");
    }
}

#[test]
fn clutter_and_delay_leave_honest_tracks_under_either_association() {
    let scenario = busy_scenario();
    let rmse_m = [Association::Optimal, Association::Probabilistic].map(|association| {
        let settings = TrackerSettings { association, ..scenario.tracker_settings() };
        let scores = scenario.evaluate(settings, 40.0, 2).unwrap();
        assert!(scores.false_tracks < 0.2 && scores.missed_targets < 0.2, "{scores:?}");
        assert!(scores.rmse_m < 5.0 && scores.coverage > 0.9, "{scores:?}");
        scores.rmse_m
    });
    assert_ne!(rmse_m[0], rmse_m[1]);
}

#[test]
fn each_further_measurement_sharpens_the_tracks() {
    let (pose, noise) = Default::default();
    let doppler =
        Sensor { kind: SensorKind::Radar { pose, noise, range_rate_m_s: Some(0.3) }, ..radar() };
    let finder =
        SensorKind::DirectionFinder { pose: Pose::at([-300.0, 450.0, 0.0]), deviation_rad: 0.003 };
    let alone = scores([radar()]);
    for aided in [
        scores([doppler]),
        scores([radar(), camera("camera", [50.0, 0.0, 0.0])]),
        scores([radar(), Sensor::new("finder", 0.2, finder)]),
    ] {
        assert!(aided.rmse_m < alone.rmse_m && aided.tracks == 3, "{aided:?} against {alone:?}");
    }
}

#[test]
fn two_cameras_start_tracks_and_one_does_not() {
    let both = scores([camera("east", [100.0, 0.0, 0.0]), camera("south", [-400.0, -600.0, 5.0])]);
    assert!(both.gospa_m < 4.0 && both.tracks == 3, "{both:?}");
    assert_eq!(scores([camera("east", [100.0, 0.0, 0.0])]).tracks, 0);
}

#[test]
fn slow_and_fast_sensors_need_only_their_period() {
    for period_s in [0.02, 0.1, 4.0] {
        let scores = scores([Sensor { period_s, ..radar() }]);
        assert!(scores.missed_targets < 0.8 && scores.false_tracks < 0.2, "{period_s}: {scores:?}");
    }
}

#[test]
fn a_close_formation_is_not_merged() {
    let wing = |north| target(None, move |t| [100.0 + 5.0 * t, north, 50.0]);
    let precise = RadarNoise { elevation_rad: 0.002, bearing_rad: 0.002, range_m: 1.0 };
    let sensors = vec![Sensor::radar("radar", 1.0, Pose::default(), precise).into()];
    let scenario = Scenario { targets: vec![wing(0.0), wing(4.0)], sensors };
    let scores = scenario.evaluate(scenario.tracker_settings(), 20.0, 5).unwrap();
    assert!(scores.tracks == 2 && scores.missed_targets < 0.15, "{scores:?}");
}

/// The tracks after each second of Remote ID reports, all named "a", at the places `east_m` gives.
fn named_reports(seconds: u32, east_m: impl Fn(u32) -> Vec<f64>) -> Vec<Vec<Track>> {
    let mut tracker = Tracker::new(TrackerSettings::default()).unwrap();
    let run = (0..seconds).map(|second| {
        for east in east_m(second) {
            let report =
                Report::new(second.into(), "remote-id", Measurement::position([east, 0.0, 50.0]));
            tracker.push(&report.with_identity("a")).unwrap();
        }
        tracker.settle(second.into()).unwrap();
        tracker.tracks()
    });
    run.collect()
}

#[test]
fn an_identity_keeps_its_id_through_a_glitch_a_jump_and_double_reception() {
    let run = named_reports(30, |second| match second {
        10 => vec![-900.0],
        20.. => vec![700.0],
        _ => vec![0.0, 0.0, 0.5],
    });
    assert!(run[1..].iter().all(|tracks| tracks.len() == 1 && tracks[0].id == run[1][0].id));
    assert!(run[10][0].estimate.position.x.abs() < 1.0);
    assert!((run[21][0].estimate.position.x - 700.0).abs() < 1.0);
}

#[test]
fn a_copied_serial_number_hides_no_drone() {
    let run = named_reports(20, |second| if second < 5 { vec![0.0] } else { vec![0.0, 500.0] });
    assert!(run[6..].iter().all(|tracks| tracks.len() == 2));
}

#[test]
fn a_duplicate_is_merged_into_the_older_track() {
    // Two sensors disagree by 60 m, which makes two tracks, until the second comes right.
    let sensors = [Sensor::position("first", 1.0), Sensor::position("second", 1.0)];
    let mut tracker =
        Tracker::new(TrackerSettings { coast_s: 60.0, ..TrackerSettings::with_sensors(sensors) })
            .unwrap();
    let mut counts = Vec::new();
    for time_s in (0..45).map(f64::from) {
        for (sensor, east) in [("first", 0.0), ("second", (90.0 - 3.0 * time_s).clamp(0.0, 60.0))] {
            tracker
                .push(&Report::new(time_s, sensor, Measurement::position([east, 0.0, 50.0])))
                .unwrap();
        }
        tracker.settle(time_s).unwrap();
        counts.push(tracker.tracks().len());
    }
    assert_eq!((counts[1], counts[8], counts[44]), (0, 2, 1));
    assert_eq!(tracker.tracks()[0].id, TrackId(1));
}
