//! A track's possible futures, as a fixed set of equally likely paths.

use std::array::from_fn;
use std::sync::LazyLock;

use cphy_core::nalgebra::{Matrix6, SVector};
use cphy_core::{Enu, Estimate, PathPoint, PossiblePath, Sample};
use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

use crate::alert::Evidence;
use crate::sweep::{Bundle, Points};
use crate::{Error, WatchedTrack};

pub(crate) const FUTURES: usize = 128;
/// The longest leg of a future, in seconds.
const STEP_S: f64 = 5.0;
/// The generator of a rank-1 lattice, built component by component. Any run of neighbouring points
/// is evenly spread too, so each learned path can take a run.
const LATTICE: [usize; 12] = [1, 47, 53, 39, 57, 63, 15, 17, 59, 33, 21, 45];

/// A number for each future.
type Each = [f32; FUTURES];

/// Standard normal deviates for the position and the velocity, exactly uncorrelated.
static STATE_DEVIATES: LazyLock<[Each; 6]> = LazyLock::new(|| {
    let mut done: Vec<SVector<f32, FUTURES>> = Vec::new();
    for dimension in [1, 2, 5, 3, 4, 6] {
        let column = SVector::from(normal(dimension));
        done.push(done.iter().fold(column, |rest, unit| rest - unit * unit.dot(&rest)).normalize());
    }
    [3, 4, 5, 0, 1, 2].map(|index| (done[index] * (FUTURES as f32).sqrt()).into())
});

/// How drones are expected to stray from a straight line, and from a learned path.
///
/// Without learned paths, each future keeps its velocity for an exponentially distributed time. It
/// then turns by a normal angle, keeps 0 to 120% of its speed, and gains a random velocity.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MotionSettings {
    /// Manoeuvres a minute; zero gives constant velocity. Default 2.
    pub manoeuvres_per_minute: f64,
    /// The standard deviation of a turn. Default 2.5.
    pub turn_rad: f64,
    /// The standard deviation of the velocity gained, along each horizontal axis; upward it is a
    /// quarter of this. It lets a hovering drone set off. Default 3.
    pub wander_m_s: f64,
    /// Multiplies the standard deviations of learned paths. Default 0.7.
    pub path_spread: f64,
}

impl Default for MotionSettings {
    fn default() -> Self {
        Self { manoeuvres_per_minute: 2.0, turn_rad: 2.5, wander_m_s: 3.0, path_spread: 0.7 }
    }
}

/// What each future has flown by one time, in seconds' worth of a velocity.
#[derive(Debug, Clone)]
struct Stage {
    /// Of its first velocity: ahead, to the left, and up.
    flown_s: [Each; 3],
    wandered_m: Points<FUTURES>,
}

/// Draws the futures of any track over one horizon.
#[derive(Debug, Clone)]
pub(crate) struct Sampler {
    horizon_s: f64,
    stages: Vec<Stage>,
    path_deviates: [Each; 3],
}

impl Sampler {
    pub fn new(horizon_s: f64, motion: &MotionSettings) -> Result<Self, cphy_core::Error> {
        Self::with_step(horizon_s, motion, STEP_S)
    }

    /// For futures that keep their velocity and follow no learned path, so that one leg is enough.
    pub fn straight(horizon_s: f64) -> Result<Self, cphy_core::Error> {
        let motion = MotionSettings { manoeuvres_per_minute: 0.0, ..MotionSettings::default() };
        Self::with_step(horizon_s, &motion, horizon_s)
    }

