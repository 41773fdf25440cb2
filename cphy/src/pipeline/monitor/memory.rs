//! What a monitor keeps of one track from second to second.

use cphy_conflict::ZoneAlerts;
use cphy_core::{Error, History, Sample};
use cphy_track::{Track, TrackerSettings};
use serde::{Deserialize, Serialize};

use super::check_position;
use crate::pipeline::forecasts::Forecasts;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Memory {
    /// Where the track was at the seconds that had a new report.
    history: History,
    /// The time of the last of those reports.
    #[serde(default)]
    reported_s: Option<f64>,
    /// Between reports, the history carried on to the present. Kept, such guesses would give the
    /// path a jump at each report.
    #[serde(skip)]
    coasting: Option<History>,
    alerts: ZoneAlerts,
    forecasts: Forecasts,
}

impl Memory {
    pub fn new(track: &Track, settings: &TrackerSettings) -> Result<Self, Error> {
        Ok(Self {
            history: History::new(sample(track), longest_silence_s(settings))?,
            reported_s: Some(track.last_report_s),
            coasting: None,
            alerts: ZoneAlerts::default(),
            forecasts: Forecasts::default(),
        })
    }

    pub fn follow(&mut self, track: &Track) -> Result<(), Error> {
        let (now, reported_s) = (sample(track), track.last_report_s);
        if self.reported_s != Some(reported_s) && reported_s <= now.time_s + 1.0 {
            (self.reported_s, self.coasting) = (Some(reported_s), None);
            return self.history.push(now);
        }
        self.coasting.insert(self.history.clone()).push(now)
    }

    /// The track until the latest second.
    pub fn history(&self) -> &History {
        self.coasting.as_ref().unwrap_or(&self.history)
    }

    pub fn parts(&mut self) -> (&History, &mut ZoneAlerts, &mut Forecasts) {
        (self.coasting.as_ref().unwrap_or(&self.history), &mut self.alerts, &mut self.forecasts)
    }

    /// Checks one from a file whose latest situation is at `second`.
    pub fn check(&self, second: f64) -> Result<(), Error> {
        let Self { history, alerts, .. } = self;
        let time_s = alerts.time_s().into_iter().fold(history.latest().time_s, f64::max);
        Error::check(
            "a track's time",
            time_s,
            time_s <= second,
            "no later than the latest situation",
        )?;
        let others =
            history.outline().iter().map(|point| point.position).chain([history.latest().position]);
        history.recent().iter().copied().chain(others).try_for_each(check_position)
    }
}

/// How long a track can go without a report and live on, with a margin.
pub(super) fn longest_silence_s(settings: &TrackerSettings) -> f64 {
    let periods_s = settings.sensors.iter().map(|sensor| 4.0 * sensor.period_s);
    (periods_s.fold(settings.coast_s, f64::max) + 2.0).clamp(10.0, History::MAX_GAP_S)
}

fn sample(track: &Track) -> Sample {
    Sample::new(track.estimate.time_s, track.estimate.position)
}
