use std::f64::consts::PI;
use std::path::PathBuf;

use cphy_core::Error;
use serde::{Deserialize, Serialize};

/// How [`train`](crate::train) runs. The optimiser is AdamW.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainSettings {
    /// The most passes over the examples. Default 30.
    pub epochs: usize,
    /// Training stops after this many epochs without a better validation loss. Default 8.
    pub patience: usize,
    /// Examples in each step. Default 128.
    pub batch_size: usize,
    /// The first learning rate. Default 0.001.
    pub learning_rate: f64,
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
            learning_rate: 1e-3,
            final_rate_share: 0.02,
            weight_decay: 0.0,
            max_gradient_norm: 5.0,
            seed: 0,
            checkpoint: None,
        }
    }
}

impl TrainSettings {
    pub(super) fn check(&self) -> Result<(), Error> {
        let Self { final_rate_share: share, weight_decay: decay, .. } = *self;
        Error::check_positive("epochs", self.epochs as f64)?;
        Error::check_positive("patience", self.patience as f64)?;
        Error::check_positive("batch_size", self.batch_size as f64)?;
        Error::check_positive("learning_rate", self.learning_rate)?;
        Error::check_positive("max_gradient_norm", self.max_gradient_norm)?;
        Error::check("final_rate_share", share, (0.0..=1.0).contains(&share), "from 0 to 1")?;
        Error::check("weight_decay", decay, decay >= 0.0, "at least zero")?;
        Ok(())
    }

    pub(super) fn learning_rate_after(&self, epochs: f64) -> f64 {
        let remaining = 0.5 + 0.5 * (PI * epochs / self.epochs as f64).cos();
        self.learning_rate * (self.final_rate_share + (1.0 - self.final_rate_share) * remaining)
    }
}
