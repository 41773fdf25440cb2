//! From logs of any length and rate to sequences of one length.

use cphy_core::Error;
use serde::{Deserialize, Serialize};

use super::VehicleLog;

/// How a log is cut into equal intervals, from the first to the last time of the chosen features.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sampling {
    /// How many intervals, from 1 to 2,000. The paper has 50, 200 and 500.
    pub intervals: usize,
    /// Only this many seconds at the start of each interval are averaged; all of it if `None`.
    /// The paper has 2, 5 and 10.
    pub window_s: Option<f64>,
}

impl Sampling {
    /// The paper's average sampling: each interval's mean.
    pub const fn average(intervals: usize) -> Self {
        Self { intervals, window_s: None }
    }

    /// The paper's fixed-window sampling: the mean of each interval's first `window_s` seconds.
    pub const fn fixed_window(intervals: usize, window_s: f64) -> Self {
        Self { intervals, window_s: Some(window_s) }
    }

    /// For each interval, the mean of each of `features`, or `None` where `log` has no value.
    ///
    /// ```
    /// use cphy_intent::vehicle::{VehicleLog, Sampling, LogSeries};
    ///
    /// let height = LogSeries::new([(0.0, 1.0), (2.0, 3.0), (9.0, 8.0)]);
    /// let log = VehicleLog { series: [("height".into(), height)].into(), ..VehicleLog::default() };
    /// let means = Sampling::average(3).apply(&log, &["height".into()])?;
    /// assert_eq!(means, [[Some(2.0)], [None], [Some(8.0)]]);
    /// # Ok::<(), cphy_intent::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) for a setting that is out of range.
    pub fn apply(
        self,
        log: &VehicleLog,
        features: &[String],
    ) -> Result<Vec<Vec<Option<f64>>>, crate::Error> {
        self.check()?;
        let (means, width) = (self.means(log, features), features.len());
        let known = |&mean: &f64| (!mean.is_nan()).then_some(mean);
        let row = |index: usize| means[index * width..][..width].iter().map(known).collect();
        Ok((0..self.intervals).map(row).collect())
    }

    pub(super) fn check(self) -> Result<(), Error> {
        let fits = (1..=2000).contains(&self.intervals);
        Error::check("intervals", self.intervals as f64, fits, "from 1 to 2,000")?;
        Error::check_positive("window_s", self.window_s.unwrap_or(1.0)).map(drop)
    }

    /// The intervals one after another, with NaN for a missing value.
    pub(super) fn means(self, log: &VehicleLog, features: &[String]) -> Vec<f64> {
        let present = features.iter().enumerate();
        let present = present.filter_map(|(column, name)| Some((column, log.series.get(name)?)));
        let ends =
            present.clone().flat_map(|(_, series)| [series.points.first(), series.points.last()]);
        let times_s = ends.flatten().map(|point| point.0);
        let start_s = times_s.clone().fold(f64::INFINITY, f64::min);
        let width_s = (times_s.fold(start_s, f64::max) - start_s) / self.intervals as f64;
        let interval =
            |time_s: f64| (((time_s - start_s) / width_s) as usize).min(self.intervals - 1);

        let mut means = vec![f64::NAN; self.intervals * features.len()];
        for (column, series) in present {
            for points in series.points.chunk_by(|a, b| interval(a.0) == interval(b.0)) {
                let index = interval(points[0].0);
                let end_s =
                    start_s + index as f64 * width_s + self.window_s.unwrap_or(f64::INFINITY);
                let values = points.iter().take_while(|point| point.0 < end_s).map(|point| point.1);
                means[index * features.len() + column] = mean(values, series.is_angle);
            }
        }
        means
    }
}

/// NaN if there are no values.
fn mean(values: impl Iterator<Item = f64> + Clone, is_angle: bool) -> f64 {
    let count = values.clone().count() as f64;
    let mean_of = |part: fn(f64) -> f64| values.clone().map(part).sum::<f64>() / count;
    if is_angle { mean_of(f64::sin).atan2(mean_of(f64::cos)) } else { mean_of(|value| value) }
}
