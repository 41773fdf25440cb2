//! The three binary formats.

use std::fs::File;
use std::hint::black_box;
use std::io::Read;
use std::path::Path;

use cphy_bench_harness::Result;
use mavlink::dialects::common::MavMessage;
use mavlink::{MavlinkVersion, Message};
use px4_ulog::stream_parser::model::{FlattenedField, FlattenedFieldType};
use px4_ulog::stream_parser::{DataMessage, LogParser};

use crate::Track;

#[rustfmt::skip]
const ULOG_FIELDS: [(&str, &[&str]); 10] = [
    ("vehicle_local_position", &["timestamp", "x", "y", "z", "xy_valid", "z_valid"]),
    ("vehicle_gps_position", &["altitude_msl_m", "timestamp", "latitude_deg", "longitude_deg", "fix_type"]),
    ("vehicle_global_position", &["timestamp", "lat", "lon", "alt"]),
    ("vehicle_attitude", &["timestamp", "q[0]", "q[1]", "q[2]", "q[3]"]),
    ("vehicle_attitude_setpoint", &["timestamp", "thrust_body[0]", "thrust_body[2]"]),
    ("manual_control_setpoint", &["timestamp", "throttle"]),
    ("battery_status", &["timestamp", "voltage_v", "current_a", "remaining", "temperature"]),
    ("actuator_armed", &["timestamp", "armed"]),
    ("vehicle_status", &["timestamp", "arming_state"]),
    ("vehicle_land_detected", &["timestamp", "landed"]),
];

/// The streaming parser, with each subscription's fields looked up once.
pub fn ulog(path: &Path) -> Result<Track> {
    let mut plans: Vec<Option<Vec<(usize, FlattenedField)>>> = vec![None; 1024];
    let mut columns = vec![Vec::new(); 8 * ULOG_FIELDS.len()];
    let mut keep = |message: &DataMessage| {
        let plan = plans[usize::from(message.msg_id)].get_or_insert_with(|| ulog_plan(message));
        for (column, field) in plan {
            let bytes = &message.data[field.offset.into()..];
            let wide = || *bytes.first_chunk().expect("a whole record");
            let narrow = || *bytes.first_chunk().expect("a whole record");
            columns[*column].push(match field.field_type {
                FlattenedFieldType::UInt64 => u64::from_le_bytes(wide()) as f64 / 1e6,
                FlattenedFieldType::Double => f64::from_le_bytes(wide()),
                FlattenedFieldType::Float => f32::from_le_bytes(narrow()).into(),
                _ => bytes[0].into(),
            });
        }
    };
    let mut parser = LogParser::default();
    parser.set_data_message_callback(&mut keep);
    let (mut file, mut buffer) = (File::open(path)?, vec![0; 1 << 16]);
    while let count @ 1.. = file.read(&mut buffer)? {
        parser.consume_bytes(&buffer[..count]).expect("a sound log");
    }
    drop(parser);
    Ok((std::mem::take(&mut columns[0]), std::mem::take(&mut columns[8])))
}

fn ulog_plan(message: &DataMessage) -> Vec<(usize, FlattenedField)> {
    let format = message.flattened_format;
    let topic = ULOG_FIELDS.iter().position(|topic| topic.0 == format.message_name());
    let Some(topic) = topic.filter(|_| message.multi_id.value() == 0) else { return Vec::new() };
    let find = |name| format.field_iter().find(|field| field.flattened_field_name == name).cloned();
    let names = (8 * topic..).zip(ULOG_FIELDS[topic].1);
    names.filter_map(|(column, &name)| Some((column, find(name)?))).collect()
}

pub fn dataflash(path: &Path) -> Result<Track> {
    let (mut track, mut rest) = (Track::default(), Vec::new());
    for entry in ardupilot_binlog::File::open(path)?.entries()? {
        let entry = entry?;
        let wanted: &[&str] = match entry.name.as_str() {
            "POS" => {
                track.0.extend(entry.timestamp_usec.map(|time| time as f64 / 1e6));
                &["Lat", "Lng", "Alt"]
            }
            "GPS" if entry.get_f64("I") == Some(0.0) => {
                track.1.extend(entry.get_f64("Alt"));
                &["Lat", "Lng", "Status"]
            }
            "XKF1" => &["PN", "PE", "PD"],
            "ATT" => &["Roll", "Pitch", "Yaw"],
            "BAT" => &["Volt", "Curr", "RemPct", "Temp"],
            _ => &[],
        };
        rest.extend(wanted.iter().filter_map(|name| entry.get_f64(name)));
    }
    black_box(rest);
    Ok(track)
}

/// The crate's own reader would pass over the times between the frames, so the frames are cut out
/// here. Only the wanted ones are checked and decoded.
pub fn tlog(path: &Path) -> Result<Track> {
    const WANTED: [u32; 9] = [0, 1, 24, 30, 32, 33, 74, 147, 245];
    let (mut track, mut rest) = (Track::default(), Vec::<[f64; 4]>::new());
    let bytes = std::fs::read(path)?;
    let mut ahead = &bytes[..];
    while let Some((time, frame @ [marker, size, _, _, _, old_id, _, a, b, c, ..])) =
        ahead.split_first_chunk()
    {
        let (version, header, id) = match marker {
            0xfe => (MavlinkVersion::V1, 6, u32::from(*old_id)),
            _ => (MavlinkVersion::V2, 10, u32::from_le_bytes([*a, *b, *c, 0])),
        };
        let end = header + usize::from(*size);
        let Some(&[low, high, ref later @ ..]) = frame.get(end..) else { break };
        ahead = later;
        let checksum = || mavlink::calculate_crc(&frame[1..end], MavMessage::extra_crc(id));
        if !WANTED.contains(&id) || checksum() != u16::from_le_bytes([low, high]) {
            continue;
        }
        let time_s = u64::from_be_bytes(*time) as f64 / 1e6;
        let values: [f64; 3] = match MavMessage::parse(version, id, &frame[header..end]) {
            Ok(MavMessage::GLOBAL_POSITION_INT(at)) => {
                track.0.push(time_s);
                [at.lat, at.lon, at.relative_alt].map(f64::from)
            }
            Ok(MavMessage::GPS_RAW_INT(at)) => {
                track.1.push(f64::from(at.alt) / 1e3);
                [at.lat, at.lon, at.alt].map(f64::from)
            }
            Ok(MavMessage::LOCAL_POSITION_NED(at)) => [at.x, at.y, at.z].map(f64::from),
            Ok(MavMessage::ATTITUDE(at)) => [at.roll, at.pitch, at.yaw].map(f64::from),
            Ok(MavMessage::SYS_STATUS(at)) => {
                [at.voltage_battery.into(), at.current_battery.into(), at.battery_remaining.into()]
            }
            _ => continue,
        };
        rest.push([time_s, values[0], values[1], values[2]]);
    }
    black_box(rest);
    Ok(track)
}
