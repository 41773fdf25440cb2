//! The multi-sensor, multi-target tracker.

mod clock;
mod clutter;
pub(crate) mod device;
mod entry;
mod footprints;
mod hypothesis;
mod picture;
mod saved;
mod scan;
mod settings;
mod triangulation;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use clock::{Clock, MAX_WAIT_S};
use cphy_core::{Estimate, Report};
use entry::{Entry, check_time, frame_of};
use hypothesis::Hypothesis;
use picture::Picture;
use serde::{Deserialize, Serialize};
use settings::Rules;
pub use settings::{Association, Sensor, SensorKind, TrackerSettings};

use crate::Error;
use crate::error::check_count;

/// A track's number. It stays with the track and is never used again. Numbers rise with the time
/// at which tracks start, and skip those of tracks that were never confirmed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TrackId(pub u64);

impl fmt::Display for TrackId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A confirmed target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Track {
    /// Its number.
    pub id: TrackId,
    /// The name that it last gave, if any.
    pub identity: Option<Arc<str>>,
    /// The time of its latest report. The estimate is a prediction from then on.
    pub last_report_s: f64,
    /// Its position and velocity.
    pub estimate: Estimate,
}

/// What became of the reports that a [`Tracker`] was given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Taken in.
    pub accepted: u64,
    /// Refused as older than the lag.
    pub late: u64,
    /// Refused for an unknown sensor, or a measurement of the wrong kind or out of range.
    pub invalid: u64,
    /// Taken in, then given up for being over a minute ahead of the other reports.
    pub early: u64,
    /// Refused by `max_pending_reports`, or kept from starting a track by `max_tracks`.
    pub over_limit: u64,
}

/// Turns the reports of any number of sensors into one track for each target.
///
/// [`push`](Self::push) reports as they arrive and read [`tracks`](Self::tracks) at your own pace.
/// The tracks depend only on which reports were accepted, not on their order or on when tracks
/// were read. Memory is bounded by the settings. Save and restore it with serde; in JSON, exact
/// replay needs serde_json's `float_roundtrip` feature.
///
/// # Time
/// The tracker's clock follows the newest report. A report up to `lag_s` behind it takes its
/// proper place. One far ahead waits until the clock reaches it or further reports bear it out, so
/// a wrong timestamp harms no track. If reports may cease, call [`advance_to`](Self::advance_to).
///
/// Reports older than the lag are settled. Reading works the rest into a copy, which a late report
/// discards, so read once a scan and not once a report.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "saved::Saved<'_>")]
pub struct Tracker {
    rules: Rules,
    clock: Clock,
    counts: Counts,
    settled: Picture,
    /// The reports not yet in `settled`, by frame.
    pending: BTreeMap<i64, Vec<Entry>>,
    pending_count: usize,
    preview: Option<Preview>,
}

/// The settled picture with the pending reports added, up to and including `last_frame`.
#[derive(Debug, Clone)]
struct Preview {
    picture: Picture,
    last_frame: i64,
}

impl Tracker {
    /// A tracker with no tracks.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a setting out of its range, [`Error::RepeatedSensor`],
    /// [`Error::TooMany`] sensors, or those of [`Imm::new`](crate::Imm::new).
    pub fn new(settings: TrackerSettings) -> Result<Self, Error> {
        Ok(Self {
            settled: Picture::new(settings.sensors.len()),
            rules: Rules::new(settings)?,
            clock: Clock::default(),
            counts: Counts::default(),
            pending: BTreeMap::new(),
            pending_count: 0,
            preview: None,
        })
    }

    /// Takes in a report.
    ///
    /// # Errors
    /// [`Error::Late`]; [`Error::UnknownSensor`], [`Error::WrongMeasurement`] or
    /// [`Error::Invalid`]; [`Error::TooMany`] for an identity over 256 bytes or a full buffer. The
    /// refusal is counted and harms no track, so a service can log it and carry on.
    pub fn push(&mut self, report: &Report) -> Result<(), Error> {
        let entry = Entry::new(report, &self.rules).inspect_err(|_| self.counts.invalid += 1)?;
        let time_s = entry.time_s;
        if let Some(oldest_s) = self.clock.oldest_s.filter(|&oldest_s| time_s < oldest_s) {
            self.counts.late += 1;
            if self.clock.was_misled(time_s, &self.rules) {
                self.start_afresh();
            }
            return Err(Error::Late { time_s, oldest_s });
        }
        // The clock moves first, so that a full buffer can empty.
        if let Some(now_s) = self.clock.follow(&entry, &self.rules) {
            self.advance(now_s);
        }
        self.hold(entry).inspect_err(|_| self.counts.over_limit += 1)?;
        self.counts.accepted += 1;
        Ok(())
    }

    /// Moves the clock on to `time_s`, which is trusted. An earlier time changes nothing.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless the time is within ±10¹⁰ s.
    pub fn advance_to(&mut self, time_s: f64) -> Result<(), Error> {
        self.advance(check_time(time_s)?);
        Ok(())
    }

