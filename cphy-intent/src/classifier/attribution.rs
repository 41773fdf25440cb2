//! Each input's part in the classifier's leaning towards one label.

use burn::tensor::Tensor;
use cphy_nn::{DeepShap, ExpectedGradientsSettings, Pass, expected_gradients};

use super::{Classifier, NoveltyScore};
use crate::network::{Batch, values};
use crate::preprocessing::inference;
use crate::{Error, Features};

/// The gradients along the one line from the mean training example to the track.
const GRADIENTS: usize = 32;

impl Classifier {
    /// How much each input raised the log-odds of `class` over the mean of the others', from those
    /// of the mean training example, whose standard scores are all zero. `None` stands for unknown,
    /// which has an output to explain only if novelty is by contrast.
    pub(crate) fn attribute(
        &self,
        features: &Features,
        class: Option<usize>,
    ) -> Result<Vec<f32>, Error> {
        let Some(weights) = self.log_odds_weights(class) else { return Ok(Vec::new()) };
        let (network, pass) = (&self.networks.network, inference());
        let batch = self.preprocessing.batch([features].into_iter(), &pass);
        let layout = self.preprocessing.inputs.layout();
        let mut input = values(batch.sequence)?;
        let sequence = input.len();
        if self.description.settings.network.reads_summary {
            input.extend(values(batch.summary)?);
        }
        let mean = [vec![0.0; input.len()]];
        if let Some(layers) = network.dense_layers() {
            return Ok(DeepShap::new(layers, &mean)?.explain_sum(&input, &weights)?.values);
        }

        let log_odds = |rows: Tensor<2>| {
            let ([count, width], pass) = (rows.dims(), &mut Pass::inference(&rows.device()));
            // A network that does not read the summary is given the sequence in its place.
            let first = if width > sequence { sequence } else { 0 };
            let batch = Batch {
                summary: rows.clone().narrow(1, first, width - first).unsqueeze_dim(1),
                sequence: rows.narrow(1, 0, sequence).reshape([
                    count,
                    layout.steps,
                    layout.channels,
                ]),
            };
            let weights = pass.tensor(weights.clone(), [1, 1, weights.len()]);
            (network.forward(&batch, pass).values * weights).sum_dim(2).reshape([count])
        };
        let settings = ExpectedGradientsSettings { samples: GRADIENTS, ..Default::default() };
        Ok(expected_gradients(log_odds, &input, &mean, pass.device(), &settings)?.values)
    }

    /// The weight of each of the network's outputs in those log-odds.
    fn log_odds_weights(&self, class: Option<usize>) -> Option<Vec<f32>> {
        let (classes, settings) = (self.classes().len(), &self.description.settings);
        let (own, rivals, scale) = match class {
            Some(class) => (class, classes - 1, self.description.temperature.recip() as f32),
            None if settings.novelty == NoveltyScore::Contrast => (classes, classes, 1.0),
            None => return None,
        };
        let mut weights = vec![-scale / rivals as f32; classes];
        weights.resize(settings.outputs(classes), 0.0);
        weights[own] = scale;
        Some(weights)
    }
}
