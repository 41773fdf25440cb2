//! The trajectory forecast that a novel track gets, since no expert was trained on its kind.

use cphy_core::{Forecast, History, Intent, StageError, TrajectoryForecaster};
use serde::{Deserialize, Serialize};

const HORIZONS_S: [f64; 6] = [5.0, 10.0, 15.0, 20.0, 25.0, 30.0];
/// A forecast costs far more than an intent, so it serves for this long.
const LIFETIME_S: f64 = 5.0;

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
