use cphy_conflict::*;
use cphy_core::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{exact, straight};

/// The lengths of a degree at the equator on WGS84.
const DEGREE_EAST_M: f64 = 111_319.49;
const DEGREE_NORTH_M: f64 = 110_574.27;

fn point(latitude: f64, longitude: f64) -> MapPoint {
    let latitude = Latitude::from_degrees(latitude).unwrap();
    MapPoint { latitude, longitude: Longitude::from_degrees(longitude).unwrap() }
}

fn site(latitude: f64, longitude: f64) -> Site {
    let MapPoint { latitude, longitude } = point(latitude, longitude);
    Site::new(LocalFrame::new(Geodetic { latitude, longitude, height: EllipsoidHeight::default() }))
}

fn zone(outline: Outline, lower: Option<HeightLimit>, upper: Option<HeightLimit>) -> Zone {
    let volumes = vec![ZoneVolume { outline, lower, upper }];
    let (restriction, schedule) = (Restriction::Prohibited, Schedule::default());
    Zone { id: "a".into(), name: None, restriction, volumes, schedule }
}

fn circle(east_m: f64) -> Outline {
    Outline::Circle { centre: point(0.0, east_m / DEGREE_EAST_M), radius_m: 100.0 }
}

/// What is said of a drone that flies east at 10 m/s.
fn entry(site: &Site, zone: &Zone, position: [f64; 3]) -> Option<ZoneEntry> {
    let watch = straight(site.place(std::slice::from_ref(zone)).unwrap());
    watch.entries(&WatchedTrack::new(exact(position, [10.0, 0.0, 0.0]))).unwrap().pop()
}

#[test]
fn a_polygon_across_the_antimeridian_lies_where_its_degrees_say() {
    let corners = [(-0.001, 179.999), (-0.001, -179.999), (0.001, -179.999), (0.001, 179.999)];
    let exterior = corners.map(|(latitude, longitude)| point(latitude, longitude)).into();
    let zone = zone(Outline::Polygon { exterior, holes: Vec::new() }, None, None);
    let at = |north_m| entry(&site(0.0, 179.997), &zone, [0.0, north_m, 0.0]);
    let left_s = at(0.001 * DEGREE_NORTH_M - 0.1).unwrap().time_to_entry_s.unwrap();
    assert!((left_s - 0.002 * DEGREE_EAST_M / 10.0).abs() < 0.01);
    assert_eq!(at(0.001 * DEGREE_NORTH_M + 0.1), None);
    assert_eq!(site(0.0, 0.0).place(&[zone]).unwrap(), []);
}

#[test]
fn a_long_edge_follows_its_parallel() {
    let exterior = vec![point(60.0, -1.0), point(60.0, 1.0), point(61.0, 0.0)];
    let zone = zone(Outline::Polygon { exterior, holes: Vec::new() }, None, None);
    let placed = &site(60.0, 0.003).place(&[zone]).unwrap()[0];
    assert_eq!([0.5, -0.5].map(|north| placed.contains(Enu::y() * north, 0.0)), [true, false]);
}

#[test]
fn heights_count_from_their_reference_or_else_are_dropped_and_declared() {
    let unknown = site(0.0, 0.0);
    let (ground_up_m, sea_level_up_m, ellipsoid_up_m) = (Some(-10.0), Some(-500.0), Some(-550.0));
    let known = Site { ground_up_m, sea_level_up_m, ellipsoid_up_m, ..unknown };
    for (reference, zero_m, assumption) in [
        (HeightReference::Ground, -10.0, Assumption::UnknownGround),
        (HeightReference::MeanSeaLevel, -500.0, Assumption::UnknownSeaLevel),
        (HeightReference::Ellipsoid, -550.0, Assumption::UnknownEllipsoid),
    ] {
        let [lower, upper] =
            [50.0, 120.0].map(|height_m| Some(HeightLimit { height_m, reference }));
        let zone = zone(circle(200.0), lower, upper);
        for (height_m, enters) in [(49.0, false), (51.0, true), (119.0, true), (121.0, false)] {
            let position = [0.0, 0.0, zero_m + height_m];
            let assumptions = |site| entry(site, &zone, position).map(|entry| entry.assumptions);
            assert_eq!(assumptions(&known), enters.then(Vec::new));
            assert_eq!(assumptions(&unknown), Some(vec![assumption]));
        }
    }
}

