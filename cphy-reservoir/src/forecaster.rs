//! The default forecaster.

// The constants in these modules were chosen on development data: see `docs/forecasting.md`.
mod backlog;
mod candidates;
mod horizon;
mod interval;
mod kinematics;
mod motion;
mod outline;
mod readouts;
mod reservoirs;
mod resonator;
mod settings;

use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};
pub use settings::ForecasterSettings;

use self::backlog::{SLOTS, Step};
use self::horizon::Horizon;
use self::motion::Motion;
use self::reservoirs::Reservoirs;
use self::resonator::Resonator;
use crate::lanes::in_own_frame;
use crate::saved::{Saved, Tape, invalid, save_and_load};
use crate::series::{check_channels, check_row};
use crate::{Error, TimeSeries};

/// Keeps a divisor above zero when nothing moves.
const TINY: f64 = 1e-18;
/// A step is a gap if it takes three usual steps, within these limits, as in a `Trajectory`.
const GAP_LIMITS_S: (f64, f64) = (5.0, 60.0);
/// Samples closer than this say nothing of velocity, and count as this far apart.
const SHORTEST_STEP_S: f64 = 1e-6;

/// The forecast for one horizon, in the units of the series.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Prediction<'a> {
    /// The time predicted.
    pub time_s: f64,
    /// The best estimate of each channel.
    pub values: &'a [f64],
    /// Each channel's prediction interval reaches this far to either side.
    pub half_widths: &'a [f64],
    /// The weight of the reservoirs in the mixture, from 0 to 1. At 0 the forecast is kinematic.
    pub reservoir_share: f64,
}

/// A mixture of physics-informed reservoirs that follows one series, sample by sample.
///
/// Filters estimate the present motion, and kinematic guesses extend it. Reservoirs with different
/// input scalings, leak rates and ridges learn to correct those guesses, and one made of
/// oscillators locks on to orbits and laps. Each is weighted by its errors on forecasts that it made
/// before their truth was known, and has no weight unless it beats the kinematic forecast.
///
/// The channels are taken as coordinates of one space and should share a unit. Rotating or moving
/// the series rotates or moves the forecasts. Steps may be uneven; after a gap the motion is
/// estimated afresh and what was learned is kept. Memory is fixed when the forecaster is made.
///
/// ```
/// use cphy_reservoir::{ForecasterSettings, Forecaster, TimeSeries};
///
/// let rows: Vec<[f64; 1]> = (0..600).map(|row| [(0.03 * f64::from(row)).sin()]).collect();
/// let series = TimeSeries::even(0.1, &rows)?;
/// let mut forecaster = Forecaster::fit(&series, &[1.0, 10.0], &ForecasterSettings::default())?;
///
/// forecaster.observe(60.0, &[18.0_f64.sin()])?;
/// for prediction in forecaster.predictions() {
///     assert!((prediction.values[0] - (0.3 * prediction.time_s).sin()).abs() < 0.02);
/// }
/// # Ok::<(), cphy_reservoir::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Forecaster {
    setup: Setup,
    progress: Progress,
}

/// What a forecaster was made from, which fixes the size of its state.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    channels: usize,
    horizons_s: Vec<f64>,
    settings: ForecasterSettings,
}

/// All that changes from sample to sample.
#[derive(Debug, Clone)]
struct Progress {
    time_s: f64,
    row: Vec<f64>,
    usual_step_s: f64,
    frozen: bool,
    senses: Senses,
    horizons: Vec<Horizon>,
}

/// What all horizons share.
#[derive(Debug, Clone)]
struct Senses {
    motion: Motion,
    reservoirs: Reservoirs,
    resonator: Resonator,
}

impl Forecaster {
    /// Learns from `series` in one pass, and forecasts `horizons_s` beyond its last row. One row is
    /// enough to start from: the forecasts are kinematic until a reservoir has proved better.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a setting out of range, or unless there are 1 to 256 horizons of at most
    /// a day each, and at most 16,384 channels times horizons.
    pub fn fit(
        series: &TimeSeries,
        horizons_s: &[f64],
        settings: &ForecasterSettings,
    ) -> Result<Self, Error> {
        let mut forecaster = Self::new(Setup {
            channels: series.channels(),
            horizons_s: horizons_s.to_vec(),
            settings: settings.clone(),
        })?;
        for (index, (time_s, row)) in series.rows().enumerate() {
            let step_s = (index > 0).then_some(time_s - forecaster.progress.time_s);
            forecaster.advance(time_s, step_s, row, index + 1 == series.rows().len());
        }
        Ok(forecaster)
    }

    /// Learns from the next row and renews the [`predictions`](Self::predictions), without allocating.
    ///
    /// # Errors
    /// [`Error::Invalid`] for NaN, a value beyond ±10⁹, the wrong number of channels or a time that
    /// is not later than the last. The forecaster is then unchanged. [`Error::InvalidState`] if it
    /// was loaded from numbers that no series gives, and they overflow.
    pub fn observe(&mut self, time_s: f64, row: &[f64]) -> Result<(), Error> {
        let previous_s = self.progress.time_s;
        check_row(time_s, row, Some(previous_s), self.setup.channels)?;
        self.advance(time_s, Some(time_s - previous_s), row, true);
        let mut numbers =
            self.predictions().flat_map(|own| own.values.iter().chain(own.half_widths));
        if numbers.all(|number| number.is_finite()) {
            Ok(())
        } else {
            Err(invalid("its forecasts overflow"))
        }
    }

