//! `cphy detect`, `cphy train detector` and `cphy eval detector`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cphy::Detection;
use cphy::vision::{Dataset, DetectSettings, Detector, FitSettings, Hardware, train_detector};

use crate::input::{named, settings_or_default};
use crate::intent::show_epoch;
use crate::output::{Destination, Output, note};

#[derive(clap::Args)]
struct DetectorChoice {
    /// A model from `cphy train detector`, instead of the embedded one.
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Leave out detections that score less, from 0 to 1.
    #[arg(long, value_name = "S", default_value_t = DetectSettings::default().min_score)]
    min_score: f64,
    /// cpu, or cuda or wgpu in a build with that feature.
    #[arg(long, default_value = "cpu", value_parser = named::<Hardware>)]
    hardware: Hardware,
}

impl DetectorChoice {
    fn load(&self) -> Result<Detector> {
        let detector = match &self.model {
            Some(path) => Detector::load(path).with_context(|| path.display().to_string())?,
            None => Detector::embedded().clone(),
        };
        let Self { min_score, hardware, .. } = *self;
        Ok(detector.with_settings(DetectSettings { min_score, hardware, ..Default::default() })?)
    }
}

/// Find drones, birds, airplanes and helicopters in images.
#[derive(clap::Args)]
pub struct Detect {
    /// JPEG, PNG, TIFF, BMP or WebP files.
    #[arg(required = true)]
    images: Vec<PathBuf>,
    /// Write a copy of each image with its boxes into this folder.
    #[arg(long, value_name = "FOLDER")]
    annotate: Option<PathBuf>,
    /// Write a picture of the pixels that drove each detection, up to 8 an image, into this folder.
    #[arg(long, value_name = "FOLDER")]
    explain: Option<PathBuf>,
    #[command(flatten)]
    detector: DetectorChoice,
}

impl Detect {
    pub fn run(self, output: Output) -> Result<()> {
        let detector = self.detector.load()?;
        let report = detector.detect_files(&self.images, self.annotate.as_deref())?;
        if let Some(folder) = &self.explain {
            for path in detector.explain_files(&self.images, folder)? {
                note(format_args!("wrote {}", path.display()));
            }
        }
        output.print(&report, || {
            report.images.iter().flat_map(|image| {
                let lines =
                    image.detections.iter().map(|Detection { class, score, bounds, .. }| {
                        format!("  {class} {score:.2} at {:.0?}", <[f64; 4]>::from(*bounds))
                    });
                [format!("{}: {} found", image.file, image.detections.len())]
                    .into_iter()
                    .chain(lines)
            })
        })
    }
}

/// Train a detector on labelled images.
#[derive(clap::Args)]
pub struct Train {
    /// A folder in YOLO format, or its data.yaml.
    folder: PathBuf,
    #[command(flatten)]
    destination: Destination,
    /// A JSON file of FitSettings.
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// The most passes over the images.
    #[arg(long)]
    epochs: Option<usize>,
    /// A file that is written after each epoch. The same command resumes from it.
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// cpu, or cuda or wgpu in a build with that feature.
    #[arg(long, value_parser = named::<Hardware>)]
    hardware: Option<Hardware>,
}

impl Train {
    pub fn run(self, output: Output) -> Result<()> {
        let path = self.destination.path("detector")?;
        let mut settings: FitSettings = settings_or_default(&self.settings)?;
        settings.training.epochs = self.epochs.unwrap_or(settings.training.epochs);
        settings.training.checkpoint = self.checkpoint;
        settings.hardware = self.hardware.unwrap_or(settings.hardware);
        let report = train_detector(&self.folder, &path, &settings, &mut show_epoch)?;
        note(format_args!("wrote {}", path.display()));
        output.print(&report, || report.evaluation.iter().map(ToString::to_string))
    }
}

/// Score a detector on the val images of a folder in YOLO format.
#[derive(clap::Args)]
pub struct Eval {
    /// The folder, or its data.yaml.
    folder: PathBuf,
    #[command(flatten)]
    detector: DetectorChoice,
}

impl Eval {
    pub fn run(self, output: Output) -> Result<()> {
        let evaluation = self.detector.load()?.evaluate(&Dataset::open(&self.folder)?)?;
        output.print(&evaluation, || [evaluation.to_string()])
    }
}
