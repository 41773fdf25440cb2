//! A point mass that follows waypoints within an airframe's limits.

use cphy_core::nalgebra::Vector2;
use cphy_core::{Enu, Sample, Trajectory, wrap_angle};
use serde::{Deserialize, Serialize};

use super::route::{Waypoint, towards};
use crate::random::Random;

const STEP_S: f64 = 0.25;
/// A flight ends here at the latest, as its battery would make it.
const LONGEST_FLIGHT_S: f64 = 2400.0;

/// How an aircraft flies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Airframe {
    /// It can stop, and slows for corners.
    Multirotor,
    /// It keeps its airspeed and banks through corners. A simulated one hovers only to deliver.
    FixedWing,
}

pub(super) struct Aircraft {
    pub airframe: Airframe,
    pub cruise_m_s: f64,
    pub climb_m_s: f64,
    acceleration_m_s2: f64,
    /// The share of its speed that a multirotor carries through a right angle.
    cornering: f64,
    /// The part of the wind that shows in the ground speed.
    wind_m_s: Vector2<f64>,
    gusts_m_s: f64,
    /// How much the speed wanders, as under a pilot's hand.
    unsteadiness: f64,
}

struct Flight<'a> {
    aircraft: &'a Aircraft,
    random: &'a mut Random,
    samples: Vec<Sample>,
    position: Enu,
    velocity: Enu,
    gust: Enu,
    pace: f64,
}

impl Aircraft {
    pub fn draw(airframe: Airframe, random: &mut Random) -> Self {
        let (cruise_m_s, acceleration_m_s2, wind_share) = match airframe {
            Airframe::Multirotor => (random.scale(2.0, 22.0), random.scale(1.2, 6.0), 0.12),
            Airframe::FixedWing => (random.scale(12.0, 65.0), random.scale(3.0, 10.0), 0.3),
        };
        let wind_m_s = cruise_m_s * wind_share * random.between(0.0, 1.0).powi(2);
        let real = Self {
            airframe,
            cruise_m_s,
            climb_m_s: random.scale(1.0, 5.0).max(0.1 * cruise_m_s),
            acceleration_m_s2,
            cornering: random.between(-0.3, 0.9).max(0.0),
            wind_m_s: towards(random.angle()) * wind_m_s,
            gusts_m_s: random.scale(0.01, 0.5),
            unsteadiness: if random.chance(0.25) { random.between(0.03, 0.25) } else { 0.0 },
        };
        if airframe == Airframe::FixedWing || random.chance(0.88) {
            return real;
        }
        // A planned route or a simple simulator's log turns at once and feels no wind.
        let (wind_m_s, gusts_m_s, unsteadiness) = (Vector2::zeros(), 0.0, 0.0);
        Self {
            acceleration_m_s2: 8.0 * cruise_m_s,
            cornering: 1.0,
            wind_m_s,
            gusts_m_s,
            unsteadiness,
            ..real
        }
    }

    pub fn turn_radius_m(&self) -> f64 {
        self.cruise_m_s.powi(2) / self.acceleration_m_s2
    }

    pub fn fly(&self, route: &[Waypoint], random: &mut Random) -> Trajectory {
        let position = route[0].position;
        let is_moving = route[0].wait_s == 0.0 && position.z > 0.0;
        let course = (route[1].position - position).try_normalize(1e-9).unwrap_or_default();
        let mut flight = Flight {
            aircraft: self,
            samples: vec![Sample::new(0.0, position)],
            position,
            velocity: if is_moving { course * self.cruise_m_s } else { Enu::zeros() },
            gust: Enu::zeros(),
            pace: random.normal(),
            random,
        };
        flight.wait(&route[0]);
        for (index, leg) in route.windows(2).enumerate() {
            flight.follow(leg[0].position, &leg[1], route.get(index + 2));
            flight.wait(&leg[1]);
        }
        Trajectory::new(flight.samples).expect("the steps are finite and in order")
    }
}

