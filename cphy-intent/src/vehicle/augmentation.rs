//! Changed copies of a sampled log.

use serde::{Deserialize, Serialize};

use crate::random::Random;

/// A change to a sampled log. None of them fills in a missing value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Augmentation {
    /// Each quarter runs at its own pace, up to three times another's. The ends stay put.
    TimeWarp,
    /// Each feature is rounded to 10 to 30 even levels across its range.
    Quantise,
    /// Each feature drifts along a random walk, by up to a fifth of its range.
    Drift,
    /// The intervals run backwards.
    Reverse,
}

/// The stretches of a time warp or a drift.
const PIECES: usize = 4;

impl Augmentation {
    /// All four.
    pub const ALL: [Self; 4] = [Self::TimeWarp, Self::Quantise, Self::Drift, Self::Reverse];

    /// `values` holds intervals one after another, each of `channels` values, with NaN for missing.
    pub(super) fn apply(self, values: &[f32], channels: usize, random: &mut Random) -> Vec<f32> {
        let last = values.len() / channels - 1;
        let each = |value: &dyn Fn(usize, usize) -> f32| -> Vec<f32> {
            (0..values.len()).map(|index| value(index / channels, index % channels)).collect()
        };
        let at = |step: usize, channel: usize| values[step * channels + channel];
        let progress = |step: usize| step as f32 / last.max(1) as f32;
        let ranges = Vec::from_iter((0..channels).map(|channel| {
            let column = (0..=last).map(|step| at(step, channel));
            let low = column.clone().fold(f32::NAN, f32::min);
            (low, column.fold(low, f32::max) - low)
        }));
        match self {
            Self::Reverse => each(&|step, channel| at(last - step, channel)),
            Self::TimeWarp => {
                let clock = Walk::new(|| random.between(1.0, 3.0));
                each(&|step, channel| {
                    let place = clock.at(progress(step)) * last as f32;
                    let before = (place as usize).min(last);
                    let (from, to) = (at(before, channel), at((before + 1).min(last), channel));
                    let between = from + (to - from) * place.fract();
                    if between.is_nan() { at(place.round() as usize, channel) } else { between }
                })
            }
            Self::Quantise => {
                let spaces = random.count(9, 29) as f32;
                each(&|step, channel| {
                    let (low, range) = ranges[channel];
                    let space = (range / spaces).max(f32::MIN_POSITIVE);
                    low + ((at(step, channel) - low) / space).round() * space
                })
            }
            Self::Drift => {
                let drifts = Vec::from_iter(ranges.iter().map(|(_, range)| {
                    (range * random.between(0.0, 0.2) as f32, Walk::new(|| random.normal()))
                }));
                each(&|step, channel| {
                    let (size, walk) = &drifts[channel];
                    at(step, channel) + size * walk.at(progress(step))
                })
            }
        }
    }
}

/// A broken line that starts at 0 and is at most 1 away from it.
struct Walk([f32; PIECES + 1]);

impl Walk {
    fn new(mut step: impl FnMut() -> f64) -> Self {
        let mut knots = [0.0_f32; PIECES + 1];
        for index in 0..PIECES {
            knots[index + 1] = knots[index] + step() as f32;
        }
        let farthest = knots.iter().fold(f32::MIN_POSITIVE, |most, knot| most.max(knot.abs()));
        Self(knots.map(|knot| knot / farthest))
    }

    /// Its value at `progress` from 0 to 1.
    fn at(&self, progress: f32) -> f32 {
        let place = progress * PIECES as f32;
        let piece = (place as usize).min(PIECES - 1);
        self.0[piece] + (self.0[piece + 1] - self.0[piece]) * (place - piece as f32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A ramp from 0 to 100 after `change`, beside a channel that must stay missing.
    fn ramp_after(change: Augmentation, seed: u64) -> Vec<f32> {
        let values = Vec::from_iter((0..=100).flat_map(|step| [step as f32, f32::NAN]));
        let changed = change.apply(&values, 2, &mut Random::new(seed, 0));
        assert!(changed.iter().skip(1).step_by(2).all(|value| value.is_nan()));
        let ramp = Vec::from_iter(changed.into_iter().step_by(2));
        assert!(ramp.iter().zip(0..).any(|(&value, step)| value != step as f32));
        ramp
    }

    #[test]
    fn each_change_keeps_to_its_definition() {
        for seed in 0..20 {
            let reversed = ramp_after(Augmentation::Reverse, seed);
            assert!(reversed.into_iter().eq((0..=100).rev().map(|step| step as f32)));

            let warped = ramp_after(Augmentation::TimeWarp, seed);
            assert!(warped[0] == 0.0 && (warped[100] - 100.0).abs() < 1e-3);
            assert!(warped.windows(2).all(|pair| (0.33..3.0).contains(&(pair[1] - pair[0]))));

            let mut levels = ramp_after(Augmentation::Quantise, seed);
            levels.dedup();
            assert!((10..=30).contains(&levels.len()));

            let drifted = ramp_after(Augmentation::Drift, seed);
            assert!(
                drifted.iter().zip(0..).all(|(value, step)| (value - step as f32).abs() <= 20.0)
            );
        }
    }

    #[test]
    fn a_single_interval_is_left_as_it_is() {
        for change in Augmentation::ALL {
            assert_eq!(change.apply(&[3.0, -1.0], 2, &mut Random::new(0, 0)), [3.0, -1.0]);
        }
    }
}
