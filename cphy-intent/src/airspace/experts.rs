//! The deep mixture of experts and its loss.

use burn::module::Module;
use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use cphy_nn::{Examples, Init, Pass};

use super::reach;
use crate::network::{Batch, Network};
use crate::preprocessing::Preprocessing;
use crate::{Example, Inputs, NetworkSettings};

/// The quantile that a reach plus its margin is trained to be. Six faces must hold together.
const MARGIN_QUANTILE: f64 = 0.97;

#[derive(Module, Debug)]
pub(super) struct Experts {
    networks: Vec<Network>,
}

impl Experts {
    pub fn new(settings: &NetworkSettings, count: usize, inputs: Inputs, init: &mut Init) -> Self {
        let outputs = 2 * reach::count(inputs.directions());
        Self {
            networks: (0..count)
                .map(|_| Network::new(settings, inputs.layout(), outputs, init))
                .collect(),
        }
    }

    /// Experts that share one set of weights, so that a small file which claims many large ones
    /// costs little before it is refused.
    pub fn blank(
        settings: &NetworkSettings,
        count: usize,
        inputs: Inputs,
        init: &mut Init,
    ) -> Self {
        let one = Self::new(settings, 1, inputs, init).networks.remove(0);
        Self { networks: vec![one; count] }
    }

    /// The reaches and then their margins. `gates` has each track's weight for each expert.
    pub fn forward(&self, batch: &Batch, gates: Vec<f32>, pass: &mut Pass) -> Tensor<3> {
        let weighted = self.networks.iter().enumerate().map(|(expert, network)| {
            let outputs = network.forward(batch, pass).values;
            let own = gates[expert..].iter().step_by(self.networks.len());
            let weights = own.flat_map(|&gate| std::iter::repeat_n(gate, outputs.dims()[2]));
            pass.tensor(weights.collect(), outputs.dims()) * outputs
        });
        weighted.reduce(|sum, term| sum + term).expect("there is an expert")
    }
}

/// Examples with the reaches of their futures.
pub(super) struct Reaches<'a> {
    examples: &'a [&'a Example],
    preprocessing: &'a Preprocessing,
    gates: Vec<f32>,
    truths: Vec<f32>,
    huber_delta: f64,
}

impl<'a> Reaches<'a> {
    pub fn new(
        examples: &'a [&'a Example],
        gates: Vec<f32>,
        preprocessing: &'a Preprocessing,
        huber_delta: f64,
    ) -> Self {
        let (axes, mut truths) = (reach::axes(preprocessing.inputs.directions()), Vec::new());
        for example in examples {
            reach::append_truth(&example.future, &example.features.frame, &axes, &mut truths);
        }
        Self { examples, preprocessing, gates, truths, huber_delta }
    }

    pub fn predict(&self, experts: &Experts, indices: &[usize], pass: &mut Pass) -> Tensor<3> {
        let batch = self
            .preprocessing
            .batch(indices.iter().map(|&index| &self.examples[index].features), pass);
        experts.forward(&batch, self.rows(&self.gates, indices), pass)
    }

    fn rows(&self, table: &[f32], indices: &[usize]) -> Vec<f32> {
        let width = table.len() / self.examples.len();
        indices.iter().map(|index| &table[index * width..][..width]).collect::<Vec<_>>().concat()
    }

    /// How much each reach counts. Errors are in units of a track's own pace, so a fast track's
    /// cost more metres; and up and down are a third of a box's faces, however many directions.
    fn weights(&self, indices: &[usize]) -> Vec<f32> {
        let directions = self.preprocessing.inputs.directions();
        let mut weights = Vec::new();
        for frame in indices.iter().map(|&index| &self.examples[index].features.frame) {
            let [horizontal, vertical] =
                [frame.horizontal_m, frame.vertical_m].map(|unit_m| (unit_m / 100.0).sqrt() as f32);
            for _ in super::HORIZONS_S {
                weights.extend(std::iter::repeat_n(horizontal, directions));
                weights.extend([vertical * directions as f32 / 4.0; 2]);
            }
        }
        weights
    }
}

impl Examples<Experts> for Reaches<'_> {
    fn count(&self) -> usize {
        self.examples.len()
    }

    /// The paper's Eq. 4 over δ, plus the margins' quantile loss.
    fn loss(&self, experts: &Experts, indices: &[usize], pass: &mut Pass) -> Tensor<1> {
        let outputs = self.predict(experts, indices, pass);
        let count = outputs.dims()[2] / 2;
        let shape = [indices.len(), 1, count];
        let error = pass.tensor(self.rows(&self.truths, indices), shape)
            - outputs.clone().narrow(2, 0, count);
        let within = error.clone().detach().clamp(-self.huber_delta, self.huber_delta);
        let huber = (error.clone() - within.clone() * 0.5) * (within / self.huber_delta);
        let uncovered = error.detach() - outputs.narrow(2, count, count);
        let quantile = relu(uncovered.clone()) - uncovered * (1.0 - MARGIN_QUANTILE);
        ((huber + quantile) * pass.tensor(self.weights(indices), shape)).mean()
    }
}
