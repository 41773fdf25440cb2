use std::path::Path;
use std::sync::{Arc, LazyLock};

use cphy_core::{Airspace, AirspacePredictor, History, Intent, IntentClassifier, StageError};
use cphy_nn::{ModelFile, Observer, Weights};
use serde::{Deserialize, Serialize};

use crate::preprocessing::Preprocessing;
use crate::{
    AirspaceModel, AirspaceSettings, Classifier, ClassifierSettings, Encoder, Error, Inputs,
    LabelledFlight, SensorPreset, TrainingSet, TrainingSetSettings, airspace, classifier,
};

const KIND: &str = "intent";

/// Everything that [`IntentModel::fit`] needs to know.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IntentSettings {
    /// How flights become examples.
    pub data: TrainingSetSettings,
    /// The classifier.
    pub classifier: ClassifierSettings,
    /// The boxes and paths.
    pub airspace: AirspaceSettings,
}

impl IntentSettings {
    /// The embedded model's: the default networks on many more views, most of them simulated.
    pub fn embedded() -> Self {
        let data = TrainingSetSettings {
            views_per_class: 4000,
            simulated_share: 0.6,
            ..TrainingSetSettings::default()
        };
        Self { data, ..Self::default() }
    }

    /// The paper's hybrid CBLSTMA classifier and mixture of experts on windows of `seconds`. The
    /// windows are turned to the drone's heading, so that it holds on flights from elsewhere.
    pub fn hybrid(seconds: usize) -> Self {
        let data = TrainingSetSettings {
            inputs: Inputs::Window { seconds, turned: true },
            views_per_class: 1000,
            unrelated: Vec::new(),
            sensors: vec![
                SensorPreset::AsRecorded,
                SensorPreset::AsRecorded,
                SensorPreset::Gps,
                SensorPreset::PaperRadar,
            ],
            varied_share: 0.3,
            ..TrainingSetSettings::default()
        };
        let airspace = AirspaceSettings { huber_delta: 0.05, ..AirspaceSettings::paper_mixture() };
        Self { data, classifier: ClassifierSettings::paper_hybrid(Encoder::Cblstma), airspace }
    }

    /// These settings with every seed set to `seed`.
    #[must_use]
    pub fn with_seed(mut self, seed: u64) -> Self {
        (self.data.seed, self.classifier.training.seed, self.airspace.training.seed) =
            (seed, seed, seed);
        self
    }

    /// These settings with a checkpoint for each network in `folder`, to resume from.
    #[must_use]
    pub fn with_checkpoints(mut self, folder: &Path) -> Self {
        self.classifier.training.checkpoint = Some(folder.join("classifier"));
        self.airspace.training.checkpoint = Some(folder.join("airspace"));
        self
    }
}

/// A [`Classifier`] and an [`AirspaceModel`] that were trained together and are stored together.
#[derive(Debug, Clone)]
pub struct IntentModel {
    pub(crate) classifier: Classifier,
    airspace: AirspaceModel,
}

#[derive(Serialize, Deserialize)]
struct Description {
    preprocessing: Preprocessing,
    classifier: classifier::Description,
    airspace: airspace::Description,
}