    fn with_step(
        horizon_s: f64,
        motion: &MotionSettings,
        step_s: f64,
    ) -> Result<Self, cphy_core::Error> {
        use cphy_core::Error;
        let fits = horizon_s > 0.0 && horizon_s <= 600.0;
        Error::check("horizon_s", horizon_s, fits, "above 0, up to 600 s")?;
        for (name, value) in [
            ("manoeuvres_per_minute", motion.manoeuvres_per_minute),
            ("turn_rad", motion.turn_rad),
            ("wander_m_s", motion.wander_m_s),
            ("path_spread", motion.path_spread),
        ] {
            Error::check(name, value, (0.0..=1000.0).contains(&value), "from 0 to 1,000")?;
        }

        let rate = motion.manoeuvres_per_minute.abs() as f32 / 60.0;
        let manoeuvre_s = uniform(0).map(|share| -share.ln() / rate);
        let turns = normal(7).map(|deviate| (deviate * motion.turn_rad as f32).sin_cos());
        let speeds = uniform(8).map(|share| 1.2 * share);
        let wander = [(9, 1.0), (10, 1.0), (11, 0.25)]
            .map(|(axis, share)| normal(axis).map(|z| z * share * motion.wander_m_s as f32));
        let legs = (horizon_s / step_s).ceil();
        let stages = (1..=legs as usize).map(|leg| {
            let time_s = (horizon_s * leg as f64 / legs) as f32;
            let before_s = manoeuvre_s.map(|manoeuvre_s| manoeuvre_s.min(time_s));
            let after_s = before_s.map(|before_s| time_s - before_s);
            let ahead = from_fn(|i| before_s[i] + after_s[i] * speeds[i] * turns[i].1);
            let left = from_fn(|i| after_s[i] * speeds[i] * turns[i].0);
            let wandered_m = wander.map(|velocity| from_fn(|i| after_s[i] * velocity[i]));
            Stage { flown_s: [ahead, left, before_s], wandered_m }
        });
        let path_deviates =
            from_fn(|axis| STATE_DEVIATES[3 + axis].map(|z| z * motion.path_spread as f32));
        Ok(Self { horizon_s, stages: stages.collect(), path_deviates })
    }

    /// The futures of a track that has been checked.
    pub fn futures(&self, track: &WatchedTrack) -> Result<Bundle<FUTURES>, Error> {
        let Estimate { time_s, position, covariance, .. } = track.estimate;
        let root = square_root(&covariance).ok_or(Error::Covariance { time_s })?;
        let start = Sample::new(time_s, position);
        Ok(
            dispatch!(Level::new(), _ => Bundle::new(start, self.horizon_s, self.points(track, &root))),
        )
    }

    #[inline(always)]
    fn points(&self, track: &WatchedTrack, root: &Matrix6<f32>) -> Vec<Points<FUTURES>> {
        let mut state = [[[0.0; FUTURES]; 3]; 2];
        let learned = track.usable_paths();
        let rows = if learned.is_empty() { 6 } else { 3 };
        for (row, values) in state.as_flattened_mut()[..rows].iter_mut().enumerate() {
            for (column, deviates) in STATE_DEVIATES[..=row].iter().enumerate() {
                let weight = root[(row, column)];
                values.iter_mut().zip(deviates).for_each(|(value, z)| *value += weight * z);
            }
        }
        let [offsets, velocity_errors] = &state;
        let mut points = vec![*offsets; self.stages.len() + 1];
        if learned.is_empty() {
            self.fly_on(track.estimate.velocity, velocity_errors, &mut points[1..]);
        } else {
            self.follow(track, learned, &mut points[1..]);
        }
        points
    }

    #[inline(always)]
    fn fly_on(&self, velocity: Enu, errors: &Points<FUTURES>, points: &mut [Points<FUTURES>]) {
        let velocity = velocity.cast::<f32>();
        for ([east, north, up], stage) in points.iter_mut().zip(&self.stages) {
            let Stage { flown_s: [ahead, left, climbed], wandered_m } = stage;
            for i in 0..FUTURES {
                let (x, y) = (velocity.x + errors[0][i], velocity.y + errors[1][i]);
                east[i] += x * ahead[i] - y * left[i] + wandered_m[0][i];
                north[i] += y * ahead[i] + x * left[i] + wandered_m[1][i];
                up[i] += (velocity.z + errors[2][i]) * climbed[i] + wandered_m[2][i];
            }
        }
    }

