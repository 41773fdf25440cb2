//! Table 8 and Fig. 7 of the CPhy-ML paper: the mean reward of seven simulated manoeuvres.
//!
//! The printed table comes out only if each state is scored against the reference one sample
//! ahead, so both that and the aligned score are shown.

use anyhow::Result;
use cphy_control::{Manoeuvre, Quadrotor};
use cphy_examples::{Panel, save_figure};
use cphy_irl::{Demonstration, RewardMonitor, RewardWeights};

/// The paper's mean rewards without and with drag.
const PAPER: [(Manoeuvre, [f64; 2]); 7] = [
    (Manoeuvre::FixedPoint, [0.1073, 0.1077]),
    (Manoeuvre::Helix, [0.3992, 0.4432]),
    (Manoeuvre::Circle, [2.3756, 2.2749]),
    (Manoeuvre::Infinity, [0.0879, 0.1392]),
    (Manoeuvre::FastHelix, [313.2480, 290.4161]),
    (Manoeuvre::FastCircle, [85.9878, 79.6712]),
    (Manoeuvre::FastInfinity, [142.0225, 130.5464]),
];

fn main() -> Result<()> {
    let (still, weights) = (Quadrotor::default(), RewardWeights::paper());
    let dragged = Quadrotor { drag_per_s: Quadrotor::PAPER_DRAG_PER_S, ..still };
    let gain = weights.regulator(&still.hover_model()?)?.gain;
    let monitor = RewardMonitor::simulated(&still, weights.clone(), &Default::default())?;

    for (column, (title, drone)) in
        [("without drag", still), ("with drag", dragged)].into_iter().enumerate()
    {
        println!("{title:14} {:>9} {:>9} {:>9}  verdict", "paper", "ahead", "aligned");
        for (manoeuvre, paper) in PAPER {
            let flight = manoeuvre.fly(&drone, &gain)?;
            let aligned = monitor.score(&Demonstration::from_simulation(&flight)?)?;
            let errors = flight.states.map_with_location(|row, sample, state| {
                manoeuvre.reference((sample + 1) as f64 * Manoeuvre::STEP_S)[row] - state
            });
            let ahead = monitor.score(&Demonstration::new(errors.clone(), &gain * errors)?)?;
            let (name, paper) = (format!("{manoeuvre:?}"), paper[column]);
            println!(
                "  {name:12} {paper:9.4} {:9.4} {:9.4}  {:?}",
                ahead.mean_reward, aligned.mean_reward, aligned.verdict
            );
        }
    }
    println!(
        "The threshold, {:.2}, is fitted on the first four flights without drag.",
        monitor.threshold()
    );

    let mut panels = Vec::new();
    for manoeuvre in [Manoeuvre::Helix, Manoeuvre::FastHelix] {
        let flight = manoeuvre.fly(&still, &gain)?;
        let rewards = weights.rewards(&Demonstration::from_simulation(&flight)?)?;
        let shown = || 0..2000;
        // An oblique view, in which north runs up and to the right.
        let [reference, flown] = [&flight.references, &flight.states].map(|states| {
            shown().map(|at| {
                (states[(0, at)] + 0.4 * states[(1, at)], states[(2, at)] + 0.3 * states[(1, at)])
            })
        });
        let name = format!("{manoeuvre:?}");
        panels.push(
            Panel::new(&name, "x + 0.4 y (m)", "z + 0.3 y (m)")
                .line("reference", reference)
                .line("flown", flown),
        );
        panels.push(
            Panel::new(&name, "time (s)", "reward")
                .line("ξ", shown().map(|at| (at as f64 * Manoeuvre::STEP_S, rewards[at]))),
        );
    }
    println!("Fig. 7: {}", save_figure("figure7", 2, &panels)?.display());
    Ok(())
}