    /// Declares that every report up to and including `time_s` has been pushed, and moves the
    /// clock there. Call it at the end of a log. Calling it after each scan of a feed that is
    /// never late shows new tracks without waiting for the lag, and halves the work.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless the time is within ±10¹⁰ s.
    pub fn settle(&mut self, time_s: f64) -> Result<(), Error> {
        self.clock.close(check_time(time_s)?.next_up());
        self.advance(time_s);
        self.preview = None;
        if let Some(frame) = self.pending.get_mut(&frame_of(time_s)) {
            let later = frame.extract_if(.., |entry| entry.time_s > time_s).collect();
            let due = std::mem::replace(frame, later);
            self.pending_count -= due.len();
            self.settled.add_frame(&due, &self.rules);
        }
        self.pending.retain(|_, frame| !frame.is_empty());
        Ok(())
    }

    /// The clock, or `None` until reports have come for long enough to set it.
    pub fn time_s(&self) -> Option<f64> {
        self.clock.now_s
    }

    /// The confirmed tracks at the clock's time, in order of id.
    pub fn tracks(&mut self) -> Vec<Track> {
        self.clock.now_s.map_or_else(Vec::new, |now_s| self.read(now_s))
    }

    /// The confirmed tracks, in order of id, predicted to `time_s`. Those that would have ended by
    /// then are left out. The clock does not move. For a time a little before a track's latest
    /// report, its position is taken back along its velocity.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless the time is within ±10¹⁰ s.
    pub fn tracks_at(&mut self, time_s: f64) -> Result<Vec<Track>, Error> {
        Ok(self.read(check_time(time_s)?))
    }

    /// What became of the reports so far.
    pub fn counts(&self) -> Counts {
        Counts { over_limit: self.counts.over_limit + self.settled.crowded_out, ..self.counts }
    }

    /// The settings that it was made with.
    pub fn settings(&self) -> &TrackerSettings {
        &self.rules.settings
    }

    #[inline]
    fn hold(&mut self, entry: Entry) -> Result<(), Error> {
        let limit = self.rules.settings.max_pending_reports;
        check_count("pending reports", self.pending_count + 1, limit)?;
        let frame = frame_of(entry.time_s);
        self.preview.take_if(|preview| frame <= preview.last_frame);
        self.pending.entry(frame).or_default().push(entry);
        self.pending_count += 1;
        Ok(())
    }

    /// Moves the clock, gives up the reports far ahead of it, and settles the frames that can gain
    /// no more reports.
    fn advance(&mut self, time_s: f64) {
        if self.clock.now_s < Some(time_s) {
            self.give_up_after(time_s + MAX_WAIT_S + self.rules.longest_period_s);
        }
        self.clock.advance(time_s, self.rules.settings.lag_s);
        let first_open = self.clock.oldest_s.map(frame_of);
        while let Some(frame) = self.pending.first_entry().filter(|at| Some(*at.key()) < first_open)
        {
            let (number, entries) = frame.remove_entry();
            self.preview.take_if(|preview| preview.last_frame < number);
            self.pending_count -= entries.len();
            self.settled.add_frame(&entries, &self.rules);
        }
    }

    /// Forgets the clock and all that was believed by it. Track numbers and counts carry on.
    fn start_afresh(&mut self) {
        let mut settled = Picture::new(self.rules.devices.len());
        (settled.started, settled.crowded_out) = (self.settled.started, self.settled.crowded_out);
        self.give_up_after(-cphy_core::Sample::MAX_TIME_S);
        (self.clock, self.settled, self.preview) = (Clock::default(), settled, None);
    }

    fn give_up_after(&mut self, time_s: f64) {
        while let Some(frame) = self.pending.last_entry().filter(|at| *at.key() > frame_of(time_s))
        {
            let count = frame.remove().len();
            self.pending_count -= count;
            self.counts.early += count as u64;
        }
    }

    fn read(&mut self, time_s: f64) -> Vec<Track> {
        self.refresh_preview();
        let picture = self.preview.as_ref().map_or(&self.settled, |preview| &preview.picture);
        let Some(mut scratch) = picture.tracks.first().map(|first| first.filter.clone()) else {
            return Vec::new();
        };
        // A late report could still renumber a track whose start is not settled.
        let shown = |track: &Hypothesis| {
            track.confirmed && track.expires_s >= time_s && track.id.0 <= self.settled.started
        };
        let mut tracks = Vec::with_capacity(picture.tracks.len());
        for (row, track) in picture.tracks.iter().enumerate().filter(|(_, track)| shown(track)) {
            picture.tracks.get(row + 4).inspect(|soon| soon.filter.prefetch_estimate());
            tracks.extend(track.track(time_s, &mut scratch, &self.rules));
        }
        if !tracks.is_sorted_by_key(|track| track.id) {
            tracks.sort_by_cached_key(|track| track.id);
        }
        tracks
    }

    /// Brings the preview up to the clock.
    fn refresh_preview(&mut self) {
        let Some(now) = self.clock.now_s.map(frame_of) else { return };
        let done = self.preview.as_ref().map(|preview| preview.last_frame);
        for (&frame, entries) in self.pending.range(..=now).filter(|(at, _)| Some(**at) > done) {
            let start = || Preview { picture: self.settled.clone(), last_frame: frame };
            let preview = self.preview.get_or_insert_with(start);
            preview.picture.add_frame(entries, &self.rules);
            preview.last_frame = frame;
        }
    }
}
