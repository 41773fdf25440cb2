use serde::Serialize;

use crate::{BoundingBox, Enu, History, Intent, StageError};

/// Where a drone will be in the near future.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Airspace {
    /// One box for each horizon, the nearest first.
    pub boxes: Vec<BoxForecast>,
    /// The ways that it may go, whose probabilities sum to 1. Empty if the predictor has none.
    pub paths: Vec<PossiblePath>,
}

/// The box around a drone's whole path from now to a horizon.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct BoxForecast {
    /// Seconds from now.
    pub horizon_s: f64,
    /// The best estimate.
    #[serde(flatten)]
    pub best: BoundingBox,
    /// A larger box that holds the whole path with probability `coverage`.
    pub bound: BoundingBox,
    /// How often `bound` is meant to hold, such as 0.9.
    pub coverage: f64,
}

/// One way that a drone may go.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PossiblePath {
    /// The probability that it goes this way.
    pub probability: f64,
    /// Its course from the present position on, in order of horizon.
    pub points: Vec<PathPoint>,
}

/// A point of a [`PossiblePath`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct PathPoint {
    /// Seconds from now.
    pub horizon_s: f64,
    /// The expected position if the drone goes this way.
    pub position: Enu,
    /// The standard deviation about it along any horizontal axis, in metres.
    pub horizontal_sigma_m: f64,
    /// The standard deviation of the height, in metres.
    pub vertical_sigma_m: f64,
}

/// The stage that tells where drones will be.
pub trait AirspacePredictor: Send + Sync {
    /// The airspace of each track, in order, given its intent; `None` for one that is too short.
    /// "Now" is the last of a track's [`recent`](History::recent) seconds.
    ///
    /// # Errors
    /// The implementation's own.
    fn predict(&self, tracks: &[(&History, &Intent)]) -> Result<Vec<Option<Airspace>>, StageError>;
}
