//! Zones and separation, with the `geo` crate as a peer.

use std::path::PathBuf;

use cphy::conflict::grid::{GridSettings, Traffic, TrafficBatch};
use cphy::conflict::{
    LocalZone, MotionSettings, SeparationAlerts, SeparationWatch, Site, WatchedTrack, ZoneSettings,
    ZoneWatch,
};
use cphy::nalgebra::{Matrix6, Vector6};
use cphy::{Estimate, LocalFrame};
use cphy_bench_harness::{Result, Timed, time};
use geo::{BoundingRect, Intersects, Line, MultiPoint, Polygon, Rect};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use serde::Deserialize;

type Ring = Vec<[f64; 2]>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Each drone's expected number of zones entered, if it flies straight on.
    Entries {
        rings: Vec<Ring>,
        drones: Vec<Drone>,
    },
    /// The same with `geo`, which is given each drone's futures.
    GeoEntries {
        rings: Vec<Ring>,
        futures: Vec<Vec<[[f64; 2]; 2]>>,
    },
    Place {
        zones: PathBuf,
        origin: LocalFrame,
    },
    Separation {
        drones: Vec<Drone>,
    },
    GridTraffic {
        drones: usize,
        samples: usize,
    },
}

/// Position, velocity, and their standard deviations.
#[derive(Deserialize)]
pub struct Drone([f64; 3], [f64; 3], [f64; 6]);

impl Work {
    pub fn time(self) -> Result<Timed> {
        match self {
            Self::Entries { rings, drones } => {
                let zones = rings
                    .iter()
                    .enumerate()
                    .map(|(id, ring)| LocalZone::polygon(&id.to_string(), &[ring]));
                let motion = MotionSettings { manoeuvres_per_minute: 0.0, ..Default::default() };
                let settings = ZoneSettings { motion, ..Default::default() };
                let watch = ZoneWatch::new(zones.collect::<Result<Vec<_>, _>>()?, settings)?;
                let tracks =
                    Vec::from_iter(drones.iter().map(|drone| WatchedTrack::new(drone.estimate())));
                let entered =
                    |track| Ok(watch.entries(track)?.iter().map(|entry| entry.probability).sum());
                time(|| tracks.iter().map(entered).collect::<Result<Vec<f64>>>()).reply(|sums| sums)
            }
            Self::GeoEntries { rings, futures } => {
                let zones = rings.into_iter().filter_map(|ring| {
                    let polygon = Polygon::new(ring.into(), Vec::new());
                    Some(GeomWithData::new(
                        Rectangle::from_aabb(envelope(polygon.bounding_rect()?)),
                        polygon,
                    ))
                });
                let index = RTree::bulk_load(zones.collect());
                time(|| Vec::from_iter(futures.iter().map(|lines| geo_entries(&index, lines))))
                    .reply(Ok)
            }
            Self::Place { zones, origin } => {
                let zones = cphy::io::read_zones(zones)?.zones;
                time(|| ZoneWatch::new(Site::new(origin).place(&zones)?, ZoneSettings::default()))
                    .reply(|watch| {
                        Ok(Vec::from_iter(watch?.zones().iter().map(|zone| zone.rings()[0][0])))
                    })
            }
            Self::Separation { drones } => {
                let watch = SeparationWatch::new(Default::default())?;
                let estimates = Vec::from_iter(drones.iter().map(Drone::estimate));
                time(|| watch.update(0.0, (0..).zip(&estimates), &mut SeparationAlerts::default()))
                    .reply(|found| Ok(found?.iter().map(|pair| pair.probability).sum::<f64>()))
            }
            Self::GridTraffic { drones, samples } => time(|| {
                TrafficBatch::simulate(
                    &GridSettings::default(),
                    Traffic::Structured,
                    drones,
                    samples,
                    0,
                )
            })
            .reply(|batch| Ok(batch?.conflict_rate())),
        }
    }
}

impl Drone {
    fn estimate(&self) -> Estimate {
        let covariance = Matrix6::from_diagonal(&Vector6::from(self.2).map(|sigma| sigma * sigma));
        Estimate { time_s: 0.0, position: self.0.into(), velocity: self.1.into(), covariance }
    }
}

fn geo_entries(
    index: &RTree<GeomWithData<Rectangle<[f64; 2]>, Polygon>>,
    lines: &[[[f64; 2]; 2]],
) -> f64 {
    let reach = MultiPoint::from_iter(lines.as_flattened().iter().copied()).bounding_rect();
    let near =
        reach.into_iter().flat_map(|reach| index.locate_in_envelope_intersecting(envelope(reach)));
    let entering = near.map(|zone| {
        let bounds = Rect::new(zone.geom().lower(), zone.geom().upper());
        let lines = lines.iter().map(|&[from, to]| Line::new(from, to));
        lines
            .filter(|line| line.bounding_rect().intersects(&bounds) && zone.data.intersects(line))
            .count()
    });
    entering.sum::<usize>() as f64 / lines.len() as f64
}

fn envelope(bounds: Rect) -> AABB<[f64; 2]> {
    AABB::from_corners(bounds.min().into(), bounds.max().into())
}
