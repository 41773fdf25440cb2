//! The parts of a monitor that can be replaced.

use std::fmt;
use std::sync::Arc;

use cphy_core::{
    Airspace, AirspacePredictor, History, Intent, IntentClassifier, TrajectoryForecaster,
};
use cphy_intent::IntentModel;
use cphy_reservoir::ReservoirForecaster;

use super::Error;

/// The parts of a [`Monitor`](super::Monitor) that you can replace. The default has the embedded
/// model and the reservoir forecaster, and `from` takes a model of your own. Clones share them.
#[derive(Clone)]
pub struct Stages {
    classifier: Arc<dyn IntentClassifier>,
    predictor: Arc<dyn AirspacePredictor>,
    /// The model that is both of those, if one is. It then reads each track once for the two.
    both: Option<Arc<IntentModel>>,
    pub(super) forecaster: Arc<dyn TrajectoryForecaster>,
}

impl Stages {
    /// Replaces what gives each track its intent and novelty.
    #[must_use]
    pub fn with_classifier(self, classifier: impl IntentClassifier + 'static) -> Self {
        Self { classifier: Arc::new(classifier), both: None, ..self }
    }

    /// Replaces what gives it boxes, and the paths on which zone entry is judged.
    #[must_use]
    pub fn with_predictor(self, predictor: impl AirspacePredictor + 'static) -> Self {
        Self { predictor: Arc::new(predictor), both: None, ..self }
    }

    /// Replaces what continues the tracks whose intent is unknown.
    #[must_use]
    pub fn with_forecaster(self, forecaster: impl TrajectoryForecaster + 'static) -> Self {
        Self { forecaster: Arc::new(forecaster), ..self }
    }

    pub(super) fn judge(
        &self,
        tracks: &[&History],
    ) -> Result<Vec<(Option<Intent>, Airspace)>, Error> {
        if let Some(model) = &self.both {
            let judged = model.assess(tracks)?.into_iter().map(Option::unzip);
            return Ok(judged
                .map(|(intent, airspace)| (intent, airspace.unwrap_or_default()))
                .collect());
        }
        let check = cphy_core::Error::check_length;
        let intents = self.classifier.classify(tracks)?;
        check("intents from the classifier", tracks.len(), intents.len())?;
        let known = tracks
            .iter()
            .zip(&intents)
            .filter_map(|(track, intent)| Some((*track, intent.as_ref()?)));
        let known = Vec::from_iter(known);
        let airspaces = self.predictor.predict(&known)?;
        check("airspaces from the predictor", known.len(), airspaces.len())?;
        let mut airspaces = airspaces.into_iter();
        let judged = intents.into_iter().map(|intent| {
            let airspace = intent.as_ref().and_then(|_| airspaces.next()?);
            (intent, airspace.unwrap_or_default())
        });
        Ok(judged.collect())
    }
}

impl From<IntentModel> for Stages {
    fn from(model: IntentModel) -> Self {
        let (model, forecaster) = (Arc::new(model), Arc::new(ReservoirForecaster::default()));
        Self { classifier: model.clone(), predictor: model.clone(), both: Some(model), forecaster }
    }
}

impl Default for Stages {
    fn default() -> Self {
        IntentModel::embedded().clone().into()
    }
}

impl fmt::Debug for Stages {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Stages").finish_non_exhaustive()
    }
}
