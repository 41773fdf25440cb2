//! The one network from which every classifier and regressor is composed.

use burn::module::Module;
use burn::tensor::Tensor;
use cphy_nn::{Activation, AttentionPool, Cell, Conv1d, Dense, Directions, Init, Pass, Recurrent};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::inputs::Layout;

const FILTERS: usize = 32;
const KERNEL: usize = 12;
const STRIDE: usize = 2;
pub(crate) const RECURRENT_UNITS: usize = 20;
const SUMMARY_UNITS: usize = 64;
const CONVOLUTION_DROPOUT: f64 = 0.4;

/// How a network reads its sequence. All but the first are the paper's, with convolutions of 32
/// filters, kernel 12 and stride 2, and two recurrent layers of 20 units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Encoder {
    /// The sequence and the summary go to the dense layers as they are.
    Flat,
    /// LSTMs.
    Lstm,
    /// GRUs.
    Gru,
    /// Bidirectional LSTMs.
    Blstm,
    /// A convolution, then bidirectional LSTMs.
    Cblstm,
    /// The same, pooled by attention.
    Cblstma,
    /// Two convolutions.
    Cnn,
    /// The same, pooled by attention.
    Cnna,
}

/// The shape of a network.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkSettings {
    /// How it reads the sequence.
    pub encoder: Encoder,
    /// Whether it also reads the summary features, which makes it "multi-input" in the paper.
    pub reads_summary: bool,
    /// The widths of the dense layers before the output: 1 to 4 of them, each 1 to 512 wide.
    pub hidden: Vec<usize>,
    /// The share of each hidden layer's inputs that training drops, from 0 to below 1.
    pub dropout: f64,
}

impl NetworkSettings {
    /// The paper's network with this encoder.
    pub fn paper(encoder: Encoder, reads_summary: bool) -> Self {
        Self { encoder, reads_summary, hidden: vec![64], dropout: 0.0 }
    }

    pub(crate) fn flat(hidden: &[usize], dropout: f64) -> Self {
        Self { encoder: Encoder::Flat, reads_summary: true, hidden: hidden.to_vec(), dropout }
    }

    pub(crate) fn check(&self) -> Result<(), cphy_core::Error> {
        use cphy_core::Error;
        let depth = self.hidden.len();
        Error::check(
            "the number of hidden layers",
            depth as f64,
            (1..=4).contains(&depth),
            "from 1 to 4",
        )?;
        for width in &self.hidden {
            Error::check(
                "a layer's width",
                *width as f64,
                (1..=512).contains(width),
                "from 1 to 512",
            )?;
        }
        Error::check(
            "dropout",
            self.dropout,
            (0.0..1.0).contains(&self.dropout),
            "from 0 to below 1",
        )
        .map(drop)
    }

    pub(crate) fn embedding_width(&self) -> usize {
        self.hidden[self.hidden.len() - 1]
    }
}

/// Standardised features of several tracks.
#[derive(Clone)]
pub(crate) struct Batch {
    /// `[tracks, steps, channels]`.
    pub sequence: Tensor<3>,
    /// `[tracks, 1, figures]`.
    pub summary: Tensor<3>,
}

#[derive(Module, Debug)]
pub(crate) struct Network {
    convolutions: Vec<Conv1d>,
    recurrent: Vec<Recurrent>,
    attention: Option<AttentionPool>,
    summary: Option<Dense>,
    hidden: Vec<Dense>,
    output: Dense,
    #[module(skip)]
    settings: NetworkSettings,
    /// The width of each step that the encoder gives.
    pub step_width: usize,
}

pub(crate) struct Outputs {
    /// The encoder's sequence before it is pooled.
    pub steps: Tensor<3>,
    /// The last hidden layer.
    pub embedding: Tensor<3>,
    /// `[tracks, 1, outputs]`.
    pub values: Tensor<3>,
}

