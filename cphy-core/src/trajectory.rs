use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{BoundingBox, Enu, Error, Sample};

/// The range of the gap limit that follows a trajectory's own rate, in seconds.
const GAP_LIMITS_S: (f64, f64) = (5.0, 60.0);
/// How many of the steps before a step tell the rate there. The short run notices a slowing soon,
/// and the long one is not misled by a burst.
const RATE_STEPS: [usize; 2] = [3, 9];

/// One or more finite samples in strictly increasing time.
///
/// Nothing is known of a *gap* between two samples, so no method interpolates across one. A step
/// is a gap if it takes over 60 s, or over 5 s and over three usual steps. The usual step is the
/// median of the three steps before it, or of the nine if that is more. So the limit follows a log
/// that changes its rate, and no later sample decides it. [`with_max_gap`](Self::with_max_gap) sets
/// one limit for all steps instead.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Trajectory {
    samples: Vec<Sample>,
    /// `None` if the limit follows the rate.
    #[serde(rename = "max_gap_s")]
    fixed_gap_s: Option<f64>,
    #[serde(skip)]
    max_gap_s: f64,
}

#[derive(Deserialize)]
struct Unchecked {
    samples: Vec<Sample>,
    max_gap_s: Option<f64>,
}

impl TryFrom<Unchecked> for Trajectory {
    type Error = Error;

    fn try_from(Unchecked { samples, max_gap_s }: Unchecked) -> Result<Self, Error> {
        Self::with_rule(samples, max_gap_s)
    }
}

impl Trajectory {
    /// The most samples that [`resample`](Self::resample) makes.
    pub const MAX_RESAMPLED: usize = 100_000_000;

    /// A trajectory through `samples`.
    ///
    /// # Errors
    /// [`Error::Empty`], or those of [`Sample::check_after`].
    pub fn new(samples: Vec<Sample>) -> Result<Self, Error> {
        check(&samples)?;
        let mut trajectory = Self { samples, fixed_gap_s: None, max_gap_s: GAP_LIMITS_S.0 };
        if steps_s(&trajectory.samples).any(|step_s| 3.0 * step_s > GAP_LIMITS_S.0) {
            let usual_s = limit_for(trajectory.median_step_s().unwrap_or(0.0));
            trajectory.max_gap_s = trajectory.segments().flat_map(steps_s).fold(usual_s, f64::max);
        }
        Ok(trajectory)
    }

    /// The same samples, with a gap wherever two are more than `max_gap_s` apart.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] unless the limit is finite and above zero.
    pub fn with_max_gap(self, max_gap_s: f64) -> Result<Self, Error> {
        Error::check_positive("the gap limit", max_gap_s)?;
        Ok(Self { fixed_gap_s: Some(max_gap_s), max_gap_s, ..self })
    }

    /// A trajectory through other `samples`, whose gaps are found by the same rule as this one's.
    ///
    /// # Errors
    /// Those of [`new`](Self::new).
    pub fn with_samples(&self, samples: Vec<Sample>) -> Result<Self, Error> {
        Self::with_rule(samples, self.fixed_gap_s)
    }

