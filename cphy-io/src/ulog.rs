//! PX4 ULog: which topics make a flight, under the names that firmware versions gave their fields.

mod fields;
mod scan;
mod schema;

use cphy_core::{LocalFrame, wrap_angle};
pub use fields::UlogFields;

use crate::autopilot::{self, Autopilot};
use crate::binary::{Aliases, Selection};
use crate::recording::{Datum, Recording, place};
use crate::source::Source;
use crate::{Channel, Error, Warning};

#[derive(Clone, Copy)]
enum Role {
    Local,
    Global,
    Gps,
    /// The receiver's own topic, which counts only in a log without the merged one.
    RawGps,
    Attitude,
    Thrust,
    Stick,
    Battery,
    Armed,
    Status,
    Landed,
}

#[rustfmt::skip]
const GPS: &[Aliases] = &[
    &[("latitude_deg", 1.0), ("lat", 1e-7)], &[("longitude_deg", 1.0), ("lon", 1e-7)],
    &[("altitude_msl_m", 1.0), ("alt", 1e-3)], &[("fix_type", 1.0)], &[("time_utc_usec", 1e-6)],
];

#[rustfmt::skip]
const TOPICS: &[(&str, Role, &[Aliases])] = &[
    ("vehicle_local_position", Role::Local, &[
        &[("x", 1.0)], &[("y", 1.0)], &[("z", 1.0)], &[("xy_valid", 1.0)], &[("z_valid", 1.0)],
        &[("xy_global", 1.0)], &[("ref_lat", 1.0)], &[("ref_lon", 1.0)], &[("ref_alt", 1.0)],
    ]),
    ("vehicle_global_position", Role::Global, &[
        &[("lat", 1.0)], &[("lon", 1.0)], &[("alt", 1.0)], &[("lat_lon_valid", 1.0)],
    ]),
    ("vehicle_gps_position", Role::Gps, GPS),
    ("sensor_gps", Role::RawGps, GPS),
    ("vehicle_attitude", Role::Attitude, &[
        &[("q[0]", 1.0)], &[("q[1]", 1.0)], &[("q[2]", 1.0)], &[("q[3]", 1.0)],
    ]),
    ("vehicle_attitude_setpoint", Role::Thrust, &[
        &[("thrust_body[0]", 1.0), ("thrust", 1.0)], &[("thrust_body[2]", 1.0)],
    ]),
    ("manual_control_setpoint", Role::Stick, &[&[("z", 1.0)], &[("throttle", 0.5)], &[("valid", 1.0)]]),
    ("battery_status", Role::Battery, &[
        &[("voltage_v", 1.0)], &[("current_a", 1.0)], &[("remaining", 1.0)], &[("temperature", 1.0)],
    ]),
    ("actuator_armed", Role::Armed, &[&[("armed", 1.0)]]),
    ("vehicle_status", Role::Status, &[&[("arming_state", 1.0)]]),
    ("vehicle_land_detected", Role::Landed, &[&[("landed", 1.0)]]),
];

pub(crate) fn read(source: Source) -> Result<(Vec<Recording>, Vec<Warning>), Error> {
    let mut reader = Reader::default();
    let notes = scan::scan(source, &mut reader)?;
    let mut vehicle = reader.vehicle;
    vehicle.recording.vehicle = notes.vehicle;
    let mut warnings = Vec::from_iter(notes.dropouts());
    let recording = vehicle.finish(Datum::SeaLevel, &mut warnings);
    autopilot::conclude(Vec::from_iter(recording), warnings, &notes.loss)
}

#[derive(Default)]
struct Reader {
    vehicle: Autopilot,
    has_merged_gps: bool,
}

impl scan::Visitor for Reader {
    type Plan = (Role, Selection);

    fn wants(&self, name: &str) -> bool {
        TOPICS.iter().any(|topic| topic.0 == name)
    }

    fn subscribe(&mut self, name: &str, topic: &schema::Topic) -> Option<Self::Plan> {
        const TIME: Aliases = &[("timestamp", 1e-6)];
        let &(_, role, wanted) = TOPICS.iter().find(|topic| topic.0 == name)?;
        self.has_merged_gps |= matches!(role, Role::Gps);
        let wanted = [TIME].into_iter().chain(wanted.iter().copied());
        Some((role, Selection::new(wanted, |name| topic.field(name))))
    }

