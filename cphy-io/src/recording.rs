//! What every reader gathers. It is kept in the form of the result, which takes it over in place.

use cphy_core::{
    EllipsoidHeight, Enu, Geodetic, Latitude, LocalFrame, Longitude, Sample, Timestamp, wrap_angle,
};

use crate::limits::{self, MAX_SAMPLES};
use crate::{Channel, Error, Signal, Vehicle};

/// The place at these coordinates, unless they are impossible or the 0, 0 of a receiver that has
/// no fix.
#[inline]
pub(crate) fn place(latitude_deg: f64, longitude_deg: f64, height_m: f64) -> Option<Geodetic> {
    let real = (latitude_deg != 0.0 || longitude_deg != 0.0) && height_m.abs() < 1e6;
    real.then_some(Geodetic {
        latitude: Latitude::from_degrees(latitude_deg).ok()?,
        longitude: Longitude::from_degrees(longitude_deg).ok()?,
        height: EllipsoidHeight::from_metres(height_m).ok()?,
    })
}

/// `place` as the position of a sample in [`Coordinates::Global`].
#[inline]
pub(crate) fn global(place: Geodetic) -> Enu {
    Enu::new(place.latitude.degrees(), place.longitude.degrees(), place.height.metres())
}

/// What the three numbers of a track's positions are.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Coordinates {
    /// Metres east, north and up, which are kept.
    #[default]
    Local,
    /// Latitude, longitude and height.
    Global,
    /// Zero, zero and metres up, from a vehicle that does not know where it is.
    Height,
}

/// What the heights of a recording's places count from.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Datum {
    #[default]
    Unstated,
    SeaLevel,
    Takeoff,
}

/// One vehicle's records, in file order and on the log's clock.
#[derive(Default)]
pub(crate) struct Recording {
    pub name: Option<String>,
    pub vehicle: Option<Vehicle>,
    pub coordinates: Coordinates,
    pub datum: Datum,
    /// Not empty.
    pub track: Track,
    pub notes: Notes,
    /// Whether the vehicle was in the air before the first of its notes, where that is inferred.
    pub began_airborne: Option<bool>,
    /// The frame of local positions, for a log that gives it outright.
    pub frame: Option<LocalFrame>,
    /// The ground's altitude above sea level, where heights count from the take-off.
    pub ground_altitude_m: Option<f64>,
}

impl Recording {
    pub fn check_size(&self) -> Result<(), Error> {
        let longest = self.notes.counts().into_iter().fold(self.track.samples.len(), usize::max);
        limits::check("samples", longest, MAX_SAMPLES)
    }
}

/// Positions in file order.
#[derive(Default)]
pub(crate) struct Track {
    pub samples: Vec<Sample>,
    /// Where some local samples lie, by their indices.
    pub places: Vec<(usize, Geodetic)>,
    /// Each sample at which time stepped back, and the notes that came before it. A clock that
    /// restarts does so at one of these.
    pub setbacks: Vec<(usize, Counts)>,
    announced: usize,
    last_s: f64,
}

impl Track {
    /// Adds a sample, which comes after all of `notes` in the file.
    #[inline]
    pub fn push(&mut self, sample: Sample, notes: &mut Notes) {
        self.announce(sample.time_s, notes);
        self.samples.push(sample);
    }

    /// [`push`](Self::push) for a sample that the caller will store itself, at the index returned.
    #[inline]
    pub fn announce(&mut self, time_s: f64, notes: &mut Notes) -> usize {
        if time_s < std::mem::replace(&mut self.last_s, time_s) && self.announced > 0 {
            self.setbacks.push((self.announced, notes.counts()));
            notes.is_dated = false;
        }
        self.announced += 1;
        self.announced - 1
    }
}

/// The lengths of the lists in [`Notes`]: each channel's, then the calendar's and the states'.
pub(crate) type Counts = [usize; Channel::ALL.len() + 2];

/// What a log says beside its positions.
#[derive(Default)]
pub(crate) struct Notes {
    pub channels: [Signal; Channel::ALL.len()],
    /// Ties the log's clock to the calendar.
    pub calendar: Vec<(f64, Timestamp)>,
    /// Whether the vehicle thinks that it is in the air. Each holds until the next.
    pub airborne: Vec<(f64, bool)>,
    /// Whether the calendar has a tie from after the last setback.
    is_dated: bool,
}

impl Notes {
    /// Adds a value of `channel`, unless it stands for "unknown".
    #[inline(always)]
    pub fn record(&mut self, channel: Channel, time_s: f64, value: f64) {
        if channel.admits(value) {
            let value = if channel == Channel::Yaw { wrap_angle(value) } else { value };
            self.channels[channel as usize].push(time_s, value);
        }
    }

    /// Ties `time_s` to the calendar. One tie serves a run of the clock, so `instant` is seldom
    /// asked.
    #[inline]
    pub fn date(&mut self, time_s: f64, instant: impl FnOnce() -> Option<Timestamp>) {
        if !self.is_dated
            && let Some(instant) = instant()
        {
            self.calendar.push((time_s, instant));
            self.is_dated = true;
        }
    }

    /// Whether the throttle ever left zero, if it was logged.
    pub fn throttle_was_open(&self) -> Option<bool> {
        let throttle = self.channels[Channel::Throttle as usize].values();
        (!throttle.is_empty()).then(|| throttle.iter().any(|&value| value > 0.0))
    }

    pub fn counts(&self) -> Counts {
        let channels = self.channels.iter().map(|signal| signal.values().len());
        let mut counts = channels.chain([self.calendar.len(), self.airborne.len()]);
        std::array::from_fn(|_| counts.next().unwrap_or(0))
    }

    /// Takes away all but the first `counts` of the notes.
    pub fn split_off(&mut self, counts: &Counts) -> Self {
        let [channels @ .., calendar, airborne] = *counts;
        Self {
            channels: std::array::from_fn(|k| self.channels[k].split_off(channels[k])),
            calendar: split_off(&mut self.calendar, calendar),
            airborne: split_off(&mut self.airborne, airborne),
            is_dated: false,
        }
    }
}

/// Takes away all but the first `kept` values, and copies none if that is all of them.
pub(crate) fn split_off<T>(values: &mut Vec<T>, kept: usize) -> Vec<T> {
    if kept == 0 { std::mem::take(values) } else { values.split_off(kept.min(values.len())) }
}

/// A difference of times to the nanosecond, without the rounding noise of the subtraction.
#[inline]
pub(crate) fn elapsed_s(start_s: f64, time_s: f64) -> f64 {
    // Adding this leaves no room for a fraction. Unlike `round`, it vectorises on any processor.
    const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
    ((time_s - start_s) * 1e9 + ROUNDER - ROUNDER) / 1e9
}
