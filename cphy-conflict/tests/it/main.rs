//! The crate as a user meets it.

mod geometry;
mod grid;
mod separation;
mod site;
mod watch;

use cphy_conflict::{LocalZone, MotionSettings, ZoneSettings, ZoneWatch};
use cphy_core::Estimate;
use cphy_core::nalgebra::Matrix6;

/// A state at time zero that is known exactly.
fn exact(position: [f64; 3], velocity: [f64; 3]) -> Estimate {
    let (position, velocity) = (position.into(), velocity.into());
    Estimate { time_s: 0.0, position, velocity, covariance: Matrix6::zeros() }
}

/// A watch that expects no manoeuvre, so that its answers can be worked out by hand.
fn straight(zones: impl IntoIterator<Item = LocalZone>) -> ZoneWatch {
    let motion =
        MotionSettings { manoeuvres_per_minute: 0.0, path_spread: 1.0, ..Default::default() };
    ZoneWatch::new(zones, ZoneSettings { motion, ..ZoneSettings::default() }).unwrap()
}

fn rectangle([west, east]: [f64; 2], [south, north]: [f64; 2]) -> [[f64; 2]; 4] {
    [[west, south], [east, south], [east, north], [west, north]]
}
