//! The options that put published zones into the tracks' frame.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use cphy::conflict::{LocalZone, Site};
use cphy::io::Flight;
use cphy::{EllipsoidHeight, Geodetic, Latitude, LocalFrame, Longitude, Timestamp, Zone};

use crate::output::warn;

#[derive(clap::Args)]
#[command(next_help_heading = "Zones")]
pub struct Zones {
    /// A GeoJSON, ED-269 or ED-318 file of zones to warn of.
    #[arg(long, value_name = "FILE")]
    pub zones: Option<PathBuf>,
    /// Where x = y = z = 0 lies, if the input does not say: degrees, and metres above sea level.
    #[arg(long, value_name = "LAT,LON[,ALT]", value_parser = origin, allow_hyphen_values = true)]
    origin: Option<Site>,
    /// The ground's height in the tracks' coordinates. Without it, limits above the ground are
    /// read so as to warn most.
    #[arg(long, value_name = "METRES", allow_negative_numbers = true)]
    ground: Option<f64>,
    /// The Unix time at which the tracks' clock reads zero; 0 if it is Unix time itself. Without
    /// a calendar, a scheduled zone counts as active.
    #[arg(long, value_name = "SECONDS")]
    epoch: Option<f64>,
}

impl Zones {
    pub fn read(&self) -> Result<Vec<Zone>> {
        let Some(path) = &self.zones else { return Ok(Vec::new()) };
        let file = cphy::io::read_zones(path).with_context(|| path.display().to_string())?;
        warn(&file.warnings);
        Ok(file.zones)
    }

    pub fn frame(&self) -> Option<LocalFrame> {
        self.origin.as_ref().map(|site| site.frame)
    }

    /// `zones` in the frame of `flight` if it has one, and otherwise in that of `--origin`.
    pub fn place(
        &self,
        zones: &[Zone],
        flight: Option<&Flight>,
        has_heights: bool,
    ) -> Result<Vec<LocalZone>> {
        if zones.is_empty() {
            return Ok(Vec::new());
        }
        let own = flight.and_then(cphy::pipeline::site_of);
        if own.is_some() && self.origin.is_some() {
            warn(["the log says where it is, so --origin is not used"]);
        }
        let site = own.or(self.origin);
        let mut site =
            site.context("the tracks have no latitude and longitude: place them with --origin")?;
        let epoch = self.epoch.map(Timestamp::from_unix_seconds).transpose()?;
        (site.ground_up_m, site.epoch) = (self.ground.or(site.ground_up_m), epoch.or(site.epoch));
        if !has_heights {
            // A guessed height must not clear a zone.
            (site.ground_up_m, site.sea_level_up_m) = (None, None);
        }
        Ok(site.place(zones)?)
    }
}

fn origin(text: &str) -> Result<Site> {
    let numbers: Vec<f64> =
        text.split(',').map(|part| part.trim().parse()).collect::<Result<_, _>>()?;
    let (latitude, longitude, altitude_m) = match numbers[..] {
        [latitude, longitude] => (latitude, longitude, None),
        [latitude, longitude, altitude_m] => (latitude, longitude, Some(altitude_m)),
        _ => bail!("expected two or three numbers"),
    };
    let frame = LocalFrame::new(Geodetic {
        latitude: Latitude::from_degrees(latitude)?,
        longitude: Longitude::from_degrees(longitude)?,
        height: EllipsoidHeight::from_metres(altitude_m.unwrap_or_default())?,
    });
    Ok(Site { sea_level_up_m: altitude_m.map(|metres| -metres), ..Site::new(frame) })
}
