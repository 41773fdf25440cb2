//! The perceptron readout: 100 rectified units, trained by Adam on the squared error.

use nalgebra::{DMatrix, DVector};
use rust_mlp::serde_model::SerializedMlp;
use rust_mlp::{Activation, Dataset, FitConfig, Mlp, MlpBuilder, Optimizer, Shuffle};

use super::decoder::{Decoder, Features};
use crate::Error;
use crate::ridge::Affine;

pub(super) fn fit(examples: &[(Vec<f64>, &[f64])], seed: u64) -> Result<Decoder, Error> {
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
    let network = train().map_err(|error| Error::Readout { reason: error.to_string() })?;
    let layers = SerializedMlp::from(&network).layers;
    let [hidden, output] = [&layers[0], &layers[1]].map(|layer| Affine {
        weights: DMatrix::from_column_slice(layer.in_dim, layer.out_dim, &layer.weights).cast(),
        bias: DVector::from_column_slice(&layer.biases).cast(),
    });
    Ok(Decoder { features: Features::Rectified(hidden), output })
}
