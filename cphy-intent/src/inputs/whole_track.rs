//! The default model's features. Lengths are divided by the track's own size or speed and given
//! once as a logarithm, so a pattern looks alike at any scale.

use cphy_core::{Enu, Sample};

use super::polyline::{evenly_spaced, thinned};
use super::shape::{self, Shape};
use super::{Cue, Features, Frame, Layout, Seen, precedent, softened};

/// The latest motion is the mean velocity between each two of these times.
const LAGS_S: [usize; 14] = [0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 34, 46, 64];
/// The stretch whose shape is described beside the whole path's.
const LATE_SECONDS: usize = 90;
const LAST_CORNERS: usize = 5;
const OUTLINE_STEPS: usize = 20;

pub(super) const LAYOUT: Layout = Layout {
    steps: OUTLINE_STEPS,
    channels: 4,
    summary: 8
        + 3 * (LAGS_S.len() - 1)
        + 2 * shape::FIGURES
        + 3 * (LAST_CORNERS + 1)
        + precedent::FIGURES,
};

/// In the order in which [`read`] gives the values.
pub(super) fn cues() -> Vec<Cue> {
    use Cue::*;
    [
        [Outline, Outline, Height, Stops].repeat(OUTLINE_STEPS),
        vec![Age, Age, Speed, Height, Noise, Noise, Noise, Noise],
        [LatestMotion, LatestMotion, Height].repeat(LAGS_S.len() - 1),
        shape::cues().repeat(2),
        vec![Outline; 3 * (LAST_CORNERS + 1)],
        vec![Repetition; precedent::FIGURES],
    ]
    .concat()
}

pub(super) fn read(Seen { outline, recent, age_s }: Seen) -> Features {
    let motion = Motion::of(&recent[recent.len().saturating_sub(LAGS_S[LAGS_S.len() - 1] + 1)..]);
    let origin = recent[recent.len() - 1];
    let earlier = outline.iter().rev().map(|point| point.position);
    let clear_m = 2.0 + 3.0 * motion.jitter_m[0] + 0.5 * motion.speed_m_s;
    let frame = Frame {
        origin,
        ahead: Frame::heading(recent.iter().rev().copied().chain(earlier), origin, clear_m),
        horizontal_m: 30.0 * motion.speed_m_s,
        vertical_m: 20.0 * motion.climb_m_s,
    };
    let local = |point: Sample| Sample::new(point.time_s, frame.local(point.position));
    let whole = outline.iter().copied().chain(thinned(recent, age_s));
    let whole: Vec<Sample> = whole.map(local).collect();
    let late = thinned(&recent[recent.len().saturating_sub(LATE_SECONDS)..], age_s);
    let late: Vec<Sample> = late.map(local).collect();
    let shape = Shape::of(&whole);

    let mut summary = Vec::with_capacity(LAYOUT.summary);
    summary.extend([age_s, motion.seconds.len() as f64].map(f64::ln));
    motion.describe(&frame, &mut summary);
    shape.describe(&mut summary);
    Shape::of(&late).describe(&mut summary);
    describe_corners(&shape, frame.horizontal_m, &mut summary);
    precedent::describe(&whole, frame.horizontal_m, &mut summary);
    let summary = summary.into_iter().map(|figure| figure as f32).collect();
    Features { sequence: outline_steps(&whole, &shape), summary, frame }
}

/// The last minute of a track.
struct Motion<'a> {
    seconds: &'a [Enu],
    /// The typical speed, plus a floor that keeps a hovering track's noise small.
    speed_m_s: f64,
    climb_m_s: f64,
    /// The roughness from second to second, horizontal and vertical.
    jitter_m: [f64; 2],
}

impl<'a> Motion<'a> {
    fn of(seconds: &'a [Enu]) -> Self {
        let velocities = || seconds.windows(5).map(|near| (near[4] - near[0]) / 4.0);
        let [speed, climb] = typical(velocities());
        let [late_speed, late_climb] = typical(velocities().rev().take(3));
        let speed_m_s = 1.0 + (speed + late_speed) / 2.0;
        let climb_m_s = 0.3 + (climb + late_climb) / 2.0 + 0.02 * speed_m_s;
        Self { seconds, speed_m_s, climb_m_s, jitter_m: jitter_m(seconds) }
    }

    fn describe(&self, frame: &Frame, figures: &mut Vec<f64>) {
        let [jitter_m, height_jitter_m] = self.jitter_m.map(|metres| metres + 0.05);
        let sizes = [self.speed_m_s, self.climb_m_s, jitter_m, height_jitter_m];
        figures.extend(sizes.map(f64::ln));
        figures
            .extend([jitter_m / self.speed_m_s, height_jitter_m / self.climb_m_s].map(f64::sqrt));
        let ago = |lag_s: usize| self.seconds[(self.seconds.len() - 1).saturating_sub(lag_s)];
        for lags_s in LAGS_S.windows(2) {
            let velocity =
                frame.turn_in(ago(lags_s[0]) - ago(lags_s[1])) / (lags_s[1] - lags_s[0]) as f64;
            let units = Enu::new(self.speed_m_s, self.speed_m_s, self.climb_m_s);
            figures.extend(velocity.component_div(&units).iter().map(|&part| softened(part)));
        }
    }
}

/// The roughness of positions one second apart, horizontal and vertical, from their third
/// difference, which is blind to steady turns.
pub(crate) fn jitter_m(seconds: &[Enu]) -> [f64; 2] {
    let wobble = |near: &[Enu]| (near[3] - near[0] + 3.0 * (near[1] - near[2])) / 4.5;
    typical(seconds.windows(4).map(wobble))
}

/// The mean horizontal and vertical size.
fn typical(differences: impl ExactSizeIterator<Item = Enu>) -> [f64; 2] {
    let count = differences.len().max(1) as f64;
    let sum = differences.fold([0.0; 2], |sum, d| [sum[0] + d.xy().norm(), sum[1] + d.z.abs()]);
    sum.map(|total| total / count)
}

/// Where the last few corners and the start lie, which tells where the next corner may be.
fn describe_corners(shape: &Shape, unit_m: f64, figures: &mut Vec<f64>) {
    let corner = |back: usize| shape.corners[(shape.corners.len() - 1).saturating_sub(back)];
    for offset in (1..=LAST_CORNERS).map(corner).chain([shape.corners[0]]) {
        let distance_m = offset.norm() + 1.0;
        figures.extend([
            softened(offset.x / unit_m),
            softened(offset.y / unit_m),
            offset.y / distance_m,
        ]);
    }
}

/// The path at equal distances: ahead, left, up, and how long it lingered there.
fn outline_steps(path: &[Sample], shape: &Shape) -> Vec<f32> {
    let size_m = shape.size_m;
    let points: Vec<Sample> = evenly_spaced(path, &shape.steps_m, OUTLINE_STEPS + 1).collect();
    let usual_s = (points[OUTLINE_STEPS].time_s - points[0].time_s) / OUTLINE_STEPS as f64;
    let steps = points.windows(2).flat_map(|leg| {
        let (position, lingered) = (leg[0].position, (leg[1].time_s - leg[0].time_s) / usual_s);
        [
            position.x / size_m,
            position.y / size_m,
            softened(position.z / 15.0),
            lingered.max(0.0).sqrt(),
        ]
    });
    steps.map(|value| value as f32).collect()
}
