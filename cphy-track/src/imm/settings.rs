use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::MotionModel;

/// The modes of an [`Imm`](crate::Imm) and how a target moves between them.
///
/// The default has hover, constant velocity, constant acceleration and coordinated turn, in that
/// order, with values fitted to recorded flights of multirotors and small fixed wings.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImmSettings {
    /// From one to eight ways of moving.
    pub modes: Vec<Mode>,
    /// The probability of each when a filter starts. They add up to one.
    pub start_probabilities: Vec<f64>,
    /// How the mode changes.
    pub switching: Switching,
}

impl ImmSettings {
    /// One mode alone, which makes the IMM a plain Kalman filter.
    pub fn single(mode: Mode) -> Self {
        let switching = Switching::PerStep(vec![vec![1.0]]);
        Self { modes: vec![mode], start_probabilities: vec![1.0], switching }
    }
}

impl Default for ImmSettings {
    fn default() -> Self {
        Self {
            modes: vec![
                Mode::Hover { density: [0.05, 0.05, 0.05], speed_m_s: 0.3 },
                Mode::ConstantVelocity { density: [0.01, 0.01, 0.002] },
                Mode::ConstantAcceleration {
                    density: [0.5, 0.5, 0.1],
                    onset_m_s2: [1.3, 1.3, 0.4],
                },
                Mode::CoordinatedTurn {
                    density: [4.5, 4.5, 0.05],
                    turn_density: 0.01,
                    onset_rad_s: 0.25,
                },
            ],
            start_probabilities: vec![0.2, 0.4, 0.2, 0.2],
            switching: Switching::PerSecond(vec![
                vec![0.0, 0.03, 0.1, 0.01],
                vec![0.01, 0.0, 0.005, 0.01],
                vec![0.25, 0.1, 0.0, 0.03],
                vec![0.007, 0.04, 0.02, 0.0],
            ]),
        }
    }
}

/// One way of moving. Each field is the argument of that name in the model's `new`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Mode {
    /// [`Hover`](crate::Hover), with six states.
    Hover {
        /// In m²/s.
        density: [f64; 3],
        /// The standard deviation of each velocity.
        speed_m_s: f64,
    },
    /// [`ConstantVelocity`](crate::ConstantVelocity), with six states.
    ConstantVelocity {
        /// In m²/s³.
        density: [f64; 3],
    },
    /// [`ConstantAcceleration`](crate::ConstantAcceleration), with nine states.
    ConstantAcceleration {
        /// In m²/s⁵.
        density: [f64; 3],
        /// The standard deviations of the acceleration with which the mode begins.
        onset_m_s2: [f64; 3],
    },
    /// [`CoordinatedTurn`](crate::CoordinatedTurn), with seven states.
    CoordinatedTurn {
        /// In m²/s³.
        density: [f64; 3],
        /// In rad²/s³.
        turn_density: f64,
        /// The standard deviation of the turn rate with which the mode begins.
        onset_rad_s: f64,
    },
    /// Your own model of position and velocity; see [`Mode::custom`].
    #[serde(skip)]
    Custom(CustomMotion),
}

impl Mode {
    /// A mode with your own model of position and velocity. Code cannot be serialised, so saving
    /// settings that hold such a mode is an error.
    pub fn custom(motion: impl MotionModel<6> + Send + Sync + 'static) -> Self {
        Self::Custom(CustomMotion(Arc::new(motion)))
    }
}

/// The model within [`Mode::Custom`].
#[derive(Clone)]
pub struct CustomMotion(pub(super) Arc<dyn MotionModel<6> + Send + Sync>);

impl fmt::Debug for CustomMotion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("CustomMotion").finish_non_exhaustive()
    }
}

/// How the mode changes. Row `i`, column `j` of each matrix is for a change from `i` to `j`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switching {
    /// Probabilities for one step, however long. Each row adds up to one.
    PerStep(Vec<Vec<f64>>),
    /// Rates `r` a second, which suit uneven steps; the diagonal is not used. A step of `t` has the
    /// probabilities `rᵢⱼ t / (1 + Σₖ rᵢₖ t)`.
    PerSecond(Vec<Vec<f64>>),
}
