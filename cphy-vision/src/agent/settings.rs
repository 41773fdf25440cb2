use cphy_core::Error;
use serde::{Deserialize, Serialize};

/// How [`Agent::fit`](super::Agent::fit) learns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// The actions taken in all. Default 26,000, as in the paper.
    pub steps: usize,
    /// The chance ε of a random action falls from 1 along a line for this many steps. Default
    /// 15,000, as in the paper.
    pub annealing_steps: usize,
    /// Where ε then stays. Default 0.01, as in the paper.
    pub final_epsilon: f64,
    /// Each step after this many is followed by one update. Fewer than `steps`. Default 1,000.
    pub warmup_steps: usize,
    /// Transitions in each update, up to 4,096. Default 64.
    pub batch_size: usize,
    /// AdamW's rate in the first half. In the second it falls along a line to a fiftieth. Default
    /// 0.002.
    pub learning_rate: f64,
    /// Each update shrinks the weights by this times the learning rate. Default 0.2.
    pub weight_decay: f64,
    /// γ, from 0 to 1. Default 0.97.
    pub discount: f64,
    /// A target sums up to this many rewards, as long as the later actions were greedy. Default 2.
    pub return_steps: usize,
    /// The target network is a copy that is renewed after this many steps. Default 200.
    pub target_period_steps: usize,
    /// The replay keeps the newest frames, of 1,152 bytes each: from 3 to 2²². Default 40,000.
    pub replay_frames: usize,
    /// α, from 0 to 1: a transition is drawn in proportion to |error|^α. Default 0.7.
    pub priority_exponent: f64,
    /// β at the start, from 0 to 1. It rises to 1, where the weights undo the draws' bias in full.
    /// Default 0.4.
    pub first_correction: f64,
    /// Whether replayed views are shifted by up to 16 pixels up or down and 8 sideways, and half
    /// of them are mirrored with their turns. It suits a world with no handedness. Default true.
    pub augments: bool,
    /// Fixes the first weights, the episodes, the exploration and the draws. Default 0.
    pub seed: u64,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self {
            steps: 26_000,
            annealing_steps: 15_000,
            final_epsilon: 0.01,
            warmup_steps: 1000,
            batch_size: 64,
            learning_rate: 2e-3,
            weight_decay: 0.2,
            discount: 0.97,
            return_steps: 2,
            target_period_steps: 200,
            replay_frames: 40_000,
            priority_exponent: 0.7,
            first_correction: 0.4,
            augments: true,
            seed: 0,
        }
    }
}

impl AgentSettings {
    /// The chance of a random action after `steps`.
    pub fn epsilon(&self, steps: usize) -> f64 {
        let share = (steps as f64 / self.annealing_steps as f64).min(1.0);
        share * self.final_epsilon + (1.0 - share)
    }

    pub(super) fn learning_rate_after(&self, steps: usize) -> f64 {
        self.learning_rate * (0.02 + 0.98 * (2.0 - 2.0 * self.progress(steps)).min(1.0))
    }

    pub(super) fn correction_after(&self, steps: usize) -> f64 {
        self.first_correction + (1.0 - self.first_correction) * self.progress(steps)
    }

    fn progress(&self, steps: usize) -> f64 {
        steps as f64 / self.steps as f64
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let Self { steps, batch_size: batch, replay_frames: frames, .. } = *self;
        Error::check("steps", steps as f64, steps > self.warmup_steps, "above warmup_steps")?;
        Error::check("batch_size", batch as f64, (1..=4096).contains(&batch), "from 1 to 4096")?;
        let fits = (3..=1 << 22).contains(&frames);
        Error::check("replay_frames", frames as f64, fits, "from 3 to 2^22")?;
        Error::check_positive("annealing_steps", self.annealing_steps as f64)?;
        Error::check_positive("return_steps", self.return_steps as f64)?;
        Error::check_positive("target_period_steps", self.target_period_steps as f64)?;
        Error::check_positive("learning_rate", self.learning_rate)?;
        Error::check_not_negative("weight_decay", self.weight_decay)?;
        Error::check_share("final_epsilon", self.final_epsilon)?;
        Error::check_share("discount", self.discount)?;
        Error::check_share("priority_exponent", self.priority_exponent)?;
        Error::check_share("first_correction", self.first_correction).map(drop)
    }
}
