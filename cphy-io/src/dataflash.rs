//! ArduPilot DataFlash logs.

mod format;

use format::{FMT_LENGTH, FMT_TYPE, HEADER, RecordFormat};

use crate::autopilot::{self, Autopilot};
use crate::binary::{Aliases, Loss, Selection};
use crate::recording::{Datum, Recording};
use crate::source::Source;
use crate::{Channel, Error, Vehicle, Warning};

const MARKER: [u8; 2] = [0xa3, 0x95];
const DEGREE: f64 = std::f64::consts::PI / 180.0;

#[derive(Clone, Copy)]
enum Role {
    Global,
    Gps,
    Local,
    FilterStatus,
    Attitude,
    Throttle,
    Battery,
    Event,
    Arming,
    Message,
    Parameter,
}

const TIME: Aliases = &[("TimeUS", 1e-6), ("T", 1e-3), ("TimeMS", 1e-3)];
const INSTANCE: Aliases = &[("I", 1.0), ("C", 1.0), ("Inst", 1.0), ("Instance", 1.0)];

#[rustfmt::skip]
const RECORDS: &[(&[&str], Role, &[Aliases])] = &[
    (&["POS"], Role::Global, &[&[("Lat", 1.0)], &[("Lng", 1.0)], &[("Alt", 1.0)]]),
    (&["GPS"], Role::Gps, &[
        &[("Lat", 1.0)], &[("Lng", 1.0)], &[("Alt", 1.0)], &[("Status", 1.0)],
        &[("GWk", 1.0), ("Week", 1.0)], &[("GMS", 1e-3), ("TimeMS", 1e-3)],
    ]),
    (&["XKF1", "NKF1", "EKF1"], Role::Local, &[&[("PN", 1.0)], &[("PE", 1.0)], &[("PD", 1.0)]]),
    (&["XKF4", "NKF4", "EKF4"], Role::FilterStatus, &[&[("SS", 1.0)]]),
    (&["ATT"], Role::Attitude, &[&[("Roll", DEGREE)], &[("Pitch", DEGREE)], &[("Yaw", DEGREE)]]),
    (&["CTUN"], Role::Throttle, &[&[("ThO", 1.0), ("ThrOut", 1.0)], &[("NavRoll", 1.0)], &[("ThrOut", 1e-3)]]),
    (&["BAT", "CURR"], Role::Battery, &[
        &[("Volt", 1.0)], &[("Curr", 1.0)], &[("RemPct", 0.01)], &[("Temp", 1.0)],
    ]),
    (&["EV"], Role::Event, &[&[("Id", 1.0)]]),
    (&["ARM", "STAT"], Role::Arming, &[&[("ArmState", 1.0), ("Armed", 1.0)], &[("isFlying", 1.0)]]),
    (&["MSG"], Role::Message, &[]),
    (&["PARM"], Role::Parameter, &[&[("Value", 1.0)]]),
];

struct Plan {
    role: Role,
    selection: Selection,
    text_offset: usize,
    /// Old firmware logs the battery in hundredths, as plain integers.
    in_hundredths: bool,
}

pub(crate) fn read(mut source: Source) -> Result<(Vec<Recording>, Vec<Warning>), Error> {
    let mut lengths = [0; 256];
    lengths[usize::from(FMT_TYPE)] = FMT_LENGTH;
    let mut plans: Vec<Option<Plan>> = (0..256).map(|_| None).collect();
    let (mut reader, mut loss) = (Reader::default(), Loss::default());
    loop {
        let at = source.offset();
        let window = source.peek(512)?;
        let length = match window {
            [] => break,
            [0xa3, 0x95, id, ..] => lengths[usize::from(*id)],
            [0xa3] | [0xa3, 0x95] => HEADER,
            _ => 0,
        };
        let Some((record, after)) = window.split_at_checked(length) else {
            loss.truncated_at = Some(at);
            break;
        };
        // Records have no checksum. One that runs into damage may hold some of it.
        let runs_on = after.iter().zip(MARKER).all(|(&byte, marker)| byte == marker);
        let used = match record {
            [_, _, FMT_TYPE, body @ ..] => {
                if let Some(format) = RecordFormat::parse(body) {
                    lengths[usize::from(format.id)] = format.length;
                    plans[usize::from(format.id)] = plan(&format);
                }
                length
            }
            [_, _, id, body @ ..] if runs_on => {
                if let Some(plan) = &plans[usize::from(*id)] {
                    reader.add(plan, body)?;
                }
                length
            }
            _ => {
                let skipped =
                    1 + memchr::memchr(MARKER[0], &window[1..]).unwrap_or(window.len() - 1);
                loss.skip(at, skipped);
                skipped
            }
        };
        source.consume(used);
    }
    let mut warnings = Vec::new();
    let recording = reader.finish(&mut warnings);
    autopilot::conclude(Vec::from_iter(recording), warnings, &loss)
}

