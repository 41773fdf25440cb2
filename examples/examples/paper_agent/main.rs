//! The explainable deep Q-network of Çetin et al. (2024), in a simulated scene: it trains the
//! agent, draws Figs. 10 to 12, explains three decisions, and tests it on unseen episodes.

mod decisions;

use std::ops::ControlFlow;

use anyhow::Result;
use clap::Parser;
use cphy_examples::{Panel, save_figure};
use cphy_vision::agent::{
    Action, Agent, AgentSettings, DepthImage, Ending, Environment, Episode, Simulator,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const TEST_EPISODES: u64 = 200;
const ENDINGS: [(Ending, &str); 4] = [
    (Ending::TimeLimit, "time limit"),
    (Ending::Reached, "reached"),
    (Ending::Crashed, "crashed"),
    (Ending::LeftFence, "left the fence"),
];

#[derive(Parser)]
struct Arguments {
    /// Fixes the training and the test episodes. The settings were chosen with seeds above 100.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn main() -> Result<()> {
    let settings = AgentSettings { seed: Arguments::parse().seed, ..AgentSettings::default() };
    let (agent, history) = train(&settings)?;
    draw(&history)?;

    // The seeds of training have their top bit set, and these do not.
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(settings.seed);
    let seeds: Vec<u64> = (0..TEST_EPISODES).map(|_| random.random::<u64>() >> 1).collect();
    decisions::explain(&agent, &seeds, random)?;

    println!("\n{TEST_EPISODES} simulated episodes with unseen starts and obstacles:\n");
    let names = ENDINGS.map(|(_, name)| name).join(" | ");
    println!("| Policy | {names} | mean steps |\n{}|", "| --- ".repeat(6));
    let greedy = play(&seeds, |image, previous| agent.predict(image, previous));
    print_row("greedy", &greedy);
    print_row("greedy, free to undo a turn", &play(&seeds, |image, _| agent.predict(image, None)));
    let mut any = |actions: &[Action]| actions[random.random_range(0..actions.len())];
    print_row("random", &play(&seeds, |_, previous| any(Action::after(previous))));
    print_row("random, free to undo a turn", &play(&seeds, |_, _| any(&Action::ALL)));
    let blind: Vec<_> = seeds.iter().map(|&seed| straight_at_the_target(seed)).collect();
    print_row("told where the target is, but blind", &blind);

    println!("\nsuccess_rate={:.3}", share(&greedy, Ending::Reached));
    Ok(())
}

fn train(settings: &AgentSettings) -> Result<(Agent, Vec<Episode>)> {
    let (mut history, mut steps) = (Vec::new(), 0);
    let agent = Agent::fit(&mut Simulator::default(), settings, &mut |episode| {
        history.push(*episode);
        steps += episode.steps;
        if history.len().is_multiple_of(100) {
            let last = history.iter().rev().take(100);
            let reached = last.filter(|episode| episode.ending == Ending::Reached).count();
            let epsilon = settings.epsilon(steps);
            eprintln!("step {steps}: ε {epsilon:.2}, {reached} of the last 100 episodes reached");
        }
        ControlFlow::Continue(())
    })?;
    Ok((agent, history))
}

fn draw(history: &[Episode]) -> Result<()> {
    let by_step = history.iter().scan(0, |steps, episode| {
        *steps += episode.steps;
        Some((*steps as f64, episode.reward))
    });
    let numbered = || (1..).map(f64::from).zip(history);
    let by_ending =
        ENDINGS.iter().fold(Panel::new("Fig. 11", "episode", "reward"), |panel, kind| {
            let episodes = numbered().filter(|(_, episode)| episode.ending == kind.0);
            // Each episode is a stem from zero.
            panel
                .line(kind.1, episodes.flat_map(|(at, it)| [(at, 0.0), (at, it.reward), (at, 0.0)]))
        });
    let lengths = numbered().map(|(number, episode)| (number, episode.steps as f64));
    let panels = [
        Panel::new("Fig. 10", "step", "episode's reward").line("", by_step),
        by_ending,
        Panel::new("Fig. 12", "episode", "steps").line("", lengths),
    ];
    println!("wrote {}", save_figure("agent_training", 3, &panels)?.display());
    Ok(())
}

/// How each episode ended, and after how many steps.
type Outcomes = [(Ending, usize)];

fn play(
    seeds: &[u64],
    mut policy: impl FnMut(&DepthImage, Option<Action>) -> Action,
) -> Vec<(Ending, usize)> {
    let episodes = seeds.iter().map(|&seed| Simulator::default().play(seed, &mut policy));
    episodes.map(|episode| (episode.ending, episode.steps)).collect()
}

/// Shows how much the trees are in the way.
fn straight_at_the_target(seed: u64) -> (Ending, usize) {
    let (mut world, mut steps) = (Simulator::default(), 0);
    world.reset(seed);
    loop {
        let action = match world.target_bearing_rad().to_degrees() {
            ..-15.0 => Action::YawRight,
            ..=15.0 => Action::Forward,
            _ => Action::YawLeft,
        };
        steps += 1;
        if let Some(ending) = world.step(action).ending {
            return (ending, steps);
        }
    }
}

fn share(outcomes: &Outcomes, ending: Ending) -> f64 {
    outcomes.iter().filter(|outcome| outcome.0 == ending).count() as f64 / outcomes.len() as f64
}

fn print_row(policy: &str, outcomes: &Outcomes) {
    let shares = ENDINGS.map(|(ending, _)| format!("{:.3}", share(outcomes, ending))).join(" | ");
    let steps = outcomes.iter().map(|outcome| outcome.1).sum::<usize>() as f64;
    println!("| {policy} | {shares} | {:.1} |", steps / outcomes.len() as f64);
}
