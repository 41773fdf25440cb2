//! Times cphy-reservoir for `peers.py`.

use std::hint::black_box;

use cphy_bench_harness::{Result, serve, time};
use cphy_core::{Sample, Trajectory, TrajectoryForecaster};
use cphy_reservoir::{
    ContinuousReservoir, ContinuousReservoirSettings, EchoState, EchoStateSettings,
    FlightForecastSettings, Forecaster, ReservoirForecaster, TimeSeries, forecast_flight,
};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    /// Fits, and answers with the fitted network's predictions.
    Fit(Network),
    Run(Network),
    /// Saves to memory and loads again.
    Reload(Network),
    /// The weights, so that the peer runs the same network.
    Weights(Network),
    /// Answers with the predictions and the weights.
    Continuous {
        rows: Rows,
        step_s: f64,
        settings: ContinuousReservoirSettings,
    },
    Stage(Flight),
    ForecasterFit(Flight),
    /// Fits on the first half, and then takes the rest a row at a time.
    ForecasterSteps(Flight),
    ForecasterReload(Flight),
    Walk {
        flight: Flight,
        settings: FlightForecastSettings,
    },
}

type Rows = Vec<[f64; 3]>;

#[derive(Deserialize)]
struct Network {
    rows: Rows,
    settings: EchoStateSettings,
}

#[derive(Deserialize)]
struct Flight {
    rows: Rows,
    step_s: f64,
    horizons_s: Vec<f64>,
}

fn main() -> Result<()> {
    serve(|request| match request {
        Request::Fit(case) => {
            let series = case.series()?;
            time(|| EchoState::fit(&series, &case.settings))
                .reply(|network| Ok(network?.predict(&series)?))
        }
        Request::Run(case) => {
            let (series, network) = (case.series()?, case.fit()?);
            time(|| network.predict(&series)).reply(|predicted| Ok(predicted?))
        }
        Request::Reload(case) => {
            let network = case.fit()?;
            time(|| EchoState::from_bytes(&network.to_bytes()))
                .reply(|network| Ok(network?.predict(&case.series()?)?))
        }
        Request::Weights(case) => {
            time(|| case.fit()).reply(|network| Ok(network?.weights().collect::<Vec<_>>()))
        }
        Request::Continuous { rows, step_s, settings } => {
            let series = TimeSeries::even(step_s, &rows)?;
            time(|| ContinuousReservoir::fit(&series, &settings)).reply(|model| {
                let model = model?;
                Ok((model.predict(&series)?, model.weights().collect::<Vec<_>>()))
            })
        }
        Request::Stage(flight) => {
            let (history, stage) = (flight.trajectory()?, ReservoirForecaster::default());
            time(|| stage.forecast(black_box(&history), &flight.horizons_s)).reply(|forecasts| {
                let forecasts = forecasts.map_err(anyhow::Error::from_boxed)?;
                Ok(forecasts[0].position)
            })
        }
        Request::ForecasterFit(flight) => {
            let series = TimeSeries::even(flight.step_s, &flight.rows)?;
            time(|| Forecaster::fit(&series, &flight.horizons_s, &Default::default()))
                .reply(|forecaster| Ok(soonest(&forecaster?)))
        }
        Request::ForecasterSteps(flight) => {
            let half = flight.rows.len() / 2;
            let fitted = flight.fit(half)?;
            let follow = || {
                let mut forecaster = fitted.clone();
                for (step, row) in flight.rows.iter().enumerate().skip(half) {
                    forecaster.observe(step as f64 * flight.step_s, row)?;
                    black_box(forecaster.predictions().last());
                }
                anyhow::Ok(forecaster)
            };
            time(follow).reply(|forecaster| Ok(soonest(&forecaster?)))
        }
        Request::ForecasterReload(flight) => {
            let forecaster = flight.fit(flight.rows.len())?;
            time(|| Forecaster::from_bytes(&forecaster.to_bytes()))
                .reply(|loaded| Ok((soonest(&loaded?), forecaster.to_bytes().len())))
        }
        Request::Walk { flight, settings } => {
            let trajectory = flight.trajectory()?;
            time(|| forecast_flight(black_box(&trajectory), &settings))
                .reply(|walk| Ok(walk?.predictions.pop().map(|last| last.position)))
        }
    })
}

impl Network {
    fn series(&self) -> Result<TimeSeries> {
        Ok(TimeSeries::even(1.0, &self.rows)?)
    }

    fn fit(&self) -> Result<EchoState> {
        Ok(EchoState::fit(&self.series()?, &self.settings)?)
    }
}

impl Flight {
    fn trajectory(&self) -> Result<Trajectory> {
        let rows = self.rows.iter().enumerate();
        let samples = rows.map(|(step, &row)| Sample::new(step as f64 * self.step_s, row));
        Ok(Trajectory::new(samples.collect())?)
    }

    fn fit(&self, rows: usize) -> Result<Forecaster> {
        let series = TimeSeries::even(self.step_s, &self.rows[..rows])?;
        Ok(Forecaster::fit(&series, &self.horizons_s, &Default::default())?)
    }
}

fn soonest(forecaster: &Forecaster) -> Option<Vec<f64>> {
    forecaster.predictions().next().map(|prediction| prediction.values.to_vec())
}
