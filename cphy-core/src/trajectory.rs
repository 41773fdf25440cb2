use serde::{Deserialize, Serialize};

use crate::{BoundingBox, Enu, Error};

/// A position at a time.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// Seconds on the caller's clock.
    pub time_s: f64,
    /// Metres east, north and up.
    pub position: Enu,
}

impl Sample {
    /// The largest coordinate, in metres: well beyond the earth, and far from overflowing.
    pub const MAX_COORDINATE_M: f64 = 1e9;
    /// The largest time, in seconds: 300 years, which leaves room for Unix time.
    pub const MAX_TIME_S: f64 = 1e10;

    /// A sample at `time_s`. It is checked when it joins a [`Trajectory`].
    pub fn new(time_s: f64, position: impl Into<Enu>) -> Self {
        Self { time_s, position: position.into() }
    }

    /// Checks that this sample may come after `previous`.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] for NaN or a value past the limits above, and
    /// [`Error::TimeNotIncreasing`].
    pub fn check_after(&self, previous: Option<&Self>) -> Result<(), Error> {
        let time_s = self.time_s;
        Error::check("time", time_s, time_s.abs() <= Self::MAX_TIME_S, "within ±1e10 s")?;
        for &metres in &self.position {
            let near = metres.abs() <= Self::MAX_COORDINATE_M;
            Error::check("a coordinate", metres, near, "within ±1e9 m")?;
        }
        match previous {
            Some(previous) if time_s <= previous.time_s => {
                Err(Error::TimeNotIncreasing { time_s, previous_s: previous.time_s })
            }
            _ => Ok(()),
        }
    }

    /// The position at `time_s` on the straight line through this sample and `other`.
    pub(crate) fn towards(&self, other: &Self, time_s: f64) -> Enu {
        let fraction = (time_s - self.time_s) / (other.time_s - self.time_s);
        self.position.lerp(&other.position, fraction)
    }
}

/// One or more finite samples in strictly increasing time.
///
/// Two neighbours more than [`max_gap_s`](Self::max_gap_s) apart have a *gap* between them.
/// Nothing is known of a gap, so no method interpolates across one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Trajectory {
    samples: Vec<Sample>,
    max_gap_s: f64,
}

#[derive(Deserialize)]
struct Unchecked {
    samples: Vec<Sample>,
    max_gap_s: f64,
}

impl TryFrom<Unchecked> for Trajectory {
    type Error = Error;

    fn try_from(unchecked: Unchecked) -> Result<Self, Error> {
        Self::new(unchecked.samples)?.with_max_gap(unchecked.max_gap_s)
    }
}

impl Trajectory {
    /// The most samples that [`resample`](Self::resample) makes.
    pub const MAX_RESAMPLED: usize = 100_000_000;

    /// A trajectory through `samples`. Its gap limit is three times the median time step, but at
    /// least 5 s and at most 60 s.
    ///
    /// # Errors
    /// [`Error::Empty`], or those of [`Sample::check_after`].
    pub fn new(samples: Vec<Sample>) -> Result<Self, Error> {
        samples.first().ok_or(Error::Empty { what: "samples" })?.check_after(None)?;
        for pair in samples.windows(2) {
            pair[1].check_after(Some(&pair[0]))?;
        }
        let mut trajectory = Self { samples, max_gap_s: 0.0 };
        trajectory.max_gap_s = (3.0 * trajectory.median_step_s().unwrap_or(0.0)).clamp(5.0, 60.0);
        Ok(trajectory)
    }

    /// The same samples with another gap limit.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] unless the limit is finite and above zero.
    pub fn with_max_gap(self, max_gap_s: f64) -> Result<Self, Error> {
        Ok(Self { max_gap_s: Error::check_positive("the gap limit", max_gap_s)?, ..self })
    }

    /// The longest time between two samples that is not a gap.
    pub fn max_gap_s(&self) -> f64 {
        self.max_gap_s
    }

    /// All samples, oldest first. There is at least one.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// The oldest sample.
    pub fn first(&self) -> Sample {
        self.samples[0]
    }

    /// The newest sample.
    pub fn last(&self) -> Sample {
        self.samples[self.samples.len() - 1]
    }

    /// Seconds from the first sample to the last, gaps included.
    pub fn duration_s(&self) -> f64 {
        self.last().time_s - self.first().time_s
    }

    /// The median time between samples, or `None` for a single sample.
    pub fn median_step_s(&self) -> Option<f64> {
        let mut steps: Vec<f64> =
            self.samples.windows(2).map(|pair| pair[1].time_s - pair[0].time_s).collect();
        let middle = steps.len().checked_sub(1)? / 2;
        Some(*steps.select_nth_unstable_by(middle, f64::total_cmp).1)
    }

    /// The runs of samples between the gaps, oldest first.
    pub fn segments(&self) -> impl Iterator<Item = &[Sample]> {
        self.samples.chunk_by(|a, b| !self.is_gap(a, b))
    }

    /// Metres flown along straight lines between the samples, leaving out the gaps.
    pub fn path_length_m(&self) -> f64 {
        let legs = self.segments().flat_map(|segment| segment.windows(2));
        legs.fold(0.0, |sum, leg| sum + (leg[1].position - leg[0].position).norm())
    }

