//! A camera sharpens a radar's track.
//!
//! A radar measures range well and angles badly, and a camera the other way round. The flight and
//! the radar are simulated. Each frame is a real image of a drone, shifted to where the camera would
//! see the simulated one, and goes through the detector.

use anyhow::{Context, Result};
use cphy_core::{Enu, Measurement, Report};
use cphy_examples::data_path;
use cphy_track::{Pose, RadarNoise, Sensor, SensorKind, Tracker, TrackerSettings};
use cphy_vision::image::RgbImage;
use cphy_vision::{CameraModel, Dataset, Detector, Picture};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, StandardNormal};

const FRAME_PX: [usize; 2] = [640, 512];

fn main() -> Result<()> {
    let dataset = Dataset::open(data_path("images/halmstad-visible")?)?;
    let mut drones = dataset.val.iter().filter(|image| image.labels[0].class == 0);
    let (photo, labels) = drones.next().context("no image of a drone")?.load()?;
    let (photo, drone_px) = (photo.into_image(), labels[0].bounds.centre());

    // Both sensors stand at the origin and face east.
    let (detector, pose) = (Detector::embedded(), Pose::default());
    let camera = CameraModel::from_field_of_view(FRAME_PX, 30_f64.to_radians())?;
    let noise = RadarNoise::default();
    let sensors = [
        Sensor::radar("radar", 1.0, pose, noise),
        Sensor::new(
            "camera",
            1.0,
            SensorKind::Camera { pose, deviation_rad: 3.0 / camera.focal_px[0] },
        ),
    ];
    let mut radar_only = Tracker::new(TrackerSettings::with_sensors(sensors))?;
    let mut fused = radar_only.clone();

    let (mut random, mut errors_m) = (Xoshiro256PlusPlus::seed_from_u64(1), [vec![], vec![]]);
    for time_s in (0..40).map(f64::from) {
        let truth = Enu::new(700.0 - 6.0 * time_s, 70.0 * (time_s / 10.0).sin(), 50.0);
        let mut error =
            |deviation: f64| deviation * Distribution::<f64>::sample(&StandardNormal, &mut random);
        let echo = Measurement::Radar {
            range_m: truth.norm() + error(noise.range_m),
            bearing_rad: truth.y.atan2(truth.x) + error(noise.bearing_rad),
            elevation_rad: (truth.z / truth.norm()).asin() + error(noise.elevation_rad),
            range_rate_m_s: None,
        };
        radar_only.push(&Report::new(time_s, "radar", echo))?;
        fused.push(&Report::new(time_s, "radar", echo))?;

        let pixel =
            [0, 1].map(|i| camera.centre_px[i] - camera.focal_px[i] * truth[i + 1] / truth.x);
        let frame = shifted(&photo, [0, 1].map(|i| pixel[i] - drone_px[i]))?;
        for found in detector.detect(frame.frame())? {
            fused.push(&camera.report(&found, time_s, "camera")?)?;
        }

        for (tracker, errors_m) in [&mut radar_only, &mut fused].into_iter().zip(&mut errors_m) {
            let tracks = tracker.tracks();
            errors_m.extend(tracks.iter().map(|track| (track.estimate.position - truth).norm()));
        }
    }
    for (name, errors_m) in ["radar", "radar and camera"].into_iter().zip(errors_m) {
        let mean_m = errors_m.iter().sum::<f64>() / errors_m.len() as f64;
        println!("{name}: mean error {mean_m:.1} m over {} estimates", errors_m.len());
    }
    Ok(())
}

/// `photo` moved right and down, with its edges drawn out to fill the frame.
fn shifted(photo: &RgbImage, [right, down]: [f64; 2]) -> Result<Picture> {
    let source =
        |at: u32, shift: f64, side: u32| ((f64::from(at) - shift).round() as u32).min(side - 1);
    let frame = RgbImage::from_fn(FRAME_PX[0] as u32, FRAME_PX[1] as u32, |x, y| {
        photo[(source(x, right, photo.width()), source(y, down, photo.height()))]
    });
    Ok(Picture::from_image(frame)?)
}
