use cphy_core::{
    Airspace, AirspacePredictor, BoundingBox, BoxForecast, History, Intent, StageError,
};

use super::HORIZONS_S;

/// The baseline: the drone keeps its velocity of the last second. It has no calibrated bound, so
/// a box's bound is the box itself with a coverage of zero.
#[derive(Debug, Clone, Copy, Default)]
pub struct ConstantVelocityPredictor;

impl ConstantVelocityPredictor {
    pub(crate) fn boxes(track: &History) -> Option<[BoundingBox; 2]> {
        let [before, now] = *track.recent().last_chunk()?;
        Some(
            HORIZONS_S.map(|horizon_s| {
                BoundingBox::between(now, now + (now - before) * horizon_s as f64)
            }),
        )
    }
}

impl AirspacePredictor for ConstantVelocityPredictor {
    fn predict(&self, tracks: &[(&History, &Intent)]) -> Result<Vec<Option<Airspace>>, StageError> {
        let forecast = |(best, horizon_s)| BoxForecast {
            horizon_s: horizon_s as f64,
            best,
            bound: best,
            coverage: 0.0,
        };
        let airspaces = tracks.iter().map(|(track, _)| {
            let boxes = Self::boxes(track)?.into_iter().zip(HORIZONS_S).map(forecast).collect();
            Some(Airspace { boxes, paths: Vec::new() })
        });
        Ok(airspaces.collect())
    }
}
