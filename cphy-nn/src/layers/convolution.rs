use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::module::conv1d;
use burn::tensor::ops::ConvOptions;
use fearless_simd::Level;

use super::Init;
use crate::kernels::{Activation, Convolution, FixedDense, LANES, Windows, fused};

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
    pub(crate) activation: Activation,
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
        let (sizes, inputs) = (self.sizes(level, x), [x, &self.weight, &self.bias]);
        let is_small_dense = sizes.kernel * sizes.stride == 1 && sizes.batch * sizes.steps <= LANES;
        if is_small_dense && !self.weight.is_autodiff() && !self.bias.is_autodiff() {
            return fused(FixedDense(sizes), inputs);
        }
        fused(sizes, inputs)
    }

    pub(super) fn composed(&self, x: Tensor<3>) -> Tensor<3> {
        let (before, after) = self.sizes(Level::new(), &x).padding();
        let x = x.swap_dims(1, 2).pad((before, after, 0, 0), 0.0);
        let options = ConvOptions::new([self.stride], [0], [1], 1);
        let sums = conv1d(x, self.weight.val().swap_dims(0, 2), None, options);
        self.activation.composed(sums.swap_dims(1, 2) + self.bias.val())
    }

    /// The weight and the bias.
    pub(crate) fn values(&self) -> [Vec<f32>; 2] {
        [&self.weight, &self.bias]
            .map(|values| values.val().try_into_vec_as().expect("a tensor of floats can be read"))
    }

    /// Its windows in the shortest sequence that has `len` values, seen as an image of one row.
    pub(crate) fn windows(&self, len: usize) -> Windows {
        let [kernel, channels, _] = self.weight.dims();
        let steps = len.div_ceil(channels);
        let margin = [0, self.kernel(Level::new(), 1, steps).padding().0];
        Windows { size: [1, steps], channels, kernel: [1, kernel], stride: self.stride, margin }
    }

    fn sizes(&self, level: Level, x: &Tensor<3>) -> Convolution {
        let ([batch, steps, found], inputs) = (x.dims(), self.weight.dims()[1]);
        assert!(
            batch * steps > 0 && found == inputs,
            "{:?} does not fit {inputs} inputs",
            x.dims()
        );
        self.kernel(level, batch, steps)
    }

    fn kernel(&self, level: Level, batch: usize, steps: usize) -> Convolution {
        let [kernel, inputs, outputs] = self.weight.dims();
        let Self { stride, activation, .. } = *self;
        Convolution { level, activation, batch, steps, inputs, outputs, kernel, stride }
    }
}

/// A fully connected layer with a bias and an activation. It acts on each step alone, mapping
/// `[batch, steps, inputs]` to `[batch, steps, outputs]`; a plain vector is one step.
#[derive(Module, Debug)]
pub struct Dense {
    pub(crate) map: Conv1d,
}

impl Dense {
    /// A layer from `inputs` to `outputs` values.
    pub fn new([inputs, outputs]: [usize; 2], activation: Activation, init: &mut Init) -> Self {
        Self { map: Conv1d::new([inputs, outputs], 1, 1, activation, init) }
    }

    /// A layer with this `weight`, `[1, inputs, outputs]`, and `bias`, `[1, 1, outputs]`.
    pub(crate) fn with(weight: Tensor<3>, bias: Tensor<3>, activation: Activation) -> Self {
        let [weight, bias] = [weight, bias].map(Param::from_tensor);
        Self { map: Conv1d { weight, bias, stride: 1, activation } }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// Like any burn operation, if the tensor is empty or its shape does not fit.
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        self.map.forward(x)
    }
}
