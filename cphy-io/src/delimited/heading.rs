//! Column names, and the units written with them.

use std::f64::consts::PI;

use super::number::{self, Cell};
use crate::LengthUnit;

/// A unit, as its size in SI units where it has one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    Length(f64),
    Time(f64),
    Angle(f64),
    Voltage(f64),
    Current(f64),
    Percent,
    Celsius,
    Fahrenheit,
    /// Something in brackets that is none of these.
    Unknown,
}

impl Unit {
    fn from_word(word: &str) -> Option<Self> {
        Some(match word {
            "m" | "metre" | "metres" | "meter" | "meters" => Self::Length(1.0),
            "ft" | "feet" | "foot" => Self::Length(LengthUnit::Feet.metres()),
            "km" => Self::Length(1e3),
            "cm" => Self::Length(1e-2),
            "mm" => Self::Length(1e-3),
            "s" | "sec" | "secs" | "second" | "seconds" => Self::Time(1.0),
            "ms" | "msec" | "millis" | "millisecond" | "milliseconds" => Self::Time(1e-3),
            "us" | "µs" | "μs" | "usec" | "microsecond" | "microseconds" => Self::Time(1e-6),
            "ns" | "nsec" | "nanosecond" | "nanoseconds" => Self::Time(1e-9),
            "min" | "minutes" => Self::Time(60.0),
            "h" | "hours" => Self::Time(3600.0),
            "deg" | "degree" | "degrees" | "°" => Self::Angle(PI / 180.0),
            "rad" | "radian" | "radians" => Self::Angle(1.0),
            "v" | "volts" => Self::Voltage(1.0),
            "mv" => Self::Voltage(1e-3),
            "a" | "amps" => Self::Current(1.0),
            "ma" => Self::Current(1e-3),
            "%" | "percent" | "pct" => Self::Percent,
            "c" | "°c" | "celsius" => Self::Celsius,
            "f" | "°f" | "fahrenheit" => Self::Fahrenheit,
            _ => return None,
        })
    }

    /// The unit that a cell in a row of units names.
    pub(super) fn of_cell(cell: &[u8]) -> Option<Self> {
        match &words(&String::from_utf8_lossy(cell))[..] {
            [word] => Self::from_word(word),
            _ => None,
        }
    }
}

/// A cell of the header.
#[derive(Debug, Clone)]
pub(crate) struct Heading {
    /// As written.
    pub text: String,
    /// The name's letters and digits in lower case, without its unit: `Alt_MSL (ft)` is `altmsl`.
    pub key: String,
    pub unit: Option<Unit>,
    /// Whether a remark in brackets calls this a local time.
    pub is_local: bool,
}

impl Heading {
    pub fn new(cell: &[u8]) -> Self {
        let text = String::from_utf8_lossy(cell).trim().to_owned();
        let (name, remark) = text.split_once(['(', '[', '（']).unwrap_or((&text, ""));
        let mut name = words(name);
        let suffix = name.last().filter(|_| name.len() > 1).and_then(|word| Unit::from_word(word));
        name.truncate(name.len() - usize::from(suffix.is_some()));
        let remark = remark.to_owned();
        let mut heading = Self { text, key: name.concat(), unit: suffix, is_local: false };
        heading.add_unit(remark.as_bytes());
        heading
    }

    /// Takes in a remark such as `ft MSL`, from brackets or from the row below.
    pub(super) fn add_unit(&mut self, remark: &[u8]) {
        let remark = String::from_utf8_lossy(remark).to_lowercase();
        if remark.contains(':') {
            // A pattern such as hh:mm:ss.
            return;
        }
        for word in words(&remark) {
            match word.as_str() {
                "local" => self.is_local = true,
                "msl" | "amsl" | "asl" | "agl" => self.key += &word,
                "utc" | "gmt" | "unix" | "epoch" | "wgs84" | "east" | "north" | "up" | "enu" => {}
                _ if self.unit.is_some_and(|unit| unit != Unit::Unknown) => {}
                word => self.unit = Unit::from_word(word).or(Some(Unit::Unknown)),
            }
        }
    }

    /// Whether this could be the name of a column, as a blank or a number could not.
    pub fn is_name(&self) -> bool {
        number::parse(self.text.as_bytes(), None) == Cell::Text
    }
}

/// The words of `text` in lower case, split at punctuation and where a capital follows a small
/// letter.
fn words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_small = false;
    for c in text.chars() {
        let in_word = c.is_alphanumeric() || matches!(c, '%' | '°');
        let splits = !in_word || after_small && c.is_uppercase();
        if splits && words.last().is_some_and(|word| !word.is_empty()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| in_word) {
            word.extend(c.to_lowercase());
        }
        after_small = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}
