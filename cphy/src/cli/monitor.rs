use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cphy::pipeline::{self, ReportLines, Situation};

use crate::input::{ModelChoice, settings_or_default};
use crate::output::{check_destination, note, standard_output, warn, write_json_line};
use crate::zones::{Zones, with_remedy};

/// With `--state`, how many situations pass between saves.
const SAVE_EVERY: usize = 60;

/// Read sensor reports as JSON Lines, and write the situation each second as it comes.
///
/// A line is a report such as {"time_s": 12, "sensor": "remote-id", "position": [410, 95, 60],
/// "identity": "1596F3A"}. With --origin, latitude, longitude and altitude_m may stand for the
/// position. A bad line is reported and skipped.
#[derive(clap::Args)]
pub struct Monitor {
    /// The reports. By default, standard input.
    file: Option<PathBuf>,
    /// A JSON file of MonitorSettings, which names the sensors. By default there is one, named
    /// remote-id, that reports positions.
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Write a GeoJSON feature collection on each line.
    #[arg(long, requires = "origin")]
    geojson: bool,
    /// Continue from this file, with the settings in it, if it exists. It is saved each minute of
    /// reports and at the end.
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    model: ModelChoice,
    #[command(flatten)]
    zones: Zones,
}

impl Monitor {
    pub fn run(self) -> Result<()> {
        let mut monitor = self.start()?;
        let input: Box<dyn Read> = match self.file.as_ref().filter(|path| path.as_os_str() != "-") {
            Some(path) => {
                Box::new(File::open(path).with_context(|| format!("cannot read {path:?}"))?)
            }
            None => Box::new(io::stdin()),
        };
        let accepted = monitor.counts().accepted;
        let result = self.follow(&mut monitor, ReportLines::new(input, self.zones.frame()));
        // Saving a run that took nothing in would only fix its wrong settings for the next.
        if monitor.counts().accepted > accepted {
            self.save(&monitor)?;
        }
        result
    }

    fn start(&self) -> Result<pipeline::Monitor> {
        let zones = match &self.zones.read()?[..] {
            [] => Vec::new(),
            zones => self.zones.placement()?.site(None).map_err(with_remedy)?.place(zones)?,
        };
        let stages = self.model.load()?.into();
        if let Some(path) = &self.state {
            check_destination(path, &[self.file.as_deref()])?;
            if path.exists() {
                self.settings
                    .iter()
                    .for_each(|_| warn(["continuing with the settings in the saved state"]));
                return Ok(pipeline::Monitor::load(path, zones, stages)?);
            }
        }

        Ok(pipeline::Monitor::new(zones, stages, settings_or_default(&self.settings)?)?)
    }

    fn follow(
        &self,
        monitor: &mut pipeline::Monitor,
        mut lines: ReportLines<impl Read>,
    ) -> Result<()> {
        let (mut out, mut skipped, mut unsaved) = (standard_output(), 0_u64, 0);
        let mut doubts = Doubts { early: monitor.counts().early, trackless: Some(0) };
        let accepted = monitor.counts().accepted;
        while let Some(report) = lines.next() {
            let situations = match report {
                Err(error @ pipeline::Error::Feed(_)) => return Err(error.into()),
                Err(error) => Err(with_remedy(error)),
                Ok(report) => {
                    monitor.push(&report).with_context(|| format!("line {}", lines.line_number()))
                }
            };
            let situations = situations.unwrap_or_else(|error| {
                skipped += 1;
                warn([format!("{error:#}")]);
                Vec::new()
            });
            for situation in &situations {
                self.write(&mut out, situation)?;
                doubts.raise(monitor, situation);
            }
            unsaved += situations.len();
            if unsaved >= SAVE_EVERY {
                unsaved = 0;
                self.save(monitor)?;
            }
        }
        // With a saved state the feed may go on, so its last second stays open.
        if let Some(now_s) = monitor.time_s().filter(|_| self.state.is_none())
            && let Some(situation) = monitor.settle(now_s)?
        {
            self.write(&mut out, &situation)?;
        }
        if skipped > 0 {
            note(format_args!("skipped {skipped} of {} lines", lines.line_number()));
        }
        ensure!(
            skipped == 0 || monitor.counts().accepted > accepted,
            "no line was a usable report"
        );
        Ok(())
    }

    fn write(&self, out: &mut impl Write, situation: &Situation) -> io::Result<()> {
        match self.zones.frame().filter(|_| self.geojson) {
            Some(frame) => write_json_line(out, &situation.to_geojson(&frame))?,
            None => write_json_line(out, situation)?,
        }
        out.flush()
    }

    fn save(&self, monitor: &pipeline::Monitor) -> Result<()> {
        Ok(self.state.iter().try_for_each(|path| monitor.save(path))?)
    }
}

/// The ways in which reports can come to nothing without any of them being refused.
struct Doubts {
    early: u64,
    /// How many situations have passed, while none has had a track.
    trackless: Option<usize>,
}

impl Doubts {
    fn raise(&mut self, monitor: &pipeline::Monitor, situation: &Situation) {
        let lost =
            monitor.counts().early - std::mem::replace(&mut self.early, monitor.counts().early);
        if lost > 0 {
            warn([format!("gave up {lost} report(s) stamped over a minute ahead of the others")]);
        }
        self.trackless =
            self.trackless.filter(|_| situation.tracks.is_empty()).map(|count| count + 1);
        if self.trackless == Some(6) {
            warn(["no track has formed yet; if reports are slow, set their sensor's period_s"]);
        }
    }
}
