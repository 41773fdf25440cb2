//! The worker for `peers.py`: geodesy, trajectories, histories and scores.

mod geodesy;

use cphy_bench_harness::{Result, Timed, serve, time};
use cphy_core::scores::{ConfusionMatrix, RegressionScores, Reliability, auroc};
use cphy_core::{History, Sample, Trajectory};
use serde::Deserialize;

/// A flight's samples are rows of time, east, north and up.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Convert(geodesy::Job),
    /// The answer is the number of new samples and their mean position.
    Resample {
        samples: Vec<[f64; 4]>,
        step_s: f64,
    },
    /// Pushes every sample, or replays every second. The answer is the last whole second's position.
    History {
        samples: Vec<[f64; 4]>,
        replay: bool,
    },
    Auroc {
        positives: Vec<f64>,
        negatives: Vec<f64>,
    },
    MacroF1 {
        classes: usize,
        pairs: Vec<(usize, usize)>,
    },
    /// The answer is each bin's frequency.
    Reliability {
        pairs: Vec<(f64, bool)>,
    },
    Regression {
        truths: Vec<[f64; 3]>,
        predictions: Vec<[f64; 3]>,
    },
}

fn flight(samples: Vec<[f64; 4]>) -> Result<Trajectory> {
    let samples = samples.into_iter().map(|[time_s, position @ ..]| Sample::new(time_s, position));
    Ok(Trajectory::new(samples.collect())?)
}

fn push_all(flight: &Trajectory) -> Result<Option<History>> {
    let mut history = History::new(flight.first(), 5.0)?;
    flight.samples()[1..].iter().try_for_each(|&sample| history.push(sample))?;
    Ok(Some(history))
}

fn answer(request: Request) -> Result<Timed> {
    match request {
        Request::Convert(job) => job.time(),
        Request::Resample { samples, step_s } => {
            let flight = flight(samples)?;
            time(|| flight.resample(step_s)).reply(|even| {
                let (even, mut sum) = (even?, cphy_core::Enu::zeros());
                even.samples().iter().for_each(|sample| sum += sample.position);
                let count = even.samples().len() as f64;
                Ok([count, sum.x / count, sum.y / count, sum.z / count])
            })
        }
        Request::History { samples, replay } => {
            let flight = flight(samples)?;
            let replayed =
                || Ok(History::replay(&flight, |_| true).map(std::hint::black_box).last());
            time(|| if replay { replayed() } else { push_all(&flight) })
                .reply(|history| Ok(history?.and_then(|own| own.recent().last().copied())))
        }
        Request::Auroc { positives, negatives } => {
            time(|| auroc(&positives, &negatives)).reply(|area| Ok(area?))
        }
        Request::MacroF1 { classes, pairs } => time(|| {
            ConfusionMatrix::new(classes, pairs.iter().copied()).map(|own| own.macro_average())
        })
        .reply(|scores| Ok(scores?.f1)),
        Request::Reliability { pairs } => time(|| Reliability::new(pairs.iter().copied()))
            .reply(|own| Ok(own?.bins.iter().map(|bin| bin.frequency).collect::<Vec<_>>())),
        Request::Regression { truths, predictions } => {
            time(|| RegressionScores::new(&truths, &predictions))
                .reply(|scores| Ok(scores.map(|own| [own.rmse, own.mae, own.r_squared])?))
        }
    }
}

fn main() -> Result<()> {
    serve(answer)
}
