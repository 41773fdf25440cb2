//! How much each input of a network added to one of its outputs.

mod deep_shap;
mod gradients;
mod stage;

use std::cmp::Ordering;

use cphy_core::Error;
use serde::Serialize;

pub use deep_shap::DeepShap;
pub use gradients::{ExpectedGradientsSettings, expected_gradients, saliency};
pub use stage::Layer;

/// Each input's part in one output of a network.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Attribution {
    /// One for each input, in the inputs' order. A positive value raised the output.
    pub values: Vec<f32>,
    /// The output that is explained.
    pub output: f64,
    /// Its mean over the background. The values sum to `output − baseline`: to rounding for
    /// [`DeepShap`], and in expectation for [`expected_gradients`]. [`saliency`] has none.
    pub baseline: Option<f64>,
}

impl Attribution {
    /// The sum of the values.
    pub fn total(&self) -> f64 {
        self.values.iter().copied().map(f64::from).sum()
    }

    /// How much each input mattered, whichever way.
    pub fn absolute(&self) -> Vec<f32> {
        self.values.iter().map(|value| value.abs()).collect()
    }

    /// Where each value lies against the band of mean ± `deviations` × σ, taken over all values:
    /// `Greater` above it, `Less` below it and `Equal` inside.
    pub fn beyond(&self, deviations: f64) -> Vec<Ordering> {
        let count = self.values.len() as f64;
        let mean = self.total() / count;
        let offsets = || self.values.iter().map(|&value| f64::from(value) - mean);
        let reach =
            deviations * (offsets().map(|offset| offset * offset).sum::<f64>() / count).sqrt();
        let side = |offset: f64| (offset > reach).cmp(&(offset < -reach));
        offsets().map(side).collect()
    }

    /// The places of the inputs, the largest absolute value first.
    pub fn ranking(&self) -> Vec<usize> {
        let mut places: Vec<usize> = (0..self.values.len()).collect();
        places.sort_by(|&a, &b| self.values[b].abs().total_cmp(&self.values[a].abs()));
        places
    }

    /// One value for each group of inputs, such as a channel or a pixel's colours: the sum of its
    /// members'. `group_of` takes an input's place and numbers the groups from 0.
    pub fn grouped(&self, group_of: impl Fn(usize) -> usize) -> Self {
        let mut values = Vec::new();
        for (place, value) in self.values.iter().enumerate() {
            let group = group_of(place);
            values.resize(values.len().max(group + 1), 0.0);
            values[group] += value;
        }
        Self { values, ..*self }
    }

    /// Refuses the results of a network that overflowed or has bad weights.
    fn checked(self) -> Result<Self, Error> {
        Error::check_finite("the network's output", self.output - self.baseline.unwrap_or(0.0))?;
        check_finite("an input's attribution", &self.values)?;
        Ok(self)
    }
}

fn check_finite(name: &'static str, values: &[f32]) -> Result<(), Error> {
    // With no early exit, this is vectorised.
    if values.iter().fold(true, |all, value| all & value.is_finite()) {
        return Ok(());
    }
    values.iter().try_for_each(|&value| Error::check_finite(name, value.into()).map(drop))
}

/// Checks that there are examples, all finite and of one length, and gives that length.
fn check_background(background: &[impl AsRef<[f32]>]) -> Result<usize, Error> {
    let len =
        background.first().ok_or(Error::Empty { what: "background examples" })?.as_ref().len();
    for example in background {
        Error::check_length("values in a background example", len, example.as_ref().len())?;
        check_finite("a value in the background", example.as_ref())?;
    }
    Ok(len)
}

fn check_input(input: &[f32], len: usize) -> Result<(), Error> {
    Error::check_length("inputs", len, input.len())?;
    if input.is_empty() {
        return Err(Error::Empty { what: "inputs" });
    }
    check_finite("an input", input)
}
