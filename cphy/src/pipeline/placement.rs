//! Where on earth, and when, the tracks are.

use cphy_conflict::Site;
use cphy_core::Timestamp;
use cphy_io::Flight;
use serde::{Deserialize, Serialize};

use super::Error;

const YEAR_2000_S: f64 = 946_684_800.0;

/// What you know of a site, beyond what a log says.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Placement {
    /// The site of tracks that have no latitude and longitude of their own.
    pub origin: Option<Site>,
    /// The ground's height in the tracks' coordinates, in metres, in place of the log's.
    pub ground_up_m: Option<f64>,
    /// The instant at which a track's clock reads zero, in place of the log's.
    pub epoch: Option<Timestamp>,
    /// Whether the tracks' heights are guesses, which must not clear a zone.
    pub heights_are_assumed: bool,
}

impl Placement {
    /// The site of `flight`, or with none that of live reports, for placing zones.
    ///
    /// # Errors
    /// [`Error::Unplaced`] if neither the flight nor `origin` says where it is.
    pub fn site(&self, flight: Option<&Flight>) -> Result<Site, Error> {
        let site = flight.and_then(site_of).or(self.origin).ok_or(Error::Unplaced)?;
        let is_known = |_: &f64| !self.heights_are_assumed;
        Ok(Site {
            frame: site.frame,
            ground_up_m: self.ground_up_m.or(site.ground_up_m).filter(is_known),
            sea_level_up_m: site.sea_level_up_m.filter(is_known),
            ellipsoid_up_m: site.ellipsoid_up_m.filter(is_known),
            epoch: self.epoch.or(site.epoch),
        })
    }
}

fn site_of(flight: &Flight) -> Option<Site> {
    Some(Site {
        ground_up_m: flight.ground_up_m,
        sea_level_up_m: flight.origin_altitude_m.map(|metres| -metres),
        // A clock that was never set counts from 1970, when every schedule would read as inactive.
        epoch: flight.start.filter(|start| start.unix_seconds() > YEAR_2000_S),
        ..Site::new(flight.frame?)
    })
}
