use std::f64::consts::PI;
use std::path::PathBuf;

use cphy_core::Error;
use serde::{Deserialize, Serialize};

/// The rule that turns gradients into steps.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Optimiser {
    /// Adam with decoupled weight decay.
    AdamW,
    /// Stochastic gradient descent: v ← μ v + g + λ w, then w ← w − η v.
    Sgd {
        /// μ after the warm-up, from 0 to below 1.
        momentum: f64,
        /// μ at the start of the warm-up.
        first_momentum: f64,
    },
}

/// How [`train`](crate::train) runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainSettings {
    /// The most passes over the examples. Default 30.
    pub epochs: usize,
    /// Training stops after this many epochs without a better validation loss. Default 8.
    pub patience: usize,
    /// Examples in each step. Default 128.
    pub batch_size: usize,
    /// Default AdamW.
    pub optimiser: Optimiser,
    /// The highest learning rate. Default 0.001.
    pub learning_rate: f64,
    /// The rate rises from zero along a line for this many epochs. Default 0.
    pub warmup_epochs: f64,
    /// The share of that rate left in the last step, reached along a cosine; 1 keeps it constant.
    /// Default 0.02.
    pub final_rate_share: f64,
    /// Each step shrinks the weights by this times the learning rate. Default 0.
    pub weight_decay: f64,
    /// A longer gradient of all parameters together is scaled down to this length. Default 5.
    pub max_gradient_norm: f64,
    /// Fixes the order of the examples and the dropout. Default 0.
    pub seed: u64,
    /// A file that is written after each epoch, and resumed from if it is there. Default none.
    #[serde(skip)]
    pub checkpoint: Option<PathBuf>,
}

impl Default for TrainSettings {
    fn default() -> Self {
        Self {
            epochs: 30,
            patience: 8,
            batch_size: 128,
            optimiser: Optimiser::AdamW,
            learning_rate: 1e-3,
            warmup_epochs: 0.0,
            final_rate_share: 0.02,
            weight_decay: 0.0,
            max_gradient_norm: 5.0,
            seed: 0,
            checkpoint: None,
        }
    }
}

impl TrainSettings {
    /// Checks the ranges, as [`train`](crate::train) does.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] names the setting.
    pub fn check(&self) -> Result<(), Error> {
        let Self { final_rate_share: share, weight_decay: decay, .. } = *self;
        Error::check_positive("epochs", self.epochs as f64)?;
        Error::check_positive("patience", self.patience as f64)?;
        Error::check_positive("batch_size", self.batch_size as f64)?;
        Error::check_positive("learning_rate", self.learning_rate)?;
        Error::check_positive("max_gradient_norm", self.max_gradient_norm)?;
        Error::check_share("final_rate_share", share)?;
        Error::check_not_negative("weight_decay", decay)?;
        let warmup = self.warmup_epochs;
        Error::check_not_negative("warmup_epochs", warmup)?;
        if let Optimiser::Sgd { momentum, first_momentum } = self.optimiser {
            for value in [momentum, first_momentum] {
                Error::check("momentum", value, (0.0..1.0).contains(&value), "from 0 to below 1")?;
            }
        }
        Ok(())
    }

    pub(super) fn learning_rate_after(&self, epochs: f64) -> f64 {
        let remaining = 0.5 + 0.5 * (PI * epochs / self.epochs as f64).cos();
        let share = self.final_rate_share + (1.0 - self.final_rate_share) * remaining;
        self.learning_rate * share * self.warmth_after(epochs)
    }

    /// The momentum of gradient descent, or `None` for AdamW.
    pub(super) fn momentum_after(&self, epochs: f64) -> Option<f64> {
        let Optimiser::Sgd { momentum, first_momentum } = self.optimiser else { return None };
        Some(first_momentum + (momentum - first_momentum) * self.warmth_after(epochs))
    }

    fn warmth_after(&self, epochs: f64) -> f64 {
        if epochs < self.warmup_epochs { epochs / self.warmup_epochs } else { 1.0 }
    }
}
