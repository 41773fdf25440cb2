use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::recording::{elapsed_s, split_off};

/// A quantity that a log may record beside the position.
///
/// Attitude is in the usual aircraft convention: yaw, then pitch, then roll, from north-east-down
/// to forward-right-down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Channel {
    /// Radians, positive with the right side down.
    Roll,
    /// Radians, positive with the nose up.
    Pitch,
    /// Radians clockwise from north, from -π to π.
    Yaw,
    /// The thrust that the autopilot asks for, from 0 to 1.
    Throttle,
    /// The pilot's throttle stick, from 0 (fully down) to 1 (fully up).
    ThrottleStick,
    /// Volts across the first battery.
    BatteryVoltage,
    /// Amperes drawn from it.
    BatteryCurrent,
    /// Its charge, from 0 to 1.
    BatteryRemaining,
    /// Its temperature in degrees Celsius.
    BatteryTemperature,
    /// Metres above mean sea level, from the first receiver while it has a 3D fix.
    GpsAltitude,
}

impl Channel {
    /// Every channel.
    pub const ALL: &[Self] = &[
        Self::Roll,
        Self::Pitch,
        Self::Yaw,
        Self::Throttle,
        Self::ThrottleStick,
        Self::BatteryVoltage,
        Self::BatteryCurrent,
        Self::BatteryRemaining,
        Self::BatteryTemperature,
        Self::GpsAltitude,
    ];

    /// Whether `value` can be a measurement, as opposed to a marker for "unknown".
    #[inline]
    pub(crate) fn admits(self, value: f64) -> bool {
        let range = match self {
            Self::Roll | Self::Pitch | Self::Yaw => -7.0..=7.0,
            Self::Throttle | Self::ThrottleStick | Self::BatteryRemaining => 0.0..=1.0,
            Self::BatteryVoltage => 0.001..=2000.0,
            Self::BatteryCurrent => -2000.0..=2000.0,
            Self::BatteryTemperature => -100.0..=300.0,
            Self::GpsAltitude => -1e4..=1e5,
        };
        range.contains(&value)
    }

    /// Whether zero from start to end means that there is no sensor. An idle throttle is real.
    pub(crate) fn zero_is_unknown(self) -> bool {
        !matches!(self, Self::Throttle | Self::ThrottleStick | Self::Roll | Self::Pitch | Self::Yaw)
    }
}

/// Finite values of one quantity, in strictly increasing time. Unknown values are left out.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Signal {
    times_s: Vec<f64>,
    values: Vec<f64>,
}

impl Signal {
    /// Adds a value at any time. Users see a signal only once it is [`sorted`](Self::sorted).
    #[inline]
    pub(crate) fn push(&mut self, time_s: f64, value: f64) {
        self.times_s.push(time_s);
        self.values.push(value);
    }

    pub(crate) fn reserve(&mut self, count: usize) {
        self.times_s.reserve_exact(count);
        self.values.reserve_exact(count);
    }

    /// Takes away all but the first `kept` values.
    pub(crate) fn split_off(&mut self, kept: usize) -> Self {
        Self {
            times_s: split_off(&mut self.times_s, kept),
            values: split_off(&mut self.values, kept),
        }
    }

    /// The signal in order, with its times counted from `start_s`.
    pub(crate) fn counted_from(mut self, start_s: f64) -> Self {
        self.times_s.iter_mut().for_each(|time_s| *time_s = elapsed_s(start_s, *time_s));
        self.sorted()
    }

    /// The signal in order, with the first value at each time.
    pub(crate) fn sorted(self) -> Self {
        if self.times_s.windows(2).fold(true, |rising, pair| rising & (pair[0] < pair[1])) {
            return self;
        }
        let mut pairs: Vec<(f64, f64)> = self.times_s.into_iter().zip(self.values).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        pairs.dedup_by_key(|pair| pair.0);
        let (times_s, values) = pairs.into_iter().unzip();
        Self { times_s, values }
    }

    /// The time of each value, in seconds.
    pub fn times_s(&self) -> &[f64] {
        &self.times_s
    }

    /// The values, in the unit of their [`Channel`] or as they were logged.
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}

/// What a log records beside the position, on the clock of the flight's trajectory. Values from
/// before the first position have negative times.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Channels(pub(crate) BTreeMap<Channel, Signal>);

impl Channels {
    /// The values of `channel`, or `None` if the log has none. A signal is never empty.
    pub fn get(&self, channel: Channel) -> Option<&Signal> {
        self.0.get(&channel)
    }

    /// The channels that the log has.
    pub fn iter(&self) -> impl Iterator<Item = (Channel, &Signal)> {
        self.0.iter().map(|(&channel, signal)| (channel, signal))
    }
}
