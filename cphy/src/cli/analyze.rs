use std::path::PathBuf;

use anyhow::{Context, Result};
use cphy::Intent;
use cphy::conflict::{AlertLevel, ZoneEntry, ZoneSettings, ZoneWatch};
use cphy::pipeline::{FlightAnalysis, Replay, analyze};
use serde::Serialize;

use crate::input::{ModelChoice, Reading};
use crate::output::{Output, check_destination, warn, write_file};
use crate::zones::Zones;

/// Give a flight's intent and future airspace at each second.
#[derive(clap::Args)]
pub struct Analyze {
    /// A CSV, ULog, DataFlash, tlog or GPX file.
    file: PathBuf,
    #[command(flatten)]
    model: ModelChoice,
    /// Write a page that replays the flight.
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    zones: Zones,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Serialize)]
struct Analyses {
    flights: Vec<FlightAnalysis>,
    warnings: Vec<String>,
}

impl Analyze {
    pub fn run(self, output: Output) -> Result<()> {
        let inputs = [Some(&*self.file), self.model.model.as_deref(), self.zones.zones.as_deref()];
        self.report.iter().try_for_each(|path| check_destination(path, &inputs))?;
        let (model, log) = (self.model.load()?, self.reading.log(&self.file)?);
        let (zones, mut drawn) = (self.zones.read()?, Vec::new());
        let flights = log.flights.iter().map(|flight| {
            if zones.is_empty() || flight.flown_track().is_err() {
                return Ok(analyze(flight, &model, None)?);
            }
            drawn =
                self.zones.place(&zones, Some(flight), self.reading.assumed_height.is_none())?;
            Ok(analyze(
                flight,
                &model,
                Some(&ZoneWatch::new(drawn.clone(), &ZoneSettings::default())?),
            )?)
        });
        let flights: Vec<_> =
            flights.collect::<Result<_>>().with_context(|| self.file.display().to_string())?;
        let reasons = (1..).zip(&flights).filter_map(|(number, flight)| {
            Some(format!("flight {number}: {}", flight.not_judged.as_ref()?))
        });
        let reasons = Vec::from_iter(reasons);
        warn(&reasons);

        if let Some(path) = &self.report {
            let title = self.file.file_name().unwrap_or_default().to_string_lossy();
            let paths = log.flights.iter().map(|flight| &flight.trajectory);
            write_file(
                path,
                &Replay::of_flights(&title, paths.zip(&flights)).with_zones(&drawn).to_html(),
            )?;
        }
        let warnings = log.warnings.iter().map(ToString::to_string).chain(reasons).collect();
        let result = Analyses { flights, warnings };
        output.print(&result, || (1..).zip(&result.flights).flat_map(summary))
    }
}

fn summary((number, flight): (usize, &FlightAnalysis)) -> Vec<String> {
    let verdict = flight.intent.as_ref().map(describe).or(flight.not_judged.clone());
    let mut lines = vec![format!("flight {number}: {}", verdict.unwrap_or_default())];
    lines.extend(flight.airframe.iter().map(|airframe| format!("  airframe: {airframe}")));
    if let Some(last) = flight.steps.last() {
        lines.extend(last.boxes.iter().map(|forecast| {
            let [min, max] = [forecast.best.min(), forecast.best.max()]
                .map(|corner| corner.map(|metres| metres.round() as i64));
            format!(
                "  {} s on from {} s: east {} to {} m, north {} to {} m, up {} to {} m",
                forecast.horizon_s, last.time_s, min.x, max.x, min.y, max.y, min.z, max.z
            )
        }));
    }
    lines.extend(rising_alerts(flight.steps.iter().map(|step| (step.time_s, &step.zones[..]))));
    lines
}

pub fn describe(intent: &Intent) -> String {
    let shares =
        intent.probabilities.iter().map(|(class, share)| format!("{class} {:.0}%", 100.0 * share));
    format!(
        "{} ({}; novelty {:.2})",
        intent.label,
        Vec::from_iter(shares).join(", "),
        intent.novelty
    )
}

/// A line for each time that one track's alert for a zone rose.
pub fn rising_alerts<'a>(seconds: impl Iterator<Item = (f64, &'a [ZoneEntry])>) -> Vec<String> {
    let (mut lines, mut before): (_, &[ZoneEntry]) = (Vec::new(), &[]);
    for (time_s, entries) in seconds {
        for ZoneEntry { id, level, reason, assumptions, .. } in entries {
            let old =
                before.iter().find(|old| old.id == *id).map_or(AlertLevel::Clear, |old| old.level);
            if *level > old {
                let caveats =
                    String::from_iter(assumptions.iter().map(|caveat| format!("; {caveat}")));
                lines.push(format!("  {time_s} s: {level} for {id} ({reason}{caveats})"));
            }
        }
        before = entries;
    }
    lines
}
