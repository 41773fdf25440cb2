use cphy_vision::{Advice, Observation, Payload, Role, ThreatReason, ThreatSettings};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{class, detection};

fn known() -> Observation {
    Observation {
        drone_probability: Some(0.9),
        payload_level: Some(1),
        kinetic_energy_j: Some(700.0),
        noise_db: Some(60.0),
        is_scannable: Some(true),
        drones: Some(2),
        approach: Some(0.5),
        time_share: Some(0.5),
        distance_m: Some(480.0),
        height_above_m: Some(360.0),
    }
}

#[test]
fn the_scores_follow_the_equations() {
    let assessed = ThreatSettings::default().assess(&known()).unwrap();
    let object: f64 = 2.0 * (0.5 * 0.15 + 0.25 * 0.05 + 0.25 * 0.4);
    // The slant distance is 600 m: one falloff beyond half the range.
    let (threat, proximity) = ((object + 0.15).sqrt(), 1.0 / (1.0 + std::f64::consts::E));
    assert!((assessed.physical_threat - threat).abs() < 1e-12);
    assert!((assessed.danger - threat - proximity).abs() < 1e-12);
    assert_eq!(assessed.reasons, [ThreatReason::HighThreat, ThreatReason::Far]);
}

#[test]
fn the_advice_follows_algorithm_1() {
    for (drone_probability, level, distance_m, advice) in [
        (0.001, 4, 0.0, Advice::Ignore),
        (0.9, 0, 900.0, Advice::Ignore),
        (0.9, 0, 100.0, Advice::StandBy),
        (0.9, 0, 0.0, Advice::Alert),
        (0.9, 4, 900.0, Advice::StandBy),
        (0.9, 4, 100.0, Advice::Alert),
    ] {
        let seen = Observation {
            drone_probability: Some(drone_probability),
            payload_level: Some(level),
            distance_m: Some(distance_m),
            height_above_m: Some(0.0),
            ..Observation::default()
        };
        assert_eq!(ThreatSettings::camera_only().assess(&seen).unwrap().advice, advice, "{seen:?}");
    }
}

#[test]
fn forgetting_an_input_never_lowers_the_advice_or_the_danger() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..500 {
        let settings = ThreatSettings {
            object_limit: random.random_range(0.0..3.0),
            uses_time: random.random(),
            ..ThreatSettings::default()
        };
        let mut draw = |limit: f64| Some(limit * random.random::<f64>().powi(2));
        let seen = Observation {
            drone_probability: draw(1.0),
            payload_level: draw(5.0).map(|level| level as u8),
            kinetic_energy_j: draw(3000.0),
            noise_db: draw(120.0),
            is_scannable: draw(1.0).map(|share| share < 0.5),
            drones: draw(5.0).map(|count| 1 + count as usize),
            approach: draw(1.0),
            time_share: draw(1.0).map(|share| 1.0 - share),
            distance_m: draw(1500.0),
            height_above_m: draw(600.0),
        };
        let mut fields = serde_json::to_value(seen).unwrap().as_object().unwrap().clone();
        let mut before = settings.assess(&seen).unwrap();
        while !fields.is_empty() {
            let name = fields.keys().nth(random.random_range(0..fields.len())).unwrap().clone();
            fields.remove(&name);
            let after =
                settings.assess(&serde_json::from_value(fields.clone().into()).unwrap()).unwrap();
            assert!(
                after.advice >= before.advice && after.danger >= before.danger,
                "{name} {seen:?}"
            );
            before = after;
        }
        assert_eq!(before.advice, Advice::Alert);
    }
}

#[test]
fn a_payload_that_was_not_assessed_is_unknown_and_not_harmless() {
    let classes = [class("drone", Role::Drone), class("gun", Role::Payload { level: 3 })];
    let mut found = ["drone", "gun"].map(|name| detection(name, 0.9, [0.0, 0.0, 9.0, 9.0].into()));
    for (payload, level) in [
        (Payload::NotAssessed, None),
        (Payload::NoneSeen, Some(0)),
        (Payload::Seen(vec![1]), Some(3)),
    ] {
        found[0].payload = payload;
        assert_eq!(Observation::of(&found, 0, &classes).unwrap().payload_level, level);
    }
    let far = Observation { payload_level: None, distance_m: Some(5000.0), ..known() };
    let assessed = ThreatSettings::camera_only().assess(&far).unwrap();
    assert_eq!(assessed.advice, Advice::StandBy);
    assert!(assessed.reasons.contains(&ThreatReason::Unknown("payload_level")));
    assert!(
        ThreatSettings::default()
            .assess(&Observation { distance_m: Some(f64::NAN), ..far })
            .is_err()
    );
}
