//! The most that a reader accepts. Past a limit it stops with [`Error::TooLarge`].

use crate::Error;

/// Bytes in a flight log or table.
pub const MAX_LOG_BYTES: u64 = 8 << 30;
/// Bytes in a CSV row.
pub const MAX_ROW_BYTES: usize = 1 << 20;
/// Columns in a CSV file.
pub const MAX_COLUMNS: usize = 4096;
/// Rows in a CSV file, and samples of any one quantity in a log.
pub const MAX_SAMPLES: usize = 20_000_000;
/// Cells in a [`Table`](crate::Table).
pub const MAX_CELLS: usize = 500_000_000;
/// Flights in a file.
pub const MAX_FLIGHTS: usize = 100_000;
/// Fields in one ULog topic, with arrays and nested types spelt out.
pub const MAX_TOPIC_FIELDS: usize = 1 << 16;
/// Fields in all the topics of a ULog together.
pub const MAX_LOG_FIELDS: usize = 1 << 20;
/// Bytes in the way to a nested ULog field, such as `current.`.
pub const MAX_NAME_BYTES: usize = 256;
/// Levels of nesting in ULog types and GPX elements.
pub const MAX_DEPTH: usize = 32;
/// Bytes in a GPX tag or text.
pub const MAX_ELEMENT_BYTES: usize = 1 << 20;
/// Bytes in a file of zones. Its JSON may nest 128 deep.
pub const MAX_ZONE_BYTES: u64 = 128 << 20;
/// JSON values in a file of zones. A corner takes three.
pub const MAX_ZONE_VALUES: usize = 24_000_000;
/// Zones in a file.
pub const MAX_ZONES: usize = 100_000;

/// Refuses a `count` of `what` above `limit`.
#[inline]
pub(crate) fn check(what: &'static str, count: usize, limit: usize) -> Result<(), Error> {
    if count > limit { Err(Error::TooLarge { what, limit: limit as u64 }) } else { Ok(()) }
}
