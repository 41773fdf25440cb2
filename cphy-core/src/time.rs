use serde::{Deserialize, Serialize};

use crate::Error;

const NANOS_PER_SECOND: f64 = 1e9;

/// An instant in UTC, to the nanosecond, between the years 1678 and 2262.
///
/// Algorithms work in `f64` seconds on a clock of the caller's choice. A timestamp ties such a
/// clock to the calendar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The instant `nanoseconds` after 1970-01-01T00:00:00Z, not counting leap seconds.
    pub const fn from_unix_nanos(nanoseconds: i64) -> Self {
        Self(nanoseconds)
    }

    /// The instant `seconds` after 1970-01-01T00:00:00Z, not counting leap seconds.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if that is NaN or outside the years 1678 to 2262.
    pub fn from_unix_seconds(seconds: f64) -> Result<Self, Error> {
        Self(0).plus_seconds(seconds)
    }

    /// Nanoseconds since 1970-01-01T00:00:00Z.
    pub const fn unix_nanos(self) -> i64 {
        self.0
    }

    /// Seconds since 1970-01-01T00:00:00Z, good to about a microsecond.
    pub fn unix_seconds(self) -> f64 {
        self.seconds_since(Self(0))
    }

    /// Seconds from `earlier` to this instant; negative if `earlier` is later.
    pub fn seconds_since(self, earlier: Self) -> f64 {
        let seconds = self.0.abs_diff(earlier.0) as f64 / NANOS_PER_SECOND;
        if self < earlier { -seconds } else { seconds }
    }

    /// The instant `seconds` later.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if that is NaN or outside the years 1678 to 2262.
    pub fn plus_seconds(self, seconds: f64) -> Result<Self, Error> {
        // Whole seconds and the fraction are scaled apart, so that neither is rounded.
        let nanos = (seconds.trunc() as i128)
            .saturating_mul(NANOS_PER_SECOND as i128)
            .saturating_add((seconds.fract() * NANOS_PER_SECOND).round() as i128)
            .saturating_add(self.0.into());
        let fits = i64::try_from(nanos).is_ok();
        Error::check("time", seconds, fits, "within the years 1678 to 2262")?;
        Ok(Self(nanos as i64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differences_keep_nanoseconds_at_todays_dates() {
        let start = Timestamp::from_unix_seconds(1_700_000_000.25).unwrap();
        assert_eq!(start.unix_nanos(), 1_700_000_000_250_000_000);
        assert_eq!(start.plus_seconds(1e-9).unwrap().seconds_since(start), 1e-9);
    }

    #[test]
    fn impossible_times_are_refused() {
        for seconds in [f64::NAN, f64::INFINITY, 1e10, -1e300] {
            assert!(Timestamp::from_unix_seconds(seconds).is_err(), "{seconds}");
        }
    }
}
