//! The options that put published zones into the tracks' frame.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use cphy::conflict::Site;
use cphy::pipeline::{self, Placement};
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

    pub fn placement(&self) -> Result<Placement> {
        let epoch = self.epoch.map(Timestamp::from_unix_seconds).transpose()?;
        Ok(Placement {
            origin: self.origin,
            ground_up_m: self.ground,
            epoch,
            ..Placement::default()
        })
    }
}

/// Names the option that is missing, if that is what went wrong.
pub fn with_remedy(error: pipeline::Error) -> anyhow::Error {
    match error {
        pipeline::Error::Unplaced
        | pipeline::Error::Line { fault: pipeline::LineFault::NoOrigin, .. } => {
            anyhow!("{error}: give --origin")
        }
        _ => error.into(),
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
