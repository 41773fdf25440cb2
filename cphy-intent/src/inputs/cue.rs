use std::fmt;

use serde::Serialize;

/// What a group of a network's inputs describes. Each input belongs to exactly one.
///
/// A model of [windows](crate::Inputs::Window) has only `Outline`, `LatestMotion` and `Height`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cue {
    /// How long the track has been followed.
    Age,
    /// How far the path reaches.
    Size,
    /// The usual horizontal speed.
    Speed,
    /// The roughness of the positions, which is mostly the sensor's.
    Noise,
    /// How directly the path leads away from its start, and how long its legs are.
    Straightness,
    /// How often, how sharply and which way it turns.
    Turns,
    /// Whether its legs are parallel and advance across an area.
    ParallelLines,
    /// How wide and round it is, and how much area it encloses.
    EnclosedArea,
    /// Whether it runs over, or beside, an earlier part.
    Repetition,
    /// Where and for how long the drone stood still.
    Stops,
    /// Climbs, descents and dips.
    Height,
    /// The horizontal velocities of the last minute, or of the window.
    LatestMotion,
    /// Where the path and its corners lie, seen from the drone.
    Outline,
}

impl fmt::Display for Cue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Age => "age of the track",
            Self::Size => "size",
            Self::Speed => "speed",
            Self::Noise => "sensor noise",
            Self::Straightness => "straightness",
            Self::Turns => "turns",
            Self::ParallelLines => "parallel lines",
            Self::EnclosedArea => "enclosed area",
            Self::Repetition => "repetition",
            Self::Stops => "stops",
            Self::Height => "height",
            Self::LatestMotion => "latest motion",
            Self::Outline => "outline",
        })
    }
}
