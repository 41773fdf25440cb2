//! Plans for the four classes. Sizes are drawn as times at cruising speed, so each pattern
//! appears at every speed.

use std::f64::consts::TAU;

use super::route::{Route, Spot, towards};
use crate::random::Random;

pub(super) fn transit(route: &mut Route, random: &mut Random) {
    route.go(Spot::zeros(), random);
    let distance_m = route.cruise(random, 25.0, 600.0);
    travel(route, Spot::x() * distance_m, random);
}

pub(super) fn delivery(route: &mut Route, random: &mut Random) {
    route.go(Spot::zeros(), random);
    let reach_m = route.cruise(random, 15.0, 240.0).max(3.0 * route.tightest_m());
    let mut heading = 0.0;
    for _ in 0..random.pick(&[1, 1, 1, 1, 2, 3]) {
        let customer = route.end() + towards(heading) * reach_m * random.between(0.6, 1.0);
        travel(route, customer, random);
        drop_off(route, towards(heading), random);
        heading += random.between(-2.0, 2.0);
    }
    let onward = route.end() + towards(heading) * reach_m * random.between(0.4, 1.2);
    travel(route, if random.chance(0.7) { Spot::zeros() } else { onward }, random);
}

fn drop_off(route: &mut Route, course: Spot, random: &mut Random) {
    let (spot, height_m) = (route.end(), route.height_m);
    if !route.can_hover() && random.chance(0.4) {
        // A low pass, to drop by parachute.
        let ramp = course * height_m * random.scale(5.0, 9.0);
        route.go_at(spot + ramp, height_m * random.between(0.1, 0.3));
        route.go_at(spot + ramp * 2.0, height_m);
    } else if random.chance(0.3) {
        route.wait(random.scale(10.0, 70.0));
    } else {
        route.wait(random.scale(0.3, 4.0));
        let lands = random.chance(0.45);
        route.go_at(spot, if lands { 0.0 } else { height_m * random.between(0.05, 0.6) });
        route.wait(random.scale(3.0, 60.0));
        route.go_at(spot, height_m);
        route.wait(random.scale(0.3, 3.0));
    }
}

/// Goes to `goal` straight or around a few obstacles.
fn travel(route: &mut Route, goal: Spot, random: &mut Random) {
    let (start, course) = (route.end(), goal - route.end());
    let bends = random.pick(&[0, 0, 0, 0, 1, 1, 2, 3, 6]);
    let detour = random.scale(0.05, 0.4) / (bends + 1) as f64;
    for bend in 1..=bends {
        let along = (bend as f64 + random.between(-0.3, 0.3)) / (bends + 1) as f64;
        let aside = Spot::new(-course.y, course.x) * detour * random.between(-1.0, 1.0);
        route.go(start + course * along + aside, random);
    }
    route.go(goal, random);
}

pub(super) fn survey(route: &mut Route, random: &mut Random) {
    let fewest_turns_m = if route.can_hover() { 2.0 } else { 6.0 } * route.tightest_m();
    let length_m = route.cruise(random, 9.0, 130.0).max(fewest_turns_m);
    let narrowest_m = if route.can_hover() { 3.0 } else { 0.5 * route.tightest_m() };
    let spacing_m = (length_m * random.scale(0.03, 0.3)).max(narrowest_m);
    let lines = random.scale(4.0, 24.0) as usize;
    let width_m = spacing_m * (lines - 1) as f64;

    // Each end of the area is square, slanted or curved, and its lines shrink to half at most.
    let is_square = random.chance(0.5);
    let edge = |random: &mut Random| [0.17, 0.08].map(|most| random.between(-most, most));
    let edges = if is_square { [[0.0; 2]; 2] } else { [edge(random), edge(random)] };
    let ends = |line: usize| {
        let across = 2.0 * line as f64 / (lines - 1) as f64 - 1.0;
        [0, 1].map(|end| {
            let along = end as f64 + edges[end][0] * across + edges[end][1] * across * across;
            Spot::new(along * length_m, line as f64 * spacing_m)
        })
    };
    let mut passes: Vec<[Spot; 2]> = (0..lines).map(ends).collect();
    if !route.can_hover() && random.chance(0.15) {
        // A racetrack order gives a wing room to turn.
        let order = (0..lines).map(|pass| pass / 2 + pass % 2 * lines.div_ceil(2));
        passes = order.map(ends).collect();
    } else if random.chance(0.12) {
        let crossing = |line| [width_m, 0.0].map(|north| Spot::new(line as f64 * spacing_m, north));
        passes.extend((0..=(length_m / spacing_m) as usize).map(crossing));
    }

    let has_home = random.chance(0.6);
    if has_home {
        let within =
            Spot::new(length_m * random.between(-0.4, 1.2), width_m * random.between(-0.3, 1.1));
        route.go(within + towards(random.angle()) * route.cruise(random, 2.0, 25.0), random);
    }
    for (pass, mut ends) in passes.into_iter().enumerate() {
        ends.rotate_left(pass % 2);
        ends.into_iter().for_each(|end| route.go(end, random));
    }
    if random.chance(if has_home { 0.75 } else { 0.3 }) {
        route.go(route.start(), random);
    }
}

pub(super) fn perimeter(route: &mut Route, random: &mut Random) {
    let mut corners = match random.count(0, 11) {
        0..=3 => ring(random.count(3, 10), random.between(0.0, 0.45), random),
        4..=6 => [(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)]
            .map(|(x, y)| Spot::new(x, y))
            .into(),
        7..=10 => ring(48, 0.0, random),
        _ => vec![Spot::x(), -Spot::x()],
    };
    let aspect = if random.chance(0.45) { 1.0 } else { random.between(0.12, 1.0) };
    corners.iter_mut().for_each(|corner| corner.y *= aspect);
    let first = random.count(0, corners.len() - 1);
    corners.rotate_left(first);
    let sides = corners.iter().zip(corners.iter().cycle().skip(1));
    let unit_lap: f64 = sides.map(|(from, to)| (to - from).norm()).sum();
    let lap_m = route.cruise(random, 25.0, 400.0).max(TAU * route.tightest_m() / aspect.sqrt());
    let radius_m = lap_m / unit_lap;

    if random.chance(0.35) {
        route.go(towards(random.angle()) * radius_m * random.scale(0.2, 3.0), random);
    }
    let has_home = !route.is_empty();
    let laps = random.pick(&[1, 1, 1, 1, 2, 2, 3, 4, 6, 10]);
    let pauses = route.can_hover() && corners.len() < 12 && random.chance(0.2);
    let pause_s = if pauses { random.scale(0.5, 4.0) } else { 0.0 };
    for corner in corners.iter().cycle().take(laps * corners.len() + 1) {
        route.go(corner * radius_m, random);
        route.wait(pause_s);
    }
    if has_home && random.chance(0.6) {
        route.go(route.start(), random);
    }
}

/// Points around the unit circle, each moved by up to `unevenness` in angle and radius.
fn ring(points: usize, unevenness: f64, random: &mut Random) -> Vec<Spot> {
    let point = |index: usize| {
        let angle = TAU * (index as f64 + random.between(-unevenness, unevenness)) / points as f64;
        towards(angle) * (1.0 + random.between(-unevenness, unevenness))
    };
    (0..points).map(point).collect()
}
