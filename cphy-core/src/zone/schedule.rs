use serde::{Deserialize, Serialize};

use crate::{Error, Timestamp};

const DAY_S: u32 = 86_400;
const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// When a zone applies: during any of its periods, or always if it has none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    /// The periods.
    pub periods: Vec<ActivePeriod>,
}

/// A span of the calendar, ends included.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActivePeriod {
    /// Its first instant, if it has one.
    pub start: Option<Timestamp>,
    /// Its last instant, if it has one.
    pub end: Option<Timestamp>,
    /// The hours within it that count. If there are none, all do.
    pub daily: Vec<DailyPeriod>,
}

/// Hours that recur each week, ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct DailyPeriod {
    /// The days on which they start, from Monday to Sunday.
    pub weekdays: [bool; 7],
    /// Seconds from 00:00 UTC on such a day to their start, within a day before and two after.
    /// 01:00 at an offset of +02:00 is -3600.
    pub start_s: i32,
    /// Seconds that they last, at most a day. They may run past midnight.
    pub duration_s: u32,
}

impl Schedule {
    /// Whether the zone applies at `time`.
    pub fn is_active(&self, time: Timestamp) -> bool {
        self.is_active_between(time, time)
    }

    /// Whether the zone applies at any instant from `start` to `end`, both included.
    pub fn is_active_between(&self, start: Timestamp, end: Timestamp) -> bool {
        let overlaps = |period: &ActivePeriod| {
            let from = period.start.map_or(start, |own| own.max(start));
            let to = period.end.map_or(end, |own| own.min(end));
            let in_hours = || period.daily.iter().any(|hours| hours.overlaps(from, to));
            from <= to && (period.daily.is_empty() || in_hours())
        };
        start <= end && (self.periods.is_empty() || self.periods.iter().any(overlaps))
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        for period in &self.periods {
            if let Some(length_s) = period.start.zip(period.end).map(|(a, b)| b.seconds_since(a)) {
                Error::check(
                    "a period's length in seconds",
                    length_s,
                    length_s >= 0.0,
                    "zero or more",
                )?;
            }
            for &DailyPeriod { start_s, duration_s, .. } in &period.daily {
                let near = (-(DAY_S as i32)..=2 * DAY_S as i32).contains(&start_s);
                Error::check("a daily start", start_s.into(), near, "from -86400 to 172800 s")?;
                Error::check(
                    "a daily duration",
                    duration_s.into(),
                    duration_s <= DAY_S,
                    "at most a day",
                )?;
            }
        }
        Ok(())
    }
}

impl DailyPeriod {
    fn overlaps(&self, from: Timestamp, to: Timestamp) -> bool {
        /// 1970-01-01 was a Thursday.
        const FIRST_WEEKDAY: i128 = 3;
        // The last day whose hours start no later than `nanos`.
        let day = |nanos: i128| {
            (nanos - i128::from(self.start_s) * NANOS_PER_SECOND)
                .div_euclid(i128::from(DAY_S) * NANOS_PER_SECOND)
        };
        let first =
            day(i128::from(from.unix_nanos()) - i128::from(self.duration_s) * NANOS_PER_SECOND - 1)
                + 1;
        let mut days = (first..=day(to.unix_nanos().into())).take(7);
        days.any(|day| self.weekdays[(day + FIRST_WEEKDAY).rem_euclid(7) as usize])
    }
}
