#![doc = include_str!("../README.md")]
// The readers share their helpers, so a build without some formats leaves a few unused.
#![cfg_attr(not(feature = "csv"), allow(dead_code))]

mod calendar;
#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "csv")]
mod delimited;
mod error;
mod flight;
pub mod limits;
mod ordering;
mod read;
mod recording;
mod settings;
mod source;
#[cfg(feature = "csv")]
mod table;
mod telemetry;
mod warning;

pub use error::{Error, Excerpt, RowFault};
pub use flight::{Flight, FlightLog, FlightSummary, LogSummary, NoTrack, Vehicle};
pub use read::{Format, read_flights, read_flights_from, read_flights_with};
pub use settings::{Columns, DateOrder, DecimalMark, LengthUnit, ReadSettings, TimeUnit};
#[cfg(feature = "csv")]
pub use table::Table;
pub use telemetry::{Channel, Series, Telemetry};
pub use warning::Warning;
