//! `cphy train vehicle` and `cphy vehicle`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cphy::intent::vehicle::VehicleModel;
use cphy::pipeline::{read_vehicle_logs, vehicle_log};
use serde_json::json;

use crate::input::{Reading, settings_or_default};
use crate::output::{Destination, Output, note, warn};

/// Learn to tell types of vehicle from logs that declare theirs.
#[derive(clap::Args)]
pub struct Train {
    /// A folder of flight logs.
    folder: PathBuf,
    #[command(flatten)]
    destination: Destination,
    /// A JSON file of VehicleSettings.
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Train {
    pub fn run(self, output: Output) -> Result<()> {
        let (path, settings) =
            (self.destination.path("vehicle")?, settings_or_default(&self.settings)?);
        let (logs, warnings) = read_vehicle_logs(&self.folder, &self.reading.settings()?)?;
        warn(warnings);
        let (model, report) = VehicleModel::fit_and_score(&logs, &settings, &|done, total| {
            note(format_args!("model {done} of {total}"))
        })?;
        model.save(&path)?;
        note(format_args!("wrote {}", path.display()));
        output.print(&report, || [report.to_string()])
    }
}

/// Tell the type of vehicle in a log, with a model from `cphy train vehicle`.
#[derive(clap::Args)]
pub struct Vehicle {
    /// A CSV, ULog, DataFlash, tlog or GPX file.
    file: PathBuf,
    /// The model.
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

impl Vehicle {
    pub fn run(self, output: Output) -> Result<()> {
        let model =
            VehicleModel::load(&self.model).with_context(|| self.model.display().to_string())?;
        let flights = self.reading.log(&self.file)?.flights;
        let estimates = flights.iter().map(|flight| model.classify(&vehicle_log("", flight)));
        let estimates: Vec<_> =
            estimates.collect::<Result<_, _>>().with_context(|| self.file.display().to_string())?;
        output.print_lines(&json!({"flights": estimates}), || {
            (1..)
                .zip(&estimates)
                .map(|(number, estimate)| format!("flight {number}: {}", estimate.label))
        })
    }
}
