use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::module::conv1d;
use burn::tensor::ops::ConvOptions;
use fearless_simd::Level;

use super::Init;
use crate::kernels::{Activation, Convolution, fused};

/// Convolution along time, with a bias and an activation.
///
/// It maps `[batch, steps, inputs]` to `[batch, ⌈steps / stride⌉, outputs]`, with as many steps of
/// zeros after the sequence as before it, or one more.
#[derive(Module, Debug)]
pub struct Conv1d {
    /// `[kernel, inputs, outputs]`.
    weight: Param<Tensor<3>>,
    bias: Param<Tensor<3>>,
    stride: usize,
    #[module(skip)]
    activation: Activation,
}

impl Conv1d {
    /// A layer whose windows are `kernel` steps long and `stride` steps apart. All sizes are at
    /// least 1; a zero is taken as 1.
    pub fn new(
        [inputs, outputs]: [usize; 2],
        kernel: usize,
        stride: usize,
        activation: Activation,
        init: &mut Init,
    ) -> Self {
        let [inputs, outputs, kernel, stride] = [inputs, outputs, kernel, stride].map(|n| n.max(1));
        Self {
            weight: init.glorot([kernel, inputs, outputs], kernel * inputs, kernel * outputs),
            bias: init.parameter([1, 1, outputs], vec![0.0; outputs]),
            stride,
            activation,
        }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// Like any burn operation, if the tensor is empty or its shape does not fit.
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        self.fused(Level::new(), &x).unwrap_or_else(|| self.composed(x))
    }

    pub(super) fn fused(&self, level: Level, x: &Tensor<3>) -> Option<Tensor<3>> {
        fused(self.sizes(level, x), [x, &self.weight, &self.bias])
    }

    pub(super) fn composed(&self, x: Tensor<3>) -> Tensor<3> {
        let (before, after) = self.sizes(Level::new(), &x).padding();
        let x = x.swap_dims(1, 2).pad((before, after, 0, 0), 0.0);
        let options = ConvOptions::new([self.stride], [0], [1], 1);
        let sums = conv1d(x, self.weight.val().swap_dims(0, 2), None, options);
        self.activation.composed(sums.swap_dims(1, 2) + self.bias.val())
    }

    fn sizes(&self, level: Level, x: &Tensor<3>) -> Convolution {
        let ([batch, steps, found], [kernel, inputs, outputs]) = (x.dims(), self.weight.dims());
        assert!(
            batch * steps > 0 && found == inputs,
            "{:?} does not fit {inputs} inputs",
            x.dims()
        );
        let Self { stride, activation, .. } = *self;
        Convolution { level, activation, batch, steps, inputs, outputs, kernel, stride }
    }
}

/// A fully connected layer with a bias and an activation. It acts on each step alone, mapping
/// `[batch, steps, inputs]` to `[batch, steps, outputs]`; a plain vector is one step.
#[derive(Module, Debug)]
pub struct Dense {
    pub(super) map: Conv1d,
}

impl Dense {
    /// A layer from `inputs` to `outputs` values.
    pub fn new([inputs, outputs]: [usize; 2], activation: Activation, init: &mut Init) -> Self {
        Self { map: Conv1d::new([inputs, outputs], 1, 1, activation, init) }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// Like any burn operation, if the tensor is empty or its shape does not fit.
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        self.map.forward(x)
    }
}
