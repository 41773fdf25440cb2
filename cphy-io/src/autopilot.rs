//! Autopilots log their position several ways. This gathers all of them and picks the best.

use cphy_core::{Enu, Timestamp};

use crate::binary::Loss;
use crate::limits::{self, MAX_SAMPLES};
use crate::recording::{CLIMB_M, Datum, Position, Recording, Stamped, place};
use crate::{Channel, Error, Warning};

/// Beyond any local frame: such a coordinate is damage.
const MAX_LOCAL_M: f64 = 1e7;

#[derive(Default)]
struct Track {
    positions: Vec<Stamped<Position>>,
    invalid: usize,
}

impl Track {
    fn add(&mut self, stamp: Stamped<()>, position: Option<Position>) {
        match position {
            Some(position) => self.positions.push(stamp.with(position)),
            None => self.invalid += 1,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Estimate {
    Local,
    Global,
}

#[derive(Default)]
pub(crate) struct Autopilot {
    pub recording: Recording,
    local: Track,
    global: Track,
    gps: Track,
    height: Track,
    armed: Option<bool>,
    landed: Option<bool>,
}

/// The stamp of a record, unless its time is unset or absurd.
pub(crate) fn stamp(at: u64, time_s: f64) -> Option<Stamped<()>> {
    (time_s > 0.0 && time_s < 5e9).then(|| Stamped::new(at, time_s))
}

impl Autopilot {
    /// The estimator's position, as north, east and down.
    pub fn local(&mut self, stamp: Stamped<()>, [north, east, down]: [f64; 3], valid: bool) {
        let position = Enu::new(east, north, -down);
        let valid = valid && position.iter().all(|metres| metres.abs() < MAX_LOCAL_M);
        self.local.add(stamp, valid.then_some(Position::Local(position, None)));
    }

    /// The estimator's height, which it knows even without a position.
    pub fn height(&mut self, stamp: Stamped<()>, up_m: f64) {
        self.height.add(stamp, (up_m.abs() < MAX_LOCAL_M).then_some(Position::Height(up_m)));
    }

    pub fn global(&mut self, stamp: Stamped<()>, [latitude, longitude, height]: [f64; 3]) {
        self.global.add(stamp, place(latitude, longitude, height).map(Position::Global));
    }

    /// The receiver's own position. In all three formats a `fix` of 3 or more is a 3D one.
    pub fn gps(&mut self, stamp: Stamped<()>, [latitude, longitude, altitude]: [f64; 3], fix: f64) {
        let place = place(latitude, longitude, altitude).filter(|_| fix >= 3.0);
        self.gps.add(stamp, place.map(Position::Global));
        if place.is_some() {
            self.recording.record(Channel::GpsAltitude, stamp, altitude);
            // This places a local estimate whose log does not give its origin.
            if let Some(Stamped { time_s, value: Position::Local(_, known), .. }) =
                self.local.positions.last_mut()
                && (stamp.time_s - *time_s).abs() < 0.2
            {
                *known = place;
            }
        }
    }

    /// Ties the log's clock to the calendar, if the receiver knows the date.
    pub fn calendar(&mut self, stamp: Stamped<()>, unix_s: f64) {
        const YEAR_2005_S: f64 = 1.1e9;
        let instant = Timestamp::from_unix_seconds(unix_s).ok().filter(|_| unix_s > YEAR_2005_S);
        self.recording.calendar.extend(instant.map(|instant| stamp.with(instant)));
    }

    pub fn attitude(&mut self, stamp: Stamped<()>, radians: [f64; 3]) {
        for (channel, value) in
            [Channel::Roll, Channel::Pitch, Channel::Yaw].into_iter().zip(radians)
        {
            self.recording.record(channel, stamp, value);
        }
    }

    /// Volts, amperes, charge from 0 to 1, and degrees Celsius. With no volts there is no battery.
    pub fn battery(&mut self, stamp: Stamped<()>, [volts, amperes, charge, celsius]: [f64; 4]) {
        if volts != 0.0 {
            self.recording.record(Channel::BatteryVoltage, stamp, volts);
            self.recording.record(Channel::BatteryRemaining, stamp, charge);
            self.recording.record(Channel::BatteryTemperature, stamp, celsius);
            // A negative current means that there is no sensor.
            self.recording.record(
                Channel::BatteryCurrent,
                stamp,
                if amperes < 0.0 { f64::NAN } else { amperes },
            );
        }
    }

    pub fn armed(&mut self, stamp: Stamped<()>, armed: bool) {
        self.armed = Some(armed);
        self.note_state(stamp);
    }

    pub fn landed(&mut self, stamp: Stamped<()>, landed: bool) {
        self.landed = Some(landed);
        self.note_state(stamp);
    }

    fn note_state(&mut self, stamp: Stamped<()>) {
        let airborne = self.armed != Some(false) && self.landed != Some(true);
        self.recording.airborne.push(stamp.with(airborne));
    }

    /// Overrules whatever the log says about being in the air.
    pub fn ground(&mut self) {
        self.recording.airborne = vec![Stamped::new(0, 0.0).with(false)];
    }

    /// Whether a vehicle with no estimate of its position shows by other signs that it never flew.
    /// All it has then is a bare receiver or barometer, and those wander by metres at rest.
    fn stayed_down_without_estimate(&self) -> bool {
        let heights = self.height.positions.iter().filter_map(|sample| match sample.value {
            Position::Height(up_m) => Some(up_m),
            _ => None,
        });
        let range_m = heights.clone().reduce(f64::max).zip(heights.reduce(f64::min));
        let level = range_m.is_some_and(|(high_m, low_m)| high_m - low_m <= CLIMB_M);
        let no_estimate = self.local.positions.is_empty() && self.global.positions.is_empty();
        no_estimate
            && (level
                || self.gps.positions.is_empty()
                    && self.recording.throttle_was_open() == Some(false))
    }

    pub fn check_size(&self) -> Result<(), Error> {
        let tracks = [&self.local, &self.global, &self.gps, &self.height];
        let longest = tracks.map(|track| track.positions.len()).into_iter().fold(0, usize::max);
        limits::check("samples", longest, MAX_SAMPLES)?;
        self.recording.check_size()
    }

    /// The recording with the `preferred` estimate, or else the other, the receiver's own fixes
    /// or the bare height. `global` says what the global estimate's heights count from.
    pub fn finish(
        mut self,
        preferred: Estimate,
        global: Datum,
        warnings: &mut Vec<Warning>,
    ) -> Option<Recording> {
        if self.stayed_down_without_estimate() {
            self.ground();
        }
        let mut estimates = [(self.local, Datum::SeaLevel), (self.global, global)];
        if preferred == Estimate::Global {
            estimates.reverse();
        }
        let others = [(self.gps, Datum::SeaLevel), (self.height, Datum::Unstated)];
        let (track, datum) =
            estimates.into_iter().chain(others).find(|(t, _)| !t.positions.is_empty())?;
        warnings.extend(
            (track.invalid > 0).then_some(Warning::InvalidPositions { count: track.invalid }),
        );
        let mut recording = self.recording;
        (recording.positions, recording.datum) = (track.positions, datum);
        Some(recording)
    }
}

/// What a reader returns, given the recordings that have positions.
pub(crate) fn conclude(
    recordings: Vec<Recording>,
    mut warnings: Vec<Warning>,
    loss: &Loss,
) -> Result<(Vec<Recording>, Vec<Warning>), Error> {
    if recordings.is_empty() {
        return Err(loss
            .first_offset()
            .map_or(Error::NoPositions, |offset| Error::Damaged { offset }));
    }
    warnings.extend(loss.warnings());
    Ok((recordings, warnings))
}
