//! The reservoirs of Perrusquía et al. (2024), as published.

mod decoder;
mod dynamics;
#[cfg(feature = "mlp")]
mod mlp;
mod pirc;
#[cfg(feature = "svr")]
mod svr;

use cphy_core::Error as InputError;
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use self::decoder::{Decoder, Shape};
use self::dynamics::{Dynamics, State};
use crate::error::check_count;
use crate::saved::{Saved, Tape, save_and_load};
use crate::series::check_channels;
use crate::{Error, TimeSeries};

/// How a [`ContinuousReservoir`] turns its state into a prediction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Readout {
    /// Ridge regression (Eq. 6).
    #[default]
    Linear,
    /// Ridge regression, after which the physics-informed loop adapts the reservoir (Eq. 7 and 8).
    Pirc,
    /// Support-vector regression with a Gaussian kernel, on at most 1,000 evenly spread rows.
    #[cfg(feature = "svr")]
    SupportVector,
    /// A perceptron with 100 hidden units, on at most 1,000 evenly spread rows.
    #[cfg(feature = "mlp")]
    Mlp,
}

impl Readout {
    /// The readouts that the enabled features provide, in the order of the paper's Table 5.
    pub const ALL: &[Self] = &[
        Self::Linear,
        #[cfg(feature = "svr")]
        Self::SupportVector,
        #[cfg(feature = "mlp")]
        Self::Mlp,
        Self::Pirc,
    ];
}

/// The shape and training of a [`ContinuousReservoir`]. The defaults are the paper's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContinuousReservoirSettings {
    /// From 1 to 1,000; 30 by default. A step's cost grows with its cube.
    pub units: usize,
    /// How many rows ahead to predict; 1 by default.
    pub horizon_steps: usize,
    /// Linear by default.
    pub readout: Readout,
    /// `λ` of Eq. 6; 0.5 by default.
    pub ridge: f64,
    /// The diagonal of `𝒦` in Eq. 8; 0.5 by default.
    pub feedback_gain: f64,
    /// Draws the weights.
    pub seed: u64,
}

impl Default for ContinuousReservoirSettings {
    fn default() -> Self {
        Self {
            units: 30,
            horizon_steps: 1,
            readout: Readout::Linear,
            ridge: 0.5,
            feedback_gain: 0.5,
            seed: 0,
        }
    }
}

/// The paper's continuous-time reservoir, `ṙ = tanh((𝒜 + ℬ) r + W_in x)` with `𝒜 = −½ A₀ᵀ A₀`
/// (Eq. 5 and 7). `A₀` and `W_in` are standard normal, and `ℬ` is zero unless the readout is
/// [`Readout::Pirc`].
///
/// It is here to be compared with: its inputs are not scaled, and
/// [`Forecaster`](crate::Forecaster) is far more accurate.
#[derive(Debug, Clone)]
pub struct ContinuousReservoir {
    dynamics: Dynamics,
    decoder: Decoder,
}

impl ContinuousReservoir {
    /// Draws the weights and fits the readout to predict `series` from its own past.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a setting out of range, [`Error::TooShort`], [`Error::UnevenStep`] or
    /// [`Error::Readout`].
    pub fn fit(series: &TimeSeries, settings: &ContinuousReservoirSettings) -> Result<Self, Error> {
        check_units(settings.units)?;
        check_count("the horizon", settings.horizon_steps, usize::MAX, "at least one step")?;
        InputError::check_positive("the ridge", settings.ridge)?;
        InputError::check_positive("the feedback gain", settings.feedback_gain)?;
        let step_s = series.training_step_s(settings.horizon_steps)?;
        let mut dynamics = Dynamics::new(settings.units, series.channels(), step_s, settings.seed);
        let decoder = match settings.readout {
            Readout::Linear => Decoder::linear(dynamics.ridge(series, settings)?),
            Readout::Pirc => {
                let readout = dynamics.ridge(series, settings)?;
                pirc::adapt(&mut dynamics, &readout, series, settings)?;
                Decoder::linear(readout)
            }
            #[cfg(feature = "svr")]
            Readout::SupportVector => svr::fit(&dynamics.examples(series, settings))?,
            #[cfg(feature = "mlp")]
            Readout::Mlp => mlp::fit(&dynamics.examples(series, settings), settings.seed)?,
        };
        Ok(Self { dynamics, decoder })
    }

    /// Runs from a zero state through `series`, and gives the prediction made at each row, laid out
    /// row after row.
    ///
    /// # Errors
    /// [`Error::Invalid`] or [`Error::UnevenStep`] unless the channels and step are those of the fit.
    /// [`Error::InvalidState`] if it was loaded from weights that no fit gives, and they overflow.
    pub fn predict(&self, series: &TimeSeries) -> Result<Vec<f64>, Error> {
        series.check_suits(self.dynamics.input.ncols(), self.dynamics.step_s)?;
        let (mut state, mut decode) = (State::new(&self.dynamics), self.decoder.function());
        series.map_rows(|row, predicted| decode(state.step(&self.dynamics, row), predicted))
    }

    /// The entries `(row, column, value)` of `[𝒜 + ℬ | W_in]`.
    pub fn weights(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let Dynamics { recurrent, input, .. } = &self.dynamics;
        let (units, values) = (input.nrows(), recurrent.iter().chain(input).enumerate());
        values.map(move |(at, &value)| (at % units, at / units, value))
    }
}

save_and_load!(ContinuousReservoir);

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    units: usize,
    channels: usize,
    step_s: f64,
    decoder: Shape,
}

impl Saved for ContinuousReservoir {
    const KIND: &'static str = "continuous reservoir";
    type Setup = Setup;

    fn setup(&self) -> Setup {
        let ((units, channels), step_s) = (self.dynamics.input.shape(), self.dynamics.step_s);
        Setup { units, channels, step_s, decoder: self.decoder.shape() }
    }

    fn blank(
        Setup { units, channels, step_s, decoder }: Setup,
        tape: &Tape,
    ) -> Result<Self, Error> {
        check_units(units)?;
        check_channels(channels)?;
        InputError::check_positive("the step", step_s)?;
        tape.check_holds(units * (units + channels) * size_of::<f64>())?;
        let decoder = Decoder::blank(decoder, units, channels, tape)?;
        let (recurrent, input) = (DMatrix::zeros(units, units), DMatrix::zeros(units, channels));
        Ok(Self { dynamics: Dynamics { recurrent, input, step_s }, decoder })
    }

    fn exchange(&mut self, tape: &mut Tape) {
        tape.finite(self.dynamics.recurrent.as_mut_slice());
        tape.finite(self.dynamics.input.as_mut_slice());
        self.decoder.exchange(tape);
    }
}

fn check_units(units: usize) -> Result<(), InputError> {
    check_count("the number of units", units, 1000, "from 1 to 1,000")
}
