//! The columns that hold telemetry, and the scales that exporters give them.

use std::f64::consts::{PI, TAU};

use crate::Channel;
use crate::delimited::{Heading, Unit};

const DEGREES: Scale = Scale::Fixed(PI / 180.0, 0.0);

/// How to read a column whose header names no unit.
#[derive(Debug, Clone, Copy)]
enum Scale {
    /// A factor, then an offset.
    Fixed(f64, f64),
    /// Degrees if some value is too large for radians. Otherwise there is no telling.
    Angle,
    /// 0 to 1, -1 to 1, or per cent of either.
    Fraction,
    /// A DJI stick: 364 to 1684, or signed up to this value.
    Stick(f64),
}

/// The most trusted name for each channel comes first.
const COLUMNS: &[(&str, Channel, Scale)] = &[
    ("osdroll", Channel::Roll, DEGREES),
    ("roll", Channel::Roll, Scale::Angle),
    ("osdpitch", Channel::Pitch, DEGREES),
    ("pitch", Channel::Pitch, Scale::Angle),
    ("osdyaw", Channel::Yaw, DEGREES),
    ("compassheading", Channel::Yaw, DEGREES),
    ("yaw", Channel::Yaw, Scale::Angle),
    ("throttle", Channel::Throttle, Scale::Fraction),
    ("rcthrottle", Channel::ThrottleStick, Scale::Stick(660.0)),
    ("currentvoltage", Channel::BatteryVoltage, Scale::Fixed(1e-3, 0.0)),
    ("centerbatterycurrentpv", Channel::BatteryVoltage, Scale::Fixed(1.0, 0.0)),
    ("batteryvoltage", Channel::BatteryVoltage, Scale::Fixed(1.0, 0.0)),
    ("voltage", Channel::BatteryVoltage, Scale::Fixed(1.0, 0.0)),
    ("currentcurrent", Channel::BatteryCurrent, Scale::Fixed(-1e-3, 0.0)),
    ("centerbatterycurrent", Channel::BatteryCurrent, Scale::Fixed(1.0, 0.0)),
    ("batterycurrent", Channel::BatteryCurrent, Scale::Fixed(1.0, 0.0)),
    ("current", Channel::BatteryCurrent, Scale::Fixed(1.0, 0.0)),
    ("remainpower", Channel::BatteryRemaining, Scale::Fixed(0.01, 0.0)),
    ("remainpowerpercent", Channel::BatteryRemaining, Scale::Fixed(0.01, 0.0)),
    ("centerbatteryrelativecapacity", Channel::BatteryRemaining, Scale::Fixed(0.01, 0.0)),
    ("batterychargelevel", Channel::BatteryRemaining, Scale::Fixed(0.01, 0.0)),
    ("batteryremaining", Channel::BatteryRemaining, Scale::Fraction),
    ("battery", Channel::BatteryRemaining, Scale::Fraction),
    ("centerbatterytemperature", Channel::BatteryTemperature, Scale::Fixed(1.0, 0.0)),
    ("batterytemperature", Channel::BatteryTemperature, Scale::Fixed(1.0, 0.0)),
    ("gpsaltitude", Channel::GpsAltitude, Scale::Fixed(1.0, 0.0)),
    ("gpsalt", Channel::GpsAltitude, Scale::Fixed(1.0, 0.0)),
    ("altitudeabovesealevel", Channel::GpsAltitude, Scale::Fixed(1.0, 0.0)),
];

pub(super) struct ChannelColumn {
    pub channel: Channel,
    pub column: usize,
    unit: Option<Unit>,
    fallback: Scale,
}

pub(super) fn find(headings: &[Heading]) -> Vec<ChannelColumn> {
    let is_flight_record = headings.iter().any(|heading| heading.key == "osdlatitude");
    let mut found: Vec<ChannelColumn> = Vec::new();
    for &(key, channel, fallback) in COLUMNS {
        let column = headings.iter().position(|heading| heading.key == key);
        if let Some(column) = column.filter(|_| found.iter().all(|old| old.channel != channel)) {
            let fallback = match fallback {
                Scale::Stick(_) if is_flight_record => Scale::Stick(10_000.0),
                other => other,
            };
            found.push(ChannelColumn { channel, column, unit: headings[column].unit, fallback });
        }
    }
    found
}

impl ChannelColumn {
    /// The factor and offset that put `values` into the channel's unit, if they can be told.
    pub fn scale(&self, values: &[f64]) -> Option<(f64, f64)> {
        use Channel::*;
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for &value in values {
            // Plain comparisons pass over NaN, and are faster than `min` and `max`.
            low = if value < low { value } else { low };
            high = if value > high { value } else { high };
        }
        let peak = high.max(-low);
        // Zero throughout is "unknown", and must not become 0 °F or a centred stick.
        let is_stick_percent = self.channel == ThrottleStick && self.unit == Some(Unit::Percent);
        if peak <= 0.0 && self.channel != Throttle && !is_stick_percent {
            return None;
        }
        let fraction = |full: f64| {
            let is_signed = low < -0.05 * full || self.channel == ThrottleStick;
            if is_signed && self.channel != BatteryRemaining {
                (0.5 / full, 0.5)
            } else {
                (1.0 / full, 0.0)
            }
        };
        Some(match (self.channel, self.unit, self.fallback) {
            (Roll | Pitch | Yaw, Some(Unit::Angle(factor)), _)
            | (BatteryVoltage, Some(Unit::Voltage(factor)), _)
            | (BatteryCurrent, Some(Unit::Current(factor)), _)
            | (GpsAltitude, Some(Unit::Length(factor)), _) => (factor, 0.0),
            (Throttle | ThrottleStick | BatteryRemaining, Some(Unit::Percent), _) => {
                fraction(100.0)
            }
            // 32 °F throughout is an exporter's conversion of an unknown 0 °C.
            (BatteryTemperature, Some(Unit::Fahrenheit), _) if (low, high) == (32.0, 32.0) => None?,
            (BatteryTemperature, Some(Unit::Fahrenheit), _) => (5.0 / 9.0, -160.0 / 9.0),
            (BatteryTemperature, Some(Unit::Celsius), _) => (1.0, 0.0),
            (_, Some(_), _) => None?,
            // Litchi gives tenths of a kelvin.
            (BatteryTemperature, None, _) if high > 2000.0 => (0.1, -273.15),
            (_, None, Scale::Fixed(factor, offset)) => (factor, offset),
            (_, None, Scale::Angle) => (peak > TAU).then_some((PI / 180.0, 0.0))?,
            (_, None, Scale::Fraction) => fraction(if peak > 1.0 { 100.0 } else { 1.0 }),
            (_, None, Scale::Stick(_)) if low >= 0.0 && is_centred_on_1024(values) => {
                (1.0 / 1320.0, -364.0 / 1320.0)
            }
            (_, None, Scale::Stick(full)) => fraction(full),
        })
    }
}

fn is_centred_on_1024(values: &[f64]) -> bool {
    2 * values.iter().filter(|value| (364.0..=1684.0).contains(*value)).count() > values.len()
}
