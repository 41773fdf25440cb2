//! The paper's classifier of whole logs.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use cphy_core::scores::ConfusionMatrix;
use cphy_nn::{ModelFile, Observer, TrainSettings, Weights};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::folds::{split, stratified};
use super::log::{labelled, names_by_label};
use super::network::{Network, Scaling};
use super::{Coverage, FeatureSettings, Rebalancing, Sampling, SubsetScore, VehicleLog};
use crate::Error;
use crate::preprocessing::{check_class_count, check_order};
use crate::random::Random;

const KIND: &str = "vehicle";
/// A search scores its subsets on one of this many parts of the training logs.
const SEARCH_PARTS: usize = 3;

/// How a [`VehicleModel`] is trained and scored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VehicleSettings {
    /// Which features it reads. Default: those of at least 60% of the logs.
    pub features: FeatureSettings,
    /// Default: the means of 50 intervals, which did best in the paper.
    pub sampling: Sampling,
    /// Default: none.
    pub rebalancing: Rebalancing,
    /// The LSTM's size, from 1 to 1,024. Default 128.
    pub units: usize,
    /// The folds of a cross-validation, from 2 to 100. Default 10.
    pub folds: usize,
    /// Default: 40 epochs in batches of 32, from a rate of 0.001. Its seed also fixes the folds,
    /// the subsets, the rebalancing and the first weights. Only the final model uses its checkpoint.
    pub training: TrainSettings,
}

impl Default for VehicleSettings {
    fn default() -> Self {
        Self {
            features: FeatureSettings::default(),
            sampling: Sampling::average(50),
            rebalancing: Rebalancing::None,
            units: 128,
            folds: 10,
            training: TrainSettings {
                epochs: 40,
                patience: 40,
                batch_size: 32,
                ..Default::default()
            },
        }
    }
}

impl VehicleSettings {
    /// Checks them, and that `logs` have the classes and features to train on.
    pub(super) fn check(&self, logs: &[&VehicleLog]) -> Result<(), Error> {
        let folds = self.folds;
        cphy_core::Error::check(
            "folds",
            folds as f64,
            (2..=100).contains(&folds),
            "from 2 to 100",
        )?;
        self.rebalancing.check()?;
        let classes = names_by_label(logs).len();
        if classes < 2 {
            return Err(Error::TooFewClasses { found: classes });
        }
        let features = self.features.choices(&coverage(logs), self.training.seed)?;
        Ok(check_shape(classes, features[0].len(), self.sampling, self.units)?)
    }
}

/// What a log's vehicle is.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct VehicleEstimate {
    /// The likeliest type.
    pub label: String,
    /// Each type's probability, if types are as common as they were in training.
    pub probabilities: BTreeMap<String, f64>,
}

/// Tells the type of vehicle from a whole log, with one LSTM layer and a linear output.
#[derive(Debug, Clone)]
pub struct VehicleModel {
    description: Description,
    network: Network,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Description {
    classes: Vec<String>,
    features: Vec<String>,
    sampling: Sampling,
    units: usize,
    scaling: Scaling,
    search: Vec<SubsetScore>,
}

impl VehicleModel {
    /// Chooses the features and trains, on those of `logs` that have a label.
    ///
    /// # Errors
    /// [`Error::TooFewClasses`], [`Error::UnknownFeature`], [`Error::TooFewLogs`] if a search has
    /// only one log of a class, [`Error::Invalid`] for a bad setting, more than 64 classes or more
    /// than 1,024 features, and those of [`cphy_nn::train`].
    pub fn fit(
        logs: &[VehicleLog],
        settings: &VehicleSettings,
        observer: Observer,
    ) -> Result<Self, Error> {
        let logs = labelled(logs);
        settings.check(&logs)?;
        Self::fit_checked(&logs, settings, observer)
    }

    /// The types, in alphabetical order.
    pub fn classes(&self) -> &[String] {
        &self.description.classes
    }

    /// The features that it reads, in alphabetical order.
    pub fn features(&self) -> &[String] {
        &self.description.features
    }

    /// The subsets that were tried, best first. Empty if there was nothing to choose between.
    pub fn search(&self) -> &[SubsetScore] {
        &self.description.search
    }

    /// The type of the vehicle that wrote `log`. Features that it lacks are masked.
    ///
    /// # Errors
    /// [`Error::Invalid`] if it has none of the model's features, and [`Error::Overflow`].
    pub fn classify(&self, log: &VehicleLog) -> Result<VehicleEstimate, Error> {
        if !log
            .features()
            .any(|name| self.features().binary_search_by(|known| known[..].cmp(name)).is_ok())
        {
            let what = "values of the model's features in this log";
            return Err(cphy_core::Error::Empty { what }.into());
        }
        let (class, probabilities) = self.likeliest(log)?;
        let probabilities = self.classes().iter().cloned().zip(probabilities).collect();
        Ok(VehicleEstimate { label: self.classes()[class].clone(), probabilities })
    }

    /// Writes the model file. A failure leaves an earlier file whole.
    ///
    /// # Errors
    /// [`Error::Network`] if it cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let weights = Weights::of(&self.network);
        Ok(ModelFile { description: &self.description, weights }.save(KIND, path.as_ref())?)
    }

