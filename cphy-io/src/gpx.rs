//! GPX 1.0 and 1.1. Each track becomes a flight.

use std::io::{self, BufRead, Read};

use cphy_core::{Sample, Timestamp};
use quick_xml::events::{BytesStart, Event};

use crate::autopilot;
use crate::binary::Loss;
use crate::calendar::WrittenTime;
use crate::limits::{self, MAX_DEPTH, MAX_ELEMENT_BYTES, MAX_FLIGHTS};
use crate::recording::{Coordinates, Datum, Recording, global, place};
use crate::source::Source;
use crate::warning::Dropped;
use crate::{Channel, Error, Excerpt, ReadSettings, RowFault, Warning};

pub(crate) fn read(
    source: Source,
    settings: &ReadSettings,
) -> Result<(Vec<Recording>, Vec<Warning>), Error> {
    let mut xml =
        quick_xml::Reader::from_reader(Lines { source, line: 1, element_bytes: 0, failure: None });
    let config = xml.config_mut();
    // Damage may take a closing tag with it, and the points after it are still sound.
    (config.check_end_names, config.allow_unmatched_ends, config.expand_empty_elements) =
        (false, true, true);
    config.allow_dangling_amp = true;
    let mut reader = Reader { assumed_height_m: settings.assumed_height_m, ..Reader::default() };
    let (mut buffer, mut loss) = (Vec::new(), Loss::default());
    loop {
        let at = xml.get_ref().source.offset();
        xml.get_mut().element_bytes = 0;
        buffer.clear();
        match xml.read_event_into(&mut buffer) {
            Ok(Event::Start(tag)) => reader.open(&tag, xml.get_ref().line)?,
            Ok(Event::Text(text)) => reader.add_text(text.as_bytes())?,
            Ok(Event::CData(text)) => reader.add_text(text.as_bytes())?,
            Ok(Event::GeneralRef(name)) => {
                let reference = format!("&{};", &*name);
                reader.add_text(
                    quick_xml::escape::unescape(&reference).unwrap_or_default().as_bytes(),
                )?;
            }
            Ok(Event::End(tag)) => reader.close(tag.local_name().as_ref().as_bytes())?,
            Ok(Event::Eof) => {
                loss.truncated_at = (!reader.is_closed).then_some(at);
                break;
            }
            Ok(_) => {}
            Err(_) => {
                let lines = xml.get_mut();
                lines.failure.take().map_or(Ok(()), Err)?;
                // The parser stops for good at an error, so a new one takes up the rest.
                let skipped = usize::from(lines.source.offset() == at);
                lines.consume(skipped);
                loss.skip(at, (lines.source.offset() - at) as usize);
                let config = xml.config().clone();
                xml = quick_xml::Reader::from_reader(xml.into_inner());
                *xml.config_mut() = config;
            }
        }
    }
    let mut tracks = reader.tracks;
    tracks.retain(|recording| !recording.track.samples.is_empty());
    let warnings =
        reader.dropped.into_warnings(tracks.iter().map(|own| own.track.samples.len()).sum())?;
    autopilot::conclude(tracks, warnings, &loss)
}

/// The texts of a track point.
#[derive(Default)]
struct Point {
    line: u64,
    latitude: Vec<u8>,
    longitude: Vec<u8>,
    elevation: Vec<u8>,
    time: Vec<u8>,
    has_no_fix: bool,
}

#[derive(Default)]
struct Reader {
    assumed_height_m: Option<f64>,
    tracks: Vec<Recording>,
    point: Option<Point>,
    text: Vec<u8>,
    /// Levels below the innermost track, segment or point.
    depth: usize,
    in_track: bool,
    is_closed: bool,
    zero: Option<Timestamp>,
    dropped: Dropped,
}

impl Reader {
    fn open(&mut self, tag: &BytesStart, line: u64) -> Result<(), Error> {
        self.text.clear();
        self.depth += 1;
        match tag.local_name().as_ref().as_bytes() {
            b"trk" => {
                limits::check("flights", self.tracks.len() + 1, MAX_FLIGHTS)?;
                self.tracks
                    .push(Recording { coordinates: Coordinates::Global, ..Default::default() });
                (self.in_track, self.depth) = (true, 0);
            }
            b"trkpt" => {
                let attribute = |name| {
                    let found = tag.try_get_attribute(name).ok().flatten();
                    found.map(|attribute| attribute.value.as_bytes().to_vec()).unwrap_or_default()
                };
                let (latitude, longitude) = (attribute("lat"), attribute("lon"));
                (self.point, self.depth) =
                    (Some(Point { line, latitude, longitude, ..Point::default() }), 0);
            }
            _ => {}
        }
        limits::check("levels of nested elements", self.depth, MAX_DEPTH)
    }

