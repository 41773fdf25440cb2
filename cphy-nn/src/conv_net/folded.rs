use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use burn::module::Param;
use burn::tensor::Tensor;
use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

use super::graph::{Node, Operation};
use super::{ConvNet, Graph, Images, Layer, Map, brightness};
use crate::Activation;
use crate::kernels::{
    Bfloat, Filter, Plane, Source, Sweep, larger, larger_halves, pack, scale_and_shift,
};

/// The numbers that a [`FoldedNet`] computes in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Precision {
    /// Weights and maps in bfloat16 where that is faster (AMD's Zen 4 and later), and `f32`
    /// elsewhere. Sums are always `f32`. Each layer then rounds to 8 significant bits, which a
    /// deep, untrained network can magnify.
    #[default]
    Fastest,
    /// `f32` on every processor.
    Full,
}

/// A [`ConvNet`] made ready for inference on the CPU.
///
/// Normalisation is folded into the weights. Each layer's joins, upsampling, bias, activation and
/// shortcut happen in one pass, spread over the threads of the current rayon pool. Memory is kept
/// from one call to the next.
pub struct FoldedNet {
    graph: Arc<Graph>,
    level: Level,
    is_packed: bool,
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
    pub fn new(network: &ConvNet, precision: Precision) -> Self {
        Self::at_level(network, precision, Level::new())
    }

    pub(super) fn at_level(network: &ConvNet, precision: Precision, level: Level) -> Self {
        let bfloat = Bfloat::detect(level).filter(|_| precision == Precision::Fastest);
        let graph = Arc::clone(&network.graph);
        let mut layers = network.layers.iter();
        let filter = |node: &Node| {
            let [taps, ..] = graph.weight_shape(node)?;
            let inputs = node.inputs.iter().map(|map| graph.nodes[map.0].channels);
            Some(fold(layers.next()?, &inputs.collect::<Vec<_>>().repeat(taps), level, bfloat))
        };
        let filters = graph.nodes.iter().map(filter).collect();
        Self { graph, level, is_packed: bfloat.is_some(), filters, spare: Mutex::default() }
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
            let is_packed = self.is_packed && !node.is_output();
            let words = if is_packed { node.channels.div_ceil(2) } else { node.channels };
            let mut plane = Plane::reusing(spare, size, words);
            let map = |map: Map| planes[map.0].as_ref().expect("a map is kept until its last use");
            match (filter, &node.inputs[..]) {
                (Some(filter), _) => self.convolve(node, filter, map, &mut plane),
                (None, &[input]) if is_packed => plane.pool(map(input), larger_halves),
                (None, &[input]) => plane.pool(map(input), larger),
                (None, _) => dispatch!(self.level, _ => fill(&mut plane, image.bytes, is_packed)),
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
        let writes_plain = node.is_output();
        let activation = if writes_plain { Activation::Linear } else { self.graph.activation };
        let shortcut = node.shortcut.map(|shortcut| map(shortcut).pixels());
        Sweep { sources: &sources, filter, activation, shortcut, writes_plain, size }
            .write(output.interior_mut(), strides);
    }
}

#[inline(always)]
fn fill(plane: &mut Plane, rgb: &[u8], is_packed: bool) {
    let rows = rgb.chunks(3 * plane.size[1]);
    for (row, bytes) in plane.rows_mut().zip(rows) {
        if is_packed {
            for (words, &[red, green, blue]) in
                row.as_chunks_mut().0.iter_mut().zip(bytes.as_chunks().0)
            {
                *words =
                    [pack([brightness(red), brightness(green)]), pack([brightness(blue), 0.0])];
            }
        } else {
            row.iter_mut().zip(bytes).for_each(|(to, &byte)| *to = brightness(byte));
        }
    }
}

/// The filter of a layer whose rows of weights meet maps of so many `channels` in turn.
fn fold(layer: &Layer, channels: &[usize], level: Level, bfloat: Option<Bfloat>) -> Filter {
    let values = |parameter: &Param<Tensor<3>>| parameter.val().into_data().iter().collect();
    let (weight, affine): (Vec<f32>, Vec<f32>) = (values(&layer.weight), values(&layer.affine));
    let [scale, bias] = match &layer.moments {
        Some(moments) => scale_and_shift(&affine, &values(moments)),
        None => [vec![1.0; affine.len()], affine],
    };
    let weight = |row: usize, at: usize| weight[row * bias.len() + at] * scale[at];
    if bfloat.is_none() {
        return Filter::new(level, channels.iter().sum(), &bias, weight);
    }
    // The image's third channel has no partner.
    let (mut pairs, mut first) = (Vec::new(), 0);
    for count in channels {
        pairs.extend((0..*count).step_by(2).map(|channel| (first + channel, channel + 1 < *count)));
        first += count;
    }
    let mut filter = Filter::new(level, pairs.len(), &bias, |word, at| {
        let (row, is_paired) = pairs[word];
        pack([weight(row, at), if is_paired { weight(row + 1, at) } else { 0.0 }])
    });
    filter.bfloat = bfloat;
    filter
}