    /// One gap limit that breaks none of the [`segments`](Self::segments), in seconds: the one
    /// that was set, or else three median steps, from 5 to 60 s, or the longest step that is no
    /// gap if that is more.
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
        duration_s(&self.samples)
    }

    /// The median time between samples, or `None` for a single sample.
    pub fn median_step_s(&self) -> Option<f64> {
        median(&mut steps_s(&self.samples).collect::<Vec<_>>())
    }

    /// The runs of samples between the gaps, oldest first.
    pub fn segments(&self) -> impl Iterator<Item = &[Sample]> {
        self.segments_broken_at(f64::INFINITY)
    }

    /// The seconds from the first sample to the last of each of the [`segments`](Self::segments).
    pub fn segment_durations_s(&self) -> impl Iterator<Item = f64> {
        self.segments().map(duration_s)
    }

    /// The seconds that each gap lasts, oldest first.
    pub fn gaps_s(&self) -> impl Iterator<Item = f64> {
        let steps = steps_s(&self.samples).enumerate();
        steps.filter_map(|(index, step_s)| self.is_gap_after(index).then_some(step_s))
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
        let next = self.samples.get(after).filter(|_| !self.is_gap_after(after - 1))?;
        Some(before.towards(next, time_s))
    }

    /// The box around the path from `start_s` to `end_s`, or `None` if any of it is unknown.
    pub fn bounds_between(&self, start_s: f64, end_s: f64) -> Option<BoundingBox> {
        let ends = [self.position_at(start_s)?, self.position_at(end_s)?];
        let from = self.samples.partition_point(|sample| sample.time_s < start_s);
        let to = self.samples.partition_point(|sample| sample.time_s <= end_s);
        let inner = self.samples.get(from..to)?;
        if (from + 1..to).any(|index| self.is_gap_after(index - 1)) {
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
        Error::check_positive("the step", step_s)?;
        let segments: Vec<&[Sample]> = self.segments().collect();
        let count = segments.iter().copied().map(duration_s).sum::<f64>() / step_s;
        let few = count <= Self::MAX_RESAMPLED as f64;
        Error::check("the step", step_s, few, "long enough to give at most 100 million samples")?;

        let start_s = self.first().time_s;
        let mut samples = Vec::with_capacity(count as usize + 2);
        for segment in segments {
            let mut ahead = segment;
            samples.extend(grid_within(segment, start_s, step_s, 1e-9).map(|index| {
                let time_s = start_s + index as i64 as f64 * step_s;
                while ahead.get(1).is_some_and(|next| next.time_s <= time_s) {
                    ahead = &ahead[1..];
                }
                let between = ahead.get(1).map(|next| ahead[0].towards(next, time_s));
                Sample::new(time_s, between.unwrap_or(ahead[0].position))
            }));
        }
        Self::with_rule(samples, Some(1.5 * step_s))
    }

    /// The same times with each position passed through `change`.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if a new position is NaN or too far away.
    pub fn map_positions(&self, mut change: impl FnMut(Enu) -> Enu) -> Result<Self, Error> {
        let changed = self.samples.iter().map(|old| Sample::new(old.time_s, change(old.position)));
        self.with_samples(changed.collect())
    }

    fn with_rule(samples: Vec<Sample>, fixed_gap_s: Option<f64>) -> Result<Self, Error> {
        let Some(max_gap_s) = fixed_gap_s else { return Self::new(samples) };
        check(&samples)?;
        Self { samples, fixed_gap_s, max_gap_s }.with_max_gap(max_gap_s)
    }

    /// The segments, broken also at each step that is longer than `longest_s`.
    pub(crate) fn segments_broken_at(&self, longest_s: f64) -> impl Iterator<Item = &[Sample]> {
        let always_whole_s = self.fixed_gap_s.unwrap_or(GAP_LIMITS_S.0).min(longest_s);
        let mut from = 0;
        std::iter::from_fn(move || {
            let rest = self.samples.get(from..).filter(|rest| !rest.is_empty())?;
            let ends = |(index, step_s)| {
                step_s > always_whole_s && (step_s > longest_s || self.is_gap_after(index))
            };
            let len = (from..).zip(steps_s(rest)).position(ends).map_or(rest.len(), |at| at + 1);
            from += len;
            Some(&rest[..len])
        })
    }

    /// The longest step from the sample at `index` that would be no gap.
    pub(crate) fn gap_limit_after_s(&self, index: usize) -> f64 {
        self.fixed_gap_s.unwrap_or_else(|| {
            let earlier = |steps: usize| &self.samples[index.saturating_sub(steps)..=index];
            let limit_s = |earlier: &[Sample]| {
                // A fast log needs no median.
                if index > 0 && 3.0 * duration_s(earlier) <= GAP_LIMITS_S.0 {
                    return GAP_LIMITS_S.0;
                }
                let mut steps = [0.0; RATE_STEPS[1]];
                steps.iter_mut().zip(steps_s(earlier)).for_each(|(slot, step_s)| *slot = step_s);
                limit_for(median(&mut steps[..earlier.len() - 1]).unwrap_or(f64::INFINITY))
            };
            RATE_STEPS.map(earlier).map(limit_s).into_iter().fold(0.0, f64::max)
        })
    }

    #[inline]
    fn is_gap_after(&self, index: usize) -> bool {
        let step_s = self.samples[index + 1].time_s - self.samples[index].time_s;
        step_s > self.fixed_gap_s.unwrap_or(GAP_LIMITS_S.0)
            && step_s > self.gap_limit_after_s(index)
    }
}

