//! From tracks to tensors, the same way in training and in use.

use std::sync::Arc;

use burn::tensor::Device;
use cphy_core::{History, Intent};
use cphy_nn::Pass;
use serde::{Deserialize, Serialize};

use crate::network::Batch;
use crate::{Error, Features, Inputs};

pub(crate) const MAX_CLASSES: usize = 64;
/// Standard scores are cut off here, so that one wild figure cannot swamp the rest.
const LARGEST_SCORE: f32 = 12.0;
/// Enough tracks to share a layer's fixed cost, and few enough to stay in the cache.
pub(crate) const TRACKS_AT_ONCE: usize = 128;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Preprocessing {
    pub inputs: Inputs,
    pub classes: Vec<Arc<str>>,
    sequence: Scaling,
    summary: Scaling,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Scaling {
    mean: Vec<f32>,
    inverse_deviation: Vec<f32>,
}

impl Preprocessing {
    pub fn fit(inputs: Inputs, classes: Vec<Arc<str>>, examples: &[&Features]) -> Self {
        let layout = inputs.layout();
        let steps = examples.iter().flat_map(|example| example.sequence.chunks(layout.channels));
        let summaries = examples.iter().map(|example| &example.summary[..]);
        let (sequence, summary) =
            (Scaling::fit(steps, layout.channels), Scaling::fit(summaries, layout.summary));
        Self { inputs, classes, sequence, summary }
    }

    /// Checks one that was read from a file.
    pub fn check(&self) -> Result<(), Error> {
        self.inputs.check()?;
        check_class_count(self.classes.len())?;
        check_order(&self.classes)?;
        if self.classes.iter().any(|class| &**class == Intent::UNKNOWN) {
            return Err(Error::ReservedClass);
        }
        let layout = self.inputs.layout();
        for (scaling, width) in [(&self.sequence, layout.channels), (&self.summary, layout.summary)]
        {
            for values in [&scaling.mean, &scaling.inverse_deviation] {
                cphy_core::Error::check_length("scaling values", width, values.len())?;
                values.iter().try_for_each(|&value| {
                    cphy_core::Error::check_finite("a scaling value", value.into()).map(drop)
                })?;
            }
        }
        Ok(())
    }

    pub fn batch<'a>(
        &self,
        tracks: impl ExactSizeIterator<Item = &'a Features>,
        pass: &Pass,
    ) -> Batch {
        let (count, layout) = (tracks.len(), self.inputs.layout());
        let mut sequence = Vec::with_capacity(count * layout.steps * layout.channels);
        let mut summary = Vec::with_capacity(count * layout.summary);
        let each_step = self.sequence.repeated(layout.steps);
        for features in tracks {
            each_step.append(&features.sequence, &mut sequence);
            self.summary.append(&features.summary, &mut summary);
        }
        Batch {
            sequence: pass.tensor(sequence, [count, layout.steps, layout.channels]),
            summary: pass.tensor(summary, [count, 1, layout.summary]),
        }
    }

    /// What `answer` gives for each track that is long enough. It gets them in batches, each with
    /// its index in `tracks`.
    pub fn answer_each<'a, T>(
        &self,
        tracks: impl ExactSizeIterator<Item = &'a History>,
        mut answer: impl FnMut(&[(usize, Features)], &Batch, &mut Pass) -> Result<Vec<T>, Error>,
    ) -> Result<Vec<Option<T>>, Error> {
        let mut answers: Vec<Option<T>> = (0..tracks.len()).map(|_| None).collect();
        let mut readable =
            tracks.enumerate().filter_map(|(index, track)| Some((index, self.inputs.read(track)?)));
        let pass = &mut inference();
        loop {
            let chunk: Vec<_> = readable.by_ref().take(TRACKS_AT_ONCE).collect();
            if chunk.is_empty() {
                return Ok(answers);
            }
            let batch = self.batch(chunk.iter().map(|(_, features)| features), pass);
            for ((index, _), found) in chunk.iter().zip(answer(&chunk, &batch, pass)?) {
                answers[*index] = Some(found);
            }
        }
    }
}

pub(crate) fn inference() -> Pass {
    Pass::inference(&Device::flex())
}

/// Checks names from a file, which training leaves in order and without repeats.
pub(crate) fn check_order(names: &[impl AsRef<str>]) -> Result<(), Error> {
    match names.windows(2).find(|pair| pair[0].as_ref() >= pair[1].as_ref()) {
        Some(pair) => Err(Error::UnorderedNames { name: pair[1].as_ref().to_owned() }),
        None => Ok(()),
    }
}

pub(crate) fn check_class_count(count: usize) -> Result<(), cphy_core::Error> {
    let fits = (2..=MAX_CLASSES).contains(&count);
    cphy_core::Error::check("the number of classes", count as f64, fits, "from 2 to 64").map(drop)
}

impl Scaling {
    fn fit<'a>(rows: impl Iterator<Item = &'a [f32]>, width: usize) -> Self {
        let (mut count, mut sums) = (0.0, vec![[0.0; 2]; width]);
        for row in rows {
            count += 1.0;
            for (sum, &value) in sums.iter_mut().zip(row) {
                *sum = [sum[0] + f64::from(value), sum[1] + f64::from(value).powi(2)];
            }
        }
        // The floor keeps a figure that hardly varied in training from being blown up.
        let deviation = |[sum, squares]: [f64; 2]| {
            (squares / count - (sum / count).powi(2)).max(0.0).sqrt().max(0.02)
        };
        Self {
            mean: sums.iter().map(|sum| (sum[0] / count) as f32).collect(),
            inverse_deviation: sums.iter().map(|&sum| deviation(sum).recip() as f32).collect(),
        }
    }

    fn repeated(&self, times: usize) -> Self {
        Self {
            mean: self.mean.repeat(times),
            inverse_deviation: self.inverse_deviation.repeat(times),
        }
    }

    fn append(&self, row: &[f32], scores: &mut Vec<f32>) {
        let terms = row.iter().zip(&self.mean).zip(&self.inverse_deviation);
        scores.extend(terms.map(|((value, mean), inverse)| {
            ((value - mean) * inverse).clamp(-LARGEST_SCORE, LARGEST_SCORE)
        }));
    }
}