    #[inline]
    fn sample(&mut self, (role, selection): &Self::Plan, record: &[u8]) -> Result<(), Error> {
        let [time_s, values @ ..] = selection.read(record);
        if !autopilot::is_time(time_s) {
            return Ok(());
        }
        let vehicle = &mut self.vehicle;
        match (role, values) {
            (
                Role::Local,
                [x, y, z, xy_valid, z_valid, is_global, latitude, longitude, altitude],
            ) => {
                let valid = xy_valid != 0.0 && z_valid != 0.0;
                vehicle.local(time_s, [x, y, z], valid);
                vehicle.height(time_s, if z_valid == 0.0 { f64::NAN } else { -z });
                if valid && is_global != 0.0 && vehicle.recording.frame.is_none() {
                    vehicle.recording.frame =
                        place(latitude, longitude, altitude).map(LocalFrame::new);
                }
            }
            (Role::Global, [latitude, longitude, altitude, valid, ..]) => {
                vehicle.global(
                    time_s,
                    [latitude, longitude, if valid == 0.0 { f64::NAN } else { altitude }],
                );
            }
            (Role::RawGps, _) if self.has_merged_gps => {}
            (Role::Gps | Role::RawGps, [latitude, longitude, altitude, fix, unix_s, ..]) => {
                vehicle.gps(time_s, [latitude, longitude, altitude], fix);
                vehicle.calendar(time_s, if fix >= 2.0 { unix_s } else { 0.0 });
            }
            (Role::Attitude, [w, x, y, z, ..]) => {
                if let Some(angles) = roll_pitch_yaw([w, x, y, z]) {
                    vehicle.attitude(time_s, angles);
                }
            }
            // Aeroplanes push forward and multirotors up. `max` passes over an absent one.
            (Role::Thrust, [forward, down, ..]) => {
                vehicle.record(Channel::Throttle, time_s, forward.abs().max(down.abs()));
            }
            // `z` ran from 0 to 1. Its successor `throttle` runs from -1 to 1.
            (Role::Stick, [z, half_throttle, valid, ..]) if valid != 0.0 => {
                let stick = if z.is_nan() { half_throttle + 0.5 } else { z };
                vehicle.record(Channel::ThrottleStick, time_s, stick.clamp(0.0, 1.0));
            }
            (Role::Battery, [volts, amperes, charge, celsius, ..]) => {
                vehicle.battery(time_s, [volts, amperes, charge, celsius]);
            }
            (Role::Armed, [armed, ..]) if !armed.is_nan() => vehicle.armed(time_s, armed != 0.0),
            (Role::Status, [state, ..]) if !state.is_nan() => vehicle.armed(time_s, state == 2.0),
            (Role::Landed, [landed, ..]) if !landed.is_nan() => {
                vehicle.landed(time_s, landed != 0.0)
            }
            _ => {}
        }
        vehicle.count_record()
    }
}

/// The aircraft angles of a quaternion, unless it is far too short to be one of unit length.
#[inline]
fn roll_pitch_yaw([w, x, y, z]: [f64; 4]) -> Option<[f64; 3]> {
    let square = w * w + x * x + y * y + z * z;
    // Half the sum and half the difference of roll and yaw. One stays sound with the nose straight up.
    let (sum, difference) = ((x + z).atan2(w - y), (x - z).atan2(w + y));
    let pitch = (2.0 * (w * y - x * z) / square).clamp(-1.0, 1.0).asin();
    let [roll, yaw] = [sum + difference, sum - difference].map(wrap_angle);
    (square > 0.25 && square.is_finite()).then_some([roll, pitch, yaw])
}

#[cfg(test)]
mod tests {
    use cphy_core::nalgebra::UnitQuaternion;

    #[test]
    fn attitude_angles_come_back_from_their_quaternion() {
        for angles @ [roll, pitch, yaw] in [[0.1, -0.2, 3.0], [-2.9, 1.5, -0.4], [2.0, 0.7, 2.5]] {
            let q = UnitQuaternion::from_euler_angles(roll, pitch, yaw);
            for length in [1.0, -0.9] {
                let found = super::roll_pitch_yaw([q.w, q.i, q.j, q.k].map(|part| length * part));
                approx::assert_abs_diff_eq!(found.unwrap()[..], angles[..], epsilon = 1e-12);
            }
        }
        assert_eq!(super::roll_pitch_yaw([0.0; 4]), None);
    }
}