    /// The position at `time_s` by linear interpolation, or `None` in a gap or beyond either end.
    pub fn position_at(&self, time_s: f64) -> Option<Enu> {
        let after = self.samples.partition_point(|sample| sample.time_s <= time_s);
        let before = &self.samples[after.checked_sub(1)?];
        if before.time_s == time_s {
            return Some(before.position);
        }
        let next = self.samples.get(after).filter(|next| !self.is_gap(before, next))?;
        Some(before.towards(next, time_s))
    }

    /// The box around the path from `start_s` to `end_s`, or `None` if any of it is unknown.
    pub fn bounds_between(&self, start_s: f64, end_s: f64) -> Option<BoundingBox> {
        let ends = [self.position_at(start_s)?, self.position_at(end_s)?];
        let from = self.samples.partition_point(|sample| sample.time_s < start_s);
        let to = self.samples.partition_point(|sample| sample.time_s <= end_s);
        let inner = self.samples.get(from..to)?;
        if inner.windows(2).any(|pair| self.is_gap(&pair[0], &pair[1])) {
            return None;
        }
        BoundingBox::around(ends.into_iter().chain(inner.iter().map(|sample| sample.position)))
    }

    /// The positions every `step_s` from the first sample, by linear interpolation. Times that
    /// fall in a gap are left out, and a missing step is a gap of the result.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] unless the step is above zero and gives at most
    /// [`MAX_RESAMPLED`](Self::MAX_RESAMPLED) samples.
    pub fn resample(&self, step_s: f64) -> Result<Self, Error> {
        // Keeps a grid time that rounding has put just outside a segment.
        const SLACK: f64 = 1e-9;
        Error::check_positive("the step", step_s)?;
        let span_s = |segment: &[Sample]| segment[segment.len() - 1].time_s - segment[0].time_s;
        let few = self.segments().map(span_s).sum::<f64>() / step_s <= Self::MAX_RESAMPLED as f64;
        Error::check("the step", step_s, few, "long enough to give at most 100 million samples")?;

        let start_s = self.first().time_s;
        let mut samples = Vec::new();
        for segment in self.segments() {
            let (from_s, to_s) = (segment[0].time_s, segment[segment.len() - 1].time_s);
            let first = ((from_s - start_s) / step_s - SLACK).ceil() as u64;
            let last = ((to_s - start_s) / step_s + SLACK).floor() as u64;
            let mut ahead = segment;
            samples.extend((first..=last).map(|index| {
                let time_s = start_s + index as f64 * step_s;
                while ahead.get(1).is_some_and(|next| next.time_s <= time_s) {
                    ahead = &ahead[1..];
                }
                let between = ahead.get(1).map(|next| ahead[0].towards(next, time_s));
                Sample::new(time_s, between.unwrap_or(ahead[0].position))
            }));
        }
        Self::new(samples)?.with_max_gap(1.5 * step_s)
    }

    /// The same times with each position passed through `change`.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if a new position is NaN or too far away.
    pub fn map_positions(&self, mut change: impl FnMut(Enu) -> Enu) -> Result<Self, Error> {
        let changed = self.samples.iter().map(|old| Sample::new(old.time_s, change(old.position)));
        Self::new(changed.collect())?.with_max_gap(self.max_gap_s)
    }

    fn is_gap(&self, before: &Sample, after: &Sample) -> bool {
        after.time_s - before.time_s > self.max_gap_s
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn eastward(times_s: &[f64]) -> Trajectory {
        Trajectory::new(times_s.iter().map(|&t| Sample::new(t, [2.0 * t, 0.0, 5.0])).collect())
            .unwrap()
    }

    #[test]
    fn resampling_a_straight_flight_is_exact() {
        let resampled = eastward(&[0.0, 0.4, 1.3, 2.9, 3.0]).resample(1.0).unwrap();
        assert_eq!(resampled.samples().len(), 4);
        for (second, sample) in resampled.samples().iter().enumerate() {
            assert_eq!(sample.time_s, second as f64);
            approx::assert_abs_diff_eq!(sample.position.x, 2.0 * second as f64, epsilon = 1e-12);
        }
    }

    #[test]
    fn nothing_is_invented_in_a_gap() {
        let flight = eastward(&[0.0, 1.0, 2.0, 30.5, 31.5, 32.5]);
        let resampled = flight.resample(1.0).unwrap();
        let times: Vec<f64> = resampled.samples().iter().map(|sample| sample.time_s).collect();
        assert_eq!(times, [0.0, 1.0, 2.0, 31.0, 32.0]);
        assert_eq!(resampled.segments().count(), 2);
        assert_eq!(flight.path_length_m(), 8.0);
        assert_eq!(flight.position_at(10.0), None);
        assert_eq!(flight.bounds_between(1.0, 31.0), None);
        assert_eq!(flight.bounds_between(0.5, 2.0).unwrap().size(), Enu::new(3.0, 0.0, 0.0));
    }

    #[test]
    fn bad_samples_are_refused_by_cause() {
        let at = |time_s, east| Sample::new(time_s, [east, 0.0, 0.0]);
        assert!(matches!(Trajectory::new(vec![]), Err(Error::Empty { .. })));
        assert!(matches!(Trajectory::new(vec![at(0.0, f64::NAN)]), Err(Error::OutOfRange { .. })));
        let repeated = Trajectory::new(vec![at(1.0, 0.0), at(1.0, 1.0)]);
        assert!(matches!(repeated, Err(Error::TimeNotIncreasing { .. })));
        assert!(eastward(&[0.0, 1.0]).resample(1e-12).is_err());
        assert!(serde_json::from_str::<Trajectory>(r#"{"samples":[],"max_gap_s":5}"#).is_err());
    }
}
