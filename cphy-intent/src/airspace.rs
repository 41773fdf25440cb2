//! The future airspace: boxes from a mixture of experts, and the paths that the drone may take.

mod constant_velocity;
mod experts;
mod paths;
mod reach;

use std::sync::Arc;

use burn::module::Module;
use burn::tensor::Device;
use cphy_core::{Airspace, AirspacePredictor, History, Intent, StageError};
use cphy_nn::{Init, Observer, Pass, TrainSettings, train};
use serde::{Deserialize, Serialize};

pub use self::constant_velocity::ConstantVelocityPredictor;
use self::experts::{Experts, Reaches};
use self::paths::{Courses, Paths};
use self::reach::Reach;
use crate::classifier::quantile;
use crate::inputs::Frame;
use crate::network::{Batch, values};
use crate::preprocessing::{Preprocessing, TRACKS_AT_ONCE, inference};
use crate::{Classifier, Encoder, Error, Example, Inputs, NetworkSettings, TrainingSet};

/// The horizons of the boxes, in seconds.
pub const HORIZONS_S: [usize; 2] = [15, FARTHEST_S];
pub(crate) const FARTHEST_S: usize = 30;

/// What [`AirspaceModel::fit`] builds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AirspaceSettings {
    /// Each expert's network. Default: flat, with two hidden layers of 128.
    pub expert: NetworkSettings,
    /// Whether each class has an expert, weighted by its predicted probability, or there is only
    /// one. Default true.
    pub expert_per_class: bool,
    /// δ in the Huber loss of the paper's Eq. 4, in the networks' unit of distance: 100 m for a
    /// window, and 30 s of travel for a whole track. Default 0.01, which aims at the median.
    pub huber_delta: f64,
    /// How often a box's bound is to hold the whole path, from 0.5 to 0.999. Default 0.9.
    pub coverage: f64,
    /// The network that predicts possible paths, if any. Default: flat, with two layers of 192.
    pub paths: Option<NetworkSettings>,
    /// The training loop's settings, for each of the two.
    pub training: TrainSettings,
}

impl Default for AirspaceSettings {
    fn default() -> Self {
        Self {
            expert: NetworkSettings::flat(&[128, 128], 0.0),
            expert_per_class: true,
            huber_delta: 0.01,
            coverage: 0.9,
            paths: Some(NetworkSettings::flat(&[192, 192], 0.0)),
            training: TrainSettings {
                epochs: 10,
                batch_size: 256,
                learning_rate: 2e-3,
                weight_decay: 0.1,
                ..TrainSettings::default()
            },
        }
    }
}

impl AirspaceSettings {
    /// The paper's single multi-input regressor with this encoder.
    pub fn paper(encoder: Encoder) -> Self {
        Self {
            expert: NetworkSettings::paper(encoder, true),
            expert_per_class: false,
            huber_delta: 1.0,
            paths: None,
            training: TrainSettings { epochs: 10, learning_rate: 3e-3, ..TrainSettings::default() },
            ..Self::default()
        }
    }

    /// The paper's deep mixture of experts.
    pub fn paper_mixture() -> Self {
        Self { expert_per_class: true, ..Self::paper(Encoder::Cnn) }
    }

    fn check(&self) -> Result<(), cphy_core::Error> {
        use cphy_core::Error;
        self.expert.check()?;
        self.paths.iter().try_for_each(NetworkSettings::check)?;
        Error::check_positive("huber_delta", self.huber_delta)?;
        let coverage = self.coverage;
        Error::check("coverage", coverage, (0.5..=0.999).contains(&coverage), "from 0.5 to 0.999")
            .map(drop)
    }
}

/// Predicts the boxes that a drone will stay in for 15 and 30 s, and the paths that it may take.
#[derive(Debug, Clone)]
pub struct AirspaceModel {
    pub(crate) preprocessing: Arc<Preprocessing>,
    pub(crate) description: Description,
    pub(crate) networks: Networks,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Description {
    settings: AirspaceSettings,
    /// For each horizon, how many predicted margins lie between the best box and its bound.
    margin_factors: [f64; 2],
}

#[derive(Module, Debug)]
pub(crate) struct Networks {
    experts: Experts,
    paths: Option<Paths>,
}

impl AirspaceModel {
    /// Trains the experts, gated by what `classifier` predicts and never by the true class, and
    /// then the paths. The bounds are calibrated on the validation examples of real flights.
    ///
    /// With a checkpoint, the paths get a second file whose name ends in `.paths`.
    ///
    /// # Errors
    /// [`Error::NoFuture`], [`Error::Invalid`] for a bad setting, [`Error::DifferentSets`] for a
    /// classifier of another set, and those of [`cphy_nn::train`].
    pub fn fit(
        set: &TrainingSet,
        classifier: &Classifier,
        settings: &AirspaceSettings,
        observer: Observer,
    ) -> Result<Self, Error> {
        let description = Description { settings: settings.clone(), margin_factors: [1.0; 2] };
        let init = &mut Init::new(settings.training.seed, &Device::flex());
        let mut fitted =
            Self::untrained(set.preprocessing.clone(), description, Experts::new, init)?;
        if !Arc::ptr_eq(&classifier.preprocessing, &set.preprocessing) {
            return Err(Error::DifferentSets);
        }
        let sides = [set.training(), set.validation()].map(|examples| {
            examples.iter().filter(|example| !example.future.is_empty()).collect::<Vec<_>>()
        });
        if sides.iter().any(Vec::is_empty) {
            return Err(Error::NoFuture {
                needed_s: set.preprocessing.inputs.seconds_needed() + FARTHEST_S,
            });
        }

        let [training, validation] = sides.each_ref().map(|examples| {
            let intents = classifier
                .over(examples.iter().copied(), |batch, pass| classifier.intents(batch, pass))?;
            let gates = intents.iter().flat_map(|intent| fitted.gates(intent)).collect();
            Ok::<_, Error>(Reaches::new(examples, gates, &set.preprocessing, settings.huber_delta))
        });
        let (training, validation) = (training?, validation?);
        let Networks { experts, paths } = &mut fitted.networks;
        *experts =
            train(experts.clone(), &training, &validation, &settings.training, observer)?.model;
        if let Some(paths) = paths {
            let [training, validation] = sides
                .each_ref()
                .map(|examples| Courses { examples, preprocessing: &set.preprocessing });
            let mut settings = settings.training.clone();
            settings.checkpoint.iter_mut().for_each(|path| _ = path.add_extension("paths"));
            *paths = train(paths.clone(), &training, &validation, &settings, observer)?.model;
        }
        fitted.description.margin_factors = fitted.calibrated_factors(&sides[1], &validation)?;
        Ok(fitted)
    }

