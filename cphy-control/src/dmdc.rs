//! Dynamic mode decomposition with control (Proctor, Brunton and Kutz).

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::dense::Svd;
use crate::regression::{Channels, Compressed, Triangle, checked_triangle};
use crate::saved::SavedDmdc;
use crate::{DiscreteSystem, Error, Pole, Rank, Richness, check};

/// States and inputs at equal time steps, with a column for each step.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    states: DMatrix<f64>,
    inputs: DMatrix<f64>,
}

impl Run {
    /// A run in which input k leads from state k to state k + 1. The last input may be left out.
    /// With no rows of inputs, a fit is plain DMD.
    ///
    /// # Errors
    /// [`Error::TooFewSamples`] below two states, [`Error::Shape`], [`Error::NonFinite`], and
    /// [`Error::Invalid`] if the states have no rows.
    pub fn new(states: DMatrix<f64>, inputs: DMatrix<f64>) -> Result<Self, Error> {
        let steps = states.ncols();
        if steps < 2 {
            return Err(Error::TooFewSamples { needed: 2, found: steps });
        }
        check::finite("the states", &states, (check::some("states", states.nrows())?, steps))?;
        check::finite(
            "the inputs",
            &inputs,
            (inputs.nrows(), inputs.ncols().clamp(steps - 1, steps)),
        )?;
        Ok(Self { states, inputs })
    }

    /// The states.
    pub fn states(&self) -> &DMatrix<f64> {
        &self.states
    }

    /// The inputs.
    pub fn inputs(&self) -> &DMatrix<f64> {
        &self.inputs
    }
}

/// How A and B are estimated.
///
/// Noise on the measured states shrinks the least-squares A, however long the run. Instruments
/// remove that bias: they are earlier samples, which predict the state but share none of its
/// noise. The noise must be white; its size need not be known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Estimator {
    /// Plain DMDc: \[A B\] = X′ \[X; Υ\]⁺ (Eq. 11).
    #[default]
    LeastSquares,
    /// Two-stage least squares on the previous state, the previous input and the present input.
    /// For inputs that are known well and do not depend on the present measurement.
    Instruments,
    /// Two-stage least squares on the two previous states and inputs. For inputs that are noisy or
    /// are feedback on the noisy state. They must be smooth enough to be predicted a step ahead.
    PastInstruments,
}

impl Estimator {
    /// The earlier steps that serve as instruments.
    pub(crate) fn lags(self) -> usize {
        match self {
            Self::LeastSquares => 0,
            Self::Instruments => 1,
            Self::PastInstruments => 2,
        }
    }
}

/// The settings of a DMDc fit. The default is Eq. 11: least squares at full numerical rank.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DmdcSettings {
    /// How A and B are estimated.
    pub estimator: Estimator,
    /// The directions of \[X; Υ\] to keep (Eq. 12).
    pub input_rank: Rank,
    /// If set, the model is projected on this many leading directions of the next states X′.
    pub output_rank: Option<usize>,
}

impl DmdcSettings {
    /// The number of values that one step of a run gives the fit.
    pub(crate) fn variables(&self, states: usize, inputs: usize) -> usize {
        states
            .saturating_add(inputs)
            .saturating_mul(self.estimator.lags() + 1)
            .saturating_add(states)
    }
}

/// A linear model x⁺ = A x + B u fitted to data (Eq. 9).
///
/// With serde it is saved under a format version, and checked when it is read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "SavedDmdc", try_from = "SavedDmdc")]
#[non_exhaustive]
pub struct Dmdc {
    /// The model, in the data's own coordinates.
    pub system: DiscreteSystem,
    /// The root mean square error of each state one step ahead, on the fitted data and before any
    /// projection.
    pub residual_rms: Vec<f64>,
    /// What the data excited. The regressors are the states and then the inputs, or the states
    /// alone if B was given.
    pub richness: Richness,
    pub(crate) basis: Option<DMatrix<f64>>,
}

impl Dmdc {
    /// Fits one model to all `runs`. No step joins one run to the next.
    ///
    /// # Errors
    /// [`Error::Shape`] if the runs differ in size, [`Error::TooFewSamples`], [`Error::Invalid`]
    /// for no runs or a bad rank, and [`Error::NoConvergence`].
    pub fn fit(runs: &[Run], settings: &DmdcSettings) -> Result<Self, Error> {
        Snapshots::from_runs(runs, settings)?.solve(None)
    }

    /// Fits A alone, for the known input matrix `b`: A = (X′ − B Υ) X⁺.
    ///
    /// # Errors
    /// Those of [`fit`](Self::fit), and [`Error::Shape`] or [`Error::NonFinite`] for `b`.
    pub fn fit_with_known_b(
        runs: &[Run],
        b: &DMatrix<f64>,
        settings: &DmdcSettings,
    ) -> Result<Self, Error> {
        Snapshots::from_runs(runs, settings)?.solve(Some(b))
    }

