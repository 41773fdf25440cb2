//! The detector's network and its scoring, for `peers.py`.

use std::path::{Path, PathBuf};

use cphy_bench_harness::{Result, Timed, serve, time};
use cphy_nn::burn::tensor::{Device, Tensor};
use cphy_nn::{ConvNet, FoldedNet, Images, Init, ModelFile, Pass, TrainSettings, Trainer, Weights};
use cphy_vision::{
    Architecture, Dataset, DetectSettings, Detector, DetectorEvaluation, Outcome, Picture,
    Precision,
};
use serde::Deserialize;

/// Only every so many outputs are sent back to be compared.
const SAMPLE_STEP: usize = 97;

#[derive(Deserialize)]
enum Request {
    /// Writes the graph and weights, from which the peers build the same network.
    Export {
        network: Network,
        path: PathBuf,
    },
    Infer {
        network: Network,
        side: usize,
        threads: usize,
        precision: Precision,
    },
    Train {
        network: Network,
        side: usize,
        threads: usize,
        batch: usize,
    },
    /// Writes the built-in detector's outcomes on the validation images.
    Detect {
        dataset: PathBuf,
        path: PathBuf,
    },
    Score {
        path: PathBuf,
    },
    /// Answers with the image's mean byte.
    Open {
        path: PathBuf,
    },
    /// Answers with the best score in an image.
    Find {
        path: PathBuf,
    },
    /// Saves the built-in detector, and times reading it back.
    Load {
        path: PathBuf,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Network {
    Small,
    Paper,
    Embedded,
}

impl Network {
    fn build(&self) -> Result<ConvNet> {
        let architecture = match self {
            Self::Small => Architecture::default(),
            Self::Paper => Architecture::paper(),
            Self::Embedded => return embedded_network(),
        };
        let network = ConvNet::new(architecture.graph(4)?, &mut Init::new(0, &Device::flex()));
        Ok(network.calibrated([Images { bytes: &pixels(1, 416), size: [416; 2] }]))
    }
}

fn embedded_network() -> Result<ConvNet> {
    let bytes = include_bytes!("../../../../cphy-vision/models/detector.safetensors");
    let file = ModelFile::<serde_json::Value>::from_bytes("detector", bytes)?;
    let graph = Detector::embedded().architecture().graph(4)?;
    Ok(file.weights.apply(ConvNet::new(graph, &mut Init::new(0, &Device::flex())))?)
}

/// The same bytes as `peers.py` makes.
fn pixels(count: usize, side: usize) -> Vec<u8> {
    (0..(count * side * side * 3) as u64).map(|index| (index * index % 65_521) as u8).collect()
}

fn main() -> Result<()> {
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    serve(|request| match request {
        Request::Export { network, path } => {
            let network = network.build()?;
            let file = ModelFile { description: network.graph(), weights: Weights::of(&network) };
            file.save("graph", &path)?;
            time(|| ()).reply(Ok)
        }
        Request::Infer { network, side, threads, precision } => {
            let (network, bytes) = (FoldedNet::new(&network.build()?, precision), pixels(1, side));
            let images = Images { bytes: &bytes, size: [side; 2] };
            let timed = pool(threads)?.install(|| time(|| network.forward(images)));
            timed.reply(|heads| {
                Ok(heads.concat().into_iter().step_by(SAMPLE_STEP).collect::<Vec<_>>())
            })
        }
        Request::Train { network, side, threads, batch } => {
            let (network, bytes) = (network.build()?, pixels(batch, side));
            pool(threads)?.install(|| train(network, Images { bytes: &bytes, size: [side; 2] }))
        }
        Request::Detect { dataset, path } => {
            detect(&Dataset::open(dataset)?, &path)?;
            time(|| ()).reply(Ok)
        }
        Request::Open { path } => time(|| Picture::open(&path)).reply(|picture| {
            let bytes = picture?.into_image().into_raw();
            Ok(bytes.iter().copied().map(f64::from).sum::<f64>() / bytes.len() as f64)
        }),
        Request::Find { path } => {
            let (detector, picture) = (Detector::embedded(), Picture::open(path)?);
            let timed = time(|| detector.detect(picture.frame()));
            timed.reply(|found| Ok(found?.first().map_or(0.0, |surest| surest.score)))
        }
        Request::Load { path } => {
            Detector::embedded().save(&path)?;
            time(|| Detector::load(&path)).reply(|detector| Ok(detector?.classes().len()))
        }
        Request::Score { path } => {
            let outcomes: Vec<Outcome> = serde_json::from_slice(&std::fs::read(path)?)?;
            let detector = Detector::embedded();
            let timed = time(|| DetectorEvaluation::of(&outcomes, detector.classes(), 0.25));
            timed.reply(|evaluation| Ok(evaluation?))
        }
    })
}

/// Answers with the loss after one step, which is right only if the gradients were.
fn train(network: ConvNet, images: Images) -> Result<Timed> {
    let settings = TrainSettings { max_gradient_norm: 1e9, ..TrainSettings::default() };
    let mut trainer = Trainer::new(network, &settings);
    let pass = Pass::training(&Device::flex().autodiff(), 0);
    let loss = |network: &ConvNet| Tensor::cat(network.forward(images, &pass), 1).square().mean();
    trainer.step(1e-3, loss);
    time(|| trainer.step(1e-3, loss)).reply(Ok)
}

fn detect(dataset: &Dataset, path: &Path) -> Result<()> {
    let eager = DetectSettings { min_score: 0.0, ..DetectSettings::default() };
    let (detector, mut outcomes) = (Detector::embedded().with_settings(eager)?, Vec::new());
    for image in &dataset.val {
        let (picture, labels) = image.load()?;
        outcomes.push(Outcome { labels, detections: detector.detect(picture.frame())? });
    }
    Ok(std::fs::write(path, serde_json::to_vec(&outcomes)?)?)
}
