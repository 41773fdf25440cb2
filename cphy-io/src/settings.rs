use serde::{Deserialize, Serialize};

/// What a text file does not say about itself. The defaults work it out from the content, and
/// refuse to guess where that is not possible. Binary logs need no settings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadSettings {
    /// Columns whose names are not recognised.
    pub columns: Columns,
    /// The unit of x, y, z and height. By default, that in the header, or else metres.
    pub length_unit: Option<LengthUnit>,
    /// The unit of a numeric time. By default, that in the header, or else seconds; Unix times
    /// in smaller units and spreadsheet dates are known by their size.
    pub time_unit: Option<TimeUnit>,
    /// How to read `01/02/03`. By default, the only order that fits the file.
    pub date_order: Option<DateOrder>,
    /// How to read `1,234`. By default, as the file's other numbers show.
    pub decimal_mark: Option<DecimalMark>,
    /// The height, in metres, of a track that has none. By default such a track is refused.
    pub assumed_height_m: Option<f64>,
}

/// The header of the column that holds each quantity, in any letter case, with or without its
/// unit. Quantities left as `None` are looked for under their usual names.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Columns {
    /// A number, or a date and time.
    pub time: Option<String>,
    /// Distance east.
    pub x: Option<String>,
    /// Distance north.
    pub y: Option<String>,
    /// Distance up.
    pub z: Option<String>,
    /// Latitude on WGS84.
    pub latitude: Option<String>,
    /// Longitude on WGS84.
    pub longitude: Option<String>,
    /// The height that goes with latitude and longitude.
    pub height: Option<String>,
    /// What tells the tracks of one file apart.
    pub track: Option<String>,
}

/// A unit of length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LengthUnit {
    /// Metres.
    Metres,
    /// International feet of 0.3048 m.
    Feet,
}

impl LengthUnit {
    pub(crate) const fn metres(self) -> f64 {
        match self {
            Self::Metres => 1.0,
            Self::Feet => 0.3048,
        }
    }
}

/// A unit of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TimeUnit {
    /// Seconds.
    Seconds,
    /// Thousandths of a second.
    Milliseconds,
    /// Millionths of a second.
    Microseconds,
    /// Billionths of a second.
    Nanoseconds,
}

impl TimeUnit {
    pub(crate) fn seconds(self) -> f64 {
        match self {
            Self::Seconds => 1.0,
            Self::Milliseconds => 1e-3,
            Self::Microseconds => 1e-6,
            Self::Nanoseconds => 1e-9,
        }
    }
}

/// The order of the three numbers of a date.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// Year, month, day.
    YearFirst,
    /// Day, month, year.
    DayFirst,
    /// Month, day, year.
    MonthFirst,
}

/// What stands between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}
