//! The readers, tested through the public interface.
#![cfg(all(
    feature = "csv",
    feature = "dataflash",
    feature = "gpx",
    feature = "tlog",
    feature = "ulog",
    feature = "zones"
))]

mod csv_files;
mod damage;
mod logs;
mod reference_csv;
mod reference_logs;
mod support;
mod zones;
