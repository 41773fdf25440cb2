//! Plans for behaviours that belong to no class.

use std::f64::consts::{PI, TAU};

use super::route::{Route, Spot, towards};
use crate::random::Random;

/// Long enough to judge at any age that is tested.
const DURATION_S: f64 = 400.0;
const POINTS_A_TURN: usize = 48;

fn reach_m(route: &Route) -> f64 {
    DURATION_S * route.aircraft.cruise_m_s
}

/// The angles of a curve that is `turn_m` long for each full turn.
fn angles(route: &Route, turn_m: f64) -> impl Iterator<Item = f64> + use<> {
    let turns = (reach_m(route) / turn_m).ceil() as usize;
    (0..=turns * POINTS_A_TURN).map(|point| TAU * point as f64 / POINTS_A_TURN as f64)
}

pub(super) fn figure_eight(route: &mut Route, random: &mut Random) {
    let size_m = route.cruise(random, 4.0, 18.0).max(3.5 * route.tightest_m());
    let (phase, aspect) = (random.angle(), random.between(0.35, 0.7));
    for angle in angles(route, 6.0 * size_m).map(|angle| angle + phase) {
        route.go(Spot::new(angle.sin(), aspect * (2.0 * angle).sin()) * size_m, random);
    }
}

pub(super) fn wander(route: &mut Route, random: &mut Random) {
    let radius_m = route.cruise(random, 2.5, 7.0).max(1.3 * route.tightest_m());
    let (step_m, mut heading, mut curvature) = (0.4 * radius_m, 0.0, random.normal());
    for _ in 0..(reach_m(route) / step_m) as usize + 2 {
        curvature = random.drift(curvature, 0.25);
        heading += 0.4 * curvature;
        route.go(route.end() + towards(heading) * step_m, random);
    }
}

pub(super) fn hover(route: &mut Route, random: &mut Random) {
    let (spread_m, hold_s) = (random.scale(0.02, 6.0), random.scale(8.0, 80.0));
    for _ in 0..(DURATION_S / hold_s) as usize {
        let spot = Spot::new(random.normal(), random.normal()) * spread_m;
        route.go_at(spot, route.height_m + random.between(0.0, spread_m));
        route.wait(hold_s * random.between(0.5, 1.5));
    }
}

pub(super) fn spiral(route: &mut Route, random: &mut Random) {
    let radius_m = route.cruise(random, 2.0, 7.0).max(1.1 * route.tightest_m());
    let turn_s = TAU * radius_m / route.aircraft.cruise_m_s;
    let rise_m = turn_s * route.aircraft.climb_m_s * random.between(0.2, 0.7) / TAU;
    let mut angles: Vec<f64> = angles(route, TAU * radius_m).collect();
    if random.chance(0.25) {
        angles.reverse();
    }
    for angle in angles {
        route.go_at(towards(angle) * radius_m, route.height_m + rise_m * angle);
    }
}

pub(super) fn facade_scan(route: &mut Route, random: &mut Random) {
    let (line_s, step_m) = (random.scale(8.0, 30.0), random.scale(3.0, 10.0));
    let is_upright = random.chance(0.5);
    for line in 0..(DURATION_S / line_s) as usize {
        for end in [line % 2, 1 - line % 2] {
            let (along_s, across_m) = (end as f64 * line_s, line as f64 * step_m);
            let (east_m, up_m) = match is_upright {
                true => (across_m, along_s * route.aircraft.climb_m_s),
                false => (along_s * route.aircraft.cruise_m_s, across_m),
            };
            route.go_at(Spot::x() * east_m, route.height_m + up_m);
        }
    }
}

pub(super) fn weave(route: &mut Route, random: &mut Random) {
    let swing_m = route.cruise(random, 1.2, 5.0).max(route.tightest_m());
    let wave_m = swing_m * random.between(4.0, 10.0);
    // Two points a wave make it a zigzag.
    let stride = random.pick(&[1, POINTS_A_TURN / 2]);
    for angle in angles(route, wave_m).step_by(stride) {
        route.go(Spot::new(wave_m * angle / TAU, swing_m * angle.cos()), random);
    }
}

pub(super) fn dashes(route: &mut Route, random: &mut Random) {
    for _ in 0..(DURATION_S / 5.0) as usize {
        let dash = towards(random.angle()) * route.cruise(random, 1.0, 9.0);
        route.go_at(route.end() + dash, route.height_m * random.between(0.6, 1.4));
        if random.chance(0.5) {
            route.wait(random.scale(0.5, 6.0));
        }
    }
}

pub(super) fn star(route: &mut Route, random: &mut Random) {
    let radius_m = route.cruise(random, 4.0, 14.0).max(2.5 * route.tightest_m());
    let (advance, mut angle) = (random.between(0.5, 1.2), 0.0);
    for _ in 0..(reach_m(route) / (2.0 * radius_m)) as usize + 1 {
        route.go(towards(angle) * radius_m, random);
        route.go(towards(angle + PI) * radius_m, random);
        angle += PI + advance;
    }
}

pub(super) fn search(route: &mut Route, random: &mut Random) {
    let spacing_m = route.cruise(random, 1.5, 6.0).max(0.5 * route.tightest_m());
    let (mut spots, mut angle, mut flown_m) = (Vec::new(), 0.0, 0.0);
    while flown_m < reach_m(route) {
        let radius_m = route.tightest_m() + spacing_m * angle / TAU;
        spots.push(towards(angle) * radius_m);
        angle += TAU / POINTS_A_TURN as f64;
        flown_m += radius_m * TAU / POINTS_A_TURN as f64;
    }
    if random.chance(0.2) {
        spots.reverse();
    }
    spots.into_iter().for_each(|spot| route.go(spot, random));
}

pub(super) fn bobbing(route: &mut Route, random: &mut Random) {
    let stroke_s = random.scale(5.0, 25.0);
    let advance_m = route.aircraft.cruise_m_s * stroke_s * random.between(-0.4, 0.6).max(0.0);
    for stroke in 0..(DURATION_S / stroke_s) as usize {
        let up_m = (stroke % 2) as f64 * stroke_s * route.aircraft.climb_m_s;
        route.go_at(Spot::x() * advance_m * stroke as f64, route.height_m + up_m);
    }
}

pub(super) fn lissajous(route: &mut Route, random: &mut Random) {
    let size_m = route.cruise(random, 3.0, 15.0).max(3.0 * route.tightest_m());
    let rates = [1.0, random.between(1.25, 2.8), random.scale(0.1, 2.0)];
    let phases = rates.map(|_| random.angle());
    let rise_m = size_m * route.aircraft.climb_m_s / route.aircraft.cruise_m_s / rates[2];
    let sizes_m =
        [size_m, size_m * random.between(0.4, 1.0), rise_m * random.between(-0.5, 1.0).max(0.0)];
    for angle in angles(route, 6.0 * size_m) {
        let [east, north, up] =
            [0, 1, 2].map(|axis| sizes_m[axis] * (rates[axis] * angle + phases[axis]).sin());
        route.go_at(Spot::new(east, north), route.height_m + sizes_m[2] + up);
    }
}
