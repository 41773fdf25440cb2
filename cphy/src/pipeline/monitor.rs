//! From live sensor reports to a situation each second.

mod saved;
mod situation;

use std::collections::BTreeMap;
use std::sync::Arc;

use cphy_conflict::{
    LocalZone, SeparationAlerts, SeparationSettings, SeparationWatch, ZoneAlerts, ZoneSettings,
    ZoneWatch,
};
use cphy_core::{
    Airspace, AirspacePredictor, History, Intent, IntentClassifier, Report, Sample,
    TrajectoryForecaster,
};
use cphy_intent::IntentModel;
use cphy_reservoir::ReservoirForecaster;
use cphy_track::{Counts, Track, TrackId, Tracker, TrackerSettings};
use serde::{Deserialize, Serialize};

pub use self::situation::{MonitoredTrack, Situation};
use super::Error;
use super::forecasts::Forecasts;

/// A silence is a gap in a track's history if it is longer than this, and than three periods of
/// the slowest sensor.
const SHORTEST_GAP_S: f64 = 10.0;

/// The parts of a [`Monitor`] that you can replace. The default has the embedded model and the
/// reservoir forecaster.
#[derive(Clone)]
pub struct Stages {
    /// Gives each track its intent and novelty.
    pub classifier: Arc<dyn IntentClassifier>,
    /// Gives it boxes, and the paths on which zone entry is judged.
    pub predictor: Arc<dyn AirspacePredictor>,
    /// Continues the tracks whose intent is unknown.
    pub forecaster: Arc<dyn TrajectoryForecaster>,
}

impl From<IntentModel> for Stages {
    fn from(model: IntentModel) -> Self {
        let model = Arc::new(model);
        Self {
            classifier: model.clone(),
            predictor: model,
            forecaster: Arc::new(ReservoirForecaster::default()),
        }
    }
}

impl Default for Stages {
    fn default() -> Self {
        IntentModel::embedded().clone().into()
    }
}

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
/// also across [`save`](Self::save) and [`restore`](Self::restore). Its memory depends on the
/// number of live tracks, not on how long it has run.
///
/// ```
/// use cphy::conflict::{AlertLevel, LocalZone};
/// use cphy::pipeline::{Monitor, MonitorSettings, Stages};
/// use cphy::{Measurement, Report};
///
/// let site = LocalZone::circle("site", [600.0, 0.0], 100.0)?;
/// let mut monitor = Monitor::new(MonitorSettings::default(), vec![site], Stages::default())?;
/// let mut latest = None;
/// for second in (0..=45).map(f64::from) {
///     let position = Measurement::position([10.0 * second, 0.0, 50.0]);
///     let report = Report::new(second, "remote-id", position).with_identity("drone");
///     latest = monitor.push(&report)?.or(latest);
/// }
/// assert_eq!(latest.unwrap().tracks[0].zones[0].level, AlertLevel::Warning);
/// # Ok::<(), cphy::pipeline::Error>(())
/// ```
#[derive(Clone)]
pub struct Monitor {
    stages: Stages,
    zones: ZoneWatch,
    separation: SeparationWatch,
    state: State,
}

#[derive(Clone, Serialize, Deserialize)]
struct State {
    settings: MonitorSettings,
    tracker: Tracker,
    /// The time of the latest situation.
    second: Option<f64>,
    memories: BTreeMap<TrackId, Memory>,
    separation: SeparationAlerts,
}

/// What is kept of one track from second to second.
#[derive(Clone, Serialize, Deserialize)]
struct Memory {
    history: History,
    alerts: ZoneAlerts,
    forecasts: Forecasts,
}

impl Monitor {
    /// A monitor that has seen nothing yet.
    ///
    /// # Errors
    /// [`Error::Track`] or [`Error::Conflict`] for a bad setting.
    pub fn new(
        settings: MonitorSettings,
        zones: Vec<LocalZone>,
        stages: Stages,
    ) -> Result<Self, Error> {
        let tracker = Tracker::new(settings.tracker.clone())?;
        let (memories, separation) = Default::default();
        Self::with_state(
            State { settings, tracker, second: None, memories, separation },
            zones,
            stages,
        )
    }

    /// Takes in a report. If it moves the clock past a whole second, this returns the situation at
    /// that second.
    ///
    /// # Errors
    /// [`Error::Track`] for a report that is late or invalid; it harms no track, so you can log it
    /// and carry on. [`Error::Stage`] if a stage fails, which costs that second's situation.
    pub fn push(&mut self, report: &Report) -> Result<Option<Situation>, Error> {
        self.state.tracker.push(report)?;
        let Some(now_s) = self.state.tracker.time_s() else { return Ok(None) };
        // The clock goes back only when the tracker starts afresh after a burst of wrong times.
        self.state.second.take_if(|second| now_s < *second);
        // More reports may come for the second that the clock stands on.
        self.reach(now_s.ceil() - 1.0)
    }

