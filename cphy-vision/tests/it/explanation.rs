use std::path::PathBuf;

use cphy_vision::image::{Rgb, RgbImage};
use cphy_vision::{Dataset, Detection, Detector, Error, Explanation, Picture, PixelBox};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

const SKY: Rgb<u8> = Rgb([110, 150, 210]);

/// Dark specks of 8 × 4 pixels.
fn sky_with([width, height]: [u32; 2], specks: &[[u32; 2]]) -> Picture {
    let covers = |[x, y]: [u32; 2], [left, top]: [u32; 2]| {
        (left..left + 8).contains(&x) && (top..top + 4).contains(&y)
    };
    let colour =
        |x, y| if specks.iter().any(|&at| covers([x, y], at)) { Rgb([40; 3]) } else { SKY };
    Picture::from_image(RgbImage::from_fn(width, height, colour)).unwrap()
}

fn at(detections: Vec<Detection>, point: [f64; 2]) -> Detection {
    detections.into_iter().find(|found| found.bounds.contains(point)).unwrap()
}

#[test]
fn the_speck_drives_its_detection_and_its_neighbour_does_not() {
    // The speck is in the second tile, near a corner that the network sees padded.
    let settings = cphy_vision::DetectSettings { tile_px: 1280, ..Default::default() };
    let detector = Detector::embedded().with_settings(settings).unwrap();
    let picture = sky_with([1400, 250], &[[1360, 210], [1300, 170]]);
    let found = at(detector.detect(picture.frame()).unwrap(), [1364.0, 212.0]);
    let explanation = detector.explain(picture.frame(), &found).unwrap();
    let (region, parts) = (explanation.region(), explanation.attribution());
    assert_eq!(region.max, [1400.0, 250.0]);
    assert_eq!(explanation.picture().size().map(|side| side as f64), region.size());
    assert_eq!(parts.values.len() as f64, region.area());
    assert!((parts.output.exp() - found.score).abs() < 0.15, "{} {found:?}", parts.output.exp());
    let change = parts.output - parts.baseline.unwrap();
    assert!(
        change > 2.0 && (parts.total() / change - 1.0).abs() < 0.1,
        "{} {change}",
        parts.total()
    );

    let share = |centre| explanation.share_within(PixelBox::around(centre, [12.0, 8.0]));
    assert!(share([1364.0, 212.0]) > 0.5 && share([1304.0, 172.0]) < 0.1);

    let width = explanation.picture().size()[0];
    let strongest = ((parts.ranking()[0] % width) as u32, (parts.ranking()[0] / width) as u32);
    let [absolute, beyond] =
        [explanation.draw_absolute(), explanation.draw_beyond(5.0)].map(Picture::into_image);
    assert_eq!(absolute[strongest], Rgb([220, 0, 0]));
    let is_grey = |Rgb([red, _, blue]): Rgb<u8>| red == blue;
    assert!(!is_grey(beyond[strongest]) && is_grey(beyond[(0, 0)]));
}

#[test]
fn a_detection_from_elsewhere_is_refused() {
    let (detector, picture) = (Detector::embedded(), sky_with([96, 64], &[]));
    let refusal = |class, centre| {
        let claimed = crate::detection(class, 0.9, PixelBox::around(centre, [10.0; 2]));
        detector.explain(picture.frame(), &claimed).unwrap_err()
    };
    assert!(matches!(refusal("drone", [500.0, 30.0]), Error::NotDetected { .. }));
    assert!(matches!(refusal("drone", [f64::NAN, 30.0]), Error::NotDetected { .. }));
    assert!(matches!(refusal("kite", [40.0, 30.0]), Error::BadClass { .. }));
}

#[test]
fn files_are_explained_without_overwriting_one_another() {
    let (detector, folder) = (Detector::embedded(), tempfile::tempdir().unwrap());
    let (file, pictures) = (folder.path().join("sky.png"), folder.path().join("why"));
    sky_with([128, 96], &[[60, 44]]).save(&file).unwrap();
    let clash = detector.explain_files(&[file.clone(), file.clone()], &pictures);
    assert!(matches!(clash, Err(Error::WouldOverwrite { .. })) && !pictures.exists());
    let written = detector.explain_files(&[file], &pictures).unwrap();
    assert_eq!(written, [pictures.join("sky.png.explanation-1.png")]);
    assert_eq!(Picture::open(&written[0]).unwrap().size(), [3 * 512 + 16, 384]);
}

/// The score left at the detection's place once `pixels` of the window take its mean colour.
fn score_without(
    picture: &Picture,
    found: &Detection,
    explanation: &Explanation,
    pixels: &[usize],
) -> f64 {
    let (window, mut image) =
        (explanation.picture().clone().into_image(), picture.clone().into_image());
    let total = |colour| window.pixels().map(|pixel| usize::from(pixel[colour])).sum::<usize>();
    let mean = Rgb([0, 1, 2].map(|colour| (total(colour) / window.pixels().len()) as u8));
    let [left, top] = explanation.region().min.map(|side| side as u32);
    for pixel in pixels.iter().map(|&pixel| pixel as u32) {
        image[(left + pixel % window.width(), top + pixel / window.width())] = mean;
    }
    let settings = cphy_vision::DetectSettings { min_score: 0.01, ..Default::default() };
    let detector = Detector::embedded().with_settings(settings).unwrap();
    let left = detector.detect(Picture::from_image(image).unwrap().frame()).unwrap();
    let same =
        left.iter().filter(|it| it.class == found.class && it.bounds.iou(&found.bounds) > 0.3);
    same.map(|it| it.score).fold(0.0, f64::max)
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_masking_the_top_pixels_lowers_a_score_more_than_masking_random_ones() {
    let folder = PathBuf::from(std::env::var_os("CPHY_DATA").expect("CPHY_DATA")).join("images");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let (detector, mut rows) = (Detector::embedded(), Vec::new());
    for dataset in paths.filter(|path| path.is_dir()).map(|path| Dataset::open(path).unwrap()) {
        for image in dataset.val.iter().step_by(dataset.val.len().div_ceil(12)) {
            let (picture, _) = image.load().unwrap();
            let Some(found) = detector.detect(picture.frame()).unwrap().into_iter().next() else {
                continue;
            };
            let explanation = detector.explain(picture.frame(), &found).unwrap();
            let (parts, region) = (explanation.attribution(), explanation.region());
            if region.area() != parts.values.len() as f64 {
                continue; // It was found in a shrunk copy, whose pixels are not the frame's.
            }
            let (top, mut any) = (parts.ranking(), parts.ranking());
            any.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(0));
            let [top, any] = [top, any].map(|order| {
                score_without(&picture, &found, &explanation, &order[..order.len() / 200])
            });
            let miss = (parts.total() / (parts.output - parts.baseline.unwrap()) - 1.0).abs();
            let gap = (parts.output.exp() - found.score).abs();
            rows.push([
                found.score,
                top,
                any,
                explanation.share_within(found.bounds),
                found.bounds.area() / region.area(),
                miss,
                gap,
            ]);
        }
    }
    let mean = |column: usize| rows.iter().map(|row| row[column]).sum::<f64>() / rows.len() as f64;
    let [score, top, any, share, area, miss, gap] = std::array::from_fn(mean);
    println!(
        "{} detections: score {score:.2}, without the top pixels {top:.2}, without random ones {any:.2}",
        rows.len()
    );
    println!("the box holds {share:.3} of the attribution and {area:.3} of the window");
    println!("the sum misses by {miss:.3}, and the explained score by {gap:.3}");
    assert!(score - top > 2.0 * (score - any) && share > 5.0 * area && miss < 0.1);
}
