//! Flights in tables of text, which include the exports of Airdata, Litchi and DJI tools.

mod channels;
mod clock;
mod layout;
mod rows;

use cphy_core::{Enu, Geodetic, Sample};

use crate::delimited::{self, Cell, Header, Row, Stop};
use crate::recording::{Coordinates, Datum, Recording, global, place};
use crate::source::Source;
use crate::warning::Dropped;
use crate::{Error, Excerpt, ReadSettings, RowFault, Vehicle, Warning};
use clock::{Clock, Stamp};
use layout::{Axis, Layout};
use rows::{Rows, Tracks};

const ROWS_BETWEEN_PLACES: usize = 64;
const MAX_HEIGHT_M: f64 = 1e5;

pub(crate) fn read(
    source: Source,
    settings: &ReadSettings,
) -> Result<(Vec<Recording>, Vec<Warning>), Error> {
    let fits = |headings: &[_], _: Option<&Row>| Layout::is_header(headings, settings);
    let (header, body) = delimited::open(source, settings.decimal_mark, &fits)?;
    let layout = Layout::new(&header.headings, settings)?;
    let mut reader = Reader {
        header: &header,
        layout: &layout,
        clock: Clock::new(&layout.time, settings),
        tracks: Tracks::default(),
        rows: Rows { channels: vec![Vec::new(); layout.channels.len()], ..Rows::default() },
        rows_until_place: 0,
        dropped: Dropped::default(),
    };
    body.for_each(|row| match reader.keep(row) {
        Ok(()) => Ok(()),
        Err(stop) => stop.into_fault().map(|fault| reader.dropped.add(row.line, fault)),
    })?;
    reader.finish()
}

struct Reader<'a> {
    header: &'a Header,
    layout: &'a Layout,
    clock: Clock,
    tracks: Tracks,
    rows: Rows,
    rows_until_place: usize,
    dropped: Dropped,
}

impl Reader<'_> {
    #[inline]
    fn keep(&mut self, row: &Row) -> Result<(), Stop> {
        let Self { header, layout, .. } = *self;
        header.check_width(row, layout.last_needed)?;
        let stamp = self.stamp(row)?;
        let track = self.tracks.index(layout.track.map_or(&[], |column| row.cell(column)))?;
        if layout.valid.is_some_and(|column| flag(row.cell(column)) == Some(false)) {
            return Err(RowFault::NoFix.into());
        }
        let position = match layout.local {
            Some([x, y, z]) => {
                let east_m = self.coordinate(row, x, Sample::MAX_COORDINATE_M)?;
                let north_m = self.coordinate(row, y, Sample::MAX_COORDINATE_M)?;
                let up_m = self.coordinate(row, z, Sample::MAX_COORDINATE_M)?;
                self.keep_place(row, stamp, track);
                Enu::new(east_m, north_m, up_m)
            }
            None => global(self.place(row)?),
        };

        let recording = &mut self.tracks.recordings[track];
        if let (None, Some(column)) = (recording.vehicle, layout.vehicle) {
            recording.vehicle = Vehicle::from_label(row.cell(column));
        }
        if let (None, Some(altitude), None) =
            (recording.ground_altitude_m, layout.sea_level_altitude, layout.local)
            && let Cell::Number(value) = header.cell(row, altitude.column)
        {
            let ground_m = value * altitude.scale - position.z;
            recording.ground_altitude_m = (ground_m.abs() < MAX_HEIGHT_M).then_some(ground_m);
        }
        let (index, rows) = (self.rows.samples.len(), &mut self.rows);
        for (channel, values) in layout.channels.iter().zip(&mut rows.channels) {
            let cell = header.cell(row, channel.column);
            values.push(if let Cell::Number(value) = cell { value } else { f64::NAN });
        }
        if let Some(column) = layout.airborne {
            rows.airborne.push(flag(row.cell(column)));
        }
        rows.skipped_lines.push(index, row.line - index as u64);
        rows.tracks.push(index, track);
        rows.samples.push(Sample::new(stamp.value, position));
        self.clock.push(index, stamp, row, track);
        Ok(())
    }

    /// Beside x, y and z, places only fix and check the frame, so a few for each flight will do.
    #[inline]
    fn keep_place(&mut self, row: &Row, stamp: Stamp, track: usize) {
        if self.layout.geodetic.is_none() {
            return;
        }
        let continues = self.rows.tracks.last() == Some(track) && self.clock.runs_on_to(stamp);
        self.rows_until_place = if continues { self.rows_until_place.saturating_sub(1) } else { 0 };
        if self.rows_until_place == 0
            && let Ok(place) = self.place(row)
        {
            self.rows.places.push((self.rows.samples.len(), place));
            self.rows_until_place = if continues { ROWS_BETWEEN_PLACES } else { 0 };
        }
    }

    #[inline(always)]
    fn stamp(&mut self, row: &Row) -> Result<Stamp, Stop> {
        let column = self.layout.time.column;
        if self.clock.was_written()
            && let Some(stamp) = self.clock.written(row)
        {
            return Ok(stamp);
        }
        let fault = || {
            let text = Excerpt::new(row.cell(column));
            RowFault::NotATime { column: self.header.name(column), text }.into()
        };
        match self.header.cell(row, column) {
            Cell::Number(value) => Ok(Stamp::number(value)),
            Cell::Text => self.clock.written(row).ok_or_else(fault),
            other => Err(self.header.refuse(row, column, other)),
        }
    }

    #[inline(always)]
    fn coordinate(&self, row: &Row, axis: Axis, limit: f64) -> Result<f64, Stop> {
        let (column, scale) = match axis {
            Axis::Column(scaled) => (scaled.column, scaled.scale),
            Axis::Constant(value) => return Ok(value),
        };
        let value = self.header.number(row, column)? * scale;
        if value.abs() > limit {
            return Err(RowFault::OutOfRange { column: self.header.name(column), value }.into());
        }
        Ok(value)
    }

    #[inline(always)]
    fn place(&self, row: &Row) -> Result<Geodetic, Stop> {
        let [latitude, longitude, height] = self.layout.geodetic.ok_or(RowFault::NoFix)?;
        let latitude = self.coordinate(row, latitude, 90.0)?;
        let longitude = self.coordinate(row, longitude, 360.0)?;
        let height = self.coordinate(row, height, MAX_HEIGHT_M)?;
        place(latitude, longitude, height).ok_or_else(|| RowFault::NoFix.into())
    }

    fn finish(self) -> Result<(Vec<Recording>, Vec<Warning>), Error> {
        let Self { header, layout, clock, tracks, mut rows, mut dropped, .. } = self;
        let times = clock.settle(&mut rows.samples)?;
        if let Some((row, text)) = times.first_misfit.clone() {
            let fault = RowFault::NotATime { column: header.name(layout.time.column), text };
            dropped.add_many(times.misfits, rows.line(row), fault);
        }
        let mut warnings = dropped.into_warnings(rows.samples.len() - times.misfits)?;

        let mut recordings = tracks.recordings;
        rows.deal(layout, &times, &mut recordings);
        recordings.retain(|recording| !recording.track.samples.is_empty());
        for recording in &mut recordings {
            (recording.coordinates, recording.datum) = match (layout.local, layout.datum) {
                (Some(_), Datum::Takeoff) => (Coordinates::Local, Datum::Unstated),
                (Some(_), datum) => (Coordinates::Local, datum),
                (None, datum) => (Coordinates::Global, datum),
            };
        }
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
