use burn::tensor::{Device, Tensor, TensorData};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

/// The circumstances of one forward pass: its device, and whether it is for training.
#[derive(Debug)]
pub struct Pass {
    device: Device,
    random: Option<Xoshiro256PlusPlus>,
}

impl Pass {
    /// A pass with dropout off.
    pub fn inference(device: &Device) -> Self {
        Self { device: device.clone(), random: None }
    }

    /// A pass whose dropout is drawn from `seed`.
    pub fn training(device: &Device, seed: u64) -> Self {
        Self { device: device.clone(), random: Some(Xoshiro256PlusPlus::seed_from_u64(seed)) }
    }

    /// Whether this pass is for training.
    pub fn is_training(&self) -> bool {
        self.random.is_some()
    }

    /// The device that its tensors are on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A tensor on this pass's device, from values in row-major order.
    ///
    /// # Panics
    /// Like any burn operation, if the shape does not fit the values.
    pub fn tensor<const D: usize>(&self, values: Vec<f32>, shape: [usize; D]) -> Tensor<D> {
        Tensor::from_data(TensorData::new(values, shape), &self.device)
    }

    /// In training, zeroes a `share` of the values at random and scales the rest to keep their
    /// mean. Otherwise, and for a share outside 0 to 1, it does nothing.
    pub fn dropout<const D: usize>(&mut self, x: Tensor<D>, share: f64) -> Tensor<D> {
        let Some(random) = self.random.as_mut().filter(|_| share > 0.0 && share < 1.0) else {
            return x;
        };
        let mut draws = vec![0_u16; x.shape().num_elements()];
        random.fill_bytes(bytemuck::cast_slice_mut(&mut draws));
        let (threshold, scale) = ((share * 65_536.0) as u16, (1.0 / (1.0 - share)) as f32);
        let mask =
            draws.iter().map(|&draw| if u16::from_le(draw) < threshold { 0.0 } else { scale });
        let mask = self.tensor(mask.collect(), x.dims());
        x * mask
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropout_keeps_the_mean_and_acts_only_in_training() {
        let device = Device::flex();
        let dropped = |mut pass: Pass| -> Vec<f32> {
            pass.dropout(Tensor::<1>::ones([40_000], &device), 0.4).try_into_vec_as().unwrap()
        };
        let values = dropped(Pass::training(&device, 1));
        let zeros = values.iter().filter(|&&value| value == 0.0).count();
        // Four standard deviations of the binomial count.
        assert!(zeros.abs_diff(16_000) < 392, "{zeros}");
        assert!((values.iter().sum::<f32>() / 40_000.0 - 1.0).abs() < 0.02);
        assert!(dropped(Pass::inference(&device)).iter().all(|&value| value == 1.0));
    }
}
