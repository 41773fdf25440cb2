//! A trained network as a differentiable function of its image.

use std::sync::Arc;

use burn::module::Param;
use burn::tensor::Tensor;
use fearless_simd::Level;

use super::graph::Operation;
use super::{ConvNet, GREY, Layer, SPAN, enlarged, pooled};
use crate::kernels::scale_and_shift;
use crate::layers::{gathered, square_windows};
use crate::{Activation, Dense};

impl ConvNet {
    /// The network in inference as a function that passes gradients back to its images, for
    /// [`expected_gradients`](crate::expected_gradients) and [`saliency`](crate::saliency).
    ///
    /// The function takes images of `size` (height, width) as `[images, pixels, 3]` with values
    /// from 0 to 255, and gives what [`forward`](Self::forward) does. It panics likewise.
    pub fn differentiable(&self, size: [usize; 2]) -> impl Fn(Tensor<3>) -> Vec<Tensor<3>> + use<> {
        let graph = Arc::clone(&self.graph);
        // The normalisation kernel passes back the gradient for a batch's own statistics, not for
        // stored ones. Folded into the weights, they need no kernel.
        let filters: Vec<_> =
            self.layers.iter().map(|layer| folded(layer, graph.activation)).collect();
        move |images| {
            let (mut maps, mut outputs) = (vec![(images - GREY) / SPAN], Vec::new());
            let mut filters = filters.iter();
            for node in &graph.nodes[1..] {
                let stride = graph.input_stride(node);
                let size = size.map(|side| side / stride);
                let inputs = node.inputs.iter().map(|map| enlarged(maps[map.0].clone(), size));
                let mut map = inputs.reduce(|a, b| Tensor::cat(vec![a, b], 2)).expect("an input");
                map = match graph.weight_shape(node) {
                    None => pooled(map, size, Some(Level::new())),
                    Some([taps, channels, _]) => {
                        if taps > 1 {
                            let step = node.stride / stride;
                            map = gathered(map, square_windows(size, channels, taps.isqrt(), step));
                        }
                        filters.next().expect("one for each convolution").forward(map)
                    }
                };
                if let Operation::Output { bias } = &node.operation {
                    outputs.push(map.clone().narrow(2, 0, bias.len()));
                }
                maps.push(node.shortcut.iter().fold(map, |map, other| map + maps[other.0].clone()));
            }
            outputs
        }
    }
}

fn folded(layer: &Layer, activation: Activation) -> Dense {
    let plain = |parameter: &Param<Tensor<3>>| parameter.val().without_autodiff();
    let weight = plain(&layer.weight).reshape([1, -1, 0]);
    let Some(moments) = &layer.moments else {
        return Dense::with(weight, plain(&layer.affine), Activation::Linear);
    };
    let [affine, moments] =
        [&layer.affine, moments].map(|rows| plain(rows).into_data().iter().collect::<Vec<f32>>());
    let [scale, shift] = scale_and_shift(&affine, &moments)
        .map(|row| Tensor::<1>::from_data(&row[..], &weight.device()).unsqueeze());
    Dense::with(weight * scale, shift, activation)
}
