use std::f64::consts::TAU;

use cphy_conflict::{Error, LocalZone, WatchedTrack};
use cphy_core::{Enu, Sample};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{exact, rectangle, straight};

#[track_caller]
fn assert_enters(zones: &[LocalZone], position: [f64; 3], velocity: [f64; 3], at_s: Option<f64>) {
    let entries =
        straight(zones.to_vec()).entries(&WatchedTrack::new(exact(position, velocity))).unwrap();
    assert_eq!(entries.len(), usize::from(at_s.is_some()), "{entries:?}");
    if let Some(at_s) = at_s {
        assert_eq!(entries[0].probability, 1.0);
        assert!((entries[0].time_to_entry_s.unwrap() - at_s).abs() < 1e-2, "{entries:?}");
    }
}

#[test]
fn a_circle_is_entered_where_its_chord_starts() {
    let zone = [LocalZone::circle("a", [200.0, 30.0], 50.0).unwrap()];
    assert_enters(&zone, [0.0; 3], [10.0, 0.0, 0.0], Some(16.0));
    assert_enters(&zone, [0.0; 3], [5.0, 0.0, 0.0], None);
    assert_enters(&zone, [0.0, -21.0, 0.0], [10.0, 0.0, 0.0], None);
    assert_enters(&zone, [200.0, 0.0, 0.0], [0.0; 3], Some(0.0));
    assert_enters(&zone, [155.0, -15.0, 0.0], [0.0; 3], None);
}

#[test]
fn no_zone_is_too_thin_for_a_fast_drone() {
    let wall = LocalZone::polygon("a", &[rectangle([1234.0, 1234.01], [-50.0, 50.0])]).unwrap();
    assert_enters(&[wall], [0.0; 3], [100.0, 0.0, 0.0], Some(12.34));
    let mast = LocalZone::circle("a", [1234.0, 0.0], 0.05).unwrap();
    assert_enters(&[mast], [0.0; 3], [100.0, 0.0, 0.0], Some(12.34));
    let sheet = LocalZone::circle("a", [0.0; 2], 10.0).unwrap().between_heights(66.0, 66.01);
    assert_enters(&[sheet.unwrap()], [0.0; 3], [0.0, 0.0, 20.0], Some(3.3));
}

#[test]
fn a_hole_is_outside() {
    let rings = [500.0, 100.0].map(|half| rectangle([-half, half], [-half, half]));
    let zone = [LocalZone::polygon("a", &rings).unwrap()];
    assert_enters(&zone, [0.0; 3], [3.0, 0.0, 0.0], None);
    assert_enters(&zone, [0.0; 3], [10.0, 10.0, 0.0], Some(10.0));
    assert_enters(&zone, [-300.0, 100.0, 0.0], [0.0; 3], Some(0.0));
    assert_eq!(zone[0].rings(), rings);
}

#[test]
fn layers_are_one_zone_with_air_between_them() {
    let layer = |radius_m, floor_m, ceiling_m| {
        LocalZone::circle("a", [0.0; 2], radius_m)?.between_heights(floor_m, ceiling_m)
    };
    let zone = [layer(50.0, 0.0, 40.0).unwrap(), layer(150.0, 80.0, 120.0).unwrap()];
    for (up, climb, at_s) in [
        (20.0, 0.0, Some(15.0)),
        (60.0, 0.0, None),
        (100.0, 0.0, Some(5.0)),
        (60.0, 2.5, Some(8.0)),
        (60.0, -1.0, Some(20.0)),
        (60.0, -0.7, None),
    ] {
        assert_enters(&zone, [-200.0, 0.0, up], [10.0, 0.0, climb], at_s);
    }
}

#[test]
fn a_zone_counts_only_while_it_is_active() {
    let zone = LocalZone::polygon("a", &[rectangle([100.0, 200.0], [-9.0, 9.0])]).unwrap();
    for (start_s, end_s, at_s) in
        [(-99.0, 9.0, None), (0.0, 11.0, Some(10.0)), (13.0, 99.0, Some(13.0)), (21.0, 99.0, None)]
    {
        let zone = zone.clone().active_between(start_s, end_s).unwrap();
        assert_enters(&[zone], [0.0; 3], [10.0, 0.0, 0.0], at_s);
    }
}

