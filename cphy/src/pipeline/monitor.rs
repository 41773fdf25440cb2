//! From live sensor reports to a situation each second.

mod memory;
mod saved;
mod situation;
mod stages;

use std::collections::BTreeMap;

use cphy_conflict::{
    LocalZone, SeparationAlerts, SeparationSettings, SeparationWatch, WatchedTrack, ZoneSettings,
    ZoneWatch,
};
use cphy_core::{Airspace, Enu, Estimate, History, Intent, Measurement, Report};
use cphy_track::{Counts, Track, TrackId, Tracker, TrackerSettings};
use serde::{Deserialize, Serialize};

use self::memory::{Memory, longest_silence_s};
pub use self::situation::{MonitoredTrack, Situation};
pub use self::stages::Stages;
use super::Error;

/// The largest coordinate, speed and standard deviation of a track. It leaves room for any map
/// grid, and keeps a forecast within what the later steps accept.
const LARGEST: f64 = 3e7;

/// How a [`Monitor`] tracks and alerts. Only the tracker's sensors usually need setting.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MonitorSettings {
    /// The sensors, and the rules of tracking.
    pub tracker: TrackerSettings,
    /// How zone entry is judged.
    pub zones: ZoneSettings,
    /// How close two drones may come.
    pub separation: SeparationSettings,
    /// The most novel tracks whose forecast is renewed each second, longest waiting first, which
    /// bounds the work. Default 4.
    pub forecasts_per_second: usize,
}

impl Default for MonitorSettings {
    fn default() -> Self {
        Self {
            tracker: TrackerSettings::default(),
            zones: ZoneSettings::default(),
            separation: SeparationSettings::default(),
            forecasts_per_second: 4,
        }
    }
}

/// Turns sensor reports into tracks with intent, novelty, boxes, forecasts and alerts.
///
/// It has no clock or thread of its own, and the same reports always give the same situations,
/// also across [`save`](Self::save) and [`load`](Self::load). Its memory depends on the
/// number of live tracks, not on how long it has run.
///
/// ```
/// use cphy::conflict::{AlertLevel, LocalZone};
/// use cphy::pipeline::{Monitor, MonitorSettings, Stages};
/// use cphy::{Measurement, Report};
///
/// let site = LocalZone::circle("site", [600.0, 0.0], 100.0)?;
/// let mut monitor = Monitor::new(vec![site], Stages::default(), MonitorSettings::default())?;
/// let mut latest = None;
/// for second in (0..=45).map(f64::from) {
///     let position = Measurement::position([10.0 * second, 0.0, 50.0]);
///     let report = Report::new(second, "remote-id", position).with_identity("drone");
///     latest = monitor.push(&report)?.pop().or(latest);
/// }
/// assert_eq!(latest.unwrap().tracks[0].zones[0].level, AlertLevel::Warning);
/// # Ok::<(), cphy::pipeline::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Monitor {
    stages: Stages,
    zones: ZoneWatch,
    separation: SeparationWatch,
    state: State,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct State {
    settings: MonitorSettings,
    tracker: Tracker,
    /// The time of the latest situation.
    second: Option<f64>,
    memories: BTreeMap<TrackId, Memory>,
    separation: SeparationAlerts,
}

impl Monitor {
    /// A monitor that has seen nothing yet.
    ///
    /// # Errors
    /// [`Error::Track`] or [`Error::Conflict`] for a bad setting.
    pub fn new(
        zones: Vec<LocalZone>,
        stages: Stages,
        settings: MonitorSettings,
    ) -> Result<Self, Error> {
        let tracker = Tracker::new(settings.tracker.clone())?;
        let (memories, separation) = Default::default();
        Self::with_state(
            State { settings, tracker, second: None, memories, separation },
            zones,
            stages,
        )
    }

    /// Takes in a report, and returns the situation at each whole second that it moves the clock
    /// past. That is none or one, unless reports come less often than once a second. The seconds of
    /// a silence that no track outlives are left out.
    ///
    /// # Errors
    /// [`Error::Track`] for a report that is late or invalid, and [`Error::Invalid`] for one over
    /// 30,000 km from the origin; neither harms a track, so you can log it and carry on.
    /// [`Error::Stage`] or [`Error::Intent`] if a stage fails, which costs this call's situations.
    pub fn push(&mut self, report: &Report) -> Result<Vec<Situation>, Error> {
        if let Measurement::Position { position, .. } = report.measurement {
            check_position(position)?;
        }
        self.state.tracker.push(report)?;
        let Some(now_s) = self.state.tracker.time_s() else { return Ok(Vec::new()) };
        // The clock goes back only when the tracker starts afresh after a burst of wrong times.
        if self.state.second.take_if(|second| now_s < *second).is_some() {
            self.state.memories.clear();
        }
        // More reports may come for the second that the clock stands on.
        let last_s = now_s.ceil() - 1.0;
        let mut situations = self.catch_up_to(last_s)?;
        situations.extend(self.reach(last_s)?);
        Ok(situations)
    }

    /// Moves the clock on to `time_s`, and returns the situation at the last whole second if that
    /// is new. Call it from a timer, so that tracks end and alerts move on when reports cease.
    ///
    /// # Errors
    /// [`Error::Track`] for a time that is not within ±10¹⁰ s, and [`Error::Stage`] or
    /// [`Error::Intent`] if a stage fails.
    pub fn advance_to(&mut self, time_s: f64) -> Result<Option<Situation>, Error> {
        self.state.tracker.advance_to(time_s)?;
        self.reach(time_s.floor())
    }