    /// Stops the online updates: from now on the readouts and the oscillators' frequencies stay as
    /// they are. The states, the mixture's weights and the intervals still follow each row.
    pub fn freeze(&mut self) {
        self.progress.frozen = true;
    }

    /// The forecasts from the latest row, one for each horizon in the order given.
    pub fn predictions(&self) -> impl ExactSizeIterator<Item = Prediction<'_>> {
        self.progress.horizons.iter().zip(&self.setup.horizons_s).map(|(horizon, horizon_s)| {
            Prediction {
                time_s: self.progress.time_s + horizon_s,
                values: &horizon.forecast,
                half_widths: &horizon.half_widths,
                reservoir_share: horizon.reservoir_share,
            }
        })
    }

    fn new(setup: Setup) -> Result<Self, Error> {
        let channels = setup.channels;
        setup.check()?;
        let progress = Progress {
            time_s: 0.0,
            row: vec![0.0; channels],
            usual_step_s: 0.0,
            frozen: false,
            senses: Senses {
                motion: Motion::new(channels),
                reservoirs: Reservoirs::new(channels, setup.settings.seed),
                resonator: Resonator::new(channels),
            },
            horizons: setup
                .horizons_s
                .iter()
                .map(|&ahead_s| Horizon::new(channels, ahead_s))
                .collect(),
        };
        Ok(Self { setup, progress })
    }

    /// Takes in a row. The forecasts from it are renewed only if they are `wanted`.
    fn advance(&mut self, time_s: f64, step_s: Option<f64>, row: &[f64], wanted: bool) {
        let Self { setup: Setup { settings, .. }, progress } = self;
        let step_s = step_s.and_then(|step_s| progress.unless_gap(step_s));
        let (level, train) = (Level::new(), !progress.frozen);
        let Progress { senses, horizons, .. } = progress;
        if let Some(length_s) = step_s {
            let step = Step { time_s, length_s, from: &progress.row, to: row };
            dispatch!(level, simd => {
                in_own_frame!(simd, senses.motion.update(simd, length_s, row));
                for horizon in horizons.iter_mut() {
                    in_own_frame!(simd, horizon.check(simd, &step, settings, train));
                }
                in_own_frame!(simd, senses.reservoirs.update(simd, length_s, &senses.motion));
            });
        } else {
            senses.motion.restart(row);
            senses.reservoirs.restart();
            horizons.iter_mut().for_each(Horizon::restart);
        }
        senses.resonator.update(time_s, row, settings.memory_s, train);
        let times_s = [time_s, step_s.unwrap_or(0.0)];
        for horizon in horizons {
            dispatch!(level, simd => horizon.forecast(simd, senses, times_s, settings, wanted));
        }
        progress.time_s = time_s;
        progress.row.copy_from_slice(row);
    }
}

save_and_load!(Forecaster);

impl Saved for Forecaster {
    const KIND: &'static str = "forecaster";
    type Setup = Setup;

    fn setup(&self) -> Setup {
        self.setup.clone()
    }

    fn blank(setup: Setup, tape: &Tape) -> Result<Self, Error> {
        setup.check()?;
        let lessons = setup.channels * setup.horizons_s.len() * SLOTS;
        tape.check_holds(lessons * size_of::<reservoirs::State>())?;
        Self::new(setup)
    }

    fn exchange(&mut self, tape: &mut Tape) {
        let Progress { time_s, row, usual_step_s, frozen, senses, horizons } = &mut self.progress;
        tape.each_finite([time_s]);
        tape.finite(row);
        tape.each_not_negative([usual_step_s]);
        tape.flag(frozen);
        senses.motion.exchange(tape);
        senses.reservoirs.exchange(tape);
        senses.resonator.exchange(tape);
        horizons.iter_mut().for_each(|horizon| horizon.exchange(tape));
    }
}

impl Setup {
    fn check(&self) -> Result<(), cphy_core::Error> {
        check_channels(self.channels)?;
        settings::check_horizons(&self.horizons_s, self.channels)?;
        self.settings.check()
    }
}

impl Progress {
    fn unless_gap(&mut self, step_s: f64) -> Option<f64> {
        let (least_s, most_s) = GAP_LIMITS_S;
        let usual_s = if self.usual_step_s > 0.0 { self.usual_step_s } else { step_s.min(most_s) };
        let limit_s = (3.0 * usual_s).clamp(least_s, most_s);
        // Gaps count a little too, so that a log that slows down for good is followed.
        self.usual_step_s = usual_s + 0.25 * (step_s.min(limit_s) - usual_s);
        (step_s <= limit_s).then_some(step_s.max(SHORTEST_STEP_S))
    }
}
