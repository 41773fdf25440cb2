use std::collections::BTreeSet;

use cphy_core::Intent;
use cphy_core::scores::{ClassScores, ConfusionMatrix, RegressionScores, Reliability, auroc};
use serde::Serialize;

use super::{BoxRecord, FlightRecord, IntentEvaluation, StepRecord};
use crate::Error;

/// A verdict above this probability counts as confident.
const CONFIDENT: f64 = 0.9;

/// The figures of an [`IntentEvaluation`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct IntentScores {
    /// How many flights were judged.
    pub flights: usize,
    /// The share of flights whose last step, before any final wait, has the right label.
    pub verdict_accuracy: f64,
    /// The share of flights for which that step has a wrong class with a probability above 0.9.
    pub confidently_wrong: f64,
    /// The labels of the confusion matrix: the classes, then `unknown`.
    pub labels: Vec<String>,
    /// The steps' true labels against their given ones; `None` if no step is old enough.
    pub confusion: Option<ConfusionMatrix>,
    /// The share of steps with the right label.
    pub accuracy: Option<f64>,
    /// The steps' precision, recall and F1, as means over the classes.
    pub macro_average: Option<ClassScores>,
    /// How often the most likely class is right, against its probability.
    pub reliability: Option<Reliability>,
    /// How well novelty tells the steps of classes that the model lacks from the others.
    pub novelty_auroc: Option<f64>,
    /// `None` without a predictor, or if no step has 30 s of future.
    pub boxes: Option<BoxScores>,
}

/// The errors of the boxes in metres, over the twelve corner coordinates of the two horizons.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BoxScores {
    /// The best estimates'.
    pub predicted: RegressionScores,
    /// [`ConstantVelocityPredictor`](crate::ConstantVelocityPredictor)'s, at the same steps.
    pub constant_velocity: RegressionScores,
    /// How often the bound held the whole path, at 15 and at 30 s.
    pub bound_coverage: [f64; 2],
}

impl IntentEvaluation {
    /// The figures, over the steps at which a track was at least `min_age_s` old. The verdicts
    /// count every flight, however short.
    ///
    /// # Errors
    /// [`Error::Invalid`] if no flight was long enough to judge, or a stage gave NaN.
    pub fn scores(&self, min_age_s: f64) -> Result<IntentScores, Error> {
        if self.flights.is_empty() {
            return Err(cphy_core::Error::Empty { what: "flights long enough to judge" }.into());
        }
        let steps: Vec<(&str, &StepRecord)> = (self.flights.iter())
            .flat_map(|flight| flight.steps.iter().map(move |step| (flight.right_label(), step)))
            .filter(|(_, step)| step.age_s >= min_age_s)
            .collect();
        let named = steps.iter().flat_map(|(truth, step)| [*truth, &step.intent.label]);
        let classes: BTreeSet<&str> = named.filter(|label| *label != Intent::UNKNOWN).collect();
        let labels: Vec<String> =
            classes.into_iter().chain([Intent::UNKNOWN]).map(String::from).collect();
        let index =
            |label: &str| labels.iter().position(|known| known == label).expect("it was collected");
        let pairs = steps.iter().map(|(truth, step)| (index(truth), index(&step.intent.label)));
        let confusion = unless_empty(ConfusionMatrix::new(labels.len(), pairs))?;

        let (novel, normal): (Vec<_>, Vec<_>) =
            steps.iter().copied().partition(|(truth, _)| *truth == Intent::UNKNOWN);
        let novelty = |steps: &[(&str, &StepRecord)]| {
            Vec::from_iter(steps.iter().map(|(_, step)| step.intent.novelty))
        };
        let claims = normal.iter().filter_map(|(truth, step)| {
            step.intent.most_likely().map(|(class, probability)| (probability, class == *truth))
        });
        let share_of_flights = |counts: fn(&str, &Intent) -> bool| {
            let verdicts =
                self.flights.iter().map(|flight| (flight.right_label(), flight.verdict()));
            verdicts.filter(|(truth, verdict)| counts(truth, verdict)).count() as f64
                / self.flights.len() as f64
        };
        Ok(IntentScores {
            flights: self.flights.len(),
            verdict_accuracy: share_of_flights(|truth, verdict| *verdict.label == *truth),
            confidently_wrong: share_of_flights(|truth, verdict| {
                *verdict.label != *truth && verdict.probability(&verdict.label) > CONFIDENT
            }),
            accuracy: confusion.as_ref().map(ConfusionMatrix::accuracy),
            macro_average: confusion.as_ref().map(ConfusionMatrix::macro_average),
            reliability: unless_empty(Reliability::new(claims))?,
            novelty_auroc: unless_empty(auroc(&novelty(&novel), &novelty(&normal)))?,
            boxes: unless_empty(box_scores(
                steps.iter().filter_map(|(_, step)| step.boxes.as_ref()).collect(),
            ))?,
            labels,
            confusion,
        })
    }
}

impl FlightRecord {
    fn verdict(&self) -> &Intent {
        &self.steps[self.deciding].intent
    }

    fn right_label(&self) -> &str {
        let is_known = self.verdict().probabilities.iter().any(|(class, _)| **class == self.class);
        if is_known { &self.class } else { Intent::UNKNOWN }
    }
}

fn box_scores(records: Vec<&BoxRecord>) -> Result<BoxScores, cphy_core::Error> {
    let column =
        |part: fn(&BoxRecord) -> &[f64]| Vec::from_iter(records.iter().map(|record| part(record)));
    let truths = column(|record| &record.truth);
    let held = |horizon: usize| records.iter().filter(|record| record.bound_held[horizon]).count();
    Ok(BoxScores {
        predicted: RegressionScores::new(&truths, &column(|record| &record.predicted))?,
        constant_velocity: RegressionScores::new(
            &truths,
            &column(|record| &record.constant_velocity),
        )?,
        bound_coverage: [0, 1].map(|horizon| held(horizon) as f64 / records.len() as f64),
    })
}

fn unless_empty<T>(score: Result<T, cphy_core::Error>) -> Result<Option<T>, cphy_core::Error> {
    match score {
        Err(cphy_core::Error::Empty { .. }) => Ok(None),
        other => other.map(Some),
    }
}
