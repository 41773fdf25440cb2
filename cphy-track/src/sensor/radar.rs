use cphy_core::Enu;
use serde::{Deserialize, Serialize};

use super::pose::Mount;
use crate::error::variances;
use crate::linalg::{congruence, corner};
use crate::{Error, Gaussian, Matrix, Pose, SensorModel, Vector};

/// The standard deviations of a radar's errors. The default is the radar of Perrusquía et al.
/// (2024): √0.5° in elevation, 0.6° in bearing and 3.14 m in range.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RadarNoise {
    /// Of the elevation.
    pub elevation_rad: f64,
    /// Of the bearing.
    pub bearing_rad: f64,
    /// Of the range.
    pub range_m: f64,
}

impl Default for RadarNoise {
    #[expect(clippy::approx_constant, reason = "3.14 m is a distance")]
    fn default() -> Self {
        Self {
            elevation_rad: 0.5_f64.sqrt().to_radians(),
            bearing_rad: 0.6_f64.to_radians(),
            range_m: 3.14,
        }
    }
}

/// A radar. With `d` the target's offset along the axes of the radar's [`Pose`], it measures
/// `[elevation, bearing, range] = [asin(d_z / |d|), atan2(d_y, d_x), |d|]` in radians and metres.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Radar {
    pub(crate) mount: Mount,
    noise: Matrix<3>,
}

impl Radar {
    /// A radar at `pose`.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the pose is not finite or a deviation is not above zero.
    pub fn new(pose: Pose, noise: RadarNoise) -> Result<Self, Error> {
        let noise = variances([noise.elevation_rad, noise.bearing_rad, noise.range_m])?;
        Ok(Self { mount: Mount::new(pose)?, noise })
    }

    /// The same radar, also measuring range rate with this standard deviation.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless the deviation is above zero.
    pub fn with_range_rate(self, deviation_m_s: f64) -> Result<WithRangeRate<Self>, Error> {
        let rate = RangeRate { origin: self.mount.position, noise: variances([deviation_m_s])? };
        Ok(WithRangeRate { sensor: self, rate })
    }

    /// The position that one measurement points to, with its covariance.
    ///
    /// The covariance keeps the products of errors that a linearisation drops. It therefore holds
    /// overhead, at the radar itself, and far away, where the error is a curved sheet.
    #[inline]
    pub fn locate(&self, measurement: &Vector<3>) -> Gaussian<3> {
        let [[elevation, bearing, range]] = measurement.data.0;
        let [[of_elevation, of_bearing, of_range]] = self.noise.diagonal().data.0;
        let (sight, cos_rise) = self.mount.sight(elevation, bearing);
        let lever = range * range + of_range;
        let upward = lever * of_elevation;
        let sideways = lever * of_bearing * (cos_rise * cos_rise + of_elevation);
        let sag = 0.75 * (upward + sideways).powi(2) / lever;
        let variances = Matrix::from_diagonal(&[upward, sideways, of_range + sag].into());
        Gaussian {
            mean: self.mount.position + range * sight.column(2),
            covariance: congruence(&sight, &variances),
        }
    }
}

impl SensorModel<3, 3> for Radar {
    const ANGLES: [bool; 3] = [true, true, false];

    #[inline]
    fn measure(&self, position: &Vector<3>) -> Vector<3> {
        self.mount.spherical(position).0
    }

    #[inline]
    fn noise(&self) -> Matrix<3> {
        self.noise
    }

    #[inline]
    fn linearise(&self, position: &Vector<3>) -> (Vector<3>, Matrix<3>) {
        self.mount.spherical(position)
    }
}

/// How fast the distance from `origin` grows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct RangeRate {
    origin: Enu,
    noise: Matrix<1>,
}

impl SensorModel<6, 1> for RangeRate {
    fn measure(&self, state: &Vector<6>) -> Vector<1> {
        self.linearise(state).0
    }

    fn noise(&self) -> Matrix<1> {
        self.noise
    }

    #[inline]
    fn linearise(&self, state: &Vector<6>) -> (Vector<1>, Matrix<1, 6>) {
        let (offset, velocity) = (state.xyz() - self.origin, state.fixed_rows::<3>(3));
        let per_range = offset.norm().max(Mount::NEAREST_M).recip();
        let sight = offset * per_range;
        let rate = sight.dot(&velocity);
        let swing = (velocity - sight * rate) * per_range;
        ([rate].into(), [swing.x, swing.y, swing.z, sight.x, sight.y, sight.z].into())
    }
}

/// A sensor's three measurements followed by the range rate `d·v / |d|` in m/s, which is positive
/// for a target that recedes. [`Radar::with_range_rate`] makes one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WithRangeRate<Sensor> {
    pub(crate) sensor: Sensor,
    pub(crate) rate: RangeRate,
}

impl<Sensor: SensorModel<3, 3>> SensorModel<6, 4> for WithRangeRate<Sensor> {
    const ANGLES: [bool; 4] = [Sensor::ANGLES[0], Sensor::ANGLES[1], Sensor::ANGLES[2], false];

    fn measure(&self, state: &Vector<6>) -> Vector<4> {
        self.sensor.measure(&state.xyz()).push(self.rate.measure(state)[0])
    }

    #[inline]
    fn noise(&self) -> Matrix<4> {
        let mut noise: Matrix<4> = corner(&self.sensor.noise());
        noise[(3, 3)] = self.rate.noise[0];
        noise
    }

    #[inline]
    fn linearise(&self, state: &Vector<6>) -> (Vector<4>, Matrix<4, 6>) {
        let (measured, of_position) = self.sensor.linearise(&state.xyz());
        let (rate, of_rate) = self.rate.linearise(state);
        let mut jacobian: Matrix<4, 6> = corner(&of_position);
        jacobian.set_row(3, &of_rate);
        (measured.push(rate[0]), jacobian)
    }
}
