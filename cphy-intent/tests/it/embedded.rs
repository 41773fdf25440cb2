//! The shipped model on flights drawn here with a ruler, not by the mission generator.

use std::f64::consts::TAU;

use cphy_core::nalgebra::Rotation3;
use cphy_core::{AirspacePredictor, Enu, History, IntentClassifier, Sample, Trajectory};
use cphy_intent::{Analysis, AssessedSecond, IntentModel, Mission, SensorPreset};

use crate::through;

fn analyze(flight: &Trajectory) -> Analysis {
    IntentModel::embedded().analyze(flight).unwrap()
}

pub fn survey(step_s: f64) -> Trajectory {
    let corners = (0..16).map(|k| [f64::from((k + 1) / 2 % 2) * 400.0, f64::from(k / 2) * 40.0]);
    through(&Vec::from_iter(corners), 8.0, step_s)
}

pub fn traced(seconds: u32, at: impl Fn(f64) -> [f64; 3]) -> Trajectory {
    Trajectory::new((0..=seconds).map(f64::from).map(|t| Sample::new(t, at(t))).collect()).unwrap()
}

#[test]
fn each_textbook_mission_gets_its_label() {
    let orbit = traced(300, |t| [120.0 * (t / 15.0).cos(), 120.0 * (t / 15.0).sin(), 50.0]);
    let delivery = traced(240, |t| {
        let down_m = (2.0 * (t - 90.0).min(150.0 - t)).clamp(0.0, 45.0);
        [10.0 * t.min(90.0).min(240.0 - t), 0.0, 50.0 - down_m]
    });
    let fence = [[0.0, 0.0], [300.0, 0.0], [300.0, 200.0], [0.0, 200.0], [0.0, 0.0]];
    for (flight, label) in [
        (survey(1.0), "mapping"),
        (orbit, "perimeter"),
        (through(&fence, 7.0, 1.0), "perimeter"),
        (delivery, "delivery"),
        (through(&[[0.0, 0.0], [3000.0, 1000.0]], 15.0, 1.0), "point_to_point"),
        (traced(300, |_| [0.0, 0.0, 30.0]), "unknown"),
        (traced(300, |t| [80.0 * (t / 9.0).sin(), 40.0 * (t / 4.5).sin(), 30.0]), "unknown"),
    ] {
        assert_eq!(&*analyze(&flight).intent.label, label);
    }
}

#[test]
fn waiting_at_the_destination_does_not_change_the_verdict() {
    let transit = traced(180, |t| [12.0 * t.min(100.0), 0.0, 50.0]);
    assert_eq!(&*analyze(&transit).intent.label, "point_to_point");
}

#[test]
fn a_survey_is_in_doubt_until_it_turns() {
    let analysis = analyze(&survey(1.0));
    let at = |time_s| &analysis.steps.iter().find(|step| step.time_s == time_s).unwrap().intent;
    assert!(at(40.0).most_likely().unwrap().1 < 0.8, "{:?}", at(40.0));
    assert!(at(40.0).probability("mapping") > 0.05, "{:?}", at(40.0));
    assert!(at(200.0).probability("mapping") > 0.9, "{:?}", at(200.0));
}

#[test]
fn heading_place_height_and_clock_change_nothing() {
    for mission in Mission::KNOWN {
        let flight = SensorPreset::Gps.observe(&mission.fly(5).trajectory, 1).unwrap();
        let moved = flight.samples().iter().map(|sample| {
            let position = Rotation3::new(Enu::z() * 2.1) * sample.position;
            Sample::new(sample.time_s + 1024.0, position + Enu::new(4e4, -7e3, 900.0))
        });
        let moved = analyze(&Trajectory::new(moved.collect()).unwrap());
        let analysis = analyze(&flight);
        assert_eq!(analysis.steps.len(), moved.steps.len());
        for (step, moved) in analysis.steps.iter().zip(&moved.steps) {
            for (class, probability) in &step.intent.probabilities {
                assert!((probability - moved.intent.probability(class)).abs() < 1e-3);
            }
            assert!((step.boxes[1].best.size().z - moved.boxes[1].best.size().z).abs() < 0.01);
        }
    }
}

#[test]
fn a_faster_log_of_the_same_flight_changes_nothing() {
    for (slow, fast) in analyze(&survey(1.0)).steps.iter().zip(analyze(&survey(0.125)).steps) {
        assert_eq!(slow.time_s, fast.time_s);
        assert!(
            (slow.intent.probability("mapping") - fast.intent.probability("mapping")).abs() < 1e-3
        );
    }
}

#[test]
fn a_step_does_not_depend_on_later_samples() {
    let flight = survey(1.3);
    let cut = flight.samples().iter().map(|sample| {
        let jump = if sample.time_s > 100.0 { 500.0 } else { 0.0 };
        Sample::new(sample.time_s, sample.position + Enu::y() * jump)
    });
    let (analysis, other) = (analyze(&flight), analyze(&Trajectory::new(cut.collect()).unwrap()));
    let until = analysis.steps.iter().position(|step| step.time_s == 100.0).unwrap();
    assert_eq!(analysis.steps[..=until], other.steps[..=until]);
    assert_ne!(analysis.steps[until + 2], other.steps[until + 2]);
}

#[test]
fn answers_are_well_formed_for_any_track() {
    let flights = [
        traced(40, |_| [0.0; 3]),
        traced(40, |t| [0.0, 0.0, t]),
        traced(40, |t| [1e9 * (t * TAU / 2.0).cos(), 0.0, -1e9 * t.sin()]),
        traced(40, |t| [1e-9 * t, 0.0, 0.0]),
        survey(20.0),
    ];
    for flight in &flights {
        let seconds = IntentModel::embedded().replay(flight).unwrap().map(Result::unwrap);
        for AssessedSecond { airspace, .. } in seconds.filter(|second| second.intent.is_some()) {
            assert!(
                (airspace.paths.iter().map(|path| path.probability).sum::<f64>() - 1.0).abs()
                    < 1e-4
            );
        }
        for step in analyze(flight).steps {
            let total: f64 = step.intent.probabilities.iter().map(|class| class.1).sum();
            assert!((total - 1.0).abs() < 1e-9);
            assert!(step.intent.novelty.is_finite() && step.intent.novelty >= 0.0);
            let [near, far] = step.boxes[..] else { panic!("two horizons") };
            assert!(near.best.contains(step.position) && far.best.encloses(&near.best));
            assert!(near.bound.encloses(&near.best) && far.bound.encloses(&far.best));
            assert!(far.bound.size().norm().is_finite());
        }
    }
}

#[test]
fn the_stage_traits_agree_with_assess_and_pass_over_young_tracks() {
    let model = IntentModel::embedded();
    let tracks: Vec<History> =
        History::replay(&survey(1.0), |second| [3, 90].contains(&second)).collect();
    let assessed = model.assess(&[&tracks[0], &tracks[1]]).unwrap();
    let (intent, airspace) = assessed[1].clone().unwrap();
    assert_eq!(assessed[0], None);
    assert_eq!(model.classify(&[&tracks[0], &tracks[1]]).unwrap(), [None, Some(intent.clone())]);
    assert_eq!(
        model.predict(&[(&tracks[0], &intent), (&tracks[1], &intent)]).unwrap(),
        [None, Some(airspace)]
    );
}

#[test]
fn a_short_flight_is_refused_as_such() {
    let error = IntentModel::embedded().analyze(&traced(5, |t| [t, 0.0, 9.0])).unwrap_err();
    assert!(error.to_string().contains("too short"), "{error}");
}
