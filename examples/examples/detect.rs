//! Finds flying objects in an image, advises on each, and writes an annotated copy.
//!
//! Give it an image file, or it takes one from the outside data.

use anyhow::{Context, Result};
use cphy_examples::given_or_sample_image;
use cphy_vision::{Detector, Observation, Picture, ThreatSettings};

fn main() -> Result<()> {
    let file = given_or_sample_image()?;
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
