//! Asks why: which motions drove an intent verdict, and which pixels drove a detection.
//!
//! Give it an image file, or it takes one from the outside data.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cphy_examples::data_path;
use cphy_intent::{IntentModel, Mission, SensorPreset};
use cphy_vision::{Dataset, Detector, Picture};

fn main() -> Result<()> {
    let survey = SensorPreset::Gps.observe(&Mission::Mapping.fly(6).trajectory, 0)?;
    let model = IntentModel::embedded();
    let verdict = model.analyze(&survey)?.intent.label;
    println!("A simulated survey:\n{}\n", model.explain(&survey, &verdict, &Default::default())?);

    let file = match std::env::args_os().nth(1) {
        Some(file) => PathBuf::from(file),
        None => {
            let dataset = Dataset::open(data_path("images/halmstad-visible")?)?;
            let mut drones = dataset.val.into_iter().filter(|image| image.labels[0].class == 0);
            drones.next().context("no image of a drone")?.path
        }
    };
    let (detector, picture) = (Detector::embedded(), Picture::open(&file)?);
    let detections = detector.detect(picture.frame())?;
    let found = detections.first().context("nothing was detected")?;
    let why = detector.explain(picture.frame(), found)?;
    // A low share means that the detector leaned on the surroundings, and may fail elsewhere.
    let percent = 100.0 * why.share_within(found.bounds);
    println!("{} {:.2}: {percent:.0}% of the evidence is inside its box", found.class, found.score);

    std::fs::create_dir_all("target")?;
    why.draw(5.0).save("target/explanation.png")?;
    println!("wrote target/explanation.png");
    Ok(())
}
