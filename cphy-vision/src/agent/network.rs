use cphy_nn::burn::module::Module;
use cphy_nn::burn::tensor::{Device, Tensor, TensorData};
use cphy_nn::{Activation, Conv2d, Dense, Dueling, Init, Layer, burn};

use super::pooled::{COLUMNS, POOL_PX, Pooled, ROWS};
use super::{Action, DepthImage};

pub(super) const ACTIONS: usize = Action::ALL.len();
const FILTERS: usize = 16;
const UNITS: usize = 64;

/// Two convolutions, a dense layer and a dueling head, on a pooled image.
#[derive(Module, Debug)]
pub(super) struct Network {
    first: Conv2d,
    second: Conv2d,
    hidden: Dense,
    head: Dueling,
}

impl Network {
    pub fn new(seed: u64) -> Self {
        let (init, relu) = (&mut Init::new(seed, &Device::flex()), Activation::Relu);
        let first = Conv2d::new([ROWS, COLUMNS], [1, FILTERS], 4, 2, relu, init);
        let second = Conv2d::new(first.output_size(), [FILTERS; 2], 3, 2, relu, init);
        let [height, width] = second.output_size();
        let hidden = Dense::new([height * width * FILTERS, UNITS], relu, init);
        Self { first, second, hidden, head: Dueling::new([UNITS, ACTIONS], UNITS, init) }
    }

    /// Each action's value, as `[frames, 1, actions]`.
    pub fn forward(&self, frames: &[Pooled]) -> Tensor<3> {
        let mut values = Vec::with_capacity(frames.len() * ROWS * COLUMNS);
        frames.iter().for_each(|frame| values.extend(frame.means().map(nearness)));
        let data = TensorData::new(values, [frames.len(), ROWS * COLUMNS, 1]);
        let maps =
            self.second.forward(self.first.forward(Tensor::from_data(data, &Device::flex())));
        self.head.forward(self.hidden.forward(maps.reshape([0, 1, -1])))
    }

    pub fn values(&self, frames: &[Pooled]) -> Vec<[f32; ACTIONS]> {
        rows(self.forward(frames))
    }

    /// The same function of each pixel's [`nearness`].
    pub fn layers(&self) -> [Layer<'_>; 5] {
        [
            Layer::MeanPool { size: [DepthImage::HEIGHT, DepthImage::WIDTH], side: POOL_PX },
            Layer::Conv2d(&self.first),
            Layer::Conv2d(&self.second),
            Layer::Dense(&self.hidden),
            Layer::Dueling(&self.head),
        ]
    }
}

/// What the network sees of a byte: from 0 for the sky to 4 at the lens.
pub(super) fn nearness(byte: f32) -> f32 {
    (255.0 - byte) * (4.0 / 255.0)
}

pub(super) fn rows(values: Tensor<3>) -> Vec<[f32; ACTIONS]> {
    let values: Vec<f32> = values.try_into_vec_as().expect("a CPU tensor of floats can be read");
    values.as_chunks().0.to_vec()
}

/// The action of the highest value among those worth taking after `previous`.
pub(super) fn best(values: [f32; ACTIONS], previous: Option<Action>) -> Action {
    let larger = |a: &Action, b: &Action| values[*a as usize].total_cmp(&values[*b as usize]);
    Action::after(previous).iter().copied().max_by(larger).unwrap_or(Action::Forward)
}
