#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
// The readers share their helpers, so a build without some formats leaves a few unused.
#![cfg_attr(
    not(all(
        feature = "csv",
        feature = "dataflash",
        feature = "tlog",
        feature = "ulog",
        feature = "zones"
    )),
    allow(dead_code, unused_variables)
)]

mod assemble;
mod autopilot;
mod binary;
mod calendar;
#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "dataflash")]
mod dataflash;
#[cfg(feature = "csv")]
mod delimited;
mod error;
mod flight;
#[cfg(feature = "gpx")]
mod gpx;
pub mod limits;
mod read;
mod recording;
mod settings;
mod source;
#[cfg(feature = "csv")]
mod table;
mod telemetry;
#[cfg(feature = "tlog")]
mod tlog;
#[cfg(feature = "ulog")]
mod ulog;
mod warning;
#[cfg(feature = "zones")]
mod zones;

pub use error::{Error, Excerpt, RowFault};
pub use flight::{Flight, FlightLog, FlightSummary, LogSummary, NoTrack, Vehicle};
pub use read::{Format, read_flights, read_flights_from, read_flights_with};
pub use settings::{Columns, DateOrder, DecimalMark, LengthUnit, ReadSettings, TimeUnit};
#[cfg(feature = "csv")]
pub use table::Table;
pub use telemetry::{Channel, Channels, Signal};
#[cfg(feature = "ulog")]
pub use ulog::UlogFields;
pub use warning::Warning;
#[cfg(feature = "zones")]
pub use zones::{ZoneFile, read_zones, read_zones_from};
