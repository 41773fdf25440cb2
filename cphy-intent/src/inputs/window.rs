//! The paper's sub-trajectory and summary features.

use cphy_core::Enu;
use cphy_core::nalgebra::Vector2;

use super::{Cue, Features, Frame, Layout, softened};

const CHANNELS: usize = 6;

pub(super) fn layout(seconds: usize) -> Layout {
    Layout { steps: seconds, channels: CHANNELS, summary: 4 * CHANNELS }
}

pub(super) fn cues(seconds: usize) -> Vec<Cue> {
    use Cue::*;
    let channels = [Outline, Outline, Height, LatestMotion, LatestMotion, Height];
    [channels.repeat(seconds), channels.map(|cue| [cue; 4]).concat()].concat()
}

pub(super) fn read(window: &[Enu], turned: bool) -> Features {
    let origin = window[window.len() - 1];
    let heading = Frame::heading(window.iter().rev().copied(), origin, 4.0);
    let ahead = if turned { heading } else { Vector2::x() };
    let frame = Frame { origin, ahead, horizontal_m: 100.0, vertical_m: 100.0 };

    let mut sequence = Vec::with_capacity(window.len() * CHANNELS);
    for (second, position) in window.iter().enumerate() {
        let velocity = window[second.max(1)] - window[second.max(1) - 1];
        for vector in [position - window[0], velocity] {
            let compress = |value: f64| if turned { softened(value) } else { value } as f32;
            sequence.extend(frame.turn_in(vector).iter().copied().map(compress));
        }
    }
    let summary = (0..CHANNELS).flat_map(|channel| {
        let values = || sequence[channel..].iter().copied().step_by(CHANNELS);
        let mean = values().sum::<f32>() / window.len() as f32;
        let variance =
            values().map(|value| (value - mean).powi(2)).sum::<f32>() / window.len() as f32;
        [mean, variance.sqrt(), values().fold(mean, f32::min), values().fold(mean, f32::max)]
    });
    Features { summary: summary.collect(), sequence, frame }
}
