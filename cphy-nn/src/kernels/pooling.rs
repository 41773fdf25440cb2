//! The mean of a sequence, weighted by the softmax of its steps' scores.

use super::{Call, Kernel};

/// Inputs: values `[batch, steps, width]` and scores `[batch, steps, 1]` between −1 and 1.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SoftmaxPooling {
    pub batch: usize,
    pub steps: usize,
    pub width: usize,
}

impl SoftmaxPooling {
    fn weights(&self, scores: &[f32]) -> Vec<f32> {
        let mut weights: Vec<f32> = scores.iter().map(|score| score.exp()).collect();
        for sequence in weights.chunks_exact_mut(self.steps) {
            let total: f32 = sequence.iter().sum();
            sequence.iter_mut().for_each(|weight| *weight /= total);
        }
        weights
    }
}

impl Kernel<2> for SoftmaxPooling {
    fn output_shape(&self) -> [usize; 3] {
        [self.batch, 1, self.width]
    }

    fn forward(&self, [values, scores]: [&[f32]; 2]) -> Vec<f32> {
        let weights = self.weights(scores);
        let mut steps = values.chunks_exact(self.width).zip(weights);
        let mut means = vec![0.0; self.batch * self.width];
        for mean in means.chunks_exact_mut(self.width) {
            for (step, weight) in steps.by_ref().take(self.steps) {
                mean.iter_mut().zip(step).for_each(|(sum, value)| *sum += weight * value);
            }
        }
        means
    }

    fn backward(&self, call: Call<'_, 2>) -> [Vec<f32>; 2] {
        let [values, scores] = call.inputs;
        let mut steps = values.chunks_exact(self.width).zip(self.weights(scores));
        let mut d_values = Vec::with_capacity(values.len());
        let mut d_scores = Vec::with_capacity(scores.len());
        let means = call.output.chunks_exact(self.width);
        for (mean, d_mean) in means.zip(call.gradient.chunks_exact(self.width)) {
            let along = |row: &[f32]| row.iter().zip(d_mean).map(|(a, b)| a * b).sum::<f32>();
            let mean_along = along(mean);
            for (step, weight) in steps.by_ref().take(self.steps) {
                d_values.extend(d_mean.iter().map(|gradient| weight * gradient));
                d_scores.push(weight * (along(step) - mean_along));
            }
        }
        [d_values, d_scores]
    }
}
