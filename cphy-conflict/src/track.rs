//! What is known of one drone at one time.

use cphy_core::nalgebra::Matrix6;
use cphy_core::{Airspace, Enu, Estimate, History, PossiblePath, Sample};

use crate::Error;

/// The largest speed along an axis, in metres a second, and the largest standard deviation.
const LARGEST: f64 = 1e9;
/// The noise of a history is judged from this many of its last seconds.
const NOISE_SECONDS: usize = 16;
/// The standard deviation of a velocity that has not been seen yet, in metres a second.
const UNSEEN_VELOCITY_M_S: f64 = 5.0;

/// One drone's state and, if there is one, its learned forecast.
#[derive(Debug, Clone, Copy)]
pub struct WatchedTrack<'a> {
    /// Where it is and how it moves. Horizons count from this time.
    pub estimate: Estimate,
    /// The ways that it may go. With none, or once half their length has passed, the forecast is
    /// kinematic. Their probabilities are scaled to sum to 1.
    pub paths: &'a [PossiblePath],
    /// The time from which the paths' horizons count.
    pub paths_time_s: f64,
}

impl WatchedTrack<'_> {
    /// A track with no learned forecast.
    pub fn new(estimate: Estimate) -> Self {
        Self { estimate, paths: &[], paths_time_s: estimate.time_s }
    }

    /// A track known only by its positions. It stands at the latest. Its noise is judged from the
    /// last 16 s, and its velocity is a line fitted to the last 2 to 8 s: the noisier, the more.
    pub fn from_history(history: &History) -> Self {
        let Sample { time_s, position } = history.latest();
        let recent = history.recent();
        let noise_m = Enu::from_fn(|axis, _| noise_m(last(recent, NOISE_SECONDS), axis));
        let fitted = last(recent, (2.0 + 2.0 * noise_m.xy().mean().sqrt()).min(8.0) as usize);
        let middle = (fitted.len() as f64 - 1.0) / 2.0;
        let times_s = || (0..fitted.len()).map(|second| second as f64 - middle);
        let spread: f64 = times_s().map(|time_s| time_s * time_s).sum();
        let (velocity, velocity_sigma) = if spread > 0.0 {
            let moment: Enu =
                times_s().zip(fitted).map(|(time_s, at)| (at - position) * time_s).sum();
            (moment / spread, noise_m / spread.sqrt())
        } else {
            (Enu::zeros(), Enu::repeat(UNSEEN_VELOCITY_M_S))
        };
        let mut covariance = Matrix6::zeros();
        covariance.set_partial_diagonal(noise_m.iter().chain(&velocity_sigma).map(|s| s * s));
        Self::new(Estimate { time_s, position, velocity, covariance })
    }

    /// The same track with the paths of `airspace`, which was predicted from `history`.
    #[must_use]
    pub fn with_airspace<'a>(self, airspace: &'a Airspace, history: &History) -> WatchedTrack<'a> {
        let paths_time_s = history.start_s() + history.age_s();
        WatchedTrack { estimate: self.estimate, paths: &airspace.paths, paths_time_s }
    }

    pub(crate) fn paths_age_s(&self) -> f64 {
        self.estimate.time_s - self.paths_time_s
    }

    pub(crate) fn usable_paths(&self) -> &[PossiblePath] {
        let is_fresh = |path: &PossiblePath| {
            path.points.last().is_some_and(|end| self.paths_age_s().abs() < end.horizon_s / 2.0)
        };
        if self.paths.iter().all(is_fresh) { self.paths } else { &[] }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        use cphy_core::Error;
        check_estimate(&self.estimate)?;
        Error::check_finite("the paths' time", self.paths_time_s)?;
        for PossiblePath { probability, points } in self.paths {
            let fits = (0.0..=LARGEST).contains(probability);
            Error::check("a path's probability", *probability, fits, "at least zero")?;
            let mut previous = None;
            for point in points {
                let sample = Sample::new(point.horizon_s, point.position);
                sample.check_after(previous.replace(sample).as_ref())?;
                for sigma in [point.horizontal_sigma_m, point.vertical_sigma_m] {
                    let fits = (0.0..=LARGEST).contains(&sigma);
                    Error::check("a path's deviation", sigma, fits, "from 0 to 1e9 m")?;
                }
            }
        }
        if !self.paths.is_empty() {
            let total = self.paths.iter().map(|path| path.probability).sum();
            Error::check_positive("the paths' total probability", total)?;
        }
        Ok(())
    }
}

pub(crate) fn check_estimate(estimate: &Estimate) -> Result<(), Error> {
    let Estimate { time_s, position, velocity, covariance } = estimate;
    Sample::new(*time_s, *position).check_after(None)?;
    for &speed in velocity {
        cphy_core::Error::check("a velocity", speed, speed.abs() <= LARGEST, "within ±1e9 m/s")?;
    }
    let is_sound = covariance.as_slice().iter().all(|value| value.abs() <= 1e3 * LARGEST * LARGEST)
        && covariance.diagonal().min() >= 0.0;
    if is_sound { Ok(()) } else { Err(Error::Covariance { time_s: *time_s }) }
}

fn last(positions: &[Enu], count: usize) -> &[Enu] {
    &positions[positions.len().saturating_sub(count)..]
}

/// The standard deviation of white noise, from the median third difference, which a steady turn or
/// a few jumps do not move.
fn noise_m(positions: &[Enu], axis: usize) -> f64 {
    // The difference has √20 times the noise's deviation, and its median size is 0.6745 of that.
    const MEDIAN_PER_SIGMA: f64 = 3.016;
    let mut sizes = [0.0; NOISE_SECONDS];
    let sizes = &mut sizes[..positions.len().saturating_sub(3)];
    for (size, at) in sizes.iter_mut().zip(positions.windows(4)) {
        *size = (at[3][axis] - at[0][axis] + 3.0 * (at[1][axis] - at[2][axis])).abs();
    }
    sizes.sort_unstable_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).map_or(1.0, |median| median / MEDIAN_PER_SIGMA)
}
