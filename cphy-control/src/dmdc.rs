//! Dynamic mode decomposition with control (Proctor, Brunton and Kutz).

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::dense::Svd;
use crate::regression::{Channels, Compressed, Triangle, checked_triangle};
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
    fn lags(self) -> usize {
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

/// A linear model x⁺ = A x + B u fitted to data (Eq. 9).
#[derive(Debug, Clone, PartialEq, Serialize)]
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
    #[serde(skip)]
    basis: Option<DMatrix<f64>>,
}

impl Dmdc {
    /// Fits one model to all `runs`. No step joins one run to the next.
    ///
    /// # Errors
    /// [`Error::Shape`] if the runs differ in size, [`Error::TooFewSamples`], [`Error::Invalid`]
    /// for no runs or a bad rank, and [`Error::NoConvergence`].
    pub fn fit(runs: &[Run], settings: &DmdcSettings) -> Result<Self, Error> {
        OnlineDmdc::from_runs(runs, settings)?.model()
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
        OnlineDmdc::from_runs(runs, settings)?.solve(Some(b))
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

/// DMDc on a stream. Memory and the cost of a sample are constant, and without forgetting the
/// model is the one that [`Dmdc::fit`] gives for the same samples.
#[derive(Debug, Clone)]
pub struct OnlineDmdc {
    states: usize,
    inputs: usize,
    settings: DmdcSettings,
    forgetting: f64,
    /// Its variables are the lagged states and inputs, then u, x and x⁺.
    triangle: Triangle,
    /// The latest samples of the present run, each a state and an input, the oldest first.
    recent: Vec<f64>,
}

impl OnlineDmdc {
    /// An estimator with no samples yet.
    ///
    /// # Errors
    /// [`Error::Invalid`] for no states, or for over 10,000 variables: 2 × states + inputs, and
    /// states + inputs more for each step of instruments.
    pub fn new(states: usize, inputs: usize, settings: &DmdcSettings) -> Result<Self, Error> {
        let sample = check::some("states", states)?.saturating_add(inputs);
        let variables = sample.saturating_mul(settings.estimator.lags() + 1).saturating_add(states);
        let triangle = checked_triangle(variables)?;
        Ok(Self {
            states,
            inputs,
            settings: *settings,
            forgetting: 1.0,
            triangle,
            recent: Vec::new(),
        })
    }

    /// Makes each [`push`](Self::push) multiply the weight of all earlier samples by `factor`, so
    /// that the model follows a changing system over about 1 / (1 − `factor`) steps.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless the factor is above 0 and at most 1.
    pub fn with_forgetting(self, factor: f64) -> Result<Self, Error> {
        let allowed = factor > 0.0 && factor <= 1.0;
        let forgetting =
            cphy_core::Error::check("the forgetting factor", factor, allowed, "in (0, 1]")?;
        Ok(Self { forgetting, ..self })
    }

    /// Takes the next state of the present run, and the input applied from it.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a wrong length and [`Error::NonFinite`]. The refused sample ends the
    /// run, so that the next one is not joined to the one before it.
    pub fn push(&mut self, state: &[f64], input: &[f64]) -> Result<(), Error> {
        let mut recent = std::mem::take(&mut self.recent);
        for (name, values, length) in
            [("states", state, self.states), ("inputs", input, self.inputs)]
        {
            cphy_core::Error::check_length(name, length, values.len())?;
            check::finite_entries(name, values, length)?;
        }
        let (sample, lags) = (self.states + self.inputs, self.settings.estimator.lags());
        if recent.len() == (lags + 1) * sample {
            let (earlier, last) = recent.split_at(lags * sample);
            let (last_state, last_input) = last.split_at(self.states);
            self.triangle.forget(self.forgetting);
            self.triangle
                .add(&[earlier, last_input, last_state, state].map(Channels::one_sample), 1);
            recent.drain(..sample);
        }
        recent.extend(state.iter().chain(input));
        self.recent = recent;
        Ok(())
    }

    /// Ends the present run, as after a gap in the samples. What was learnt is kept.
    pub fn end_run(&mut self) {
        self.recent.clear();
    }

    /// The model of the samples so far.
    ///
    /// # Errors
    /// [`Error::TooFewSamples`], [`Error::Invalid`] for a bad rank, and [`Error::NoConvergence`].
    pub fn model(&self) -> Result<Dmdc, Error> {
        self.solve(None)
    }

    fn from_runs(runs: &[Run], settings: &DmdcSettings) -> Result<Self, Error> {
        check::some("runs", runs.len())?;
        let mut fit = Self::new(runs[0].states.nrows(), runs[0].inputs.nrows(), settings)?;
        let lags = settings.estimator.lags();
        for Run { states, inputs } in runs {
            for (matrix, found, rows) in [
                ("a run's states", states.shape(), fit.states),
                ("a run's inputs", inputs.shape(), fit.inputs),
            ] {
                if found.0 != rows {
                    return Err(Error::Shape { matrix, expected: (rows, found.1), found });
                }
            }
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

    fn solve(&self, known_b: Option<&DMatrix<f64>>) -> Result<Dmdc, Error> {
        let Self { states, inputs, settings, ref triangle, .. } = *self;
        let (sample, lags) = (states + inputs, settings.estimator.lags());
        let earlier = lags * sample;
        if triangle.samples == 0.0 {
            return Err(Error::TooFewSamples {
                needed: lags + 2,
                found: self.recent.len() / sample,
            });
        }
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
