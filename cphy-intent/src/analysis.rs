//! A recorded flight, second by second.

use cphy_core::{Airspace, BoxForecast, Enu, History, Intent, Trajectory};
use serde::Serialize;

use crate::classifier::quantile;
use crate::preprocessing::TRACKS_AT_ONCE;
use crate::training_set::{longest_stretch_s, stretches_s};
use crate::{Error, Inputs, IntentModel};

/// What a model makes of a flight.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis<Extra = ()> {
    /// The verdict on the whole flight: the last step's if the model reads whole tracks, and
    /// otherwise the mean probabilities and median novelty of the steps.
    pub intent: Intent,
    /// One for each second, from when the track is long enough. A gap has none.
    pub steps: Vec<Step<Extra>>,
}

/// One second of a flight, judged from no later sample.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Step<Extra = ()> {
    /// Seconds from the flight's first sample.
    pub time_s: f64,
    /// Metres east, north and up. Between samples, it continues from the last two.
    pub position: Enu,
    /// What the drone seems to be doing.
    pub intent: Intent,
    /// Where it will be in the next 15 and 30 s.
    pub boxes: Vec<BoxForecast>,
    /// What [`IntentModel::analyze_with`] added.
    #[serde(flatten)]
    pub extra: Extra,
}

impl Analysis {
    /// The longest flight that is analysed, not counting its gaps: a week.
    pub const MAX_DURATION_S: f64 = 7.0 * 86_400.0;
}

impl IntentModel {
    /// The intent and future airspace of `flight` at each second.
    ///
    /// # Errors
    /// [`Error::TooShort`] and [`Error::TooLong`].
    pub fn analyze(&self, flight: &Trajectory) -> Result<Analysis, Error> {
        self.analyze_with(flight, |_, _, _| Ok(()))
    }

    /// As [`analyze`](Self::analyze), adding to each step what `extra` makes of it. It is called
    /// in order of time.
    ///
    /// # Errors
    /// Those of `analyze` and of `extra`.
    pub fn analyze_with<Extra, E: From<Error>>(
        &self,
        flight: &Trajectory,
        mut extra: impl FnMut(&History, &Intent, &Airspace) -> Result<Extra, E>,
    ) -> Result<Analysis<Extra>, E> {
        let found_s = stretches_s(flight).sum();
        if found_s > Analysis::MAX_DURATION_S {
            return Err(Error::TooLong { found_s }.into());
        }
        let mut steps = Vec::new();
        for tracks in in_batches(History::replay(flight, |_| true)) {
            for (track, found) in tracks.iter().zip(self.assess(&Vec::from_iter(&tracks))) {
                let (Some((intent, airspace)), Some(&position)) = (found, track.recent().last())
                else {
                    continue;
                };
                let extra = extra(track, &intent, &airspace)?;
                steps.push(Step {
                    time_s: track.age_s(),
                    position,
                    intent,
                    boxes: airspace.boxes,
                    extra,
                });
            }
        }
        let Some(last) = steps.last() else {
            let needed_s = self.inputs().seconds_needed();
            return Err(Error::TooShort { needed_s, found_s: longest_stretch_s(flight) }.into());
        };
        if self.inputs() == Inputs::WholeTrack {
            return Ok(Analysis { intent: last.intent.clone(), steps });
        }
        let mean = |class| {
            steps.iter().map(|step| step.intent.probability(class)).sum::<f64>()
                / steps.len() as f64
        };
        let probabilities =
            self.classes().iter().map(|class| (class.clone(), mean(class))).collect();
        let novelty = quantile(steps.iter().map(|step| step.intent.novelty).collect(), 0.5);
        Ok(Analysis { intent: Intent::new(probabilities, novelty), steps })
    }
}

pub(crate) fn in_batches(
    mut tracks: impl Iterator<Item = History>,
) -> impl Iterator<Item = Vec<History>> {
    std::iter::from_fn(move || {
        Some(Vec::from_iter(tracks.by_ref().take(TRACKS_AT_ONCE))).filter(|batch| !batch.is_empty())
    })
}
