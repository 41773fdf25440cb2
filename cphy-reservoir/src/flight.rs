//! The default forecaster on trajectories.

use cphy_core::{
    BoundingBox, Enu, Error as InputError, Forecast, StageError, Trajectory, TrajectoryForecaster,
};
use serde::{Deserialize, Serialize};

use crate::{Error, Forecaster, ForecasterSettings, TimeSeries};

/// How [`forecast_flight`] walks through a flight.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FlightForecastSettings {
    /// The seconds to fit on, from the first sample: 60 by default.
    pub fit_s: f64,
    /// How far ahead to forecast: 15 s by default.
    pub horizon_s: f64,
    /// Whether to keep learning from each sample that has passed, rather than
    /// [`freeze`](Forecaster::freeze) after the fit. True by default.
    pub online_updates: bool,
    /// The forecaster's own settings.
    pub forecaster: ForecasterSettings,
}

impl Default for FlightForecastSettings {
    fn default() -> Self {
        let forecaster = ForecasterSettings::default();
        Self { fit_s: 60.0, horizon_s: 15.0, online_updates: true, forecaster }
    }
}

/// The result of [`forecast_flight`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FlightForecast {
    /// One for each sample after the fit, oldest first. Each `time_s` is the time predicted, in
    /// seconds from the flight's first sample; the last ones lie beyond the flight's end.
    pub predictions: Vec<Forecast>,
}

/// Fits a [`Forecaster`] on the start of `flight`, and then forecasts from each later sample without
/// using any that follows it.
///
/// # Errors
/// [`Error::NothingAfterFit`], or [`Error::Invalid`] for a setting out of range.
pub fn forecast_flight(
    flight: &Trajectory,
    settings: &FlightForecastSettings,
) -> Result<FlightForecast, Error> {
    let fit_s = InputError::check(
        "the time to fit on",
        settings.fit_s,
        settings.fit_s >= 0.0,
        "zero or more",
    )?;
    let start_s = flight.first().time_s;
    let fitted = flight.samples().partition_point(|sample| sample.time_s - start_s <= fit_s);
    let (training, rest) = flight.samples().split_at(fitted);
    if rest.is_empty() {
        return Err(Error::NothingAfterFit { fit_s, duration_s: flight.duration_s() });
    }
    let mut forecaster = Forecaster::fit(
        &TimeSeries::of_samples(training),
        &[settings.horizon_s],
        &settings.forecaster,
    )?;
    if !settings.online_updates {
        forecaster.freeze();
    }
    let mut predictions = Vec::with_capacity(rest.len());
    for sample in rest {
        forecaster.observe(sample.time_s, sample.position.as_slice())?;
        let time_s = sample.time_s - start_s + settings.horizon_s;
        let forecasts = forecasts(&forecaster, &settings.forecaster);
        predictions.extend(forecasts.map(|forecast| Forecast { time_s, ..forecast }));
    }
    Ok(FlightForecast { predictions })
}

/// The default forecaster as a [`TrajectoryForecaster`].
///
/// Each call fits a [`Forecaster`] on the history, so nothing is kept between calls. Only the last
/// [`memory_s`](ForecasterSettings::memory_s) of the history is read, which bounds the cost.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReservoirForecaster {
    settings: ForecasterSettings,
}

impl ReservoirForecaster {
    /// A stage with other settings than the default.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a setting out of range.
    pub fn new(settings: ForecasterSettings) -> Result<Self, Error> {
        settings.check()?;
        Ok(Self { settings })
    }
}

impl TrajectoryForecaster for ReservoirForecaster {
    fn forecast(
        &self,
        history: &Trajectory,
        horizons_s: &[f64],
    ) -> Result<Vec<Forecast>, StageError> {
        if horizons_s.is_empty() {
            return Ok(Vec::new());
        }
        let from_s = history.last().time_s - self.settings.memory_s;
        let old = history.samples().partition_point(|sample| sample.time_s < from_s);
        let recent = TimeSeries::of_samples(&history.samples()[old..]);
        let forecaster = Forecaster::fit(&recent, horizons_s, &self.settings)?;
        Ok(forecasts(&forecaster, &self.settings).collect())
    }
}

fn forecasts(
    forecaster: &Forecaster,
    settings: &ForecasterSettings,
) -> impl Iterator<Item = Forecast> {
    forecaster.predictions().map(|prediction| {
        let position = Enu::from_column_slice(prediction.values);
        let half = Enu::from_column_slice(prediction.half_widths);
        let interval = BoundingBox::between(position - half, position + half);
        Forecast { time_s: prediction.time_s, position, interval, coverage: settings.coverage }
    })
}
