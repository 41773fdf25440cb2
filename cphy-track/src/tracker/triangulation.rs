//! Starts tracks where the unclaimed sight lines of two cameras cross.

use cphy_core::Enu;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::settings::Rules;
use crate::error::{check_count, variances};
use crate::linalg::Factors;
use crate::{Camera, Error, Gaussian, Matrix, SensorModel, Vector};

/// Bounds memory, and the work of trying every pair.
const MAX_SIGHT_LINES: usize = 1024;
/// Lines nearer to parallel than this, about 3°, say too little of distance.
const MIN_SINE: f64 = 0.05;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct SightLine {
    time_s: f64,
    sensor: usize,
    origin: Enu,
    direction: Enu,
    variance_rad2: f64,
}

impl SightLine {
    /// The squared distance between the lines in standard deviations, and where they cross. The
    /// target may have moved with the variance `speed_variance` since `earlier`.
    fn cross(&self, earlier: &Self, speed_variance: f64) -> Option<(f64, Gaussian<3>)> {
        let normal = self.direction.cross(&earlier.direction);
        let (baseline, sine_squared) = (earlier.origin - self.origin, normal.norm_squared());
        let range_m = baseline.cross(&earlier.direction).dot(&normal) / sine_squared;
        let earlier_range_m = baseline.cross(&self.direction).dot(&normal) / sine_squared;
        if !(sine_squared > MIN_SINE.powi(2) && range_m > 1.0 && earlier_range_m > 1.0) {
            return None;
        }
        let variance = self.variance_rad2 * range_m.powi(2);
        let earlier_variance = earlier.variance_rad2 * earlier_range_m.powi(2)
            + speed_variance * (self.time_s - earlier.time_s).powi(2);
        let miss = baseline.dot(&normal).powi(2) / sine_squared / (variance + earlier_variance);

        // Each line tells only of the two directions across it.
        let across =
            |line: &Self| Matrix::<3>::identity() - line.direction * line.direction.transpose();
        let earlier_information = across(earlier) / earlier_variance;
        let information = across(self) / variance + earlier_information;
        let covariance =
            Factors::new(&information, "crossing").ok()?.divide(&Matrix::<3>::identity());
        let mean = self.origin + covariance * earlier_information * baseline;
        Some((miss, Gaussian { mean, covariance: covariance.symmetric_part() }))
    }
}

/// The recent sight lines that no track took.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct SightLines(Vec<SightLine>);

impl SightLines {
    /// Where a new line best crosses a recent one from another camera, which it uses up. If it
    /// crosses none, it is kept for one period.
    pub(super) fn cross(
        &mut self,
        entry: &Entry,
        camera: &Camera,
        angles: &Vector<2>,
        rules: &Rules,
    ) -> Option<Gaussian<3>> {
        let Entry { time_s, sensor, .. } = *entry;
        let line = SightLine {
            time_s,
            sensor,
            origin: camera.mount.position,
            direction: camera.mount.sight(angles[0], angles[1]).0.column(2).into(),
            variance_rad2: camera.noise()[0],
        };
        self.0.retain(|old| time_s - old.time_s < rules.devices[old.sensor].period_s);
        let others = self.0.iter().enumerate().filter(|(_, old)| old.sensor != sensor);
        let best = others
            .filter_map(|(index, old)| Some((index, line.cross(old, rules.start_variances[0])?)))
            .filter(|(_, (miss, _))| *miss <= rules.gate())
            .min_by(|(_, a), (_, b)| a.0.total_cmp(&b.0));
        match best {
            Some((index, _)) => _ = self.0.remove(index),
            None if self.0.len() < MAX_SIGHT_LINES => self.0.push(line),
            None => {}
        }
        best.map(|(_, (_, position))| position)
    }

    /// Checks restored lines.
    pub(super) fn check(&self, rules: &Rules) -> Result<(), Error> {
        check_count("sight lines", self.0.len(), MAX_SIGHT_LINES)?;
        self.0.iter().try_for_each(|line| {
            variances([line.variance_rad2.sqrt(), line.direction.norm()])?;
            cphy_core::Sample::new(0.0, line.origin).check_after(None)?;
            Entry::check_origin(line.time_s, line.sensor, rules)
        })
    }
}
