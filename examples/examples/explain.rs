//! Asks why: which motions drove an intent verdict, and which pixels drove a detection.
//!
//! Give it an image file, or it takes one from the outside data.

use anyhow::{Context, Result};
use cphy_examples::given_or_sample_image;
use cphy_intent::{IntentModel, Mission, SensorPreset};
use cphy_vision::{Detector, Picture};

fn main() -> Result<()> {
    let survey = SensorPreset::Gps.observe(&Mission::Mapping.fly(6).trajectory, 0)?;
    let model = IntentModel::embedded();
    let verdict = model.analyze(&survey)?.intent.label;
    println!("A simulated survey:\n{}\n", model.explain(&survey, &verdict, &Default::default())?);

    let file = given_or_sample_image()?;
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
