use cphy_core::{Detection, Measurement, Report};
use serde::{Deserialize, Serialize};

use crate::Error;

/// A pinhole camera with radial distortion, which turns pixels into directions.
///
/// Directions are along the camera's own axes: bearing runs to the left of the optical axis, and
/// elevation upward. The tracker's sensor holds where the camera stands and which way it faces.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CameraModel {
    /// The focal length in pixels, across and down.
    pub focal_px: [f64; 2],
    /// Where the optical axis meets the frame, from its top left corner. OpenCV counts from the
    /// middle of the first pixel, so add 0.5 to its values.
    pub centre_px: [f64; 2],
    /// k₁ and k₂: a ray at r focal lengths from the axis appears at r (1 + k₁ r² + k₂ r⁴).
    #[serde(default)]
    pub distortion: [f64; 2],
}

impl CameraModel {
    /// An ideal camera with square pixels, from its frame's width and height and the angle between
    /// the left and right edges.
    ///
    /// # Errors
    /// [`Error::Invalid`] for an empty frame, or an angle that is not between 0 and π.
    pub fn from_field_of_view(size_px: [usize; 2], horizontal_rad: f64) -> Result<Self, Error> {
        let is_ahead = horizontal_rad > 0.0 && horizontal_rad < std::f64::consts::PI;
        cphy_core::Error::check("horizontal_rad", horizontal_rad, is_ahead, "between 0 and π")?;
        cphy_core::Error::check_positive("a frame's side", size_px[0].min(size_px[1]) as f64)?;
        let centre_px = size_px.map(|side| side as f64 / 2.0);
        let focal_px = [centre_px[0] / (horizontal_rad / 2.0).tan(); 2];
        Ok(Self { focal_px, centre_px, distortion: [0.0; 2] })
    }

    /// The bearing and elevation of `pixel`, in radians.
    ///
    /// # Errors
    /// [`Error::Invalid`] if a number is out of range, or no ray appears at this pixel.
    pub fn direction(&self, pixel: [f64; 2]) -> Result<[f64; 2], Error> {
        for focal in self.focal_px {
            cphy_core::Error::check_positive("focal_px", focal)?;
        }
        let [right, down] = [0, 1].map(|i| (pixel[i] - self.centre_px[i]) / self.focal_px[i]);
        let seen = cphy_core::Error::check_finite("a pixel's offset", right.hypot(down))?;

        let [k1, k2] = self.distortion;
        let stretch = |r: f64| 1.0 + r * r * (k1 + k2 * r * r);
        let slope = |r: f64| 1.0 + r * r * (3.0 * k1 + 5.0 * k2 * r * r);
        let radius = (0..20).fold(seen, |r, _| r - (r * stretch(r) - seen) / slope(r));
        let is_met = (radius * stretch(radius) - seen).abs() < 1e-9;
        let is_ray = is_met && radius >= 0.0 && slope(radius) > 0.0;
        cphy_core::Error::check("a pixel's offset", seen, is_ray, "within the distortion's reach")?;
        let [left, up] = [right, down].map(|offset| -offset / stretch(radius));
        Ok([left.atan(), up.atan2(left.hypot(1.0))])
    }

    /// The direction of the middle of `detection`, as a tracker takes it from the named `sensor`.
    ///
    /// # Errors
    /// As [`direction`](Self::direction).
    pub fn report(
        &self,
        detection: &Detection,
        time_s: f64,
        sensor: &str,
    ) -> Result<Report, Error> {
        let [bearing_rad, elevation_rad] = self.direction(detection.bounds.centre())?;
        let measurement =
            Measurement::Direction { bearing_rad, elevation_rad: Some(elevation_rad) };
        Ok(Report::new(time_s, sensor, measurement))
    }
}
