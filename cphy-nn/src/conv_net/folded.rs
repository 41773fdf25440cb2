use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use burn::module::Param;
use burn::tensor::Tensor;
use fearless_simd::Level;

use super::graph::{Node, Operation};
use super::{ConvNet, Graph, Images, Layer, Map, brightness};
use crate::Activation;
use crate::kernels::{Filter, Plane, Source, Sweep, scale_and_shift};

/// A [`ConvNet`] made ready for inference on the CPU.
///
/// Normalisation is folded into the weights. Each layer's joins, upsampling, bias, activation and
/// shortcut happen in one pass, spread over the threads of the current rayon pool. Memory is kept
/// from one call to the next.
pub struct FoldedNet {
    graph: Arc<Graph>,
    /// One for each node.
    filters: Vec<Option<Filter>>,
    /// The planes of each call that has ended.
    spare: Mutex<Vec<Vec<Plane>>>,
}

impl fmt::Debug for FoldedNet {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "FoldedNet of {} layers", self.graph.layers())
    }
}

impl FoldedNet {
    /// Folds the weights and stored statistics of `network`.
    pub fn new(network: &ConvNet) -> Self {
        Self::at_level(network, Level::new())
    }

    pub(super) fn at_level(network: &ConvNet, level: Level) -> Self {
        let graph = Arc::clone(&network.graph);
        let mut layers = network.layers.iter();
        let filter =
            |node| graph.weight_shape(node).and_then(|_| Some(fold(layers.next()?, level)));
        let filters = graph.nodes.iter().map(filter).collect();
        Self { graph, filters, spare: Mutex::default() }
    }

    /// The values that [`ConvNet::forward`] gives in inference.
    ///
    /// # Panics
    /// As `forward`.
    pub fn forward(&self, images: Images) -> Vec<Vec<f32>> {
        let len = images.bytes.len() / images.count(&self.graph);
        let lock = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let mut spare = lock().pop().unwrap_or_default();
        let mut outputs = Vec::new();
        // Entering the pool once spares each layer a hand-over between threads.
        rayon::scope(|_| {
            for bytes in images.bytes.chunks_exact(len) {
                self.run(Images { bytes, ..images }, &mut spare, &mut outputs);
            }
        });
        lock().push(spare);
        outputs
    }

    fn run(&self, image: Images, spare: &mut Vec<Plane>, outputs: &mut Vec<Vec<f32>>) {
        let mut planes: Vec<Option<Plane>> = Vec::new();
        let mut finished_outputs = 0;
        for (index, (node, filter)) in self.graph.nodes.iter().zip(&self.filters).enumerate() {
            let size = image.size.map(|side| side / node.stride);
            let mut plane = Plane::reusing(spare, size, node.channels);
            let map = |map: Map| planes[map.0].as_ref().expect("a map is kept until its last use");
            match (filter, &node.inputs[..]) {
                (Some(filter), _) => self.convolve(node, filter, map, &mut plane),
                (None, &[input]) => plane.pool(map(input)),
                (None, _) => {
                    for (row, bytes) in plane.rows_mut().zip(image.bytes.chunks(3 * size[1])) {
                        row.iter_mut().zip(bytes).for_each(|(to, &byte)| *to = brightness(byte));
                    }
                }
            }
            if let Operation::Output { bias } = &node.operation {
                finished_outputs += 1;
                outputs.resize(outputs.len().max(finished_outputs), Vec::new());
                let output = &mut outputs[finished_outputs - 1];
                output.reserve(size[0] * size[1] * bias.len());
                for pixel in plane.rows_mut().flat_map(|row| row.chunks_exact(node.channels)) {
                    output.extend_from_slice(&pixel[..bias.len()]);
                }
            }
            planes.push(Some(plane));
            spare.extend(self.graph.finished_by(index).filter_map(|map| planes[map.0].take()));
        }
    }

    fn convolve<'a>(
        &self,
        node: &Node,
        filter: &Filter,
        map: impl Fn(Map) -> &'a Plane,
        output: &mut Plane,
    ) {
        let (size, strides) = (output.size, output.strides());
        let sources: Vec<Source> = if node.operation == (Operation::Convolution { kernel: 3 }) {
            let input = map(node.inputs[0]);
            input.windows(input.size[0] / size[0]).to_vec()
        } else {
            let enlarged = |input: &'a Plane| Source {
                upsampling: (size[0] / input.size[0]).ilog2(),
                ..input.pixels()
            };
            node.inputs.iter().map(|&input| enlarged(map(input))).collect()
        };
        let is_output = matches!(node.operation, Operation::Output { .. });
        let activation = if is_output { Activation::Linear } else { self.graph.activation };
        let shortcut = node.shortcut.map(|shortcut| map(shortcut).pixels());
        Sweep { sources: &sources, filter, activation, shortcut, size }
            .write(output.interior_mut(), strides);
    }
}

fn fold(layer: &Layer, level: Level) -> Filter {
    let values = |parameter: &Param<Tensor<3>>| parameter.val().into_data().iter().collect();
    let (weight, affine): (Vec<f32>, Vec<f32>) = (values(&layer.weight), values(&layer.affine));
    let [scale, bias] = match &layer.moments {
        Some(moments) => scale_and_shift(&affine, &values(moments)),
        None => [vec![1.0; affine.len()], affine],
    };
    let outputs = bias.len();
    Filter::new(level, weight.len() / outputs, &bias, |row, at| {
        weight[row * outputs + at] * scale[at]
    })
}
