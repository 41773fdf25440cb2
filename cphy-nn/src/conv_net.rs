//! Networks of convolutions on images.

mod differentiable;
mod folded;
mod graph;
mod layer;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use burn::module::Module;
use burn::tensor::module::max_pool2d;
use burn::tensor::ops::MaxPoolOptions;
use burn::tensor::{Device, Int, Tensor, TensorData};
use fearless_simd::Level;
use rayon::prelude::*;

pub use self::folded::{FoldedNet, Precision};
use self::graph::Operation;
pub use self::graph::{Graph, Map};
use self::layer::{Layer, Mode};
use crate::kernels::{Maximum, POOL_SIDE, fused};
use crate::{Init, Pass};

/// A network sees a byte `v` as (v − `GREY`) / `SPAN`.
const GREY: f32 = 128.0;
const SPAN: f32 = 64.0;

/// Images of one size, one after another, each row by row with three bytes for a pixel.
#[derive(Debug, Clone, Copy)]
pub struct Images<'a> {
    /// Red, green and blue.
    pub bytes: &'a [u8],
    /// Height and width in pixels: multiples of [`Graph::coarsest_stride`].
    pub size: [usize; 2],
}

impl Images<'_> {
    fn count(&self, graph: &Graph) -> usize {
        let (len, stride) = (3 * self.size[0] * self.size[1], graph.coarsest_stride());
        let fits = self.size.iter().all(|side| side.is_multiple_of(stride));
        assert!(
            fits && !self.bytes.is_empty() && self.bytes.len().is_multiple_of(len),
            "{} bytes of {:?} images do not fit a stride of {stride}",
            self.bytes.len(),
            self.size
        );
        self.bytes.len() / len
    }

    fn tensor(&self, count: usize, device: &Device) -> Tensor<3> {
        let shape = [count, self.size[0] * self.size[1], 3];
        let (words, rest) = self.bytes.as_chunks();
        if *device == Device::flex() || !rest.is_empty() {
            let values: Vec<f32> = self.bytes.par_iter().copied().map(brightness).collect();
            return Tensor::from_data(TensorData::new(values, shape), device);
        }
        // A quarter as many bytes travel to a GPU if it unpacks them itself.
        let words: Vec<i32> = words.iter().copied().map(i32::from_le_bytes).collect();
        let len = words.len();
        let words = Tensor::<2, Int>::from_data(TensorData::new(words, [len, 1]), device);
        let shifts = Tensor::<2, Int>::from_data([[0, 8, 16, 24]], device);
        let bytes = words.expand([len, 4]).bitwise_right_shift(shifts.expand([len, 4]));
        (bytes.bitwise_and_scalar(255).float().reshape(shape) - GREY) / SPAN
    }
}

fn brightness(byte: u8) -> f32 {
    (f32::from(byte) - GREY) / SPAN
}

/// A [`Graph`] with weights, as a burn module.
///
/// In a training pass each layer is normalised by its batch. Otherwise it uses the statistics that
/// [`calibrated`](Self::calibrated) stored. For inference on a CPU, [`FoldedNet`] is faster.
#[derive(Module, Debug)]
pub struct ConvNet {
    layers: Vec<Layer>,
    frozen: usize,
    #[module(skip)]
    graph: Arc<Graph>,
}

impl ConvNet {
    /// A network with random weights.
    pub fn new(graph: Graph, init: &mut Init) -> Self {
        let layers = graph.nodes.iter().filter_map(|node| Layer::new(&graph, node, init));
        Self { layers: layers.collect(), frozen: 0, graph: Arc::new(graph) }
    }

    /// The graph that it was built from.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Keeps the weights and statistics of the first `layers` convolutions as they are in training.
    pub fn frozen(self, layers: usize) -> Self {
        Self { frozen: layers, ..self }
    }

    /// Takes over the layers of `trained` that have the same place and shape, and with
    /// `outputs_too` its output layers as well.
    pub fn starting_from(mut self, trained: &Self, outputs_too: bool) -> Self {
        for (layer, other) in self.layers.iter_mut().zip(&trained.layers) {
            if layer.weight.dims() == other.weight.dims() && (outputs_too || !layer.is_output()) {
                *layer = other.clone().to_device(&layer.weight.device());
            }
        }
        self
    }

