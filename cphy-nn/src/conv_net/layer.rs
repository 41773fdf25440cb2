use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::module::conv2d;
use burn::tensor::ops::ConvOptions;
use fearless_simd::Level;

use super::graph::{Graph, Node, Operation};
use crate::kernels::{EPSILON, ImageConvolution, LANES, Moments, Normalisation, fused_anywhere};
use crate::{Activation, Init};

/// A convolution with its normalisation, or with a plain bias if it is an output.
#[derive(Module, Debug)]
pub(super) struct Layer {
    /// `[kernel², inputs, outputs]`.
    pub weight: Param<Tensor<3>>,
    /// The gain and bias, `[2, 1, outputs]`. An output has only the bias.
    pub affine: Param<Tensor<3>>,
    /// The stored mean and mean square, `[2, 1, outputs]`.
    pub moments: Option<Param<Tensor<3>>>,
}

#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub level: Option<Level>,
    pub is_learning: bool,
    pub activation: Activation,
}

impl Layer {
    pub fn new(graph: &Graph, node: &Node, init: &mut Init) -> Option<Self> {
        let shape @ [taps, inputs, outputs] = graph.weight_shape(node)?;
        let weight = init.glorot(shape, taps * inputs, taps * outputs);
        if let Operation::Output { bias } = &node.operation {
            let mut bias = bias.clone();
            bias.resize(outputs, 0.0);
            return Some(Self {
                weight,
                affine: init.parameter([1, 1, outputs], bias),
                moments: None,
            });
        }
        let rows = |values: [f32; 2]| {
            init.parameter([2, 1, outputs], values.map(|value| vec![value; outputs]).concat())
        };
        Some(Self { weight, affine: rows([1.0, 0.0]), moments: Some(rows([0.0, 1.0])) })
    }

    pub fn is_output(&self) -> bool {
        self.moments.is_none()
    }

    pub fn set_moments(&mut self, moments: Tensor<3>) {
        self.moments = Some(Param::from_tensor(moments));
    }

    /// The result, and the moments that it was normalised by.
    pub fn forward(
        &self,
        x: Tensor<3>,
        size: [usize; 2],
        stride: usize,
        mode: Mode,
    ) -> (Tensor<3>, Option<Tensor<3>>) {
        let value = |parameter: &Param<Tensor<3>>| {
            if mode.is_learning { parameter.val() } else { parameter.val().without_autodiff() }
        };
        let sums = convolve(x, value(&self.weight), size, stride, mode.level);
        let affine = value(&self.affine);
        let Some(stored) = &self.moments else { return (sums + affine, None) };
        let stored = (!mode.is_learning).then(|| value(stored));

        let fused = mode.level.and_then(|level| {
            let (shape, plain) = (sums.dims(), sums.clone().without_autodiff());
            let measure = || fused_anywhere(Moments { channels: shape[2] }, [&plain]);
            let moments = stored.clone().or_else(measure)?;
            let kernel = Normalisation { level, activation: mode.activation, shape };
            Some((fused_anywhere(kernel, [&sums, &affine, &moments])?, moments))
        });
        let (result, moments) = fused.unwrap_or_else(|| {
            let mean = |values: Tensor<3>| values.mean_dim(1).mean_dim(0);
            let measure = || Tensor::cat(vec![mean(sums.clone()), mean(sums.clone().square())], 0);
            let moments = stored.unwrap_or_else(measure);
            let row = |rows: &Tensor<3>, index: usize| rows.clone().narrow(0, index, 1);
            let variance = (row(&moments, 1) - row(&moments, 0).square()).clamp_min(0.0);
            let normal = (sums - row(&moments, 0)) / (variance + EPSILON).sqrt();
            (mode.activation.composed(normal * row(&affine, 0) + row(&affine, 1)), moments)
        });
        (result, Some(moments))
    }
}

fn convolve(
    x: Tensor<3>,
    weight: Tensor<3>,
    size: [usize; 2],
    stride: usize,
    level: Option<Level>,
) -> Tensor<3> {
    let (batch, [taps, inputs, outputs]) = (x.dims()[0], weight.dims());
    let kernel = taps.isqrt();
    // Only a join with the image can need a gradient in a number of channels that does not fit.
    let fused =
        level.filter(|_| inputs.is_multiple_of(LANES) || !x.is_autodiff()).and_then(|level| {
            let sizes = ImageConvolution { level, batch, size, inputs, outputs, kernel, stride };
            fused_anywhere(sizes, [&x, &weight])
        });
    fused.unwrap_or_else(|| {
        let x = x.reshape([batch, size[0], size[1], inputs]).permute([0, 3, 1, 2]);
        let weight = weight.reshape([kernel, kernel, inputs, outputs]).permute([3, 2, 0, 1]);
        let options = ConvOptions::new([stride; 2], [kernel / 2; 2], [1; 2], 1);
        conv2d(x, weight, None, options).permute([0, 2, 3, 1]).flatten(1, 2)
    })
}
