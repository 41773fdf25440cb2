//! The options that several commands share for finding and reading their input.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cphy::intent::IntentModel;
use cphy::io::{Columns, DateOrder, DecimalMark, FlightLog, LengthUnit, ReadSettings, TimeUnit};
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;

use crate::output::warn;

#[derive(clap::Args)]
#[command(next_help_heading = "For a CSV that does not explain itself")]
pub struct Reading {
    /// Name a column, as in time=Clock. The quantities are time, x, y, z, latitude, longitude,
    /// height and track.
    #[arg(long = "column", value_name = "QUANTITY=HEADER", value_parser = pair)]
    columns: Vec<(String, String)>,
    /// metres or feet.
    #[arg(long, value_name = "UNIT", value_parser = named::<LengthUnit>)]
    length_unit: Option<LengthUnit>,
    /// seconds, milliseconds, microseconds or nanoseconds.
    #[arg(long, value_name = "UNIT", value_parser = named::<TimeUnit>)]
    time_unit: Option<TimeUnit>,
    /// year-first, day-first or month-first.
    #[arg(long, value_name = "ORDER", value_parser = named::<DateOrder>)]
    date_order: Option<DateOrder>,
    /// point or comma.
    #[arg(long, value_name = "MARK", value_parser = named::<DecimalMark>)]
    decimal_mark: Option<DecimalMark>,
    /// The height of a track that has none.
    #[arg(long, value_name = "METRES", allow_negative_numbers = true)]
    pub assumed_height: Option<f64>,
}

impl Reading {
    pub fn settings(&self) -> Result<ReadSettings> {
        let columns: Columns =
            serde_json::from_value(self.columns.iter().cloned().collect()).context("--column")?;
        let Self { length_unit, time_unit, date_order, decimal_mark, assumed_height, .. } = *self;
        Ok(ReadSettings {
            columns,
            length_unit,
            time_unit,
            date_order,
            decimal_mark,
            assumed_height_m: assumed_height,
        })
    }

    /// Reads a flight log and prints its warnings.
    pub fn log(&self, path: &Path) -> Result<FlightLog> {
        let log = cphy::io::read_flights_with(path, &self.settings()?)
            .with_context(|| path.display().to_string())?;
        warn(&log.warnings);
        Ok(log)
    }
}

#[derive(clap::Args)]
pub struct ModelChoice {
    /// A model from `cphy train intent`, instead of the embedded one.
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
}

impl ModelChoice {
    pub fn load(&self) -> Result<IntentModel> {
        match &self.model {
            Some(path) => IntentModel::load(path).with_context(|| path.display().to_string()),
            None => Ok(IntentModel::embedded().clone()),
        }
    }
}

/// The settings in the file at `path`, if one was given.
pub fn settings_or_default<T: DeserializeOwned + Default>(path: &Option<PathBuf>) -> Result<T> {
    Ok(path.as_deref().map(cphy::pipeline::read_settings).transpose()?.unwrap_or_default())
}

/// Parses a library enum by its serde name, with hyphens for underscores.
pub fn named<T: DeserializeOwned>(name: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(StrDeserializer::new(&name.replace('-', "_")))
}

fn pair(text: &str) -> Result<(String, String)> {
    let (quantity, header) = text.split_once('=').context("expected QUANTITY=HEADER")?;
    Ok((quantity.to_owned(), header.to_owned()))
}
