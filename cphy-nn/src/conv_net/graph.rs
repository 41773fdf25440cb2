use serde::Serialize;

use crate::Activation;
use crate::kernels::LANES;

/// A map of features in the [`Graph`] that returned it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Map(pub(super) usize);

/// The wiring of a convolutional network. It serialises as a list of nodes, for export.
///
/// Every convolution but an output is followed by batch normalisation and the graph's activation.
/// Channels are rounded up to a multiple of 16, the width of the widest vector registers.
///
/// Like indexing, the methods panic if a [`Map`] is from another graph or none is given.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Graph {
    pub(super) activation: Activation,
    pub(super) nodes: Vec<Node>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(super) struct Node {
    pub operation: Operation,
    pub inputs: Vec<Map>,
    pub shortcut: Option<Map>,
    pub channels: usize,
    /// How many pixels of the image lie between two of this map's.
    pub stride: usize,
}

impl Node {
    pub fn is_output(&self) -> bool {
        matches!(self.operation, Operation::Output { .. })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Operation {
    Image,
    Convolution { kernel: usize },
    Pool,
    Output { bias: Vec<f32> },
}

impl Graph {
    /// The image that enters the network.
    pub const IMAGE: Map = Map(0);

    /// A graph that holds only the image.
    pub fn new(activation: Activation) -> Self {
        let operation = Operation::Image;
        let image = Node { operation, inputs: Vec::new(), shortcut: None, channels: 3, stride: 1 };
        Self { activation, nodes: vec![image] }
    }

    /// A 1 × 1 convolution of the channels of all `inputs`. Coarser ones are first enlarged to the
    /// finest by repeating their pixels.
    pub fn pointwise(&mut self, inputs: &[Map], channels: usize) -> Map {
        self.push(Operation::Convolution { kernel: 1 }, inputs, channels, 1)
    }

    /// A 3 × 3 convolution that halves the height and width.
    pub fn halve(&mut self, input: Map, channels: usize) -> Map {
        self.push(Operation::Convolution { kernel: 3 }, &[input], channels, 2)
    }

    /// A 1 × 1 and then a 3 × 3 convolution that keep the channels. If `is_residual`, the input is
    /// added to the result, unless it is the image.
    pub fn bottleneck(&mut self, input: Map, is_residual: bool) -> Map {
        let channels = self.nodes[input.0].channels;
        let mixed = self.pointwise(&[input], channels);
        let result = self.push(Operation::Convolution { kernel: 3 }, &[mixed], channels, 1);
        self.nodes[result.0].shortcut = (is_residual && input != Self::IMAGE).then_some(input);
        result
    }

    /// The maximum over the 5 × 5 square around each pixel.
    pub fn pool(&mut self, input: Map) -> Map {
        let Node { channels, .. } = self.nodes[input.0];
        let result = self.push(Operation::Pool, &[input], channels, 1);
        self.nodes[result.0].channels = channels;
        result
    }

    /// Adds an output of the network: a plain 1 × 1 convolution whose biases start as `bias`.
    pub fn output(&mut self, input: Map, bias: &[f32]) {
        self.push(Operation::Output { bias: bias.to_vec() }, &[input], bias.len(), 1);
    }

    /// The number of convolutions so far.
    pub fn layers(&self) -> usize {
        self.nodes.iter().filter_map(|node| self.weight_shape(node)).count()
    }

    /// The number of weights in the convolutions.
    pub fn weights(&self) -> usize {
        let shapes = self.nodes.iter().filter_map(|node| self.weight_shape(node));
        shapes.map(|shape| shape.iter().product::<usize>()).sum()
    }

    /// The multiplications and additions of the convolutions, for each pixel of the image.
    pub fn operations_per_pixel(&self) -> f64 {
        let operations = self.nodes.iter().filter_map(|node| {
            let weights: usize = self.weight_shape(node)?.iter().product();
            Some(2.0 * weights as f64 / node.stride.pow(2) as f64)
        });
        operations.sum()
    }

    /// The image's height and width must be multiples of this.
    pub fn coarsest_stride(&self) -> usize {
        self.nodes.iter().map(|node| node.stride).max().unwrap_or(1)
    }

    fn push(&mut self, operation: Operation, inputs: &[Map], channels: usize, step: usize) -> Map {
        let channels = channels.max(1).next_multiple_of(LANES);
        let mut node =
            Node { operation, inputs: inputs.to_vec(), shortcut: None, channels, stride: 0 };
        node.stride = step * self.input_stride(&node);
        self.nodes.push(node);
        Map(self.nodes.len() - 1)
    }

    pub(super) fn input_stride(&self, node: &Node) -> usize {
        node.inputs.iter().map(|map| self.nodes[map.0].stride).min().expect("a node has an input")
    }

    /// `[kernel², inputs, outputs]`, if the node has weights.
    pub(super) fn weight_shape(&self, node: &Node) -> Option<[usize; 3]> {
        let taps = match node.operation {
            Operation::Convolution { kernel } => kernel * kernel,
            Operation::Output { .. } => 1,
            Operation::Image | Operation::Pool => return None,
        };
        Some([taps, node.inputs.iter().map(|map| self.nodes[map.0].channels).sum(), node.channels])
    }

    /// The maps that the node at `index` makes or reads and no later one reads.
    pub(super) fn finished_by(&self, index: usize) -> impl Iterator<Item = Map> {
        let reads = |node: &Node, map| node.inputs.contains(&map) || node.shortcut == Some(map);
        let node = &self.nodes[index];
        let maps = node.inputs.iter().copied().chain(node.shortcut).chain([Map(index)]);
        maps.filter(move |&map| !self.nodes[index + 1..].iter().any(|later| reads(later, map)))
    }
}
