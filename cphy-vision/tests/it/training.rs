use std::ops::ControlFlow;
use std::path::Path;

use cphy_vision::image::{Rgb, RgbImage};
use cphy_vision::{
    Architecture, AugmentationSettings, Dataset, Detector, Error, FitSettings, Label,
    LabelledImage, Payload, Picture, PixelBox, Role, StopReason, TrainSettings,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::class;

/// Dark bars for drones, each with a white square below it for a payload.
fn shapes(folder: &Path) -> Dataset {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(5);
    let image = |index| {
        let [x, y] = [random.random_range(16.0..80.0), random.random_range(10.0..70.0)];
        let boxes =
            [PixelBox::around([x, y], [28.0, 12.0]), PixelBox::around([x, y + 16.0], [14.0; 2])];
        let sky = Rgb([(); 3].map(|()| random.random_range(100..160)));
        let image = RgbImage::from_fn(96, 96, |x, y| {
            let inside =
                boxes.iter().position(|it| it.contains([x, y].map(|at| f64::from(at) + 0.5)));
            inside.map_or(sky, |class| Rgb([[20, 250][class]; 3]))
        });
        let path = folder.join(format!("{index}.png"));
        Picture::from_image(image).unwrap().save(&path).unwrap();
        let share = |class: usize| <[f64; 4]>::from(boxes[class]).map(|at| at / 96.0).into();
        LabelledImage {
            path,
            labels: [0, 1].map(|class| Label { class, bounds: share(class) }).into(),
        }
    };
    let mut train: Vec<_> = (0..42).map(image).collect();
    let classes = vec![class("drone", Role::Drone), class("parcel", Role::Payload { level: 1 })];
    Dataset { classes, val: train.split_off(32), train }
}

fn settings(epochs: usize) -> FitSettings {
    let default = FitSettings::default();
    FitSettings {
        architecture: Architecture { max_channels: 32, tiny_head: true, ..Architecture::default() },
        augmentation: AugmentationSettings {
            translate: 0.3,
            flip_vertical: 0.0,
            ..AugmentationSettings::paper()
        },
        training: TrainSettings {
            epochs,
            batch_size: 8,
            learning_rate: 0.01,
            ..default.training.clone()
        },
        crop_px: 64,
        select_on_val: false,
        ..default
    }
}

fn bytes(detector: &Detector, folder: &Path) -> Vec<u8> {
    detector.save(folder.join("model")).unwrap();
    std::fs::read(folder.join("model")).unwrap()
}

#[test]
fn it_learns_objects_and_links_their_payloads() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = shapes(folder.path());
    let fitted =
        Detector::fit(&dataset, &settings(60), &mut |_| ControlFlow::Continue(())).unwrap();
    let detector = Detector::from_bytes(&bytes(&fitted.detector, folder.path())).unwrap();
    let evaluation = detector.evaluate(&dataset).unwrap();
    assert!(evaluation.mean.ap50 > 0.9, "{evaluation:?}");

    let found = detector.detect(dataset.val[0].load().unwrap().0.frame()).unwrap();
    let place = |name| found.iter().position(|found| found.class == name).unwrap();
    assert_eq!(found[place("drone")].payload, Payload::Seen(vec![place("parcel")]));
}

#[test]
fn the_papers_optimiser_resumes_to_the_same_weights_on_other_threads() {
    let folder = tempfile::tempdir().unwrap();
    let (dataset, mut settings) = (shapes(folder.path()), settings(3));
    settings.training.optimiser = FitSettings::paper().training.optimiser;
    settings.augmentation = AugmentationSettings::default();
    settings.architecture.letterbox_px = Some(64);
    let fit = |settings: &FitSettings, stop_at, threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            Detector::fit(&dataset, settings, &mut |progress| match progress.epoch == stop_at {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            })
        })
    };
    let unbroken = fit(&settings, 0, 1).unwrap();
    settings.training.checkpoint = Some(folder.path().join("checkpoint"));
    assert_eq!(fit(&settings, 1, 3).unwrap().stop_reason, StopReason::Interrupted);
    let resumed = fit(&settings, 1, 2).unwrap();
    assert_eq!(resumed.history, unbroken.history);
    assert!(bytes(&resumed.detector, folder.path()) == bytes(&unbroken.detector, folder.path()));
}

#[test]
fn fine_tuning_leaves_frozen_layers_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (dataset, start) = (shapes(folder.path()), Detector::embedded());
    let frozen_layers = start.architecture().backbone_layers().unwrap();
    let settings = FitSettings { frozen_layers, ..settings(2) };
    let observer = &mut |_: &_| ControlFlow::Continue(());
    assert!(matches!(Detector::fit(&dataset, &settings, observer), Err(Error::Invalid(_))));

    let tuned = start.fine_tune(&dataset, &settings, observer).unwrap().detector;
    assert_eq!(tuned.classes(), dataset.classes);
    let files = [start, &tuned].map(|detector| bytes(detector, folder.path()));
    let [before, after] =
        files.each_ref().map(|bytes| safetensors::SafeTensors::deserialize(bytes).unwrap());
    for part in ["weight", "affine", "moments"] {
        for layer in [0, frozen_layers - 1, frozen_layers] {
            let name = format!("layers.{layer}.{part}");
            let is_same = before.tensor(&name).unwrap() == after.tensor(&name).unwrap();
            assert_eq!(is_same, layer < frozen_layers, "{name}");
        }
    }
}

#[test]
fn the_papers_network_has_the_papers_size() {
    // Table 6 gives 16.1 GFLOPS, which is for 640 × 640 pixels.
    let operations = Architecture::paper().graph(7).unwrap().operations_per_pixel() * 640.0 * 640.0;
    assert!((operations / 16.1e9 - 1.0).abs() < 0.06, "{operations}");
}
