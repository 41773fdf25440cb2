//! Convolution along time with its bias and activation. A dense layer is the one-step case.
//!
//! With channels last, each window of the input is already a row in memory, so the convolution is
//! one matrix product over overlapping rows.

use fearless_simd::Level;

use super::matrix::{AffineGradient, LANES, Left, Matrix, Onto, Right, add_to, multiply};
use super::{Activation, Call, Kernel};

/// How many rows a dense layer takes at once.
const DENSE_ROWS: usize = 64;

/// Inputs: data `[batch, steps, inputs]`, weight `[kernel, inputs, outputs]` and bias
/// `[1, 1, outputs]`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Convolution {
    pub level: Level,
    pub activation: Activation,
    pub batch: usize,
    pub steps: usize,
    pub inputs: usize,
    pub outputs: usize,
    pub kernel: usize,
    pub stride: usize,
}

impl Kernel<3> for Convolution {
    fn output_shape(&self) -> [usize; 3] {
        [self.batch, self.steps.div_ceil(self.stride), self.outputs]
    }

    fn forward(&self, [data, weight, bias]: [&[f32]; 3]) -> Vec<f32> {
        let (block_len, block_rows) = self.block();
        // For a few rows, aligning the weights would cost more than it saves.
        let in_place = self.outputs.is_multiple_of(LANES) && self.batch * self.steps < DENSE_ROWS;
        let copy = (!in_place).then(|| Matrix::of(weight, self.outputs));
        let weight = match &copy {
            Some(copy) => copy.right(self.outputs),
            None => Right { values: weight, stride: self.outputs, width: self.outputs },
        };
        let bias = Matrix::of(bias, self.outputs);
        let mut output = Vec::with_capacity(self.output_shape().iter().product());
        let (mut sums, mut padded) = (Matrix::zeros(block_rows, self.outputs), self.padded());
        for block in data.chunks(block_len) {
            let (windows, rows) = self.windows(block, &mut padded);
            multiply(self.level, &mut sums, Onto::EachRow(&bias), windows, weight);
            self.activation.apply(self.level, &mut sums);
            sums.append_to(&mut output, rows, self.outputs);
        }
        output
    }

    fn backward(&self, call: Call<'_, 3>) -> [Vec<f32>; 3] {
        let [data, weight, bias] = call.inputs;
        let Self { level, outputs, .. } = *self;
        let (block_len, block_rows) = self.block();
        let window_len = self.kernel * self.inputs;
        let to_repeat = (!self.activation.has_slope_in_output())
            .then(|| (Matrix::of(weight, outputs), Matrix::of(bias, outputs)));
        let mut to_data = call
            .data_is_tracked
            .then(|| (Matrix::transposing(weight, outputs), Matrix::zeros(block_rows, window_len)));

        let mut d_parameters = AffineGradient::zeros(window_len, outputs);
        let (mut d_data, mut d_weight, mut d_bias) = (vec![], vec![], vec![]);
        let mut known = Matrix::zeros(block_rows, outputs);
        let mut d_sums = Matrix::zeros(block_rows, outputs);
        let (mut padded, mut d_padded) = (self.padded(), self.padded());
        let results = call.output.chunks(block_rows * outputs);
        let results = results.zip(call.gradient.chunks(block_rows * outputs));
        for (block, (output, d_output)) in data.chunks(block_len).zip(results) {
            let (windows, rows) = self.windows(block, &mut padded);
            match &to_repeat {
                Some((weight, bias)) => {
                    multiply(
                        level,
                        &mut known,
                        Onto::EachRow(bias),
                        windows,
                        weight.right(outputs),
                    );
                }
                None => known.set_rows(output, outputs),
            }
            d_sums.set_rows(d_output, outputs);
            self.activation.pass_back(level, &mut d_sums, &known);
            d_parameters.add(level, windows, &d_sums);

            let Some((transposed, d_windows)) = &mut to_data else { continue };
            let d_sums = d_sums.left(0, rows, outputs);
            multiply(level, d_windows, Onto::Zero, d_sums, transposed.right(window_len));
            if self.is_dense() {
                d_windows.append_to(&mut d_data, rows, window_len);
                continue;
            }
            d_padded.fill(0.0);
            for row in 0..rows {
                let window = &mut d_padded[row * self.stride * self.inputs..][..window_len];
                add_to(window, d_windows.row(row));
            }
            d_data.extend_from_slice(&d_padded[self.padding().0 * self.inputs..][..block.len()]);
        }
        d_parameters.append_to(&mut d_weight, &mut d_bias);
        [d_data, d_weight, d_bias]
    }
}

impl Convolution {
    /// The steps of zeros before and after a sequence, which centre the windows on it.
    pub fn padding(&self) -> (usize, usize) {
        let covered = (self.steps.div_ceil(self.stride) - 1) * self.stride + self.kernel;
        let total = covered.saturating_sub(self.steps);
        (total / 2, total - total / 2)
    }

    fn is_dense(&self) -> bool {
        self.kernel == 1 && self.stride == 1
    }

    /// The input values and output rows of one block: a sequence, or a run of a dense layer's rows.
    fn block(&self) -> (usize, usize) {
        let all_rows = self.batch * self.steps;
        let steps = if self.is_dense() { DENSE_ROWS.min(all_rows) } else { self.steps };
        (steps * self.inputs, steps.div_ceil(self.stride))
    }

    /// Room for one sequence and its padding.
    fn padded(&self) -> Vec<f32> {
        let (before, after) = self.padding();
        vec![0.0; if self.is_dense() { 0 } else { (before + self.steps + after) * self.inputs }]
    }

    /// The windows of `block` as rows, and how many there are.
    fn windows<'a>(&self, block: &'a [f32], padded: &'a mut [f32]) -> (Left<'a>, usize) {
        let rows = (block.len() / self.inputs).div_ceil(self.stride);
        let values = if self.is_dense() {
            block
        } else {
            padded[self.padding().0 * self.inputs..][..block.len()].copy_from_slice(block);
            padded
        };
        (Left::new(values, self.stride * self.inputs, rows, self.kernel * self.inputs), rows)
    }
}
