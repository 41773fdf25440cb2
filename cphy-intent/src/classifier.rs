//! The hybrid classifier and novelty detector.

mod attribution;
mod calibration;
mod decoder;
mod prototypes;

use std::sync::Arc;

use burn::module::Module;
use burn::tensor::activation::log_softmax;
use burn::tensor::{Device, Tensor};
use cphy_core::{History, Intent, IntentClassifier, StageError, softmax};
use cphy_nn::{Examples, Init, Observer, Pass, TrainSettings, train};
use serde::{Deserialize, Serialize};

use self::calibration::best_temperature;
pub(crate) use self::calibration::quantile;
use self::decoder::Decoder;
use self::prototypes::Prototypes;
use crate::network::{Batch, Network, values};
use crate::preprocessing::{Preprocessing, TRACKS_AT_ONCE, inference};
use crate::{Encoder, Error, Example, NetworkSettings, TrainingSet};

/// The most that one validation example adds to the cross-entropy. Without a cap, one odd held-out
/// flight makes every trained epoch look worse than the first weights.
const WORST_VALIDATION_SURPRISE: f64 = 2.0;
const LOWEST_THRESHOLD: f64 = 1e-6;

/// How unlike the training flights a track is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoveltyScore {
    /// The decoder's mean squared error, as in the paper.
    Reconstruction,
    /// The distance in the last hidden layer to the nearest of some training examples.
    Distance,
    /// −ln of the probability that the track is of any class, from one more output that learns
    /// from [`TrainingSetSettings::unrelated`](crate::TrainingSetSettings::unrelated).
    Contrast,
}

/// What [`Classifier::fit`] builds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassifierSettings {
    /// The network. Default: flat, with hidden layers of 192 and 96.
    pub network: NetworkSettings,
    /// 1 − α in the paper's Eq. 3: the loss is (1 − this) × cross-entropy + this × the mean squared
    /// error of a decoder that rebuilds the input. At 0, the default, there is no decoder.
    pub reconstruction_weight: f64,
    /// The novelty score. Reconstruction needs a decoder. Default: contrast.
    pub novelty: NoveltyScore,
    /// The share of the held-out examples that lie above the novelty threshold. Default 0.005.
    pub false_novelty_share: f64,
    /// The training loop's settings.
    pub training: TrainSettings,
}

impl Default for ClassifierSettings {
    fn default() -> Self {
        Self {
            network: NetworkSettings::flat(&[192, 96], 0.1),
            reconstruction_weight: 0.0,
            novelty: NoveltyScore::Contrast,
            false_novelty_share: 0.005,
            training: TrainSettings {
                epochs: 8,
                batch_size: 256,
                learning_rate: 3e-3,
                weight_decay: 0.1,
                ..TrainSettings::default()
            },
        }
    }
}

impl ClassifierSettings {
    /// The paper's plain classifier with this encoder.
    pub fn paper(encoder: Encoder) -> Self {
        Self {
            network: NetworkSettings::paper(encoder, false),
            reconstruction_weight: 0.0,
            novelty: NoveltyScore::Distance,
            training: TrainSettings { epochs: 12, learning_rate: 6e-3, ..TrainSettings::default() },
            ..Self::default()
        }
    }

    /// The same with the paper's LSTM decoder at α = 0.95. Its hybrid has [`Encoder::Cblstma`].
    pub fn paper_hybrid(encoder: Encoder) -> Self {
        Self {
            reconstruction_weight: 0.05,
            novelty: NoveltyScore::Reconstruction,
            ..Self::paper(encoder)
        }
    }

    fn outputs(&self, classes: usize) -> usize {
        classes + usize::from(self.novelty == NoveltyScore::Contrast)
    }

    fn check(&self) -> Result<(), cphy_core::Error> {
        use cphy_core::Error;
        self.network.check()?;
        let Self { reconstruction_weight: weight, false_novelty_share: share, .. } = *self;
        Error::check(
            "reconstruction_weight",
            weight,
            (0.0..1.0).contains(&weight),
            "from 0 to below 1",
        )?;
        let has_score = weight > 0.0 || self.novelty != NoveltyScore::Reconstruction;
        Error::check("reconstruction_weight", weight, has_score, "above 0 to score novelty by it")?;
        Error::check("false_novelty_share", share, (0.0..1.0).contains(&share), "from 0 to below 1")
            .map(drop)
    }
}

