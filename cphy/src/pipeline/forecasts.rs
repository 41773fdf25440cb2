//! The trajectory forecast that a novel track gets, since no expert was trained on its kind.

use cphy_core::{BoundingBox, Enu, Forecast, History, Intent, StageError, TrajectoryForecaster};
use cphy_reservoir::{Forecaster, ForecasterSettings, TimeSeries};
use serde::{Deserialize, Serialize};

use super::Error;

const HORIZONS_S: [f64; 6] = [5.0, 10.0, 15.0, 20.0, 25.0, 30.0];
/// A forecast costs far more than an intent, so it serves for this long.
const LIFETIME_S: f64 = 5.0;

/// One reservoir that follows a recorded flight, and learns from each second only once.
#[derive(Default)]
pub(super) struct Follower {
    /// With the time of the last position that it has seen.
    forecaster: Option<(Forecaster, f64)>,
}

impl Follower {
    /// Nothing unless the track is novel. It then first catches up on the seconds that it missed.
    pub fn forecast(
        &mut self,
        history: &History,
        intent: Option<&Intent>,
    ) -> Result<Vec<Forecast>, Error> {
        if !intent.is_some_and(Intent::is_unknown) {
            return Ok(Vec::new());
        }
        let (recent, settings) = (history.recent(), ForecasterSettings::default());
        let first_s = history.start_s() + history.age_s() + 1.0 - recent.len() as f64;
        let (forecaster, seen_s) = match &mut self.forecaster {
            Some(following) => following,
            none => {
                let start = TimeSeries::new(&[first_s], &[recent[0].as_slice()])?;
                none.insert((Forecaster::fit(&start, &HORIZONS_S, &settings)?, first_s))
            }
        };
        let first_new = (*seen_s + 1.0 - first_s).round() as usize;
        for (index, position) in recent.iter().enumerate().skip(first_new) {
            *seen_s = first_s + index as f64;
            forecaster.observe(*seen_s, position.as_slice())?;
        }
        let forecasts = forecaster.predictions().map(|ahead| {
            let [position, half] = [ahead.values, ahead.half_widths].map(Enu::from_column_slice);
            let interval = BoundingBox::between(position - half, position + half);
            Forecast { time_s: ahead.time_s, position, interval, coverage: settings.coverage }
        });
        Ok(forecasts.collect())
    }
}

/// A live track's latest forecast. A stage keeps nothing between calls, so each is made afresh.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Forecasts {
    made_s: f64,
    points: Vec<Forecast>,
}

impl Forecasts {
    /// Forgets the forecast of a track that is not novel. For one that is, and whose forecast is
    /// due, returns how long it has waited.
    pub fn overdue_s(&mut self, history: &History, intent: Option<&Intent>) -> Option<f64> {
        if !intent.is_some_and(Intent::is_unknown) {
            self.points.clear();
            return None;
        }
        let waited_s = history.age_s() - self.made_s;
        (self.points.is_empty() || waited_s >= LIFETIME_S).then_some(waited_s)
    }

    pub fn renew(
        &mut self,
        history: &History,
        forecaster: &dyn TrajectoryForecaster,
    ) -> Result<(), StageError> {
        if let Some(recent) = history.recent_trajectory() {
            *self = Self {
                made_s: history.age_s(),
                points: forecaster.forecast(&recent, &HORIZONS_S)?,
            };
        }
        Ok(())
    }

    /// The points that still lie ahead.
    pub fn ahead(&self, history: &History) -> Vec<Forecast> {
        self.points.iter().copied().filter(|point| point.time_s > history.latest().time_s).collect()
    }
}
