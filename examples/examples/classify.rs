//! Watch the verdict on a simulated survey firm up as its lines appear.

use cphy_intent::{IntentModel, Mission, SensorPreset};

fn main() -> anyhow::Result<()> {
    let log = SensorPreset::Gps.observe(&Mission::Mapping.fly(6).trajectory, 0)?;
    let analysis = IntentModel::embedded().analyze(&log)?;
    for step in analysis.steps.iter().step_by(20).take(15) {
        let size_m = step.boxes[1].best.size();
        println!(
            "{:4} s  {:15} mapping {:3.0}%  the next 30 s fit in {:.0} x {:.0} x {:.0} m",
            step.time_s,
            step.intent.label,
            100.0 * step.intent.probability("mapping"),
            size_m.x,
            size_m.y,
            size_m.z,
        );
    }
    println!("verdict: {}", analysis.intent.label);
    Ok(())
}
