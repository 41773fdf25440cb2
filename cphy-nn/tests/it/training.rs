use std::ops::ControlFlow;

use cphy_nn::burn::tensor::{Device, Tensor};
use cphy_nn::{
    Activation, Dense, Error, Examples, Init, Pass, StopReason, TrainSettings, Trained, Weights,
    train,
};

/// Forty points on y = slope × x.
struct Line {
    slope: f32,
}

impl Examples<Dense> for Line {
    fn count(&self) -> usize {
        40
    }

    fn loss(&self, model: &Dense, indices: &[usize], pass: &mut Pass) -> Tensor<1> {
        let x = indices.iter().map(|&index| index as f32 / 20.0 - 1.0).collect();
        let x = pass.tensor(x, [indices.len(), 1, 1]);
        (model.forward(pass.dropout(x.clone(), 0.05)) - x * self.slope).square().mean()
    }
}

fn settings() -> TrainSettings {
    TrainSettings { epochs: 40, batch_size: 8, learning_rate: 0.1, ..Default::default() }
}

fn fit(
    slopes: [f32; 2],
    settings: &TrainSettings,
    stop_at: usize,
) -> Result<Trained<Dense>, Error> {
    let model = Dense::new([1, 1], Activation::Linear, &mut Init::new(3, &Device::flex()));
    let [training, validation] = slopes.map(|slope| Line { slope });
    train(model, &training, &validation, settings, &mut |progress| {
        if progress.epoch == stop_at { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}

#[test]
fn it_stops_early_with_the_best_weights() {
    // On the way to a slope of 9 it passes the one that validation wants.
    let trained = fit([9.0, 4.0], &settings(), 0).unwrap();
    assert_eq!(trained.stop_reason, StopReason::NoImprovement);
    let best = &trained.history[trained.history.len() - 1 - settings().patience];
    assert!(trained.history.iter().all(|epoch| epoch.validation_loss >= best.validation_loss));
    let all: Vec<usize> = (0..40).collect();
    let loss =
        Line { slope: 4.0 }.loss(&trained.model, &all, &mut Pass::inference(&Device::flex()));
    assert!((loss.into_scalar::<f64>() - best.validation_loss).abs() < 1e-6);
    assert!(best.validation_loss < 0.1);
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let folder = tempfile::tempdir().unwrap();
    let saving = TrainSettings { checkpoint: Some(folder.path().join("run")), ..settings() };
    assert_eq!(fit([9.0; 2], &saving, 3).unwrap().stop_reason, StopReason::Interrupted);
    // Stopping at epoch 3 again would show that it had started afresh.
    let resumed = fit([9.0; 2], &saving, 3).unwrap();
    let unbroken = fit([9.0; 2], &settings(), 0).unwrap();
    assert_eq!(resumed.history, unbroken.history);
    assert_eq!(Weights::of(&resumed.model), Weights::of(&unbroken.model));
    assert!(matches!(fit([5.0; 2], &saving, 0), Err(Error::ForeignCheckpoint { .. })));
}

#[test]
fn nan_is_refused_in_settings_and_examples() {
    let bad_rate = TrainSettings { learning_rate: f64::NAN, ..settings() };
    assert!(matches!(fit([1.0; 2], &bad_rate, 0), Err(Error::Invalid(_))));
    assert!(matches!(fit([f32::NAN, 1.0], &settings(), 0), Err(Error::Diverged { epoch: 1 })));
}
