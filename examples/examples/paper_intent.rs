//! Tables 1 to 4 of Perrusquía et al. (2024): its classifiers and regressors on the flights as
//! recorded, as means over windows of 8, 16, 32 and 64 s. The hybrid and the mixture of experts are
//! scored over all five folds, and the baselines on fold 0.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Parser;
use cphy_core::{AirspacePredictor, IntentClassifier};
use cphy_examples::{Folds, LinearRegressor, RandomForest};
use cphy_intent::{
    AirspaceModel, AirspaceSettings, Classifier, ClassifierSettings, Encoder, Inputs,
    IntentEvaluation, IntentEvaluationSettings, IntentScores, LabelledFlight, SensorPreset,
    TrainingSet, TrainingSetSettings,
};

const HYBRID: &str = "Hybrid";
const MIXTURE: &str = "DMoE";

/// A model's name and encoder, the paper's test scores, and its seconds to train and to predict.
type Published<const SCORES: usize> =
    (&'static str, Option<Encoder>, [f64; SCORES], Option<[f64; 2]>);

/// Accuracy, precision, recall and F1.
const CLASSIFIERS: [Published<4>; 8] = [
    ("Random forest", None, [0.9205, 0.9261, 0.8842, 0.8933], None),
    ("LSTM", Some(Encoder::Lstm), [0.9591, 0.9550, 0.9630, 0.9588], Some([191.34, 3.63e-5])),
    ("GRU", Some(Encoder::Gru), [0.9554, 0.9567, 0.9380, 0.9417], Some([103.1, 3.38e-5])),
    ("CBLSTM", Some(Encoder::Cblstm), [0.9775, 0.9737, 0.9832, 0.9782], Some([111.29, 3.35e-5])),
    ("CBLSTMA", Some(Encoder::Cblstma), [0.9795, 0.9761, 0.9844, 0.9801], Some([242.91, 3.36e-5])),
    ("CNN", Some(Encoder::Cnn), [0.9690, 0.9633, 0.9752, 0.9689], Some([78.89, 1.69e-5])),
    ("CNNA", Some(Encoder::Cnna), [0.9756, 0.9714, 0.9805, 0.9757], Some([56.99, 1.80e-5])),
    (HYBRID, Some(Encoder::Cblstma), [0.9775, 0.9735, 0.9822, 0.9777], None),
];

/// RMSE, MAE and R².
const REGRESSORS: [Published<3>; 5] = [
    ("Linear regressor", None, [137.3331, 79.542, -0.7422], None),
    (
        "Multi-input BLSTM",
        Some(Encoder::Blstm),
        [95.6056, 43.2395, 0.4576],
        Some([148.31, 2.31e-5]),
    ),
    ("Multi-input CNN", Some(Encoder::Cnn), [85.3510, 40.3586, 0.3206], Some([171.37, 1.48e-5])),
    (
        "Multi-input CBLSTMA",
        Some(Encoder::Cblstma),
        [91.5615, 42.1395, 0.1829],
        Some([1092.22, 3.10e-5]),
    ),
    (MIXTURE, Some(Encoder::Cnn), [70.2524, 28.0174, 0.7482], Some([655.25, 6.19e-5])),
];

#[derive(Parser)]
struct Arguments {
    /// See the flights through the paper's simulated radar, instead of as logged.
    #[arg(long)]
    radar: bool,
    /// Train only the hybrid.
    #[arg(long)]
    hybrid_only: bool,
}

/// One model on one window length, over its folds.
#[derive(Default)]
struct Trial {
    evaluation: IntentEvaluation,
    training_s: Vec<f64>,
    testing_s: f64,
}

/// The trials of each model, by window length.
#[derive(Default)]
struct Trials(BTreeMap<&'static str, BTreeMap<usize, Trial>>);

struct Fold<'a> {
    set: TrainingSet,
    test: &'a [LabelledFlight],
    seconds: usize,
    sensor: SensorPreset,
}

fn main() -> Result<()> {
    let (arguments, folds, mut trials) = (Arguments::parse(), Folds::read()?, Trials::default());
    let sensor = if arguments.radar { SensorPreset::PaperRadar } else { SensorPreset::AsRecorded };
    for left_out in 0..5 {
        let [training, test] = folds.split(|fold, _| fold == left_out);
        for seconds in [8, 16, 32, 64] {
            eprintln!("fold {left_out}, windows of {seconds} s");
            let data = TrainingSetSettings {
                inputs: Inputs::Window { seconds, turned: false },
                views_per_class: 300,
                unrelated: Vec::new(),
                sensors: vec![sensor],
                random_headings: false,
                varied_share: 0.0,
                ..TrainingSetSettings::default()
            };
            let fold =
                Fold { set: TrainingSet::new(&training, &data)?, test: &test, seconds, sensor };
            let is_wanted =
                |name: &str| !arguments.hybrid_only && (left_out == 0 || name == MIXTURE);
            fold.run(is_wanted, &mut trials)?;
        }
    }
    trials.print()
}

impl Fold<'_> {
    fn run(&self, is_wanted: impl Fn(&str) -> bool, trials: &mut Trials) -> Result<()> {
        let quiet = &mut |_: &_| ControlFlow::Continue(());
        let start = Instant::now();
        let hybrid =
            Classifier::fit(&self.set, &ClassifierSettings::paper_hybrid(Encoder::Cblstma), quiet)?;
        self.test(HYBRID, start, &hybrid, None, trials)?;

        for (name, encoder, ..) in
            CLASSIFIERS.into_iter().filter(|row| row.0 != HYBRID && is_wanted(row.0))
        {
            let start = Instant::now();
            let model: Box<dyn IntentClassifier> = match encoder {
                Some(encoder) => Box::new(Classifier::fit(
                    &self.set,
                    &ClassifierSettings::paper(encoder),
                    quiet,
                )?),
                None => Box::new(RandomForest::fit(&self.set)?),
            };
            self.test(name, start, &*model, None, trials)?;
        }
        for (name, encoder, ..) in REGRESSORS.into_iter().filter(|row| is_wanted(row.0)) {
            let start = Instant::now();
            let model: Box<dyn AirspacePredictor> = match encoder.map(AirspaceSettings::paper) {
                Some(single) => {
                    let settings = AirspaceSettings { expert_per_class: name == MIXTURE, ..single };
                    Box::new(AirspaceModel::fit(&self.set, &hybrid, &settings, quiet)?)
                }
                None => Box::new(LinearRegressor::fit(&self.set)?),
            };
            self.test(name, start, &hybrid, Some(&*model), trials)?;
        }
        Ok(())
    }

    fn test(
        &self,
        name: &'static str,
        training_start: Instant,
        classifier: &dyn IntentClassifier,
        predictor: Option<&dyn AirspacePredictor>,
        trials: &mut Trials,
    ) -> Result<()> {
        let trial = trials.0.entry(name).or_default().entry(self.seconds).or_default();
        trial.training_s.push(training_start.elapsed().as_secs_f64());
        let settings = IntentEvaluationSettings {
            sensor: self.sensor,
            random_headings: false,
            stride_s: (self.seconds as u64 / 2).min(16),
            allows_unknown: false,
            seed: 0,
        };
        let start = Instant::now();
        trial
            .evaluation
            .extend(IntentEvaluation::run(classifier, predictor, self.test, &settings)?);
        trial.testing_s += start.elapsed().as_secs_f64();
        Ok(())
    }
}