    /// Moves the clock on to `time_s`, and returns the situation at the last whole second if that
    /// is new. Call it from a timer, so that tracks end and alerts move on when reports cease.
    ///
    /// # Errors
    /// [`Error::Track`] for a time that is not finite, and [`Error::Stage`].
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

    fn with_state(state: State, zones: Vec<LocalZone>, stages: Stages) -> Result<Self, Error> {
        let zones = ZoneWatch::new(zones, &state.settings.zones)?;
        Ok(Self {
            stages,
            zones,
            separation: SeparationWatch::new(&state.settings.separation)?,
            state,
        })
    }

    fn reach(&mut self, time_s: f64) -> Result<Option<Situation>, Error> {
        if self.state.second.is_some_and(|second| time_s <= second) {
            return Ok(None);
        }
        self.state.second = Some(time_s);
        let tracks = self.state.tracker.tracks_at(time_s)?;
        self.remember(&tracks)?;
        let estimates = tracks.iter().map(|track| (track.id.0, &track.estimate));
        let encounters = self.separation.update(time_s, estimates, &mut self.state.separation)?;
        let judged = self.judge()?;
        self.renew_forecasts(judged.iter().map(|(intent, _)| intent.as_ref()))?;

        let each = tracks.into_iter().zip(self.state.memories.values_mut()).zip(judged);
        let tracks = each.map(|((track, memory), (intent, airspace))| {
            let moving =
                cphy_conflict::Track::new(track.estimate).with_airspace(&airspace, &memory.history);
            let zones = self.zones.update(&moving, &mut memory.alerts)?;
            Ok(MonitoredTrack::new(
                track,
                intent,
                airspace.boxes,
                memory.forecasts.ahead(&memory.history),
                zones,
            ))
        });
        Ok(Some(Situation { time_s, tracks: tracks.collect::<Result<_, Error>>()?, encounters }))
    }

    /// Leaves one memory for each of `tracks`, which are in order of id.
    fn remember(&mut self, tracks: &[Track]) -> Result<(), Error> {
        let sensors = self.state.settings.tracker.sensors.iter();
        let max_gap_s = sensors.map(|sensor| 3.0 * sensor.period_s).fold(SHORTEST_GAP_S, f64::max);
        let memories = &mut self.state.memories;
        memories.retain(|id, _| tracks.binary_search_by_key(id, |track| track.id).is_ok());
        for Track { id, estimate, .. } in tracks {
            let sample = Sample::new(estimate.time_s, estimate.position);
            if let Some(memory) = memories.get_mut(id) {
                memory.history.push(sample)?;
            } else {
                let (alerts, forecasts) = Default::default();
                memories.insert(
                    *id,
                    Memory { history: History::new(sample, max_gap_s)?, alerts, forecasts },
                );
            }
        }
        Ok(())
    }

    fn judge(&self) -> Result<Vec<(Option<Intent>, Airspace)>, Error> {
        let histories = Vec::from_iter(self.state.memories.values().map(|memory| &memory.history));
        let intents = self.stages.classifier.classify(&histories)?;
        cphy_core::Error::check_length(
            "intents from the classifier",
            histories.len(),
            intents.len(),
        )?;
        let known = histories
            .iter()
            .zip(&intents)
            .filter_map(|(history, intent)| Some((*history, intent.as_ref()?)));
        let known = Vec::from_iter(known);
        let airspaces = self.stages.predictor.predict(&known)?;
        cphy_core::Error::check_length(
            "airspaces from the predictor",
            known.len(),
            airspaces.len(),
        )?;
        let mut airspaces = airspaces.into_iter();
        let judged = intents.into_iter().map(|intent| {
            let airspace = intent.as_ref().and_then(|_| airspaces.next()?);
            (intent, airspace.unwrap_or_default())
        });
        Ok(judged.collect())
    }

    fn renew_forecasts<'a>(
        &mut self,
        intents: impl Iterator<Item = Option<&'a Intent>>,
    ) -> Result<(), Error> {
        let due = self.state.memories.values_mut().zip(intents).filter_map(|(memory, intent)| {
            Some((memory.forecasts.overdue_s(&memory.history, intent)?, memory))
        });
        let mut due = Vec::from_iter(due);
        due.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, memory) in due.into_iter().take(self.state.settings.forecasts_per_second) {
            memory.forecasts.renew(&memory.history, &*self.stages.forecaster)?;
        }
        Ok(())
    }
}
