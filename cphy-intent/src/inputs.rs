//! What the networks read of a track.

mod cue;
mod frame;
mod polyline;
mod precedent;
mod shape;
mod whole_track;
mod window;

use cphy_core::{Enu, History, Sample};
use serde::{Deserialize, Serialize};

pub use self::cue::Cue;
pub(crate) use self::frame::Frame;
pub(crate) use self::whole_track::jitter_m;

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

/// The parts of a [`History`] that a model reads, which may also be those of an altered track.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Seen<'a> {
    pub outline: &'a [Sample],
    pub recent: &'a [Enu],
    pub age_s: f64,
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
        Some(self.read_seen(self.sees(track)?))
    }

    /// All that is read of `track`, or `None` if it is too short.
    pub(crate) fn sees(self, track: &History) -> Option<Seen<'_>> {
        let (recent, age_s) = (track.recent(), track.age_s());
        let start = recent.len().checked_sub(self.seconds_needed().max(2))?;
        Some(match self {
            Self::WholeTrack => Seen { outline: track.outline(), recent, age_s },
            Self::Window { .. } => Seen { outline: &[], recent: &recent[start..], age_s },
        })
    }

    pub(crate) fn read_seen(self, seen: Seen) -> Features {
        match self {
            Self::WholeTrack => whole_track::read(seen),
            Self::Window { turned, .. } => window::read(seen.recent, turned),
        }
    }

    /// The cue of each value of the sequence, and then of the summary.
    pub(crate) fn cues(self) -> Vec<Cue> {
        match self {
            Self::WholeTrack => whole_track::cues(),
            Self::Window { seconds, .. } => window::cues(seconds),
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_climb_changes_only_the_inputs_of_height_and_its_noise() {
        let level = Vec::from_iter((0..200).map(|t| f64::from(t) / 9.0));
        let level = Vec::from_iter(level.iter().map(|t| Enu::new(9.0 * t, 70.0 * t.sin(), 0.0)));
        let rising = Vec::from_iter(level.iter().map(|at| at.xy().push(at.x + at.y)));
        for inputs in [Inputs::WholeTrack, Inputs::Window { seconds: 200, turned: true }] {
            let [level, rising] = [&level, &rising].map(|recent| {
                let features = inputs.read_seen(Seen { outline: &[], recent, age_s: 199.0 });
                [features.sequence, features.summary].concat()
            });
            assert_eq!(inputs.cues().len(), level.len());
            for ((cue, level), rising) in inputs.cues().into_iter().zip(level).zip(rising) {
                assert!(level == rising || matches!(cue, Cue::Height | Cue::Noise), "{cue}");
            }
        }
    }
}
