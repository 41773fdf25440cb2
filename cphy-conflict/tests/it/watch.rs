use cphy_conflict::*;
use cphy_core::{Airspace, Enu, Estimate, History, PathPoint, PossiblePath, Sample};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{exact, rectangle, straight};

fn north_of(metres: f64) -> LocalZone {
    LocalZone::polygon("north", &[rectangle([-1e4, 1e4], [metres, 1e4])]).unwrap()
}

fn path(probability: f64, velocity: [f64; 3], spread_m_s: f64) -> PossiblePath {
    let point = |horizon_s: f64| PathPoint {
        horizon_s,
        position: Enu::from(velocity) * horizon_s,
        horizontal_sigma_m: spread_m_s * horizon_s,
        vertical_sigma_m: 0.0,
    };
    PossiblePath { probability, points: [4.0, 12.0, 20.0].map(point).into() }
}

#[test]
fn probabilities_follow_the_normal_distribution() {
    let mut uncertain = exact([0.0; 3], [10.0, 0.0, 0.0]);
    // After 30 s the variance to the north is 100 + 2·30·10 + 900·2 = 50².
    for (at, value) in [((1, 1), 100.0), ((1, 4), 10.0), ((4, 1), 10.0), ((4, 4), 2.0)] {
        uncertain.covariance[at] = value;
    }
    let paths = [path(1.0, [10.0, 0.0, 0.0], 50.0 / 30.0)];
    let learned = WatchedTrack { paths: &paths, ..WatchedTrack::new(exact([0.0; 3], [0.0; 3])) };
    for track in [WatchedTrack::new(uncertain), learned] {
        for (sigmas, tail) in [(0.5, 0.3085), (1.0, 0.1587), (2.0, 0.0228)] {
            let found = straight([north_of(50.0 * sigmas)]).entries(&track).unwrap()[0].probability;
            // At least as close as the standard error of 128 random draws.
            assert!(
                (found - tail).abs() < (tail * (1.0 - tail) / 128_f64).sqrt(),
                "{found} at {sigmas}"
            );
        }
    }
}

#[test]
fn learned_paths_share_the_probability_until_they_are_stale() {
    let paths = vec![path(0.75, [10.0, 0.0, 0.0], 0.0), path(0.25, [0.0, 10.0, 0.0], 0.0)];
    let airspace = Airspace { paths, boxes: Vec::new() };
    let history = History::new(Sample::new(100.0, [0.0; 3]), 5.0).unwrap();
    let entries = |time_s| {
        let track = WatchedTrack::new(Estimate { time_s, ..exact([0.0; 3], [10.0, 0.0, 0.0]) });
        straight([north_of(250.0)]).entries(&track.with_airspace(&airspace, &history)).unwrap()
    };
    for (time_s, left_s) in [(100.0, 25.0), (102.0, 23.0)] {
        let entry = &entries(time_s)[0];
        assert_eq!(entry.probability, 0.25);
        assert!((entry.time_to_entry_s.unwrap() - left_s).abs() < 1e-3);
    }
    assert!(entries(115.0).is_empty());
}

#[test]
fn a_zone_jumped_between_updates_is_a_violation() {
    let wall = LocalZone::polygon("wall", &[rectangle([40.0, 41.0], [-9.0, 9.0])]).unwrap();
    let (watch, mut alerts) = (straight([wall]), ZoneAlerts::default());
    let mut at = |time_s: f64| {
        let estimate = Estimate { time_s, ..exact([100.0 * time_s, 0.0, 0.0], [100.0, 0.0, 0.0]) };
        watch.update(&WatchedTrack::new(estimate), &mut alerts).unwrap().pop()
    };
    let json = serde_json::to_string(&at(-1.6).unwrap()).unwrap();
    let expected =
        r#""probability":1.0,"time_to_entry_s":2.0,"level":"warning","reason":"imminent""#;
    assert_eq!(json, format!(r#"{{"id":"wall",{expected}}}"#));
    let [crossed, held] = [1.0, 2.0].map(|time_s| at(time_s).unwrap());
    assert_eq!((crossed.level, crossed.reason), (AlertLevel::Violation, AlertReason::Crossed));
    assert_eq!((held.level, held.reason), (AlertLevel::Violation, AlertReason::Easing));
    assert_eq!(at(60.0), None);
    assert_eq!(alerts.level(), AlertLevel::Clear);
}

#[test]
fn a_noisy_approach_only_rises_and_replays_from_any_save() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let watch = ZoneWatch::new([north_of(600.0)], ZoneSettings::default()).unwrap();
    let mut history = History::new(Sample::new(0.0, [0.0; 3]), 5.0).unwrap();
    let (mut alerts, mut levels) = (ZoneAlerts::default(), Vec::new());
    for second in (1..80).map(f64::from) {
        let noise = Enu::from_fn(|_, _| random.random_range(-5.0..5.0));
        history.push(Sample::new(second, Enu::y() * 10.0 * second + noise)).unwrap();
        let mut restored = serde_json::from_str(&serde_json::to_string(&alerts).unwrap()).unwrap();
        let [one, other] = [&mut alerts, &mut restored]
            .map(|alerts| watch.update(&WatchedTrack::from_history(&history), alerts).unwrap());
        assert_eq!((one, &alerts), (other, &restored));
        levels.push(alerts.level());
    }
    levels.dedup();
    use AlertLevel::*;
    assert_eq!(levels, [Clear, Caution, Warning, Violation]);
}

#[test]
fn a_history_gives_its_velocity_and_its_noise() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
    let mut history = History::new(Sample::new(0.0, [0.0; 3]), 5.0).unwrap();
    assert_eq!(WatchedTrack::from_history(&history).estimate.velocity, Enu::zeros());
    let (mut speed, mut sigma) = (0.0, 0.0);
    for second in (1..=1000).map(f64::from) {
        let noise = random.random_range(-6.0..6.0);
        history.push(Sample::new(second, [7.0 * second + noise, 0.0, 0.0])).unwrap();
        let estimate = WatchedTrack::from_history(&history).estimate;
        speed += estimate.velocity.x / 1000.0;
        sigma += estimate.covariance[(0, 0)].sqrt() / 1000.0;
    }
    assert!((speed - 7.0).abs() < 0.05, "{speed}");
    assert!((sigma / 12_f64.sqrt() - 1.0).abs() < 0.2, "{sigma}");
}

#[test]
fn a_bad_track_is_refused_and_changes_nothing() {
    let (watch, mut alerts) = (straight([north_of(10.0)]), ZoneAlerts::default());
    let good = exact([0.0; 3], [0.0, 5.0, 0.0]);
    watch.update(&WatchedTrack::new(good), &mut alerts).unwrap();
    let saved = alerts.clone();
    let mut indefinite = good;
    indefinite.covariance[(1, 0)] = 5.0;
    let paths = [path(f64::NAN, [0.0; 3], 1.0)];
    for track in [
        WatchedTrack::new(exact([f64::NAN; 3], [0.0; 3])),
        WatchedTrack::new(exact([0.0; 3], [f64::INFINITY; 3])),
        WatchedTrack::new(Estimate { time_s: -1.0, ..good }),
        WatchedTrack::new(indefinite),
        WatchedTrack { paths: &paths, ..WatchedTrack::new(good) },
    ] {
        assert!(watch.update(&track, &mut alerts).is_err());
        assert_eq!(alerts, saved);
    }
    assert!(ZoneWatch::new([], ZoneSettings { horizon_s: 0.0, ..Default::default() }).is_err());
}
