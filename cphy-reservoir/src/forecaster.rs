//! The default forecaster.

// The constants in these modules were chosen on development data: see `docs/forecasting.md`.
mod backlog;
mod horizon;
mod interval;
mod kinematics;
mod motion;
mod outline;
mod reservoir;
mod resonator;
mod saved;
mod settings;

use serde::{Deserialize, Serialize};
pub use settings::ForecastSettings;

use self::backlog::Step;
use self::horizon::Horizon;
use self::motion::Motion;
use self::reservoir::{RESERVOIRS, Reservoir};
use self::resonator::Resonator;
use crate::series::{check_channels, check_row};
use crate::{Error, Series};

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
/// use cphy_reservoir::{ForecastSettings, Forecaster, Series};
///
/// let rows: Vec<[f64; 1]> = (0..600).map(|row| [(0.03 * f64::from(row)).sin()]).collect();
/// let series = Series::even(0.1, &rows)?;
/// let mut forecaster = Forecaster::fit(&series, &[1.0, 10.0], &ForecastSettings::default())?;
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
struct Setup {
    channels: usize,
    horizons_s: Vec<f64>,
    settings: ForecastSettings,
}

/// All that changes from sample to sample.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Progress {
    time_s: f64,
    row: Vec<f64>,
    usual_step_s: f64,
    frozen: bool,
    senses: Senses,
    horizons: Vec<Horizon>,
}

/// What all horizons share.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Senses {
    motion: Motion,
    reservoirs: [Reservoir; RESERVOIRS],
    resonator: Resonator,
}

impl Forecaster {
    /// Learns from `series` in one pass, and forecasts `horizons_s` beyond its last row. One row is
    /// enough to start from: the forecasts are kinematic until a reservoir has proved better.
    ///
    /// # Errors
    /// [`Error::Input`] for a setting out of range, or unless there are 1 to 256 horizons of at most
    /// a day each.
    pub fn fit(
        series: &Series,
        horizons_s: &[f64],
        settings: &ForecastSettings,
    ) -> Result<Self, Error> {
        let mut forecaster = Self::blank(Setup {
            channels: series.channels(),
            horizons_s: horizons_s.to_vec(),
            settings: settings.clone(),
        })?;
        for (index, (time_s, row)) in series.rows().enumerate() {
            let step_s = (index > 0).then_some(time_s - forecaster.progress.time_s);
            forecaster.advance(time_s, step_s, row);
        }
        Ok(forecaster)
    }

    /// Learns from the next row and renews the [`predictions`](Self::predictions), without allocating.
    ///
    /// # Errors
    /// [`Error::Input`] for NaN, a value beyond ±10⁹, the wrong number of channels or a time that
    /// is not later than the last. The forecaster is then unchanged.
    pub fn observe(&mut self, time_s: f64, row: &[f64]) -> Result<(), Error> {
        let previous_s = self.progress.time_s;
        check_row(time_s, row, Some(previous_s), self.setup.channels)?;
        self.advance(time_s, Some(time_s - previous_s), row);
        Ok(())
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

    fn blank(setup: Setup) -> Result<Self, Error> {
        let channels = setup.channels;
        check_channels(channels)?;
        settings::check_horizons(&setup.horizons_s)?;
        setup.settings.check()?;
        let progress = Progress {
            time_s: 0.0,
            row: vec![0.0; channels],
            usual_step_s: 0.0,
            frozen: false,
            senses: Senses {
                motion: Motion::new(channels),
                reservoirs: Reservoir::mixture(channels, setup.settings.seed),
                resonator: Resonator::new(channels),
            },
            horizons: vec![Horizon::new(channels); setup.horizons_s.len()],
        };
        Ok(Self { setup, progress })
    }

    fn advance(&mut self, time_s: f64, step_s: Option<f64>, row: &[f64]) {
        let Self { setup: Setup { horizons_s, settings, .. }, progress } = self;
        let step_s = step_s.and_then(|step_s| progress.unless_gap(step_s));
        let train = !progress.frozen;
        let Progress { senses, horizons, .. } = progress;
        if let Some(length_s) = step_s {
            senses.motion.update(length_s, row);
            senses.reservoirs.iter_mut().for_each(|own| own.update(length_s, &senses.motion));
            let step = Step { time_s, length_s, from: &progress.row, to: row };
            for (horizon, &horizon_s) in horizons.iter_mut().zip(&*horizons_s) {
                horizon.check(&step, horizon_s, settings, train);
            }
        } else {
            senses.motion.restart(row);
            senses.reservoirs.iter_mut().for_each(Reservoir::restart);
            horizons.iter_mut().for_each(Horizon::restart);
        }
        senses.resonator.update(time_s, row, settings.memory_s, train);
        for (horizon, &horizon_s) in horizons.iter_mut().zip(&*horizons_s) {
            horizon.forecast(senses, time_s, step_s.unwrap_or(0.0), horizon_s, settings);
        }
        progress.time_s = time_s;
        progress.row.copy_from_slice(row);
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
