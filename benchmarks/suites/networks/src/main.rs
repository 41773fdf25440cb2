//! Times the paper's CBLSTMA classifier for `peers.py`.

use std::path::PathBuf;

use cphy_bench_harness::{Result, Timed, serve, time};
use cphy_nn::burn::module::Module;
use cphy_nn::burn::tensor::activation::log_softmax;
use cphy_nn::burn::tensor::{Device, Tensor};
use cphy_nn::{
    Activation, AttentionPool, Cell, Conv1d, Dense, Directions, Init, ModelFile, Pass, Recurrent,
    TrainSettings, Trainer, Weights, burn,
};
use serde::Deserialize;

const CLASSES: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Save { path: PathBuf },
    Classify { windows: Vec<f32>, shape: [usize; 3] },
    Train { windows: Vec<f32>, shape: [usize; 3], one_hot: Vec<f32> },
}

#[derive(Module, Debug)]
struct Cblstma {
    convolution: Conv1d,
    recurrent: Vec<Recurrent>,
    attention: AttentionPool,
    hidden: Dense,
    output: Dense,
}

impl Cblstma {
    fn new() -> Self {
        let init = &mut Init::new(0, &Device::flex());
        Self {
            convolution: Conv1d::new([6, 32], 12, 2, Activation::Swish, init),
            recurrent: [32, 40]
                .map(|inputs| Recurrent::new(Cell::Lstm, [inputs, 20], Directions::Both, init))
                .into(),
            attention: AttentionPool::new(40, init),
            hidden: Dense::new([40, 64], Activation::Relu, init),
            output: Dense::new([64, CLASSES], Activation::Linear, init),
        }
    }

    fn logits(&self, windows: Tensor<3>, pass: &mut Pass) -> Tensor<3> {
        let steps = pass.dropout(self.convolution.forward(windows), 0.4);
        let steps = self.recurrent.iter().fold(steps, |x, layer| layer.forward(x));
        self.output.forward(self.hidden.forward(self.attention.forward(steps)))
    }
}

fn answer(request: Request) -> Result<Timed> {
    let (model, device) = (Cblstma::new(), Device::flex());
    match request {
        Request::Save { path } => {
            let file = ModelFile { description: (), weights: Weights::of(&model) };
            time(|| file.save("benchmark", &path)).reply(|saved| Ok(saved?))
        }
        Request::Classify { windows, shape } => {
            let pass = &mut Pass::inference(&device);
            time(|| {
                model.logits(pass.tensor(windows.clone(), shape), pass).try_into_vec_as::<f32>()
            })
            .reply(|logits| Ok(logits?))
        }
        Request::Train { windows, shape, one_hot } => {
            let step = |trainer: &mut Trainer<Cblstma>, pass: &mut Pass| {
                trainer.step(1e-3, |model| {
                    let logits = model.logits(pass.tensor(windows.clone(), shape), pass);
                    let truth = pass.tensor(one_hot.clone(), logits.dims());
                    (log_softmax(logits, 2) * truth).sum() / -(shape[0] as f64)
                })
            };
            // The two sides draw different dropout masks, so they are compared without.
            let (trainer, device) =
                (&mut Trainer::new(model, &TrainSettings::default()), device.autodiff());
            let losses: Vec<f64> =
                (0..10).map(|_| step(trainer, &mut Pass::inference(&device))).collect();
            let pass = &mut Pass::training(&device, 0);
            time(|| step(trainer, pass)).reply(|_| Ok(losses))
        }
    }
}

fn main() -> Result<()> {
    serve(answer)
}
