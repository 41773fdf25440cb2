use cphy_core::{Enu, Sample};
use nalgebra::Rotation3;
use serde::{Deserialize, Serialize};

use crate::linalg::times_transposed;
use crate::{Error, Matrix, Vector};

/// Where a sensor stands and which way it faces. With all angles zero its axes are east
/// (forward), north (left) and up, so that bearings run anticlockwise from east.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pose {
    /// Metres east, north and up.
    pub position: Enu,
    /// The direction of the forward axis, anticlockwise from east. It is not a compass heading.
    pub yaw_rad: f64,
    /// The forward axis's rise above the horizon.
    pub pitch_rad: f64,
    /// The turn about the forward axis; positive lifts the left side.
    pub roll_rad: f64,
}

impl Pose {
    /// A level sensor at `position` that faces east.
    pub fn at(position: impl Into<Enu>) -> Self {
        Self { position: position.into(), ..Self::default() }
    }
}

/// A checked [`Pose`], ready to turn positions into angles and back.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Mount {
    pub(crate) position: Enu,
    /// The columns are the sensor's axes.
    axes: Matrix<3>,
}

impl Mount {
    /// Angles have no derivative on the sensor's own vertical, so distances are kept above this.
    pub(crate) const NEAREST_M: f64 = 1e-3;

    pub(crate) fn new(pose: Pose) -> Result<Self, Error> {
        Sample::new(0.0, pose.position).check_after(None)?;
        for angle in [pose.yaw_rad, pose.pitch_rad, pose.roll_rad] {
            cphy_core::Error::check_finite("an angle of a pose", angle)?;
        }
        let axes = Rotation3::from_euler_angles(pose.roll_rad, -pose.pitch_rad, pose.yaw_rad);
        Ok(Self { position: pose.position, axes: axes.into_inner() })
    }

    /// The elevation, bearing and range of `position`, and their Jacobian.
    #[inline]
    pub(crate) fn spherical(&self, position: &Enu) -> (Vector<3>, Matrix<3>) {
        let [[x, y, z]] = self.axes.tr_mul(&(position - self.position)).data.0;
        let (ground, range) = ((x * x + y * y).sqrt(), (x * x + y * y + z * z).sqrt());
        let measured = Vector::from([z.atan2(ground), y.atan2(x), range]);
        let per_ground = ground.max(Self::NEAREST_M).recip();
        let per_range = range.max(Self::NEAREST_M).recip();
        let (cos_bearing, sin_bearing) = (x * per_ground, y * per_ground);
        let (cos_rise, sin_rise) = (ground * per_range, z * per_range);
        let slope = -sin_rise * per_range;
        let jacobian = Matrix::<3>::from([
            [slope * cos_bearing, -sin_bearing * per_ground, x * per_range],
            [slope * sin_bearing, cos_bearing * per_ground, y * per_range],
            [cos_rise * per_range, 0.0, sin_rise],
        ]);
        (measured, times_transposed(&jacobian, &self.axes))
    }

    /// As columns, the unit vectors towards greater elevation, bearing and range, and with them
    /// the cosine of the elevation.
    #[inline]
    pub(crate) fn sight(&self, elevation_rad: f64, bearing_rad: f64) -> (Matrix<3>, f64) {
        let (sin_rise, cos_rise) = elevation_rad.sin_cos();
        let (sin_bearing, cos_bearing) = bearing_rad.sin_cos();
        let transposed = Matrix::<3>::from([
            [-sin_rise * cos_bearing, -sin_bearing, cos_rise * cos_bearing],
            [-sin_rise * sin_bearing, cos_bearing, cos_rise * sin_bearing],
            [cos_rise, 0.0, sin_rise],
        ]);
        (times_transposed(&self.axes, &transposed), cos_rise)
    }
}
