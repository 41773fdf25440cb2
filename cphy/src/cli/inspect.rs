use std::path::PathBuf;

use anyhow::Result;

use crate::input::Reading;
use crate::output::Output;

/// Say what a flight log holds.
#[derive(clap::Args)]
pub struct Inspect {
    /// A CSV, ULog, DataFlash, tlog or GPX file.
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

impl Inspect {
    pub fn run(self, output: Output) -> Result<()> {
        let log = self.reading.log(&self.file)?;
        output.print_lines(&log.summary(), || {
            (1..).zip(&log.flights).map(|(number, flight)| {
                let caveat = flight.flown_track().err().map(|reason| format!(" ({reason})"));
                format!("flight {number}: {}{}", flight.summary(), caveat.unwrap_or_default())
            })
        })
    }
}
