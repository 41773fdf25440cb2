use serde::{Deserialize, Serialize};

use crate::{Enu, Error};

/// A position at a time.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// Seconds on the caller's clock.
    pub time_s: f64,
    /// Metres east, north and up.
    pub position: Enu,
}

impl Sample {
    /// The largest coordinate, in metres: well beyond the earth, and far from overflowing.
    pub const MAX_COORDINATE_M: f64 = 1e9;
    /// The largest time, in seconds: 300 years, which leaves room for Unix time.
    pub const MAX_TIME_S: f64 = 1e10;

    /// A sample at `time_s`. It is checked when it joins a [`Trajectory`](crate::Trajectory).
    pub fn new(time_s: f64, position: impl Into<Enu>) -> Self {
        Self { time_s, position: position.into() }
    }

    /// Checks that this sample may come after `previous`.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] for NaN or a value past the limits above, and
    /// [`Error::TimeNotIncreasing`].
    #[inline]
    pub fn check_after(&self, previous: Option<&Self>) -> Result<(), Error> {
        let time_s = self.time_s;
        Error::check("time", time_s, time_s.abs() <= Self::MAX_TIME_S, "within ±1e10 s")?;
        for &metres in &self.position {
            let near = metres.abs() <= Self::MAX_COORDINATE_M;
            Error::check("a coordinate", metres, near, "within ±1e9 m")?;
        }
        match previous {
            Some(previous) if time_s <= previous.time_s => {
                Err(Error::TimeNotIncreasing { time_s, previous_s: previous.time_s })
            }
            _ => Ok(()),
        }
    }

    /// The position at `time_s` on the straight line through this sample and `other`.
    pub(crate) fn towards(&self, other: &Self, time_s: f64) -> Enu {
        let fraction = (time_s - self.time_s) / (other.time_s - self.time_s);
        self.position.lerp(&other.position, fraction)
    }
}
