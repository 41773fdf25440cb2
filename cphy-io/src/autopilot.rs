//! Autopilots log their position several ways. This gathers all of them and picks the best.

use cphy_core::{Enu, Sample, Timestamp};

use crate::assemble::CLIMB_M;
use crate::binary::Loss;
use crate::limits::{self, MAX_SAMPLES};
use crate::recording::{Coordinates, Datum, Notes, Recording, Track, global, place};
use crate::{Channel, Error, Warning};

/// Beyond any local frame: such a coordinate is damage.
const MAX_LOCAL_M: f64 = 1e7;

/// One of the ways in which a position is logged.
#[derive(Default)]
struct Candidate {
    track: Track,
    invalid: usize,
}

impl Candidate {
    #[inline(always)]
    fn add(&mut self, time_s: f64, position: Option<Enu>, notes: &mut Notes) {
        match position {
            Some(position) => self.track.push(Sample::new(time_s, position), notes),
            None => self.invalid += 1,
        }
    }

    fn is_empty(&self) -> bool {
        self.track.samples.is_empty()
    }
}

/// The best position is a local estimate whose frame is known. Then come the global estimate, any
/// other local one, the receiver's own fixes and the bare height. Each is gathered only until a
/// better one appears.
#[derive(Default)]
pub(crate) struct Autopilot {
    pub recording: Recording,
    local: Candidate,
    global: Candidate,
    gps: Candidate,
    height: Candidate,
    armed: Option<bool>,
    landed: Option<bool>,
    records: usize,
}

/// Whether a record's time is neither unset nor absurd.
#[inline]
pub(crate) fn is_time(time_s: f64) -> bool {
    time_s > 0.0 && time_s < 5e9
}

impl Autopilot {
    /// The estimator's position, as north, east and down.
    #[inline]
    pub fn local(&mut self, time_s: f64, [north, east, down]: [f64; 3], valid: bool) {
        let valid = valid && [north, east, down].iter().all(|metres| metres.abs() < MAX_LOCAL_M);
        let position = valid.then(|| Enu::new(east, north, -down));
        self.local.add(time_s, position, &mut self.recording.notes);
    }

    /// [`local`](Self::local), in a format that never gives its frame.
    #[inline]
    pub fn unplaced_local(&mut self, time_s: f64, position: [f64; 3], valid: bool) {
        if self.global.is_empty() {
            self.local(time_s, position, valid);
        }
    }

    /// The estimator's height, which it knows even without a position.
    #[inline]
    pub fn height(&mut self, time_s: f64, up_m: f64) {
        if !self.has_estimate() {
            let position = (up_m.abs() < MAX_LOCAL_M).then(|| Enu::new(0.0, 0.0, up_m));
            self.height.add(time_s, position, &mut self.recording.notes);
        }
    }

    #[inline]
    pub fn global(&mut self, time_s: f64, [latitude, longitude, height]: [f64; 3]) {
        if !self.is_placed() {
            let position = place(latitude, longitude, height).map(global);
            self.global.add(time_s, position, &mut self.recording.notes);
        }
    }

    /// The receiver's own position. In all three formats a `fix` of 3 or more is a 3D one.
    #[inline]
    pub fn gps(&mut self, time_s: f64, [latitude, longitude, altitude]: [f64; 3], fix: f64) {
        let place = place(latitude, longitude, altitude).filter(|_| fix >= 3.0);
        if !self.has_estimate() {
            self.gps.add(time_s, place.map(global), &mut self.recording.notes);
        }
        let Some(place) = place else { return };
        self.record(Channel::GpsAltitude, time_s, altitude);
        // This places a local estimate whose log does not give its origin. One fix a second will do.
        let Track { samples, places, .. } = &mut self.local.track;
        let apart_s = |index: usize| (time_s - samples[index].time_s).abs();
        if self.recording.frame.is_none()
            && let Some(last) = samples.len().checked_sub(1).filter(|&last| apart_s(last) < 0.2)
            && places.last().is_none_or(|&(placed, _)| apart_s(placed) > 1.0)
        {
            places.push((last, place));
        }
    }

    #[inline(always)]
    pub fn record(&mut self, channel: Channel, time_s: f64, value: f64) {
        self.recording.notes.record(channel, time_s, value);
    }

