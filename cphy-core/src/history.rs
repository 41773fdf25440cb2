use serde::{Deserialize, Serialize};

use crate::trajectory::grid_within;
use crate::{Enu, Error, Sample, Trajectory};

/// A time this close to a whole second counts as that second.
const SLACK_S: f64 = 1e-6;
/// Seconds leave the recent part in blocks of this many, as one mean position.
const BLOCK: usize = 4;

/// What is remembered of one track, at a cost that does not grow with its age.
///
/// Samples may come at any rate. They are interpolated to whole seconds from the first, and the
/// last four minutes are kept as they are. Older ones go into an outline of the path, which keeps
/// the corners, climbs and stops and forgets what lies between them.
///
/// ```
/// use cphy_core::{History, Sample};
///
/// let mut history = History::new(Sample::new(0.0, [0.0, 0.0, 30.0]), 5.0)?;
/// history.push(Sample::new(2.5, [10.0, 0.0, 30.0]))?;
/// assert_eq!(history.age_s(), 2.0);
/// assert_eq!(history.recent()[2].x, 8.0);
/// # Ok::<(), cphy_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct History {
    start_s: f64,
    max_gap_s: f64,
    latest: Sample,
    /// The sample before the latest, unless a gap lies between them.
    previous: Option<Sample>,
    recent: Vec<Enu>,
    outline: Vec<Sample>,
}

impl History {
    /// How many seconds are kept in full, at least.
    pub const RECENT_SECONDS: usize = 240;
    /// The most points in the outline.
    pub const OUTLINE_POINTS: usize = 96;
    /// The longest gap limit, in seconds.
    pub const MAX_GAP_S: f64 = 3600.0;

    /// A track that starts at `first`. Nothing is interpolated between samples more than
    /// `max_gap_s` apart.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] for NaN, or a gap limit that is not above zero and at most an hour.
    pub fn new(first: Sample, max_gap_s: f64) -> Result<Self, Error> {
        let history = Self::starting_at(first, max_gap_s);
        history.check()?;
        Ok(history)
    }

    /// The history as it stood at each whole second of `flight` that `wanted` selects, made from no
    /// later sample. Seconds count from the first sample; those in a gap are left out.
    pub fn replay(
        flight: &Trajectory,
        mut wanted: impl FnMut(u64) -> bool,
    ) -> impl Iterator<Item = Self> {
        let start_s = flight.first().time_s;
        let limit_s = |index| flight.gap_limit_after_s(index).min(Self::MAX_GAP_S);
        let mut history = Self::starting_at(flight.first(), limit_s(0));
        let segments = flight.segments_broken_at(Self::MAX_GAP_S);
        let seconds = segments.flat_map(move |segment| grid_within(segment, start_s, 1.0, SLACK_S));
        let mut samples = flight.samples().iter().enumerate().skip(1).peekable();
        seconds.filter(move |&second| wanted(second)).filter_map(move |second| {
            let time_s = start_s + second as f64;
            let is_due = |(_, next): &(usize, &Sample)| next.time_s <= time_s + SLACK_S;
            while let Some((index, &sample)) = samples.next_if(is_due) {
                history.append(sample);
                history.max_gap_s = limit_s(index);
            }
            history.carried_to(time_s)
        })
    }

    /// Adds the track's next sample.
    ///
    /// # Errors
    /// Those of [`Sample::check_after`]. The history is then unchanged.
    pub fn push(&mut self, sample: Sample) -> Result<(), Error> {
        sample.check_after(Some(&self.latest))?;
        self.append(sample);
        Ok(())
    }

    /// The first sample's time, on the caller's clock.
    pub fn start_s(&self) -> f64 {
        self.start_s
    }

    /// Whole seconds from the first sample to the latest.
    pub fn age_s(&self) -> f64 {
        (self.latest.time_s - self.start_s + SLACK_S) as i64 as f64
    }

    /// The latest sample.
    pub fn latest(&self) -> Sample {
        self.latest
    }

    /// The positions one second apart that end at [`age_s`](Self::age_s), oldest first. They go
    /// back about four minutes, or to the last gap; just after a gap there may be none.
    pub fn recent(&self) -> &[Enu] {
        &self.recent
    }

