//! A fitted readout of any kind, in a form that needs no feature to run or to load.

use nalgebra::{DMatrix, DVectorView};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::check_count;
use crate::ridge::Affine;
use crate::saved::Tape;

/// The most hidden units, or examples for a nonlinear readout.
pub(super) const MOST_FEATURES: usize = 1000;

/// An affine map of some features of the state.
#[derive(Debug, Clone)]
pub(super) struct Decoder {
    pub features: Features,
    pub output: Affine,
}

#[derive(Debug, Clone)]
pub(super) enum Features {
    /// The state itself.
    Units,
    /// `exp(−‖r − c‖² / width)` for each column `c` of `centres`.
    Gaussians { centres: DMatrix<f64>, width: f64 },
    /// The positive parts of an affine map.
    Rectified(Affine),
}

/// The kind and the number of the features.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Shape {
    Units,
    Gaussians(usize),
    Rectified(usize),
}

impl Decoder {
    pub fn linear(output: Affine) -> Self {
        Self { features: Features::Units, output }
    }

    /// A function from a state to its prediction, with its own work space.
    pub fn function(&self) -> impl FnMut(&[f64], &mut [f64]) {
        let mut features = vec![0.0; self.output.weights.nrows()];
        move |units, outputs| {
            match &self.features {
                Features::Units => features.copy_from_slice(units),
                Features::Gaussians { centres, width } => {
                    let units = DVectorView::from_slice(units, units.len());
                    for (feature, centre) in features.iter_mut().zip(centres.column_iter()) {
                        *feature = (-centre.metric_distance(&units).powi(2) / width).exp();
                    }
                }
                Features::Rectified(hidden) => {
                    hidden.apply(units, &mut features);
                    features.iter_mut().for_each(|feature| *feature = feature.clamp(0.0, f64::MAX));
                }
            }
            self.output.apply(&features, outputs);
        }
    }

    pub fn shape(&self) -> Shape {
        match &self.features {
            Features::Units => Shape::Units,
            Features::Gaussians { centres, .. } => Shape::Gaussians(centres.ncols()),
            Features::Rectified(hidden) => Shape::Rectified(hidden.bias.len()),
        }
    }

    pub fn blank(shape: Shape, units: usize, channels: usize, tape: &Tape) -> Result<Self, Error> {
        let (Shape::Gaussians(count) | Shape::Rectified(count)) = shape else {
            return Ok(Self::linear(Affine::zeros(units, channels)));
        };
        check_count("the number of features", count, MOST_FEATURES, "from 1 to 1,000")?;
        tape.check_holds(count * (units + channels) * size_of::<f64>())?;
        let features = match shape {
            Shape::Gaussians(_) => {
                Features::Gaussians { centres: DMatrix::zeros(units, count), width: 0.0 }
            }
            _ => Features::Rectified(Affine::zeros(units, count)),
        };
        Ok(Self { features, output: Affine::zeros(count, channels) })
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        match &mut self.features {
            Features::Units => {}
            Features::Gaussians { centres, width } => {
                tape.finite(centres.as_mut_slice());
                tape.each_not_negative([width]);
            }
            Features::Rectified(hidden) => hidden.exchange(tape),
        }
        self.output.exchange(tape);
    }
}
