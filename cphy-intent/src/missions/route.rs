//! A flight plan under construction. What all missions share, such as taking off, is added here,
//! so that it gives no class away.

use cphy_core::Enu;
use cphy_core::nalgebra::{Rotation3, Vector2};

use super::airframe::{Aircraft, Airframe};
use crate::random::Random;

/// Metres east and north.
pub(super) type Spot = Vector2<f64>;

/// The unit vector `angle` anticlockwise from east.
pub(super) fn towards(angle: f64) -> Spot {
    Spot::new(angle.cos(), angle.sin())
}

#[derive(Clone, Copy)]
pub(super) struct Waypoint {
    pub position: Enu,
    pub wait_s: f64,
}

pub(super) struct Route<'a> {
    pub aircraft: &'a Aircraft,
    /// The cruising height.
    pub height_m: f64,
    /// The standard deviation of the waypoints' heights.
    relief_m: f64,
    waypoints: Vec<Waypoint>,
}

impl<'a> Route<'a> {
    pub fn new(aircraft: &'a Aircraft, random: &mut Random) -> Self {
        let relief_m =
            if random.chance(0.3) { random.scale(0.2, 2.0) * aircraft.cruise_m_s } else { 0.0 };
        let height_m = random.scale(10.0, 120.0) + 2.0 * relief_m;
        Self { aircraft, height_m, relief_m, waypoints: Vec::new() }
    }

    pub fn can_hover(&self) -> bool {
        self.aircraft.airframe == Airframe::Multirotor
    }

    /// A distance that takes from `low_s` to `high_s` to cruise.
    pub fn cruise(&self, random: &mut Random, low_s: f64, high_s: f64) -> f64 {
        self.aircraft.cruise_m_s * random.scale(low_s, high_s)
    }

    /// The radius of the tightest curve that it follows at its cruising speed.
    pub fn tightest_m(&self) -> f64 {
        self.aircraft.turn_radius_m() * if self.can_hover() { 0.7 } else { 1.1 }
    }

    pub fn is_empty(&self) -> bool {
        self.waypoints.is_empty()
    }

    /// Where the plan ends so far; the origin at first.
    pub fn end(&self) -> Spot {
        self.waypoints.last().map_or_else(Spot::zeros, |last| last.position.xy())
    }

    pub fn start(&self) -> Spot {
        self.waypoints.first().map_or_else(Spot::zeros, |first| first.position.xy())
    }

    /// Flies to `spot` at about the cruising height.
    pub fn go(&mut self, spot: Spot, random: &mut Random) {
        let old_m = self.waypoints.last().map_or(0.0, |last| last.position.z - self.height_m);
        let fading = (spot - self.end()).norm() / (30.0 * self.aircraft.cruise_m_s);
        let offset_m = if self.relief_m > 0.0 && old_m.abs() < 3.0 * self.relief_m {
            self.relief_m * random.drift(old_m / self.relief_m, fading)
        } else {
            0.0
        };
        self.go_at(spot, (self.height_m + offset_m).max(5.0));
    }

    pub fn go_at(&mut self, spot: Spot, height_m: f64) {
        self.waypoints.push(Waypoint { position: spot.push(height_m), wait_s: 0.0 });
    }

    /// Stops at the last waypoint.
    pub fn wait(&mut self, seconds: f64) {
        if let Some(last) = self.waypoints.last_mut() {
            last.wait_s += seconds;
        }
    }

    /// The waypoints at a random heading and handedness. Some tracks include the take-off and the
    /// landing, and some begin or end in the air.
    pub fn finish(mut self, random: &mut Random) -> Vec<Waypoint> {
        let has_take_off = random.chance(0.45);
        if has_take_off {
            self.add_ground(random, 1.0);
        } else if self.can_hover() && random.chance(0.3) {
            self.waypoints[0].wait_s += random.scale(0.5, 8.0);
        }
        if random.chance(if has_take_off { 0.75 } else { 0.1 }) {
            self.waypoints.reverse();
            self.add_ground(random, 0.5);
            self.waypoints.reverse();
        }
        let (turn, mirror) = (Rotation3::new(Enu::z() * random.angle()), random.sign());
        for waypoint in &mut self.waypoints {
            waypoint.position.y *= mirror;
            waypoint.position = turn * waypoint.position;
        }
        self.waypoints
    }

    /// Starts the route on the ground, with a vertical climb or a ramp along its first leg.
    fn add_ground(&mut self, random: &mut Random, idle_share: f64) {
        let longest_idle_s = if random.chance(0.12) { 240.0 } else { 12.0 };
        let wait_s = (idle_share * random.scale(0.5, longest_idle_s)).max(0.3);
        let first = self.waypoints[0].position;
        let mut ground = Waypoint { position: first.xy().push(0.0), wait_s };
        if !self.can_hover() {
            let course = (self.waypoints[1].position - first).xy().try_normalize(1e-9);
            ground.position -=
                course.unwrap_or_else(Spot::x).push(0.0) * first.z * random.scale(4.0, 9.0);
        } else if random.chance(0.25) {
            // It leaves as soon as it is clear of the ground, and climbs on its way.
            self.waypoints[0].position.z = first.z.min(random.between(3.0, 12.0));
        } else {
            self.waypoints[0].wait_s += random.scale(0.3, 5.0);
        }
        self.waypoints.insert(0, ground);
    }
}
