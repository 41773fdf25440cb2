//! Conversions to and from a local frame, in cphy and in `map_3d`.

use std::hint::black_box;

use cphy_bench_harness::{Result, Timed, time};
use cphy_core::{EllipsoidHeight, Error, Geodetic, Latitude, LocalFrame, Longitude};
use map_3d::{Ellipsoid, ecef2geodetic, geodetic2ecef, matmul3, transpose3};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Job {
    library: Library,
    to_local: bool,
    /// Degrees, degrees and metres.
    origin: [f64; 3],
    points: Vec<[f64; 3]>,
}

#[derive(Deserialize)]
enum Library {
    #[serde(rename = "cphy")]
    Cphy,
    #[serde(rename = "map_3d")]
    Map3d,
}

fn place([latitude, longitude, height]: [f64; 3]) -> Result<Geodetic, Error> {
    Ok(Geodetic {
        latitude: Latitude::from_degrees(latitude)?,
        longitude: Longitude::from_degrees(longitude)?,
        height: EllipsoidHeight::from_metres(height)?,
    })
}

fn ecef([latitude, longitude, height]: [f64; 3]) -> [f64; 3] {
    geodetic2ecef(latitude.to_radians(), longitude.to_radians(), height, Ellipsoid::WGS84).into()
}

impl Job {
    /// The answer is the first thousand results.
    pub fn time(&self) -> Result<Timed> {
        let frame = LocalFrame::new(place(self.origin)?);
        // The peer's own local conversions work out the origin and its axes for every point.
        let (sin_lat, cos_lat) = self.origin[0].to_radians().sin_cos();
        let (sin_lon, cos_lon) = self.origin[1].to_radians().sin_cos();
        #[rustfmt::skip]
        let axes = [
            -sin_lon, cos_lon, 0.0,
            -sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat,
            cos_lat * cos_lon, cos_lat * sin_lon, sin_lat,
        ];
        let ([x0, y0, z0], inverse) = (ecef(self.origin), transpose3(axes));
        match (&self.library, self.to_local) {
            (Library::Cphy, true) => {
                self.time_each(|point| frame.to_local(place(point).expect("a real place")).into())
            }
            (Library::Cphy, false) => self.time_each(|point| {
                let place = frame.to_geodetic(point.into()).expect("a real place");
                [place.latitude.degrees(), place.longitude.degrees(), place.height.metres()]
            }),
            (Library::Map3d, true) => self.time_each(|point| {
                let [x, y, z] = ecef(point);
                matmul3(axes, [x - x0, y - y0, z - z0])
            }),
            (Library::Map3d, false) => self.time_each(|point| {
                let [x, y, z] = matmul3(inverse, point);
                let (north, east, height) = ecef2geodetic(x + x0, y + y0, z + z0, Ellipsoid::WGS84);
                [north.to_degrees(), east.to_degrees(), height]
            }),
        }
    }

    fn time_each(&self, convert: impl Fn([f64; 3]) -> [f64; 3]) -> Result<Timed> {
        time(|| black_box(&self.points).iter().map(|&point| convert(point)).collect::<Vec<_>>())
            .reply(|all| Ok(all.into_iter().take(1000).collect::<Vec<_>>()))
    }
}
