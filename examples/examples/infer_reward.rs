//! Infers the reward of a simulated drone, first from its behaviour and then with reward values.

use anyhow::Result;
use cphy_control::{Manoeuvre, Quadrotor};
use cphy_irl::{
    Certainty, Demonstration, InferredReward, InferredRewardSettings, RewardWeights, Structure,
};

fn main() -> Result<()> {
    let drone = Quadrotor::default();
    let model = drone.hover_model()?;
    let hidden = RewardWeights::diagonal(&[2.0, 1.0, 8.0, 3.0, 3.0, 1.0], &[10.0, 20.0, 0.5]);
    let flight = Manoeuvre::Demonstration.fly(&drone, &hidden.regulator(&model)?.gain)?;
    let settings =
        InferredRewardSettings { structure: Some(Structure::Diagonal), ..Default::default() };

    // Multiplying one axis's weights by any number changes nothing that an observer can see.
    let observed = Demonstration::from_simulation(&flight)?;
    println!("From behaviour alone");
    show(&InferredReward::fit(&model, &observed, &settings)?);

    // Reward values fix those scales.
    let rewards = hidden.rewards(&observed)?;
    println!("\nWith reward values");
    show(&InferredReward::fit(&model, &observed.with_rewards(rewards)?, &settings)?);
    Ok(())
}

fn show(reward: &InferredReward) {
    for estimate in &reward.estimates {
        let (entry, value) = (estimate.entry, estimate.value);
        match estimate.certainty {
            Certainty::Determined { uncertainty } => {
                println!("  {entry} = {value:7.4} ± {uncertainty:.0e}")
            }
            Certainty::UpToScale { input, .. } => {
                println!("  {entry} = {value:7.4} × the unknown R[{input}, {input}]")
            }
            Certainty::Undetermined => println!("  {entry} is undetermined"),
        }
    }
}
