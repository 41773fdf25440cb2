//! The paper's Figs. 13 to 21, and two checks that the explanations are faithful.

use anyhow::{Context, Result};
use cphy_vision::agent::{Action, Agent, AgentExplainer, DepthImage, Environment, Simulator};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

const BACKGROUND: usize = 100;
const CHECKED: usize = 100;
/// One pixel in a hundred.
const MASKED_PIXELS: usize = DepthImage::WIDTH * DepthImage::HEIGHT / 100;

/// A moment of a test episode.
struct Decision {
    image: DepthImage,
    action: Action,
    target_bearing_deg: f64,
    target_distance_m: f64,
}

impl Decision {
    /// The depth of the nearest thing at eye level in the middle eighth of the view.
    fn clear_ahead_m(&self) -> f64 {
        let nearest = self.image.pixels()[73 * DepthImage::WIDTH..][112..144].iter().min();
        nearest.map_or(0.0, |&byte| f64::from(byte) / 255.0 * DepthImage::RANGE_M)
    }

    fn faces_the_target(&self) -> bool {
        let is_near = (2.5..4.0).contains(&self.target_distance_m);
        let is_clear = self.clear_ahead_m() > self.target_distance_m - 0.6;
        is_near && is_clear && self.target_bearing_deg.abs() < 10.0
    }

    /// Only the grid is black.
    fn faces_the_fence(&self) -> bool {
        self.clear_ahead_m() == 0.0
    }

    fn turns_from_a_tree(&self) -> bool {
        let is_in_the_way = (0.1..self.target_distance_m - 1.5).contains(&self.clear_ahead_m());
        is_in_the_way && self.target_bearing_deg.abs() < 20.0 && self.action != Action::Forward
    }
}

pub fn explain(agent: &Agent, seeds: &[u64], random: &mut Xoshiro256PlusPlus) -> Result<()> {
    let mut decisions: Vec<_> = seeds.iter().flat_map(|&seed| record(agent, seed)).collect();
    decisions.shuffle(random);
    let (background, decisions) = decisions.split_at(BACKGROUND);
    let background: Vec<_> = background.iter().map(|decision| decision.image.clone()).collect();
    let explainer = agent.explainer(&background)?;

    let closest = |fits: fn(&Decision) -> bool| {
        let fitting = decisions.iter().filter(|decision| fits(decision));
        fitting.min_by(|a, b| a.clear_ahead_m().total_cmp(&b.clear_ahead_m()))
    };
    // The deviations are those of the paper's figures.
    for (name, decision, deviations) in [
        ("target", closest(Decision::faces_the_target), 5.0),
        ("fence", closest(Decision::faces_the_fence), 3.0),
        ("obstacle", closest(Decision::turns_from_a_tree), 5.0),
    ] {
        let Some(Decision { image, action, .. }) = decision else {
            println!("it never faced the {name}");
            continue;
        };
        let path = format!("target/figures/agent_{name}.png");
        explainer.explain_choice(image, *action)?.draw(deviations).save(&path)?;
        println!("wrote {path}: facing the {name}, it chose {action:?}");
    }
    let checked = decisions.get(..CHECKED).context("too few decisions")?;
    check(agent, &explainer, &background, checked, random)
}

fn record(agent: &Agent, seed: u64) -> Vec<Decision> {
    let (mut world, mut decisions) = (Simulator::default(), Vec::<Decision>::new());
    let mut image = world.reset(seed);
    loop {
        let action = agent.predict(&image, decisions.last().map(|decision| decision.action));
        let target_bearing_deg = world.target_bearing_rad().to_degrees();
        let target_distance_m = world.target_distance_m();
        decisions.push(Decision { image, action, target_bearing_deg, target_distance_m });
        let step = world.step(action);
        if step.ending.is_some() {
            return decisions;
        }
        image = step.image;
    }
}

/// Compares the sums with the network's own outputs, and masks pixels with the background's mean.
fn check(
    agent: &Agent,
    explainer: &AgentExplainer,
    background: &[DepthImage],
    decisions: &[Decision],
    random: &mut Xoshiro256PlusPlus,
) -> Result<()> {
    let mean = |of: &dyn Fn(&DepthImage) -> f64| {
        background.iter().map(of).sum::<f64>() / background.len() as f64
    };
    let (mut worst_miss, mut changes) = (0.0_f64, [0.0; 2]);
    for Decision { image, action, .. } in decisions {
        let value = |image: &DepthImage| f64::from(agent.values(image)[*action as usize]);
        let explanation = explainer.explain(image, *action)?;
        let (total, top) = (explanation.attribution().total(), explanation.attribution().ranking());
        worst_miss = worst_miss.max((total - (value(image) - mean(&value))).abs());

        let mut any = top.clone();
        any.shuffle(random);
        for (change, order) in changes.iter_mut().zip([top, any]) {
            let mut pixels = image.pixels().to_vec();
            for &at in &order[..MASKED_PIXELS] {
                pixels[at] = mean(&|image| image.pixels()[at].into()).round() as u8;
            }
            *change += (value(&DepthImage::new(pixels)?) - value(image)).abs();
        }
    }
    let [top, any] = changes.map(|change| change / decisions.len() as f64);
    println!("\nIn {CHECKED} decisions, Deep SHAP's sum misses by at most {worst_miss:.1e}.");
    println!("Masking 1% of the pixels moves the value by {top:.4} (top) or {any:.4} (random).");
    Ok(())
}
