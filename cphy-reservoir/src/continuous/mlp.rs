//! The perceptron readout: 100 rectified units, trained by Adam on the squared error.

use rust_mlp::{Activation, Dataset, FitConfig, Mlp, MlpBuilder, Optimizer, Shuffle};

use crate::Error;

#[derive(Debug)]
pub(super) struct Perceptron(Mlp);

impl Perceptron {
    pub fn fit(examples: &[(Vec<f64>, &[f64])], seed: u64) -> Result<Self, Error> {
        let (units, channels) = (examples[0].0.len(), examples[0].1.len());
        let states = examples.iter().flat_map(|(state, _)| state).map(|&unit| unit as f32);
        let targets = examples.iter().flat_map(|(_, target)| *target).map(|&value| value as f32);
        let training = FitConfig {
            epochs: 100,
            lr: 1e-3,
            batch_size: 50,
            shuffle: Shuffle::Seeded(seed),
            optimizer: Optimizer::Adam { beta1: 0.9, beta2: 0.999, eps: 1e-8 },
            ..FitConfig::default()
        };
        let train = || -> rust_mlp::Result<Mlp> {
            let data = Dataset::from_flat(states.collect(), targets.collect(), units, channels)?;
            let hidden = MlpBuilder::new(units)?.add_layer(100, Activation::ReLU)?;
            let mut network =
                hidden.add_layer(channels, Activation::Identity)?.build_with_seed(seed)?;
            network.fit(&data, None, training)?;
            Ok(network)
        };
        train().map(Self).map_err(|error| Error::Readout { reason: error.to_string() })
    }

    /// A function from a state to its prediction, with its own work space.
    pub fn decoder(&self) -> impl FnMut(&[f64], &mut [f64]) {
        let mut scratch = self.0.scratch();
        let mut input = vec![0.0; self.0.input_dim()];
        move |units, outputs| {
            input.iter_mut().zip(units).for_each(|(input, &unit)| *input = unit as f32);
            let predicted = self.0.forward(&input, &mut scratch);
            outputs.iter_mut().zip(predicted).for_each(|(output, &value)| *output = value.into());
        }
    }
}
