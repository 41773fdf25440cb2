//! The small classifier inside both models, and the scaling of its inputs.

use burn::module::Module;
use burn::tensor::activation::log_softmax;
use burn::tensor::{Device, Tensor};
use cphy_core::softmax;
use cphy_nn::{
    Activation, Cell, Dense, Directions, Examples, Init, Observer, Pass, Recurrent, TrainSettings,
};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::network::values;
use crate::preprocessing::inference;

/// Standard scores are cut off here, so that one wild value cannot swamp the rest.
const LARGEST_SCORE: f64 = 8.0;
/// How many of the training rows judge each epoch.
const WATCHED_ROWS: usize = 256;

/// Steps one after another, each with the same channels, and the index of their class.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Row {
    /// NaN stands for a missing value.
    pub values: Vec<f32>,
    pub class: usize,
}

/// Each channel's mean and standard deviation over the values that are present.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Scaling(Vec<[f64; 2]>);

impl Scaling {
    pub fn fit<'a>(rows: impl Iterator<Item = &'a [f64]> + Clone, channels: usize) -> Self {
        let moments = (0..channels).map(|channel| {
            let all = rows.clone().flat_map(|row| row.iter().skip(channel).step_by(channels));
            let present: Vec<f64> = all.copied().filter(|value| !value.is_nan()).collect();
            let count = present.len().max(1) as f64;
            let mean = present.iter().sum::<f64>() / count;
            let variance = present.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
            // The floor keeps a constant's rounding errors from being blown up.
            [mean, variance.sqrt().max(1e-9 * (1.0 + mean.abs()))]
        });
        Self(moments.collect())
    }

    /// Checks one that was read from a file.
    pub fn check(&self, channels: usize) -> Result<(), cphy_core::Error> {
        cphy_core::Error::check_length("scaled channels", channels, self.0.len())?;
        self.0.iter().try_for_each(|&[_, deviation]| {
            cphy_core::Error::check_positive("a standard deviation", deviation).map(drop)
        })
    }

    /// The standard scores of `row`. Missing values stay missing.
    pub fn apply(&self, row: &[f64]) -> Vec<f32> {
        let score = |(value, [mean, deviation]): (&f64, &[f64; 2])| {
            ((value - mean) / deviation).clamp(-LARGEST_SCORE, LARGEST_SCORE) as f32
        };
        row.iter().zip(self.0.iter().cycle()).map(score).collect()
    }
}

#[derive(Module, Debug)]
pub(super) struct Network {
    lstm: Option<Recurrent>,
    layers: Vec<Dense>,
    channels: usize,
}

impl Network {
    /// A many-to-one LSTM that reads each value with its mask, and a linear output.
    pub fn lstm(channels: usize, units: usize, classes: usize, seed: u64) -> Self {
        let init = &mut Init::new(seed, &Device::flex());
        let lstm = Recurrent::new(Cell::Lstm, [2 * channels, units], Directions::Forward, init);
        let layers = vec![Dense::new([units, classes], Activation::Linear, init)];
        Self { lstm: Some(lstm), layers, channels }
    }

    /// Two hidden layers over a single step that has every value.
    pub fn dense(channels: usize, units: usize, classes: usize, seed: u64) -> Self {
        let init = &mut Init::new(seed, &Device::flex());
        let layers = vec![
            Dense::new([channels, units], Activation::Swish, init),
            Dense::new([units, units], Activation::Swish, init),
            Dense::new([units, classes], Activation::Linear, init),
        ];
        Self { lstm: None, layers, channels }
    }

    /// Trains on all of `rows`. None is held out, since a rare class has none to spare.
    pub fn fit(
        self,
        rows: &[Row],
        settings: &TrainSettings,
        observer: Observer,
    ) -> Result<Self, Error> {
        // An odd stride meets both classes of rows that alternate.
        let watched = Rows(rows.iter().step_by((rows.len() / WATCHED_ROWS) | 1).collect());
        Ok(cphy_nn::train(self, &Rows(rows.iter().collect()), &watched, settings, observer)?.model)
    }

    pub fn probabilities(&self, row: &[f32]) -> Result<Vec<f64>, Error> {
        Ok(softmax(&values(self.logits(&[row], &inference()))?, 1.0))
    }

    fn logits(&self, rows: &[&[f32]], pass: &Pass) -> Tensor<3> {
        let (steps, all) = (rows[0].len() / self.channels, rows.iter().copied().flatten());
        let summary = match &self.lstm {
            None => pass.tensor(all.copied().collect(), [rows.len(), 1, self.channels]),
            Some(lstm) => {
                let masked = all.flat_map(|&x| if x.is_nan() { [0.0, 0.0] } else { [x, 1.0] });
                let inputs = pass.tensor(masked.collect(), [rows.len(), steps, 2 * self.channels]);
                lstm.forward(inputs).narrow(1, steps - 1, 1)
            }
        };
        self.layers.iter().fold(summary, |x, layer| layer.forward(x))
    }
}

struct Rows<'a>(Vec<&'a Row>);

impl Examples<Network> for Rows<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn loss(&self, network: &Network, indices: &[usize], pass: &mut Pass) -> Tensor<1> {
        let rows = || indices.iter().map(|&index| self.0[index]);
        let logits = network.logits(&Vec::from_iter(rows().map(|row| &row.values[..])), pass);
        let shape = logits.dims();
        let truth = rows().flat_map(|row| (0..shape[2]).map(|class| f32::from(class == row.class)));
        (log_softmax(logits, 2) * pass.tensor(truth.collect(), shape)).sum() / -(shape[0] as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scaling_skips_missing_values_and_keeps_them_missing() {
        let rows = [[1.0, f64::NAN, 3.0, 10.0], [f64::NAN, 30.0, f64::NAN, f64::NAN]];
        let scaling = Scaling::fit(rows.iter().map(|row| &row[..]), 2);
        let scores = scaling.apply(&rows[0]);
        assert_eq!([scores[0], scores[2], scores[3]], [-1.0, 1.0, -1.0]);
        assert!(scores[1].is_nan());
    }
}