    /// A model of the right shape, to be given weights from a file.
    pub(crate) fn blank(
        preprocessing: Arc<Preprocessing>,
        description: Description,
    ) -> Result<Self, Error> {
        Self::untrained(
            preprocessing,
            description,
            Experts::blank,
            &mut Init::blank(&Device::flex()),
        )
    }

    fn untrained(
        preprocessing: Arc<Preprocessing>,
        description: Description,
        experts: fn(&NetworkSettings, usize, Inputs, &mut Init) -> Experts,
        init: &mut Init,
    ) -> Result<Self, Error> {
        let settings = &description.settings;
        settings.check()?;
        for factor in description.margin_factors {
            let fits = (0.0..=1e12).contains(&factor);
            cphy_core::Error::check("a margin factor", factor, fits, "from 0 to 1e12")?;
        }
        let inputs = preprocessing.inputs;
        let count = if settings.expert_per_class { preprocessing.classes.len() } else { 1 };
        let experts = experts(&settings.expert, count, inputs, init);
        let paths =
            settings.paths.as_ref().map(|network| Paths::new(network, inputs.layout(), init));
        Ok(Self { preprocessing, description, networks: Networks { experts, paths } })
    }

    pub(crate) fn airspaces<'a>(
        &self,
        tracks: impl Iterator<Item = (&'a Frame, &'a Intent)>,
        batch: &Batch,
        pass: &mut Pass,
    ) -> Result<Vec<Airspace>, Error> {
        let (frames, intents): (Vec<&Frame>, Vec<&Intent>) = tracks.unzip();
        let gates = intents.iter().flat_map(|intent| self.gates(intent)).collect();
        let outputs = values(self.networks.experts.forward(batch, gates, pass))?;
        let paths = self.networks.paths.as_ref().map(|paths| paths.predict(batch, &frames, pass));
        let mut paths = paths.transpose()?.into_iter().flatten();
        let Description { settings, margin_factors } = &self.description;
        let airspaces =
            outputs.chunks(outputs.len() / frames.len()).zip(frames).map(|(outputs, frame)| {
                Airspace {
                    boxes: Reach::new(outputs, frame).forecasts(*margin_factors, settings.coverage),
                    paths: paths.next().unwrap_or_default(),
                }
            });
        Ok(airspaces.collect())
    }

    /// Each expert's weight. An intent that names none of our classes weights them equally.
    fn gates(&self, intent: &Intent) -> Vec<f32> {
        if !self.description.settings.expert_per_class {
            return vec![1.0];
        }
        let weight = |class: &Arc<str>| {
            Some(intent.probability(class))
                .filter(|share| (0.0..=1.0).contains(share))
                .unwrap_or(0.0)
                + 1e-9
        };
        let weights: Vec<f64> = self.preprocessing.classes.iter().map(weight).collect();
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| (weight / total) as f32).collect()
    }

    /// Split conformal prediction: the factors that would have held `coverage` of the paths.
    fn calibrated_factors(
        &self,
        examples: &[&Example],
        reaches: &Reaches,
    ) -> Result<[f64; 2], Error> {
        let has_real = examples.iter().any(|example| !example.is_simulated);
        let chosen: Vec<usize> =
            (0..examples.len()).filter(|&index| examples[index].is_simulated != has_real).collect();
        let mut needed = [Vec::new(), Vec::new()];
        for indices in chosen.chunks(TRACKS_AT_ONCE) {
            let outputs =
                values(reaches.predict(&self.networks.experts, indices, &mut inference()))?;
            for (outputs, &index) in outputs.chunks(outputs.len() / indices.len()).zip(indices) {
                let Example { features, future, .. } = examples[index];
                let factors = Reach::new(outputs, &features.frame).factors_needed(future);
                needed.iter_mut().zip(factors).for_each(|(list, factor)| list.push(factor));
            }
        }
        Ok(needed.map(|factors| quantile(factors, self.description.settings.coverage).max(0.0)))
    }
}

impl AirspacePredictor for AirspaceModel {
    fn predict(&self, tracks: &[(&History, &Intent)]) -> Result<Vec<Option<Airspace>>, StageError> {
        Ok(self.preprocessing.answer_each(
            tracks.iter().map(|track| track.0),
            |chunk, batch, pass| {
                self.airspaces(
                    chunk.iter().map(|(index, features)| (&features.frame, tracks[*index].1)),
                    batch,
                    pass,
                )
            },
        )?)
    }
}
