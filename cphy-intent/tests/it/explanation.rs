//! Explanations, checked by editing the flight itself and asking the model again.

use cphy_core::{Enu, History, Trajectory, wrap_angle};
use cphy_intent::{
    Cue, Error, IntentExplanation, IntentExplanationSettings, IntentModel, IntentSettings, Mission,
    MotionChannel, MotionEffect,
};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;

use crate::embedded::{survey, traced};
use crate::through;
use crate::training::{fit, flights, quick};

const QUICK: IntentExplanationSettings =
    IntentExplanationSettings { spans: 16, orders: 16, seed: 0 };

fn explain(flight: &Trajectory, label: &str) -> IntentExplanation {
    IntentModel::embedded().explain(flight, label, &QUICK).unwrap()
}

/// A flight that has a sample each second, flown again without `motions`.
fn without(flight: &Trajectory, motions: &[MotionEffect]) -> Trajectory {
    let legs =
        Vec::from_iter(flight.samples().windows(2).map(|leg| leg[1].position - leg[0].position));
    let speeds = || legs.iter().map(|leg| leg.xy().norm());
    let cruise_m_s = speeds().map(|speed| speed * speed).sum::<f64>() / speeds().sum::<f64>();
    let (mut path, mut true_course, mut course) = (vec![flight.first().position], None, 0.0);
    for (second, leg) in legs.iter().enumerate() {
        let is_masked = |channel| {
            let covers = |at: &&MotionEffect| (at.start_s..at.end_s).contains(&(second as f64));
            motions.iter().filter(covers).any(|motion| motion.channel == channel)
        };
        if leg.xy().norm() > 1.0 {
            let now = leg.y.atan2(leg.x);
            let turn = wrap_angle(now - true_course.replace(now).unwrap_or(now));
            course += if is_masked(MotionChannel::Turn) { 0.0 } else { turn };
        }
        let speed = if is_masked(MotionChannel::Speed) { cruise_m_s } else { leg.xy().norm() };
        let climb = if is_masked(MotionChannel::Climb) { 0.0 } else { leg.z };
        path.push(path[second] + Enu::new(speed * course.cos(), speed * course.sin(), climb));
    }
    traced(legs.len() as u32, |time_s| path[time_s as usize].into())
}

/// How much the verdict's probability falls without the top `count` motions, and without as many
/// at random.
fn losses(model: &IntentModel, flight: &Trajectory, label: &str, count: usize) -> [f64; 2] {
    let probability = |motions: &[MotionEffect]| {
        model.analyze(&without(flight, motions)).unwrap().intent.probability(label)
    };
    let (why, whole) = (model.explain(flight, label, &QUICK).unwrap(), probability(&[]));
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let drawn =
        (0..5).map(|_| probability(&Vec::from_iter(why.motions.sample(random, count).copied())));
    [whole - probability(&why.ranked_motions()[..count]), whole - drawn.sum::<f64>() / 5.0]
}

#[test]
fn masking_the_top_motions_costs_the_verdict_more_than_masking_at_random() {
    for mission in [Mission::Delivery, Mission::Mapping, Mission::Perimeter] {
        let flights = (0..).map(|seed| mission.fly(seed).trajectory.resample(1.0).unwrap());
        let flights = flights.filter(|flight| flight.duration_s() < 500.0).take(6);
        let losses =
            flights.map(|flight| losses(IntentModel::embedded(), &flight, mission.name(), 6));
        let [top, random] =
            losses.fold([0.0; 2], |sums, loss| [0, 1].map(|at| sums[at] + loss[at] / 6.0));
        println!("{mission:?}: top {top:.2}, random {random:.2}");
        assert!(top > 0.3 && top > 2.0 * random, "{mission:?}: {top} against {random}");
    }
}

#[test]
fn a_window_model_points_at_the_seconds_that_zigzag() {
    let corners = (0..=48)
        .map(|k| [f64::from(k) * 25.0, f64::from(k % 2 * u32::from((16..32).contains(&k))) * 40.0]);
    // Straight for 50 s, a zigzag for 94 s, and straight again.
    let flight = through(&Vec::from_iter(corners), 8.0, 1.0);
    let model = fit(&flights(6, 6.0), &quick(IntentSettings::hybrid(16))).unwrap();
    let why = model.explain(&flight, "zigzag", &QUICK).unwrap();
    for motion in &why.ranked_motions()[..5] {
        assert!(motion.end_s > 50.0 && motion.start_s < 145.0, "{motion:?}");
        assert_eq!(motion.channel, MotionChannel::Turn);
    }
    let [top, random] = losses(&model, &flight, "zigzag", 6);
    println!("windows: top {top:.2}, random {random:.2}");
    assert!(top > 2.0 * random.abs(), "{top} against {random}");

    // With two classes the cues sum to the log-odds, less those of the mean example.
    let tracks = Vec::from_iter(History::replay(&flight, |second| [30, 100].contains(&second)));
    let rests = Vec::from_iter(tracks.iter().map(|track| {
        let why = model.explain_track(track, "zigzag", &QUICK).unwrap();
        let log_odds = (why.support / (1.0 - why.support)).ln();
        [log_odds, log_odds - why.cues.iter().map(|cue| cue.log_odds).sum::<f64>()]
    }));
    assert!((rests[0][1] - rests[1][1]).abs() < 0.05 * (rests[1][0] - rests[0][0]), "{rests:?}");
}