impl IntentModel {
    /// The model that ships with this crate, for the classes `delivery`, `mapping`, `perimeter`
    /// and `point_to_point`.
    pub fn embedded() -> &'static Self {
        static MODEL: LazyLock<IntentModel> = LazyLock::new(|| {
            IntentModel::from_bytes(include_bytes!("../models/intent.safetensors"))
                .expect("a test loads it")
        });
        &MODEL
    }

    /// Trains on `flights`. The observer hears of the classifier's epochs, then the experts', then
    /// the paths'; each count starts at 1.
    ///
    /// # Errors
    /// Those of [`TrainingSet::new`], [`Classifier::fit`] and [`AirspaceModel::fit`].
    pub fn fit(
        flights: &[LabelledFlight],
        settings: &IntentSettings,
        observer: Observer,
    ) -> Result<Self, Error> {
        let set = TrainingSet::new(flights, &settings.data)?;
        let classifier = Classifier::fit(&set, &settings.classifier, observer)?;
        let airspace = AirspaceModel::fit(&set, &classifier, &settings.airspace, observer)?;
        Self::from_parts(classifier, airspace)
    }

    /// Joins two halves that were fitted one by one, so that they can be saved and explained.
    ///
    /// # Errors
    /// [`Error::DifferentSets`] unless both were fitted on the same [`TrainingSet`].
    pub fn from_parts(classifier: Classifier, airspace: AirspaceModel) -> Result<Self, Error> {
        let is_alike = Arc::ptr_eq(&classifier.preprocessing, &airspace.preprocessing);
        if is_alike { Ok(Self { classifier, airspace }) } else { Err(Error::DifferentSets) }
    }

    /// The class names, in alphabetical order.
    pub fn classes(&self) -> &[Arc<str>] {
        self.classifier.classes()
    }

    /// What it reads of a track.
    pub fn inputs(&self) -> Inputs {
        self.classifier.preprocessing.inputs
    }

    /// Each track's intent and airspace, or `None` for one that is too short. This is quicker than
    /// the two stage traits in turn, since it reads each track once.
    ///
    /// # Errors
    /// [`Error::Overflow`].
    pub fn assess(&self, tracks: &[&History]) -> Result<Vec<Option<(Intent, Airspace)>>, Error> {
        self.classifier.preprocessing.answer_each(tracks.iter().copied(), |chunk, batch, pass| {
            let intents = self.classifier.intents(batch, pass)?;
            let frames = chunk.iter().map(|(_, features)| &features.frame);
            let airspaces = self.airspace.airspaces(frames.zip(&intents), batch, pass)?;
            Ok(intents.into_iter().zip(airspaces).collect())
        })
    }

    /// Writes the model file. A failure leaves an earlier file whole.
    ///
    /// # Errors
    /// [`Error::Network`] if it cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let description = Description {
            preprocessing: (*self.classifier.preprocessing).clone(),
            classifier: self.classifier.description.clone(),
            airspace: self.airspace.description.clone(),
        };
        let weights =
            Weights::of(&(self.classifier.networks.clone(), self.airspace.networks.clone()));
        Ok(ModelFile { description, weights }.save(KIND, path.as_ref())?)
    }

    /// Reads a model file.
    ///
    /// # Errors
    /// [`Error::Network`] for a file that is missing, cut, damaged, newer, of another kind or over
    /// 1 GiB. [`Error::Invalid`], [`Error::UnorderedNames`] or [`Error::ReservedClass`] for one
    /// whose description is not one that training gives.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_file(ModelFile::load(KIND, path.as_ref())?)
    }

    /// Reads a model file that is in memory.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::from_file(ModelFile::from_bytes(KIND, bytes)?)
    }

    fn from_file(
        ModelFile { description, weights }: ModelFile<Description>,
    ) -> Result<Self, Error> {
        description.preprocessing.check()?;
        let preprocessing = Arc::new(description.preprocessing);
        let mut classifier = Classifier::blank(preprocessing.clone(), description.classifier)?;
        let mut airspace = AirspaceModel::blank(preprocessing, description.airspace)?;
        (classifier.networks, airspace.networks) =
            weights.apply((classifier.networks, airspace.networks))?;
        Ok(Self { classifier, airspace })
    }
}

impl IntentClassifier for IntentModel {
    fn classify(&self, tracks: &[&History]) -> Result<Vec<Option<Intent>>, StageError> {
        self.classifier.classify(tracks)
    }
}

impl AirspacePredictor for IntentModel {
    fn predict(&self, tracks: &[(&History, &Intent)]) -> Result<Vec<Option<Airspace>>, StageError> {
        self.airspace.predict(tracks)
    }
}
