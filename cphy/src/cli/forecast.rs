use std::path::PathBuf;

use anyhow::{Context, Result};
use cphy::reservoir::{FlightForecastSettings, forecast_flight};

use crate::input::Reading;
use crate::output::{Output, warn};

/// Fit a reservoir on the start of a flight, and forecast from each later sample.
#[derive(clap::Args)]
pub struct Forecast {
    /// A CSV, ULog, DataFlash, tlog or GPX file.
    file: PathBuf,
    /// How much of the flight to fit on.
    #[arg(long, value_name = "S", default_value_t = FlightForecastSettings::default().fit_s)]
    fit_seconds: f64,
    /// How far ahead to forecast.
    #[arg(long, value_name = "H", default_value_t = FlightForecastSettings::default().horizon_s)]
    horizon_seconds: f64,
    /// Stop learning after the fit, instead of from each sample that has passed.
    #[arg(long)]
    frozen: bool,
    /// Which of the file's flights, counted from 1.
    #[arg(long, value_name = "N")]
    flight: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    reading: Reading,
}

impl Forecast {
    pub fn run(self, output: Output) -> Result<()> {
        let flights = self.reading.log(&self.file)?.flights;
        let count = flights.len();
        if count > 1 && self.flight.is_none() {
            warn([format!("this is the first of {count} flights; choose another with --flight")]);
        }
        let settings = FlightForecastSettings {
            fit_s: self.fit_seconds,
            horizon_s: self.horizon_seconds,
            online_updates: !self.frozen,
            ..FlightForecastSettings::default()
        };
        let forecast = || {
            let flight = flights.get(self.flight.map_or(0, |number| number.get() - 1));
            let track =
                flight.with_context(|| format!("it has only {count} flight(s)"))?.flown_track()?;
            anyhow::Ok(forecast_flight(track, &settings)?)
        };
        let result = forecast().with_context(|| self.file.display().to_string())?;
        output.print_lines(&result, || {
            let heading = format!(
                "{:>9} {:>10} {:>10} {:>10} {:>10}",
                "time s", "east m", "north m", "up m", "± m"
            );
            let rows = result
                .predictions
                .iter()
                .step_by(result.predictions.len().div_ceil(20).max(1))
                .map(|ahead| {
                    let (at, half_m) = (ahead.position, ahead.interval.size().max() / 2.0);
                    format!(
                        "{:9.2} {:10.2} {:10.2} {:10.2} {half_m:10.2}",
                        ahead.time_s, at.x, at.y, at.z
                    )
                });
            let total =
                format!("{} forecasts in all; --json prints each", result.predictions.len());
            [heading].into_iter().chain(rows).chain([total])
        })
    }
}
