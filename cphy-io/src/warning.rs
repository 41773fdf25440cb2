use std::mem::discriminant;

use serde::Serialize;

use crate::{Error, Excerpt, RowFault};

/// Something that a reader left out or put right. Each kind is counted, not listed case by case.
///
/// `flight` is an index into [`FlightLog::flights`](crate::FlightLog::flights); messages count
/// flights from 1.
#[derive(Debug, Clone, PartialEq, Serialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Warning {
    /// Rows, or points of a GPX track, were left out.
    #[error("dropped {count} row(s), the first at line {line}: {fault}")]
    DroppedRows {
        /// How many have this kind of fault.
        count: usize,
        /// The line of the first, from 1.
        line: u64,
        /// What is wrong with it.
        fault: RowFault,
    },
    /// Bytes that formed no sound record were skipped.
    #[error("skipped {bytes} damaged byte(s) in {count} place(s), the first at byte {offset}")]
    Damage {
        /// How many separate places.
        count: usize,
        /// How many bytes in all.
        bytes: u64,
        /// Where the first starts.
        offset: u64,
    },
    /// The file ends in the middle of a record.
    #[error("the file is truncated: the record at byte {offset} is incomplete")]
    Truncated {
        /// Where that record starts.
        offset: u64,
    },
    /// The logger could not keep up, and said so.
    #[error("the logger dropped data {count} time(s), for {total_s:.3} s in all")]
    Dropouts {
        /// How often.
        count: usize,
        /// Seconds lost.
        total_s: f64,
    },
    /// Positions were left out because the vehicle had no fix or flagged them invalid.
    #[error("dropped {count} position(s) that had no fix or were flagged invalid")]
    InvalidPositions {
        /// How many.
        count: usize,
    },
    /// The trajectory has gaps, across which nothing is interpolated.
    #[error("flight {}: {count} gap(s), the longest of {longest_s:.1} s", flight + 1)]
    Gaps {
        /// The flight.
        flight: usize,
        /// How many.
        count: usize,
        /// The longest, in seconds.
        longest_s: f64,
    },
    /// Samples had the time of an earlier one, which was kept.
    #[error("flight {}: dropped {count} sample(s) with a repeated time", flight + 1)]
    RepeatedTimes {
        /// The flight.
        flight: usize,
        /// How many were dropped.
        count: usize,
    },
    /// Samples were out of order, and were sorted.
    #[error("flight {}: sorted {count} sample(s) that were out of order", flight + 1)]
    OutOfOrder {
        /// The flight.
        flight: usize,
        /// How often the time stepped back.
        count: usize,
    },
    /// Single samples had a time far from that of both neighbours.
    #[error("dropped {count} sample(s) whose time is far from that of their neighbours")]
    StrayTimes {
        /// How many.
        count: usize,
    },
    /// The clock started again, and so did a new flight.
    #[error("the clock restarts {count} time(s); each restart begins a new flight")]
    ClockRestarts {
        /// How often.
        count: usize,
    },
    /// The date can be read in two ways, so the start is unknown. Durations are not affected.
    #[error("the date {text} is ambiguous, so the start is unknown; set date_order")]
    AmbiguousDate {
        /// The date.
        text: Excerpt,
    },
    /// No frame turns the file's x, y, z into its latitudes and longitudes.
    #[error("flight {}: x and y are not east and north of any place that fits its latitude and longitude", flight + 1)]
    NotGeoreferenced {
        /// The flight.
        flight: usize,
    },
    /// Zones have hours that start or end with the daylight, and are taken to last all day.
    #[error(
        "{count} zone(s) apply from or until sunrise, sunset or twilight, and are taken to apply all day"
    )]
    DaylightSchedules {
        /// How many.
        count: usize,
    },
    /// Points, lines and features with no geometry enclose nothing, and were left out.
    #[error("left out {count} feature(s) or part(s) that enclose no area")]
    NotAreas {
        /// How many.
        count: usize,
    },
    /// The vehicle stayed on the ground.
    #[error("flight {}: no flight in it, the vehicle stayed on the ground", flight + 1)]
    NoFlight {
        /// The flight.
        flight: usize,
    },
    /// The vehicle never knew where it was.
    #[error("flight {}: no valid horizontal position, so only its height is given", flight + 1)]
    NoPosition {
        /// The flight.
        flight: usize,
    },
}

/// Counts dropped rows by kind of fault, and keeps the first of each.
#[derive(Default)]
pub(crate) struct Dropped(Vec<(usize, u64, RowFault)>);

impl Dropped {
    pub fn add(&mut self, line: u64, fault: RowFault) {
        self.add_many(1, line, fault);
    }

    /// Adds `rows` rows, of which the first is at `line`.
    pub fn add_many(&mut self, rows: usize, line: u64, fault: RowFault) {
        match self.0.iter_mut().find(|(_, _, seen)| discriminant(seen) == discriminant(&fault)) {
            Some((count, ..)) => *count += rows,
            None => self.0.push((rows, line, fault)),
        }
    }

    /// The warnings, if `kept` rows are enough to go on with.
    ///
    /// A receiver may lack a position for most of a log. But when most rows are garbled, the file
    /// is being misunderstood, and the rest cannot be trusted either.
    pub fn into_warnings(self, kept: usize) -> Result<Vec<Warning>, Error> {
        let count: usize = self.0.iter().map(|(count, ..)| count).sum();
        let garbled = |fault: &_| !matches!(fault, RowFault::Missing { .. } | RowFault::NoFix);
        let fatal = self.0.iter().filter(|(n, _, fault)| kept == 0 || garbled(fault) && *n > kept);
        if let Some((_, line, fault)) = fatal.min_by_key(|(n, ..)| std::cmp::Reverse(n)).cloned() {
            return Err(Error::BadRows { line, fault, count, total: count + kept });
        }
        let warning = |(count, line, fault)| Warning::DroppedRows { count, line, fault };
        Ok(self.0.into_iter().map(warning).collect())
    }
}
