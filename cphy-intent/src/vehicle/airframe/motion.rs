//! How a track moves, as the distributions of its speeds, turns and climbs.

use cphy_core::{Enu, Sample, Trajectory};

use super::bands::{BANDS, Distribution};
use crate::Error;
use crate::analysis::{check_duration, too_short};

/// Each moment is measured from this many seconds on either side.
const REACH_S: usize = 4;
/// Progress is measured from up to this many, which is long enough to outlast a radar's errors.
const FAR_REACH_S: usize = 15;
/// A position that repeats for no longer than this is a fix that was not renewed.
const LONGEST_STALE_S: f64 = 3.5;

type Measure = fn(&Moment) -> f64;

/// A quantity, the least of it that matters, and the weights of each moment, each of which gives a
/// distribution. The weights make time on the ground count for little.
const DISTRIBUTIONS: [(Measure, f64, &[Measure]); 13] = [
    (
        |m| m.speed,
        1.0,
        &[
            Moment::moving,
            Moment::distance,
            |m| m.slow.sideways.powi(2) + 1e-3 * m.distance(),
            |m| m.climb.powi(2) + 1e-3 * m.distance(),
        ],
    ),
    (|m| m.progress, 1.0, &[Moment::distance]),
    (|m| m.climb, 0.03, &[Moment::distance]),
    (|m| m.climb / (m.speed + 0.5), 0.01, &[Moment::distance]),
    (|m| m.slow.ahead, 0.02, &[Moment::distance]),
    (|m| m.slow.sideways, 0.02, &[Moment::distance]),
    (|m| m.slow.upward, 0.01, &[Moment::distance]),
    (|m| m.slow.turn_rate, 0.01, &[Moment::distance]),
    (|m| m.quick.ahead, 0.04, &[Moment::distance]),
    (|m| m.quick.sideways, 0.04, &[Moment::distance]),
    (|m| m.quick.upward, 0.02, &[Moment::distance]),
    (|m| m.quick.turn_rate, 0.01, &[Moment::moving]),
    (|m| m.jerk, 0.03, &[Moment::distance]),
];

/// The bands of the 16 distributions, and how long the track moved.
pub(super) const FIGURES: usize = 16 * BANDS + 1;

/// The motion around one second, in metres, radians and seconds, without signs.
struct Moment {
    speed: f64,
    progress: f64,
    climb: f64,
    /// Between the 4 s before and the 4 s after.
    slow: Change,
    /// Between the 2 s before and the 2 s after.
    quick: Change,
    /// Mostly the sensor's noise, which tells how far to trust the accelerations.
    jerk: f64,
}

/// Accelerations, and the rate of turn.
struct Change {
    ahead: f64,
    sideways: f64,
    upward: f64,
    turn_rate: f64,
}

/// The [`FIGURES`] of `track`.
pub(super) fn read(track: &Trajectory) -> Result<Vec<f64>, Error> {
    check_duration(track)?;
    let mut moments = Vec::new();
    for segment in track.segments() {
        let path = each_second(segment, track.max_gap_s())?;
        moments
            .extend((REACH_S..path.len().saturating_sub(REACH_S)).map(|at| Moment::at(&path, at)));
    }
    if moments.is_empty() {
        return Err(too_short(track, 2 * REACH_S));
    }

    let mut figures = Vec::with_capacity(FIGURES);
    let column = |measure: &dyn Fn(&Moment) -> f64| Vec::from_iter(moments.iter().map(measure));
    for (quantity, least, weights) in DISTRIBUTIONS {
        let distribution = Distribution::of(column(&|m| (quantity(m) + least).ln()));
        figures.extend(weights.iter().flat_map(|weight| distribution.band_means(&column(weight))));
    }
    let moving_s: f64 = moments.iter().map(Moment::moving).sum();
    figures.push(moving_s.min(120.0).ln_1p());
    Ok(figures)
}

/// The positions of a stretch without gaps, one a second. A log that is written faster than its
/// fixes arrive repeats them, which would otherwise read as stopping and starting.
fn each_second(segment: &[Sample], max_gap_s: f64) -> Result<Vec<Enu>, Error> {
    let runs = segment.chunk_by(|a, b| a.position.xy() == b.position.xy());
    let mut fresh = Vec::with_capacity(segment.len());
    for run in runs {
        let last_s = run[run.len() - 1].time_s;
        let is_stale =
            last_s - run[0].time_s <= LONGEST_STALE_S && last_s < segment[segment.len() - 1].time_s;
        fresh.extend(if is_stale { &run[..1] } else { run });
    }
    let path = Trajectory::new(fresh)?.with_max_gap(max_gap_s + LONGEST_STALE_S)?.resample(1.0)?;
    Ok(path.samples().iter().map(|sample| sample.position).collect())
}

impl Moment {
    fn at(path: &[Enu], at: usize) -> Self {
        let velocity = |from: usize, to: usize| (path[to] - path[from]) / (to - from) as f64;
        let change = |lag| Change::between(velocity(at - lag, at), velocity(at, at + lag), lag);
        let now = velocity(at - 2, at + 2);
        let far = velocity(at.saturating_sub(FAR_REACH_S), (at + FAR_REACH_S).min(path.len() - 1));
        let third_difference = path[at + 3] - path[at - 3] - 3.0 * (path[at + 1] - path[at - 1]);
        Self {
            speed: now.xy().norm(),
            progress: far.xy().norm(),
            climb: now.z.abs(),
            slow: change(REACH_S),
            quick: change(2),
            jerk: third_difference.xy().norm() / 8.0,
        }
    }

    /// Near 1 in motion and near 0 at rest, but never 0.
    fn moving(&self) -> f64 {
        let squared = self.speed.powi(2) + self.climb.powi(2);
        squared / (squared + 2.0) + 1e-9
    }

    fn distance(&self) -> f64 {
        self.moving() * (self.speed + self.climb + 0.1)
    }
}

impl Change {
    fn between(before: Enu, after: Enu, lag_s: usize) -> Self {
        let (from, to, lag_s) = (before.xy(), after.xy(), lag_s as f64);
        // The small term gives a vehicle at rest no turn, whatever the rounding.
        let turn_rate = from.perp(&to).abs().atan2(from.dot(&to) + 0.01) / lag_s;
        Self {
            ahead: (to.norm() - from.norm()).abs() / lag_s,
            sideways: turn_rate * from.norm().min(to.norm()),
            upward: (after.z - before.z).abs() / lag_s,
            turn_rate,
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn a_circle_has_its_rate_of_turn_and_no_change_of_speed() {
        let place =
            |second| Enu::new((0.1 * second as f64).cos(), (0.1 * second as f64).sin(), 0.0);
        let moment = Moment::at(&Vec::from_iter((0..9).map(|second| 200.0 * place(second))), 4);
        assert_relative_eq!(moment.slow.turn_rate, 0.1, max_relative = 1e-3);
        assert_relative_eq!(moment.quick.sideways, 20.0 * 20.0 / 200.0, max_relative = 1e-2);
        assert!(moment.slow.ahead < 1e-12);
    }
}
