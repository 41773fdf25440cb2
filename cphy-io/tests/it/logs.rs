//! Writes the same small flight in each format: second `n` is `n` metres up.

use cphy_core::Enu;

pub const SECONDS: u32 = 40;
const LATITUDE_E7: i32 = 470_000_000;
const LONGITUDE_E7: i32 = 80_000_000;

pub fn expected_position(second: f64) -> Enu {
    Enu::new(0.0, 0.0, second)
}

pub fn ulog_message(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u16).to_le_bytes()[..], &[kind], &body].concat()
}

/// A ULog whose topics get the ids 0, 1, ... in order.
pub fn ulog_start(topics: &[&str]) -> Vec<u8> {
    let mut log = b"ULog\x01\x12\x35\x01\0\0\0\0\0\0\0\0".to_vec();
    log.extend(ulog_message(b'B', &[&[0; 40]]));
    log.extend(topics.iter().flat_map(|topic| ulog_message(b'F', &[topic.as_bytes()])));
    log.extend(ulog_message(b'P', &[b"\x10int32_t MAV_TYPE", &13i32.to_le_bytes()]));
    for (id, topic) in topics.iter().enumerate() {
        log.extend(ulog_message(
            b'A',
            &[&[0, id as u8, 0], topic.split(':').next().unwrap().as_bytes()],
        ));
    }
    log
}

pub fn ulog_sample(id: u8, second: u32, floats: &[f32]) -> Vec<u8> {
    let floats: Vec<u8> = floats.iter().flat_map(|value| value.to_le_bytes()).collect();
    ulog_message(b'D', &[&[id, 0], &(1_000_000 * u64::from(second + 1)).to_le_bytes(), &floats])
}

pub const LOCAL: &str = "vehicle_local_position:uint64_t timestamp;float x;float y;float z;float xy_valid;uint8_t[4] _padding0;";

pub fn ulog() -> Vec<u8> {
    let samples = (0..SECONDS).flat_map(|n| ulog_sample(0, n, &[0.0, 0.0, -(n as f32), 1.0]));
    ulog_start(&[LOCAL]).into_iter().chain(samples).collect()
}

pub fn dataflash() -> Vec<u8> {
    let text = |text: &str, width: usize| format!("{text:\0<width$}").into_bytes();
    let format = |id: u8, length: u8, name, codes, columns| {
        [vec![0xa3, 0x95, 0x80, id, length], text(name, 4), text(codes, 16), text(columns, 64)]
            .concat()
    };
    let mut log = [
        format(0x80, 89, "FMT", "BBnNZ", "Type,Length,Name,Format,Columns"),
        format(1, 23, "POS", "QLLf", "TimeUS,Lat,Lng,Alt"),
        format(2, 67, "MSG", "Z", "Message"),
        [vec![0xa3, 0x95, 2], text("Frame: HEXA/X", 64)].concat(),
    ]
    .concat();
    for n in 0..SECONDS {
        log.extend([0xa3, 0x95, 1]);
        log.extend((1_000_000 * u64::from(n + 1)).to_le_bytes());
        log.extend(
            [
                LATITUDE_E7.to_le_bytes(),
                LONGITUDE_E7.to_le_bytes(),
                (400.0 + n as f32).to_le_bytes(),
            ]
            .concat(),
        );
    }
    log
}

/// A MAVLink 2 frame, with the checksum worked out bit by bit.
fn tlog_frame(second: u32, sender: [u8; 2], [id, extra]: [u8; 2], payload: &[u8]) -> Vec<u8> {
    let body =
        [&[payload.len() as u8, 0, 0, 0, sender[0], sender[1], id, 0, 0][..], payload].concat();
    let checksum = body.iter().chain([&extra]).fold(0xffff_u16, |crc, &byte| {
        (0..8).fold(crc ^ u16::from(byte), |crc, _| (crc >> 1) ^ (0x8408 * (crc & 1)))
    });
    let time_us = 1_000_000 * (1_700_000_000 + u64::from(second));
    [&time_us.to_be_bytes()[..], &[0xfd], &body, &checksum.to_le_bytes()].concat()
}

/// It has a gimbal, and a ground station that sends a position of its own.
pub fn tlog(armed: bool) -> Vec<u8> {
    let second = |n: u32| {
        let heartbeat = |sender, kind, autopilot| {
            tlog_frame(n, sender, [0, 50], &[0, 0, 0, 0, kind, autopilot, u8::from(armed) << 7])
        };
        let position = |sender, up_mm: i32| {
            let fields = [0, LATITUDE_E7, LONGITUDE_E7, 400_000 + up_mm, up_mm];
            tlog_frame(n, sender, [33, 104], &fields.map(i32::to_le_bytes).concat())
        };
        let others =
            [heartbeat([1, 154], 26, 8), heartbeat([255, 190], 6, 3), position([255, 190], 7)];
        [others.concat(), heartbeat([1, 1], 13, 3), position([1, 1], 1000 * n as i32)].concat()
    };
    (0..SECONDS).flat_map(second).collect()
}

pub fn gpx() -> Vec<u8> {
    let point = |n| {
        format!(
            "<trkpt lat=\"47\" lon=\"8\"><ele>{}</ele><time>2024-01-31T12:00:{n:02}Z</time></trkpt>\n",
            400 + n
        )
    };
    let points: String = (0..SECONDS).map(point).collect();
    format!("<gpx><trk><name>A &amp; B</name><trkseg>\n{points}</trkseg></trk></gpx>").into_bytes()
}
