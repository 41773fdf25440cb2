//! Times cphy-irl, from a demonstration in memory to its weights or its score.

use std::collections::BTreeMap;
use std::hint::black_box;

use cphy_bench_harness::{Result, serve, time};
use cphy_control::nalgebra::DMatrix;
use cphy_control::{ContinuousSystem, Telemetry, rows};
use cphy_irl::{
    Demonstration, InferredReward, IteratedReward, IteratedRewardSettings, RewardMonitor,
    RewardWeights, reward_report,
};
use serde::Deserialize;

#[derive(Deserialize)]
struct Seen {
    #[serde(with = "rows")]
    errors: DMatrix<f64>,
    #[serde(with = "rows")]
    inputs: DMatrix<f64>,
    rewards: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Direct { system: ContinuousSystem, seen: Seen },
    Iterative { system: ContinuousSystem, seen: Seen, initial: RewardWeights, iterations: usize },
    Score { weights: RewardWeights, seen: Seen },
    Report { columns: BTreeMap<String, Vec<f64>> },
}

fn main() -> Result<()> {
    serve(|request| match request {
        Request::Direct { system, seen } => {
            let flight = seen.demonstration()?;
            time(|| InferredReward::fit(&system, black_box(&flight), &Default::default()))
                .reply(|reward| Ok(reward?.weights))
        }
        Request::Iterative { system, seen, initial, iterations } => {
            let flight = seen.demonstration()?;
            let settings = IteratedRewardSettings { iterations, ..Default::default() };
            time(|| IteratedReward::fit(&system, black_box(&flight), &initial, &settings))
                .reply(|course| Ok(course?.iterates.swap_remove(iterations).weights))
        }
        Request::Score { weights, seen } => {
            let monitor = RewardMonitor::with_threshold(weights, 1.0, &Default::default())?;
            let flight = seen.demonstration()?;
            time(|| monitor.score(black_box(&flight))).reply(|score| Ok(score?))
        }
        Request::Report { columns } => {
            let telemetry = Telemetry::from_columns(|name| columns.get(name).map(Vec::as_slice))?;
            let settings =
                cphy_irl::RewardReportSettings { threshold: Some(1.0), ..Default::default() };
            time(|| reward_report(black_box(&telemetry), &settings)).reply(|report| Ok(report?))
        }
    })
}

impl Seen {
    fn demonstration(self) -> Result<Demonstration> {
        Ok(Demonstration::new(self.errors, self.inputs)?.with_rewards(self.rewards)?)
    }
}
