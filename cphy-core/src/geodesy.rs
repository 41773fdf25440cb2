use std::f64::consts::{PI, TAU};

use nalgebra::Vector3;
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
            #[inline]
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
    #[inline]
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
        let (from_axis_m, z_m) = in_meridian(self.latitude.radians().sin_cos(), self.height.0);
        let (sin_lon, cos_lon) = self.longitude.radians().sin_cos();
        Ecef(Vector3::new(from_axis_m * cos_lon, from_axis_m * sin_lon, z_m))
    }
}

/// Metres from the earth's axis and from the equator's plane, at a latitude with this sine and
/// cosine.
#[inline]
fn in_meridian((sin, cos): (f64, f64), height_m: f64) -> (f64, f64) {
    let normal_m = SEMI_MAJOR_M / (1.0 - ECCENTRICITY_SQUARED * sin * sin).sqrt();
    ((normal_m + height_m) * cos, (normal_m * (1.0 - ECCENTRICITY_SQUARED) + height_m) * sin)
}

/// The inverse of [`in_meridian`], by Bowring's iteration on sines and cosines alone.
#[inline]
fn from_meridian(from_axis_m: f64, z_m: f64) -> Result<((f64, f64), f64), Error> {
    const FOCAL_SQUARED: f64 = SEMI_MAJOR_M * SEMI_MAJOR_M * ECCENTRICITY_SQUARED;
    let radius_m = (from_axis_m * from_axis_m + z_m * z_m).sqrt();
    let name = "distance from the earth's centre";
    Error::check(name, radius_m, (1e5..1e150).contains(&radius_m), "finite and at least 100 km")?;
    // The iteration is slow only near the centre.
    let rounds = if radius_m > 3.4e6 { 2 } else { 16 };

    let unit = |sin: f64, cos: f64| {
        let scale = (sin * sin + cos * cos).sqrt().recip();
        (sin * scale, cos * scale)
    };
    let (mut north, mut outward) = (z_m, from_axis_m * (1.0 - ECCENTRICITY_SQUARED));
    for _ in 0..rounds {
        let (sin, cos) = unit((1.0 - FLATTENING) * north, outward);
        north = z_m + FOCAL_SQUARED / SEMI_MINOR_M * sin.powi(3);
        outward = (from_axis_m - FOCAL_SQUARED / SEMI_MAJOR_M * cos.powi(3)).max(0.0);
    }
    let (sin, cos) = unit(north, outward);
    let surface_m = SEMI_MAJOR_M * (1.0 - ECCENTRICITY_SQUARED * sin * sin).sqrt();
    Ok(((sin, cos), from_axis_m * cos + z_m * sin - surface_m))
}

/// Below this many radians, or 190 km, the two series that follow are exact to rounding.
const SMALL_RAD: f64 = 0.03;

#[inline]
fn sin_cos(radians: f64) -> (f64, f64) {
    if radians.abs() >= SMALL_RAD {
        return radians.sin_cos();
    }
    let square = radians * radians;
    let sin = series(square, [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0]);
    (radians * sin, series(square, [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0]))
}

#[inline]
fn atan2(y: f64, x: f64) -> f64 {
    if y.abs() >= SMALL_RAD * x {
        return y.atan2(x);
    }
    let tangent = y / x;
    tangent * series(tangent * tangent, [1.0, -1.0 / 3.0, 0.2, -1.0 / 7.0, 1.0 / 9.0])
}

#[inline]
fn series<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    coefficients.into_iter().rev().reduce(|sum, coefficient| sum * x + coefficient).unwrap_or(0.0)
}

impl Ecef {
    /// The same place as latitude, longitude and height, by Bowring's iteration. It is good to a
    /// micrometre from deep underground to beyond geostationary orbit.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if a coordinate is not finite, or within 100 km of the earth's
    /// centre, where latitude stops being unique.
    pub fn to_geodetic(self) -> Result<Geodetic, Error> {
        let [x, y, z] = self.0.into();
        let ((sin_lat, cos_lat), height_m) = from_meridian((x * x + y * y).sqrt(), z)?;
        Ok(Geodetic {
            latitude: Latitude(sin_lat.atan2(cos_lat).to_degrees()),
            longitude: Longitude(y.atan2(x).to_degrees()),
            height: EllipsoidHeight(height_m),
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
    sin_lat: f64,
    cos_lat: f64,
    /// The origin's metres from the earth's axis, and from the equator's plane.
    from_axis_m: f64,
    z_m: f64,
}

// Both conversions work with angles from the origin's, which are small and so cheap.
impl LocalFrame {
    /// The frame at `origin`. At a pole, the origin's longitude fixes the axes.
    pub fn new(origin: Geodetic) -> Self {
        let (sin_lat, cos_lat) = origin.latitude.radians().sin_cos();
        let (from_axis_m, z_m) = in_meridian((sin_lat, cos_lat), origin.height.0);
        Self { origin, sin_lat, cos_lat, from_axis_m, z_m }
    }

    /// The place at `[0, 0, 0]`.
    pub fn origin(&self) -> Geodetic {
        self.origin
    }

    /// Metres east, north and up from the origin to `place`.
    #[inline]
    pub fn to_local(&self, place: Geodetic) -> Enu {
        let Self { origin, sin_lat, cos_lat, .. } = *self;
        let (sin, cos) = sin_cos((place.latitude.0 - origin.latitude.0).to_radians());
        let latitude = (sin_lat * cos + cos_lat * sin, cos_lat * cos - sin_lat * sin);
        let (from_axis_m, z_m) = in_meridian(latitude, place.height.0);
        let (sin, cos) = sin_cos((place.longitude.0 - origin.longitude.0).to_radians());
        let (outward_m, z_m) = (from_axis_m * cos - self.from_axis_m, z_m - self.z_m);
        let north_m = cos_lat * z_m - sin_lat * outward_m;
        Enu::new(from_axis_m * sin, north_m, cos_lat * outward_m + sin_lat * z_m)
    }

    /// The place at `position`, with a longitude from -180 to 180 degrees.
    ///
    /// # Errors
    /// Those of [`Ecef::to_geodetic`].
    #[inline]
    pub fn to_geodetic(&self, position: Enu) -> Result<Geodetic, Error> {
        let Self { origin, sin_lat, cos_lat, .. } = *self;
        let [east_m, north_m, up_m] = position.into();
        let outward_m = self.from_axis_m + (cos_lat * up_m - sin_lat * north_m);
        let z_m = self.z_m + (sin_lat * up_m + cos_lat * north_m);
        let from_axis_m = (outward_m * outward_m + east_m * east_m).sqrt();
        let ((sin, cos), height_m) = from_meridian(from_axis_m, z_m)?;
        let northward = atan2(sin * cos_lat - cos * sin_lat, cos * cos_lat + sin * sin_lat);
        let longitude = origin.longitude.0 + atan2(east_m, outward_m).to_degrees();
        let turn = if longitude.abs() > 180.0 { 360_f64.copysign(longitude) } else { 0.0 };
        Ok(Geodetic {
            latitude: Latitude((origin.latitude.0 + northward.to_degrees()).clamp(-90.0, 90.0)),
            longitude: Longitude(longitude - turn),
            height: EllipsoidHeight(height_m),
        })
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
