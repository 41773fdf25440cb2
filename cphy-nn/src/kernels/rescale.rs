//! A dense layer under DeepLIFT's rescale rule.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::Activation;
use super::matrix::{Left, Matrix, Onto, load, multiply, store};

/// Between sums that are closer, the tangent stands in for the chord. The `shap` package agrees.
const LEAST_DIFFERENCE: f32 = 1e-6;

/// y = f(x W + b) for each row x.
pub(crate) struct Rescale {
    level: Level,
    weight: Matrix,
    transposed: Matrix,
    bias: Matrix,
    activation: Activation,
    pub inputs: usize,
    pub outputs: usize,
}

/// x W + b for the rows of some examples.
pub(crate) struct Sums(Matrix);

impl Rescale {
    /// `weight` is `[inputs, outputs]`.
    pub fn new(weight: &[f32], bias: &[f32], activation: Activation) -> Self {
        let outputs = bias.len();
        Self {
            level: Level::new(),
            weight: Matrix::of(weight, outputs),
            transposed: Matrix::transposing(weight, outputs),
            bias: Matrix::of(bias, outputs),
            activation,
            inputs: weight.len() / outputs,
            outputs,
        }
    }

    /// The outputs, and the sums behind them.
    pub fn forward(&self, values: &[f32]) -> (Vec<f32>, Sums) {
        let Self { level, inputs, outputs, .. } = *self;
        let rows = values.len() / inputs;
        let (mut sums, left) =
            (Matrix::zeros(rows, outputs), Left::new(values, inputs, rows, inputs));
        multiply(level, &mut sums, Onto::EachRow(&self.bias), left, self.weight.right(outputs));
        let mut results = Matrix::of(&sums, sums.stride);
        self.activation.apply(level, &mut results);
        (unpadded(&results, rows, outputs), Sums(sums))
    }

    /// The inputs' multipliers from the outputs', between one example and several `references`.
    pub fn pass_back(&self, multipliers: &[f32], example: &Sums, references: &Sums) -> Vec<f32> {
        let Self { level, inputs, outputs, .. } = *self;
        let rows = multipliers.len() / outputs;
        let mut scaled = Matrix::of(multipliers, outputs);
        if self.activation != Activation::Linear {
            let len = example.0.len();
            for (scaled, reference) in scaled.chunks_mut(len).zip(references.0.chunks(len)) {
                dispatch!(level, simd => self.scale_by_chords(simd, scaled, &example.0, reference));
            }
        }
        let (mut results, left) = (Matrix::zeros(rows, inputs), scaled.left(0, rows, outputs));
        multiply(level, &mut results, Onto::Zero, left, self.transposed.right(inputs));
        unpadded(&results, rows, inputs)
    }

    /// Multiplies by (f(z) − f(z₀)) / (z − z₀).
    #[inline(always)]
    fn scale_by_chords<S: Simd>(&self, simd: S, scaled: &mut [f32], to: &[f32], from: &[f32]) {
        let activation = self.activation;
        for at in (0..scaled.len()).step_by(S::f32s::LEN) {
            let (z, z0) = (load(simd, to, at), load(simd, from, at));
            let (y, run) = (activation.value(simd, z), z - z0);
            let chord = (y - activation.value(simd, z0)) / run;
            let tangent =
                activation.slope(simd, if activation.has_slope_in_output() { y } else { z });
            let slope = run.abs().simd_lt(LEAST_DIFFERENCE).select(tangent, chord);
            store::<S>(load(simd, scaled, at) * slope, scaled, at);
        }
    }
}

fn unpadded(matrix: &Matrix, rows: usize, width: usize) -> Vec<f32> {
    let mut values = Vec::with_capacity(rows * width);
    matrix.append_to(&mut values, rows, width);
    values
}
