//! How well a classifier and a predictor do on labelled flights.

mod scores;
mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

use cphy_core::{
    Airspace, AirspacePredictor, BoundingBox, History, Intent, IntentClassifier, Trajectory,
};
use serde::{Deserialize, Serialize};

pub use self::scores::{BoxScores, IntentScores};
use crate::analysis::{check_duration, deciding_step, in_batches};
use crate::missions::turned;
use crate::random::Random;
use crate::{ConstantVelocityPredictor, Error, HORIZONS_S, LabelledFlight, SensorPreset};

/// How flights are shown to the stages under test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IntentEvaluationSettings {
    /// What sees them. Default: as recorded.
    pub sensor: SensorPreset,
    /// Whether each is turned to a random heading. Default true.
    pub random_headings: bool,
    /// Seconds between the steps that are scored; a flight's last always is. Default 1.
    pub stride_s: u64,
    /// Whether the label of a novel track is `unknown`, or its most likely class. Default true.
    pub allows_unknown: bool,
    /// Fixes the headings and the noise. Default 0.
    pub seed: u64,
}

impl Default for IntentEvaluationSettings {
    fn default() -> Self {
        Self {
            sensor: SensorPreset::AsRecorded,
            random_headings: true,
            stride_s: 1,
            allows_unknown: true,
            seed: 0,
        }
    }
}

/// What the stages said at each step of each flight. Those of several folds can be
/// [extended](Self::extend) into one.
#[derive(Debug, Clone, Default)]
pub struct IntentEvaluation {
    flights: Vec<Arc<FlightRecord>>,
}

#[derive(Debug, Clone)]
struct FlightRecord {
    name: String,
    source: String,
    class: String,
    /// Never empty.
    steps: Vec<StepRecord>,
    /// The step that gives the verdict.
    deciding: usize,
}

#[derive(Debug, Clone)]
struct StepRecord {
    age_s: f64,
    intent: Intent,
    boxes: Option<BoxRecord>,
}

/// Boxes as the paper's twelve outputs: corners at each horizon, from the present position.
#[derive(Debug, Clone)]
struct BoxRecord {
    truth: Vec<f64>,
    predicted: Vec<f64>,
    constant_velocity: Vec<f64>,
    bound_held: [bool; 2],
}

impl IntentEvaluation {
    /// Replays `flights` through the stages. Flights too short for the classifier are left out.
    /// For a flight of a class that the classifier lacks, the right label is `unknown`.
    ///
    /// # Errors
    /// [`Error::Stage`], [`Error::TooLong`], and [`Error::Invalid`] for a stride of zero.
    pub fn run(
        classifier: &dyn IntentClassifier,
        predictor: Option<&dyn AirspacePredictor>,
        flights: &[LabelledFlight],
        settings: &IntentEvaluationSettings,
    ) -> Result<Self, Error> {
        cphy_core::Error::check_positive("stride_s", settings.stride_s as f64)?;
        let mut evaluation = Self::default();
        for (index, LabelledFlight { name, trajectory, class, source, .. }) in
            flights.iter().enumerate()
        {
            check_duration(trajectory)?;
            let random = &mut Random::new(settings.seed, index as u64);
            let angle = if settings.random_headings { random.angle() } else { 0.0 };
            let flight = settings.sensor.observe(&turned(trajectory, angle)?, random.seed())?;
            let steps = record_steps(classifier, predictor, &flight, settings)?;
            if !steps.is_empty() {
                let (name, source, class) = (name.clone(), source.clone(), class.clone());
                let deciding = deciding_step(&flight, steps.iter().map(|step| step.age_s));
                evaluation.flights.push(Arc::new(FlightRecord {
                    name,
                    source,
                    class,
                    steps,
                    deciding,
                }));
            }
        }
        Ok(evaluation)
    }

    /// Adds the flights of `other`.
    pub fn extend(&mut self, other: Self) {
        self.flights.extend(other.flights);
    }

    /// The flights of each source.
    pub fn by_source(&self) -> BTreeMap<String, Self> {
        self.grouped(|flight| &flight.source)
    }

    /// The flights of each name.
    pub fn by_flight(&self) -> BTreeMap<String, Self> {
        self.grouped(|flight| &flight.name)
    }

    /// The novelty of each flight that has a step at `age_s`.
    pub fn novelty_at(&self, age_s: f64) -> Vec<f64> {
        let steps = self.flights.iter().flat_map(|flight| &flight.steps);
        steps.filter(|step| step.age_s == age_s).map(|step| step.intent.novelty).collect()
    }

    fn grouped(&self, key: fn(&FlightRecord) -> &String) -> BTreeMap<String, Self> {
        let mut groups: BTreeMap<String, Self> = BTreeMap::new();
        for flight in &self.flights {
            groups.entry(key(flight).clone()).or_default().flights.push(flight.clone());
        }
        groups
    }
}

fn record_steps(
    classifier: &dyn IntentClassifier,
    predictor: Option<&dyn AirspacePredictor>,
    flight: &Trajectory,
    settings: &IntentEvaluationSettings,
) -> Result<Vec<StepRecord>, Error> {
    let last = flight.duration_s() as u64;
    let mut steps = Vec::new();
    for tracks in in_batches(History::replay(flight, |second| {
        second % settings.stride_s == 0 || second == last
    })) {
        let intents = classifier.classify(&Vec::from_iter(&tracks))?;
        let judged: Vec<(&History, &Intent)> = tracks
            .iter()
            .zip(&intents)
            .filter_map(|(track, intent)| Some((track, intent.as_ref()?)))
            .collect();
        let airspaces = predictor.map(|predictor| predictor.predict(&judged)).transpose()?;
        let mut airspaces = airspaces.into_iter().flatten();
        for (track, intent) in judged {
            let mut intent = intent.clone();
            if !settings.allows_unknown {
                intent.label = Intent::new(intent.probabilities.clone(), 0.0).label;
            }
            let boxes = airspaces
                .next()
                .flatten()
                .and_then(|airspace| record_boxes(flight, track, &airspace));
            steps.push(StepRecord { age_s: track.age_s(), intent, boxes });
        }
    }
    Ok(steps)
}

/// `None` if the future is not all known, or the predictor lacks one of the horizons.
fn record_boxes(flight: &Trajectory, track: &History, airspace: &Airspace) -> Option<BoxRecord> {
    let (now_s, position) = (track.start_s() + track.age_s(), *track.recent().last()?);
    let [near, far] = HORIZONS_S.map(|horizon_s| {
        let forecast =
            airspace.boxes.iter().find(|forecast| forecast.horizon_s == horizon_s as f64)?;
        Some((forecast, flight.bounds_between(now_s, now_s + forecast.horizon_s)?))
    });
    let pairs = [near?, far?];
    let outputs = |boxes: [BoundingBox; 2]| {
        let corners = boxes.into_iter().flat_map(|bounds| [bounds.min(), bounds.max()]);
        corners.flat_map(|corner| <[f64; 3]>::from(corner - position)).collect()
    };
    Some(BoxRecord {
        truth: outputs(pairs.map(|(_, truth)| truth)),
        predicted: outputs(pairs.map(|(forecast, _)| forecast.best)),
        constant_velocity: outputs(ConstantVelocityPredictor::boxes(track)?),
        bound_held: pairs.map(|(forecast, truth)| forecast.bound.encloses(&truth)),
    })
}