/// Tells a track's class with calibrated probabilities, or that it fits none.
#[derive(Debug, Clone)]
pub struct Classifier {
    pub(crate) preprocessing: Arc<Preprocessing>,
    pub(crate) description: Description,
    pub(crate) networks: Networks,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Description {
    settings: ClassifierSettings,
    temperature: f64,
    novelty_threshold: f64,
}

#[derive(Module, Debug)]
pub(crate) struct Networks {
    network: Network,
    decoder: Option<Decoder>,
    prototypes: Option<Prototypes>,
}

impl Classifier {
    /// Trains on `set`, then fits the probabilities' temperature and the novelty threshold on its
    /// validation examples.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a bad setting, and those of [`cphy_nn::train`].
    pub fn fit(
        set: &TrainingSet,
        settings: &ClassifierSettings,
        observer: Observer,
    ) -> Result<Self, Error> {
        let description =
            Description { settings: settings.clone(), temperature: 1.0, novelty_threshold: 1.0 };
        let init = &mut Init::new(settings.training.seed, &Device::flex());
        let mut fitted = Self::untrained(set.preprocessing.clone(), description, init)?;
        let outputs = settings.outputs(set.classes().len());
        if !set.training().iter().any(|example| example.class + 1 == outputs) {
            return Err(
                cphy_core::Error::Empty { what: "unrelated behaviours to contrast with" }.into()
            );
        }
        let sides = [(set.training(), None), (set.validation(), Some(WORST_VALIDATION_SURPRISE))];
        let [training, validation] = sides.map(|(examples, worst_surprise)| Labelled {
            worst_surprise,
            examples: examples.iter().filter(|example| example.class < outputs).collect(),
            outputs,
            preprocessing: &set.preprocessing,
            reconstruction_weight: settings.reconstruction_weight,
        });
        fitted.networks =
            train(fitted.networks, &training, &validation, &settings.training, observer)?.model;

        if settings.novelty == NoveltyScore::Distance {
            let embed = |batch: &Batch, pass: &mut Pass| {
                values(fitted.networks.network.forward(batch, pass).embedding)
            };
            let embeddings = fitted.over(training.examples.iter().copied().step_by(5), embed)?;
            fitted.networks.prototypes =
                Some(Prototypes::fit(&embeddings, settings.network.embedding_width()));
        }
        let normal =
            || set.validation().iter().filter(|example| example.class < set.classes().len());
        let logits = fitted.over(normal(), |batch, pass| Ok(fitted.raw_outputs(batch, pass)?.0))?;
        let novelty =
            fitted.over(normal(), |batch, pass| Ok(fitted.raw_outputs(batch, pass)?.1))?;
        let classes: Vec<usize> = normal().map(|example| example.class).collect();
        fitted.description.temperature = best_temperature(&logits, &classes);
        let novelty = novelty.into_iter().map(f64::from).collect();
        fitted.description.novelty_threshold =
            quantile(novelty, 1.0 - settings.false_novelty_share).max(LOWEST_THRESHOLD);
        Ok(fitted)
    }

    /// The class names, in alphabetical order.
    pub fn classes(&self) -> &[Arc<str>] {
        &self.preprocessing.classes
    }

    /// A classifier whose weights are yet to be loaded.
    pub(crate) fn blank(
        preprocessing: Arc<Preprocessing>,
        description: Description,
    ) -> Result<Self, Error> {
        Self::untrained(preprocessing, description, &mut Init::blank(&Device::flex()))
    }

    fn untrained(
        preprocessing: Arc<Preprocessing>,
        description: Description,
        init: &mut Init,
    ) -> Result<Self, Error> {
        let settings = &description.settings;
        settings.check()?;
        let Description { temperature, novelty_threshold: threshold, .. } = description;
        let check = cphy_core::Error::check;
        check("the temperature", temperature, temperature >= 1.0, "at least 1")?;
        check("the novelty threshold", threshold, threshold >= LOWEST_THRESHOLD, "at least 1e-6")?;
        let (layout, width) = (preprocessing.inputs.layout(), settings.network.embedding_width());
        let network = Network::new(
            &settings.network,
            layout,
            settings.outputs(preprocessing.classes.len()),
            init,
        );
        let decoder = (settings.reconstruction_weight > 0.0)
            .then(|| Decoder::new(&settings.network, network.step_width, layout, init));
        let prototypes =
            (settings.novelty == NoveltyScore::Distance).then(|| Prototypes::empty(width));
        Ok(Self { preprocessing, description, networks: Networks { network, decoder, prototypes } })
    }