#[test]
fn a_far_ceiling_follows_the_earths_curve() {
    let upper = Some(HeightLimit { height_m: 120.0, reference: HeightReference::Ground });
    let (site, zone) =
        (Site { ground_up_m: Some(0.0), ..site(0.0, 0.0) }, zone(circle(3e4), None, upper));
    // The ground is 70.6 m below the plane at 30 km.
    assert_eq!([48.0, 51.0].map(|up| entry(&site, &zone, [3e4, 0.0, up]).is_some()), [true, false]);
}

#[test]
fn a_schedule_needs_the_time_or_else_is_active_and_declared() {
    let instant = |seconds| Some(Timestamp::from_unix_seconds(seconds).unwrap());
    let mut zone = zone(circle(200.0), None, None);
    zone.schedule.periods.push(ActivePeriod {
        start: instant(1e9),
        end: instant(1e9 + 60.0),
        daily: Vec::new(),
    });
    // The drone is over the zone from 10 to 30 s.
    for (epoch_s, expected_s) in
        [(-40.0, None), (-17.0, Some(17.0)), (45.0, Some(10.0)), (55.0, None)]
    {
        let found =
            entry(&Site { epoch: instant(1e9 + epoch_s), ..site(0.0, 0.0) }, &zone, [0.0; 3]);
        assert_eq!(
            found.map(|entry| (entry.time_to_entry_s.unwrap() * 10.0).round() / 10.0),
            expected_s
        );
    }
    assert_eq!(
        entry(&site(0.0, 0.0), &zone, [0.0; 3]).unwrap().assumptions,
        [Assumption::UnknownTime]
    );
}

#[test]
fn a_zone_that_only_informs_raises_no_alert() {
    let zone = Zone { restriction: Restriction::Unrestricted, ..zone(circle(0.0), None, None) };
    let ZoneEntry { probability, level, reason, .. } =
        entry(&site(0.0, 0.0), &zone, [0.0; 3]).unwrap();
    assert_eq!((probability, level, reason), (1.0, AlertLevel::Clear, AlertReason::Unrestricted));
}

/// Whether `at` is within `ring`, by the even-odd rule on degrees.
fn surrounds(ring: &[MapPoint], at: Geodetic) -> bool {
    let corners = ring.iter().map(|corner| {
        (
            corner.longitude.degrees() - at.longitude.degrees(),
            corner.latitude.degrees() - at.latitude.degrees(),
        )
    });
    let edges = corners.clone().zip(corners.cycle().skip(1));
    edges
        .filter(|(a, b)| (a.1 > 0.0) != (b.1 > 0.0) && a.0 - a.1 * (b.0 - a.0) / (b.1 - a.1) > 0.0)
        .count()
        % 2
        == 1
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_zones_hold_the_places_that_their_degrees_do() {
    let folder = std::path::Path::new(&std::env::var_os("CPHY_DATA").unwrap()).join("zones");
    // The readers' own tests say which files must be refused.
    let files = folder
        .read_dir()
        .unwrap()
        .filter_map(|file| cphy_io::read_zones(file.unwrap().path()).ok());
    let volumes: Vec<_> = files.flat_map(|file| file.zones).flat_map(|zone| zone.volumes).collect();
    assert!(!volumes.is_empty());
    let mut random = Xoshiro256PlusPlus::seed_from_u64(6);
    for ZoneVolume { outline, .. } in volumes {
        let anchor = match &outline {
            Outline::Circle { centre, .. } => centre,
            Outline::Polygon { exterior, .. } => &exterior[0],
        };
        let site = site(anchor.latitude.degrees(), anchor.longitude.degrees());
        let placed = &site.place(&[zone(outline.clone(), None, None)]).unwrap()[0];
        let reach_m = placed.rings()[0].iter().map(|at| at[0].hypot(at[1])).fold(0.0, f64::max);
        let mut mismatches = 0;
        for _ in 0..2000 {
            let [east, north] = [(); 2].map(|()| random.random_range(-reach_m..reach_m));
            let at = Enu::new(east, north, -(east * east + north * north) / 12_742e3);
            let place = site.frame.to_geodetic(at).unwrap();
            let expected = match &outline {
                Outline::Circle { radius_m, .. } => at.norm() <= *radius_m,
                Outline::Polygon { exterior, holes } => {
                    surrounds(exterior, place) && !holes.iter().any(|hole| surrounds(hole, place))
                }
            };
            mismatches += usize::from(placed.contains(at, 0.0) != expected);
        }
        // A point may fall within the decimetre by which an edge is straightened.
        assert!(mismatches <= 2, "{mismatches} in {outline:?}");
    }
}