    /// [`recent`](Self::recent) with its times on the caller's clock, unless it is empty.
    pub fn recent_trajectory(&self) -> Option<Trajectory> {
        let first_s = self.start_s + self.first_recent_age_s();
        let samples =
            (0_u32..).zip(&self.recent).map(|(k, &at)| Sample::new(first_s + f64::from(k), at));
        Trajectory::new(samples.collect()).ok()
    }

    /// The path before [`recent`](Self::recent), oldest first, with ages as its times.
    pub fn outline(&self) -> &[Sample] {
        &self.outline
    }

    fn starting_at(first: Sample, max_gap_s: f64) -> Self {
        let (start_s, recent) = (first.time_s, vec![first.position]);
        Self { start_s, max_gap_s, latest: first, previous: None, recent, outline: Vec::new() }
    }

    fn check(&self) -> Result<(), Error> {
        let limit = self.max_gap_s;
        Error::check(
            "the gap limit",
            limit,
            limit > 0.0 && limit <= Self::MAX_GAP_S,
            "0 to 3600 s",
        )?;
        self.latest.check_after(self.previous.as_ref())?;
        let mut earlier = None;
        for point in &self.outline {
            point.check_after(earlier.replace(point))?;
        }
        self.recent.iter().try_for_each(|&at| Sample::new(self.start_s, at).check_after(None))?;
        let consistent = self.recent.len() < Self::RECENT_SECONDS + BLOCK
            && self.outline.len() <= Self::OUTLINE_POINTS
            && self.start_s.abs() <= Sample::MAX_TIME_S
            && self.start_s <= self.latest.time_s
            && self.first_recent_age_s() > earlier.map_or(-1.0, |point| point.time_s);
        Error::check("a track's age", self.age_s(), consistent, "that of its positions").map(drop)
    }

    fn first_recent_age_s(&self) -> f64 {
        self.age_s() + 1.0 - self.recent.len() as f64
    }

    /// A copy that reaches `time_s`, by continuing at the latest velocity if no sample does.
    fn carried_to(&self, time_s: f64) -> Option<Self> {
        let mut carried = self.clone();
        if self.latest.time_s < time_s - SLACK_S {
            // Two samples close in time would turn their noise into a large velocity.
            let span_s = self.latest.time_s - self.previous?.time_s;
            let reach_s = (time_s - self.latest.time_s).min(2.0 * span_s);
            let position = self.previous?.towards(&self.latest, self.latest.time_s + reach_s);
            carried.append(Sample::new(time_s, position));
        }
        Some(carried)
    }

    fn append(&mut self, sample: Sample) {
        let is_gap = sample.time_s - self.latest.time_s > self.max_gap_s;
        if is_gap {
            self.retire(self.recent.len());
        }
        let (before, old_age_s) = (self.latest, self.age_s());
        (self.latest, self.previous) = (sample, (!is_gap).then_some(before));
        if self.age_s() == old_age_s {
            return;
        } else if !is_gap {
            let times_s =
                (old_age_s as u64 + 1..=self.age_s() as u64).map(|k| self.start_s + k as f64);
            self.recent
                .extend(times_s.map(|time_s| before.towards(&sample, time_s.min(sample.time_s))));
        } else if sample.time_s - self.start_s - self.age_s() <= SLACK_S {
            self.recent.push(sample.position);
        }
        self.retire(self.recent.len().saturating_sub(Self::RECENT_SECONDS) / BLOCK * BLOCK);
    }

    /// Moves the oldest `count` recent positions into the outline.
    fn retire(&mut self, count: usize) {
        let mut age_s = self.first_recent_age_s();
        for block in self.recent[..count].chunks(BLOCK) {
            let len = block.len() as f64;
            self.outline
                .push(Sample::new(age_s + (len - 1.0) / 2.0, block.iter().sum::<Enu>() / len));
            age_s += len;
            if self.outline.len() > Self::OUTLINE_POINTS {
                self.outline.remove(least_telling(&self.outline));
            }
        }
        self.recent.drain(..count);
    }
}

