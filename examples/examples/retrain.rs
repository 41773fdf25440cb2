//! Teach a model classes of your own. Simulated flights stand in for your logs.

use std::ops::ControlFlow;

use cphy_intent::{
    IntentEvaluation, IntentEvaluationSettings, IntentModel, IntentScores, IntentSettings,
    LabelledFlight, Mission,
};

fn flights(seeds: std::ops::Range<u64>) -> Vec<LabelledFlight> {
    let classes = [("crop survey", Mission::Mapping), ("ferry", Mission::PointToPoint)];
    let flight = |seed: u64| {
        let (class, mission) = classes[seed as usize % 2];
        let name = format!("flight {seed}");
        // Flights of one group never fall on both sides of the training's own split.
        let (group, source) = (name.clone(), "simulated".to_owned());
        LabelledFlight {
            name,
            trajectory: mission.fly(seed).trajectory,
            class: class.into(),
            group,
            source,
        }
    };
    seeds.map(flight).collect()
}

fn main() -> anyhow::Result<()> {
    let mut settings = IntentSettings::default();
    settings.data.views_per_class = 200;
    let model = IntentModel::fit(&flights(0..120), &settings, &mut |progress| {
        println!("epoch {}: validation loss {:.3}", progress.epoch, progress.validation_loss);
        ControlFlow::Continue(())
    })?;
    std::fs::create_dir_all("target")?;
    model.save("target/retrained.safetensors")?;

    let unseen = flights(120..160);
    let evaluation =
        IntentEvaluation::run(&model, Some(&model), &unseen, &IntentEvaluationSettings::default())?;
    println!(
        "{}\n{}",
        IntentScores::table_header(),
        evaluation.scores(64.0)?.table_row("unseen flights")
    );
    Ok(())
}