    pub(crate) fn intents(&self, batch: &Batch, pass: &mut Pass) -> Result<Vec<Intent>, Error> {
        let Description { temperature, novelty_threshold, .. } = self.description;
        let (logits, novelty) = self.raw_outputs(batch, pass)?;
        let intents = logits.chunks(self.classes().len()).zip(novelty).map(|(logits, novelty)| {
            let probabilities = self.classes().iter().cloned().zip(softmax(logits, temperature));
            Intent::new(probabilities.collect(), f64::from(novelty) / novelty_threshold)
        });
        Ok(intents.collect())
    }

    /// What `answer` gives for `examples`, joined over their batches.
    pub(crate) fn over<'a, T>(
        &self,
        examples: impl IntoIterator<Item = &'a Example>,
        answer: impl Fn(&Batch, &mut Pass) -> Result<Vec<T>, Error>,
    ) -> Result<Vec<T>, Error> {
        let features: Vec<_> = examples.into_iter().map(|example| &example.features).collect();
        let (pass, mut answers) = (&mut inference(), Vec::new());
        for chunk in features.chunks(TRACKS_AT_ONCE) {
            answers.extend(answer(&self.preprocessing.batch(chunk.iter().copied(), pass), pass)?);
        }
        Ok(answers)
    }

    /// Each track's logits, and its novelty score.
    fn raw_outputs(&self, batch: &Batch, pass: &mut Pass) -> Result<(Vec<f32>, Vec<f32>), Error> {
        let Networks { network, decoder, prototypes } = &self.networks;
        let outputs = network.forward(batch, pass);
        let classes = self.classes().len();
        let novelty = match (self.description.settings.novelty, prototypes, decoder) {
            (NoveltyScore::Distance, Some(prototypes), _) => {
                values(prototypes.distances(outputs.embedding))?
            }
            (NoveltyScore::Reconstruction, _, Some(decoder)) => {
                values(decoder.errors(&outputs, batch))?
            }
            _ => values(outputs.values.clone())?.chunks(classes + 1).map(contrast).collect(),
        };
        Ok((values(outputs.values.narrow(2, 0, classes))?, novelty))
    }
}

/// −ln(1 − p), where p is the softmax of the last of `logits`.
fn contrast(logits: &[f32]) -> f32 {
    let (known, unrelated) = logits.split_at(logits.len() - 1);
    let inverse_odds: f64 =
        known.iter().map(|logit| f64::from(logit - unrelated[0]).max(-500.0).exp()).sum();
    inverse_odds.recip().ln_1p() as f32
}

impl IntentClassifier for Classifier {
    fn classify(&self, tracks: &[&History]) -> Result<Vec<Option<Intent>>, StageError> {
        Ok(self
            .preprocessing
            .answer_each(tracks.iter().copied(), |_, batch, pass| self.intents(batch, pass))?)
    }
}

struct Labelled<'a> {
    examples: Vec<&'a Example>,
    outputs: usize,
    worst_surprise: Option<f64>,
    preprocessing: &'a Preprocessing,
    reconstruction_weight: f64,
}

impl Examples<Networks> for Labelled<'_> {
    fn count(&self) -> usize {
        self.examples.len()
    }

    /// The paper's Eq. 3.
    fn loss(&self, networks: &Networks, indices: &[usize], pass: &mut Pass) -> Tensor<1> {
        let examples = || indices.iter().map(|&index| self.examples[index]);
        let batch = self.preprocessing.batch(examples().map(|example| &example.features), pass);
        let outputs = networks.network.forward(&batch, pass);
        let classes = self.outputs;
        let truth = examples()
            .flat_map(|example| (0..classes).map(|class| f32::from(class == example.class)));
        let truth = pass.tensor(truth.collect(), [indices.len(), 1, classes]);
        let mut log_probabilities = log_softmax(outputs.values.clone(), 2);
        if let Some(worst) = self.worst_surprise {
            log_probabilities = log_probabilities.clamp_min(-worst);
        }
        let cross_entropy = (log_probabilities * truth).sum() / -(indices.len() as f64);
        let Some(decoder) = &networks.decoder else { return cross_entropy };
        let weight = self.reconstruction_weight;
        cross_entropy * (1.0 - weight) + decoder.errors(&outputs, &batch).mean() * weight
    }
}