/// The angle that a ring sweeps around a point is a whole turn inside it and none outside.
fn is_wound_around(ring: &[[f64; 2]], at: Enu) -> bool {
    let spokes = ring.iter().map(|[east, north]| (east - at.x, north - at.y));
    let pairs = spokes.clone().zip(spokes.cycle().skip(1));
    pairs.map(|(a, b)| (a.0 * b.1 - a.1 * b.0).atan2(a.0 * b.0 + a.1 * b.1)).sum::<f64>().abs()
        > 3.0
}

#[test]
fn legs_enter_jagged_polygons_where_small_steps_do() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let (far, mut entered) = (Enu::new(4e5, -7e5, 0.0), 0);
    for _ in 0..300 {
        let corners = (0..40).map(|k| {
            let (angle, reach) = (f64::from(k) * TAU / 40.0, random.random_range(30.0..100.0));
            [far.x + reach * angle.cos(), far.y + reach * angle.sin()]
        });
        let ring: Vec<_> = corners.collect();
        let zone = LocalZone::polygon("a", &[&ring]).unwrap().between_heights(-60.0, 40.0).unwrap();
        let [from, to] =
            [(); 2].map(|()| far + Enu::from_fn(|_, _| random.random_range(-130.0..130.0)));
        let is_inside = |share: &f64| {
            let at = from.lerp(&to, *share);
            (-60.0..=40.0).contains(&at.z) && is_wound_around(&ring, at)
        };
        let stepped = (0..=200).map(|k| f64::from(k) / 200.0).find(is_inside);
        let found = zone.entry_on_leg(Sample::new(0.0, from), Sample::new(1.0, to));
        assert!(found.unwrap_or(2.0) <= stepped.unwrap_or(2.0) + 1e-5, "{found:?} {stepped:?}");
        assert!(found.is_none_or(|share| is_inside(&(share + 1e-5))), "{found:?}");
        entered += usize::from(found.is_some());
    }
    assert!((100..250).contains(&entered), "{entered}");
}

#[test]
fn a_senseless_zone_is_refused_by_name() {
    let circle = || LocalZone::circle("pier", [0.0; 2], 1.0).unwrap();
    for refused in [
        LocalZone::circle("pier", [f64::NAN, 0.0], 1.0),
        LocalZone::circle("pier", [0.0; 2], 0.0),
        LocalZone::polygon("pier", &[[[0.0, 0.0], [1.0, 0.0], [0.0, 0.0]]]),
        LocalZone::polygon("pier", &[] as &[Vec<_>]),
        circle().between_heights(10.0, 5.0),
        circle().active_between(f64::NAN, 5.0),
    ] {
        assert!(matches!(refused, Err(Error::Zone { id, .. }) if id == "pier"));
    }
}

#[test]
fn a_ring_of_any_number_of_corners_holds_what_its_circles_hold() {
    let ring = |corners: u32, radius_m: f64| {
        let angles =
            (0..corners).map(|k| std::f64::consts::TAU * f64::from(k) / f64::from(corners));
        Vec::from_iter(angles.map(|angle| [radius_m * angle.cos(), radius_m * angle.sin()]))
    };
    // With the hole's 100, these fill, or just overfill, the runs in which edges are searched.
    for corners in [156, 157, 3996, 3997, 70_001] {
        let rings = [ring(corners, 1000.0), ring(100, 400.0)];
        let zone = LocalZone::polygon("ring", &rings).unwrap();
        assert_eq!(zone.rings(), rings);
        for (radius_m, is_inside) in [(395.0, false), (405.0, true), (995.0, true), (1005.0, false)]
        {
            for [east, north] in ring(331, radius_m) {
                assert_eq!(zone.contains([east, north, 0.0].into(), 0.0), is_inside, "{corners}");
            }
        }
    }
}