fn plan(format: &RecordFormat) -> Option<Plan> {
    let is_named = |names: &[&str]| names.iter().any(|name| name.as_bytes() == format.name);
    let &(_, role, wanted) = RECORDS.iter().find(|record| is_named(record.0))?;
    let wanted = [TIME, INSTANCE].into_iter().chain(wanted.iter().copied());
    Some(Plan {
        role,
        selection: Selection::new(wanted, |column| format.field(column)),
        text_offset: format.locate("Message").or(format.locate("Name")).map_or(0, |text| text.0),
        in_hundredths: matches!(format.locate("Volt"), Some((_, b'h' | b'H'))),
    })
}

#[derive(Default)]
struct Reader {
    vehicle: Autopilot,
    /// Old firmware gives events no time. They take that of the record before.
    time_s: f64,
    filter_has_position: bool,
    /// Planes say all the time whether they fly. Copters mark only the changes, as events.
    reports_status: bool,
    saw_arming: bool,
    saw_takeoff: bool,
    firmware: Option<Vehicle>,
    announced_frame: Option<Vehicle>,
    frame_class: Option<Vehicle>,
    is_quadplane: bool,
}

impl Reader {
    fn add(&mut self, plan: &Plan, body: &[u8]) -> Result<(), Error> {
        let [time_s, instance, values @ ..] = plan.selection.read(body);
        let text = || format::text(body.get(plan.text_offset..).unwrap_or_default());
        match plan.role {
            Role::Message => self.message(text()),
            Role::Parameter => self.parameter(text(), values[0]),
            _ if instance > 0.0 => {}
            _ => {
                self.time_s = if time_s.is_nan() { self.time_s } else { time_s };
                if autopilot::is_time(self.time_s) {
                    self.sample(plan, self.time_s, values);
                }
            }
        }
        self.vehicle.count_record()
    }

    fn sample(&mut self, plan: &Plan, time_s: f64, values: [f64; 8]) {
        let vehicle = &mut self.vehicle;
        match (plan.role, values) {
            (Role::Global, [latitude, longitude, altitude, ..]) => {
                vehicle.global(time_s, [latitude, longitude, altitude]);
            }
            (Role::Gps, [latitude, longitude, altitude, fix, week, week_s, ..]) => {
                vehicle.gps(time_s, [latitude, longitude, altitude], fix);
                vehicle
                    .calendar(time_s, if fix >= 2.0 { gps_to_unix_s(week, week_s) } else { 0.0 });
            }
            (Role::Local, [north, east, down, ..]) => {
                vehicle.unplaced_local(time_s, [north, east, down], self.filter_has_position);
                vehicle.height(time_s, -down);
            }
            (Role::FilterStatus, [flags, ..]) => {
                const RELATIVE_POSITION: u32 = 1 << 3;
                self.filter_has_position = flags as u32 & RELATIVE_POSITION != 0;
            }
            (Role::Attitude, [roll, pitch, yaw, ..]) => {
                vehicle.attitude(time_s, [roll, pitch, yaw])
            }
            // Planes log per cent. Copters logged thousandths, and now log a fraction.
            (Role::Throttle, [logged, plane_only, thousandths, ..]) => {
                let copter = if thousandths.is_nan() { logged } else { thousandths };
                let throttle = if plane_only.is_nan() { copter } else { logged / 100.0 };
                vehicle.record(Channel::Throttle, time_s, throttle);
            }
            (Role::Battery, [volts, amperes, charge, celsius, ..]) => {
                let scale = if plan.in_hundredths { 0.01 } else { 1.0 };
                vehicle.battery(time_s, [volts * scale, amperes * scale, charge, celsius]);
            }
            (Role::Event, [id, ..]) => match id as u8 {
                10 => {
                    self.saw_arming = true;
                    vehicle.armed(time_s, true);
                }
                11 => vehicle.armed(time_s, false),
                18 => vehicle.landed(time_s, true),
                // Only an armed vehicle takes off, though its arming may precede the log.
                28 => {
                    self.saw_takeoff = true;
                    vehicle.armed(time_s, true);
                    vehicle.landed(time_s, false);
                }
                _ => {}
            },
            (Role::Arming, [armed, flying, ..]) if !armed.is_nan() => {
                if !flying.is_nan() {
                    self.reports_status = true;
                    vehicle.landed(time_s, flying == 0.0);
                }
                vehicle.armed(time_s, armed != 0.0);
            }
            _ => {}
        }
    }