    /// Each of the graph's outputs, as `[images, pixels, channels]` with pixels row by row.
    ///
    /// # Panics
    /// Like any burn operation, if there are no images or their size does not fit.
    pub fn forward(&self, images: Images, pass: &Pass) -> Vec<Tensor<3>> {
        let frozen = if pass.is_training() { self.frozen } else { usize::MAX };
        self.run(images, frozen, Some(Level::new())).0
    }

    /// Stores the mean statistics of `batches` in each layer that is not frozen.
    ///
    /// # Panics
    /// As [`forward`](Self::forward).
    pub fn calibrated<'a>(mut self, batches: impl IntoIterator<Item = Images<'a>>) -> Self {
        let (plain, level) = (self.valid(), Some(Level::new()));
        let batches: Vec<_> =
            batches.into_iter().map(|images| plain.run(images, self.frozen, level).1).collect();
        for (index, layer) in self.layers.iter_mut().enumerate().skip(self.frozen) {
            let moments = batches.iter().filter_map(|moments| moments[index].clone());
            if let Some(total) = moments.reduce(|total, moments| total + moments) {
                layer.set_moments(total / batches.len() as f64);
            }
        }
        self
    }

    /// The outputs and each layer's moments. Without a `level`, only burn's operations are used.
    fn run(
        &self,
        images: Images,
        frozen: usize,
        level: Option<Level>,
    ) -> (Vec<Tensor<3>>, Vec<Option<Tensor<3>>>) {
        let device = self.layers[0].weight.device().without_autodiff();
        let mut maps = vec![Some(images.tensor(images.count(&self.graph), &device))];
        let (mut outputs, mut moments) = (Vec::new(), Vec::new());
        let mut joined: Option<(&Vec<Map>, Tensor<3>)> = None;
        for node in &self.graph.nodes[1..] {
            let map = |map: Map| maps[map.0].clone().expect("a map is kept until its last use");
            let stride = self.graph.input_stride(node);
            let size = images.size.map(|side| side / stride);
            // The two branches of a block start from the same join.
            let shared = joined.take().filter(|(inputs, _)| *inputs == &node.inputs);
            let input = shared.map(|(_, input)| input).unwrap_or_else(|| {
                let mut inputs: Vec<_> =
                    node.inputs.iter().map(|&at| enlarged(map(at), size)).collect();
                if inputs.len() == 1 { inputs.remove(0) } else { Tensor::cat(inputs, 2) }
            });
            joined = (node.inputs.len() > 1).then(|| (&node.inputs, input.clone()));
            let mut result = if node.operation == Operation::Pool {
                pooled(input, size, level)
            } else {
                let is_learning = moments.len() >= frozen;
                let mode = Mode { level, is_learning, activation: self.graph.activation };
                let (result, measured) =
                    self.layers[moments.len()].forward(input, size, node.stride / stride, mode);
                moments.push(measured);
                result
            };
            if let Some(shortcut) = node.shortcut {
                result = result + map(shortcut);
            }
            if let Operation::Output { bias } = &node.operation {
                outputs.push(result.clone().narrow(2, 0, bias.len()));
            }
            maps.push(Some(result));
            self.graph.finished_by(maps.len() - 1).for_each(|map| maps[map.0] = None);
        }
        (outputs, moments)
    }
}

/// Doubles the pixels of `map` in both directions until it has `size`.
fn enlarged(map: Tensor<3>, [height, width]: [usize; 2]) -> Tensor<3> {
    let [batch, pixels, channels] = map.dims();
    if pixels == height * width {
        return map;
    }
    let twice = |runs: Tensor<3>| Tensor::cat(vec![runs.clone(), runs], 2);
    let wide = twice(enlarged(map, [height / 2, width / 2]));
    twice(wide.reshape([batch, height / 2, width * channels])).reshape([
        batch,
        height * width,
        channels,
    ])
}

fn pooled(map: Tensor<3>, size @ [height, width]: [usize; 2], level: Option<Level>) -> Tensor<3> {
    let shape @ [batch, _, channels] = map.dims();
    if let Some(maxima) = level.and_then(|_| fused(Maximum { batch, size, channels }, [&map])) {
        return maxima;
    }
    let map = map.reshape([batch, height, width, channels]).permute([0, 3, 1, 2]);
    let options = MaxPoolOptions::new([POOL_SIDE; 2]).with_stride([1; 2]);
    max_pool2d(map, options.with_padding([POOL_SIDE / 2; 2])).permute([0, 2, 3, 1]).reshape(shape)
}
