use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use cphy_core::Measurement;
use cphy_vision::{CameraModel, PixelBox};

#[test]
fn the_left_edge_lies_at_half_the_field_of_view() {
    let camera = CameraModel::from_field_of_view([640, 512], FRAC_PI_2).unwrap();
    let found = crate::detection("drone", 0.9, PixelBox::around([0.0, 256.0], [20.0; 2]));
    let Measurement::Direction { bearing_rad, elevation_rad } =
        camera.report(&found, 1.0, "camera").unwrap().measurement
    else {
        panic!("a camera measures a direction");
    };
    assert!((bearing_rad - FRAC_PI_4).abs() < 1e-12 && elevation_rad == Some(0.0));
}

#[test]
fn a_projected_point_comes_back_as_its_direction() {
    let camera = CameraModel {
        focal_px: [900.0, 880.0],
        centre_px: [650.0, 350.0],
        distortion: [-0.2, 0.01],
    };
    // A point 100 m ahead, 40 m to the right and 25 m up.
    let square: f64 = 0.4 * 0.4 + 0.25 * 0.25;
    let stretch = 1.0 - 0.2 * square + 0.01 * square * square;
    let pixel = [650.0 + 900.0 * 0.4 * stretch, 350.0 - 880.0 * 0.25 * stretch];
    let [bearing, elevation] = camera.direction(pixel).unwrap();
    assert!((bearing - f64::atan2(-40.0, 100.0)).abs() < 1e-9);
    assert!((elevation - f64::atan2(25.0, f64::hypot(100.0, 40.0))).abs() < 1e-9);

    let barrel = CameraModel { distortion: [-0.2, 0.0], ..camera };
    assert!(barrel.direction([5000.0, 0.0]).is_err() && camera.direction([f64::NAN, 0.0]).is_err());
}