    fn add_text(&mut self, text: &[u8]) -> Result<(), Error> {
        self.text.extend(text);
        limits::check("bytes in an element", self.text.len(), MAX_ELEMENT_BYTES)
    }

    fn close(&mut self, name: &[u8]) -> Result<(), Error> {
        let text = std::mem::take(&mut self.text);
        let is_child = self.depth == 1;
        self.depth = self.depth.saturating_sub(1);
        match (name, &mut self.point, self.tracks.last_mut()) {
            (b"ele", Some(point), _) if is_child => point.elevation = text,
            (b"time", Some(point), _) if is_child => point.time = text,
            (b"fix", Some(point), _) => {
                point.has_no_fix = text.trim_ascii().eq_ignore_ascii_case(b"none")
            }
            (b"name", None, Some(track)) if is_child && self.in_track => {
                track.name = Some(Excerpt::new(text).as_str().to_owned());
            }
            (b"trk", ..) => self.in_track = false,
            (b"gpx", ..) => self.is_closed = true,
            (b"trkpt", Some(_), Some(_)) => {
                let point = self.point.take().unwrap_or_default();
                self.keep(&point).unwrap_or_else(|fault| self.dropped.add(point.line, fault));
                self.tracks.last().map_or(Ok(()), Recording::check_size)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn keep(&mut self, point: &Point) -> Result<(), RowFault> {
        let missing = |name| RowFault::Missing { column: Excerpt::new(name) };
        let number = |name, text: &[u8]| match String::from_utf8_lossy(text).trim() {
            "" => Err(missing(name)),
            digits => match digits.parse::<f64>() {
                Ok(value) if value.is_finite() => Ok(value),
                Ok(_) => Err(missing(name)),
                Err(_) => Err(RowFault::NotANumber {
                    column: Excerpt::new(name),
                    text: Excerpt::new(text),
                }),
            },
        };
        let time =
            WrittenTime::parse(&point.time).and_then(WrittenTime::timestamp).ok_or_else(|| {
                let garbled = RowFault::NotATime {
                    column: Excerpt::new("time"),
                    text: Excerpt::new(&point.time),
                };
                if point.time.is_empty() { missing("time") } else { garbled }
            })?;
        let elevation = number("ele", &point.elevation);
        let height_m = elevation.clone().or_else(|fault| self.assumed_height_m.ok_or(fault))?;
        let place =
            place(number("lat", &point.latitude)?, number("lon", &point.longitude)?, height_m);
        let place = place.filter(|_| !point.has_no_fix).ok_or(RowFault::NoFix)?;

        let time_s = time.seconds_since(*self.zero.get_or_insert(time));
        if let Some(Recording { track, notes, datum, .. }) = self.tracks.last_mut() {
            track.push(Sample::new(time_s, global(place)), notes);
            notes.date(time_s, || Some(time));
            if let Ok(altitude_m) = elevation {
                *datum = Datum::SeaLevel;
                notes.record(Channel::GpsAltitude, time_s, altitude_m);
            }
        }
        Ok(())
    }
}

/// Feeds the parser, counting lines and holding each element to its limit.
struct Lines<'a> {
    source: Source<'a>,
    line: u64,
    element_bytes: usize,
    /// The parser passes on only `io::Error`s.
    failure: Option<Error>,
}

impl BufRead for Lines<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let within_limit =
            limits::check("bytes in an element", self.element_bytes, MAX_ELEMENT_BYTES);
        within_limit.and_then(|()| self.source.peek(1)).map_err(|error| {
            self.failure = Some(error);
            io::ErrorKind::Other.into()
        })
    }

    fn consume(&mut self, count: usize) {
        self.line +=
            self.source.window().iter().take(count).filter(|&&byte| byte == b'\n').count() as u64;
        self.element_bytes += count;
        self.source.consume(count);
    }
}

impl Read for Lines<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}
