//! Flights in tables of text, which include the exports of Airdata, Litchi and DJI tools.

mod channels;
mod clock;
mod layout;

use std::collections::HashMap;

use cphy_core::{Enu, Sample};

use crate::delimited::{self, Cell, Header, Row};
use crate::limits::{self, MAX_FLIGHTS};
use crate::recording::{Datum, Position, Recording, Stamped, place};
use crate::source::Source;
use crate::warning::Dropped;
use crate::{Error, Excerpt, ReadSettings, RowFault, Vehicle, Warning};
use clock::{Clock, Stamp};
use layout::{Axis, Layout};

const ROWS_BETWEEN_PLACES: usize = 15;

pub(crate) fn read(
    source: Source,
    settings: &ReadSettings,
) -> Result<(Vec<Recording>, Vec<Warning>), Error> {
    let fits = |headings: &[_], _: Option<&Row>| Layout::is_header(headings, settings);
    let (header, body) = delimited::open(source, settings.decimal_mark, &fits)?;
    let layout = Layout::new(&header.headings, settings)?;
    let mut reader = Reader {
        clock: Clock::new(&layout.time, settings),
        channel_values: vec![Vec::new(); layout.channels.len()],
        header: &header,
        layout: &layout,
        tracks: Tracks::default(),
        rows: Vec::new(),
        rows_until_place: 0,
        dropped: Dropped::default(),
    };
    body.for_each(|row| reader.add(row))?;
    reader.finish()
}

/// A row whose time is yet to be settled, which may take the whole file.
struct Kept {
    line: u64,
    track: usize,
    position: Position,
    airborne: Option<bool>,
}

struct Reader<'a> {
    header: &'a Header,
    layout: &'a Layout,
    clock: Clock,
    tracks: Tracks,
    rows: Vec<Kept>,
    rows_until_place: usize,
    /// For each of the layout's channels, the cell of each kept row, or NaN.
    channel_values: Vec<Vec<f64>>,
    dropped: Dropped,
}

/// Why reading a row stopped.
enum Stop {
    Row(RowFault),
    File(Error),
}

impl From<RowFault> for Stop {
    fn from(fault: RowFault) -> Self {
        Self::Row(fault)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::File(error)
    }
}

