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
pub struct Analysis {
    /// The [verdict](IntentModel::verdict) on the whole flight.
    pub intent: Intent,
    /// One for each second, from when the track is long enough. A gap has none.
    pub steps: Vec<Step>,
}

/// One second of a flight, judged from no later sample.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Seconds from the flight's first sample.
    pub time_s: f64,
    /// Metres east, north and up. Between samples, it continues from the last two.
    pub position: Enu,
    /// What the drone seems to be doing.
    pub intent: Intent,
    /// Where it will be in the next 15 and 30 s.
    pub boxes: Vec<BoxForecast>,
}

/// A track's intent and future airspace.
pub type Assessment = (Intent, Airspace);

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
        let steps = self.replay(flight)?.filter_map(|(track, assessment)| {
            let (intent, Airspace { boxes, .. }) = assessment?;
            Some(Step { time_s: track.age_s(), position: track.latest().position, intent, boxes })
        });
        let steps = Vec::from_iter(steps);
        let judged = Vec::from_iter(steps.iter().map(|step| (step.time_s, &step.intent)));
        Ok(Analysis { intent: self.verdict(flight, &judged)?, steps })
    }

    /// The history of `flight` at each second outside its gaps, with its assessment if it is long
    /// enough for one.
    ///
    /// # Errors
    /// [`Error::TooLong`].
    pub fn replay(
        &self,
        flight: &Trajectory,
    ) -> Result<impl Iterator<Item = (History, Option<Assessment>)>, Error> {
        let found_s = stretches_s(flight).sum();
        if found_s > Analysis::MAX_DURATION_S {
            return Err(Error::TooLong { found_s });
        }
        Ok(in_batches(History::replay(flight, |_| true)).flat_map(|tracks| {
            let assessments = self.assess(&Vec::from_iter(&tracks));
            tracks.into_iter().zip(assessments)
        }))
    }

    /// The verdict on `flight`, from its steps' ages and intents in order.
    ///
    /// For a model of whole tracks it is the last step's, or the one at which the drone arrived if
    /// it then stayed put, since a final wait looks like the start of a delivery's drop. For one of
    /// windows it is the mean probabilities and the median novelty.
    ///
    /// # Errors
    /// [`Error::TooShort`] if there is no step.
    pub fn verdict(&self, flight: &Trajectory, steps: &[(f64, &Intent)]) -> Result<Intent, Error> {
        if steps.is_empty() {
            let needed_s = self.inputs().seconds_needed() - 1;
            return Err(Error::TooShort { needed_s, found_s: longest_stretch_s(flight) });
        }
        if self.inputs() == Inputs::WholeTrack {
            return Ok(steps[deciding_step(flight, steps.iter().map(|step| step.0))].1.clone());
        }
        let mean = |class| {
            steps.iter().map(|step| step.1.probability(class)).sum::<f64>() / steps.len() as f64
        };
        let probabilities = self.classes().iter().map(|class| (class.clone(), mean(class)));
        let novelty = quantile(steps.iter().map(|step| step.1.novelty).collect(), 0.5);
        Ok(Intent::new(probabilities.collect(), novelty))
    }
}

/// The index of the last of the steps at `ages_s` that comes before a final wait, or of the very
/// last if the flight has no such wait or nothing but.
pub(crate) fn deciding_step(
    flight: &Trajectory,
    ages_s: impl ExactSizeIterator<Item = f64>,
) -> usize {
    const NEAR_M: f64 = 10.0;
    const SHORTEST_WAIT_S: f64 = 10.0;
    let (end, last) = (flight.last(), ages_s.len().saturating_sub(1));
    let away = flight
        .samples()
        .iter()
        .rfind(|sample| (sample.position - end.position).xy().norm() > NEAR_M);
    let Some(away) = away.filter(|away| end.time_s - away.time_s > SHORTEST_WAIT_S) else {
        return last;
    };
    let arrival_s = away.time_s - flight.first().time_s + 2.0;
    ages_s.take_while(|&age_s| age_s <= arrival_s).count().checked_sub(1).unwrap_or(last)
}

pub(crate) fn in_batches(
    mut tracks: impl Iterator<Item = History>,
) -> impl Iterator<Item = Vec<History>> {
    std::iter::from_fn(move || {
        Some(Vec::from_iter(tracks.by_ref().take(TRACKS_AT_ONCE))).filter(|batch| !batch.is_empty())
    })
}
