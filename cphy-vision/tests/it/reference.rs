//! The built-in detector on the validation scenes of every data set of images.

use std::path::PathBuf;

use cphy_vision::image::RgbImage;
use cphy_vision::image::imageops::replace;
use cphy_vision::{Dataset, DetectSettings, Detector, Picture, PixelBox, Precision};

fn datasets() -> Vec<Dataset> {
    let folder = PathBuf::from(std::env::var_os("CPHY_DATA").expect("CPHY_DATA")).join("images");
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all: Vec<_> =
        entries.filter(|path| path.is_dir()).map(|path| Dataset::open(path).unwrap()).collect();
    assert!(!all.is_empty());
    all
}

/// These floors lie just under the model card's figures. The goals, 0.9 and 0.8, are not met.
#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_accuracy_does_not_fall_below_the_model_card() {
    for dataset in datasets() {
        let evaluation = Detector::embedded().evaluate(&dataset).unwrap();
        let drones = evaluation.classes.iter().find(|class| class.class == "drone").unwrap();
        assert!(evaluation.any_object.unwrap().ap50 >= 0.66, "{evaluation:?}");
        assert!(drones.scores.unwrap().ap50 >= 0.64, "{evaluation:?}");
    }
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_objects_survive_the_tiling_of_a_large_frame() {
    let whole = Detector::embedded();
    let small_tiles = DetectSettings { tile_px: 384, min_score: 0.1, ..DetectSettings::default() };
    let tiled = whole.with_settings(small_tiles).unwrap();
    for dataset in datasets() {
        let (mut mosaic, mut expected) = (RgbImage::new(0, 0), Vec::new());
        for image in dataset.val.iter().step_by(dataset.val.len().div_ceil(8)) {
            let (picture, _) = image.load().unwrap();
            let ([width, height], left) = (picture.size().map(|side| side as u32), mosaic.width());
            let sure =
                whole.detect(picture.frame()).unwrap().into_iter().filter(|it| it.score > 0.5);
            expected.extend(sure.map(|found| {
                let [x, y] = found.bounds.centre();
                PixelBox::around([x + f64::from(left), y], found.bounds.size())
            }));
            let mut wider = RgbImage::new(left + width, mosaic.height().max(height));
            replace(&mut wider, &mosaic, 0, 0);
            replace(&mut wider, &picture.into_image(), left.into(), 0);
            mosaic = wider;
        }
        let found = tiled.detect(Picture::from_image(mosaic).unwrap().frame()).unwrap();
        assert!(!expected.is_empty());
        for bounds in expected {
            assert_eq!(found.iter().filter(|found| found.bounds.iou(&bounds) > 0.5).count(), 1);
        }
    }
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_the_fastest_precision_finds_what_f32_finds() {
    let fastest = Detector::embedded();
    let full = DetectSettings { precision: Precision::Full, min_score: 0.2, ..Default::default() };
    let full = fastest.with_settings(full).unwrap();
    for image in datasets().iter().flat_map(|dataset| dataset.val.iter().step_by(8)) {
        let (picture, _) = image.load().unwrap();
        let expected = full.detect(picture.frame()).unwrap();
        for found in fastest.detect(picture.frame()).unwrap() {
            let twin = expected.iter().find(|twin| twin.bounds.iou(&found.bounds) > 0.95);
            assert!((twin.unwrap().score - found.score).abs() < 0.03, "{found:?}, {twin:?}");
        }
    }
}