    /// Ties the log's clock to the calendar, if the receiver knows the date.
    #[inline]
    pub fn calendar(&mut self, time_s: f64, unix_s: f64) {
        const YEAR_2005_S: f64 = 1.1e9;
        if unix_s > YEAR_2005_S {
            self.recording.notes.date(time_s, || Timestamp::from_unix_seconds(unix_s).ok());
        }
    }

    /// In radians.
    #[inline]
    pub fn attitude(&mut self, time_s: f64, [roll, pitch, yaw]: [f64; 3]) {
        self.record(Channel::Roll, time_s, roll);
        self.record(Channel::Pitch, time_s, pitch);
        self.record(Channel::Yaw, time_s, yaw);
    }

    /// Volts, amperes, charge from 0 to 1, and degrees Celsius. With no volts there is no battery.
    #[inline]
    pub fn battery(&mut self, time_s: f64, [volts, amperes, charge, celsius]: [f64; 4]) {
        if volts != 0.0 {
            self.record(Channel::BatteryVoltage, time_s, volts);
            self.record(Channel::BatteryRemaining, time_s, charge);
            self.record(Channel::BatteryTemperature, time_s, celsius);
            // A negative current means that there is no sensor.
            if amperes >= 0.0 {
                self.record(Channel::BatteryCurrent, time_s, amperes);
            }
        }
    }

    pub fn armed(&mut self, time_s: f64, armed: bool) {
        self.armed = Some(armed);
        self.note_state(time_s);
    }

    pub fn landed(&mut self, time_s: f64, landed: bool) {
        self.landed = Some(landed);
        self.note_state(time_s);
    }

    fn note_state(&mut self, time_s: f64) {
        let airborne = self.armed != Some(false) && self.landed != Some(true);
        self.recording.notes.airborne.push((time_s, airborne));
    }

    /// Overrules whatever the log says about being in the air.
    pub fn ground(&mut self) {
        self.recording.notes.airborne.clear();
        self.recording.began_airborne = Some(false);
    }

    fn has_estimate(&self) -> bool {
        !self.local.is_empty() || !self.global.is_empty()
    }

    fn is_placed(&self) -> bool {
        self.recording.frame.is_some() && !self.local.is_empty()
    }

    /// Whether a vehicle with no estimate of its position shows by other signs that it never flew.
    /// All it has then is a bare receiver or barometer, and those wander by metres at rest.
    fn stayed_down_without_estimate(&self) -> bool {
        let heights = self.height.track.samples.iter().map(|sample| sample.position.z);
        let range_m = heights.clone().reduce(f64::max).zip(heights.reduce(f64::min));
        let level = range_m.is_some_and(|(high_m, low_m)| high_m - low_m <= CLIMB_M);
        let idle = self.gps.is_empty() && self.recording.notes.throttle_was_open() == Some(false);
        !self.has_estimate() && (level || idle)
    }

    /// Counts a record, and now and then checks that the samples are within their limit.
    #[inline]
    pub fn count_record(&mut self) -> Result<(), Error> {
        self.records += 1;
        if !self.records.is_multiple_of(4096) {
            return Ok(());
        }
        for candidate in [&self.local, &self.global, &self.gps, &self.height] {
            limits::check("samples", candidate.track.samples.len(), MAX_SAMPLES)?;
        }
        self.recording.check_size()
    }

    /// The recording with the best position. `global` says what the global estimate's heights
    /// count from.
    pub fn finish(mut self, global: Datum, warnings: &mut Vec<Warning>) -> Option<Recording> {
        if self.stayed_down_without_estimate() {
            self.ground();
        }
        let is_placed = self.is_placed();
        let mut candidates = [
            (self.global, Coordinates::Global, global),
            (self.local, Coordinates::Local, Datum::SeaLevel),
            (self.gps, Coordinates::Global, Datum::SeaLevel),
            (self.height, Coordinates::Height, Datum::Unstated),
        ];
        if is_placed {
            candidates.swap(0, 1);
        }
        let (Candidate { track, invalid }, coordinates, datum) =
            candidates.into_iter().find(|(candidate, ..)| !candidate.is_empty())?;
        warnings.extend((invalid > 0).then_some(Warning::InvalidPositions { count: invalid }));
        Some(Recording { track, coordinates, datum, ..self.recording })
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
