//! What a live service needs: late and bad reports, limits, saving.

use cphy_track::*;

use crate::tracking::busy_scenario;

fn busy() -> (Tracker, Vec<Report>) {
    let scenario = busy_scenario();
    let reports = scenario.reports(7).unwrap().into_iter().map(|arrival| arrival.report);
    (Tracker::new(scenario.tracker_settings()).unwrap(), reports.collect())
}

fn finish(mut tracker: Tracker, reports: &[Report]) -> Vec<Track> {
    reports.iter().for_each(|report| tracker.push(report).unwrap());
    let tracks = tracker.tracks();
    assert!(tracks.len() >= 3);
    tracks
}

fn position(time_s: f64, east: f64) -> Report {
    Report::new(time_s, "remote-id", Measurement::position([east, 0.0, 50.0]))
}

#[test]
fn late_reports_give_exactly_the_ordered_result_however_often_tracks_are_read() {
    let (mut tracker, mut reports) = busy();
    let mut names = std::collections::BTreeMap::new();
    for report in &reports {
        tracker.push(report).unwrap();
        for Track { id, identity, .. } in tracker.tracks() {
            if let Some(name) = identity {
                assert_eq!(*names.entry(name).or_insert(id), id, "an id changed");
            }
        }
    }
    assert!(!reports.is_sorted_by(|a, b| a.time_s <= b.time_s));
    reports.reverse();
    reports.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
    assert_eq!(tracker.tracks(), finish(busy().0, &reports));
}

