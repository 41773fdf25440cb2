use cphy_conflict::*;
use cphy_core::Estimate;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::exact;

fn watch() -> SeparationWatch {
    SeparationWatch::new(SeparationSettings::default()).unwrap()
}

fn encounters(tracks: &[Estimate]) -> Vec<Encounter> {
    watch().update(0.0, (0..).zip(tracks), &mut SeparationAlerts::default()).unwrap()
}

#[test]
fn opposed_drones_lose_separation_unless_one_is_higher() {
    let eastward = exact([0.0, 0.0, 50.0], [10.0, 0.0, 0.0]);
    // Last seen two seconds ago, so it is 400 m east now.
    let westward = |up| Estimate { time_s: -2.0, ..exact([420.0, 30.0, up], [-10.0, 0.0, 0.0]) };
    let found = &encounters(&[eastward, westward(60.0)])[0];
    let ClosestApproach { in_s, horizontal_m, vertical_m, .. } = found.closest;
    assert_eq!([in_s, horizontal_m, vertical_m], [20.0, 30.0, 10.0]);
    assert!((found.time_to_loss_s.unwrap() - 18.0).abs() < 1e-3);
    assert_eq!((found.probability, found.level), (1.0, AlertLevel::Caution));
    assert!(encounters(&[eastward, westward(66.0)]).is_empty());
    assert_eq!(ClosestApproach::between(&eastward, &eastward, 30.0).unwrap().in_s, 0.0);
}

#[test]
fn the_index_finds_what_trying_every_pair_finds() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(4);
    let mut draw = |limits: [f64; 3]| limits.map(|limit| random.random_range(-limit..limit));
    let tracks: Vec<_> =
        (0..150).map(|_| exact(draw([1500.0, 1500.0, 40.0]), draw([15.0, 15.0, 1.0]))).collect();
    let mut expected = Vec::new();
    for (b, second) in (0..).zip(&tracks) {
        for (a, first) in (0..b).zip(&tracks) {
            let (apart, closing) =
                (second.position - first.position, second.velocity - first.velocity);
            let mut steps = (0..=3000).map(|k| apart + closing * f64::from(k) / 100.0);
            expected.extend(
                steps.any(|at| at.z.abs() <= 15.0 && at.xy().norm() <= 50.0).then_some([a, b]),
            );
        }
    }
    expected.sort_unstable();
    assert!(expected.len() > 10);
    assert_eq!(encounters(&tracks).iter().map(|found| found.tracks).collect::<Vec<_>>(), expected);
}

#[test]
fn an_alert_is_held_saved_and_dropped_with_its_track() {
    let [here, near, far] = [0.0, 20.0, 900.0].map(|east| exact([east, 0.0, 0.0], [0.0; 3]));
    let mut alerts = SeparationAlerts::default();
    let found = watch().update(0.0, [(9, &here), (4, &near)], &mut alerts).unwrap();
    assert_eq!((found[0].tracks, found[0].reason), ([4, 9], AlertReason::Inside));
    alerts = serde_json::from_str(&serde_json::to_string(&alerts).unwrap()).unwrap();
    let found = watch().update(1.0, [(9, &here), (4, &far)], &mut alerts).unwrap();
    assert_eq!((found[0].level, found[0].reason), (AlertLevel::Violation, AlertReason::Easing));
    let twice = watch().update(2.0, [(9, &here), (9, &far)], &mut alerts);
    assert!(matches!(twice, Err(Error::DuplicateTrack { id: 9 })));
    watch().update(2.0, [(9, &here)], &mut alerts).unwrap();
    assert_eq!(alerts, SeparationAlerts::default());
}
