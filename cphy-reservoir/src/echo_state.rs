//! The classic leaky echo-state network, at any size.

mod network;

use cphy_core::Error as InputError;
use serde::{Deserialize, Serialize};

use self::network::{Network, Run};
use crate::error::check_count;
use crate::ridge::{Affine, Ridge};
use crate::saved::{Saved, Tape, save_and_load};
use crate::series::check_channels;
use crate::{Error, TimeSeries};

/// The shape and training of an [`EchoState`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EchoStateSettings {
    /// From 1 to 10,000; 300 by default.
    pub units: usize,
    /// The share of the units that feed each unit, above 0 and at most 1; 0.1 by default.
    pub connectivity: f64,
    /// The spectral radius that `W` is expected to have by the circular law; 0.9 by default.
    pub spectral_radius: f64,
    /// `a`, above 0 and at most 1; 0.1 by default.
    pub leak_rate: f64,
    /// The size of the input weights, for inputs of unit variance; 0.1 by default.
    pub input_scaling: f64,
    /// The penalty on the readout's squared weights; 0.001 by default.
    pub ridge: f64,
    /// The first rows, which settle the state and are not trained on; 100 by default.
    pub warmup_steps: usize,
    /// How many rows ahead to predict; 1 by default.
    pub horizon_steps: usize,
    /// Draws the weights.
    pub seed: u64,
}

impl Default for EchoStateSettings {
    fn default() -> Self {
        Self {
            units: 300,
            connectivity: 0.1,
            spectral_radius: 0.9,
            leak_rate: 0.1,
            input_scaling: 0.1,
            ridge: 1e-3,
            warmup_steps: 100,
            horizon_steps: 1,
            seed: 0,
        }
    }
}

impl EchoStateSettings {
    fn check(&self) -> Result<(), InputError> {
        check_count("the number of units", self.units, 10_000, "from 1 to 10,000")?;
        check_count("the horizon", self.horizon_steps, usize::MAX, "at least one step")?;
        for (name, value) in
            [("the connectivity", self.connectivity), ("the leak rate", self.leak_rate)]
        {
            InputError::check(name, value, value > 0.0 && value <= 1.0, "above 0 and at most 1")?;
        }
        for (name, value) in [
            ("the spectral radius", self.spectral_radius),
            ("the input scaling", self.input_scaling),
        ] {
            InputError::check(name, value, value > 0.0 && value <= 1e6, "above 0 and at most 1e6")?;
        }
        InputError::check_positive("the ridge", self.ridge).map(drop)
    }
}

/// A leaky echo-state network with a ridge readout, for evenly sampled series of any kind:
/// `r ← (1 − a) r + a tanh(W r + W_in x + b)` and `ŷ = W_out r + w`.
///
/// `W` has normal entries on randomly chosen wrapped diagonals, so its product reads memory in
/// order. Fitting keeps only sums of products, whatever the length of the series. For flights,
/// [`Forecaster`](crate::Forecaster) needs no tuning and gives intervals.
///
/// ```
/// use cphy_reservoir::{EchoState, EchoStateSettings, TimeSeries};
///
/// let rows: Vec<[f64; 1]> = (0..1000).map(|row| [(0.1 * f64::from(row)).sin()]).collect();
/// let settings = EchoStateSettings { horizon_steps: 10, ..Default::default() };
/// let network = EchoState::fit(&TimeSeries::even(1.0, &rows[..700])?, &settings)?;
/// let predicted = network.predict(&TimeSeries::even(1.0, &rows)?)?;
/// assert!((predicted[900] - rows[910][0]).abs() < 0.01);
/// # Ok::<(), cphy_reservoir::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct EchoState {
    network: Network,
    readout: Affine,
    step_s: f64,
}

impl EchoState {
    /// Draws the weights, scales them to `series`, and fits the readout.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a setting out of range, [`Error::TooShort`], [`Error::UnevenStep`] or
    /// [`Error::Readout`].
    pub fn fit(series: &TimeSeries, settings: &EchoStateSettings) -> Result<Self, Error> {
        settings.check()?;
        let step_s =
            series.training_step_s(settings.warmup_steps.saturating_add(settings.horizon_steps))?;
        let network = Network::new(series, settings);
        let mut ridge = Ridge::new(settings.units, series.channels());
        let mut run = Run::new(&network);
        for (step, (row, target)) in series.pairs(settings.horizon_steps).enumerate() {
            let state = run.step(row);
            if step >= settings.warmup_steps {
                ridge.add(state, target);
            }
        }
        Ok(Self { readout: ridge.solve(settings.ridge)?, network, step_s })
    }

    /// Runs from a zero state through `series`, and gives the prediction made at each row, laid out
    /// row after row.
    ///
    /// # Errors
    /// [`Error::Invalid`] or [`Error::UnevenStep`] unless the channels and step are those of the fit.
    /// [`Error::InvalidState`] if it was loaded from weights that no fit gives, and they overflow.
    pub fn predict(&self, series: &TimeSeries) -> Result<Vec<f64>, Error> {
        series.check_suits(self.network.channels, self.step_s)?;
        let mut run = Run::new(&self.network);
        series.map_rows(|row, predicted| self.readout.apply(run.step(row), predicted))
    }

    /// The entries `(row, column, value)` of `[W | W_in | b]` that are not zero.
    pub fn weights(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.network.weights()
    }
}

save_and_load!(EchoState);

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    units: usize,
    channels: usize,
    diagonals: usize,
    leak_rate: f64,
    step_s: f64,
}

impl Saved for EchoState {
    const KIND: &'static str = "echo state";
    type Setup = Setup;

    fn setup(&self) -> Setup {
        let Network { units, channels, leak_rate, ref offsets, .. } = self.network;
        Setup { units, channels, diagonals: offsets.len(), leak_rate, step_s: self.step_s }
    }

    fn blank(setup: Setup, tape: &Tape) -> Result<Self, Error> {
        let Setup { units, channels, diagonals, leak_rate, step_s } = setup;
        EchoStateSettings { units, leak_rate, ..Default::default() }.check()?;
        check_channels(channels)?;
        check_count("the number of diagonals", diagonals, units, "from 1 to the number of units")?;
        InputError::check_positive("the step", step_s)?;
        tape.check_holds(units * (diagonals * size_of::<f32>() + channels * size_of::<f64>()))?;
        let network = Network::zeros(units, channels, diagonals, leak_rate);
        Ok(Self { network, readout: Affine::zeros(units, channels), step_s })
    }

    fn exchange(&mut self, tape: &mut Tape) {
        self.network.exchange(tape);
        self.readout.exchange(tape);
    }
}
