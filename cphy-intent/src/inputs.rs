//! What the networks read of a track.

mod frame;
mod polyline;
mod precedent;
mod shape;
mod whole_track;
mod window;

use cphy_core::History;
use serde::{Deserialize, Serialize};

pub(crate) use self::frame::Frame;

/// What a model reads of a track. Neither kind depends on position or absolute height.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Inputs {
    /// The shape of the whole path so far and the latest motion, both seen from the drone's
    /// heading. It needs 8 s of track.
    #[default]
    WholeTrack,
    /// The paper's sub-trajectory: each second's position, from the first, and velocity. Its
    /// summary is the mean, standard deviation, minimum and maximum of those six.
    Window {
        /// How many seconds, from 2 to 240. The paper has 8, 16, 32 and 64.
        seconds: usize,
        /// Whether the window is turned to the drone's heading, with its large values compressed.
        /// The paper's is not, so its models learn the headings of their training flights.
        turned: bool,
    },
}

/// The numbers that a model reads of one track at one time.
#[derive(Debug, Clone, PartialEq)]
pub struct Features {
    /// Steps one after another, each with the same channels.
    pub sequence: Vec<f32>,
    /// Figures of the track as a whole.
    pub summary: Vec<f32>,
    pub(crate) frame: Frame,
}

/// The sizes of [`Features`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Layout {
    pub steps: usize,
    pub channels: usize,
    pub summary: usize,
}

impl Inputs {
    /// How many positions, one second apart, a track needs since its start or its last gap.
    pub fn seconds_needed(self) -> usize {
        match self {
            Self::WholeTrack => 8,
            Self::Window { seconds, .. } => seconds,
        }
    }

    /// The features of `track`, or `None` if it is too short.
    pub fn read(self, track: &History) -> Option<Features> {
        let start = track.recent().len().checked_sub(self.seconds_needed().max(2))?;
        Some(match self {
            Self::WholeTrack => whole_track::read(track),
            Self::Window { turned, .. } => window::read(&track.recent()[start..], turned),
        })
    }

    pub(crate) fn check(self) -> Result<(), cphy_core::Error> {
        let seconds = self.seconds_needed();
        let fits = (2..=History::RECENT_SECONDS).contains(&seconds);
        cphy_core::Error::check("the window", seconds as f64, fits, "from 2 to 240 s").map(drop)
    }

    pub(crate) fn layout(self) -> Layout {
        match self {
            Self::WholeTrack => whole_track::LAYOUT,
            Self::Window { seconds, .. } => window::layout(seconds),
        }
    }

    /// In how many horizontal directions the reach of the future path is predicted. In a frame
    /// that is not turned, four are the sides of the box itself.
    pub(crate) fn directions(self) -> usize {
        if matches!(self, Self::Window { turned: false, .. }) { 4 } else { 16 }
    }
}

/// Near zero `value` itself, and growing as its square root far from it.
fn softened(value: f64) -> f64 {
    value / (1.0 + value.abs() / 2.0).sqrt()
}