/// The inner point that its neighbours predict best. Predicting by time keeps the stops.
fn least_telling(points: &[Sample]) -> usize {
    let surprises = points
        .windows(3)
        .map(|near| (near[0].towards(&near[2], near[1].time_s) - near[1].position).norm_squared());
    surprises.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index + 1)
}

#[derive(Deserialize)]
struct Unchecked {
    start_s: f64,
    max_gap_s: f64,
    latest: Sample,
    previous: Option<Sample>,
    recent: Vec<Enu>,
    outline: Vec<Sample>,
}

impl TryFrom<Unchecked> for History {
    type Error = Error;

    fn try_from(unchecked: Unchecked) -> Result<Self, Error> {
        let Unchecked { start_s, max_gap_s, latest, previous, recent, outline } = unchecked;
        let history = Self { start_s, max_gap_s, latest, previous, recent, outline };
        history.check()?;
        Ok(history)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flight(times_s: impl Iterator<Item = f64>, at: impl Fn(f64) -> [f64; 3]) -> Trajectory {
        Trajectory::new(times_s.map(|time_s| Sample::new(time_s, at(time_s))).collect()).unwrap()
    }

    #[test]
    fn a_replayed_second_uses_no_later_sample() {
        let times_s = || (0..20).map(|k| f64::from(k) * 1.3);
        let straight = flight(times_s(), |t| [2.0 * t, 0.0, 0.0]);
        let turning = flight(times_s(), |t| [2.0 * t, if t > 10.0 { 50.0 } else { 0.0 }, 0.0]);
        let [straight, turning] = [&straight, &turning]
            .map(|flight| History::replay(flight, |second| second == 10).next().unwrap());
        assert_eq!(straight, turning);
        assert!((straight.recent()[10].x - 20.0).abs() < 1e-9);
    }

    #[test]
    fn a_gap_restarts_the_recent_part_and_keeps_the_outline() {
        let times_s = (0..8).chain(100..103).map(f64::from);
        let histories: Vec<_> =
            History::replay(&flight(times_s, |t| [t, 0.0, 0.0]), |_| true).collect();
        assert_eq!(histories.len(), 11);
        let last = &histories[10];
        assert_eq!(last.recent().iter().map(|at| at.x).collect::<Vec<_>>(), [100.0, 101.0, 102.0]);
        assert_eq!(last.outline(), [1.5, 5.5].map(|t| Sample::new(t, [t, 0.0, 0.0])));
    }

    #[test]
    fn a_slow_stretch_is_replayed_whatever_follows_it() {
        let slow = || (0..=6).map(|k| 10.0 * f64::from(k));
        let [alone, then_fast] =
            [slow().collect(), slow().chain((61..300).map(f64::from)).collect()]
                .map(|times_s: Vec<f64>| flight(times_s.into_iter(), |t| [t, 0.0, 0.0]))
                .map(|flight| History::replay(&flight, |second| second == 55).next().unwrap());
        assert_eq!(alone, then_fast);
        assert_eq!(then_fast.recent().len(), 56);
    }

    #[test]
    fn a_long_flight_keeps_its_corner_in_bounded_memory() {
        let corner = |t: f64| [t.min(1000.0), (t - 1000.0).max(0.0), 0.0];
        let flight = flight((0..=20_000).map(f64::from), corner);
        let history = History::replay(&flight, |second| second == 20_000).next().unwrap();
        assert_eq!(history.outline().len(), History::OUTLINE_POINTS);
        assert!(history.recent().len() < History::RECENT_SECONDS + BLOCK);
        let at_corner = |point: &Sample| (point.position - Enu::new(1000.0, 0.0, 0.0)).norm() < 3.0;
        assert!(history.outline().iter().any(at_corner));

        let json = serde_json::to_string(&history).unwrap();
        assert_eq!(serde_json::from_str::<History>(&json).unwrap(), history);
        let too_young = json.replace(r#""start_s":0.0"#, r#""start_s":19990.0"#);
        assert!(serde_json::from_str::<History>(&too_young).is_err());
    }
}
