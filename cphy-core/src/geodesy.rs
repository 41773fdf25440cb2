use std::f64::consts::{FRAC_PI_2, PI, TAU};

use nalgebra::{Matrix3, Vector3};
use serde::{Deserialize, Serialize};

use crate::{Enu, Error};

const SEMI_MAJOR_M: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;
const SEMI_MINOR_M: f64 = SEMI_MAJOR_M * (1.0 - FLATTENING);
const ECCENTRICITY_SQUARED: f64 = FLATTENING * (2.0 - FLATTENING);

/// Geodetic latitude on WGS84, positive to the north. Serialised in degrees.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Latitude(f64);

/// Longitude on WGS84, positive to the east. Serialised in degrees.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Longitude(f64);

macro_rules! angle {
    ($type:ident, $name:literal, $range:expr, $expected:literal) => {
        impl $type {
            #[doc = concat!("A ", $name, " ", $expected, ".")]
            ///
            /// # Errors
            /// [`Error::OutOfRange`] for any other value.
            pub fn from_degrees(degrees: f64) -> Result<Self, Error> {
                Error::check($name, degrees, $range.contains(&degrees), $expected).map(Self)
            }

            /// The angle in degrees.
            pub fn degrees(self) -> f64 {
                self.0
            }

            /// The angle in radians.
            pub fn radians(self) -> f64 {
                self.0.to_radians()
            }
        }

        #[doc(hidden)]
        impl TryFrom<f64> for $type {
            type Error = Error;

            fn try_from(degrees: f64) -> Result<Self, Error> {
                Self::from_degrees(degrees)
            }
        }
    };
}

angle!(Latitude, "latitude", (-90.0..=90.0), "from -90 to 90 degrees");
angle!(Longitude, "longitude", (-180.0..=360.0), "from -180 to 360 degrees");

/// Height above the WGS84 ellipsoid, which lies up to about 100 m from mean sea level.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct EllipsoidHeight(f64);

impl EllipsoidHeight {
    /// A height in metres.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if it is not finite.
    pub fn from_metres(metres: f64) -> Result<Self, Error> {
        Error::check_finite("height", metres).map(Self)
    }

    /// The height in metres.
    pub fn metres(self) -> f64 {
        self.0
    }
}

/// A place given by latitude, longitude and height on WGS84.
///
/// The types keep the coordinates from being swapped:
///
/// ```compile_fail
/// # use cphy_core::*;
/// # fn place(latitude: Latitude, longitude: Longitude, height: EllipsoidHeight) -> Geodetic {
/// Geodetic { latitude: longitude, longitude: latitude, height }
/// # }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Geodetic {
    /// North of the equator.
    pub latitude: Latitude,
    /// East of the prime meridian.
    pub longitude: Longitude,
    /// Above the ellipsoid.
    pub height: EllipsoidHeight,
}

/// Earth-centred, earth-fixed coordinates in metres: x towards 0° east, z towards the north pole.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Ecef(pub Vector3<f64>);

impl Geodetic {
    /// The same place in earth-centred coordinates.
    pub fn to_ecef(self) -> Ecef {
        let (sin_lat, cos_lat) = self.latitude.radians().sin_cos();
        let (sin_lon, cos_lon) = self.longitude.radians().sin_cos();
        let normal_m = SEMI_MAJOR_M / (1.0 - ECCENTRICITY_SQUARED * sin_lat * sin_lat).sqrt();
        let from_axis_m = (normal_m + self.height.0) * cos_lat;
        Ecef(Vector3::new(
            from_axis_m * cos_lon,
            from_axis_m * sin_lon,
            (normal_m * (1.0 - ECCENTRICITY_SQUARED) + self.height.0) * sin_lat,
        ))
    }
}

