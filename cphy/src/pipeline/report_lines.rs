//! Sensor reports as JSON Lines.

use std::io::{self, BufRead, BufReader, Read};

use cphy_core::{EllipsoidHeight, Geodetic, Latitude, LocalFrame, Longitude, Measurement, Report};
use encoding_rs_io::DecodeReaderBytes;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::text::decoded;
use super::{Error, LineFault};

const MAX_LINE_BYTES: usize = 1 << 16;

/// The [`Report`]s in a stream of JSON Lines, each as soon as its line has come.
///
/// A position is either `position`, in metres east, north and up, or `latitude` and `longitude` in
/// degrees with `altitude_m`, which counts from the same level as the height of the frame's origin.
/// Empty lines are passed over.
///
/// ```
/// use cphy::pipeline::ReportLines;
/// use cphy::{Geodetic, Latitude, LocalFrame, Longitude, Measurement};
///
/// let (latitude, longitude) = (Latitude::from_degrees(0.0)?, Longitude::from_degrees(0.0)?);
/// let frame = LocalFrame::new(Geodetic { latitude, longitude, height: Default::default() });
/// let line = r#"{"time_s": 1, "sensor": "remote-id", "latitude": 0, "longitude": 0.001, "altitude_m": 60}"#;
/// let report = ReportLines::new(line.as_bytes(), Some(frame)).next().unwrap()?;
/// let Measurement::Position { position, .. } = report.measurement else { unreachable!() };
/// assert!((position.x - 111.32).abs() < 0.01 && (position.z - 60.0).abs() < 0.01);
/// # Ok::<(), cphy::pipeline::Error>(())
/// ```
///
/// # Errors
/// An item is [`Error::Line`] for a line that is malformed or over 64 KiB, after which reading can
/// go on, and [`Error::Feed`] if the stream breaks.
#[derive(Debug)]
pub struct ReportLines<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    frame: Option<LocalFrame>,
    line: Vec<u8>,
    number: u64,
}

#[derive(Deserialize)]
struct GeodeticReport {
    time_s: f64,
    sensor: String,
    latitude: Latitude,
    longitude: Longitude,
    altitude_m: EllipsoidHeight,
    deviations_m: Option<[f64; 3]>,
    identity: Option<String>,
}

impl<R: Read> ReportLines<R> {
    /// Reads `input`, which needs no buffer of its own. `frame` places the reports that have a
    /// latitude.
    pub fn new(input: R, frame: Option<LocalFrame>) -> Self {
        Self { input: BufReader::new(decoded(input)), frame, line: Vec::new(), number: 0 }
    }

    /// The number of the last line that was read, counted from 1.
    pub fn line_number(&self) -> u64 {
        self.number
    }

    /// Reads a line, keeping no more of it than shows that it is too long. False at the end.
    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        (&mut self.input).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.line)?;
        if self.line.len() > MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
            self.input.skip_until(b'\n')?;
        }
        self.number += u64::from(!self.line.is_empty());
        Ok(!self.line.is_empty())
    }

    fn parse(&self) -> Result<Report, LineFault> {
        #[derive(Deserialize)]
        struct HasLatitude {
            #[serde(rename = "latitude")]
            _latitude: IgnoredAny,
        }
        let line = self.line.trim_ascii_end();
        let fault = match serde_json::from_slice(line) {
            Ok(report) => return Ok(report),
            Err(fault) => fault,
        };
        serde_json::from_slice::<HasLatitude>(line).map_err(|_| fault)?;
        let GeodeticReport {
            time_s,
            sensor,
            latitude,
            longitude,
            altitude_m,
            deviations_m,
            identity,
        } = serde_json::from_slice(line)?;
        let place = Geodetic { latitude, longitude, height: altitude_m };
        let position = self.frame.ok_or(LineFault::NoOrigin)?.to_local(place);
        let measurement = Measurement::Position { position, deviations_m };
        Ok(Report { time_s, sensor, measurement, identity })
    }
}

impl<R: Read> Iterator for ReportLines<R> {
    type Item = Result<Report, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let report = match self.read_line() {
                Err(source) => return Some(Err(Error::Feed(source))),
                Ok(false) => return None,
                Ok(true) if self.line.len() > MAX_LINE_BYTES => Err(LineFault::TooLong),
                Ok(true) if self.line.trim_ascii().is_empty() => continue,
                Ok(true) => self.parse(),
            };
            return Some(report.map_err(|fault| Error::Line { number: self.number, fault }));
        }
    }
}