    /// The model in the coordinates of [`basis`](Self::basis), or the whole model if there is none.
    ///
    /// # Errors
    /// [`Error::NonFinite`] if the projection overflows.
    pub fn reduced(&self) -> Result<DiscreteSystem, Error> {
        let Some(basis) = &self.basis else { return Ok(self.system.clone()) };
        DiscreteSystem::new(basis.tr_mul(self.system.a()) * basis, basis.tr_mul(self.system.b()))
    }

    /// With an output rank, the orthonormal columns on which the states were projected.
    pub fn basis(&self) -> Option<&DMatrix<f64>> {
        self.basis.as_ref()
    }

    /// The DMD eigenvalues: the poles of the [`reduced`](Self::reduced) model.
    ///
    /// # Errors
    /// [`Error::NoConvergence`].
    pub fn eigenvalues(&self) -> Result<Vec<Pole>, Error> {
        self.reduced()?.poles()
    }
}

/// All that a fit needs of its samples.
#[derive(Debug, Clone)]
pub(crate) struct Snapshots {
    pub states: usize,
    pub inputs: usize,
    pub settings: DmdcSettings,
    /// Its variables are the lagged states and inputs, then u, x and x⁺.
    pub triangle: Triangle,
}

impl Snapshots {
    pub fn new(states: usize, inputs: usize, settings: &DmdcSettings) -> Result<Self, Error> {
        let triangle =
            checked_triangle(settings.variables(check::some("states", states)?, inputs))?;
        Ok(Self { states, inputs, settings: *settings, triangle })
    }

    fn from_runs(runs: &[Run], settings: &DmdcSettings) -> Result<Self, Error> {
        check::some("runs", runs.len())?;
        let mut fit = Self::new(runs[0].states.nrows(), runs[0].inputs.nrows(), settings)?;
        let lags = settings.estimator.lags();
        for Run { states, inputs } in runs {
            check::shape("a run's states", states.shape(), (fit.states, states.ncols()))?;
            check::shape("a run's inputs", inputs.shape(), (fit.inputs, inputs.ncols()))?;
            if states.ncols() > lags + 1 {
                let earlier = (0..lags).flat_map(|lag| [(states, lag), (inputs, lag)]);
                let parts = earlier.chain([(inputs, lags), (states, lags), (states, lags + 1)]);
                let parts: Vec<_> =
                    parts.map(|(matrix, first)| Channels::from_column(matrix, first)).collect();
                fit.triangle.add(&parts, states.ncols() - lags - 1);
            }
        }
        if fit.triangle.samples == 0.0 {
            let found = runs.iter().map(|run| run.states.ncols()).max().unwrap_or(0);
            return Err(Error::TooFewSamples { needed: lags + 2, found });
        }
        Ok(fit)
    }

    pub fn solve(&self, known_b: Option<&DMatrix<f64>>) -> Result<Dmdc, Error> {
        let Self { states, inputs, settings, ref triangle } = *self;
        let (sample, lags) = (states + inputs, settings.estimator.lags());
        let earlier = lags * sample;
        let (u, x) =
            (triangle.columns(earlier, inputs), triangle.columns(earlier + inputs, states));
        let next = triangle.columns(earlier + sample, states);
        let basis = settings.output_rank.map(|rank| leading_directions(&next, rank)).transpose()?;
        let (design, targets) = if let Some(b) = known_b {
            check::finite("B", b, (states, inputs))?;
            (x, next - u * b.transpose())
        } else {
            let mut design = x.resize_horizontally(sample, 0.0);
            design.columns_mut(states, inputs).copy_from(&u);
            (design, next)
        };
        let fitted_rows = match settings.estimator {
            Estimator::LeastSquares => sample,
            Estimator::Instruments => earlier + inputs,
            Estimator::PastInstruments => earlier,
        };
        let fit = Compressed { design, targets, fitted_rows, samples: triangle.samples }
            .solve(settings.input_rank)?;

        let mut a = fit.coefficients.columns(0, states).into_owned();
        let mut b = known_b.cloned().unwrap_or_else(|| fit.coefficients.remove_columns(0, states));
        if let Some(basis) = &basis {
            let projector = basis * basis.transpose();
            (a, b) = (&projector * a * &projector, &projector * b);
        }
        let system = DiscreteSystem::new(a, b)?;
        Ok(Dmdc { system, residual_rms: fit.residual_rms, richness: fit.richness, basis })
    }
}

fn leading_directions(next: &DMatrix<f64>, rank: usize) -> Result<DMatrix<f64>, Error> {
    let allowed = (1..=next.ncols()).contains(&rank);
    cphy_core::Error::check(
        "the output rank",
        rank as f64,
        allowed,
        "from 1 to the number of states",
    )?;
    Ok(Svd::new(next)?.v.columns(0, rank).into_owned())
}