    /// As [`advance_to`](Self::advance_to), and declares that every report up to `time_s` has been
    /// pushed. For a feed that is never late, this halves the tracker's work.
    ///
    /// # Errors
    /// As for `advance_to`.
    pub fn settle(&mut self, time_s: f64) -> Result<Option<Situation>, Error> {
        self.state.tracker.settle(time_s)?;
        self.reach(time_s.floor())
    }

    /// The clock, or `None` until reports have set it.
    pub fn time_s(&self) -> Option<f64> {
        self.state.tracker.time_s()
    }

    /// How many reports were accepted and refused.
    pub fn counts(&self) -> Counts {
        self.state.tracker.counts()
    }

    /// A live track until the latest situation, as the stages saw it. With it,
    /// [`explain_track`](cphy_intent::IntentModel::explain_track) tells why it has its intent.
    pub fn history(&self, id: TrackId) -> Option<&History> {
        self.state.memories.get(&id).map(Memory::history)
    }

    fn with_state(state: State, zones: Vec<LocalZone>, stages: Stages) -> Result<Self, Error> {
        let zones = ZoneWatch::new(zones, state.settings.zones)?;
        let separation = SeparationWatch::new(state.settings.separation)?;
        Ok(Self { stages, zones, separation, state })
    }

    /// The situations between the latest and that at `last_s`, of the tracks that were in both.
    fn catch_up_to(&mut self, last_s: f64) -> Result<Vec<Situation>, Error> {
        let missed = self.state.second.map_or(0.0, |second| last_s - second - 1.0);
        let mut situations = Vec::new();
        if missed < 1.0 {
            return Ok(situations);
        }
        let count = missed.min(longest_silence_s(self.state.tracker.settings())) as u32;
        for before in (1..=count).rev() {
            let time_s = last_s - f64::from(before);
            let mut tracks = self.tracks_at(time_s)?;
            tracks.retain(|track| self.state.memories.contains_key(&track.id));
            if tracks.is_empty() {
                break;
            }
            situations.push(self.situation(time_s, tracks)?);
        }
        Ok(situations)
    }

    fn reach(&mut self, time_s: f64) -> Result<Option<Situation>, Error> {
        if self.state.second.is_some_and(|second| time_s <= second) {
            return Ok(None);
        }
        let tracks = self.tracks_at(time_s)?;
        self.situation(time_s, tracks).map(Some)
    }

    /// One that wild reports have flung off the earth is left out, or it would fail every second.
    fn tracks_at(&mut self, time_s: f64) -> Result<Vec<Track>, Error> {
        let mut tracks = self.state.tracker.tracks_at(time_s)?;
        tracks.retain(|track| {
            let Estimate { position, velocity, covariance, .. } = &track.estimate;
            let sigmas = covariance.diagonal().map(f64::sqrt);
            position.iter().chain(velocity).chain(&sigmas).all(|value| value.abs() <= LARGEST)
        });
        Ok(tracks)
    }

    fn situation(&mut self, time_s: f64, tracks: Vec<Track>) -> Result<Situation, Error> {
        self.state.second = Some(time_s);
        self.remember(&tracks)?;
        let estimates = tracks.iter().map(|track| (track.id.0, &track.estimate));
        let encounters = self.separation.update(time_s, estimates, &mut self.state.separation)?;
        let histories = Vec::from_iter(self.state.memories.values().map(Memory::history));
        let judged = self.stages.judge(&histories)?;
        self.renew_forecasts(&judged)?;

        let each = tracks.into_iter().zip(self.state.memories.values_mut()).zip(judged);
        let tracks = each.map(|((track, memory), (intent, airspace))| {
            let (history, alerts, forecasts) = memory.parts();
            let watched = WatchedTrack::new(track.estimate).with_airspace(&airspace, history);
            let zones = self.zones.update(&watched, alerts)?;
            Ok(MonitoredTrack::new(track, intent, airspace.boxes, forecasts.ahead(history), zones))
        });
        Ok(Situation { time_s, tracks: tracks.collect::<Result<_, Error>>()?, encounters })
    }

    /// Leaves one memory for each of `tracks`, which are in order of id.
    fn remember(&mut self, tracks: &[Track]) -> Result<(), Error> {
        let State { memories, tracker, .. } = &mut self.state;
        memories.retain(|id, _| tracks.binary_search_by_key(id, |track| track.id).is_ok());
        for track in tracks {
            match memories.get_mut(&track.id) {
                Some(memory) => memory.follow(track)?,
                None => _ = memories.insert(track.id, Memory::new(track, tracker.settings())?),
            }
        }
        Ok(())
    }

    fn renew_forecasts(&mut self, judged: &[(Option<Intent>, Airspace)]) -> Result<(), Error> {
        let due =
            self.state.memories.values_mut().zip(judged).filter_map(|(memory, (intent, _))| {
                let (history, _, forecasts) = memory.parts();
                Some((forecasts.overdue_s(history, intent.as_ref())?, history, forecasts))
            });
        let mut due = Vec::from_iter(due);
        due.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, history, forecasts) in
            due.into_iter().take(self.state.settings.forecasts_per_second)
        {
            forecasts.renew(history, &*self.stages.forecaster)?;
        }
        Ok(())
    }
}

fn check_position(position: Enu) -> Result<(), cphy_core::Error> {
    let far_m = position.amax();
    cphy_core::Error::check("a coordinate", far_m, far_m <= LARGEST, "within ±3e7 m").map(drop)
}