/// Each k for which `start_s` + k `step_s` lies in `segment`, or within `slack` steps of it, where
/// rounding may have put it.
pub(crate) fn grid_within(segment: &[Sample], start_s: f64, step_s: f64, slack: f64) -> Range<u64> {
    let steps_to = |sample: &Sample| (sample.time_s - start_s) / step_s;
    let last = (steps_to(&segment[segment.len() - 1]) + slack) as u64;
    (steps_to(&segment[0]) - slack).ceil() as u64..last.saturating_add(1)
}

fn check(samples: &[Sample]) -> Result<(), Error> {
    samples.first().ok_or(Error::Empty { what: "samples" })?.check_after(None)?;
    samples.windows(2).try_for_each(|pair| pair[1].check_after(Some(&pair[0])))
}

fn duration_s(samples: &[Sample]) -> f64 {
    samples[samples.len() - 1].time_s - samples[0].time_s
}

fn steps_s(samples: &[Sample]) -> impl Iterator<Item = f64> {
    samples.windows(2).map(|pair| pair[1].time_s - pair[0].time_s)
}

/// The middle value, or the lower of two.
fn median(values: &mut [f64]) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

fn limit_for(usual_step_s: f64) -> f64 {
    (3.0 * usual_step_s).clamp(GAP_LIMITS_S.0, GAP_LIMITS_S.1)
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
    fn the_gap_limit_follows_the_rate_and_no_later_sample() {
        let fast = |from: u32| (from..from + 100).map(f64::from);
        let slow = (11..30).map(|k| 10.0 * f64::from(k));
        let times_s: Vec<f64> = fast(1).chain(slow).chain(fast(300)).chain([409.0]).collect();
        let flight = eastward(&times_s);
        // Two slow steps make the median slow. The last step is a gap: the log is fast again.
        assert_eq!(flight.gaps_s().count(), 3);
        assert_eq!(flight.segment_durations_s().collect::<Vec<_>>(), [99.0, 0.0, 279.0, 0.0]);
        assert_eq!(flight.position_at(205.0), Some(Enu::new(410.0, 0.0, 5.0)));
        assert_eq!(flight.max_gap_s(), 10.0);
        for len in 2..times_s.len() {
            let within_s = times_s[len - 1] - 0.5;
            let so_far = eastward(&times_s[..len]);
            assert_eq!(so_far.position_at(within_s), flight.position_at(within_s));
        }

        let json = serde_json::to_string(&flight).unwrap();
        assert_eq!(serde_json::from_str::<Trajectory>(&json).unwrap(), flight);
        let fixed = flight.with_max_gap(5.0).unwrap();
        assert_eq!(fixed.map_positions(|at| -at).unwrap().gaps_s().count(), 21);
    }

    #[test]
    fn an_even_log_has_gaps_only_if_its_steps_pass_a_minute() {
        for (step_s, gaps) in [(0.1, 0), (6.0, 0), (60.0, 0), (61.0, 9)] {
            let times_s: Vec<f64> = (0..10).map(|k| f64::from(k) * step_s).collect();
            assert_eq!(eastward(&times_s).gaps_s().count(), gaps, "{step_s}");
        }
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
