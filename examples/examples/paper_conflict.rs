//! Hilburn, *Machine Learning for Drone Conflict Prediction* (ICCAS 2022), on simulated grid
//! traffic: its 36 conditions, its 24-drone case and Figs. 5 and 6, and then the convolutional
//! network that it proposes.

use std::ops::ControlFlow;

use anyhow::Result;
use clap::Parser;
use cphy_conflict::grid::{
    DistanceRule, GridArchitecture, GridNetwork, GridNetworkSettings, GridSettings, Outcomes,
    Snapshot, Split, Traffic, TrafficBatch,
};
use cphy_examples::{Panel, save_figure};

const SAMPLES: usize = 5000;
const DRONES: [usize; 3] = [4, 8, 16];
const LOOK_AHEADS: [usize; 6] = [1, 2, 3, 4, 5, 6];

#[derive(Parser)]
struct Arguments {
    /// Fixes the traffic and the splits. The networks' settings were chosen with 1.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// One condition, with the paper's network trained on it.
struct Condition {
    drones: usize,
    look_ahead: usize,
    split: Split,
    network: GridNetwork,
    outcomes: Outcomes,
}

fn main() -> Result<()> {
    let seed = Arguments::parse().seed;
    println!("Simulated traffic; the 400-3-1 network on the whole test set.\n");
    println!(
        "| Traffic | Drones | Look-ahead | Conflict rate | Majority class | Accuracy | \
         Sensitivity | Specificity | Paper |\n{}|",
        "| --- ".repeat(9)
    );
    conditions(Traffic::Structured, &DRONES, &LOOK_AHEADS, seed, "0.948 or more")?;
    let random = conditions(Traffic::Random, &DRONES, &LOOK_AHEADS, seed, "0.72 to 0.98")?;
    conditions(Traffic::Random, &[24], &[6], seed, "0.739, 0.705, 0.758")?;
    let hardest = mean_accuracy(&random, 16, &LOOK_AHEADS[3..]);
    println!("\nRandom, 16 drones, look-ahead 4 to 6: {hardest:.3}; the paper has 0.765.");
    draw(&random)?;
    compare(&random)
}

fn conditions(
    traffic: Traffic,
    drones: &[usize],
    look_aheads: &[usize],
    seed: u64,
    published: &str,
) -> Result<Vec<Condition>> {
    let mut conditions = Vec::new();
    for &drones in drones {
        let batch =
            TrafficBatch::simulate(&GridSettings::default(), traffic, drones, SAMPLES, seed)?;
        for &look_ahead in look_aheads {
            let split = Split::new(batch.snapshots(look_ahead)?, seed);
            let network = fit(&split, &GridNetworkSettings::paper())?;
            let outcomes = score(&network, &split.test, 0.5)?;
            let commoner = network.conflict_rate() > 0.5;
            let majority = Outcomes::new(&split.test, vec![commoner; split.test.len()])?.accuracy;
            let Outcomes { accuracy, sensitivity, specificity, .. } = outcomes;
            println!(
                "| {traffic:?} | {drones} | {look_ahead} | {:.3} | {majority:.3} | {accuracy:.3} | \
                 {sensitivity:.3} | {specificity:.3} | {published} |",
                batch.conflict_rate()
            );
            conditions.push(Condition { drones, look_ahead, split, network, outcomes });
        }
    }
    Ok(conditions)
}

/// Error rates where both outcomes are equally common, so that guessing scores 0.5. Each network's
/// threshold is moved to suit, except in the last column.
fn compare(conditions: &[Condition]) -> Result<()> {
    println!("\nError on class-balanced test sets of random traffic.\n");
    println!(
        "| Drones | Look-ahead | Snapshots | 400-3-1 | Distance rule | Convolutional, 1 frame | \
         Convolutional, 3 frames | 400-3-1, threshold 0.5 |\n{}|",
        "| --- ".repeat(8)
    );
    let row = |errors: [f64; 5]| errors.map(|error| format!("{error:.3}")).join(" | ");
    let mut means = [0.0; 5];
    for Condition { drones, look_ahead, split, network, .. } in conditions {
        let test = split.balanced_test();
        let balanced = |network: &GridNetwork| score(network, &test, network.conflict_rate());
        let convolutional = |frames| {
            let architecture = GridArchitecture::Convolutional { frames };
            balanced(&fit(
                split,
                &GridNetworkSettings { architecture, ..GridNetworkSettings::default() },
            )?)
        };
        let rule = DistanceRule::fit(&split.training, &GridSettings::default());
        let rule = Outcomes::new(&test, test.iter().map(|snapshot| rule.predict(snapshot)))?;
        let outcomes = [
            balanced(network)?,
            rule,
            convolutional(1)?,
            convolutional(Snapshot::FRAMES)?,
            score(network, &test, 0.5)?,
        ];
        let errors = outcomes.map(|outcomes| 1.0 - outcomes.accuracy);
        println!("| {drones} | {look_ahead} | {} | {} |", test.len(), row(errors));
        means
            .iter_mut()
            .zip(errors)
            .for_each(|(mean, error)| *mean += error / conditions.len() as f64);
    }
    println!("| Mean | | | {} |", row(means));
    println!("| Relative | | | {} |", row(means.map(|mean| mean / means[0])));
    Ok(())
}

fn fit(split: &Split, settings: &GridNetworkSettings) -> Result<GridNetwork> {
    let quiet = &mut |_: &_| ControlFlow::Continue(());
    Ok(GridNetwork::fit(&split.training, &GridSettings::default(), settings, quiet)?)
}

fn score(network: &GridNetwork, snapshots: &[Snapshot], threshold: f64) -> Result<Outcomes> {
    let probabilities = network.predict(snapshots)?;
    Ok(Outcomes::new(snapshots, probabilities.iter().map(|&stated| stated > threshold))?)
}

fn mean_accuracy(conditions: &[Condition], drones: usize, look_aheads: &[usize]) -> f64 {
    let chosen =
        conditions.iter().filter(|at| at.drones == drones && look_aheads.contains(&at.look_ahead));
    chosen.map(|at| at.outcomes.accuracy).sum::<f64>() / look_aheads.len() as f64
}

fn draw(random: &[Condition]) -> Result<()> {
    let empty =
        Panel::new("Random traffic (simulated)", "look-ahead: 1 to 3, and 4 to 6", "accuracy");
    let collapsed = [4, 16].into_iter().fold(empty, |panel, drones| {
        let halves =
            LOOK_AHEADS.chunks(3).map(|half| (half[1] as f64, mean_accuracy(random, drones, half)));
        panel.line(&format!("{drones} drones"), halves)
    });
    let panels = random.chunk_by(|a, b| a.drones == b.drones).map(|conditions| {
        let line = |rate: fn(&Outcomes) -> f64| {
            conditions.iter().map(move |at| (at.look_ahead as f64, rate(&at.outcomes)))
        };
        Panel::new(format!("{} drones (simulated)", conditions[0].drones), "look-ahead", "rate")
            .line("accuracy", line(|outcomes| outcomes.accuracy))
            .line("sensitivity", line(|outcomes| outcomes.sensitivity))
            .line("specificity", line(|outcomes| outcomes.specificity))
    });
    println!("Fig. 5: {}", save_figure("conflict-5", 1, &[collapsed])?.display());
    println!("Fig. 6: {}", save_figure("conflict-6", 3, &Vec::from_iter(panels))?.display());
    Ok(())
}
