use std::fmt;

use super::stage::{Layer, Stage};
use super::{Attribution, check_background, check_finite, check_input};
use crate::Error;
use crate::kernels::Sums;

/// This many background examples pass through the layers together, so that they stay in the cache.
const BLOCK: usize = 8;

/// Deep SHAP: DeepLIFT's rescale rule, averaged over a background of typical inputs.
///
/// For an input x and a background example b, the multipliers m are the gradient with each
/// activation's tangent replaced by its chord, (f(z) − f(z_b)) / (z − z_b). The attribution is the
/// mean of m ⊙ (x − b), and it sums to the output's difference from its mean over the background.
///
/// The background passes through the network once, so each explanation costs only a backward pass.
///
/// ```
/// use cphy_nn::burn::tensor::Device;
/// use cphy_nn::{Activation, DeepShap, Dense, Init};
///
/// let init = &mut Init::new(0, &Device::flex());
/// let layers = [Dense::new([3, 8], Activation::Relu, init), Dense::new([8, 2], Activation::Linear, init)];
/// let explainer = DeepShap::new(&layers, &[[0.0, 1.0, 0.5], [1.0, 0.0, 0.5]])?;
/// let parts = explainer.explain(&[2.0, -1.0, 0.5], 1)?;
/// assert!((parts.total() - (parts.output - parts.baseline.unwrap())).abs() < 1e-6);
/// assert_eq!(parts.values[2], 0.0); // this input is as in the background
/// # Ok::<(), cphy_nn::Error>(())
/// ```
pub struct DeepShap {
    stages: Vec<Stage>,
    background: Vec<Trace>,
    examples: usize,
    inputs: usize,
    mean_outputs: Vec<f64>,
}

/// The passage of some examples through the stages.
struct Trace {
    inputs: Vec<f32>,
    sums: Vec<Option<Sums>>,
    outputs: Vec<f32>,
}

impl fmt::Debug for DeepShap {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "DeepShap of {} inputs over {} examples", self.inputs, self.examples)
    }
}

impl DeepShap {
    /// An explainer of the network that applies `layers` in turn. It copies their weights and
    /// runs on the CPU. Each example of `background` is one input in row-major order; a hundred
    /// are usual.
    ///
    /// # Errors
    /// [`Error::Invalid`] if there are no layers, no examples or no inputs, if a value is not
    /// finite, or if the examples do not fit each other or the layers.
    pub fn new<'a>(
        layers: impl IntoIterator<Item = impl Into<Layer<'a>>>,
        background: &[impl AsRef<[f32]>],
    ) -> Result<Self, Error> {
        let inputs = check_background(background)?;
        check_input(background[0].as_ref(), inputs)?;
        let (mut stages, mut outputs) = (Vec::new(), inputs);
        for layer in layers {
            outputs = layer.into().take_apart(outputs, &mut stages)?;
        }
        if stages.is_empty() {
            return Err(cphy_core::Error::Empty { what: "layers" }.into());
        }
        let examples: Vec<&[f32]> = background.iter().map(AsRef::as_ref).collect();
        let background: Vec<_> =
            examples.chunks(BLOCK).map(|block| Trace::new(&stages, block.concat())).collect();
        let mut mean_outputs = vec![0.0; outputs];
        for example in background.iter().flat_map(|block| block.outputs.chunks_exact(outputs)) {
            for (mean, &output) in mean_outputs.iter_mut().zip(example) {
                *mean += f64::from(output) / examples.len() as f64;
            }
        }
        Ok(Self { stages, background, examples: examples.len(), inputs, mean_outputs })
    }

    /// The number of the network's outputs.
    pub fn outputs(&self) -> usize {
        self.mean_outputs.len()
    }

    /// Each part of `input` in the output at the place `output`.
    ///
    /// # Errors
    /// [`Error::Invalid`] if there is no such output, and as [`explain_sum`](Self::explain_sum).
    pub fn explain(&self, input: &[f32], output: usize) -> Result<Attribution, Error> {
        let (exists, expected) = (output < self.outputs(), "below the number of outputs");
        cphy_core::Error::check("the output's place", output as f64, exists, expected)?;
        let weights: Vec<f32> = (0..self.outputs()).map(|at| f32::from(at == output)).collect();
        self.explain_sum(input, &weights)
    }

    /// Each part of `input` in Σ `weights`ᵢ × outputᵢ. Weights of 1 and −1 explain why one class
    /// or action beat another.
    ///
    /// # Errors
    /// [`Error::Invalid`] if a length does not fit, or a value or result is not finite.
    pub fn explain_sum(&self, input: &[f32], weights: &[f32]) -> Result<Attribution, Error> {
        check_input(input, self.inputs)?;
        cphy_core::Error::check_length("weights of outputs", self.outputs(), weights.len())?;
        check_finite("an output's weight", weights)?;
        let example = Trace::new(&self.stages, input.to_vec());
        let mut values = vec![0.0; self.inputs];
        for block in &self.background {
            let references = block.inputs.chunks_exact(self.inputs);
            let mut multipliers = weights.repeat(references.len());
            for (at, stage) in self.stages.iter().enumerate().rev() {
                multipliers = stage.pass_back(&multipliers, [&example.sums[at], &block.sums[at]]);
            }
            for (multipliers, reference) in multipliers.chunks_exact(self.inputs).zip(references) {
                let terms = multipliers.iter().zip(input).zip(reference);
                values.iter_mut().zip(terms).for_each(|(sum, ((m, x), b))| *sum += m * (x - b));
            }
        }
        values.iter_mut().for_each(|sum| *sum /= self.examples as f32);
        let weighted = |outputs: &mut dyn Iterator<Item = f64>| {
            outputs.zip(weights).map(|(output, &weight)| output * f64::from(weight)).sum()
        };
        let output = weighted(&mut example.outputs.into_iter().map(f64::from));
        let baseline = Some(weighted(&mut self.mean_outputs.iter().copied()));
        Ok(Attribution { values, output, baseline }.checked()?)
    }
}

impl Trace {
    fn new(stages: &[Stage], inputs: Vec<f32>) -> Self {
        let (mut sums, mut outputs) = (Vec::new(), Vec::new());
        for stage in stages {
            let kept;
            (outputs, kept) = stage.forward(if sums.is_empty() { &inputs } else { &outputs });
            sums.push(kept);
        }
        Self { inputs, sums, outputs }
    }
}
