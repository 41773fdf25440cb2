//! Drawn drones with drawn payloads, on real backgrounds. They show that the pipeline learns and
//! links payloads, and say nothing about real ones.

use std::path::Path;

use anyhow::Result;
use cphy_core::nalgebra::{Point2, Similarity2, Vector2};
use cphy_vision::image::RgbImage;
use cphy_vision::{
    Class, Dataset, Detector, Label, LabelledImage, Payload, Picture, PixelBox, Role,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::report::{CROP_PX, target_free_crops};

/// A rounded rectangle: its centre, its half sides, the radius of its corners, and its shade.
type Part = ([f64; 2], [f64; 2], f64, f64);

/// Side views, about one unit across.
const DRONE: &[Part] = &[
    ([0.0, 0.0], [0.4, 0.02], 0.02, 1.0),
    ([0.0, 0.01], [0.14, 0.07], 0.05, 1.0),
    ([-0.37, -0.07], [0.17, 0.012], 0.01, 0.7),
    ([0.37, -0.07], [0.17, 0.012], 0.01, 0.7),
    ([-0.37, -0.02], [0.03, 0.05], 0.01, 0.6),
    ([0.37, -0.02], [0.03, 0.05], 0.01, 0.6),
    ([-0.2, 0.1], [0.012, 0.1], 0.01, 0.8),
    ([0.2, 0.1], [0.012, 0.1], 0.01, 0.8),
];
/// The paper's payloads, with a level for each.
#[rustfmt::skip]
const PAYLOADS: [(&str, u8, &[Part]); 6] = [
    ("package", 1, &[([0.0, 0.0], [0.4, 0.32], 0.02, 1.0), ([0.0, 0.0], [0.06, 0.32], 0.0, 1.5)]),
    ("camera", 2, &[([-0.1, 0.0], [0.27, 0.22], 0.06, 1.0), ([0.28, 0.0], [0.16, 0.13], 0.02, 0.6)]),
    ("gun", 3, &[([0.0, -0.15], [0.5, 0.07], 0.02, 1.0), ([-0.33, 0.08], [0.1, 0.24], 0.04, 0.7)]),
    ("explosives", 4, &[
        ([0.0, -0.2], [0.42, 0.085], 0.06, 1.0),
        ([0.0, 0.0], [0.42, 0.085], 0.06, 1.0),
        ([0.0, 0.2], [0.42, 0.085], 0.06, 1.0),
        ([0.0, 0.0], [0.07, 0.3], 0.0, 0.4),
    ]),
    ("bomb", 4, &[([0.0, 0.05], [0.32, 0.32], 0.32, 1.0), ([0.0, -0.32], [0.08, 0.1], 0.0, 0.6)]),
    ("missile", 4, &[([0.0, 0.0], [0.65, 0.09], 0.09, 1.0), ([-0.54, 0.0], [0.09, 0.22], 0.02, 0.7)]),
];

/// Draws on target-free crops of `real`, each split on its own scenes, and writes them to `folder`.
pub fn generate(real: &Dataset, folder: &Path) -> Result<Dataset> {
    std::fs::create_dir_all(folder)?;
    let split = |name: &str, images: &[LabelledImage], first_seed: usize| {
        let scenes = images.par_iter().enumerate().map(|(index, image)| {
            let mut random = Xoshiro256PlusPlus::seed_from_u64((first_seed + index) as u64);
            let (picture, labels) = image.load()?;
            let mut crops = target_free_crops(picture, &labels)?;
            if crops.is_empty() {
                return Ok(None);
            }
            let mut image = crops.swap_remove(random.random_range(0..crops.len())).into_image();
            let labels = draw_scene(&mut image, &mut random);
            let path = folder.join(format!("{name}-{index}.png"));
            Picture::from_image(image)?.save(&path)?;
            Ok(Some(LabelledImage { path, labels }))
        });
        scenes.filter_map(Result::transpose).collect::<Result<Vec<_>>>()
    };
    let payloads = PAYLOADS.map(|(name, level, _)| (name, Role::Payload { level }));
    let classes = [("drone", Role::Drone)].into_iter().chain(payloads);
    Ok(Dataset {
        classes: classes.map(|(name, role)| Class { name: name.to_owned(), role }).collect(),
        train: split("train", &real.train, 0)?,
        val: split("val", &real.val, real.train.len())?,
    })
}

/// A drone in each half of the image, three in four with a payload, whose label follows its own.
fn draw_scene(image: &mut RgbImage, random: &mut Xoshiro256PlusPlus) -> Vec<Label> {
    let mut labels = Vec::new();
    for half in [0.0, 128.0] {
        let span: f64 = random.random_range(30.0..90.0);
        let centre =
            Vector2::new(half + random.random_range(50.0..78.0), random.random_range(25.0..175.0));
        let tilt = random.random_range(-0.25..0.25);
        let bounds = draw(image, DRONE, Similarity2::new(centre, tilt, span), random);
        labels.push(Label { class: 0, bounds });
        if random.random_bool(0.75) {
            let kind = random.random_range(0..PAYLOADS.len());
            let below =
                Vector2::new(random.random_range(-0.1..0.1), random.random_range(0.25..0.6));
            let (tilt, size) =
                (random.random_range(-0.4..0.4), span * random.random_range(0.3..0.5));
            let place = Similarity2::new(centre + below * span, tilt, size);
            labels.push(Label {
                class: 1 + kind,
                bounds: draw(image, PAYLOADS[kind].2, place, random),
            });
        }
    }
    labels
}

/// Paints `parts` in a random colour, and returns their box in shares of the image.
fn draw(
    image: &mut RgbImage,
    parts: &[Part],
    place: Similarity2<f64>,
    random: &mut Xoshiro256PlusPlus,
) -> PixelBox {
    let shade = if random.random_bool(0.7) { 45.0 } else { 215.0 };
    let colour = [(); 3].map(|()| shade + random.random_range(-35.0..35.0));
    let (to_shape, mut bounds) = (place.inverse(), PixelBox { min: [1.0; 2], max: [0.0; 2] });
    for (x, y, pixel) in image.enumerate_pixels_mut() {
        let point = to_shape * Point2::new(f64::from(x) + 0.5, f64::from(y) + 0.5);
        for &(centre, half, radius, shade) in parts.iter().filter(|_| point.coords.norm() < 1.0) {
            let beyond =
                ((point - Point2::from(centre)).abs() - Vector2::from(half)).add_scalar(radius);
            let distance = beyond.sup(&Vector2::zeros()).norm() + beyond.max().min(0.0) - radius;
            let cover = (0.5 - distance * place.scaling() / 1.5).clamp(0.0, 1.0);
            for (byte, level) in pixel.0.iter_mut().zip(colour) {
                *byte = (f64::from(*byte) * (1.0 - cover) + level * shade * cover + 0.5) as u8;
            }
            for (axis, at) in [x, y].into_iter().enumerate().filter(|_| cover > 0.25) {
                bounds.min[axis] = bounds.min[axis].min(f64::from(at) / CROP_PX as f64);
                bounds.max[axis] = bounds.max[axis].max(f64::from(at + 1) / CROP_PX as f64);
            }
        }
    }
    bounds
}

pub fn report(detector: &Detector, generated: &Dataset) -> Result<()> {
    let evaluation = detector.evaluate(generated)?;
    println!("{evaluation}");
    let payloads = evaluation.classes[1..].iter().filter_map(|class| Some(class.scores?.ap50));
    println!("mAP at 0.5 of the payloads: {:.3}", payloads.sum::<f64>() / PAYLOADS.len() as f64);

    let (mut loaded, mut linked) = (0, 0);
    for image in &generated.val {
        let (picture, labels) = image.load()?;
        let found = detector.detect(picture.frame())?;
        for [drone, payload] in labels.array_windows().filter(|[_, next]| next.class > 0) {
            let is_payload = |&at: &usize| found[at].bounds.iou(&payload.bounds) >= 0.5;
            loaded += 1;
            linked += usize::from(found.iter().any(|carrier| {
                carrier.bounds.iou(&drone.bounds) >= 0.5
                    && matches!(&carrier.payload, Payload::Seen(places) if places.iter().any(is_payload))
            }));
        }
    }
    println!("{linked} of {loaded} payloads are found and linked to their own drone");
    Ok(())
}
