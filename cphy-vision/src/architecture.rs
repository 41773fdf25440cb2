//! The network: a CSP backbone, an FPN and PAN neck, and an anchor head at each stride.

use cphy_core::Error;
use cphy_nn::{Activation, Graph, Map};
use serde::{Deserialize, Serialize};

/// The anchors in each cell of a head.
pub(crate) const ANCHORS: usize = 3;
/// What each anchor predicts before its classes: x, y, width, height and objectness.
pub(crate) const BOX_FIELDS: usize = 5;
/// The coarsest stride. The sides of the network's input are multiples of it.
pub(crate) const STRIDE_PX: usize = 32;

/// The shape of a detector's network. The default is small enough for a CPU.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Architecture {
    /// Scales the channels, which at 1 double from 64 at stride 2 to 1024. Up to 1.5. Default 0.25.
    pub width: f64,
    /// No map has more channels than this. Default 128.
    pub max_channels: usize,
    /// Scales the bottlenecks, which at 1 number 3, 6, 9 and 3 in the backbone. Up to 1.5.
    /// Default 0.33.
    pub depth: f64,
    /// Adds a head at stride 4 to those at 8, 16 and 32, for boxes under about 12 pixels.
    /// Default false.
    pub tiny_head: bool,
    /// Follows each hidden convolution. Default swish.
    pub activation: Activation,
    /// If set, each image is scaled to this longer side and padded, in training and in detection.
    /// Default none: images keep their size, and large ones are tiled.
    pub letterbox_px: Option<usize>,
}

impl Default for Architecture {
    fn default() -> Self {
        Self {
            width: 0.25,
            max_channels: 128,
            depth: 0.33,
            tiny_head: false,
            activation: Activation::Swish,
            letterbox_px: None,
        }
    }
}

impl Architecture {
    /// The paper's network: 7 million weights, leaky ReLU, and images letterboxed to 416 pixels.
    pub fn paper() -> Self {
        let (activation, letterbox_px) = (Activation::LeakyRelu, Some(416));
        Self { width: 0.5, max_channels: 512, activation, letterbox_px, ..Self::default() }
    }

    /// The wiring for `classes` classes, with one output for each head, finest first. A cell's
    /// channels are, for each of three anchors, x, y, width, height, objectness and the classes.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] names a setting.
    pub fn graph(&self, classes: usize) -> Result<Graph, Error> {
        self.check()?;
        let mut graph = Graph::new(self.activation);
        let stages = self.backbone(&mut graph);
        let stages = &stages[stages.len() - self.strides().len()..];
        let repeats = self.repeats(3.0);

        // The feature pyramid carries meaning down to the fine maps.
        let (mut map, mut laterals) = (stages[stages.len() - 1].0, Vec::new());
        for &(stage, channels) in stages.iter().rev().skip(1) {
            let lateral = graph.pointwise(&[map], channels);
            laterals.push(lateral);
            map = cross_stage(&mut graph, &[lateral, stage], channels, repeats, false);
        }
        // Path aggregation carries position back up.
        let mut heads = vec![map];
        for (pair, lateral) in stages.windows(2).zip(laterals.into_iter().rev()) {
            let halved = graph.halve(map, pair[0].1);
            map = cross_stage(&mut graph, &[halved, lateral], pair[1].1, repeats, false);
            heads.push(map);
        }

        // Objects are rare, and starting near that answer keeps the first steps calm.
        let mut bias = vec![0.0; BOX_FIELDS + classes];
        bias[BOX_FIELDS - 1] = -5.5;
        heads.into_iter().for_each(|head| graph.output(head, &bias.repeat(ANCHORS)));
        Ok(graph)
    }

    /// The number of convolutions in the backbone, as a value for
    /// [`frozen_layers`](crate::FitSettings::frozen_layers).
    ///
    /// # Errors
    /// As [`graph`](Self::graph).
    pub fn backbone_layers(&self) -> Result<usize, Error> {
        self.check()?;
        let mut graph = Graph::new(self.activation);
        self.backbone(&mut graph);
        Ok(graph.layers())
    }

    pub(crate) fn strides(&self) -> &'static [usize] {
        &[4, 8, 16, STRIDE_PX][usize::from(!self.tiny_head)..]
    }

    /// The map and its channels at strides 4, 8, 16 and 32.
    fn backbone(&self, graph: &mut Graph) -> [(Map, usize); 4] {
        let channels = |full: f64| ((full * self.width).ceil() as usize).min(self.max_channels);
        let mut map = graph.halve(Graph::IMAGE, channels(64.0));
        let mut stages =
            [(128.0, 3.0), (256.0, 6.0), (512.0, 9.0), (1024.0, 3.0)].map(|(full, n)| {
                let halved = graph.halve(map, channels(full));
                map = cross_stage(graph, &[halved], channels(full), self.repeats(n), true);
                (map, channels(full))
            });
        // Spatial pyramid pooling: pools in series see squares of 5, 9 and 13 cells.
        let mut pyramid = vec![graph.pointwise(&[map], stages[3].1 / 2)];
        for level in 0..3 {
            pyramid.push(graph.pool(pyramid[level]));
        }
        stages[3].0 = graph.pointwise(&pyramid, stages[3].1);
        stages
    }

    fn repeats(&self, full: f64) -> usize {
        (full * self.depth).round().max(1.0) as usize
    }

    fn check(&self) -> Result<(), Error> {
        for (name, value) in [("width", self.width), ("depth", self.depth)] {
            Error::check(name, value, value > 0.0 && value <= 1.5, "above 0 and at most 1.5")?;
        }
        Error::check_positive("max_channels", self.max_channels as f64)?;
        self.letterbox_px.map_or(Ok(()), |side| check_side("letterbox_px", side, STRIDE_PX))
    }
}

/// Checks the side of a square that enters the network.
pub(crate) fn check_side(name: &'static str, side: usize, least: usize) -> Result<(), Error> {
    let fits = side.is_multiple_of(STRIDE_PX) && side <= 4096;
    Error::check(name, side as f64, fits, "a multiple of 32, up to 4096")?;
    Error::check(name, side as f64, side >= least, "larger").map(drop)
}

/// A cross-stage partial block (Eq. 1): half of the channels pass through the bottlenecks, and the
/// other half go round them.
fn cross_stage(
    graph: &mut Graph,
    inputs: &[Map],
    channels: usize,
    bottlenecks: usize,
    is_residual: bool,
) -> Map {
    let [through, round] = [(); 2].map(|()| graph.pointwise(inputs, channels / 2));
    let through = (0..bottlenecks).fold(through, |map, _| graph.bottleneck(map, is_residual));
    graph.pointwise(&[through, round], channels)
}
