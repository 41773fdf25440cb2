//! Times Deep SHAP, expected gradients and saliency for `peers.py`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use cphy_bench_harness::{Result, Timed, serve, time};
use cphy_nn::burn::tensor::{Device, Tensor};
use cphy_nn::{
    Activation, Attribution, DeepShap, Dense, Error, ExpectedGradientsSettings, Init, ModelFile,
    Weights, expected_gradients, saliency,
};
use cphy_vision::agent::{Action, Agent, AgentSettings, DepthImage, Environment, Simulator};
use serde::Deserialize;

/// Each request explains the first output.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    /// Writes both networks, and answers with the views from `views` starts.
    Save {
        dense: PathBuf,
        agent: PathBuf,
        views: u64,
    },
    Dense {
        inputs: Vec<Vec<f32>>,
        background: Vec<Vec<f32>>,
    },
    Agent {
        agent: PathBuf,
        views: u64,
        background: usize,
    },
    Gradients {
        input: Vec<f32>,
        background: Vec<Vec<f32>>,
        samples: usize,
    },
    Saliency {
        input: Vec<f32>,
    },
}

fn dense_network() -> Vec<Dense> {
    use Activation::{Linear, Relu};
    let init = &mut Init::new(0, &Device::flex());
    let layers = [([192, 128], Relu), ([128, 64], Relu), ([64, 4], Linear)];
    layers.map(|(sizes, activation)| Dense::new(sizes, activation, init)).into()
}

fn first_views(count: u64) -> Vec<DepthImage> {
    (0..count).map(|seed| Simulator::default().reset(seed)).collect()
}

fn answer(request: Request) -> Result<Timed> {
    let (layers, device) = (dense_network(), Device::flex());
    let score = |rows: Tensor<2>| {
        let outputs = layers.iter().fold(rows.unsqueeze_dim(1), |x, layer| layer.forward(x));
        outputs.narrow(2, 0, 1).flatten(0, 2)
    };
    match request {
        Request::Save { dense, agent, views } => {
            ModelFile { description: (), weights: Weights::of(&layers) }
                .save("benchmark", &dense)?;
            let settings = AgentSettings { steps: 1300, ..AgentSettings::default() };
            let go_on = &mut |_: &_| ControlFlow::Continue(());
            Agent::fit(&mut Simulator::default(), &settings, go_on)?.save(agent)?;
            time(|| first_views(views))
                .reply(|views| Ok(Vec::from_iter(views.iter().map(|view| view.pixels().to_vec()))))
        }
        Request::Dense { inputs, background } => time(|| -> Result<Vec<Attribution>, Error> {
            let explainer = DeepShap::new(&layers, &background)?;
            inputs.iter().map(|input| explainer.explain(input, 0)).collect()
        })
        .reply(|parts| Ok(parts?)),
        Request::Agent { agent, views, background } => {
            let (agent, views) = (Agent::load(agent)?, first_views(views));
            let (background, images) = views.split_at(background);
            time(|| -> Result<Vec<_>, cphy_vision::Error> {
                let explainer = agent.explainer(background)?;
                images.iter().map(|image| explainer.explain(image, Action::Forward)).collect()
            })
            .reply(|all| Ok(Vec::from_iter(all?.iter().map(|each| each.attribution().clone()))))
        }
        Request::Gradients { input, background, samples } => {
            let settings = ExpectedGradientsSettings { samples, batch_size: samples, seed: 0 };
            time(|| expected_gradients(score, &input, &background, &device, &settings))
                .reply(|parts| Ok([parts?]))
        }
        Request::Saliency { input } => {
            time(|| saliency(score, &input, &device)).reply(|parts| Ok([parts?]))
        }
    }
}

fn main() -> Result<()> {
    serve(answer)
}
