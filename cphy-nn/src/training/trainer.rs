use burn::module::Module;
use burn::optim::{AdamW, AdamWConfig, AdamWState, AdaptiveMomentumState, Optimizer};
use burn::tensor::Tensor;

use super::TrainSettings;
use crate::kernels::Recycler;
use crate::weights::{for_each_parameter, map_parameters};

/// A model and its optimiser: the single step of [`train`](crate::train), for loops of your own.
#[derive(Clone)]
pub struct Trainer<Model> {
    model: Model,
    optimiser: AdamW,
    weight_decay: f64,
    max_gradient_norm: f32,
    recycler: Recycler,
    /// That of gradient descent, which then takes AdamW's place.
    pub(super) momentum: Option<f64>,
    pub(super) state: Option<AdamWState<1>>,
}

impl<Model: Module> Trainer<Model> {
    /// Prepares `model` for training, with the optimiser, decay and gradient limit of `settings`.
    pub fn new(model: Model, settings: &TrainSettings) -> Self {
        let optimiser = AdamWConfig::new().with_weight_decay(settings.weight_decay as f32);
        Self {
            model: model.valid().train(),
            optimiser: optimiser.with_epsilon(1e-8).build(),
            max_gradient_norm: settings.max_gradient_norm as f32,
            weight_decay: settings.weight_decay,
            momentum: settings.momentum_after(f64::INFINITY),
            recycler: Recycler::default(),
            state: None,
        }
    }

    /// The current weights, ready for inference.
    pub fn model(&self) -> Model {
        self.model.valid()
    }

    /// Takes one step down the gradient of `loss`, and returns the loss before it. The loss must
    /// reach the same parameters in every step; the others stay as they are.
    pub fn step(&mut self, learning_rate: f64, loss: impl FnOnce(&Model) -> Tensor<1>) -> f64 {
        let (loss, slopes) = self.recycler.lend(|| {
            let loss = loss(&self.model);
            let slopes = loss.backward();
            (loss, slopes)
        });
        // All parameters are updated as one vector, since each burn operation has a fixed cost.
        let (mut values, mut gradients, mut spans, mut end) = (vec![], vec![], vec![], 0);
        for_each_parameter(&self.model, Some(&slopes), |parameter| {
            spans.push(parameter.gradient.map(|gradient| {
                let start = end;
                end += gradient.dims()[0];
                values.push(parameter.value);
                gradients.push(gradient);
                start..end
            }));
        });
        if !values.is_empty() {
            let (values, gradient) = (Tensor::cat(values, 0), Tensor::cat(gradients, 0));
            let norm = gradient.clone().square().sum().into_scalar::<f32>().sqrt();
            let gradient = gradient * (self.max_gradient_norm / norm).min(1.0);
            let updated = self.update(learning_rate, values, gradient);
            self.model = map_parameters(self.model.clone(), |index, old| {
                spans[index].clone().map_or(old, |span| updated.clone().slice(span))
            });
        }
        loss.into_scalar()
    }

    fn update(&mut self, learning_rate: f64, values: Tensor<1>, gradient: Tensor<1>) -> Tensor<1> {
        let Some(momentum) = self.momentum else {
            let updated;
            (updated, self.state) =
                self.optimiser.step(learning_rate, values, gradient, self.state.take());
            return updated;
        };
        let mut velocity = gradient + values.clone() * self.weight_decay;
        if let Some(state) = self.state.take() {
            velocity = velocity + state.momentum.moment_1 * momentum;
        }
        // The velocity is kept as Adam's mean, so that checkpoints have one form.
        let momentum = AdaptiveMomentumState::new(1, velocity.clone(), velocity.clone());
        self.state = Some(AdamWState { momentum });
        values - velocity * learning_rate
    }
}