impl Network {
    pub fn new(
        settings: &NetworkSettings,
        layout: Layout,
        outputs: usize,
        init: &mut Init,
    ) -> Self {
        use Encoder::*;
        let encoder = settings.encoder;
        let (mut steps, mut width) = (layout.steps, layout.channels);
        let convolutions: &[Activation] = match encoder {
            Cblstm | Cblstma => &[Activation::Swish],
            Cnn | Cnna => &[Activation::Relu; 2],
            Flat | Lstm | Gru | Blstm => &[],
        };
        let convolutions = convolutions.iter().map(|&activation| {
            steps = steps.div_ceil(STRIDE);
            Conv1d::new(
                [std::mem::replace(&mut width, FILTERS), FILTERS],
                KERNEL,
                STRIDE,
                activation,
                init,
            )
        });
        let convolutions = convolutions.collect();
        let recurrent = encoder.recurrence().into_iter().flat_map(|layer| [layer; 2]).map(
            |(cell, directions)| {
                let inputs = std::mem::replace(&mut width, RECURRENT_UNITS * directions as usize);
                Recurrent::new(cell, [inputs, RECURRENT_UNITS], directions, init)
            },
        );
        let recurrent = recurrent.collect();
        let attention = matches!(encoder, Cblstma | Cnna).then(|| AttentionPool::new(width, init));

        let summary = (settings.reads_summary && encoder != Flat)
            .then(|| Dense::new([layout.summary, SUMMARY_UNITS], Activation::Relu, init));
        let mut inputs = if matches!(encoder, Flat | Cnn) { steps * width } else { width };
        if settings.reads_summary {
            inputs += if summary.is_some() { SUMMARY_UNITS } else { layout.summary };
        }
        let hidden = settings.hidden.iter().map(|&units| {
            Dense::new([std::mem::replace(&mut inputs, units), units], Activation::Relu, init)
        });
        let hidden = hidden.collect();
        let output = Dense::new([inputs, outputs], Activation::Linear, init);
        let settings = settings.clone();
        Self {
            convolutions,
            recurrent,
            attention,
            summary,
            hidden,
            output,
            settings,
            step_width: width,
        }
    }

    pub fn forward(&self, batch: &Batch, pass: &mut Pass) -> Outputs {
        let mut steps =
            self.convolutions.iter().fold(batch.sequence.clone(), |x, layer| layer.forward(x));
        if !self.convolutions.is_empty() && !self.recurrent.is_empty() {
            steps = pass.dropout(steps, CONVOLUTION_DROPOUT);
        }
        let steps = self.recurrent.iter().fold(steps, |x, layer| layer.forward(x));
        let mut joined = self.pool(steps.clone());
        if self.settings.reads_summary {
            let summary =
                self.summary.iter().fold(batch.summary.clone(), |x, layer| layer.forward(x));
            joined = Tensor::cat(vec![joined, summary], 2);
        }
        let through = |x, layer: &Dense| layer.forward(pass.dropout(x, self.settings.dropout));
        let embedding = self.hidden.iter().fold(joined, through);
        Outputs { steps, values: self.output.forward(embedding.clone()), embedding }
    }

    /// The layers in order, if the network is nothing but dense layers.
    pub fn dense_layers(&self) -> Option<impl Iterator<Item = &Dense>> {
        (self.settings.encoder == Encoder::Flat).then(|| self.hidden.iter().chain([&self.output]))
    }

    fn pool(&self, steps: Tensor<3>) -> Tensor<3> {
        let [tracks, len, width] = steps.dims();
        let units =
            |step, first| steps.clone().narrow(1, step, 1).narrow(2, first, RECURRENT_UNITS);
        match (&self.attention, self.settings.encoder.recurrence()) {
            (Some(attention), _) => attention.forward(steps),
            (None, None) => steps.reshape([tracks, 1, len * width]),
            (None, Some((_, Directions::Forward))) => units(len - 1, 0),
            // The backward direction has read the whole sequence when it reaches the first step.
            (None, Some((_, Directions::Both))) => {
                Tensor::cat(vec![units(len - 1, 0), units(0, RECURRENT_UNITS)], 2)
            }
        }
    }
}

impl Encoder {
    fn recurrence(self) -> Option<(Cell, Directions)> {
        match self {
            Self::Lstm => Some((Cell::Lstm, Directions::Forward)),
            Self::Gru => Some((Cell::Gru, Directions::Forward)),
            Self::Blstm | Self::Cblstm | Self::Cblstma => Some((Cell::Lstm, Directions::Both)),
            Self::Flat | Self::Cnn | Self::Cnna => None,
        }
    }
}

/// The values of a network's output, in row-major order.
pub(crate) fn values<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>, Error> {
    let values: Vec<f32> = tensor.try_into_vec_as().expect("a CPU tensor of floats can be read");
    // With no early exit, this is vectorised.
    let is_finite = values.iter().fold(true, |all, value| all & value.is_finite());
    if is_finite { Ok(values) } else { Err(Error::Overflow) }
}
