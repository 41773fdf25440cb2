use std::path::PathBuf;

use anyhow::Result;
use cphy::pipeline::{Demo as Scene, MonitoredTrack};
use serde_json::json;

use crate::analyze::{describe, rising_alerts};
use crate::input::ModelChoice;
use crate::output::{Output, check_destination, write_file};

/// Watch simulated drones around a protected site, and write a page that replays it.
#[derive(clap::Args)]
pub struct Demo {
    /// Where to write the page.
    #[arg(long, value_name = "FILE.html", default_value = "cphy-report.html")]
    report: PathBuf,
    #[command(flatten)]
    model: ModelChoice,
}

impl Demo {
    pub fn run(self, output: Output) -> Result<()> {
        check_destination(&self.report, &[self.model.model.as_deref()])?;
        let scene = Scene::new()?;
        let situations = scene.run(self.model.load()?.into())?;
        write_file(&self.report, &scene.replay(&situations).to_html())?;

        let last = situations.last().map_or(&[][..], |situation| &situation.tracks);
        let story = |track: &MonitoredTrack| {
            let name = track.identity.as_deref().unwrap_or("no identity");
            let intent = track.intent.as_ref().map(describe).unwrap_or_default();
            let seconds = situations.iter().filter_map(|situation| {
                let then = situation.tracks.iter().find(|then| then.id == track.id)?;
                Some((situation.time_s, &then.zones[..]))
            });
            [format!("track {} ({name}): {intent}", track.id)]
                .into_iter()
                .chain(rising_alerts(seconds))
        };
        let result =
            json!({"simulated": true, "report": self.report.to_string_lossy(), "tracks": last});
        output.print_lines(&result, || {
            let heading =
                format!("{} s of simulated radar and Remote ID reports:", situations.len());
            [heading].into_iter().chain(last.iter().flat_map(story))
        })
    }
}
