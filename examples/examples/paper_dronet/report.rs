//! The tables of a detector's quality.

use std::time::Instant;

use anyhow::Result;
use cphy_vision::image::imageops::crop_imm;
use cphy_vision::{
    Dataset, DetectSettings, DetectionScores, Detector, DetectorEvaluation, Label, Outcome,
    Picture, PixelBox,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

pub const CROP_PX: usize = 256;

/// Simulated weather: each byte v becomes gain × v + veil, plus uniform noise of this deviation.
const WEATHERS: [(&str, f64, f64, f64); 4] = [
    ("haze, 60% of contrast", 0.6, 80.0, 0.0),
    ("haze, 30% of contrast", 0.3, 140.0, 0.0),
    ("dusk, 40% of light", 0.4, 0.0, 2.0),
    ("dusk, 15% of light", 0.15, 0.0, 2.0),
];

pub fn all(detector: &Detector, dataset: &Dataset) -> Result<()> {
    let began = Instant::now();
    let evaluation = detector.evaluate(dataset)?;
    println!("{evaluation}");
    eprintln!("read, searched and scored in {:.1?}", began.elapsed());

    let eager = DetectSettings { min_score: 0.0, ..DetectSettings::default() };
    let eager = detector.with_settings(eager)?;
    for (name, gain, veil, noise) in WEATHERS {
        let outcomes = dataset.val.par_iter().enumerate().map(|(index, image)| {
            let (picture, labels) = image.load()?;
            let (mut image, mut random) =
                (picture.into_image(), Xoshiro256PlusPlus::seed_from_u64(index as u64));
            for byte in image.iter_mut() {
                let grain = noise * 3_f64.sqrt() * random.random_range(-1.0..1.0);
                *byte = (gain * f64::from(*byte) + veil + grain + 0.5) as u8;
            }
            Ok(Outcome { labels, detections: eager.detect(Picture::from_image(image)?.frame())? })
        });
        let outcomes: Vec<_> = outcomes.collect::<Result<_>>()?;
        let dimmed = DetectorEvaluation::of(&outcomes, &dataset.classes, evaluation.min_score)?;
        row(&format!("any, {name}"), dimmed.any_object);
        row(&format!("{}, {name}", dimmed.classes[0].class), dimmed.classes[0].scores);
    }

    let (mut crops, mut alarms) = (0, 0);
    for image in &dataset.val {
        let (picture, labels) = image.load()?;
        for crop in target_free_crops(picture, &labels)? {
            crops += 1;
            alarms += usize::from(!detector.detect(crop.frame())?.is_empty());
        }
    }
    println!("{alarms} of {crops} target-free crops of {CROP_PX} px raise a false alarm");
    Ok(())
}

fn row(name: &str, scores: Option<DetectionScores>) {
    scores.iter().for_each(|scores| println!("{name:30} {scores}"));
}

/// The crops at the corners of `picture` that no label touches.
pub fn target_free_crops(picture: Picture, labels: &[Label]) -> Result<Vec<Picture>> {
    let [right, bottom] = picture.size().map(|side| side.saturating_sub(CROP_PX) as f64);
    let (image, side) = (picture.into_image(), CROP_PX as f64);
    let corners = [[0.0, 0.0], [right, 0.0], [0.0, bottom], [right, bottom]].into_iter();
    let free = corners.filter(|&[x, y]| {
        let crop = PixelBox::from([x, y, x + side, y + side]);
        labels.iter().all(|label| label.bounds.intersection(&crop).area() == 0.0)
    });
    let crop = |[x, y]: [f64; 2]| crop_imm(&image, x as u32, y as u32, side as u32, side as u32);
    Ok(free.map(|corner| Picture::from_image(crop(corner).to_image())).collect::<Result<_, _>>()?)
}
