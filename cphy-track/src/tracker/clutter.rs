//! Learns how dense a sensor's false reports are.

use cphy_core::Enu;
use serde::{Deserialize, Serialize};

use crate::{Error, Matrix};

/// The periods over which old reports fade by a factor of e.
const MEMORY_PERIODS: f64 = 30.0;
/// The least variance along an axis, that of a box 100 m wide. It keeps a few close reports from
/// passing for dense clutter.
const MIN_VARIANCE_M2: f64 = 100.0 * 100.0 / 12.0;

/// The number and spread of a sensor's recent reports that no track took.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Clutter {
    time_s: Option<f64>,
    periods: f64,
    count: f64,
    mean: Enu,
    scatter: Matrix<3>,
}

impl Clutter {
    /// Lets the time pass until a scan at `time_s`.
    pub(super) fn age(&mut self, time_s: f64, period_s: f64) {
        let last_s = self.time_s.replace(time_s).unwrap_or(time_s - period_s);
        let kept = (-(time_s - last_s).max(0.0) / (period_s * MEMORY_PERIODS)).exp();
        self.periods = kept * self.periods + (1.0 - kept) * MEMORY_PERIODS;
        self.count *= kept;
        self.scatter *= kept;
    }

    pub(super) fn add(&mut self, position: &Enu) {
        let offset = position - self.mean;
        let share = (self.count + 1.0).recip();
        self.scatter += offset * offset.transpose() * (self.count * share);
        self.mean += offset * share;
        self.count += 1.0;
    }

    /// Reports in a cubic metre in a period, if they fill a box evenly.
    pub(super) fn density_per_m3(&self) -> f64 {
        // Four points are needed to span a volume at all.
        if self.count < 4.0 {
            return 0.0;
        }
        let spread = self.scatter / self.count + Matrix::from_diagonal_element(MIN_VARIANCE_M2);
        let volume_m3 = (12.0 * spread).determinant().max((12.0 * MIN_VARIANCE_M2).powi(3)).sqrt();
        self.count / self.periods / volume_m3
    }

    /// Checks a restored estimate.
    pub(super) fn check(&self) -> Result<(), Error> {
        let sums = [self.periods, self.count];
        for &number in self.time_s.iter().chain(&sums).chain(&self.mean).chain(&self.scatter) {
            cphy_core::Error::check_finite("a number in the clutter estimate", number)?;
        }
        Ok(())
    }
}
