#![doc = include_str!("../README.md")]

mod continuous;
mod echo_state;
mod error;
mod flight;
mod forecaster;
mod ridge;
mod series;
mod vector;

pub use continuous::{ContinuousReservoir, ContinuousSettings, Readout};
pub use echo_state::{EchoState, EchoStateSettings};
pub use error::Error;
pub use flight::{FlightForecast, ReservoirForecaster, WalkSettings, forecast_flight};
pub use forecaster::{ForecastSettings, Forecaster, Prediction};
pub use series::Series;
