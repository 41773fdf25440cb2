//! Which column holds what. Names are [`Heading::key`]s, the most trusted first.

use super::channels::{self, ChannelColumn};
use crate::delimited::{Header, Heading, Unit};
use crate::recording::Datum;
use crate::{Error, Excerpt, ReadSettings};

const TIME: &[&str] = &[
    "time",
    "t",
    "timestamp",
    "datetime",
    "customupdatetime",
    "timeutc",
    "utctime",
    "utc",
    "datetimeutc",
    "timestamputc",
    "unixtime",
    "epoch",
    "epochtime",
    "elapsed",
    "elapsedtime",
    "timeboot",
    "offsettime",
    "flighttime",
    "osdflytime",
    "gpstime",
    "seconds",
    "date",
];
const CALENDAR: &[&str] = &["datetime", "datetimeutc", "timeutc", "utc", "timestamp", "time"];
const X: &[&str] = &["x", "east", "posx", "positionx", "xpos", "xeast"];
const Y: &[&str] = &["y", "north", "posy", "positiony", "ypos", "ynorth"];
const Z: &[&str] = &["z", "up", "posz", "positionz", "zpos", "zup"];
const LATITUDE: &[&str] = &["latitude", "lat", "osdlatitude", "gpslatitude", "gpslat"];
const LONGITUDE: &[&str] = &[
    "longitude",
    "lon",
    "lng",
    "long",
    "osdlongitude",
    "gpslongitude",
    "gpslon",
    "gpslng",
    "gpslong",
];
const ABOVE_TAKEOFF: &[&str] =
    &["heightabovetakeoff", "osdheight", "relativealt", "relativealtitude", "relalt"];
const HEIGHT: &[&str] = &["altitude", "alt", "height", "altitudeagl", "altagl", "heightagl"];
const ABOVE_SEA: &[&str] = &[
    "altitudeabovesealevel",
    "altitudemsl",
    "altmsl",
    "altitudeamsl",
    "altamsl",
    "altitudeasl",
    "heightmsl",
    "heightamsl",
    "gpsaltitude",
    "gpsalt",
];
/// Tried last, since in a radar's file this is an angle.
const ELEVATION: &[&str] = &["ele", "elevation"];
const TRACK: &[&str] =
    &["trackid", "flightid", "droneid", "uavid", "vehicleid", "targetid", "icao24", "callsign"];
const VEHICLE: &[&str] = &["vehicletype", "vehicle", "airframe", "uavcategory", "uavtype"];
const AIRBORNE: &[&str] = &["isflying", "osdgroundorsky", "inair", "airborne"];
const VALID: &[&str] = &["valid", "positionvalid", "gpsvalid", "xyvalid"];

/// A column, and the factor that turns its cells into metres or degrees.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scaled {
    pub column: usize,
    pub scale: f64,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Axis {
    Column(Scaled),
    Constant(f64),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct TimeColumns {
    pub column: usize,
    /// Seconds in the header's unit.
    pub unit_s: Option<f64>,
    /// The date, where `column` has only the time of day.
    pub date: Option<usize>,
    /// The date and time, where `column` counts from the start of the log.
    pub calendar: Option<usize>,
    pub is_local: bool,
}

pub(super) struct Layout {
    pub time: TimeColumns,
    pub local: Option<[Axis; 3]>,
    pub geodetic: Option<[Axis; 3]>,
    pub datum: Datum,
    pub sea_level_altitude: Option<Scaled>,
    pub track: Option<usize>,
    pub vehicle: Option<usize>,
    pub airborne: Option<usize>,
    pub valid: Option<usize>,
    pub channels: Vec<ChannelColumn>,
    /// The rightmost column without which a row is of no use.
    pub last_needed: usize,
}

impl Layout {
    /// Whether a row names a time and a horizontal position, and so is the header.
    pub fn is_header(headings: &[Heading], settings: &ReadSettings) -> bool {
        let (finder, named) = (Finder { headings, settings }, &settings.columns);
        let has = |name, keys| matches!(finder.find(name, keys), Ok(Some(_)));
        has(&named.time, TIME) && (has(&named.x, X) || has(&named.latitude, LATITUDE))
    }

    pub fn new(headings: &[Heading], settings: &ReadSettings) -> Result<Self, Error> {
        let (finder, named) = (Finder { headings, settings }, &settings.columns);
        let time = finder.time()?;
        let (height, datum) = finder.height()?;
        let z = finder.find(&named.z, Z)?;
        let latitude = finder.find(&named.latitude, LATITUDE)?;
        let geodetic = latitude.zip(finder.find(&named.longitude, LONGITUDE)?);
        let maps_place = named.latitude.is_some() && named.x.is_none();
        let local =
            finder.find(&named.x, X)?.zip(finder.find(&named.y, Y)?).filter(|_| !maps_place);
        if local.or(geodetic).is_none() {
            return Err(finder.missing("the position (x and y, or latitude and longitude)"));
        }

        let up = |column: Option<usize>| match (column, settings.assumed_height_m) {
            (Some(column), _) => finder.length(column).map(Axis::Column),
            (None, Some(height_m)) => Ok(Axis::Constant(height_m)),
            (None, None) => Err(finder.missing("the height (z, altitude or height)")),
        };
        let length = |column| finder.length(column).map(Axis::Column);
        let angle = |column| finder.degrees(column).map(Axis::Column);
        let local = match local {
            Some((x, y)) => Some([length(x)?, length(y)?, up(z.or(height))?]),
            None => None,
        };
        let geodetic = match geodetic {
            Some((north, east)) => Some([angle(north)?, angle(east)?, up(height.or(z))?]),
            None => None,
        };
        let track = finder.find(&named.track, TRACK)?;
        let columns = local.or(geodetic).into_iter().flatten().filter_map(|axis| match axis {
            Axis::Column(scaled) => Some(scaled.column),
            Axis::Constant(_) => None,
        });
        Ok(Self {
            time,
            local,
            geodetic,
            datum,
            sea_level_altitude: finder.first(ABOVE_SEA).and_then(|at| finder.length(at).ok()),
            track,
            vehicle: finder.first(VEHICLE),
            airborne: finder.first(AIRBORNE),
            valid: finder.first(VALID),
            channels: channels::find(headings),
            last_needed: columns.chain(track).fold(time.column, usize::max),
        })
    }
}

struct Finder<'a> {
    headings: &'a [Heading],
    settings: &'a ReadSettings,
}

