//! The training loop that all networks share.

mod checkpoint;
mod settings;
mod trainer;

use std::ops::ControlFlow;

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

use self::checkpoint::Run;
pub use self::settings::{Optimiser, TrainSettings};
pub use self::trainer::Trainer;
use crate::{Error, Pass};

/// Examples, and how well a model does on them.
pub trait Examples<Model> {
    /// How many there are.
    fn count(&self) -> usize;

    /// The mean loss of the examples at `indices`, as a tensor of one value.
    fn loss(&self, model: &Model, indices: &[usize], pass: &mut Pass) -> Tensor<1>;

    /// Hears the `order` in which `epoch` will ask for the examples, so that they can be made
    /// ahead of time.
    fn start_epoch(&self, _epoch: usize, _order: &[usize]) {}

    /// Readies the weights of a finished epoch for inference, such as by measuring the statistics
    /// of batch normalisation. The result is validated and may be kept, but is not trained further.
    fn settle(&self, model: Model) -> Model {
        model
    }
}

/// The outcome of one epoch.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// Counted from 1.
    pub epoch: usize,
    /// The mean loss of the epoch's batches, with dropout on.
    pub training_loss: f64,
    /// The mean loss of the validation examples after the epoch.
    pub validation_loss: f64,
}

/// Hears of each epoch once its checkpoint is written, and may stop the training.
pub type Observer<'a> = &'a mut dyn FnMut(&Progress) -> ControlFlow<()>;

/// Why training ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// All epochs were run.
    Finished,
    /// The validation loss had not improved for `patience` epochs.
    NoImprovement,
    /// The observer asked for it.
    Interrupted,
}

/// A trained model and how it came about.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trained<Model> {
    /// The weights with the lowest validation loss, ready for inference.
    pub model: Model,
    /// Every epoch, including those before a resumed checkpoint.
    pub history: Vec<Progress>,
    /// Why it ended.
    pub stop_reason: StopReason,
}

/// Trains `model` on the device that it is on, and keeps the weights that do best on `validation`.
///
/// The same inputs give the same result on the same processor, whether or not the run was
/// interrupted and resumed from its [checkpoint](TrainSettings::checkpoint).
///
/// # Errors
/// [`Error::Invalid`] for a bad setting or no examples, [`Error::Diverged`],
/// [`Error::ForeignCheckpoint`], and those of reading and writing the checkpoint.
pub fn train<M: Module>(
    model: M,
    training: &dyn Examples<M>,
    validation: &dyn Examples<M>,
    settings: &TrainSettings,
    observer: Observer,
) -> Result<Trained<M>, Error> {
    settings.check()?;
    if training.count() == 0 || validation.count() == 0 {
        return Err(cphy_core::Error::Empty { what: "training or validation examples" }.into());
    }
    let device = model.devices().pop().ok_or(cphy_core::Error::Empty { what: "parameters" })?;
    let validate = |model: &M, epoch| {
        finite(mean_loss(model, validation, settings.batch_size, &device), epoch)
    };
    let first_loss = validate(&model.valid(), 0)?;
    let mut run = Run::resume_or_start(model, settings, training.count(), first_loss)?;

    let stop_reason = loop {
        let epoch = run.history.len() + 1;
        if epoch > settings.epochs {
            break StopReason::Finished;
        }
        if epoch - run.best_epoch() > settings.patience {
            break StopReason::NoImprovement;
        }
        let training_loss = run_epoch(&mut run.trainer, training, settings, epoch, &device)?;
        let settled = training.settle(run.trainer.model());
        let validation_loss = validate(&settled, epoch)?;
        let progress = Progress { epoch, training_loss, validation_loss };
        run.record(progress, settled)?;
        if observer(&progress).is_break() {
            break StopReason::Interrupted;
        }
    };
    Ok(Trained { model: run.best, history: run.history, stop_reason })
}

fn run_epoch<M: Module>(
    trainer: &mut Trainer<M>,
    examples: &dyn Examples<M>,
    settings: &TrainSettings,
    epoch: usize,
    device: &Device,
) -> Result<f64, Error> {
    // Each epoch has its own generator, so a checkpoint need not hold one.
    let mut random = Xoshiro256PlusPlus::seed_from_u64(settings.seed ^ ((epoch as u64) << 32));
    let mut order: Vec<usize> = (0..examples.count()).collect();
    order.shuffle(&mut random);
    examples.start_epoch(epoch, &order);
    let mut pass = Pass::training(&device.clone().autodiff(), random.next_u64());
    let mut total = 0.0;
    for (index, batch) in order.chunks(settings.batch_size).enumerate() {
        let within_epoch = (index * settings.batch_size) as f64 / order.len() as f64;
        let epochs_done = (epoch - 1) as f64 + within_epoch;
        let rate = settings.learning_rate_after(epochs_done);
        trainer.momentum = settings.momentum_after(epochs_done);
        let loss = trainer.step(rate, |model| examples.loss(model, batch, &mut pass));
        total += finite(loss, epoch)? * batch.len() as f64;
    }
    Ok(total / order.len() as f64)
}

fn mean_loss<M>(model: &M, examples: &dyn Examples<M>, batch_size: usize, device: &Device) -> f64 {
    let mut pass = Pass::inference(&device.clone().without_autodiff());
    let all: Vec<usize> = (0..examples.count()).collect();
    let batch_total = |batch: &[usize]| {
        examples.loss(model, batch, &mut pass).into_scalar::<f64>() * batch.len() as f64
    };
    all.chunks(batch_size).map(batch_total).sum::<f64>() / all.len() as f64
}

fn finite(loss: f64, epoch: usize) -> Result<f64, Error> {
    if loss.is_finite() { Ok(loss) } else { Err(Error::Diverged { epoch }) }
}
