//! A dense layer whose weights are not learning, on a few rows: the case of a saliency map.
//!
//! [`Convolution`] would spend most of its time on the weights' gradient and on transposing them.
//! Here the rows are transposed instead.

use super::matrix::{Left, Matrix, Onto, multiply};
use super::{Activation, Call, Convolution, Kernel};

/// Inputs as for [`Convolution`], whose kernel and stride are 1. Only the data gets a gradient.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FixedDense(pub Convolution);

impl Kernel<3> for FixedDense {
    fn output_shape(&self) -> [usize; 3] {
        self.0.output_shape()
    }

    fn forward(&self, inputs: [&[f32]; 3]) -> Vec<f32> {
        self.0.forward(inputs)
    }

    fn backward(&self, call: Call<'_, 3>) -> [Vec<f32>; 3] {
        let Convolution { level, activation, inputs, outputs, .. } = self.0;
        let rows = call.output.len() / outputs;
        let known = if activation.has_slope_in_output() {
            Matrix::of(call.output, outputs)
        } else {
            let linear = Convolution { activation: Activation::Linear, ..self.0 };
            Matrix::of(&linear.forward(call.inputs), outputs)
        };
        let mut d_sums = Matrix::of(call.gradient, outputs);
        activation.pass_back(level, &mut d_sums, &known);

        let weight = Left::new(call.inputs[1], outputs, inputs, outputs);
        let (d_sums, mut columns) =
            (Matrix::transposing(&d_sums, d_sums.stride), Matrix::zeros(inputs, rows));
        multiply(level, &mut columns, Onto::Zero, weight, d_sums.right(rows));
        let d_data =
            (0..rows).flat_map(|row| columns[row..].iter().step_by(columns.stride).copied());
        [d_data.collect(), Vec::new(), Vec::new()]
    }
}
