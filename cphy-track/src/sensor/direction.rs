use super::Mount;
use crate::error::variances;
use crate::linalg::corner;
use crate::{Error, Matrix, Pose, SensorModel, Vector};

/// A camera, or any sensor that gives a line of sight. It measures `[elevation, bearing]` in
/// radians, as a [`Radar`](crate::Radar) does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Camera {
    pub(crate) mount: Mount,
    noise: Matrix<2>,
}

impl Camera {
    /// A camera at `pose` with this standard deviation of each angle.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the pose is not finite or the deviation is not above zero.
    pub fn new(pose: Pose, deviation_rad: f64) -> Result<Self, Error> {
        Ok(Self { mount: Mount::new(pose)?, noise: variances([deviation_rad; 2])? })
    }
}

impl SensorModel<3, 2> for Camera {
    const ANGLES: [bool; 2] = [true; 2];

    fn measure(&self, position: &Vector<3>) -> Vector<2> {
        self.linearise(position).0
    }

    fn noise(&self) -> Matrix<2> {
        self.noise
    }

    #[inline]
    fn linearise(&self, position: &Vector<3>) -> (Vector<2>, Matrix<2, 3>) {
        let (measured, jacobian) = self.mount.spherical(position);
        (measured.xy(), corner(&jacobian))
    }
}

/// A direction finder. It measures only the bearing, in radians, as a [`Radar`](crate::Radar) does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DirectionFinder {
    pub(crate) mount: Mount,
    noise: Matrix<1>,
}

impl DirectionFinder {
    /// A direction finder at `pose` with this standard deviation.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the pose is not finite or the deviation is not above zero.
    pub fn new(pose: Pose, deviation_rad: f64) -> Result<Self, Error> {
        Ok(Self { mount: Mount::new(pose)?, noise: variances([deviation_rad])? })
    }
}

impl SensorModel<3, 1> for DirectionFinder {
    const ANGLES: [bool; 1] = [true];

    fn measure(&self, position: &Vector<3>) -> Vector<1> {
        self.linearise(position).0
    }

    fn noise(&self) -> Matrix<1> {
        self.noise
    }

    #[inline]
    fn linearise(&self, position: &Vector<3>) -> (Vector<1>, Matrix<1, 3>) {
        let (measured, jacobian) = self.mount.spherical(position);
        ([measured.y].into(), jacobian.row(1).into())
    }
}
