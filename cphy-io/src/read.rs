use std::fmt;
use std::io::Read;
use std::path::Path;

use serde::Serialize;

use crate::assemble::assemble;
use crate::limits::MAX_LOG_BYTES;
use crate::source::{self, Source};
use crate::{Error, FlightLog, ReadSettings};

/// A format of flight log. It displays as the name of its Cargo feature.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// A table of text, which includes the exports of Airdata, Litchi and DJI tools.
    Csv,
    /// A PX4 on-board log, `.ulg`.
    Ulog,
    /// An ArduPilot on-board log, `.bin`.
    Dataflash,
    /// A ground station's record of MAVLink frames.
    Tlog,
    /// GPS Exchange Format tracks.
    Gpx,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Reads the flights in the file at `path`, whose format is told from its content.
///
/// What is sound in a damaged file is kept, and the loss is reported in
/// [`FlightLog::warnings`].
///
/// # Errors
/// If the file cannot be read, holds no usable sample, is ambiguous, or is past one of the
/// [`limits`](crate::limits).
pub fn read_flights(path: impl AsRef<Path>) -> Result<FlightLog, Error> {
    read_flights_with(path, &ReadSettings::default())
}

/// [`read_flights`] with settings.
///
/// # Errors
/// Those of [`read_flights`].
pub fn read_flights_with(
    path: impl AsRef<Path>,
    settings: &ReadSettings,
) -> Result<FlightLog, Error> {
    read_flights_from(source::open(path.as_ref(), MAX_LOG_BYTES)?, settings)
}

/// [`read_flights`] from a stream or a byte slice, in one pass. It needs no buffering.
///
/// # Errors
/// Those of [`read_flights`].
pub fn read_flights_from(
    mut reader: impl Read,
    settings: &ReadSettings,
) -> Result<FlightLog, Error> {
    read(Source::new(&mut reader, MAX_LOG_BYTES), settings)
}

fn read(mut source: Source, settings: &ReadSettings) -> Result<FlightLog, Error> {
    if let Some(height_m) = settings.assumed_height_m {
        cphy_core::Error::check_finite("the assumed height", height_m)?;
    }
    let format = detect(&mut source)?;
    let (recordings, warnings) = match format {
        #[cfg(feature = "csv")]
        Format::Csv => crate::csv::read(source, settings),
        #[cfg(feature = "ulog")]
        Format::Ulog => crate::ulog::read(source),
        #[cfg(feature = "dataflash")]
        Format::Dataflash => crate::dataflash::read(source),
        #[cfg(feature = "tlog")]
        Format::Tlog => crate::tlog::read(source),
        #[cfg(feature = "gpx")]
        Format::Gpx => crate::gpx::read(source, settings),
        #[allow(unreachable_patterns)]
        _ => Err(Error::FormatDisabled(format)),
    }?;
    assemble(format, recordings, warnings)
}

pub(crate) fn detect(source: &mut Source) -> Result<Format, Error> {
    let head = source.peek(1 << 16)?;
    if head.trim_ascii().is_empty() {
        return Err(Error::Empty);
    }
    if head.iter().all(|&byte| byte == 0) {
        return Err(Error::AllZero);
    }
    // The first format record of a DataFlash log describes format records.
    let is_dataflash = memchr::memmem::find(head, b"\xa3\x95\x80\x80\x59FMT").is_some();
    let start = &head[..head.len().min(4096)];
    let is_text = 10 * start.iter().filter(|&&byte| byte < b'\t').count() < start.len() / 4 + 10;
    Ok(match head {
        [b'U', b'L', b'o', b'g', 1, ..] => Format::Ulog,
        [0, _, _, _, _, _, _, _, 0xfd | 0xfe, ..] => Format::Tlog,
        _ if is_dataflash || head.starts_with(b"\xa3\x95") => Format::Dataflash,
        _ if head.trim_ascii_start().starts_with(b"<") => {
            memchr::memmem::find(head, b"gpx").map(|_| Format::Gpx).ok_or(Error::UnknownFormat)?
        }
        _ if is_text => Format::Csv,
        // A tlog may start with damage. Its frames follow times of this century.
        _ if head.windows(9).filter(|w| matches!(w, [0, 4..=7, .., 0xfd | 0xfe])).count() > 20 => {
            Format::Tlog
        }
        _ => return Err(Error::UnknownFormat),
    })
}
