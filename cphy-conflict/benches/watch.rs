//! One second of many drones, each with a square kilometre and a zone to itself on average.

#![allow(missing_docs)]

use std::f64::consts::TAU;
use std::hint::black_box;

use cphy_conflict::*;
use cphy_core::nalgebra::{Matrix6, Rotation3, Vector6};
use cphy_core::{Enu, Estimate, PathPoint, PossiblePath};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// Circles and twelve-sided polygons in turn, 100 to 400 m across, and drones at 12 m/s.
fn scene(count: u32) -> (Vec<LocalZone>, Vec<Estimate>) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let side_m = 1000.0 * f64::from(count).sqrt();
    let mut draw = |limit: f64| random.random_range(0.0..limit);
    let covariance = Matrix6::from_diagonal(&Vector6::new(9.0, 9.0, 9.0, 1.0, 1.0, 0.25));
    let one = |index: u32| {
        let (id, [x, y], radius_m) =
            (index.to_string(), [side_m; 2].map(&mut draw), 50.0 + draw(150.0));
        let corners = (0..12).map(|k| (f64::from(k) * TAU / 12.0).sin_cos());
        let ring: Vec<_> =
            corners.map(|(sin, cos)| [x + radius_m * cos, y + radius_m * sin]).collect();
        let zone = match index % 2 {
            0 => LocalZone::circle(&id, [x, y], radius_m),
            _ => LocalZone::polygon(&id, &[ring]),
        };
        let position = Enu::new(draw(side_m), draw(side_m), draw(120.0));
        let velocity = Rotation3::new(Enu::z() * draw(TAU)) * Enu::x() * 12.0;
        let zone = zone.unwrap().between_heights(0.0, 120.0).unwrap();
        (zone, Estimate { time_s: 0.0, position, velocity, covariance })
    };
    (0..count).map(one).unzip()
}

/// Ten paths that fan out ahead.
fn fan(estimate: &Estimate) -> Vec<PossiblePath> {
    let path = |index: i32| {
        let velocity = Rotation3::new(Enu::z() * 0.3 * f64::from(index)) * estimate.velocity;
        let point = |horizon_s: f64| PathPoint {
            horizon_s,
            position: estimate.position + velocity * horizon_s,
            horizontal_sigma_m: horizon_s,
            vertical_sigma_m: 0.2 * horizon_s,
        };
        PossiblePath {
            probability: 0.1,
            points: (1..=6).map(|k| point(5.0 * f64::from(k))).collect(),
        }
    };
    (-5..5).map(path).collect()
}

fn one_second(criterion: &mut Criterion) {
    for count in [1_000, 10_000] {
        let mut group = criterion.benchmark_group(format!("{count} drones"));
        group.throughput(Throughput::Elements(count.into()));
        let (zones, drones) = scene(count);
        let watch = ZoneWatch::new(zones, ZoneSettings::default()).unwrap();
        let mut alerts = vec![ZoneAlerts::default(); drones.len()];
        let learned: Vec<_> = drones.iter().map(fan).collect();
        for (name, paths) in [("kinematic", vec![Vec::new(); drones.len()]), ("learned", learned)] {
            group.bench_function(name, |bencher| {
                bencher.iter(|| {
                    for ((drone, paths), alerts) in drones.iter().zip(&paths).zip(&mut alerts) {
                        let track = WatchedTrack { paths, ..WatchedTrack::new(*drone) };
                        black_box(watch.update(&track, alerts).unwrap());
                    }
                });
            });
        }
        let watch = SeparationWatch::new(SeparationSettings::default()).unwrap();
        let mut alerts = SeparationAlerts::default();
        group.bench_function("separation", |bencher| {
            bencher.iter(|| watch.update(0.0, (0..).zip(&drones), &mut alerts).unwrap());
        });
    }
}

criterion_group!(benches, one_second);
criterion_main!(benches);
