use burn::module::Module;
use burn::tensor::Tensor;

use super::{Dense, Init};
use crate::Activation;

/// The dueling head of a Q-network: Q(a) = V + A(a) − meanₐ A(a).
///
/// The value V and the advantages A each have a hidden ReLU layer of their own. It maps
/// `[batch, 1, inputs]` to `[batch, 1, actions]`.
#[derive(Module, Debug)]
pub struct Dueling {
    pub(crate) value: Stream,
    pub(crate) advantage: Stream,
}

#[derive(Module, Debug)]
pub(crate) struct Stream {
    pub hidden: Dense,
    pub output: Dense,
}

impl Dueling {
    /// A head from `inputs` values to `actions`, with `units` in each hidden layer.
    pub fn new([inputs, actions]: [usize; 2], units: usize, init: &mut Init) -> Self {
        let [value, advantage] = [1, actions].map(|outputs| Stream {
            hidden: Dense::new([inputs, units], Activation::Relu, init),
            output: Dense::new([units, outputs], Activation::Linear, init),
        });
        Self { value, advantage }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// Like any burn operation, if the tensor is empty or its shape does not fit.
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        let [value, advantage] = [&self.value, &self.advantage]
            .map(|stream| stream.output.forward(stream.hidden.forward(x.clone())));
        value - advantage.clone().mean_dim(2) + advantage
    }
}
