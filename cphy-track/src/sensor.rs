//! What a sensor measures of a state.

mod direction;
mod pose;
mod radar;

use cphy_core::wrap_angle;
pub use direction::{Camera, DirectionFinder};
pub(crate) use pose::Mount;
pub use pose::Pose;
pub(crate) use radar::RangeRate;
pub use radar::{Radar, RadarNoise, WithRangeRate};

use crate::error::variances;
use crate::linalg::{check_covariance, numeric_jacobian};
use crate::{Error, Matrix, Vector};

/// A sensor that makes `M` numbers from the first `K` states: `z = h(x) + v`, where `v` has the
/// covariance `R`. One that reads only position (`K = 3`) thus suits every motion model.
///
/// A model needs only [`measure`](Self::measure) and [`noise`](Self::noise).
pub trait SensorModel<const K: usize, const M: usize> {
    /// Which measurements are angles in radians. Filters wrap their differences.
    const ANGLES: [bool; M] = [false; M];
    /// Whether the measurement is simply the first `M` states, which saves the filter some work.
    const DIRECT: bool = false;

    /// The measurement without noise, `h(x)`.
    fn measure(&self, state: &Vector<K>) -> Vector<M>;

    /// The covariance `R` of the noise.
    fn noise(&self) -> Matrix<M>;

    /// `h(x)` and its Jacobian `H`; by central differences unless overridden.
    fn linearise(&self, state: &Vector<K>) -> (Vector<M>, Matrix<M, K>) {
        let change = |a: &_, b: &_| residual(Self::ANGLES, &self.measure(a), &self.measure(b));
        (self.measure(state), numeric_jacobian(state, change))
    }
}

/// `a - b`, the short way round for `angles`.
#[inline(always)]
pub(crate) fn residual<const M: usize>(
    angles: [bool; M],
    a: &Vector<M>,
    b: &Vector<M>,
) -> Vector<M> {
    let mut difference = a - b;
    for (value, angle) in difference.data.0[0].iter_mut().zip(angles) {
        if angle {
            *value = wrap_angle(*value);
        }
    }
    difference
}

/// A sensor that measures east, north and up in metres, such as a satellite receiver.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PositionSensor {
    pub(crate) noise: Matrix<3>,
}

impl PositionSensor {
    /// A sensor with independent errors of these standard deviations.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless they are above zero.
    pub fn new(deviations_m: [f64; 3]) -> Result<Self, Error> {
        Ok(Self { noise: variances(deviations_m)? })
    }

    /// A sensor whose errors have this covariance, in m².
    ///
    /// # Errors
    /// [`Error::NotCovariance`].
    pub fn with_covariance(noise: Matrix<3>) -> Result<Self, Error> {
        check_covariance(&noise, "sensor noise")?;
        Ok(Self { noise })
    }
}

impl SensorModel<3, 3> for PositionSensor {
    const DIRECT: bool = true;

    #[inline]
    fn measure(&self, position: &Vector<3>) -> Vector<3> {
        *position
    }

    #[inline]
    fn noise(&self) -> Matrix<3> {
        self.noise
    }

    #[inline]
    fn linearise(&self, position: &Vector<3>) -> (Vector<3>, Matrix<3>) {
        (*position, Matrix::identity())
    }
}
