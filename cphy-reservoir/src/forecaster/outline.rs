//! The recent path, summarised in a fixed number of points whatever the sample rate.

use crate::saved::Tape;
use crate::vector::approach;

pub(super) const POINTS: usize = 64;

/// The mean of a run of samples.
#[derive(Debug, Clone)]
pub(super) struct Point {
    pub samples: f64,
    pub time_s: f64,
    /// The variance of the samples' times.
    pub spread_s2: f64,
    pub row: Vec<f64>,
}

impl Point {
    fn absorb(&mut self, samples: f64, time_s: f64, spread_s2: f64, row: &[f64]) {
        self.samples += samples;
        let (share, apart_s) = (samples / self.samples, time_s - self.time_s);
        self.spread_s2 += share * (spread_s2 - self.spread_s2 + (1.0 - share) * apart_s * apart_s);
        self.time_s += share * apart_s;
        approach(&mut self.row, row, share);
    }
}

#[derive(Debug, Clone)]
pub(super) struct Outline {
    points: Vec<Point>,
    used: usize,
    /// When the newest point got its first sample.
    opened_s: f64,
}

impl Outline {
    pub fn new(channels: usize) -> Self {
        let point = Point { samples: 0.0, time_s: 0.0, spread_s2: 0.0, row: vec![0.0; channels] };
        Self { points: vec![point; POINTS], used: 0, opened_s: 0.0 }
    }

    /// Oldest first.
    pub fn points(&self) -> &[Point] {
        &self.points[..self.used]
    }

    /// Adds a sample and forgets those older than `memory_s`. Returns whether it began a point.
    pub fn push(&mut self, time_s: f64, row: &[f64], memory_s: f64) -> bool {
        let stale = self.points().partition_point(|point| point.time_s < time_s - memory_s);
        self.used -= stale;
        self.points.rotate_left(stale);

        let width_s = (time_s - self.points[0].time_s) / POINTS as f64;
        if self.used > 0 && time_s - self.opened_s < width_s {
            self.points[self.used - 1].absorb(1.0, time_s, 0.0, row);
            return false;
        }
        if self.used == POINTS {
            self.merge_closest();
        }
        let point = &mut self.points[self.used];
        (point.samples, point.time_s, point.spread_s2) = (1.0, time_s, 0.0);
        point.row.copy_from_slice(row);
        self.used += 1;
        self.opened_s = time_s;
        true
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        tape.count(&mut self.used, POINTS);
        tape.each_finite([&mut self.opened_s]);
        for point in &mut self.points {
            tape.each_not_negative([&mut point.samples, &mut point.spread_s2]);
            tape.each_finite([&mut point.time_s]);
            tape.finite(&mut point.row);
        }
    }

    fn merge_closest(&mut self) {
        // Rounded, so that evenly spaced points merge in the same order on any clock.
        let apart = |later: &usize| {
            ((self.points[*later].time_s - self.points[later - 1].time_s) * 1e4 + 0.5) as i64
        };
        let later = (1..POINTS).min_by_key(apart).unwrap_or(1);
        let (before, after) = self.points.split_at_mut(later);
        let gone = &after[0];
        before[later - 1].absorb(gone.samples, gone.time_s, gone.spread_s2, &gone.row);
        after.rotate_left(1);
        self.used -= 1;
    }
}