    fn message(&mut self, text: &[u8]) {
        const FIRMWARE: &[(&str, Vehicle)] = &[
            ("ArduCopter", Vehicle::Multirotor),
            ("APM:Copter", Vehicle::Multirotor),
            ("ArduPlane", Vehicle::FixedWing),
            ("APM:Plane", Vehicle::FixedWing),
            ("ArduRover", Vehicle::Rover),
            ("APM:Rover", Vehicle::Rover),
            ("ArduSub", Vehicle::Submarine),
            ("Blimp", Vehicle::Airship),
        ];
        let firmware = FIRMWARE.iter().find(|(name, _)| text.starts_with(name.as_bytes()));
        self.firmware = self.firmware.or(firmware.map(|&(_, vehicle)| vehicle));
        let frame = text.strip_prefix(b"Frame:").and_then(Vehicle::from_label);
        self.announced_frame = self.announced_frame.or(frame);
    }

    fn parameter(&mut self, name: &[u8], value: f64) {
        self.is_quadplane |= name == b"Q_ENABLE" && value > 0.0;
        if name == b"FRAME_CLASS" {
            self.frame_class = match value as u8 {
                1 => Some(Vehicle::Quadrotor),
                2 | 5 => Some(Vehicle::Hexarotor),
                3 | 4 => Some(Vehicle::Octorotor),
                6 | 11 | 13 => Some(Vehicle::Helicopter),
                7 => Some(Vehicle::Tricopter),
                _ => None,
            };
        }
    }

    fn finish(mut self, warnings: &mut Vec<Warning>) -> Option<Recording> {
        let recording = &mut self.vehicle.recording;
        recording.vehicle = match self.firmware {
            _ if self.is_quadplane => Some(Vehicle::Vtol),
            Some(Vehicle::Multirotor) | None => {
                self.announced_frame.or(self.frame_class).or(self.firmware)
            }
            other => other,
        };
        // A log may begin in the air. The throttle then tells whether the motors ever ran.
        if !self.reports_status && recording.notes.airborne.iter().all(|state| !state.1) {
            recording.began_airborne = recording.notes.throttle_was_open();
        }
        if self.firmware == Some(Vehicle::Multirotor) && self.saw_arming && !self.saw_takeoff {
            self.vehicle.ground();
        }
        self.vehicle.finish(Datum::SeaLevel, warnings)
    }
}

fn gps_to_unix_s(week: f64, week_s: f64) -> f64 {
    const GPS_EPOCH_S: f64 = 315_964_800.0;
    /// GPS time was 15 s ahead in 2009, and gained a second at each of these Unix times.
    const LEAPS_S: [f64; 3] = [1_341_100_800.0, 1_435_708_800.0, 1_483_228_800.0];
    let gps_s = GPS_EPOCH_S + week * 604_800.0 + week_s;
    gps_s - 15.0 - LEAPS_S.iter().filter(|&&leap_s| gps_s >= leap_s).count() as f64
}
