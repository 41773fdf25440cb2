//! A track as a short list of timed points.

use cphy_core::nalgebra::Vector2;
use cphy_core::{Enu, Sample};

/// A horizontal position, in metres.
pub(super) type Flat = Vector2<f64>;

/// The most points that stand for a stretch of recent seconds.
const MOST_POINTS: usize = 60;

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
    let mut corners = vec![path[0].position.xy()];
    add_corners(path, tolerance_m * tolerance_m, &mut corners);
    corners
}

fn add_corners(path: &[Sample], tolerance_squared: f64, corners: &mut Vec<Flat>) {
    let (start, end) = (path[0].position.xy(), path[path.len() - 1].position.xy());
    let (chord, mut farthest) = (end - start, (0, tolerance_squared));
    let inverse = 1.0 / (chord.norm_squared() + 1e-12);
    for (index, point) in path.iter().enumerate() {
        let offset = point.position.xy() - start;
        let miss = (offset - chord * (offset.dot(&chord) * inverse).clamp(0.0, 1.0)).norm_squared();
        // The margin settles a tie, as along a parallel side, the same way at every heading.
        if miss > farthest.1 * (1.0 + 1e-6) {
            farthest = (index, miss);
        }
    }
    match farthest.0 {
        index if index == 0 || index == path.len() - 1 => corners.push(end),
        index => {
            add_corners(&path[..=index], tolerance_squared, corners);
            add_corners(&path[index..], tolerance_squared, corners);
        }
    }
}

/// `count` points at equal distances along `path`, from its start to its end.
pub(super) fn evenly_spaced(path: &[Sample], count: usize) -> impl Iterator<Item = Sample> {
    // Counting a little of the time as distance gives a still track distinct points too.
    let length = |leg: &[Sample]| {
        (leg[1].position - leg[0].position).xy().norm() + 0.01 * (leg[1].time_s - leg[0].time_s)
    };
    let lengths: Vec<f64> = path.windows(2).map(length).collect();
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
