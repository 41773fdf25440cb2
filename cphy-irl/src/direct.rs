//! Reward inference by one linear solve.
//!
//! Given the gain K, the value matrix P solves a Lyapunov equation and so is linear in (Q, R).
//! The weights must then meet BᵀP = RK and, with reward values, Q + KᵀRK = M.

mod cone;
mod evidence;
mod fit;

use cphy_control::{ContinuousSystem, Regression, RiccatiSolution};
use serde::{Deserialize, Serialize};

pub(crate) use self::evidence::{Evidence, stabilising_gain};
use self::fit::Fit;
use crate::{Demonstration, Entry, Error, RewardWeights};

/// Which weights are unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Structure {
    /// Only the diagonals of Q and R; the rest is zero.
    Diagonal,
    /// Every entry of the symmetric Q and R.
    Full,
}

/// The settings of [`InferredReward::fit`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InferredRewardSettings {
    /// By default [`Structure::Full`] with reward values and [`Structure::Diagonal`] without.
    pub structure: Option<Structure>,
    /// The relative error in the inputs or reward values, beyond their noise, at which the weights
    /// are refused as no explanation. Default 0.05.
    pub largest_misfit: f64,
}

impl Default for InferredRewardSettings {
    fn default() -> Self {
        Self { structure: None, largest_misfit: 0.05 }
    }
}

/// How much the demonstration says of one weight.
///
/// An `uncertainty` is in the weight's own unit. It is about one standard deviation, widened for
/// the bias that noise in the errors causes and for any misfit.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Certainty {
    /// The value is known.
    Determined {
        /// The value's uncertainty.
        uncertainty: f64,
    },
    /// Only its ratio to a diagonal entry of R is known. Weights with the same `input` share one
    /// free scale; ratios between such groups are undetermined.
    UpToScale {
        /// The input whose weight sets the group's scale.
        input: usize,
        /// The value's uncertainty with that weight held fixed.
        uncertainty: f64,
    },
    /// Other values explain the demonstration as well.
    Undetermined,
}

/// One unknown weight.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WeightEstimate {
    /// Which it is.
    pub entry: Entry,
    /// Its value in [`InferredReward::weights`].
    pub value: f64,
    /// What that value is worth.
    pub certainty: Certainty,
}

/// Weights under which a demonstration is optimal, and what it left undetermined.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct InferredReward {
    /// Weights that explain the demonstration, with Q positive semi-definite and R positive
    /// definite. Where there is a choice R is nearest to a multiple of the identity, and without
    /// reward values to the identity itself.
    pub weights: RewardWeights,
    /// Each unknown weight with its certainty.
    pub estimates: Vec<WeightEstimate>,
    /// Changes of the weights that the demonstration cannot see.
    pub free_directions: Vec<RewardWeights>,
    /// The observed gain K_p (Eq. 18).
    pub observed_gain: Regression,
    /// The regulator of [`weights`](Self::weights).
    pub regulator: RiccatiSolution,
    /// The weights' relative error in the inputs or the reward values, beyond their noise.
    pub misfit: f64,
}

impl InferredReward {
    /// Infers the weights of the regulator u = K e that flew `system` in `demonstration`.
    ///
    /// Each equation is weighted by how well the data measured it, so a flight that excites only
    /// part of the reward still gives that part.
    ///
    /// # Errors
    /// [`Error::GainUndetermined`] for unexciting data, [`Error::NotStabilising`],
    /// [`Error::NotOptimal`], and [`Error::Invalid`] if the sizes differ or a setting is bad.
    pub fn fit(
        system: &ContinuousSystem,
        demonstration: &Demonstration,
        settings: &InferredRewardSettings,
    ) -> Result<Self, Error> {
        cphy_core::Error::check_positive("the largest misfit", settings.largest_misfit)?;
        let usual =
            if demonstration.rewards().is_some() { Structure::Full } else { Structure::Diagonal };
        let evidence = Evidence::new(system, demonstration, settings.structure.unwrap_or(usual))?;
        let fit = Fit::new(&evidence)?;
        let regulator =
            fit.weights.regulator(system).map_err(|_| Error::NotOptimal { misfit: 1.0 })?;
        let misfit = evidence.misfit(&fit.weights, &regulator.gain);
        if misfit > settings.largest_misfit {
            return Err(Error::NotOptimal { misfit });
        }
        Ok(Self {
            estimates: fit.estimates(&evidence),
            free_directions: fit.free_directions(&evidence),
            weights: fit.weights,
            observed_gain: evidence.gain,
            regulator,
            misfit,
        })
    }

    /// Whether every weight is determined outright.
    pub fn is_determined(&self) -> bool {
        self.estimates.iter().all(|weight| matches!(weight.certainty, Certainty::Determined { .. }))
    }
}
