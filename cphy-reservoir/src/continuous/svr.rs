//! The support-vector readout, with scikit-learn's defaults: `C` = 1, `ε` = 0.1 and a kernel as
//! wide as the states' total variance.

use linfa::Dataset;
use linfa::traits::Fit;
use linfa_svm::Svm;
use nalgebra::DMatrix;
use ndarray::{Array1, Array2};

use super::decoder::{Decoder, Features};
use crate::Error;
use crate::ridge::Affine;

/// Fits one machine for each channel. They share their kernels.
pub(super) fn fit(examples: &[(Vec<f64>, &[f64])]) -> Result<Decoder, Error> {
    let (units, channels) = (examples[0].0.len(), examples[0].1.len());
    let states =
        Array2::from_shape_fn((examples.len(), units), |(row, unit)| examples[row].0[unit]);
    let width = (units as f64 * states.var(0.0)).max(f64::EPSILON);
    let settings = Svm::<f64, f64>::params().c_svr(1.0, Some(0.1)).eps(1e-3).gaussian_kernel(width);
    let mut output = Affine::zeros(examples.len(), channels);
    for channel in 0..channels {
        let targets: Array1<f64> = examples.iter().map(|(_, target)| target[channel]).collect();
        let machine = settings.fit(&Dataset::new(states.clone(), targets));
        let machine = machine.map_err(|error| Error::Readout { reason: error.to_string() })?;
        output.weights.column_mut(channel).copy_from_slice(&machine.alpha[..examples.len()]);
        output.bias[channel] = -machine.rho;
    }
    let centres = DMatrix::from_fn(units, examples.len(), |unit, row| states[(row, unit)]);
    Ok(Decoder { features: Features::Gaussians { centres, width }, output })
}
