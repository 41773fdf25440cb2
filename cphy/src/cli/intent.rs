//! `cphy train intent` and `cphy eval intent`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cphy::intent::{
    IntentEvaluation, IntentEvaluationSettings, IntentModel, IntentScores, IntentSettings,
    LabelledFlight, Progress, SensorPreset,
};
use cphy::pipeline::{read_labelled_folder, read_settings};
use serde_json::json;

use crate::input::{ModelChoice, Reading, named};
use crate::output::{Destination, Output, check_destination, note, warn, write_file};

#[derive(clap::Args)]
struct Flights {
    /// A folder with a subfolder of flight logs for each class.
    folder: PathBuf,
    /// Leave out this class.
    #[arg(long, value_name = "CLASS")]
    skip: Vec<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Flights {
    fn read(&self) -> Result<Vec<LabelledFlight>> {
        let mut found = read_labelled_folder(&self.folder, &self.reading.settings()?)?;
        warn(&found.warnings);
        for class in &self.skip {
            ensure!(
                found.flights.iter().any(|flight| flight.class == *class),
                "there is no class {class:?} to skip"
            );
        }
        found.flights.retain(|flight| !self.skip.contains(&flight.class));
        Ok(found.flights)
    }
}

/// Learn your own classes of flight, and their future airspace.
#[derive(clap::Args)]
pub struct Train {
    #[command(flatten)]
    destination: Destination,
    /// Train the paper's hybrid and mixture of experts on windows of this many seconds.
    #[arg(long, value_name = "SECONDS", group = "recipe")]
    window: Option<usize>,
    /// Train as the embedded model was, adding simulated missions to classes of their names.
    #[arg(long, group = "recipe")]
    with_missions: bool,
    /// A JSON file of IntentSettings.
    #[arg(long, value_name = "FILE", group = "recipe")]
    settings: Option<PathBuf>,
    /// The most passes over the examples, for each network.
    #[arg(long)]
    epochs: Option<usize>,
    /// Fixes the split, the examples and the first weights.
    #[arg(long)]
    seed: Option<u64>,
    /// A folder for checkpoints. The same command resumes from them.
    #[arg(long, value_name = "FOLDER")]
    checkpoints: Option<PathBuf>,
    #[command(flatten)]
    flights: Flights,
}

impl Train {
    pub fn run(self, output: Output) -> Result<()> {
        let path = self.destination.path("intent")?;
        let (settings, flights) = (self.settings()?, self.flights.read()?);
        let model = IntentModel::fit(&flights, &settings, &mut show_epoch)?;
        model.save(&path)?;
        let result = json!({"model": path.to_string_lossy(), "classes": model.classes(), "flights": flights.len()});
        output.print_lines(&result, || {
            let (classes, path) = (model.classes().join(", "), path.display());
            [format!(
                "learned {classes} from {} flights; use it with --model {path}",
                flights.len()
            )]
        })
    }

    fn settings(&self) -> Result<IntentSettings> {
        let mut settings = match (&self.settings, self.window) {
            (Some(path), _) => read_settings(path)?,
            (None, Some(seconds)) => IntentSettings::hybrid(seconds),
            (None, None) if self.with_missions => IntentSettings::embedded(),
            (None, None) => IntentSettings::default(),
        };
        if let Some(epochs) = self.epochs {
            (settings.classifier.training.epochs, settings.airspace.training.epochs) =
                (epochs, epochs);
        }
        if let Some(seed) = self.seed {
            settings = settings.with_seed(seed);
        }
        if let Some(folder) = &self.checkpoints {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make {folder:?}"))?;
            settings = settings.with_checkpoints(folder);
        }
        Ok(settings)
    }
}

pub fn show_epoch(progress: &Progress) -> ControlFlow<()> {
    let Progress { epoch, training_loss, validation_loss, .. } = progress;
    note(format_args!(
        "epoch {epoch}: loss {training_loss:.4}, on held-out data {validation_loss:.4}"
    ));
    ControlFlow::Continue(())
}

/// Score a model's intent, novelty and boxes on flights that it has not learned from.
#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    model: ModelChoice,
    /// Break the figures down this way.
    #[arg(long, value_enum, default_value = "source")]
    by: Grouping,
    /// Score only the steps at which a track is at least this old. Verdicts count every flight.
    #[arg(long, value_name = "SECONDS", default_value_t = 64.0)]
    min_age: f64,
    /// See the flights through a simulated sensor: gps, paper-radar or coarse-radar.
    #[arg(long, default_value = "as-recorded", value_parser = named::<SensorPreset>)]
    sensor: SensorPreset,
    /// Write a page with the confusion matrix and the reliability plot.
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    flights: Flights,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Grouping {
    Source,
    Flight,
}

impl Eval {
    pub fn run(self, output: Output) -> Result<()> {
        let manifest = self.flights.folder.join("manifest.csv");
        let inputs = [self.model.model.as_deref(), Some(&manifest)];
        self.report.iter().try_for_each(|path| check_destination(path, &inputs))?;
        let (model, settings) = (
            self.model.load()?,
            IntentEvaluationSettings { sensor: self.sensor, ..Default::default() },
        );
        let flights = self.flights.read()?;
        let evaluation = IntentEvaluation::run(&model, Some(&model), &flights, &settings)?;
        warn_of_surprises(&flights, &model, &evaluation);
        let groups = match self.by {
            Grouping::Source => evaluation.by_source(),
            Grouping::Flight => evaluation.by_flight(),
        };
        let score =
            |(name, group): (String, IntentEvaluation)| Ok((name, group.scores(self.min_age)?));
        let groups: BTreeMap<String, IntentScores> =
            groups.into_iter().map(score).collect::<Result<_>>()?;
        let overall = evaluation.scores(self.min_age)?;
        if let Some(path) = &self.report {
            write_file(path, &cphy::pipeline::scores_page(&overall, &groups))?;
        }
        output.print_lines(&json!({"overall": overall, "groups": groups}), || {
            let rows = groups.iter().map(|(name, scores)| scores.table_row(name));
            let table = [IntentScores::table_header(), overall.table_row("overall")]
                .into_iter()
                .chain(rows);
            table.chain([String::new()]).chain(overall.confusion_table())
        })
    }
}

fn warn_of_surprises(
    flights: &[LabelledFlight],
    model: &IntentModel,
    evaluation: &IntentEvaluation,
) {
    let mut classes = BTreeSet::from_iter(flights.iter().map(|flight| &flight.class[..]));
    classes.retain(|class| model.classes().iter().all(|known| **known != **class));
    warn(
        classes.iter().map(|class| {
            format!("the model has no class {class:?}, so its right label is unknown")
        }),
    );
    let judged = evaluation.by_flight();
    let short = flights.iter().filter(|flight| !judged.contains_key(&flight.name));
    warn(short.map(|flight| format!("{}: left out: too short to judge", flight.name)));
}
