//! The half of the autoencoder that rebuilds a track from what the classifier kept of it.

use burn::module::Module;
use burn::tensor::Tensor;
use cphy_nn::{Activation, Cell, Dense, Directions, Init, Recurrent};

use crate::inputs::Layout;
use crate::network::{Batch, Outputs, RECURRENT_UNITS};
use crate::{Encoder, NetworkSettings};

const CODE_UNITS: usize = 16;
const DENSE_UNITS: usize = 128;

#[derive(Module, Debug)]
pub(super) enum Decoder {
    Sequence(SequenceDecoder),
    Summary(SummaryDecoder),
}

/// The paper's: an LSTM turns the encoder's steps into a code, and two more unroll the sequence.
#[derive(Module, Debug)]
pub(super) struct SequenceDecoder {
    code: Recurrent,
    layers: Vec<Recurrent>,
    output: Dense,
}

/// For a flat network, which has no steps of its own: the summary from the last hidden layer.
#[derive(Module, Debug)]
pub(super) struct SummaryDecoder {
    hidden: Dense,
    output: Dense,
}

impl Decoder {
    pub fn new(
        network: &NetworkSettings,
        step_width: usize,
        layout: Layout,
        init: &mut Init,
    ) -> Self {
        if network.encoder == Encoder::Flat {
            return Self::Summary(SummaryDecoder {
                hidden: Dense::new(
                    [network.embedding_width(), DENSE_UNITS],
                    Activation::Relu,
                    init,
                ),
                output: Dense::new([DENSE_UNITS, layout.summary], Activation::Linear, init),
            });
        }
        let mut lstm = |sizes| Recurrent::new(Cell::Lstm, sizes, Directions::Forward, init);
        Self::Sequence(SequenceDecoder {
            code: lstm([step_width, CODE_UNITS]),
            layers: vec![lstm([CODE_UNITS, RECURRENT_UNITS]), lstm([RECURRENT_UNITS; 2])],
            output: Dense::new([RECURRENT_UNITS, layout.channels], Activation::Linear, init),
        })
    }

    /// Each track's mean squared error, `[tracks, 1]`.
    pub fn errors(&self, encoded: &Outputs, batch: &Batch) -> Tensor<2> {
        let difference = match self {
            Self::Summary(SummaryDecoder { hidden, output }) => {
                output.forward(hidden.forward(encoded.embedding.clone())) - batch.summary.clone()
            }
            Self::Sequence(SequenceDecoder { code, layers, output }) => {
                let code =
                    code.forward(encoded.steps.clone()).narrow(1, encoded.steps.dims()[1] - 1, 1);
                let repeated = code.repeat_dim(1, batch.sequence.dims()[1]);
                output.forward(layers.iter().fold(repeated, |x, layer| layer.forward(x)))
                    - batch.sequence.clone()
            }
        };
        difference.flatten::<2>(1, 2).square().mean_dim(1)
    }
}
