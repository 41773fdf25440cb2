//! WGS84 conversions against 60-digit values, and their round trips.

use cphy_core::{Ecef, EllipsoidHeight, Enu, Geodetic, Latitude, LocalFrame, Longitude};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;

#[derive(Deserialize)]
struct Cases {
    points: Vec<Case>,
    local: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    id: String,
    geodetic: [f64; 3],
    ecef: Enu,
    origin: Option<[f64; 3]>,
    enu: Option<Enu>,
    tolerance_m: f64,
}

fn place([latitude, longitude, height]: [f64; 3]) -> Geodetic {
    Geodetic {
        latitude: Latitude::from_degrees(latitude).unwrap(),
        longitude: Longitude::from_degrees(longitude).unwrap(),
        height: EllipsoidHeight::from_metres(height).unwrap(),
    }
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_geodesy() {
    let path = std::env::var("CPHY_DATA").unwrap() + "/reference/geodesy.json";
    let cases: Cases = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert!(!cases.points.is_empty() && !cases.local.is_empty());
    let check = |case: &Case, found: Enu, expected: Enu| {
        let error_m = (found - expected).norm();
        assert!(error_m <= case.tolerance_m, "{} is off by {error_m} m", case.id);
    };
    for case in &cases.points {
        check(case, place(case.geodetic).to_ecef().0, case.ecef);
        check(case, Ecef(case.ecef).to_geodetic().unwrap().to_ecef().0, case.ecef);
    }
    for case in &cases.local {
        let (frame, enu) = (LocalFrame::new(place(case.origin.unwrap())), case.enu.unwrap());
        check(case, frame.to_local(place(case.geodetic)), enu);
        check(case, frame.to_geodetic(enu).unwrap().to_ecef().0, case.ecef);
    }
}

#[test]
fn impossible_places_are_refused() {
    assert!(Latitude::from_degrees(90.1).is_err());
    assert!(Longitude::from_degrees(f64::NAN).is_err());
    assert!(Ecef(Enu::zeros()).to_geodetic().is_err());
    assert!(serde_json::from_str::<Latitude>("91").is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn local_positions_come_back(
        origin in (-90.0..=90.0, -180.0..=180.0, -400.0..9000.0),
        position in prop::array::uniform3(-1e5..1e5),
    ) {
        let (frame, position) = (LocalFrame::new(place(origin.into())), Enu::from(position));
        let back = frame.to_local(frame.to_geodetic(position).unwrap());
        prop_assert!((back - position).norm() < 1e-6);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    /// The frame takes short cuts near its origin, which earth-centred coordinates do not.
    #[test]
    fn a_frame_keeps_distances_near_and_far(
        origin in (-90.0..=90.0, -180.0..=360.0, -400.0..9000.0),
        direction in prop::array::uniform3(-1.0..1.0),
        decades in 0.0..7.6,
    ) {
        let (origin, position) = (place(origin.into()), Enu::from(direction) * 10_f64.powf(decades));
        let frame = LocalFrame::new(origin);
        let found = frame.to_geodetic(position).unwrap();
        let ecef = found.to_ecef();
        prop_assert!(found.longitude.degrees().abs() <= 180.0);
        prop_assert!(((ecef.0 - origin.to_ecef().0).norm() - position.norm()).abs() < 1e-6);
        prop_assert!((frame.to_local(ecef.to_geodetic().unwrap()) - position).norm() < 1e-6);
    }
}
