#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod continuous;
mod echo_state;
mod error;
mod flight;
mod forecaster;
mod lanes;
mod ridge;
mod saved;
mod series;
mod vector;

pub use continuous::{ContinuousReservoir, ContinuousReservoirSettings, Readout};
pub use echo_state::{EchoState, EchoStateSettings};
pub use error::Error;
pub use flight::{FlightForecast, FlightForecastSettings, ReservoirForecaster, forecast_flight};
pub use forecaster::{Forecaster, ForecasterSettings, Prediction};
pub use series::TimeSeries;
