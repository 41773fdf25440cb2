//! What the drone did the last time that it was in a like place: a lap ago, or two lines back.

use cphy_core::Sample;

use super::polyline::{between, position_at};

pub(super) const FIGURES: usize = 3 + 2 * AHEAD_S.len();
const AHEAD_S: [f64; 5] = [6.0, 12.0, 18.0, 24.0, 30.0];
/// Anything more recent is the present leg.
const YOUNGEST_S: f64 = 12.0;

/// `path` is in the drone's frame and ends at its origin. `unit_m` is 30 s of its travel.
pub(super) fn describe(path: &[Sample], unit_m: f64, figures: &mut Vec<f64>) {
    let now_s = path[path.len() - 1].time_s;
    let candidates = path.windows(2).filter(|leg| leg[1].time_s <= now_s - YOUNGEST_S).map(|leg| {
        let step = (leg[1].position - leg[0].position).xy();
        let share = -leg[0].position.xy().dot(&step) / (step.norm_squared() + 1e-9);
        let point = between(&leg[0], &leg[1], share.clamp(0.0, 1.0));
        // Lying to one side costs little, since a grid repeats itself sideways.
        let distance = (4.0 * point.position.x.abs() + point.position.y.abs()) / unit_m;
        let course = 1.0 - step.x / (step.norm() + 1e-3);
        (distance + 3.0 * course + 2e-4 * (now_s - point.time_s), point)
    });
    let Some((mismatch, then)) = candidates.min_by(|a, b| a.0.total_cmp(&b.0)) else {
        return figures.extend([0.0; FIGURES]);
    };
    let likeness = (-mismatch).exp();
    let ago = (now_s - then.time_s).ln();
    figures.extend([likeness, likeness * then.position.y / unit_m, likeness * ago]);
    for ahead_s in AHEAD_S {
        let moved = (position_at(path, then.time_s + ahead_s) - then.position) / unit_m;
        // How it differed from flying straight on, so that no precedent reads as no news.
        figures.extend([moved.x - ahead_s / 30.0, moved.y].map(|part| likeness.sqrt() * part));
    }
}