impl Ecef {
    /// The same place as latitude, longitude and height, by Bowring's iteration. It is good to a
    /// micrometre from deep underground to beyond geostationary orbit.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if a coordinate is not finite, or within 100 km of the earth's
    /// centre, where latitude stops being unique.
    pub fn to_geodetic(self) -> Result<Geodetic, Error> {
        const MAX_ITERATIONS: usize = 16;
        let [x, y, z] = self.0.into();
        let radius_m = self.0.norm();
        let name = "distance from the earth's centre";
        Error::check(name, radius_m, radius_m >= 1e5, "finite and at least 100 km")?;

        let from_axis_m = x.hypot(y);
        let focal_squared = SEMI_MAJOR_M * SEMI_MAJOR_M * ECCENTRICITY_SQUARED;
        let mut latitude = z.atan2(from_axis_m * (1.0 - ECCENTRICITY_SQUARED));
        for _ in 0..MAX_ITERATIONS {
            let reduced = ((1.0 - FLATTENING) * latitude.sin()).atan2(latitude.cos());
            let next = (z + focal_squared / SEMI_MINOR_M * reduced.sin().powi(3))
                .atan2(from_axis_m - focal_squared / SEMI_MAJOR_M * reduced.cos().powi(3))
                .clamp(-FRAC_PI_2, FRAC_PI_2);
            let settled = (next - latitude).abs() < 1e-15;
            latitude = next;
            if settled {
                break;
            }
        }
        let (sin_lat, cos_lat) = latitude.sin_cos();
        let surface_m = SEMI_MAJOR_M * (1.0 - ECCENTRICITY_SQUARED * sin_lat * sin_lat).sqrt();
        Ok(Geodetic {
            latitude: Latitude(latitude.to_degrees()),
            longitude: Longitude(y.atan2(x).to_degrees()),
            height: EllipsoidHeight(from_axis_m * cos_lat + z * sin_lat - surface_m),
        })
    }
}

/// The east-north-up frame whose plane is tangent to the ellipsoid at an origin.
///
/// The plane is flat, so the ground falls away from it: by 8 cm at 1 km and 8 m at 10 km.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "Geodetic", into = "Geodetic")]
pub struct LocalFrame {
    origin: Geodetic,
    origin_ecef: Vector3<f64>,
    local_from_ecef: Matrix3<f64>,
}

impl LocalFrame {
    /// The frame at `origin`. At a pole, the origin's longitude fixes the axes.
    pub fn new(origin: Geodetic) -> Self {
        let (sin_lat, cos_lat) = origin.latitude.radians().sin_cos();
        let (sin_lon, cos_lon) = origin.longitude.radians().sin_cos();
        let east = Vector3::new(-sin_lon, cos_lon, 0.0);
        let up = Vector3::new(cos_lat * cos_lon, cos_lat * sin_lon, sin_lat);
        Self {
            origin,
            origin_ecef: origin.to_ecef().0,
            local_from_ecef: Matrix3::from_columns(&[east, up.cross(&east), up]).transpose(),
        }
    }

    /// The place at `[0, 0, 0]`.
    pub fn origin(&self) -> Geodetic {
        self.origin
    }

    /// Metres east, north and up from the origin to `place`.
    pub fn to_local(&self, place: Geodetic) -> Enu {
        self.local_from_ecef * (place.to_ecef().0 - self.origin_ecef)
    }

    /// The place at `position`.
    ///
    /// # Errors
    /// Those of [`Ecef::to_geodetic`].
    pub fn to_geodetic(&self, position: Enu) -> Result<Geodetic, Error> {
        Ecef(self.origin_ecef + self.local_from_ecef.tr_mul(&position)).to_geodetic()
    }
}

impl From<Geodetic> for LocalFrame {
    fn from(origin: Geodetic) -> Self {
        Self::new(origin)
    }
}

impl From<LocalFrame> for Geodetic {
    fn from(frame: LocalFrame) -> Self {
        frame.origin
    }
}

/// The same direction as `radians`, in [-π, π].
#[inline]
pub fn wrap_angle(radians: f64) -> f64 {
    if radians.abs() <= PI { radians } else { radians - TAU * (radians / TAU).round() }
}
