//! Table 5 and Fig. 4 of Perrusquía et al. (2024): reservoir forecasts of the periodic runs.
//!
//! For all four published models, add the features `cphy-reservoir/svr,cphy-reservoir/mlp`.

use anyhow::{Context, Result};
use cphy_core::nalgebra::DVector;
use cphy_examples::{Panel, data_path, save_figure};
use cphy_io::Table;
use cphy_reservoir::{
    ContinuousReservoir, ContinuousReservoirSettings, Forecaster, ForecasterSettings, Readout,
    TimeSeries,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const STEP_S: f64 = 0.02;
const HORIZONS: [usize; 4] = [1, 10, 100, 1000];
const PAPER: [(&str, [f64; 4]); 4] = [
    ("Linear", [0.1978, 0.1475, 0.3653, 17.3744]),
    ("SupportVector", [3.1333, 3.1334, 3.1308, 3.3427]),
    ("Mlp", [1.3930, 1.1086, 3.9171, 7.0575]),
    ("Pirc", [0.1973, 0.1481, 0.3384, 5.9048]),
];
const PLOTTED_RUN: &str = "periodic_04";
const PLOTTED_MODELS: [&str; 4] = ["noise floor", "Linear", "Pirc", "default"];

type Row = [f64; 3];
/// For each horizon, the prediction made at each row of the second half.
type Predictions = [Vec<Row>; 4];

struct Run {
    clean: Vec<Row>,
    noisy: Vec<Row>,
    half: usize,
}

impl Run {
    fn new(table: &Table, random: &mut Xoshiro256PlusPlus) -> Result<Self> {
        let column = |name| table.column(name).with_context(|| format!("no column {name}"));
        let states = ["x", "y", "z", "vx", "vy", "vz"]
            .into_iter()
            .map(column)
            .collect::<Result<Vec<_>>>()?;
        let noise = 0.1 * DVector::from_vec(states.concat()).variance().sqrt();
        let clean: Vec<Row> =
            (0..table.rows()).map(|row| [0, 1, 2].map(|axis| states[axis][row])).collect();
        let noisy = clean
            .iter()
            .map(|row| row.map(|value| value + noise * random.sample::<f64, _>(StandardNormal)));
        Ok(Self { noisy: noisy.collect(), half: clean.len() / 2, clean })
    }

    fn training(&self) -> Result<TimeSeries> {
        Ok(TimeSeries::even(STEP_S, &self.noisy[..self.half])?)
    }

    fn published(&self, readout: Readout) -> Result<Predictions> {
        let mut predictions = Predictions::default();
        for (rows, horizon_steps) in predictions.iter_mut().zip(HORIZONS) {
            let settings =
                ContinuousReservoirSettings { readout, horizon_steps, ..Default::default() };
            let model = ContinuousReservoir::fit(&self.training()?, &settings)?;
            *rows = model.predict(&TimeSeries::even(STEP_S, &self.noisy)?)?.as_chunks().0
                [self.half..]
                .to_vec();
        }
        Ok(predictions)
    }

    fn mixture(&self, online_updates: bool) -> Result<Predictions> {
        let horizons_s = HORIZONS.map(|steps| steps as f64 * STEP_S);
        let mut forecaster =
            Forecaster::fit(&self.training()?, &horizons_s, &ForecasterSettings::default())?;
        if !online_updates {
            forecaster.freeze();
        }
        let mut predictions = Predictions::default();
        for (step, row) in self.noisy.iter().enumerate().skip(self.half) {
            forecaster.observe(step as f64 * STEP_S, row)?;
            for (rows, prediction) in predictions.iter_mut().zip(forecaster.predictions()) {
                rows.push(prediction.values.try_into()?);
            }
        }
        Ok(predictions)
    }

    fn all_models(&self) -> Result<Vec<(String, Predictions)>> {
        let mut models = vec![
            ("noise floor".into(), HORIZONS.map(|steps| self.clean[self.half + steps..].to_vec())),
            ("last value".into(), HORIZONS.map(|_| self.noisy[self.half..].to_vec())),
        ];
        for &readout in Readout::ALL {
            models.push((format!("{readout:?}"), self.published(readout)?));
        }
        models.push(("default".into(), self.mixture(false)?));
        models.push(("default, online".into(), self.mixture(true)?));
        Ok(models)
    }

    fn mean_square_error(&self, predicted: &[Row], steps: usize) -> f64 {
        let targets = self.noisy[self.half + steps..].as_flattened();
        let errors = targets.iter().zip(predicted.as_flattened()).map(|(a, b)| (a - b).powi(2));
        errors.sum::<f64>() / targets.len() as f64
    }

    fn plot(&self, models: &[(String, Predictions)]) -> Result<()> {
        let mut panels = Vec::new();
        for (horizon, steps) in HORIZONS.into_iter().enumerate() {
            for (axis, label) in ["x (m)", "y (m)", "z (m)"].into_iter().enumerate() {
                let mut panel = Panel::new(format!("{steps} steps ahead"), "time (s)", label);
                for (name, predictions) in
                    models.iter().filter(|(name, _)| PLOTTED_MODELS.contains(&&**name))
                {
                    let rows = (self.half + steps..self.noisy.len()).zip(&predictions[horizon]);
                    let points =
                        rows.step_by(10).map(|(step, row)| (step as f64 * STEP_S, row[axis]));
                    panel = panel.line(if name == "noise floor" { "truth" } else { name }, points);
                }
                panels.push(panel);
            }
        }
        println!("Fig. 4: {}\n", save_figure("paper_figure4", 3, &panels)?.display());
        Ok(())
    }
}

fn print_row(name: &str, errors: [f64; 4]) {
    let cells = errors.map(|error| format!("{error:9.4}")).concat();
    println!("{name:22}{cells}{:9.4}", errors.iter().sum::<f64>() / 4.0);
}

fn main() -> Result<()> {
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(data_path("telemetry")?)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with("periodic") {
            paths.push(entry.path());
        }
    }
    paths.sort();

    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut table: Vec<(String, [f64; 4])> = Vec::new();
    for path in &paths {
        let run = Run::new(&Table::read(path)?, &mut random)?;
        let models = run.all_models()?;
        if table.is_empty() {
            table = models.iter().map(|(name, _)| (name.clone(), [0.0; 4])).collect();
        }
        for ((_, errors), (_, predictions)) in table.iter_mut().zip(&models) {
            for ((error, predicted), steps) in errors.iter_mut().zip(predictions).zip(HORIZONS) {
                *error += run.mean_square_error(predicted, steps) / paths.len() as f64;
            }
        }
        if path.file_stem().is_some_and(|stem| stem == PLOTTED_RUN) {
            run.plot(&models)?;
        }
    }

    println!("Test MSE over {} runs", paths.len());
    println!(
        "{:22}{}{:>9}",
        "steps ahead",
        HORIZONS.map(|steps| format!("{steps:9}")).concat(),
        "mean"
    );
    for (name, errors) in table {
        print_row(&name, errors);
        if let Some((_, printed)) = PAPER.iter().find(|(model, _)| *model == name) {
            print_row("  in the paper", *printed);
        }
    }
    Ok(())
}
