use serde::{Deserialize, Serialize};

use crate::{BoundingBox, Enu, StageError, Trajectory};

/// Where a drone is expected to be at one time.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    /// The time predicted, in seconds on the trajectory's clock.
    pub time_s: f64,
    /// The best estimate, in metres east, north and up.
    pub position: Enu,
    /// The prediction interval of each coordinate, in metres.
    pub interval: BoundingBox,
    /// How often a measured coordinate is meant to fall inside its interval, such as 0.9.
    pub coverage: f64,
}

/// The stage that continues a trajectory.
///
/// An implementation keeps nothing between calls: the same history gives the same forecasts.
pub trait TrajectoryForecaster: Send + Sync {
    /// One forecast for each of `horizons_s`, in that order. A horizon counts seconds from the last
    /// sample of `history`.
    ///
    /// # Errors
    /// The implementation's own, such as for a horizon that is not above zero.
    fn forecast(
        &self,
        history: &Trajectory,
        horizons_s: &[f64],
    ) -> Result<Vec<Forecast>, StageError>;
}
