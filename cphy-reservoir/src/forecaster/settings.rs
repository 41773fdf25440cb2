use cphy_core::Error as InputError;
use serde::{Deserialize, Serialize};

use crate::error::check_count;

/// What a [`Forecaster`](crate::Forecaster) may assume and must give. It finds the rest itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ForecasterSettings {
    /// How often a measured value should fall inside its interval: from 0.5 to 0.999, 0.9 by
    /// default.
    pub coverage: f64,
    /// The vehicle's top speed, in units of the channels a second. Whether or not it is given, a
    /// forecast needs at most 1.5 times the flight's recent peak, apart from the noise.
    pub max_speed: Option<f64>,
    /// The same for acceleration, in units of the channels a second squared.
    pub max_acceleration: Option<f64>,
    /// How long a lap or a habit is remembered: 300 s by default.
    pub memory_s: f64,
    /// Draws the reservoirs' weights.
    pub seed: u64,
}

impl Default for ForecasterSettings {
    fn default() -> Self {
        Self { coverage: 0.9, max_speed: None, max_acceleration: None, memory_s: 300.0, seed: 0 }
    }
}

impl ForecasterSettings {
    pub(crate) fn check(&self) -> Result<(), InputError> {
        let usable = (0.5..=0.999).contains(&self.coverage);
        InputError::check("the coverage", self.coverage, usable, "from 0.5 to 0.999")?;
        InputError::check_positive("the memory", self.memory_s)?;
        let limits =
            [("the top speed", self.max_speed), ("the top acceleration", self.max_acceleration)];
        for (name, limit) in limits {
            limit.map(|limit| InputError::check_positive(name, limit)).transpose()?;
        }
        Ok(())
    }
}

pub(super) fn check_horizons(horizons_s: &[f64], channels: usize) -> Result<(), InputError> {
    check_count("the number of horizons", horizons_s.len(), 256, "from 1 to 256")?;
    check_count("channels times horizons", channels * horizons_s.len(), 16_384, "at most 16,384")?;
    for &horizon_s in horizons_s {
        let usable = (1e-6..=86_400.0).contains(&horizon_s);
        InputError::check(
            "a horizon",
            horizon_s,
            usable,
            "from a microsecond to a day (86,400 s)",
        )?;
    }
    Ok(())
}
