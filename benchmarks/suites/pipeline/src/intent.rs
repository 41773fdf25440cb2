//! The intent and airframe models.

use std::ops::ControlFlow;
use std::path::PathBuf;

use cphy::intent::vehicle::AirframeModel;
use cphy::intent::{IntentModel, IntentSettings, LabelledFlight, Mission, SensorPreset};
use cphy::{History, Intent, Sample, Trajectory};
use cphy_bench_harness::{Result, Timed, time};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// The embedded models, and a hardly trained one of the longest windows.
    Save {
        folder: PathBuf,
    },
    Load {
        model: PathBuf,
    },
    Simulate {
        flights: usize,
    },
    /// What the embedded model reads of this many live tracks.
    Features {
        tracks: usize,
    },
    Assess {
        tracks: usize,
    },
    Analyze {
        model: PathBuf,
        flight: Vec<[f64; 3]>,
    },
    Explain {
        model: PathBuf,
        flight: Vec<[f64; 3]>,
    },
    Airframe {
        flight: Vec<[f64; 3]>,
    },
}

impl Work {
    pub fn time(self) -> Result<Timed> {
        let embedded = IntentModel::embedded();
        match self {
            Self::Save { folder } => {
                AirframeModel::embedded().save(folder.join("airframe"))?;
                window_model()?.save(folder.join("windows"))?;
                time(|| embedded.save(folder.join("intent"))).reply(|saved| Ok(saved?))
            }
            Self::Load { model } => {
                time(|| IntentModel::load(&model)).reply(|model| Ok(model?.classes().len()))
            }
            Self::Simulate { flights } => {
                time(|| logs().take(flights).map(|log| log.samples().len()).sum::<usize>())
                    .reply(Ok)
            }
            Self::Features { tracks } => {
                let tracks = live_tracks(tracks);
                let read = || {
                    Vec::from_iter(tracks.iter().filter_map(|track| embedded.inputs().read(track)))
                };
                time(read).reply(|all| {
                    Ok(Vec::from_iter(
                        all.into_iter().map(|one| [one.sequence, one.summary].concat()),
                    ))
                })
            }
            Self::Assess { tracks } => {
                let tracks = live_tracks(tracks);
                let tracks = Vec::from_iter(&tracks);
                time(|| embedded.assess(&tracks)).reply(|found| {
                    Ok(Vec::from_iter(found?.iter().flatten().map(|(intent, _)| shares(intent))))
                })
            }
            Self::Analyze { model, flight } => {
                let (model, flight) = (IntentModel::load(model)?, each_second(flight)?);
                time(|| model.analyze(&flight)).reply(|analysis| Ok(analysis?.steps.len()))
            }
            Self::Explain { model, flight } => {
                let (model, flight) = (IntentModel::load(model)?, each_second(flight)?);
                time(|| model.explain(&flight, "mapping", &Default::default()))
                    .reply(|why| Ok(why?))
            }
            Self::Airframe { flight } => {
                let flight = each_second(flight)?;
                time(|| AirframeModel::embedded().classify(&flight)).reply(|found| Ok(found?))
            }
        }
    }
}

/// GPS logs of simulated missions of every class.
pub fn logs() -> impl Iterator<Item = Trajectory> {
    let flight = |seed: u64| Mission::KNOWN[seed as usize % 4].fly(seed).trajectory;
    (0..).filter_map(move |seed| SensorPreset::Gps.observe(&flight(seed), seed).ok())
}

/// Tracks from 100 to 600 s old.
fn live_tracks(count: usize) -> Vec<History> {
    let is_wanted = |second: u64| second % 100 == 99 && second < 600;
    logs().flat_map(|log| Vec::from_iter(History::replay(&log, is_wanted))).take(count).collect()
}

fn window_model() -> Result<IntentModel> {
    let long = logs().filter(|log| log.duration_s() > 400.0);
    let flights = (0..4).zip(long).map(|(index, trajectory)| LabelledFlight {
        name: String::new(),
        trajectory,
        class: ["mapping", "other"][index % 2].into(),
        group: index.to_string(),
        source: String::new(),
    });
    let mut settings = IntentSettings::hybrid(240);
    settings.data.views_per_class = 1;
    (settings.classifier.training.epochs, settings.airspace.training.epochs) = (1, 1);
    Ok(IntentModel::fit(&Vec::from_iter(flights), &settings, &mut |_| ControlFlow::Continue(()))?)
}

fn each_second(positions: Vec<[f64; 3]>) -> Result<Trajectory> {
    let samples = (0..).zip(positions).map(|(second, at)| Sample::new(f64::from(second), at));
    Ok(Trajectory::new(samples.collect())?)
}

fn shares(intent: &Intent) -> Vec<f64> {
    intent.probabilities.iter().map(|class| class.1).collect()
}