#[test]
fn a_delivery_is_told_by_its_drop_and_a_survey_by_its_turns() {
    let delivery = traced(240, |t| {
        let down_m = (2.0 * (t - 90.0).min(150.0 - t)).clamp(0.0, 45.0);
        [10.0 * (t.min(90.0) + (t - 150.0).max(0.0)), 0.0, 50.0 - down_m]
    });
    let why = explain(&delivery, "delivery");
    let during =
        why.motions.iter().filter(|motion| motion.start_s >= 90.0 && motion.end_s <= 150.0);
    assert!(
        during.map(|motion| motion.effect).sum::<f64>() > 0.9 * (why.support - why.plain_support)
    );
    assert!(why.support > why.plain_support + 0.5, "{why}");

    let why = explain(&survey(1.0), "mapping");
    assert!(why.channels[&MotionChannel::Turn] > 0.8, "{why}");
    let lines = |why: IntentExplanation| {
        why.cues.iter().find(|at| at.cue == Cue::ParallelLines).unwrap().log_odds
    };
    let orbit = traced(400, |t| [120.0 * (t / 15.0).cos(), 120.0 * (t / 15.0).sin(), 40.0]);
    assert!(lines(why) > lines(explain(&orbit, "mapping")).max(0.0));
}

#[test]
fn the_parts_add_up_to_the_verdict() {
    let model = IntentModel::embedded();
    let waiting = traced(180, |t| [12.0 * t.min(100.0), 0.0, 50.0]);
    let eight = traced(2000, |t| [80.0 * (t / 9.0).sin(), 40.0 * (t / 4.5).sin(), 30.0]);
    for flight in [survey(0.7), waiting, eight, traced(7, |_| [0.0; 3])] {
        let verdict = model.analyze(&flight).unwrap().intent;
        let why = explain(&flight, &verdict.label);
        let novel = verdict.novelty / (1.0 + verdict.novelty);
        let expected =
            if verdict.is_unknown() { novel } else { verdict.probability(&verdict.label) };
        assert!((why.support - expected).abs() < 1e-3, "{why} for {verdict:?}");
        let total: f64 = why.motions.iter().map(|motion| motion.effect).sum();
        assert!((total - (why.support - why.plain_support)).abs() < 1e-5, "{why}");
        assert_eq!(why, explain(&flight, &verdict.label));
    }
}

#[test]
fn deep_shap_accounts_for_the_log_odds() {
    let model = IntentModel::embedded();
    let tracks =
        History::replay(&survey(1.0), |second| [20, 70, 130].contains(&second)).collect::<Vec<_>>();
    let rests = Vec::from_iter(tracks.iter().map(|track| {
        let (intent, _) = model.assess(&[track]).unwrap().remove(0).unwrap();
        let logs: f64 = intent.probabilities.iter().map(|class| class.1.ln()).sum();
        let own = intent.probability("mapping").ln();
        let why = model.explain_track(track, "mapping", &QUICK).unwrap();
        own - (logs - own) / 3.0 - why.cues.iter().map(|cue| cue.log_odds).sum::<f64>()
    }));
    // What is left is the mean example's log-odds, whatever the track.
    assert!(rests.iter().all(|rest| (rest - rests[0]).abs() < 1e-4), "{rests:?}");
}

#[test]
fn what_cannot_be_explained_is_refused_by_cause() {
    let (model, flight) = (IntentModel::embedded(), survey(1.0));
    assert!(matches!(model.explain(&flight, "kite", &QUICK), Err(Error::UnknownClass { .. })));
    let short = traced(5, |t| [t, 0.0, 9.0]);
    assert!(matches!(model.explain(&short, "mapping", &QUICK), Err(Error::TooShort { .. })));
    let no_spans = IntentExplanationSettings { spans: 0, ..QUICK };
    assert!(matches!(model.explain(&flight, "mapping", &no_spans), Err(Error::Invalid(_))));
}
