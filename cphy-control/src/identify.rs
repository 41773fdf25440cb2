use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::{
    DiscreteSystem, Dmdc, DmdcSettings, Error, Estimator, Pole, Rank, Richness, Run, Telemetry,
    TiltConvention,
};

/// The settings of [`identify`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IdentifySettings {
    /// How A and B are estimated.
    pub estimator: Estimator,
    /// The directions to keep. The default tolerance, 1e-7, suits a log's printed digits.
    pub rank: Rank,
}

impl Default for IdentifySettings {
    fn default() -> Self {
        Self { estimator: Estimator::PastInstruments, rank: Rank::Tolerance(1e-7) }
    }
}

/// A linear model of one flight, x⁺ = A x + B u + offset, and how far it can be trusted.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Identification {
    /// The number of samples in the flight.
    pub samples: usize,
    /// The model's time step.
    pub step_s: f64,
    /// The names of the rows and columns of A.
    pub states: Vec<&'static str>,
    /// The names of the columns of B.
    pub inputs: Vec<&'static str>,
    /// A and B.
    #[serde(flatten)]
    pub system: DiscreteSystem,
    /// The constant term, which holds gravity when the thrust is total.
    pub offset: Vec<f64>,
    /// The eigenvalues of A, the least stable first.
    pub poles: Vec<Pole>,
    /// The root mean square error of each state one step ahead, on this flight.
    pub residual_rms: Vec<f64>,
    /// Which way the tilt pushed the drone, if the flight shows it.
    pub convention: Option<TiltConvention>,
    /// The states and inputs whose columns of A or B the flight did not determine: those in an
    /// unexcited or weak direction, and those whose [sensitivity](Richness::sensitivities) exceeds
    /// a rate of one a second (a state) or a quarter of the column (an input).
    pub undetermined: Vec<&'static str>,
    /// The directions behind [`undetermined`](Self::undetermined), over the states, the inputs and
    /// the constant, all about their means.
    pub richness: Richness,
}

/// Fits a linear model to a flight by DMDc, about the flight's mean state and input.
///
/// # Errors
/// Those of [`Dmdc::fit`].
pub fn identify(
    telemetry: &Telemetry,
    settings: &IdentifySettings,
) -> Result<Identification, Error> {
    let (mean_state, mean_input) = (mean(telemetry.states()), mean(telemetry.inputs()));
    let inputs = mean_input.len();
    // A row of ones among the inputs fits the constant term.
    let centre = |stretch: &Range<usize>| {
        Run::new(
            centred(telemetry.states(), stretch, &mean_state, None),
            centred(telemetry.inputs(), stretch, &mean_input, Some(1.0)),
        )
    };
    let runs = telemetry.stretches().iter().map(centre).collect::<Result<Vec<_>, _>>()?;
    let dmdc = DmdcSettings {
        estimator: settings.estimator,
        input_rank: settings.rank,
        output_rank: None,
    };
    let Dmdc { system, residual_rms, richness, .. } = Dmdc::fit(&runs, &dmdc)?;

    let drift = system.b().column(inputs).into_owned();
    let system = DiscreteSystem::new(system.a().clone(), system.b().clone().remove_column(inputs))?;
    let offset = drift + &mean_state - system.a() * &mean_state - system.b() * mean_input;
    let unexcited = richness.undetermined_regressors();
    let of_states = Telemetry::STATE_NAMES.map(|name| (name, telemetry.step_s()));
    let of_inputs = telemetry.input_names().iter().zip(system.b().column_iter());
    let undetermined = of_states
        .into_iter()
        .chain(of_inputs.map(|(&name, column)| (name, column.norm() / 4.0)))
        .enumerate()
        .filter(|&(at, (_, limit))| unexcited.contains(&at) || richness.sensitivities[at] > limit)
        .map(|(_, (name, _))| name)
        .collect();
    Ok(Identification {
        samples: telemetry.states().ncols(),
        step_s: telemetry.step_s(),
        states: Telemetry::STATE_NAMES.to_vec(),
        inputs: telemetry.input_names().to_vec(),
        offset: offset.data.into(),
        poles: system.poles()?,
        system,
        residual_rms,
        convention: telemetry.tilt_convention(),
        undetermined,
        richness,
    })
}

/// Taken about the first sample, so that the mean of a constant is exact.
fn mean(samples: &DMatrix<f64>) -> DVector<f64> {
    let (first, mut sums) = (samples.column(0), DVector::zeros(samples.nrows()));
    for sample in samples.as_slice().chunks_exact(samples.nrows()) {
        let changes = sample.iter().zip(first.as_slice()).map(|(value, first)| value - first);
        sums.as_mut_slice().iter_mut().zip(changes).for_each(|(sum, change)| *sum += change);
    }
    sums / samples.ncols() as f64 + first
}

/// A stretch of `samples` less their `centre`, with perhaps a last row of one `constant`.
fn centred(
    samples: &DMatrix<f64>,
    stretch: &Range<usize>,
    centre: &DVector<f64>,
    constant: Option<f64>,
) -> DMatrix<f64> {
    let rows = centre.len() + usize::from(constant.is_some());
    let mut values = vec![constant.unwrap_or(0.0); rows * stretch.len()];
    let samples = samples.as_slice()[stretch.start * centre.len()..].chunks_exact(centre.len());
    for (values, sample) in values.chunks_exact_mut(rows).zip(samples) {
        for ((value, measured), centre) in values.iter_mut().zip(sample).zip(centre.as_slice()) {
            *value = measured - centre;
        }
    }
    DMatrix::from_vec(rows, stretch.len(), values)
}