impl Finder<'_> {
    fn all(&self, keys: &[&str]) -> impl Iterator<Item = usize> {
        let columns = 0..self.headings.len();
        keys.iter().flat_map(move |key| columns.clone().filter(|&at| self.headings[at].key == *key))
    }

    fn first(&self, keys: &[&str]) -> Option<usize> {
        self.all(keys).next()
    }

    /// The column that the caller `named`, or else the first with one of `keys`.
    fn find(&self, named: &Option<String>, keys: &[&str]) -> Result<Option<usize>, Error> {
        let Some(name) = named else { return Ok(self.first(keys)) };
        let exact = self.headings.iter().position(|h| h.text.eq_ignore_ascii_case(name.trim()));
        let column = exact.or_else(|| self.first(&[&Heading::new(name.as_bytes()).key]));
        let missing = || self.missing(&format!("the name {}", Excerpt::new(name)));
        column.ok_or_else(missing).map(Some)
    }

    fn missing(&self, wanted: &str) -> Error {
        Error::MissingColumn { wanted: wanted.into(), header: Header::excerpt(self.headings) }
    }

    /// The unit of a column that is in use, which must be the only one of its name.
    fn unit(&self, column: usize) -> Result<Option<Unit>, Error> {
        let Heading { text, unit, .. } = &self.headings[column];
        if self.headings.iter().filter(|other| other.text == *text).count() > 1 {
            return Err(Error::DuplicateColumn { column: Excerpt::new(text) });
        }
        Ok(*unit)
    }

    fn wrong_unit(&self, column: usize, expected: &'static str) -> Error {
        Error::UnknownUnit { column: Excerpt::new(&self.headings[column].text), expected }
    }

    fn length(&self, column: usize) -> Result<Scaled, Error> {
        let scale = match (self.settings.length_unit, self.unit(column)?) {
            (Some(unit), _) => unit.metres(),
            (None, Some(Unit::Length(metres))) => metres,
            (None, None) => 1.0,
            _ => return Err(self.wrong_unit(column, "m, km, cm, mm and ft")),
        };
        Ok(Scaled { column, scale })
    }

    fn degrees(&self, column: usize) -> Result<Scaled, Error> {
        let scale = match self.unit(column)? {
            Some(Unit::Angle(1.0)) => 1f64.to_degrees(),
            Some(Unit::Angle(_)) | None => 1.0,
            _ => return Err(self.wrong_unit(column, "deg and rad")),
        };
        Ok(Scaled { column, scale })
    }

    fn height(&self) -> Result<(Option<usize>, Datum), Error> {
        let kinds = [
            (ABOVE_TAKEOFF, Datum::Takeoff),
            (HEIGHT, Datum::Unstated),
            (ABOVE_SEA, Datum::SeaLevel),
            (ELEVATION, Datum::Unstated),
        ];
        let named = self.find(&self.settings.columns.height, &[])?;
        let mut found =
            kinds.into_iter().flat_map(|(keys, datum)| self.all(keys).map(move |at| (at, datum)));
        let (column, datum) = found.find(|&(at, _)| named.is_none_or(|named| named == at)).unzip();
        // Litchi's "altitude" counts from the take-off.
        let is_litchi = named.is_none() && self.first(&["ultrasonicheight"]).is_some();
        Ok((named.or(column), if is_litchi { Datum::Takeoff } else { datum.unwrap_or_default() }))
    }

    fn time(&self) -> Result<TimeColumns, Error> {
        // A count with a unit is the logger's own clock. A calendar beside it is often rounded.
        let has_unit = |&at: &usize| matches!(self.headings[at].unit, Some(Unit::Time(_)));
        let counted = self.all(&["time", "t", "elapsed", "elapsedtime"]).find(has_unit);
        let column = match (&self.settings.columns.time, counted) {
            (None, Some(column)) => Some(column),
            (named, _) => self.find(named, TIME)?,
        };
        let column =
            column.ok_or_else(|| self.missing("the time (time, timestamp or datetime)"))?;
        let unit_s = match (self.settings.time_unit, self.unit(column)?) {
            (Some(unit), _) => Some(unit.seconds()),
            (None, Some(Unit::Time(seconds))) => Some(seconds),
            (None, None | Some(Unit::Unknown)) => None,
            _ => return Err(self.wrong_unit(column, "s, ms, us, ns, min and h")),
        };
        let other = |&at: &usize| at != column;
        Ok(TimeColumns {
            column,
            unit_s,
            date: self.all(&["date", "customdate"]).find(other),
            calendar: self.all(CALENDAR).filter(other).find(|&at| !self.headings[at].is_local),
            is_local: self.headings[column].is_local,
        })
    }
}
