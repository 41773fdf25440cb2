//! A recorded flight, second by second.

use cphy_core::{Airspace, BoxForecast, Enu, History, Intent, Trajectory};
use rayon::prelude::*;
use serde::Serialize;

use crate::classifier::quantile;
use crate::preprocessing::TRACKS_AT_ONCE;

use crate::{Error, Inputs, IntentModel};

/// What a model makes of a flight.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// The [verdict](IntentModel::verdict) on the whole flight.
    pub intent: Intent,
    /// One for each second, from when the track is long enough. A gap has none.
    pub steps: Vec<IntentStep>,
}

/// One second of a flight, judged from no later sample.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct IntentStep {
    /// Seconds from the flight's first sample.
    pub time_s: f64,
    /// Metres east, north and up. Between samples, it continues from the last two.
    pub position: Enu,
    /// What the drone seems to be doing.
    pub intent: Intent,
    /// Where it will be in the next 15 and 30 s.
    pub boxes: Vec<BoxForecast>,
}

/// One second of a [replay](IntentModel::replay).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AssessedSecond {
    /// The track until then.
    pub history: History,
    /// What the drone seems to be doing; `None` just after its start or a gap.
    pub intent: Option<Intent>,
    /// Where it will be. It is empty if there is no intent.
    pub airspace: Airspace,
}

impl Analysis {
    /// The longest flight that is analysed, not counting its gaps: a week.
    pub const MAX_DURATION_S: f64 = 7.0 * 86_400.0;
}

impl IntentModel {
    /// The intent and future airspace of `flight` at each second.
    ///
    /// # Errors
    /// [`Error::TooShort`], [`Error::TooLong`] and [`Error::Overflow`].
    pub fn analyze(&self, flight: &Trajectory) -> Result<Analysis, Error> {
        let mut steps = Vec::new();
        for second in self.replay(flight)? {
            let AssessedSecond { history, intent, airspace: Airspace { boxes, .. } } = second?;
            let (time_s, position) = (history.age_s(), history.latest().position);
            steps.extend(intent.map(|intent| IntentStep { time_s, position, intent, boxes }));
        }
        let judged = Vec::from_iter(steps.iter().map(|step| (step.time_s, &step.intent)));
        Ok(Analysis { intent: self.verdict(flight, &judged)?, steps })
    }

    /// Each second of `flight` outside its gaps. They are assessed a few hundred at a time, on
    /// rayon's threads, so memory does not grow with the flight.
    ///
    /// # Errors
    /// [`Error::TooLong`], and [`Error::Overflow`] as an item.
    pub fn replay(
        &self,
        flight: &Trajectory,
    ) -> Result<impl Iterator<Item = Result<AssessedSecond, Error>>, Error> {
        check_duration(flight)?;
        let mut batches = in_batches(History::replay(flight, |_| true));
        let rounds = std::iter::from_fn(move || {
            let round = Vec::from_iter(batches.by_ref().take(rayon::current_num_threads()));
            let assessed = round.into_par_iter().map(|batch| self.assess_seconds(batch));
            Some(assessed.collect::<Vec<_>>()).filter(|round| !round.is_empty())
        });
        Ok(rounds.flatten().flatten())
    }

    fn assess_seconds(&self, tracks: Vec<History>) -> Vec<Result<AssessedSecond, Error>> {
        let assessments = match self.assess(&Vec::from_iter(&tracks)) {
            Ok(assessments) => assessments,
            Err(error) => return vec![Err(error)],
        };
        let seconds = tracks.into_iter().zip(assessments).map(|(history, assessment)| {
            let (intent, airspace) = assessment.unzip();
            Ok(AssessedSecond { history, intent, airspace: airspace.unwrap_or_default() })
        });
        seconds.collect()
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
            return Err(too_short(flight, self.inputs().seconds_needed() - 1));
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

pub(crate) fn check_duration(flight: &Trajectory) -> Result<(), Error> {
    let found_s = flight.segment_durations_s().sum();
    if found_s > Analysis::MAX_DURATION_S { Err(Error::TooLong { found_s }) } else { Ok(()) }
}

pub(crate) fn too_short(flight: &Trajectory, needed_s: usize) -> Error {
    Error::TooShort { needed_s, found_s: flight.segment_durations_s().fold(0.0, f64::max) }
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