impl Flight<'_> {
    fn follow(&mut self, from: Enu, to: &Waypoint, next: Option<&Waypoint>) {
        let Aircraft { cruise_m_s, climb_m_s, acceleration_m_s2, cornering, .. } = *self.aircraft;
        let Some(course) = (to.position - from).try_normalize(1e-6) else { return };
        let length_m = (to.position - from).norm();
        let turn = next.map_or(0.0, |next| course.angle(&(next.position - to.position)));
        let is_winged = self.aircraft.airframe == Airframe::FixedWing && course.z.abs() < 0.7;
        let end_speed = match (to.wait_s > 0.0, is_winged) {
            (true, _) => 0.0,
            (false, true) => cruise_m_s,
            (false, false) => {
                cruise_m_s * (1.0 - (1.0 - cornering) * (turn / 1.5).powi(2)).max(0.0)
            }
        };
        let lead = (turn / 2.0).tan().min(1.0) * end_speed.powi(2) / acceleration_m_s2;
        let lead_m = lead.min(0.45 * length_m).max(0.1);
        let top_speed = cruise_m_s.min(climb_m_s / course.z.abs());

        loop {
            let remaining_m = (to.position - self.position).dot(&course);
            if remaining_m < lead_m || self.is_over() {
                return;
            }
            let braking = (end_speed.powi(2) + acceleration_m_s2 * (remaining_m - lead_m)).sqrt();
            let pace = (self.aircraft.unsteadiness * self.pace).exp();
            let speed =
                (top_speed * pace + self.aircraft.wind_m_s.dot(&course.xy())).min(braking + 0.3);
            let banks = is_winged && self.velocity.xy().norm() > 0.4 * cruise_m_s;
            let ahead_m = if banks { self.aircraft.turn_radius_m() } else { 1.0 + 2.0 * speed };
            let aim = (to.position + course * (ahead_m - remaining_m) - self.position).normalize();
            if banks { self.bank(aim * speed) } else { self.tilt(aim * speed) }
        }
    }

    fn wait(&mut self, at: &Waypoint) {
        for _ in 0..(at.wait_s / STEP_S) as usize {
            if at.position.z > 0.0 {
                self.tilt((at.position - self.position).cap_magnitude(4.0) * 0.5);
            } else {
                self.velocity = Enu::zeros();
                self.record();
            }
        }
    }

    /// Accelerates straight towards the `wanted` velocity.
    fn tilt(&mut self, wanted: Enu) {
        self.velocity +=
            (wanted - self.velocity).cap_magnitude(self.aircraft.acceleration_m_s2 * STEP_S);
        self.advance();
    }

    /// Turns towards the `wanted` velocity without losing speed in the turn.
    fn bank(&mut self, wanted: Enu) {
        let limit = self.aircraft.acceleration_m_s2;
        let (speed, heading) = (self.velocity.xy().norm(), self.velocity.y.atan2(self.velocity.x));
        let error = wrap_angle(wanted.y.atan2(wanted.x) - heading);
        let heading = heading + error.clamp(-limit / speed, limit / speed) * STEP_S;
        let speed = speed + (wanted.xy().norm() - speed).clamp(-limit, limit) * STEP_S;
        let climb = self.velocity.z + (wanted.z - self.velocity.z) * STEP_S;
        self.velocity = (towards(heading) * speed).push(climb);
        self.advance();
    }

    fn advance(&mut self) {
        self.gust = self.gust.map(|old| self.random.drift(old, STEP_S / 3.0));
        self.pace = self.random.drift(self.pace, STEP_S / 12.0);
        self.position += (self.velocity + self.gust * self.aircraft.gusts_m_s) * STEP_S;
        self.record();
    }

    fn record(&mut self) {
        if !self.is_over() {
            self.samples.push(Sample::new(self.samples.len() as f64 * STEP_S, self.position));
        }
    }

    fn is_over(&self) -> bool {
        self.samples.len() as f64 * STEP_S > LONGEST_FLIGHT_S
    }
}
