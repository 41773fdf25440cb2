//! Geo-zones.

mod schedule;

pub use schedule::{ActivePeriod, DailyPeriod, Schedule};
use serde::{Deserialize, Serialize};

use crate::{Error, Latitude, Longitude};

/// A piece of airspace with a rule for drones. Deserialising one [checks](Self::check) it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Zone {
    /// What its publisher calls it.
    pub id: String,
    /// Its name for people.
    pub name: Option<String>,
    /// The rule.
    pub restriction: Restriction,
    /// The zone is the union of these. There is at least one.
    pub volumes: Vec<ZoneVolume>,
    /// When the rule applies.
    pub schedule: Schedule,
}

#[derive(Deserialize)]
struct Unchecked {
    id: String,
    name: Option<String>,
    restriction: Restriction,
    volumes: Vec<ZoneVolume>,
    #[serde(default)]
    schedule: Schedule,
}

impl TryFrom<Unchecked> for Zone {
    type Error = Error;

    fn try_from(
        Unchecked { id, name, restriction, volumes, schedule }: Unchecked,
    ) -> Result<Self, Error> {
        let zone = Self { id, name, restriction, volumes, schedule };
        zone.check().map(|()| zone)
    }
}

impl Zone {
    /// Checks that the zone encloses some space.
    ///
    /// # Errors
    /// [`Error::Empty`] without a volume. [`Error::OutOfRange`] for a ring of fewer than three
    /// corners, a radius that is not above zero, a ceiling below its floor, or a period that ends
    /// before it starts.
    pub fn check(&self) -> Result<(), Error> {
        self.volumes.first().ok_or(Error::Empty { what: "volumes" })?;
        self.volumes.iter().try_for_each(ZoneVolume::check)?;
        self.schedule.check()
    }
}

/// What a zone asks of a drone, in the classes of EUROCAE ED-318.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Restriction {
    /// It may not enter.
    Prohibited,
    /// It needs permission.
    RequiresAuthorisation,
    /// It may enter if it meets stated conditions.
    Conditional,
    /// It must use U-space services.
    USpace,
    /// Nothing: the zone only informs.
    Unrestricted,
}

/// An outline, between a floor and a ceiling.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ZoneVolume {
    /// Its shape on the map.
    pub outline: Outline,
    /// The floor, or `None` if it reaches the ground.
    pub lower: Option<HeightLimit>,
    /// The ceiling, or `None` if it has none.
    pub upper: Option<HeightLimit>,
}

impl ZoneVolume {
    fn check(&self) -> Result<(), Error> {
        match &self.outline {
            Outline::Circle { radius_m, .. } => _ = Error::check_positive("the radius", *radius_m)?,
            Outline::Polygon { exterior, holes } => {
                for corners in holes.iter().chain([exterior]).map(Vec::len) {
                    Error::check(
                        "a ring's number of corners",
                        corners as f64,
                        corners >= 3,
                        "at least 3",
                    )?;
                }
            }
        }
        for limit in self.lower.iter().chain(&self.upper) {
            Error::check_finite("a height limit", limit.height_m)?;
        }
        if let Some((lower, upper)) = self.lower.zip(self.upper) {
            let ordered = lower.reference != upper.reference || lower.height_m <= upper.height_m;
            Error::check(
                "the upper limit",
                upper.height_m,
                ordered,
                "at or above the lower limit",
            )?;
        }
        Ok(())
    }
}

/// A shape on the map.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outline {
    /// Rings may run either way round, and do not repeat their first corner.
    Polygon {
        /// The outer ring.
        exterior: Vec<MapPoint>,
        /// Rings whose insides are not part of the zone.
        holes: Vec<Vec<MapPoint>>,
    },
    /// The places within a distance of a point.
    Circle {
        /// The point.
        centre: MapPoint,
        /// The distance along the ground, in metres.
        radius_m: f64,
    },
}

/// A place on WGS84, at no particular height.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct MapPoint {
    /// North of the equator.
    pub latitude: Latitude,
    /// East of the prime meridian.
    pub longitude: Longitude,
}

/// A floor or a ceiling.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct HeightLimit {
    /// Metres above the reference.
    pub height_m: f64,
    /// What it counts from.
    pub reference: HeightReference,
}

/// What a height counts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeightReference {
    /// The ground below (AGL).
    Ground,
    /// Mean sea level (AMSL).
    MeanSeaLevel,
    /// The WGS84 ellipsoid.
    Ellipsoid,
}
