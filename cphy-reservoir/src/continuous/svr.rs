//! The support-vector readout, with scikit-learn's defaults: `C` = 1, `ε` = 0.1 and a kernel as
//! wide as the states' total variance.

use linfa::Dataset;
use linfa::traits::{Fit, Predict};
use linfa_svm::Svm;
use ndarray::{Array1, Array2, ArrayView1};

use crate::Error;

/// One machine for each channel.
#[derive(Debug)]
pub(super) struct SupportVectors(Vec<Svm<f64, f64>>);

impl SupportVectors {
    pub fn fit(examples: &[(Vec<f64>, &[f64])]) -> Result<Self, Error> {
        let (units, channels) = (examples[0].0.len(), examples[0].1.len());
        let states =
            Array2::from_shape_fn((examples.len(), units), |(row, unit)| examples[row].0[unit]);
        let width = (units as f64 * states.var(0.0)).max(f64::EPSILON);
        let settings =
            Svm::<f64, f64>::params().c_svr(1.0, Some(0.1)).eps(1e-3).gaussian_kernel(width);
        let machines = (0..channels).map(|channel| {
            let targets: Array1<f64> = examples.iter().map(|(_, target)| target[channel]).collect();
            let machine = settings.fit(&Dataset::new(states.clone(), targets));
            machine.map_err(|error| Error::Readout { reason: error.to_string() })
        });
        machines.collect::<Result<_, _>>().map(Self)
    }

    pub fn apply(&self, units: &[f64], outputs: &mut [f64]) {
        for (output, machine) in outputs.iter_mut().zip(&self.0) {
            *output = machine.predict(ArrayView1::from(units));
        }
    }
}
