//! A track taken apart into speeds, turns and climbs, and flown again with only some of them.

use cphy_core::nalgebra::Complex;
use cphy_core::{Enu, Sample};

use super::MotionChannel;
use crate::inputs::{Frame, Seen, jitter_m};
use crate::{Features, Inputs};

/// In dividing a track into spans, a leg counts for at most this long. The outline of an old track
/// has longer legs, and would otherwise leave one span for all of the last minutes.
const LONGEST_COUNTED_S: f64 = 4.0;

/// A horizontal vector, which a product turns.
type Flat = Complex<f64>;

pub(super) struct Alterable<'a> {
    seen: Seen<'a>,
    start: Enu,
    first_course: Flat,
    cruise_m_s: f64,
    legs: Vec<Leg>,
    /// The ages at which each span starts and ends.
    spans_s: Vec<[f64; 2]>,
}

struct Leg {
    span: usize,
    duration_s: f64,
    /// The change of course at its start, of length 1.
    turn: Flat,
    /// Metres along its course, and to the left of it.
    step: Flat,
    climb_m: f64,
}

impl<'a> Alterable<'a> {
    /// `seen` has at least two points, and is cut into at most `spans` spans.
    pub fn new(seen: Seen<'a>, spans: usize) -> Self {
        let first_s = seen.age_s + 1.0 - seen.recent.len() as f64;
        let recent = (0..).zip(seen.recent).map(|(k, &at)| Sample::new(first_s + f64::from(k), at));
        let path = Vec::from_iter(seen.outline.iter().copied().chain(recent));
        let courses = courses(&path, 2.0 + 4.0 * jitter_m(seen.recent)[0]);

        let counted_s = |ends: &[Sample]| (ends[1].time_s - ends[0].time_s).min(LONGEST_COUNTED_S);
        let span_s = path.windows(2).map(counted_s).sum::<f64>() / spans as f64;
        let (mut legs, mut spans_s, mut passed_s) = (Vec::new(), Vec::<[f64; 2]>::new(), 0.0);
        for (index, ends) in path.windows(2).enumerate() {
            let is_full = passed_s >= spans_s.len() as f64 * span_s - 1e-9;
            match spans_s.last_mut() {
                Some([_, end_s]) if !is_full => *end_s = ends[1].time_s,
                _ => spans_s.push([ends[0].time_s, ends[1].time_s]),
            }
            passed_s += counted_s(ends);
            let (moved, course) = (ends[1].position - ends[0].position, courses[index]);
            legs.push(Leg {
                span: spans_s.len() - 1,
                duration_s: ends[1].time_s - ends[0].time_s,
                turn: course * courses[index.saturating_sub(1)].conj(),
                step: Flat::new(moved.x, moved.y) * course.conj(),
                climb_m: moved.z,
            });
        }
        let (start, first_course) = (path[0].position, courses[0]);
        Self { seen, start, first_course, cruise_m_s: cruise_m_s(&legs), legs, spans_s }
    }

    /// The span and the channel of each motion.
    pub fn motions(&self) -> impl Iterator<Item = ([f64; 2], MotionChannel)> {
        self.spans_s.iter().flat_map(|&span_s| MotionChannel::ALL.map(|channel| (span_s, channel)))
    }

    /// The features of the flight that has only the [motions](Self::motions) that are `kept`.
    pub fn read(&self, inputs: Inputs, kept: &[bool]) -> Features {
        let positions = self.positions(kept);
        let (early, recent) = positions.split_at(self.seen.outline.len());
        let outline =
            self.seen.outline.iter().zip(early).map(|(old, &at)| Sample::new(old.time_s, at));
        inputs.read_seen(Seen { outline: &Vec::from_iter(outline), recent, ..self.seen })
    }

    fn positions(&self, kept: &[bool]) -> Vec<Enu> {
        let (mut position, mut course) = (self.start, self.first_course);
        let later = self.legs.iter().map(|leg| {
            let [has_speed, has_turn, has_climb] = kept.as_chunks().0[leg.span];
            if has_turn {
                course *= leg.turn;
            }
            let steady = Flat::from(self.cruise_m_s * leg.duration_s);
            let step = course * if has_speed { leg.step } else { steady };
            position += Enu::new(step.re, step.im, if has_climb { leg.climb_m } else { 0.0 });
            position
        });
        [self.start].into_iter().chain(later).collect()
    }
}

/// Each leg's direction of travel, from the latest point that is `clear_m` behind. So it holds
/// through a stop, and the noise of a drone at rest is no turn.
fn courses(path: &[Sample], clear_m: f64) -> Vec<Flat> {
    let is_clear = |point: &Sample| (point.position - path[0].position).xy().norm() >= clear_m;
    let departure = path.iter().position(is_clear).unwrap_or(path.len() - 1);
    let course = |end: usize| {
        let behind = path[..end].iter().rev().map(|point| point.position);
        let ahead = Frame::heading(behind, path[end].position, clear_m);
        Flat::new(ahead.x, ahead.y)
    };
    (1..path.len()).map(|end| course(end.max(departure))).collect()
}

/// The mean speed by distance, which stops do not lower.
fn cruise_m_s(legs: &[Leg]) -> f64 {
    let ahead_m = |leg: &Leg| leg.step.re.max(0.0);
    let weighted: f64 = legs.iter().map(|leg| ahead_m(leg).powi(2) / leg.duration_s).sum();
    weighted / (legs.iter().map(ahead_m).sum::<f64>() + 1e-9)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// East at 5 m/s for 10 s, a 10 s stop that sinks 10 m, and north for 10 s.
    fn flown(kept: impl Fn(usize, MotionChannel) -> bool) -> Enu {
        let part = |t: f64, from_s: f64| (t - from_s).clamp(0.0, 10.0);
        let at = |t: f64| Enu::new(5.0 * part(t, 0.0), 5.0 * part(t, 20.0), -part(t, 10.0));
        let recent = Vec::from_iter((0..=30).map(f64::from).map(at));
        let track = Alterable::new(Seen { outline: &[], recent: &recent, age_s: 30.0 }, 3);
        assert_eq!(track.spans_s, [[0.0, 10.0], [10.0, 20.0], [20.0, 30.0]]);
        let kept = track.motions().map(|(span_s, channel)| kept(span_s[0] as usize, channel));
        track.positions(&Vec::from_iter(kept))[30]
    }

    #[test]
    fn each_motion_is_taken_out_alone() {
        use MotionChannel::*;
        for (end, expected) in [
            (flown(|_, _| true), [50.0, 50.0, -10.0]),
            (flown(|_, _| false), [150.0, 0.0, 0.0]),
            (flown(|start, channel| (start, channel) != (10, Speed)), [100.0, 50.0, -10.0]),
            (flown(|start, channel| (start, channel) != (10, Climb)), [50.0, 50.0, 0.0]),
            (flown(|start, channel| (start, channel) != (20, Turn)), [100.0, 0.0, -10.0]),
        ] {
            assert!((end - Enu::from(expected)).norm() < 1e-6, "{end:?} for {expected:?}");
        }
    }
}
