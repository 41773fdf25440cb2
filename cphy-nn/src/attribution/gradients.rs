//! Attribution from the gradients of any burn function.

use burn::tensor::{Device, Tensor, TensorData};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::{Attribution, check_background, check_input};
use crate::Error;

/// How [`expected_gradients`] samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedGradientsSettings {
    /// The number of gradients. A multiple of the number of background examples weighs them
    /// evenly. Default 200.
    pub samples: usize,
    /// The function gets at most this many rows at once. Default 50.
    pub batch_size: usize,
    /// Fixes which background example each gradient belongs to. Default 0.
    pub seed: u64,
}

impl Default for ExpectedGradientsSettings {
    fn default() -> Self {
        Self { samples: 200, batch_size: 50, seed: 0 }
    }
}

/// Expected gradients: the mean of (x − b) ⊙ ∇f(b + α (x − b)) over examples b of `background` and
/// α from 0 to 1. With one example it is integrated gradients.
///
/// `function` maps `[rows, inputs]` on `device` to the score of each row, `[rows]`, and treats
/// each row alone. The values of α are evenly spaced, and the examples take turns.
///
/// ```
/// use cphy_nn::burn::tensor::{Device, Tensor};
/// use cphy_nn::expected_gradients;
///
/// let squares = |x: Tensor<2>| x.square().sum_dim(1).flatten(0, 1);
/// let (device, settings) = (Device::flex(), Default::default());
/// let parts = expected_gradients(squares, &[3.0, 1.0], &[[0.0, 2.0]], &device, &settings)?;
/// assert!((parts.values[0] - 9.0).abs() < 1e-4 && (parts.values[1] + 3.0).abs() < 1e-4);
/// # Ok::<(), cphy_nn::Error>(())
/// ```
///
/// # Errors
/// [`Error::Invalid`] for a setting of zero, an empty background, lengths that do not fit, or a
/// value or result that is not finite; [`Error::NotDifferentiable`].
pub fn expected_gradients(
    function: impl Fn(Tensor<2>) -> Tensor<1>,
    input: &[f32],
    background: &[impl AsRef<[f32]>],
    device: &Device,
    settings: &ExpectedGradientsSettings,
) -> Result<Attribution, Error> {
    let ExpectedGradientsSettings { samples, batch_size, seed } = *settings;
    cphy_core::Error::check_positive("samples", samples as f64)?;
    cphy_core::Error::check_positive("batch_size", batch_size as f64)?;
    check_input(input, check_background(background)?)?;
    let function = Function { function: &function, inputs: input.len(), device };
    let mut background: Vec<&[f32]> = background.iter().map(AsRef::as_ref).collect();
    background.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    let pairs = |sample: usize| input.iter().zip(background[sample % background.len()]);

    let mut sums = vec![0.0; input.len()];
    for first in (0..samples).step_by(batch_size) {
        let batch = first..samples.min(first.saturating_add(batch_size));
        let mut points = Vec::with_capacity(batch.len() * input.len());
        for sample in batch.clone() {
            let alpha = (sample as f32 + 0.5) / samples as f32;
            points.extend(pairs(sample).map(|(x, b)| b + alpha * (x - b)));
        }
        for (sample, gradient) in batch.zip(function.gradients(points)?.1.chunks(input.len())) {
            let terms = pairs(sample).zip(gradient).map(|((x, b), slope)| (x - b) * slope);
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(term));
        }
    }
    let totals = background.chunks(batch_size).map(|batch| function.total(batch.concat()));
    let baseline = Some(totals.sum::<Result<f64, _>>()? / background.len() as f64);
    let values = sums.into_iter().map(|sum| (sum / samples as f64) as f32).collect();
    Ok(Attribution { values, output: function.total(input.to_vec())?, baseline }.checked()?)
}

/// Gradient saliency: ∇f(x), which says what small change of each input would do to the score.
/// `function` is as for [`expected_gradients`].
///
/// # Errors
/// [`Error::Invalid`] if there are no inputs, or a value or result is not finite;
/// [`Error::NotDifferentiable`].
pub fn saliency(
    function: impl Fn(Tensor<2>) -> Tensor<1>,
    input: &[f32],
    device: &Device,
) -> Result<Attribution, Error> {
    check_input(input, input.len())?;
    let function = Function { function: &function, inputs: input.len(), device };
    let (output, values) = function.gradients(input.to_vec())?;
    Ok(Attribution { values, output, baseline: None }.checked()?)
}

struct Function<'a> {
    function: &'a dyn Fn(Tensor<2>) -> Tensor<1>,
    inputs: usize,
    device: &'a Device,
}

impl Function<'_> {
    /// The sum of the scores of `rows`.
    fn total(&self, rows: Vec<f32>) -> Result<f64, Error> {
        Ok(self.scores(self.tensor(rows))?.into_data().iter::<f64>().sum())
    }

    /// That sum, and its gradient.
    fn gradients(&self, rows: Vec<f32>) -> Result<(f64, Vec<f32>), Error> {
        let rows = self.tensor(rows).autodiff().require_grad();
        let total = self.scores(rows.clone())?.sum();
        let gradients = total.is_tracked().then(|| rows.grad(&total.backward())).flatten();
        let gradients = gradients.ok_or(Error::NotDifferentiable)?.try_into_vec_as();
        Ok((total.into_scalar(), gradients.expect("a tensor of floats can be read")))
    }

    fn scores(&self, rows: Tensor<2>) -> Result<Tensor<1>, Error> {
        let expected = rows.dims()[0];
        let scores = (self.function)(rows);
        cphy_core::Error::check_length("scores, one for each row", expected, scores.dims()[0])?;
        Ok(scores)
    }

    fn tensor(&self, rows: Vec<f32>) -> Tensor<2> {
        let shape = [rows.len() / self.inputs, self.inputs];
        Tensor::from_data(TensorData::new(rows, shape), self.device)
    }
}
