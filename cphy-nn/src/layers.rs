//! The layers, as burn modules. Each runs a fused kernel on the CPU, and the same function
//! composed from burn's own operations on any other device.

mod attention;
mod convolution;
mod dueling;
mod image;
mod recurrent;
#[cfg(test)]
pub(crate) mod tests;

use burn::module::Param;
use burn::tensor::{Device, Tensor, TensorData};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub use attention::AttentionPool;
pub use convolution::{Conv1d, Dense};
pub use dueling::Dueling;
pub use image::Conv2d;
pub(crate) use image::{gathered, square_windows};
pub use recurrent::{Directions, Recurrent};

/// The source of a model's first weights. It has its own generator, because burn's is shared by
/// the whole process.
#[derive(Debug)]
pub struct Init {
    device: Device,
    random: Option<Xoshiro256PlusPlus>,
}

impl Init {
    /// Draws from `seed`, for a model on `device`.
    pub fn new(seed: u64, device: &Device) -> Self {
        Self { device: device.clone(), random: Some(Xoshiro256PlusPlus::seed_from_u64(seed)) }
    }

    /// Zeros, for a model whose weights are about to be [replaced](crate::Weights::apply).
    pub fn blank(device: &Device) -> Self {
        Self { device: device.clone(), random: None }
    }

    /// Glorot's uniform weights for a map from `inputs` to `outputs` values.
    pub(crate) fn glorot(
        &mut self,
        shape: [usize; 3],
        inputs: usize,
        outputs: usize,
    ) -> Param<Tensor<3>> {
        let limit = (6.0 / (inputs + outputs) as f32).sqrt();
        let mut values = vec![0.0; shape.iter().product()];
        if let Some(random) = &mut self.random {
            values.fill_with(|| random.random_range(-limit..limit));
        }
        self.parameter(shape, values)
    }

    pub(crate) fn parameter(&self, shape: [usize; 3], values: Vec<f32>) -> Param<Tensor<3>> {
        Param::from_tensor(Tensor::from_data(TensorData::new(values, shape), &self.device))
    }
}
