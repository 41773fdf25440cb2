//! `cphy identify` and `cphy reward`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cphy::control::{IdentifySettings, Telemetry, identify};
use cphy::io::Table;
use cphy::irl::{AxisReward, FlightScore, RewardReportSettings, reward_report};
use cphy::nalgebra::DMatrix;
use serde::de::DeserializeOwned;

use crate::input::settings_or_default;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Run {
    /// A CSV with time, x, y, z, vx, vy, vz, roll, pitch, thrust and perhaps yaw. A reward also
    /// needs the reference, ref_x to ref_vz.
    file: PathBuf,
    /// A JSON file of IdentifySettings or RewardReportSettings.
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl Run {
    pub fn identify(self, output: Output) -> Result<()> {
        let model =
            self.with(|telemetry, settings: &IdentifySettings| Ok(identify(telemetry, settings)?))?;
        output.print_lines(&model, || {
            let mut lines =
                vec![format!("x⁺ = A x + B u + offset, in steps of {} s", model.step_s)];
            lines.extend(table("A", &model.states, &model.states, model.system.a()));
            lines.extend(table("B", &model.states, &model.inputs, model.system.b()));
            let undetermined = if model.undetermined.is_empty() {
                "none".into()
            } else {
                model.undetermined.join(", ")
            };
            lines.push(format!("columns that the flight did not determine: {undetermined}"));
            lines
        })
    }

    pub fn reward(self, output: Output) -> Result<()> {
        let report = self.with(|telemetry, settings: &RewardReportSettings| {
            Ok(reward_report(telemetry, settings)?)
        })?;
        output.print_lines(&report, || {
            let axes = report.axes.iter().map(|AxisReward { axis, input, weights, .. }| match weights {
                Some(weights) => format!(
                    "{axis}: position 1, velocity {:.4} ± {:.1e}, {input} {:.4} ± {:.1e}",
                    weights.velocity, weights.velocity_uncertainty, weights.input, weights.input_uncertainty
                ),
                None => format!("{axis}: not determined"),
            });
            let FlightScore { verdict, mean_reward, threshold, large_angle_share, .. } = report.score;
            let verdict = format!(
                "{verdict:?}: mean reward {mean_reward:.3} against {threshold:.3}; {:.0}% of the angles are large",
                100.0 * large_angle_share
            );
            axes.chain(report.undetermined.iter().cloned()).chain([verdict])
        })
    }

    fn with<Settings: DeserializeOwned + Default, T>(
        &self,
        work: impl Fn(&Telemetry, &Settings) -> Result<T>,
    ) -> Result<T> {
        let settings = settings_or_default(&self.settings)?;
        let run = || {
            let table = Table::read(&self.file)?;
            work(&Telemetry::from_columns(|name| table.column(name))?, &settings)
        };
        run().with_context(|| self.file.display().to_string())
    }
}

fn table(name: &str, rows: &[&str], columns: &[&str], matrix: &DMatrix<f64>) -> Vec<String> {
    let heading = String::from_iter(columns.iter().map(|column| format!("{column:>11}")));
    let rows = rows.iter().zip(matrix.row_iter()).map(|(row, values)| {
        format!("{row:3}{}", String::from_iter(values.iter().map(|value| format!("{value:11.5}"))))
    });
    [format!("{name:3}{heading}")].into_iter().chain(rows).collect()
}
