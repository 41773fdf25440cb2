//! Places published zones in a local frame.

use std::sync::Arc;

use cphy_core::{
    Geodetic, HeightLimit, HeightReference, Latitude, LocalFrame, Longitude, MapPoint, Outline,
    Restriction, Schedule, Timestamp, Zone, ZoneVolume, wrap_angle,
};
use serde::{Deserialize, Serialize};

use crate::footprint::Footprint;
use crate::zone::Activity;
use crate::{Assumption, Error, LocalZone};

/// Edges are straight in latitude and longitude, as in GeoJSON. In pieces of this many degrees they
/// are straight in the frame too, to about a decimetre.
const PIECE_DEGREES: f64 = 0.02;
/// No edge is cut into more pieces.
const MOST_PIECES: f64 = 256.0;
/// Beyond this distance the tangent plane no longer stands for the ground.
const FARTHEST_M: f64 = 1e6;

/// How the tracks' coordinates and clock are tied to the earth and the calendar. Whatever is `None`
/// is taken to be what warns most, and each [`ZoneEntry`](crate::ZoneEntry) that rests on it says so.
///
/// Heights are values of "up" at the frame's origin. Away from it they follow the earth's curve.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    /// The tracks' frame.
    pub frame: LocalFrame,
    /// The ground, which is taken to be level. Among hills, place each zone with its own.
    pub ground_up_m: Option<f64>,
    /// Mean sea level: minus the origin's altitude.
    pub sea_level_up_m: Option<f64>,
    /// The WGS84 ellipsoid: minus the origin's height above it.
    pub ellipsoid_up_m: Option<f64>,
    /// The instant at which the tracks' clock reads zero.
    pub epoch: Option<Timestamp>,
}

impl Site {
    /// A site of which only the frame is known.
    pub fn new(frame: LocalFrame) -> Self {
        Self { frame, ground_up_m: None, sea_level_up_m: None, ellipsoid_up_m: None, epoch: None }
    }

    /// The volumes of `zones` in the tracks' frame, for a [`ZoneWatch`](crate::ZoneWatch). One whose
    /// outline stays over 1,000 km away is left out.
    ///
    /// # Errors
    /// [`Error::Zone`] for a zone that encloses nothing, and [`Error::Invalid`] for a height of the
    /// site's that is not finite.
    pub fn place(&self, zones: &[Zone]) -> Result<Vec<LocalZone>, Error> {
        for up_m in [self.ground_up_m, self.sea_level_up_m, self.ellipsoid_up_m].iter().flatten() {
            cphy_core::Error::check_finite("a height of the site", *up_m)?;
        }
        let mut placed = Vec::new();
        for zone in zones {
            zone.check().map_err(|fault| Error::Zone { id: zone.id.clone(), fault })?;
            let activity = self.activity(&zone.schedule);
            for volume in &zone.volumes {
                let Some(footprint) = self.footprint(&volume.outline).transpose() else { continue };
                let mut local = LocalZone::new(&zone.id, footprint)?;
                local.heights_m = self.heights_m(volume, &mut local.assumptions);
                local.follows_earth = true;
                local.is_restricted = zone.restriction != Restriction::Unrestricted;
                match &activity {
                    Some(activity) => local.activity = activity.clone(),
                    None => local.assumptions.push(Assumption::UnknownTime),
                }
                placed.push(local);
            }
        }
        Ok(placed)
    }

    fn activity(&self, schedule: &Schedule) -> Option<Activity> {
        if schedule.periods.iter().all(|period| *period == Default::default()) {
            return Some(Activity::ALWAYS);
        }
        Some(Activity::Scheduled { schedule: Arc::new(schedule.clone()), epoch: self.epoch? })
    }

    fn heights_m(&self, volume: &ZoneVolume, assumptions: &mut Vec<Assumption>) -> [f64; 2] {
        let mut up_m = |limit: HeightLimit| {
            let (zero_m, assumption) = match limit.reference {
                HeightReference::Ground => (self.ground_up_m, Assumption::UnknownGround),
                HeightReference::MeanSeaLevel => (self.sea_level_up_m, Assumption::UnknownSeaLevel),
                HeightReference::Ellipsoid => (self.ellipsoid_up_m, Assumption::UnknownEllipsoid),
            };
            if zero_m.is_none() && !assumptions.contains(&assumption) {
                assumptions.push(assumption);
            }
            Some(zero_m? + limit.height_m)
        };
        // A drone that seems to be under the ground is still in a zone that starts there.
        let is_aloft = |limit: &HeightLimit| {
            limit.reference != HeightReference::Ground || limit.height_m > 0.0
        };
        let floor_m =
            volume.lower.filter(is_aloft).and_then(&mut up_m).unwrap_or(f64::NEG_INFINITY);
        let ceiling_m = volume.upper.and_then(up_m).unwrap_or(f64::INFINITY);
        // Limits with different references cross if the zone's ground is not the site's.
        [floor_m.min(ceiling_m), floor_m.max(ceiling_m)]
    }

    fn footprint(&self, outline: &Outline) -> Result<Option<Footprint>, cphy_core::Error> {
        let distance_m = |point: &[f64; 2]| point[0].hypot(point[1]);
        match outline {
            Outline::Circle { centre, radius_m } => {
                let centre = self.project(*centre);
                let is_near = distance_m(&centre) - radius_m <= FARTHEST_M;
                is_near.then(|| Footprint::circle(centre, *radius_m)).transpose()
            }
            Outline::Polygon { exterior, holes } => {
                let rings = [exterior].into_iter().chain(holes).map(|ring| self.ring(ring));
                let rings = rings.collect::<Result<Vec<_>, _>>()?;
                let is_near = rings[0].iter().any(|point| distance_m(point) <= FARTHEST_M);
                is_near.then(|| Footprint::polygon(rings.iter().map(Vec::as_slice))).transpose()
            }
        }
    }

    fn ring(&self, corners: &[MapPoint]) -> Result<Vec<[f64; 2]>, cphy_core::Error> {
        let mut points = Vec::with_capacity(corners.len());
        for (from, to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            let north = to.latitude.degrees() - from.latitude.degrees();
            let east = wrap_angle(to.longitude.radians() - from.longitude.radians()).to_degrees();
            points.push(self.project(*from));
            let squared = north * north + east * east;
            if squared <= PIECE_DEGREES * PIECE_DEGREES {
                continue;
            }
            let pieces = (squared.sqrt() / PIECE_DEGREES).ceil().min(MOST_PIECES);
            for share in (1..pieces as u32).map(|piece| f64::from(piece) / pieces) {
                let longitude = (from.longitude.degrees() + share * east).rem_euclid(360.0);
                points.push(self.project(MapPoint {
                    latitude: Latitude::from_degrees(from.latitude.degrees() + share * north)?,
                    longitude: Longitude::from_degrees(longitude)?,
                }));
            }
        }
        Ok(points)
    }

    /// East and north. A far place keeps its distance, or the earth's other side would fold back.
    fn project(&self, MapPoint { latitude, longitude }: MapPoint) -> [f64; 2] {
        let height = self.frame.origin().height;
        let local = self.frame.to_local(Geodetic { latitude, longitude, height });
        if local.norm_squared() <= FARTHEST_M * FARTHEST_M {
            return local.xy().into();
        }
        let (sin, cos) = local.y.atan2(local.x).sin_cos();
        [cos * local.norm(), sin * local.norm()]
    }
}
