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
/// Flights in a file.
pub const MAX_FLIGHTS: usize = 100_000;

/// Refuses a `count` of `what` above `limit`.
#[inline]
pub(crate) fn check(what: &'static str, count: usize, limit: usize) -> Result<(), Error> {
    if count > limit { Err(Error::TooLarge { what, limit: limit as u64 }) } else { Ok(()) }
}
