//! Table 7 and Fig. 6 of the CPhy-ML paper: reward inference on simulated data.
//!
//! The table is for independent error states. The direct solve is also run on the paper's one
//! smooth flight, whose fit of the reward values is close to singular.

use anyhow::Result;
use cphy_control::nalgebra::DMatrix;
use cphy_control::{Manoeuvre, Quadrotor};
use cphy_examples::{Panel, save_figure};
use cphy_irl::{
    Algorithm, Certainty, Demonstration, InferredReward, Iterate, IteratedReward,
    IteratedRewardSettings, RewardWeights, rmssne, spectral_distance,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const NAMES: [&str; 4] = ["K", "P", "Q", "R"];
const METHODS: [(&str, Algorithm); 3] = [
    ("gradient", Algorithm::Gradient { learning_rate: 0.1 }),
    ("model-based", Algorithm::ModelBased),
    ("Algorithm 1", Algorithm::RewardShaping),
];
/// For diagonal and full weights, and each method: the change and the error of K, P, Q and R.
const PAPER: [[&[[f64; 2]]; 3]; 2] = [
    [
        &[[0.0096, 0.0480], [0.0061, 2.3886], [0.0562, 2.3910]],
        &[[0.0072, 0.0153], [0.0136, 1.9761], [0.0486, 1.9802]],
        &[[0.0273, 0.0649], [0.0641, 0.1331], [0.0907, 0.1942], [0.0197, 0.1051]],
    ],
    [
        &[[0.0044, 0.0108], [0.0024, 6.5916], [0.0322, 6.2848]],
        &[[0.0012, 0.0099], [0.0039, 3.3759], [0.0179, 3.3747]],
        &[[0.0328, 0.0724], [0.0740, 0.1633], [0.1093, 0.3229], [0.0424, 0.2693]],
    ],
];

fn main() -> Result<()> {
    let drone = Quadrotor::default();
    let model = drone.hover_model()?;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut normal = |rows, columns| {
        DMatrix::<f64>::from_fn(rows, columns, |_, _| random.sample(StandardNormal))
    };
    let root = normal(6, 6);
    let full = RewardWeights { q: root.tr_mul(&root) / 2.0, r: DMatrix::identity(3, 3) * 10.0 };

    let mut panels = Vec::new();
    for ((title, truth), paper) in
        [("diagonal", RewardWeights::paper()), ("full", full)].into_iter().zip(PAPER)
    {
        let regulator = truth.regulator(&model)?;
        let targets = [&regulator.gain, &regulator.x, &truth.q, &truth.r];
        let rewarded = |flight: Demonstration| {
            truth.rewards(&flight).and_then(|values| flight.with_rewards(values))
        };
        let errors = normal(6, 9000);
        let rich = rewarded(Demonstration::new(errors.clone(), &regulator.gain * errors)?)?;

        println!("{title} weights: RMSSNE over all iterations");
        println!(
            "{:16} {:>8} {:>8} {:>8} {:>8} {:>10}",
            "", "change", "paper", "error", "paper", "last error"
        );
        for ((method, algorithm), paper) in METHODS.into_iter().zip(paper) {
            // The baselines know R. Their Q₀ = 0 has no regulator, so it is only small here.
            let initial = match algorithm {
                Algorithm::RewardShaping => RewardWeights::diagonal(&[10.0; 6], &[1.0; 3]),
                _ => RewardWeights { q: DMatrix::identity(6, 6) * 0.1, r: truth.r.clone() },
            };
            let settings =
                IteratedRewardSettings { algorithm, gain_tolerance: 0.0, ..Default::default() };
            let IteratedReward { iterates, convergence, undetermined_directions, .. } =
                IteratedReward::fit(&model, &rich, &initial, &settings)?;
            for (at, [paper_change, paper_error]) in paper.iter().enumerate() {
                let course: Vec<_> = iterates.iter().map(|iterate| matrices(iterate)[at]).collect();
                let change = rmssne(course.iter().copied().zip(course[1..].iter().copied()))?;
                let error = rmssne(course.iter().map(|&matrix| (matrix, targets[at])))?;
                let last = spectral_distance(course[course.len() - 1], targets[at])?;
                println!(
                    "  {method:11} {}  {change:8.4} {paper_change:8.4} {error:8.4} {paper_error:8.4} {last:10.1e}",
                    NAMES[at]
                );
            }
            println!(
                "  {convergence:?} after {}; {undetermined_directions} free directions",
                iterates.len() - 1
            );
            if algorithm == Algorithm::RewardShaping {
                panels.extend(convergence_panels(title, &iterates, targets)?);
            }
        }

        let smooth = rewarded(Demonstration::from_simulation(
            &Manoeuvre::Demonstration.fly(&drone, &regulator.gain)?,
        )?)?;
        for (data, flight) in [("independent states", rich), ("the smooth flight", smooth)] {
            let found = InferredReward::fit(&model, &flight, &Default::default())?;
            let [q, r] = [(&found.weights.q, &truth.q), (&found.weights.r, &truth.r)]
                .map(|(a, b)| spectral_distance(a, b));
            let open = found
                .estimates
                .iter()
                .filter(|weight| !matches!(weight.certainty, Certainty::Determined { .. }))
                .count();
            println!(
                "  direct solve on {data}: Q off by {:.1e}, R by {:.1e}; {open} weights undetermined",
                q?, r?
            );
        }
    }
    println!("Fig. 6: {}", save_figure("figure6", 5, &panels)?.display());
    Ok(())
}

fn matrices(iterate: &Iterate) -> [&DMatrix<f64>; 4] {
    [&iterate.gain, &iterate.value, &iterate.weights.q, &iterate.weights.r]
}

fn convergence_panels(
    title: &str,
    iterates: &[Iterate],
    targets: [&DMatrix<f64>; 4],
) -> Result<Vec<Panel>> {
    let shown = || (1..iterates.len()).filter(|count| *count < 50 || count % 20 == 0);
    let mut panels = Vec::new();
    for (at, name) in NAMES.into_iter().enumerate() {
        let (mut changes, mut errors) = (Vec::new(), Vec::new());
        for count in shown() {
            let [before, now] = [count - 1, count].map(|count| matrices(&iterates[count])[at]);
            changes.push((count as f64, spectral_distance(now, before)?.log10()));
            errors.push((count as f64, spectral_distance(now, targets[at])?.log10()));
        }
        let panel =
            Panel::new(format!("{name}, {title} weights"), "iteration", "log10 of the norm");
        panels.push(panel.line("change", changes).line("error", errors));
    }
    let mut entries = Panel::new(format!("entries, {title} weights"), "iteration", "weight");
    for at in [2, 3] {
        for entry in 0..targets[at].len() {
            entries = entries.line(
                "",
                shown().map(|count| (count as f64, matrices(&iterates[count])[at][entry])),
            );
        }
    }
    panels.push(entries);
    Ok(panels)
}
