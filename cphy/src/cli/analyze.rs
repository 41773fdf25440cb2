use std::path::PathBuf;

use anyhow::{Context, Result};
use cphy::Intent;
use cphy::conflict::{AlertLevel, ZoneEntry};
use cphy::pipeline::{FlightAnalysis, LogAnalysisSettings, ReplayPage, analyze_log};

use crate::input::{ModelChoice, Reading};
use crate::output::{Output, check_destination, warn, write_file};
use crate::zones::{Zones, with_remedy};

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
    /// Tell which seconds, channels and cues drove each verdict, also in the page.
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    zones: Zones,
    #[command(flatten)]
    reading: Reading,
}

impl Analyze {
    pub fn run(self, output: Output) -> Result<()> {
        let inputs = [Some(&*self.file), self.model.model.as_deref(), self.zones.zones.as_deref()];
        self.report.iter().try_for_each(|path| check_destination(path, &inputs))?;
        let (model, log) = (self.model.load()?, self.reading.log(&self.file)?);
        let (zones, mut settings) = (self.zones.read()?, LogAnalysisSettings::default());
        settings.placement = self.zones.placement()?;
        settings.placement.heights_are_assumed = self.reading.assumed_height.is_some();
        settings.explanation = self.explain.then(Default::default);
        if self.zones.frame().is_some() && log.flights.iter().any(|flight| flight.frame.is_some()) {
            warn(["the log says where it is, so --origin is not used"]);
        }
        let result = analyze_log(&log, &model, &zones, &settings).map_err(with_remedy);
        let result = result.with_context(|| self.file.display().to_string())?;
        warn(&result.warnings[log.warnings.len()..]);

        if let Some(path) = &self.report {
            let title = self.file.file_name().unwrap_or_default().to_string_lossy();
            write_file(path, &ReplayPage::of_log(&title, &log, &result).to_html())?;
        }
        output.print_lines(&result, || (1..).zip(&result.flights).flat_map(summary))
    }
}

fn summary((number, flight): (usize, &FlightAnalysis)) -> Vec<String> {
    let verdict = flight.intent.as_ref().map(describe).or(flight.not_judged.clone());
    let mut lines = vec![format!("flight {number}: {}", verdict.unwrap_or_default())];
    if let Some(explanation) = &flight.explanation {
        lines.extend(explanation.to_string().lines().map(|line| format!("  {line}")));
    }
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
            let old = before.binary_search_by(|old| old.id.cmp(id));
            let old = old.map_or(AlertLevel::Clear, |index| before[index].level);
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
