use std::array::from_fn;

use cphy_control::{ContinuousSystem, Quadrotor, Telemetry, TiltConvention};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::{
    Certainty, Demonstration, Error, FlightScore, InferredReward, InferredRewardSettings,
    RewardMonitor, RewardMonitorSettings, RewardWeights,
};

/// Each axis, and the name and index of the hover model's input that drives it.
const AXES: [(&str, &str, usize); 3] = [("x", "pitch", 1), ("y", "roll", 0), ("z", "thrust", 2)];

/// The settings of [`reward_report`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RewardReportSettings {
    /// The drone's model. Its tilt convention is used only if the flight does not show one.
    pub drone: Quadrotor,
    /// The weights that score the flight. Default [`RewardWeights::paper`].
    pub weights: RewardWeights,
    /// The mean reward above which the flight is anomalous. By default that of
    /// [`RewardMonitor::simulated`].
    pub threshold: Option<f64>,
    /// How the verdict is reached.
    pub monitor: RewardMonitorSettings,
}

impl Default for RewardReportSettings {
    fn default() -> Self {
        Self {
            drone: Quadrotor::default(),
            weights: RewardWeights::paper(),
            threshold: None,
            monitor: RewardMonitorSettings::default(),
        }
    }
}

/// What one flight says of its controller's reward.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RewardReport {
    /// The number of samples in the flight.
    pub samples: usize,
    /// Which way the tilt pushed the drone, if the flight shows it.
    pub convention: Option<TiltConvention>,
    /// The weights of x, y and z.
    pub axes: Vec<AxisReward>,
    /// What the flight left undetermined, in sentences.
    pub undetermined: Vec<String>,
    /// The flight's reward under the settings' weights, and the verdict.
    pub score: FlightScore,
}

/// The reward of one axis.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AxisReward {
    /// `x`, `y` or `z`. With a yaw, x is ahead and y to the left.
    pub axis: &'static str,
    /// The input that drives it.
    pub input: &'static str,
    /// Its weights, if the flight determines them.
    pub weights: Option<AxisWeights>,
}

/// The weights of one axis, scaled so that the position's is one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AxisWeights {
    /// The weight of the position error: 1.
    pub position: f64,
    /// The weight of the velocity error.
    pub velocity: f64,
    /// The weight of the input.
    pub input: f64,
    /// The uncertainty of the velocity's weight.
    pub velocity_uncertainty: f64,
    /// The uncertainty of the input's weight.
    pub input_uncertainty: f64,
    /// The observed gains on the position and velocity errors.
    pub gain: [f64; 2],
    /// The root mean square of the input that this gain does not explain, in radians or newtons.
    pub residual_rms: f64,
}

/// Infers the diagonal reward weights of a flight from its behaviour alone, and scores it.
///
/// Each axis of the hover model is fitted on its own and about its mean, so an axis at rest or a
/// trim does not spoil the others. An axis that the flight does not determine gets no weights.
///
/// # Errors
/// [`Error::Control`] if the flight has no reference or the drone is invalid, and those of
/// [`RewardMonitor`].
pub fn reward_report(
    telemetry: &Telemetry,
    settings: &RewardReportSettings,
) -> Result<RewardReport, Error> {
    let convention = telemetry.tilt_convention();
    let drone =
        Quadrotor { convention: convention.unwrap_or(settings.drone.convention), ..settings.drone };
    let model = drone.hover_model()?;
    let flight = Demonstration::new(
        telemetry.tracking_errors()?,
        telemetry.hover_inputs(drone.hover_thrust_n()),
    )?;
    let monitor = match settings.threshold {
        Some(threshold) => {
            RewardMonitor::with_threshold(settings.weights.clone(), threshold, &settings.monitor)
        }
        None => RewardMonitor::simulated(&drone, settings.weights.clone(), &settings.monitor),
    }?;

    let mut undetermined =
        vec!["the ratios between the axes: behaviour gives each a scale of its own".to_owned()];
    let mut axes = Vec::new();
    for (position, (axis, input, driver)) in AXES.into_iter().enumerate() {
        let weights = infer_axis(&model, &flight, [position, position + 3], driver);
        let weights = weights
            .map_err(|cause| undetermined.push(format!("the weights of {axis}: {cause}")))
            .ok();
        axes.push(AxisReward { axis, input, weights });
    }
    Ok(RewardReport {
        samples: flight.samples(),
        convention,
        axes,
        undetermined,
        score: monitor.score(&flight)?,
    })
}

/// The weights of the two `states` that the input `driver` controls, or why there are none.
fn infer_axis(
    model: &ContinuousSystem,
    flight: &Demonstration,
    states: [usize; 2],
    driver: usize,
) -> Result<AxisWeights, String> {
    let infer = || -> Result<_, Error> {
        let a = model.a().select_rows(&states).select_columns(&states);
        let system =
            ContinuousSystem::new(a, model.b().select_rows(&states).select_columns(&[driver]))?;
        let (errors, inputs) =
            (centred(flight.errors(), states), centred(flight.inputs(), [driver]));
        InferredReward::fit(
            &system,
            &Demonstration::new(errors, inputs)?,
            &InferredRewardSettings::default(),
        )
    };
    let reward = infer().map_err(|error| error.to_string())?;

    let uncertainty = |at: usize| match reward.estimates[at].certainty {
        Certainty::Determined { uncertainty } | Certainty::UpToScale { uncertainty, .. } => {
            uncertainty
        }
        Certainty::Undetermined => f64::INFINITY,
    };
    let [position, velocity, input] = [0, 1, 2].map(|at| reward.estimates[at].value);
    let looseness = uncertainty(0) / position;
    if !(looseness < 0.5 && uncertainty(1).is_finite()) {
        return Err("the gain is too noisy to fix their ratios".to_owned());
    }
    Ok(AxisWeights {
        position: 1.0,
        velocity: velocity / position,
        input: input / position,
        velocity_uncertainty: uncertainty(1).hypot(looseness * velocity) / position,
        input_uncertainty: looseness * input / position,
        gain: [0, 1].map(|at| reward.observed_gain.coefficients[at]),
        residual_rms: reward.observed_gain.residual_rms[0],
    })
}

/// Some `rows` of `samples`, each less its mean.
fn centred<const N: usize>(samples: &DMatrix<f64>, rows: [usize; N]) -> DMatrix<f64> {
    let columns = samples.as_slice().chunks_exact(samples.nrows());
    let mut values: Vec<[f64; N]> = columns.map(|sample| rows.map(|row| sample[row])).collect();
    let sums = values.iter().fold([0.0; N], |sums, values| from_fn(|row| sums[row] + values[row]));
    let means = sums.map(|sum| sum / values.len() as f64);
    values.iter_mut().for_each(|values| *values = from_fn(|row| values[row] - means[row]));
    DMatrix::from_vec(N, samples.ncols(), values.into_flattened())
}
