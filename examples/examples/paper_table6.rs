//! Table 6 and Fig. 5 of the CPhy-ML paper: the DMD-LQR predictor on noisy telemetry.
//!
//! The model is fitted to one noisy run. It then follows the noise-free states of each run, and is
//! scored against the noisy ones, so most of the error is the added noise. The result depends on
//! the noise in the fit, so each row is the median of 21 draws, with the worst beside it.

use anyhow::Result;
use cphy_control::nalgebra::{DMatrix, Vector3};
use cphy_control::{DmdLqr, DmdLqrSettings, Rollout, Run, Telemetry};
use cphy_examples::{Panel, data_path, save_figure};
use cphy_io::Table;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const FITTED_RUN: &str = "periodic_04";
const DRAWS: u64 = 21;
const SHOWN_RUN: &str = "aperiodic_02";
/// The paper's errors in x, y and z.
const PAPER: [(&str, [f64; 3]); 2] =
    [("periodic", [0.06198, 0.06277, 0.06421]), ("aperiodic", [0.05709, 0.05829, 0.05947])];

fn main() -> Result<()> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(data_path("telemetry")?)? {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".csv").map(str::to_owned));
    }
    names.sort();
    let fitted = read(FITTED_RUN)?;
    let fit = |settings: &DmdLqrSettings, seed| {
        let (states, inputs) =
            (noisy(fitted.states(), 0.1, seed), noisy(fitted.inputs(), 0.01, seed + DRAWS));
        DmdLqr::fit(&[Run::new(states, inputs)?], fitted.step_s(), settings)
    };

    println!(
        "{:20} {:>8} {:>8} {:>8} {:>8} {:>8}",
        "mean squared error", "x", "y", "z", "mean", "worst"
    );
    let show = |label: &str, row: Vector3<f64>, worst: &str| {
        println!(
            "  {label:18} {:8.5} {:8.5} {:8.5} {:8.5} {worst:>8}",
            row.x,
            row.y,
            row.z,
            row.mean()
        );
    };
    for (kind, paper) in PAPER {
        let mut runs = Vec::new();
        for (name, seed) in names.iter().zip(2 * DRAWS..).filter(|(name, _)| name.starts_with(kind))
        {
            let clean = read(name)?.states().clone();
            runs.push((noisy(&clean, 0.1, seed), clean));
        }
        let score = |estimate: &dyn Fn(&DMatrix<f64>) -> Result<DMatrix<f64>>| {
            let errors = runs.iter().map(|(measured, clean)| {
                Ok((estimate(clean)? - measured)
                    .fixed_rows::<3>(0)
                    .map(|error| error * error)
                    .column_mean())
            });
            errors.sum::<Result<Vector3<f64>>>().map(|sum| sum / runs.len() as f64)
        };
        println!("{kind}, {} runs", runs.len());
        show("paper", paper.into(), "");
        show("the added noise", score(&|clean| Ok(clean.clone()))?, "");
        for (label, settings) in [
            ("paper's settings", DmdLqrSettings::paper()),
            ("default settings", Default::default()),
        ] {
            let mut draws = Vec::new();
            for seed in 0..DRAWS {
                let predictor = fit(&settings, seed)?;
                draws.push(score(&|clean| Ok(follow(&predictor, clean)?.states))?);
            }
            draws.sort_by(|a, b| a.mean().total_cmp(&b.mean()));
            show(label, draws[draws.len() / 2], &format!("{:.5}", draws[draws.len() - 1].mean()));
        }
    }
    plot(&fit(&DmdLqrSettings::default(), 0)?)
}

fn plot(predictor: &DmdLqr) -> Result<()> {
    let mut panels = Vec::new();
    for name in [FITTED_RUN, SHOWN_RUN] {
        let flight = read(name)?;
        let (measured, flown) =
            (noisy(flight.states(), 0.1, 0), follow(predictor, flight.states())?);
        let series = |matrix: &DMatrix<f64>, row| -> Vec<_> {
            (0..matrix.ncols())
                .step_by(5)
                .map(|at| (at as f64 * flight.step_s(), matrix[(row, at)]))
                .collect()
        };
        panels.extend((0..3).map(|row| {
            Panel::new(name, "time (s)", format!("{} (m)", Telemetry::STATE_NAMES[row]))
                .line("measured", series(&measured, row))
                .line("DMD-LQR", series(&flown.states, row))
        }));
        if name == FITTED_RUN {
            panels.extend((0..3).map(|row| {
                Panel::new(name, "time (s)", format!("{} (rad)", flight.input_names()[row]))
                    .line("DMD-LQR", series(&flown.inputs, row))
            }));
        }
    }
    println!("Fig. 5: {}", save_figure("figure5", 3, &panels)?.display());
    Ok(())
}

fn follow(predictor: &DmdLqr, states: &DMatrix<f64>) -> Result<Rollout> {
    Ok(predictor.follow(&states.fixed_view::<6, 1>(0, 0).into(), states)?)
}

/// Adds Gaussian noise of `share` of the deviation of all entries.
fn noisy(clean: &DMatrix<f64>, share: f64, seed: u64) -> DMatrix<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let size = share * clean.variance().sqrt();
    clean.map(|value| value + size * random.sample::<f64, _>(StandardNormal))
}

fn read(name: &str) -> Result<Telemetry> {
    let table = Table::read(data_path(&format!("telemetry/{name}.csv"))?)?;
    Ok(Telemetry::from_columns(|column| table.column(column))?)
}