    /// Reads a model file.
    ///
    /// # Errors
    /// [`Error::Network`] for a file that is missing, cut, damaged, newer, of another kind or over
    /// 1 GiB. [`Error::Invalid`] or [`Error::UnorderedNames`] for one whose description is not one
    /// that training gives.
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
        let Description { classes, features, sampling, units, scaling, .. } = &description;
        check_shape(classes.len(), features.len(), *sampling, *units)?;
        check_order(classes).and(check_order(features))?;
        scaling.check(features.len())?;
        let network = weights.apply(Network::lstm(features.len(), *units, classes.len(), 0))?;
        Ok(Self { description, network })
    }

    /// A model that serves only to be scored. It has no checkpoint, which would hand it the
    /// weights of a model that saw other logs.
    pub(super) fn fit_trial(
        logs: &[&VehicleLog],
        settings: &VehicleSettings,
    ) -> Result<Self, Error> {
        let mut settings = settings.clone();
        settings.training.checkpoint = None;
        Self::fit_checked(logs, &settings, &mut |_| ControlFlow::Continue(()))
    }

    pub(super) fn fit_checked(
        logs: &[&VehicleLog],
        settings: &VehicleSettings,
        observer: Observer,
    ) -> Result<Self, Error> {
        let VehicleSettings { sampling, units, ref training, .. } = *settings;
        let mut choices = settings.features.draw(&coverage(logs), training.seed)?;
        let search = if choices.len() > 1 { search(logs, &choices, settings)? } else { Vec::new() };
        let features = search.first().map_or(choices.swap_remove(0), |best| best.features.clone());
        let classes = Vec::from_iter(names_by_label(logs).into_keys().map(String::from));
        check_shape(classes.len(), features.len(), sampling, units)?;

        let sampled: Vec<_> = logs.par_iter().map(|log| sampling.means(log, &features)).collect();
        let scaling = Scaling::fit(sampled.iter().map(|row| &row[..]), features.len());
        let rows_of = |class: &String| {
            let own =
                logs.iter().zip(&sampled).filter(|(log, _)| log.label.as_ref() == Some(class));
            own.map(|(_, row)| scaling.apply(row)).collect()
        };
        let random = &mut Random::new(training.seed, 1);
        let rows = classes.iter().map(rows_of).collect();
        let rows = settings.rebalancing.apply(rows, features.len(), random);
        let network = Network::lstm(features.len(), units, classes.len(), training.seed);
        let network = network.fit(&rows, training, observer)?;
        let description = Description { classes, features, sampling, units, scaling, search };
        Ok(Self { description, network })
    }

    /// The index of the true and of the predicted class of each of `logs`.
    pub(super) fn outcomes(&self, logs: &[&VehicleLog]) -> Result<Vec<(usize, usize)>, Error> {
        let outcome = |log: &&VehicleLog| {
            let truth = self.classes().iter().position(|class| log.label.as_ref() == Some(class));
            Ok((truth.expect("every training part has every class"), self.likeliest(log)?.0))
        };
        logs.iter().map(outcome).collect()
    }

    fn likeliest(&self, log: &VehicleLog) -> Result<(usize, Vec<f64>), Error> {
        let Description { features, sampling, scaling, .. } = &self.description;
        let shares = self.network.probabilities(&scaling.apply(&sampling.means(log, features)))?;
        let best = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b]));
        Ok((best.unwrap_or(0), shares))
    }
}

/// The score of each of `choices` on held-out logs, best first.
fn search(
    logs: &[&VehicleLog],
    choices: &[Vec<String>],
    settings: &VehicleSettings,
) -> Result<Vec<SubsetScore>, Error> {
    let smallest = names_by_label(logs).values().map(|names| names.len()).min();
    let parts = smallest.unwrap_or(0).clamp(2, SEARCH_PARTS);
    let (training, held_out) = split(logs, &stratified(logs, parts, settings.training.seed)?, 0);
    let scores = choices.par_iter().map(|subset| {
        let features = FeatureSettings { base: subset.clone(), ..FeatureSettings::default() };
        let model =
            VehicleModel::fit_trial(&training, &VehicleSettings { features, ..settings.clone() })?;
        let confusion = ConfusionMatrix::new(model.classes().len(), model.outcomes(&held_out)?)?;
        Ok(SubsetScore { features: subset.clone(), macro_f1: confusion.macro_average().f1 })
    });
    let mut scores = scores.collect::<Result<Vec<_>, Error>>()?;
    scores.sort_by(|a, b| b.macro_f1.total_cmp(&a.macro_f1));
    Ok(scores)
}

pub(super) fn coverage(logs: &[&VehicleLog]) -> Coverage {
    Coverage::new(logs.iter().map(|log| log.features()))
}

fn check_shape(
    classes: usize,
    features: usize,
    sampling: Sampling,
    units: usize,
) -> Result<(), cphy_core::Error> {
    check_class_count(classes)?;
    for (name, size) in [("the number of features", features), ("units", units)] {
        cphy_core::Error::check(name, size as f64, (1..=1024).contains(&size), "from 1 to 1,024")?;
    }
    sampling.check()
}