    /// Gives each path its share of the futures. A future keeps one deviate all along its path.
    #[inline(always)]
    fn follow(&self, track: &WatchedTrack, paths: &[PossiblePath], points: &mut [Points<FUTURES>]) {
        let total: f64 = paths.iter().map(|path| path.probability).sum();
        let step_s = self.horizon_s / points.len() as f64;
        let (mut so_far, mut first) = (0.0, 0);
        for path in paths {
            so_far += path.probability;
            let end = ((so_far / total * FUTURES as f64 + 0.5) as usize).min(FUTURES);
            if end == first {
                continue;
            }
            for (leg, points) in points.iter_mut().enumerate() {
                let point = point_of(path, track, step_s * (leg + 1) as f64);
                let sigmas =
                    [point.horizontal_sigma_m, point.horizontal_sigma_m, point.vertical_sigma_m];
                for (axis, values) in points.iter_mut().enumerate() {
                    let mean = (point.position[axis] - track.estimate.position[axis]) as f32;
                    let deviates = &self.path_deviates[axis][first..end];
                    for (value, z) in values[first..end].iter_mut().zip(deviates) {
                        *value += mean + sigmas[axis] as f32 * z;
                    }
                }
            }
            first = end;
        }
    }
}

/// Where `path` is `ahead_s` after the track's estimate. Past its end, its last leg goes on.
#[inline(always)]
fn point_of(path: &PossiblePath, track: &WatchedTrack, ahead_s: f64) -> PathPoint {
    let age_s = track.paths_age_s();
    let horizon_s = age_s + ahead_s;
    let next = path.points.iter().take_while(|point| point.horizon_s < horizon_s).count();
    let next = next.min(path.points.len() - 1);
    let position = track.estimate.position;
    let now =
        PathPoint { horizon_s: age_s, position, horizontal_sigma_m: 0.0, vertical_sigma_m: 0.0 };
    let (from, to) = (path.points[..next].last().unwrap_or(&now), &path.points[next]);
    let share = (horizon_s - from.horizon_s) / (to.horizon_s - from.horizon_s);
    let between = |from: f64, to: f64| from + share * (to - from);
    PathPoint {
        horizon_s,
        position: from.position.zip_map(&to.position, between),
        horizontal_sigma_m: between(from.horizontal_sigma_m, to.horizontal_sigma_m),
        vertical_sigma_m: between(from.vertical_sigma_m, to.vertical_sigma_m),
    }
}

/// What the futures' times of entry say. Those that never enter have infinity.
pub(crate) fn evidence(times_s: &Each) -> Evidence {
    // Times are never negative, so their bits sort as they do.
    let mut keys = times_s.map(|time_s| time_s.abs().to_bits());
    let count_below = |limit: u32| keys.iter().map(|&key| u32::from(key < limit)).sum::<u32>();
    let (entering, inside) = (count_below(f32::INFINITY.to_bits()), count_below(1));
    let median =
        |count: u32| f32::from_bits(*keys.select_nth_unstable(count as usize / 2).1).into();
    Evidence {
        probability: f64::from(entering) / FUTURES as f64,
        time_left_s: entering.checked_sub(1).map(median),
        probability_inside: f64::from(inside) / FUTURES as f64,
        violation: None,
    }
}

/// The Cholesky factor. The diagonal is nudged, so that an exactly known state has one too.
fn square_root(covariance: &Matrix6<f64>) -> Option<Matrix6<f32>> {
    let nudge = covariance.diagonal().map(|variance| 1e-9 * variance + 1e-12);
    Some((covariance + Matrix6::from_diagonal(&nudge)).cholesky()?.unpack().cast())
}

fn uniform(dimension: usize) -> Each {
    from_fn(|i| ((2 * i + 1) * LATTICE[dimension] % (2 * FUTURES)) as f32 / (2 * FUTURES) as f32)
}

/// By Tukey's lambda approximation of the normal quantile, which is good to 0.02 here.
fn normal(dimension: usize) -> Each {
    uniform(dimension).map(|share| 4.91 * (share.powf(0.14) - (1.0 - share).powf(0.14)))
}