impl Reader<'_> {
    fn add(&mut self, row: &Row) -> Result<(), Error> {
        match self.keep(row) {
            Ok(()) => {}
            Err(Stop::Row(fault)) => self.dropped.add(row.line, fault),
            Err(Stop::File(error)) => return Err(error),
        }
        Ok(())
    }

    fn keep(&mut self, row: &Row) -> Result<(), Stop> {
        let Self { header, layout, .. } = *self;
        header.check_width(row, layout.last_needed)?;
        let stamp = self.stamp(row)?;
        let track = self.tracks.index(layout.track.map(|column| row.cell(column)))?;
        // Beside x, y and z, places only fix and check the frame, so a few for each flight will do.
        let continues = self.rows.last().is_some_and(|last| last.track == track)
            && self.clock.runs_on_to(stamp);
        let position = self.position(row, !continues || self.rows_until_place == 0)?;
        self.rows_until_place = match position {
            Position::Local(_, Some(_)) if continues => ROWS_BETWEEN_PLACES,
            _ if continues => self.rows_until_place.saturating_sub(1),
            _ => 0,
        };

        let recording = &mut self.tracks.recordings[track];
        if recording.vehicle.is_none() {
            recording.vehicle = layout.vehicle.and_then(|at| Vehicle::from_label(row.cell(at)));
        }
        if let (None, Some(altitude), Position::Global(place)) =
            (recording.ground_altitude_m, layout.sea_level_altitude, position)
            && let Cell::Number(value) = header.cell(row, altitude.column)
        {
            recording.ground_altitude_m = Some(value * altitude.scale - place.height.metres());
        }
        for (channel, values) in layout.channels.iter().zip(&mut self.channel_values) {
            let cell = header.cell(row, channel.column);
            values.push(if let Cell::Number(value) = cell { value } else { f64::NAN });
        }
        self.clock.push(stamp, row, track);
        let airborne = layout.airborne.and_then(|column| flag(row.cell(column)));
        self.rows.push(Kept { line: row.line, track, position, airborne });
        Ok(())
    }

    fn stamp(&mut self, row: &Row) -> Result<Stamp, Stop> {
        let column = self.layout.time.column;
        let text = row.cell(column);
        let stamp = if memchr::memchr(b':', text).is_some() {
            self.clock.written(row)
        } else {
            match self.header.number(row, column)? {
                Ok(value) => Some(Stamp::Number(value)),
                Err(RowFault::NotANumber { .. }) => self.clock.written(row),
                Err(fault) => return Err(fault.into()),
            }
        };
        let fault =
            || RowFault::NotATime { column: self.header.name(column), text: Excerpt::new(text) };
        Ok(stamp.ok_or_else(fault)?)
    }

    fn position(&self, row: &Row, wants_place: bool) -> Result<Position, Stop> {
        let coordinate = |axis: Axis, limit: f64| -> Result<f64, Stop> {
            let column = match axis {
                Axis::Column(column) => column,
                Axis::Constant(value) => return Ok(value),
            };
            let value = self.header.number(row, column.column)?? * column.scale;
            if value.abs() > limit {
                Err(RowFault::OutOfRange { column: self.header.name(column.column), value })?;
            }
            Ok(value)
        };
        let geodetic = |[latitude, longitude, height]: [Axis; 3]| -> Result<_, Stop> {
            let (latitude, longitude) =
                (coordinate(latitude, 90.0)?, coordinate(longitude, 360.0)?);
            Ok(place(latitude, longitude, coordinate(height, 1e5)?).ok_or(RowFault::NoFix)?)
        };
        if self.layout.valid.is_some_and(|column| flag(row.cell(column)) == Some(false)) {
            return Err(RowFault::NoFix.into());
        }
        match (self.layout.local, self.layout.geodetic) {
            (Some([x, y, z]), axes) => {
                let metres = |axis| coordinate(axis, Sample::MAX_COORDINATE_M);
                let local = Enu::new(metres(x)?, metres(y)?, metres(z)?);
                Ok(Position::Local(
                    local,
                    axes.filter(|_| wants_place).and_then(|axes| geodetic(axes).ok()),
                ))
            }
            (None, axes) => Ok(Position::Global(geodetic(axes.ok_or(RowFault::NoFix)?)?)),
        }
    }

    fn finish(mut self) -> Result<(Vec<Recording>, Vec<Warning>), Error> {
        let times = self.clock.settle()?;
        let channels = self.layout.channels.iter().zip(&self.channel_values);
        let channels: Vec<_> = channels
            .filter_map(|(column, values)| Some((column.channel, column.scale(values)?, values)))
            .collect();
        let mut recordings = self.tracks.recordings;
        if let [only] = &mut recordings[..] {
            only.positions.reserve_exact(self.rows.len());
        }
        let mut kept = 0;
        for (index, (row, &time_s)) in self.rows.iter().zip(&times.seconds).enumerate() {
            if time_s.is_nan() {
                let column = self.header.name(self.layout.time.column);
                self.dropped
                    .add(row.line, RowFault::NotATime { column, text: self.clock.text(index) });
                continue;
            }
            kept += 1;
            let (recording, stamp) = (&mut recordings[row.track], Stamped::new(row.line, time_s));
            if recording.positions.last().is_none_or(|last| time_s < last.time_s) {
                recording.calendar.extend(times.instant(index).map(|instant| stamp.with(instant)));
            }
            recording.positions.push(stamp.with(row.position));
            recording.airborne.extend(row.airborne.map(|airborne| stamp.with(airborne)));
            for (channel, (factor, offset), values) in &channels {
                recording.record(*channel, stamp, values[index] * factor + offset);
            }
        }
        recordings.retain(|recording| !recording.positions.is_empty());
        for recording in &mut recordings {
            let keeps_coordinates = self.layout.local.is_some();
            recording.datum = match self.layout.datum {
                Datum::Takeoff if keeps_coordinates => Datum::Unstated,
                datum => datum,
            };
        }
        let mut warnings = self.dropped.into_warnings(kept)?;
        warnings.extend(times.warning);
        Ok((recordings, warnings))
    }
}

/// A cell that says yes or no.
fn flag(cell: &[u8]) -> Option<bool> {
    let is_any =
        |words: &[&str]| words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(cell));
    if is_any(&["1", "1.0", "1,0", "true", "yes", "sky"]) {
        Some(true)
    } else {
        is_any(&["0", "0.0", "0,0", "false", "no", "ground"]).then_some(false)
    }
}

/// A recording for each value of the track column.
#[derive(Default)]
struct Tracks {
    recordings: Vec<Recording>,
    indices: HashMap<Vec<u8>, usize>,
    /// The last name and its index, which saves hashing while rows of one track follow each other.
    last: Option<(Vec<u8>, usize)>,
}

impl Tracks {
    fn index(&mut self, cell: Option<&[u8]>) -> Result<usize, Error> {
        // A spreadsheet may write the track 7 as 7.0.
        let name = cell.map_or(&[][..], |cell| cell.strip_suffix(b".0").unwrap_or(cell));
        match &self.last {
            // A blank continues the track above it, as under a merged cell.
            Some((last, index)) if name.is_empty() || last == name => return Ok(*index),
            _ => {}
        }
        let index = *self.indices.entry(name.to_vec()).or_insert(self.recordings.len());
        if index == self.recordings.len() {
            limits::check("flights", index + 1, MAX_FLIGHTS)?;
            let mut recording = Recording::default();
            recording.name = (!name.is_empty()).then(|| Excerpt::new(name).as_str().to_owned());
            self.recordings.push(recording);
        }
        self.last = Some((name.to_vec(), index));
        Ok(index)
    }
}
