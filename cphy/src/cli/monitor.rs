use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cphy::pipeline::{self, Situation};
use cphy::{LocalFrame, Report};

use crate::input::{ModelChoice, settings_or_default};
use crate::output::{check_destination, note, warn, write_json_line};
use crate::zones::Zones;

const MAX_LINE_BYTES: usize = 1 << 16;
/// With `--state`, how many situations pass between saves.
const SAVE_EVERY: usize = 60;

/// Read sensor reports as JSON Lines, and write the situation each second as it comes.
///
/// A line is a report such as {"time_s": 12, "sensor": "remote-id", "position": [410, 95, 60],
/// "identity": "1596F3A"}. A bad line is reported and skipped.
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
        let result = self.follow(&mut monitor, BufReader::new(input));
        // Saving a run that took nothing in would only fix its wrong settings for the next.
        if monitor.counts().accepted > accepted {
            self.save(&monitor)?;
        }
        result
    }

    fn start(&self) -> Result<pipeline::Monitor> {
        let (zones, stages) =
            (self.zones.place(&self.zones.read()?, None, true)?, self.model.load()?.into());
        if let Some(path) = &self.state {
            check_destination(path, &[self.file.as_deref()])?;
            if path.exists() {
                self.settings
                    .iter()
                    .for_each(|_| warn(["continuing with the settings in the saved state"]));
                return Ok(pipeline::Monitor::restore(path, zones, stages)?);
            }
        }

        Ok(pipeline::Monitor::new(settings_or_default(&self.settings)?, zones, stages)?)
    }

    fn follow(&self, monitor: &mut pipeline::Monitor, mut input: impl BufRead) -> Result<()> {
        let frame = self.zones.frame().filter(|_| self.geojson);
        let mut out = BufWriter::new(io::stdout().lock());
        let (mut line, mut number, mut skipped, mut written) = (Vec::new(), 0_u64, 0_u64, 0);
        let mut doubts = Doubts { early: monitor.counts().early, trackless: Some(0) };
        let accepted = monitor.counts().accepted;
        while next_line(&mut input, &mut line)? {
            number += 1;
            match take_in(monitor, &line) {
                Ok(None) => {}
                Ok(Some(situation)) => {
                    write(&mut out, &situation, frame.as_ref())?;
                    doubts.raise(monitor, &situation);
                    written += 1;
                    if written % SAVE_EVERY == 0 {
                        self.save(monitor)?;
                    }
                }
                Err(error) => {
                    skipped += 1;
                    warn([format!("line {number}: {error:#}")]);
                }
            }
        }
        // With a saved state the feed may go on, so its last second stays open.
        if let Some(now_s) = monitor.time_s().filter(|_| self.state.is_none())
            && let Some(situation) = monitor.settle(now_s)?
        {
            write(&mut out, &situation, frame.as_ref())?;
        }
        if skipped > 0 {
            note(format_args!("skipped {skipped} of {number} lines"));
        }
        ensure!(
            skipped == 0 || monitor.counts().accepted > accepted,
            "no line was a usable report"
        );
        Ok(())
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

/// Reads a line, keeping no more of it than shows that it is too long. False at the end.
fn next_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    input.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', line)?;
    if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok(!line.is_empty())
}

fn take_in(monitor: &mut pipeline::Monitor, line: &[u8]) -> Result<Option<Situation>> {
    ensure!(line.len() <= MAX_LINE_BYTES, "it is longer than the limit of 64 KiB");
    let text = str::from_utf8(line)?.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Ok(None);
    }
    Ok(monitor.push(&serde_json::from_str::<Report>(text)?)?)
}

fn write(out: &mut impl Write, situation: &Situation, frame: Option<&LocalFrame>) -> Result<()> {
    match frame {
        Some(frame) => write_json_line(out, &situation.to_geojson(frame)?)?,
        None => write_json_line(out, situation)?,
    }
    Ok(out.flush()?)
}
