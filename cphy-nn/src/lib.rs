#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod attribution;
mod conv_net;
mod error;
mod kernels;
mod layers;
mod model_file;
mod pass;
mod training;
mod weights;

pub use attribution::{
    Attribution, DeepShap, ExpectedGradientsSettings, Layer, expected_gradients, saliency,
};
pub use burn;
pub use conv_net::{ConvNet, FoldedNet, Graph, Images, Map, Precision};
pub use error::Error;
pub use kernels::{Activation, Cell};
pub use layers::{AttentionPool, Conv1d, Conv2d, Dense, Directions, Dueling, Init, Recurrent};
pub use model_file::ModelFile;
pub use pass::Pass;
pub use training::{
    Examples, Observer, Optimiser, Progress, StopReason, TrainSettings, Trained, Trainer, train,
};
pub use weights::Weights;
