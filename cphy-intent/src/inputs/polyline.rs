//! A track as a short list of timed points.

use cphy_core::nalgebra::Vector2;
use cphy_core::{Enu, Sample};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

/// A horizontal position, in metres.
pub(super) type Flat = Vector2<f64>;

/// The most points that stand for a stretch of recent seconds.
const MOST_POINTS: usize = 60;
const LANES: usize = 8;

/// `seconds` as means of a few at a time, which also quietens their noise. The last point is the
/// last second itself, at `end_s`.
pub(super) fn thinned(seconds: &[Enu], end_s: f64) -> impl Iterator<Item = Sample> {
    let (earlier, last) = seconds.split_at(seconds.len() - 1);
    let block = (earlier.len() / MOST_POINTS + 1).min(4);
    let blocks = earlier.rchunks(block).enumerate().rev().map(move |(index, points)| {
        let len = points.len() as f64;
        let time_s = end_s - (index * block) as f64 - (len + 1.0) / 2.0;
        Sample::new(time_s, points.iter().sum::<Enu>() / len)
    });
    blocks.chain([Sample::new(end_s, last[0])])
}

/// The corners of `path` seen from above, by Douglas and Peucker's method: no point of the path
/// is more than `tolerance_m` from the lines between them.
pub(super) fn corners(path: &[Sample], tolerance_m: f64) -> Vec<Flat> {
    let padded = |axis: usize| {
        Vec::from_iter(path.iter().map(|point| point.position[axis]).chain([0.0; LANES]))
    };
    let mut search = Search { x: padded(0), y: padded(1), misses: vec![0.0; path.len() + LANES] };
    let mut corners = Vec::with_capacity(path.len());
    corners.push(path[0].position.xy());
    let (mut from, mut ends) = (0, Vec::with_capacity(path.len()));
    ends.push(path.len() - 1);
    dispatch!(Level::new(), simd => {
        while let Some(&to) = ends.last() {
            if let Some(between) = search.farthest(simd, [from, to], tolerance_m) {
                ends.push(between);
            } else {
                corners.push(path[to].position.xy());
                ends.pop();
                from = to;
            }
        }
    });
    corners
}

/// A path's coordinates, and room for their squared distances from a chord. All three are padded,
/// so that a whole vector fits at any point.
struct Search {
    x: Vec<f64>,
    y: Vec<f64>,
    misses: Vec<f64>,
}

impl Search {
    /// The point between two others that is farthest from their chord, if it is past the tolerance.
    #[inline(always)]
    fn farthest<S: Simd>(
        &mut self,
        simd: S,
        [from, to]: [usize; 2],
        tolerance_m: f64,
    ) -> Option<usize> {
        // The margin settles a tie, as along a parallel side, the same way at every heading.
        const MARGIN: f64 = 1.0 + 1e-6;
        let (dx, dy) = (self.x[to] - self.x[from], self.y[to] - self.y[from]);
        let inverse = 1.0 / (dx * dx + dy * dy + 1e-12);
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        let lanes = f64x8::from_slice(simd, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        let mut largest = zero;
        for first in (from + 1..to).step_by(LANES) {
            let x = f64x8::from_slice(simd, &self.x[first..][..LANES]) - self.x[from];
            let y = f64x8::from_slice(simd, &self.y[first..][..LANES]) - self.y[from];
            let share = ((x * dx + y * dy) * inverse).max(zero).min(one);
            let (x, y) = (x - share * dx, y - share * dy);
            let misses = lanes.simd_lt((to - first) as f64).select(x * x + y * y, zero);
            misses.store_slice(&mut self.misses[first..][..LANES]);
            largest = largest.max(misses);
        }
        let (largest, mut farthest) = (largest.reduce_max(), None);
        let mut to_beat = tolerance_m * tolerance_m * MARGIN;
        for (index, &miss) in (from + 1..).zip(&self.misses[from + 1..to]) {
            if largest <= to_beat {
                break;
            }
            if miss > to_beat {
                (farthest, to_beat) = (Some(index), miss * MARGIN);
            }
        }
        farthest
    }
}

/// `count` points at equal distances along `path`, from its start to its end. `steps_m` are the
/// horizontal distances between its points.
pub(super) fn evenly_spaced(
    path: &[Sample],
    steps_m: &[f64],
    count: usize,
) -> impl Iterator<Item = Sample> {
    // Counting a little of the time as distance gives a still track distinct points too.
    let length = |(leg, step_m): (&[Sample], &f64)| step_m + 0.01 * (leg[1].time_s - leg[0].time_s);
    let lengths: Vec<f64> = path.windows(2).zip(steps_m).map(length).collect();
    let spacing = lengths.iter().sum::<f64>() / (count - 1) as f64;
    let (mut leg, mut passed) = (0, 0.0);
    (0..count).map(move |index| {
        let wanted = index as f64 * spacing;
        while leg + 1 < lengths.len() && passed + lengths[leg] < wanted {
            passed += lengths[leg];
            leg += 1;
        }
        between(&path[leg], &path[leg + 1], (wanted - passed) / lengths[leg])
    })
}

pub(super) fn between(from: &Sample, to: &Sample, share: f64) -> Sample {
    let time_s = from.time_s + (to.time_s - from.time_s) * share;
    Sample::new(time_s, from.position.lerp(&to.position, share))
}

/// The position at `time_s`, or at the nearer end of `path`.
pub(super) fn position_at(path: &[Sample], time_s: f64) -> Enu {
    let after = path.partition_point(|point| point.time_s < time_s).clamp(1, path.len() - 1);
    let (from, to) = (&path[after - 1], &path[after]);
    between(from, to, ((time_s - from.time_s) / (to.time_s - from.time_s)).clamp(0.0, 1.0)).position
}
