//! MAVLink telemetry logs. Each vehicle in one becomes a flight.

mod frame;

use std::collections::BTreeMap;

use frame::*;

use crate::autopilot::{self, Autopilot};
use crate::binary::Kind::{F32, I8, I16, I32, U8, U16};
use crate::binary::Loss;
use crate::recording::{Datum, Recording};
use crate::source::Source;
use crate::{Channel, Error, Vehicle, Warning};

pub(crate) fn read(mut source: Source) -> Result<(Vec<Recording>, Vec<Warning>), Error> {
    let mut senders: BTreeMap<(u8, u8), Sender> = BTreeMap::new();
    let mut loss = Loss::default();
    loop {
        let at = source.offset();
        let window = source.peek(512)?;
        if window.is_empty() {
            break;
        }
        let (may_start, in_step) = (frame::may_start(window), !loss.is_open(at));
        let frame = may_start.then(|| Frame::parse(window)).flatten();
        let used = match frame.map(|frame| (frame.verify(), frame)) {
            Some((Some(true), frame)) => {
                if autopilot::is_time(frame.time_s) {
                    senders.entry(frame.sender).or_default().add(&frame)?;
                }
                frame.length
            }
            Some((None, frame)) if frame::may_start(&window[frame.length..]) => frame.length,
            None if may_start && in_step => {
                loss.truncated_at = Some(at);
                break;
            }
            _ => {
                loss.skip(at, 1);
                1
            }
        };
        source.consume(used);
    }

    // Gimbals, companion computers and ground stations send heartbeats and positions too.
    let any_vehicle = senders.values().any(|sender| sender.is_vehicle == Some(true));
    senders.retain(|_, sender| sender.is_vehicle.unwrap_or(!any_vehicle));
    let mut warnings = Vec::new();
    let recordings = senders.into_iter().filter_map(|((system, _), mut sender)| {
        sender.vehicle.recording.name = Some(system.to_string());
        sender.vehicle.finish(Datum::Takeoff, &mut warnings)
    });
    let recordings = recordings.collect();
    autopilot::conclude(recordings, warnings, &loss)
}

#[derive(Default)]
struct Sender {
    vehicle: Autopilot,
    /// `None` until its first heartbeat.
    is_vehicle: Option<bool>,
}

impl Sender {
    fn add(&mut self, frame: &Frame) -> Result<(), Error> {
        const NO_AUTOPILOT: u8 = 8;
        const ARMED: u8 = 0x80;
        // MAVLink 2 leaves out the zeros at the end of a payload.
        let (mut bytes, time_s) = ([0; 64], frame.time_s);
        let sent = frame.payload.len().min(bytes.len());
        bytes[..sent].copy_from_slice(&frame.payload[..sent]);
        let floats = |at: usize| [at, at + 4, at + 8].map(|at| F32.read(&bytes, at));
        let place = |at: usize, height_at: usize| {
            let whole = |at| I32.read(&bytes, at);
            [whole(at) / 1e7, whole(at + 4) / 1e7, whole(height_at) / 1e3]
        };
        let vehicle = &mut self.vehicle;
        match frame.id {
            HEARTBEAT => {
                let declared = Vehicle::from_mav_type(bytes[4].into());
                let is_vehicle = bytes[5] != NO_AUTOPILOT && (declared.is_some() || bytes[4] == 0);
                *self.is_vehicle.get_or_insert(false) |= is_vehicle;
                if is_vehicle {
                    vehicle.recording.vehicle = declared.or(vehicle.recording.vehicle);
                    vehicle.armed(time_s, bytes[6] & ARMED != 0);
                    vehicle.calendar(time_s, time_s);
                }
            }
            SYS_STATUS => {
                let volts =
                    Some(U16.read(&bytes, 14)).filter(|&mv| mv < 65_535.0).unwrap_or(0.0) / 1e3;
                let (amperes, charge) = (I16.read(&bytes, 16) / 100.0, I8.read(&bytes, 30) / 100.0);
                vehicle.battery(time_s, [volts, amperes, charge, f64::NAN]);
            }
            BATTERY_STATUS if bytes[32] == 0 => {
                vehicle.record(Channel::BatteryTemperature, time_s, I16.read(&bytes, 8) / 100.0);
            }
            GPS_RAW_INT => vehicle.gps(time_s, place(8, 16), U8.read(&bytes, 28)),
            ATTITUDE => vehicle.attitude(time_s, floats(4)),
            LOCAL_POSITION_NED => vehicle.unplaced_local(time_s, floats(4), true),
            // The altitude jumps when home is first set, so the height above home is used.
            GLOBAL_POSITION_INT => {
                let [latitude, longitude, height] = place(4, 16);
                vehicle.global(time_s, [latitude, longitude, height]);
                vehicle.height(time_s, height);
                if latitude != 0.0 {
                    vehicle.recording.ground_altitude_m = Some(I32.read(&bytes, 12) / 1e3 - height);
                }
            }
            VFR_HUD => vehicle.record(Channel::Throttle, time_s, U16.read(&bytes, 18) / 100.0),
            EXTENDED_SYS_STATE if bytes[1] != 0 => vehicle.landed(time_s, bytes[1] == 1),
            _ => {}
        }
        vehicle.count_record()
    }
}