#[test]
fn bad_reports_are_refused_by_cause_and_harm_no_track() {
    let (mut tracker, reports) = busy();
    let (before, after) = reports.split_at(reports.len() / 2);
    before.iter().for_each(|report| tracker.push(report).unwrap());
    let now_s = tracker.time_s().unwrap();
    let radar = |range_m, bearing_rad| {
        let measurement =
            Measurement::Radar { range_m, bearing_rad, elevation_rad: 0.1, range_rate_m_s: None };
        Report::new(now_s, "radar", measurement)
    };
    for (report, cause) in [
        (position(now_s - 2.5, 0.0), "too late"),
        (position(f64::NAN, 0.0), "time_s is NaN"),
        (position(now_s, f64::INFINITY), "coordinate is inf"),
        (position(now_s, 0.0).with_identity("x".repeat(300)), "at most 256 bytes"),
        (Report { sensor: "sonar".into(), ..position(now_s, 0.0) }, "no sensor named \"sonar\""),
        (Report { sensor: "radar".into(), ..position(now_s, 0.0) }, "must hold `range_m`"),
        (radar(-1.0, 0.0), "range_m is -1"),
        (radar(300.0, 170.0), "bearing_rad is 170"),
    ] {
        let error = tracker.push(&report).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!((tracker.counts().late, tracker.counts().invalid), (1, 7));
    assert_eq!(finish(tracker, after), finish(busy().0, &reports));
}

#[test]
fn a_transmitter_with_a_wrong_clock_harms_no_track() {
    for skew_s in [-1e6, 1e6] {
        let (mut tracker, reports) = busy();
        for (index, report) in reports.iter().enumerate() {
            if index % 10 == 0 {
                let result = tracker.push(&position(report.time_s + skew_s, 0.0));
                assert!(matches!(result, Ok(()) | Err(Error::Late { .. })));
            }
            tracker.push(report).unwrap();
        }
        let numbers = |tracks: Vec<Track>| -> Vec<_> {
            tracks.into_iter().map(|track| track.identity).collect()
        };
        assert_eq!(numbers(tracker.tracks()), numbers(finish(busy().0, &reports)));
        assert!(tracker.counts().late + tracker.counts().early > 100);
    }
}

#[test]
fn reports_far_ahead_of_a_driven_clock_do_not_fill_the_buffer() {
    let settings = TrackerSettings { max_pending_reports: 5, ..Default::default() };
    let mut tracker = Tracker::new(settings).unwrap();
    for time_s in (0..20).map(f64::from) {
        tracker.advance_to(time_s).unwrap();
        tracker.push(&position(time_s + 3600.0, 0.0)).unwrap();
    }
    assert_eq!((tracker.time_s(), tracker.counts().early), (Some(19.0), 19));
}

#[test]
fn tracks_end_in_a_silence_and_the_clock_follows_the_reports_after_it() {
    let mut tracker = Tracker::new(TrackerSettings::default()).unwrap();
    let mut ids = Vec::new();
    for start_s in [1.8e9, 1.8e9 + 30.0, 1.8e9 + 9000.0] {
        (0..6)
            .for_each(|second| tracker.push(&position(start_s + f64::from(second), 0.0)).unwrap());
        assert_eq!(tracker.time_s(), Some(start_s + 5.0));
        ids.extend(tracker.tracks().iter().map(|track| track.id.0));
        assert_eq!(tracker.tracks_at(start_s + 10.0).unwrap().len(), 1);
        assert_eq!(tracker.tracks_at(start_s + 11.0).unwrap().len(), 0);
    }
    assert_eq!((ids, tracker.counts().early), (vec![1, 2, 3], 0));
}

#[test]
fn reports_stamped_one_by_one_keep_their_own_times() {
    let mut tracker = Tracker::new(TrackerSettings::default()).unwrap();
    let east_m = |drone: u32, time_s: f64| 500.0 * f64::from(drone) + 30.0 * time_s;
    for (tick, drone) in (0..3000).zip((0..100).cycle()) {
        let time_s = f64::from(tick) / 100.0;
        tracker.push(&position(time_s, east_m(drone, time_s))).unwrap();
    }
    let tracks = tracker.tracks_at(29.5).unwrap();
    assert_eq!(tracks.len(), 100);
    let mut found: Vec<f64> = tracks.iter().map(|track| track.estimate.position.x).collect();
    found.sort_by(f64::total_cmp);
    for (drone, east) in (0..).zip(found) {
        approx::assert_abs_diff_eq!(east, east_m(drone, 29.5), epsilon = 0.5);
    }
}

#[test]
fn a_restored_tracker_carries_on_exactly() {
    let (mut tracker, reports) = busy();
    for reports in reports.chunks(97) {
        tracker = serde_json::from_str(&serde_json::to_string(&tracker).unwrap()).unwrap();
        reports.iter().for_each(|report| tracker.push(report).unwrap());
    }
    assert_eq!(tracker.tracks(), finish(busy().0, &reports));
    assert_eq!(tracker.counts().accepted, reports.len() as u64);
}

#[test]
fn a_damaged_or_newer_saved_state_is_refused() {
    let (mut tracker, reports) = busy();
    reports.iter().for_each(|report| tracker.push(report).unwrap());
    let saved = serde_json::to_value(&tracker).unwrap();
    for (pointer, value, cause) in [
        ("/format_version", 2.into(), "format version 2"),
        ("/settings/lag_s", (-1).into(), "lag_s"),
        ("/pending/0/sensor", 9.into(), "no sensor"),
        ("/settled/started", 0.into(), "track ids"),
        ("/settled/clutter", serde_json::json!([]), "clutter"),
        ("/settled/tracks/0/hits", serde_json::json!([]), "no reports"),
        ("/settled/started", u64::MAX.into(), "a count"),
        ("/settled/tracks/0/filter/modes/0/probability", 7.into(), "probabilities"),
        ("/settled/tracks/0/filter/modes/0/belief/six/lower_triangle/0", (-1).into(), "definite"),
    ] {
        let mut damaged = saved.clone();
        *damaged.pointer_mut(pointer).unwrap() = value;
        let error = serde_json::from_value::<Tracker>(damaged).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn memory_is_flat_over_a_long_run_of_passing_targets() {
    let mut tracker = Tracker::new(TrackerSettings::default()).unwrap();
    let mut run = |seconds: std::ops::Range<u32>| {
        allocation_counter::measure(|| {
            for second in seconds {
                let (visitor, time_s) = (second / 20, f64::from(second));
                let report = position(time_s, 300.0 * f64::from(visitor % 7));
                tracker.push(&report.with_identity(visitor.to_string())).unwrap();
                tracker.push(&position(time_s, 5e3 + f64::from(second % 100) * 700.0)).unwrap();
                assert!(tracker.tracks().len() <= 2);
            }
        })
    };
    run(0..1400);
    assert!(run(1400..14_000).bytes_current.abs() < 2000);
}

#[test]
fn a_flood_stops_at_the_limits_and_the_tracker_recovers() {
    let settings =
        TrackerSettings { max_tracks: 50, max_pending_reports: 200, ..Default::default() };
    let mut tracker = Tracker::new(settings).unwrap();
    let flood = (0..1000).map(|index| tracker.push(&position(0.0, 1e3 * f64::from(index))));
    assert_eq!(flood.filter(|result| matches!(result, Err(Error::TooMany { .. }))).count(), 800);
    tracker.settle(0.0).unwrap();
    assert_eq!(tracker.counts().over_limit, 800 + 150);
    (1..12).for_each(|second| tracker.push(&position(second.into(), -5e3)).unwrap());
    assert_eq!(tracker.tracks().len(), 1);
}

#[test]
fn bad_settings_are_refused_by_name() {
    let sensor = r#"{"name": "a", "period_s": 1, "kind": {"radar": {"pose": {}}}}"#;
    for (json, cause) in [
        (r#"{"sensors": []}"#.to_owned(), "no sensors"),
        (format!(r#"{{"sensors": [{sensor}, {sensor}]}}"#), "two sensors"),
        (format!(r#"{{"sensors": [{}]}}"#, sensor.replace('1', "0")), "period_s"),
        (r#"{"confirm_hits": 5}"#.to_owned(), "confirm_periods"),
        (r#"{"confirm_hits": 0}"#.to_owned(), "confirm_hits"),
    ] {
        let error = Tracker::new(serde_json::from_str(&json).unwrap()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn one_wrong_clock_makes_no_other_drone_late() {
    for (rate, offset_s) in [(2.0, 0.0), (1.1, 0.0), (1.5, 1.0), (0.5, 0.0), (1e-9, 0.0)] {
        let mut tracker = Tracker::new(TrackerSettings::default()).unwrap();
        for t in (0..200).map(f64::from) {
            _ = tracker.push(&position(offset_s + rate * t, 5e3).with_identity("wrong"));
            for (name, east) in [("a", 10.0 * t), ("b", -900.0)] {
                tracker.push(&position(t, east).with_identity(name)).unwrap();
            }
        }
        assert_eq!(tracker.time_s(), Some(199.0), "{rate}");
        let tracks = tracker.tracks();
        let a = tracks.iter().find(|track| track.identity.as_deref() == Some("a")).unwrap();
        assert!((a.estimate.position.x - 1990.0).abs() < 1.0, "{rate}");
    }
}

#[test]
fn the_clock_goes_on_with_the_last_drone() {
    let mut tracker = Tracker::new(TrackerSettings::default()).unwrap();
    for t in (0..40).map(f64::from) {
        tracker.push(&position(t, 10.0 * t).with_identity("stays")).unwrap();
        if t < 20.0 {
            tracker.push(&position(t, -900.0).with_identity("lands")).unwrap();
        }
        assert!(t < 2.0 || t - tracker.time_s().unwrap() <= 2.0, "{t}");
    }
    assert_eq!((tracker.time_s(), tracker.counts().early), (Some(39.0), 0));
    assert!((tracker.tracks()[0].estimate.position.x - 390.0).abs() < 1.0);
}
