use burn::module::Module;
use burn::tensor::{Tensor, activation};

use super::{Dense, Init};
use crate::kernels::{Activation, SoftmaxPooling, fused};

/// The mean of a sequence's steps hₜ, weighted by softmaxₜ(tanh(w · hₜ + b)).
///
/// It maps `[batch, steps, width]` to `[batch, 1, width]`.
#[derive(Module, Debug)]
pub struct AttentionPool {
    score: Dense,
}

impl AttentionPool {
    /// A layer for steps of `width` values.
    pub fn new(width: usize, init: &mut Init) -> Self {
        Self { score: Dense::new([width, 1], Activation::Tanh, init) }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// Like any burn operation, if the tensor is empty or its shape does not fit.
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        let [batch, steps, width] = x.dims();
        let scores = self.score.forward(x.clone());
        fused(SoftmaxPooling { batch, steps, width }, [&x, &scores])
            .unwrap_or_else(|| Self::composed(x, scores))
    }

    fn composed(x: Tensor<3>, scores: Tensor<3>) -> Tensor<3> {
        (x * activation::softmax(scores, 1)).sum_dim(1)
    }

    #[cfg(test)]
    pub(super) fn all_composed(&self, x: Tensor<3>) -> Tensor<3> {
        Self::composed(x.clone(), self.score.map.composed(x))
    }
}
