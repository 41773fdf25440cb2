//! Accepted reports, and the fixed order in which they are used.

use cphy_core::{Measurement, Report, Sample};
use serde::{Deserialize, Serialize};

use super::settings::Rules;
use crate::Error;
use crate::assignment::sort_key;
use crate::error::{check_count, check_within};

/// Reports are grouped into frames this long. A sensor's reports in one frame are assigned
/// together, so that those stamped one by one still compete. Each keeps its own time.
const FRAME_S: f64 = 0.125;
const MAX_IDENTITY_BYTES: usize = 256;

/// The number of the frame that holds `time_s`.
pub(super) fn frame_of(time_s: f64) -> i64 {
    (time_s / FRAME_S).floor() as i64
}

pub(super) fn check_time(time_s: f64) -> Result<f64, Error> {
    check_within("time_s", time_s, -Sample::MAX_TIME_S..=Sample::MAX_TIME_S, "within ±1e10")
}

/// A checked report.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) time_s: f64,
    /// An index into the settings' sensors.
    pub(super) sensor: usize,
    pub(super) measurement: Measurement,
    pub(super) identity: Option<Box<str>>,
}

impl Entry {
    #[inline]
    pub(super) fn new(report: &Report, rules: &Rules) -> Result<Self, Error> {
        let sensor = rules.settings.sensors.iter().position(|sensor| sensor.name == report.sensor);
        let sensor = sensor.ok_or_else(|| Error::UnknownSensor { name: report.sensor.clone() })?;
        // Feeds write an unknown name as an empty one, which must not join unrelated targets.
        let identity = report.identity.as_deref().filter(|name| !name.is_empty()).map(Box::from);
        let entry =
            Self { time_s: report.time_s, sensor, measurement: report.measurement, identity };
        entry.check(rules)?;
        Ok(entry)
    }

    #[inline]
    pub(super) fn check(&self, rules: &Rules) -> Result<(), Error> {
        Self::check_origin(self.time_s, self.sensor, rules)?;
        let identity_bytes = self.identity.as_deref().map_or(0, str::len);
        check_count("bytes in an identity", identity_bytes, MAX_IDENTITY_BYTES)?;
        rules.devices[self.sensor]
            .check(&rules.settings.sensors[self.sensor].name, &self.measurement)
    }

    #[inline]
    pub(super) fn check_origin(time_s: f64, sensor: usize, rules: &Rules) -> Result<(), Error> {
        check_time(time_s)?;
        if sensor < rules.devices.len() {
            Ok(())
        } else {
            Err(Error::UnknownSensor { name: format!("number {sensor}") })
        }
    }

    /// The measurement, as a key to sort by.
    fn numbers(&self) -> [u64; 6] {
        const ABSENT: f64 = f64::INFINITY;
        let numbers = match self.measurement {
            Measurement::Position { position, deviations_m } => {
                let [east, north, up] = deviations_m.unwrap_or([ABSENT; 3]);
                [position.x, position.y, position.z, east, north, up]
            }
            Measurement::Radar { range_m, bearing_rad, elevation_rad, range_rate_m_s } => {
                [bearing_rad, elevation_rad, range_m, range_rate_m_s.unwrap_or(ABSENT), 0.0, 0.0]
            }
            Measurement::Direction { bearing_rad, elevation_rad } => {
                [bearing_rad, elevation_rad.unwrap_or(ABSENT), 0.0, 0.0, 0.0, 0.0]
            }
        };
        numbers.map(f64::to_bits)
    }
}

/// Calls `use_scan` with each scan of one frame: reports from one sensor, at most one of each
/// target. Neither the scans nor their order depend on the order of `frame`. Copies are left out.
pub(super) fn for_each_scan(frame: &[Entry], rules: &Rules, mut use_scan: impl FnMut(&[&Entry])) {
    // Most comparisons end at the short key, without a look at the entry.
    let keyed = frame.iter().map(|entry| {
        let brief = match &entry.identity {
            Some(name) => {
                name.bytes().fold(0_u64, |sum, byte| sum.rotate_left(7) ^ u64::from(byte))
            }
            None => entry.numbers()[0],
        };
        ((entry.sensor as u128) << 64 | u128::from(brief), entry)
    });
    fn whole(entry: &Entry) -> impl Ord {
        (&entry.identity, sort_key(entry.time_s), entry.numbers())
    }
    let mut sorted: Vec<(u128, &Entry)> = keyed.collect();
    sorted.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| whole(a.1).cmp(&whole(b.1))));
    sorted.dedup_by(|a, b| a.0 == b.0 && whole(a.1) == whole(b.1));

    // A sensor can see a target again after half a period, and an identity can come twice.
    let start_s = frame.first().map_or(0.0, |entry| frame_of(entry.time_s) as f64 * FRAME_S);
    let mut previous: Option<&Entry> = None;
    let mut repeats = 0_u32;
    let mut labelled = Vec::with_capacity(sorted.len());
    for (_, entry) in sorted {
        let again = |last: &Entry| last.sensor == entry.sensor && last.identity == entry.identity;
        repeats =
            if entry.identity.is_some() && previous.is_some_and(again) { repeats + 1 } else { 0 };
        previous = Some(entry);
        let half_period_s = rules.devices[entry.sensor].period_s / 2.0;
        let slot_s = f64::from(((entry.time_s - start_s) / half_period_s) as u32) * half_period_s;
        labelled.push(((sort_key(slot_s), entry.sensor, repeats), entry));
    }
    labelled.sort_by_key(|&(label, _)| label);
    for scan in labelled.chunk_by(|a, b| a.0 == b.0) {
        use_scan(&scan.iter().map(|&(_, entry)| entry).collect::<Vec<_>>());
    }
}