impl Trials {
    fn print(&self) -> Result<()> {
        println!("Table 1: accuracy, precision, recall and F1, each with the paper's in brackets");
        for (name, _, paper, _) in CLASSIFIERS {
            self.print_row(name, paper, |scores| {
                let mean = scores.macro_average?;
                Some([scores.accuracy?, mean.precision, mean.recall, mean.f1])
            })?;
        }
        for (seconds, trial) in &self.0[HYBRID] {
            let accuracy = trial.evaluation.scores(0.0)?.accuracy.unwrap_or_default();
            println!("  the hybrid's accuracy at {seconds} s: {accuracy:.4}");
        }
        println!("\nTable 2: seconds to train, and to replay and classify one window");
        CLASSIFIERS.into_iter().try_for_each(|(name, .., paper)| self.print_times(name, paper))?;
        println!("\nTable 3: RMSE and MAE in metres, and R²");
        for (name, _, paper, _) in REGRESSORS {
            self.print_row(name, paper, |scores| {
                let errors = scores.boxes.as_ref()?.predicted;
                Some([errors.rmse, errors.mae, errors.r_squared])
            })?;
        }
        println!("\nTable 4: seconds to train, and to replay, classify and predict one window");
        REGRESSORS.into_iter().try_for_each(|(name, .., paper)| self.print_times(name, paper))
    }

    fn print_row<const N: usize>(
        &self,
        name: &str,
        paper: [f64; N],
        figures: fn(&IntentScores) -> Option<[f64; N]>,
    ) -> Result<()> {
        let Some(windows) = self.0.get(name) else { return Ok(()) };
        let mut means = [0.0; N];
        for trial in windows.values() {
            let figures = figures(&trial.evaluation.scores(0.0)?).context("nothing was scored")?;
            means
                .iter_mut()
                .zip(figures)
                .for_each(|(mean, figure)| *mean += figure / windows.len() as f64);
        }
        let cells = means.iter().zip(paper).map(|(ours, paper)| format!("{ours:9.3} ({paper:.3})"));
        println!("{name:20}{}", String::from_iter(cells));
        Ok(())
    }

    fn print_times(&self, name: &str, paper: Option<[f64; 2]>) -> Result<()> {
        let (Some(windows), Some([paper_training_s, paper_window_s])) = (self.0.get(name), paper)
        else {
            return Ok(());
        };
        let runs_s = Vec::from_iter(windows.values().flat_map(|trial| &trial.training_s));
        let training_s = runs_s.iter().copied().sum::<f64>() / runs_s.len() as f64;
        let mut window_s = 0.0;
        for trial in windows.values() {
            let steps =
                trial.evaluation.scores(0.0)?.confusion.context("nothing was scored")?.total();
            window_s += trial.testing_s / (steps * windows.len()) as f64;
        }
        println!(
            "{name:20}{training_s:9.1} ({paper_training_s:.1}){window_s:10.1e} ({paper_window_s:.1e})"
        );
        Ok(())
    }
}
