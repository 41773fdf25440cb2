//! DRONET's experiments on the Halmstad images, and the recipe of the built-in detector.
//!
//! With no arguments it scores the built-in detector. The other experiments train, which takes
//! minutes on a GPU and hours on a CPU.

mod payloads;
mod report;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use cphy_examples::data_path;
use cphy_vision::{
    Class, Dataset, DetectSettings, Detector, FitSettings, Hardware, LabelledImage, Progress, Role,
    StopReason, TrainSettings,
};
use serde::Deserialize;

#[derive(Parser)]
struct Arguments {
    #[arg(default_value = "report")]
    experiment: Experiment,
    /// The detector to score or start from, in place of the built-in one.
    #[arg(long)]
    model: Option<PathBuf>,
    /// The folder for trained detectors and generated images.
    #[arg(long, default_value = "target/dronet")]
    out: PathBuf,
    /// cpu, cuda or wgpu.
    #[arg(long, default_value = "cpu", value_parser = parse_hardware)]
    hardware: Hardware,
    /// Scenes to leave out of training and to score on, in place of the validation scenes.
    #[arg(long, value_delimiter = ',')]
    hold_out: Vec<String>,
    /// Training settings as JSON, in place of the recipe.
    #[arg(long)]
    settings: Option<String>,
    /// The training stops after the first epoch that ends later than this.
    #[arg(long, default_value = "inf")]
    limit_s: f64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Experiment {
    /// Score a detector by class, size and weather.
    Report,
    /// Train a detector from scratch.
    Train,
    /// Train a detector a little further on the training scenes.
    FineTune,
    /// Fine-tune a detector to tell the models of drone apart.
    DroneModels,
    /// Fine-tune a detector on generated drones with payloads.
    Payloads,
}

/// A row of `frames.csv`.
#[derive(Deserialize)]
struct FrameNotes {
    image: PathBuf,
    scene: String,
    drone_model: String,
}

type Notes = HashMap<PathBuf, FrameNotes>;

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let folder = data_path("images/halmstad-visible")?;
    let (mut dataset, notes) = (Dataset::open(&folder)?, read_notes(&folder)?);
    if !arguments.hold_out.is_empty() {
        let is_held_out =
            |image: &LabelledImage| arguments.hold_out.contains(&notes[&image.path].scene);
        (dataset.val, dataset.train) = dataset.train.into_iter().partition(is_held_out);
    }
    let start = || {
        arguments.model.as_ref().map_or_else(|| Ok(Detector::embedded().clone()), Detector::load)
    };
    match arguments.experiment {
        Experiment::Report => {
            let settings = DetectSettings { hardware: arguments.hardware, ..Default::default() };
            report::all(&start()?.with_settings(settings)?, &dataset)
        }
        Experiment::Train => {
            let mut recipe = recipe(192, [60, 16], 256, 0.005);
            (recipe.architecture.width, recipe.augmentation.clutter) = (0.5, 0.75);
            report::all(&arguments.fit(None, &dataset, recipe, "detector")?, &dataset)
        }
        Experiment::FineTune => {
            let mut recipe = recipe(128, [5, 8], 48, 0.0007);
            recipe.augmentation.clutter = 0.75;
            report::all(&arguments.fit(Some(start()?), &dataset, recipe, "tuned")?, &dataset)
        }
        Experiment::DroneModels => {
            let dataset = by_drone_model(dataset, &notes);
            let recipe = recipe(128, [8, 8], 128, 0.002);
            let detector = arguments.fit(Some(start()?), &dataset, recipe, "drone-models")?;
            println!("{}", detector.evaluate(&dataset)?);
            Ok(())
        }
        Experiment::Payloads => {
            let drawn = payloads::generate(&dataset, &arguments.out.join("payloads"))?;
            let recipe = FitSettings { even_margins: false, ..recipe(128, [12, 8], 128, 0.003) };
            payloads::report(&arguments.fit(Some(start()?), &drawn, recipe, "payloads")?, &drawn)
        }
    }
}

fn recipe(
    crop_px: usize,
    [epochs, crops_per_image]: [usize; 2],
    batch_size: usize,
    learning_rate: f64,
) -> FitSettings {
    let default = FitSettings::default();
    let training = TrainSettings {
        epochs,
        batch_size,
        learning_rate,
        warmup_epochs: 0.5,
        ..default.training.clone()
    };
    FitSettings { crop_px, crops_per_image, training, even_margins: true, ..default }
}

impl Arguments {
    fn fit(
        &self,
        start: Option<Detector>,
        dataset: &Dataset,
        recipe: FitSettings,
        name: &str,
    ) -> Result<Detector> {
        let settings = self.settings.as_deref().map_or(Ok(recipe), serde_json::from_str)?;
        let mut settings =
            FitSettings { hardware: self.hardware, select_on_val: false, ..settings };
        settings.training.checkpoint = Some(self.out.join(name).with_extension("checkpoint"));
        std::fs::create_dir_all(&self.out)?;

        let began = Instant::now();
        let observer = &mut |&Progress { epoch, training_loss, validation_loss, .. }: &Progress| {
            let elapsed_s = began.elapsed().as_secs_f64();
            eprintln!(
                "epoch {epoch}: loss {training_loss:.3}, fixed crops {validation_loss:.3}, {elapsed_s:.0} s"
            );
            if elapsed_s > self.limit_s {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let fitted = match start {
            Some(start) => start.fine_tune(dataset, &settings, observer)?,
            None => Detector::fit(dataset, &settings, observer)?,
        };
        fitted.detector.save(self.out.join(name).with_extension("safetensors"))?;
        ensure!(
            fitted.stop_reason != StopReason::Interrupted,
            "out of time; run it again to resume"
        );
        Ok(fitted.detector)
    }
}

fn parse_hardware(name: &str) -> serde_json::Result<Hardware> {
    serde_json::from_value(name.into())
}

fn read_notes(folder: &Path) -> Result<Notes> {
    let mut table = csv::Reader::from_path(folder.join("frames.csv")).context("frames.csv")?;
    let rows =
        table.deserialize().map(|row| row.map(|row: FrameNotes| (folder.join(&row.image), row)));
    Ok(rows.collect::<Result<_, _>>()?)
}

/// Gives each model of drone its own class. Clips with two models do not say which is which.
fn by_drone_model(mut dataset: Dataset, notes: &Notes) -> Dataset {
    for images in [&mut dataset.train, &mut dataset.val] {
        images.retain(|image| notes[&image.path].drone_model != "mixed");
        for image in images {
            let name = &notes[&image.path].drone_model;
            if name.is_empty() {
                continue;
            }
            let known = dataset.classes.iter().position(|class| class.name == *name);
            let class = known.unwrap_or_else(|| {
                dataset.classes.push(Class { name: name.clone(), role: Role::Drone });
                dataset.classes.len() - 1
            });
            image.labels.iter_mut().for_each(|label| label.class = class);
        }
    }
    dataset
}
