//! The state of a training run, and its file.

use burn::module::Module;
use burn::optim::{AdamWState, AdaptiveMomentumState};
use burn::tensor::{Tensor, TensorData};
use serde::{Deserialize, Serialize};

use super::{Progress, TrainSettings, Trainer};
use crate::weights::Array;
use crate::{Error, ModelFile, Weights};

const KIND: &str = "checkpoint";
const MOMENTS: [&str; 2] = ["adam.mean", "adam.square"];

pub(super) struct Run<'a, M> {
    pub trainer: Trainer<M>,
    pub best: M,
    pub history: Vec<Progress>,
    settings: &'a TrainSettings,
    identity: Identity,
}

/// What tells one run from another. The first validation loss stands for the examples and the
/// first weights.
#[derive(Clone, Serialize, Deserialize)]
struct Identity {
    settings: TrainSettings,
    examples: usize,
    first_loss: f64,
}

impl Identity {
    fn matches(&self, other: &Self) -> bool {
        // A GPU adds in no fixed order, so its last digits differ from run to run.
        (self.first_loss - other.first_loss).abs() <= 2e-6 * self.first_loss.abs()
            && (&self.settings, self.examples) == (&other.settings, other.examples)
    }
}

#[derive(Serialize, Deserialize)]
struct Description {
    identity: Identity,
    history: Vec<Progress>,
    optimiser_steps: usize,
    optimised_values: usize,
}

impl<'a, M: Module> Run<'a, M> {
    pub fn resume_or_start(
        model: M,
        settings: &'a TrainSettings,
        examples: usize,
        first_loss: f64,
    ) -> Result<Self, Error> {
        let portable = TrainSettings { checkpoint: None, ..settings.clone() };
        let identity = Identity { settings: portable, examples, first_loss };
        let Some(path) = settings.checkpoint.as_ref().filter(|path| path.exists()) else {
            let (best, trainer) = (model.valid(), Trainer::new(model, settings));
            return Ok(Self { trainer, best, history: Vec::new(), settings, identity });
        };

        let ModelFile::<Description> { description, weights } = ModelFile::load(KIND, path)?;
        if !description.identity.matches(&identity) {
            return Err(Error::ForeignCheckpoint { path: path.clone() });
        }
        let (latest, best) = weights.apply((model.valid(), model.valid()))?;
        let device = &latest.devices()[0];
        let [mean, square] = MOMENTS.map(|name| {
            let values = weights.get(name, &[description.optimised_values]);
            values.map(|values| Tensor::from_data(TensorData::from(values), device))
        });
        let momentum = AdaptiveMomentumState::new(description.optimiser_steps, mean?, square?);
        let mut trainer = Trainer::new(latest, settings);
        trainer.state = Some(AdamWState { momentum });
        Ok(Self { trainer, best, history: description.history, settings, identity })
    }

    /// The first epoch with the lowest validation loss; 0 stands for the first weights.
    pub fn best_epoch(&self) -> usize {
        let losses = self.history.iter().map(|progress| (progress.epoch, progress.validation_loss));
        let lower =
            |best: (usize, f64), next: (usize, f64)| if next.1 < best.1 { next } else { best };
        losses.fold((0, self.identity.first_loss), lower).0
    }

    /// Notes an epoch that has ended, keeps its `model` if that is the best, and saves the run.
    pub fn record(&mut self, progress: Progress, model: M) -> Result<(), Error> {
        self.history.push(progress);
        if self.best_epoch() == progress.epoch {
            self.best = model;
        }
        let (Some(path), Some(state)) = (&self.settings.checkpoint, &self.trainer.state) else {
            return Ok(());
        };
        let AdaptiveMomentumState { time, moment_1, moment_2, .. } = &state.momentum;
        let optimised_values = moment_1.dims()[0];
        let mut weights = Weights::of(&(self.trainer.model(), self.best.clone()));
        for (name, moment) in MOMENTS.into_iter().zip([moment_1, moment_2]) {
            weights.0.insert(name.to_owned(), Array::of(moment.clone(), vec![optimised_values]));
        }
        let description = Description {
            identity: self.identity.clone(),
            history: self.history.clone(),
            optimiser_steps: *time,
            optimised_values,
        };
        ModelFile { description, weights }.save(KIND, path)
    }
}
