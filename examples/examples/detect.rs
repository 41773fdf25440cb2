//! Finds flying objects in an image, advises on each, and writes an annotated copy.
//!
//! Give it an image file, or it takes one from the outside data.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cphy_examples::data_path;
use cphy_vision::{Dataset, Detector, Observation, Picture, ThreatSettings};

fn main() -> Result<()> {
    let file = match std::env::args_os().nth(1) {
        Some(file) => PathBuf::from(file),
        None => {
            let dataset = Dataset::open(data_path("images/halmstad-visible")?)?;
            let mut drones = dataset.val.into_iter().filter(|image| image.labels[0].class == 0);
            drones.next().context("no image of a drone")?.path
        }
    };
    let (detector, mut picture) = (Detector::embedded(), Picture::open(&file)?);
    let detections = detector.detect(picture.frame())?;

    for (index, found) in detections.iter().enumerate() {
        println!("{} {:.2} at {:.0?}", found.class, found.score, found.bounds.centre());
        // One camera measures no distance. Suppose that a radar puts the object 800 m away.
        let seen =
            Observation::of(&detections, index, detector.classes()).context("no such object")?;
        let seen = Observation { distance_m: Some(800.0), height_above_m: Some(0.0), ..seen };
        let assessment = ThreatSettings::camera_only().assess(&seen)?;
        println!("  {:?}", assessment.advice);
        assessment.reasons.iter().for_each(|reason| println!("  - {reason}"));
    }

    picture.annotate(&detections);
    std::fs::create_dir_all("target")?;
    picture.save("target/detections.png")?;
    println!("wrote target/detections.png");
    Ok(())
}
