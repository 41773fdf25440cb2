//! Give the monitor a rule of your own in place of the intent network.

use cphy::pipeline::{Demo, Stages};
use cphy::{History, Intent, IntentClassifier, StageError};

/// Tells drones that are getting somewhere from those that stay in one area.
struct Loitering;

impl IntentClassifier for Loitering {
    fn classify(&self, tracks: &[&History]) -> Result<Vec<Option<Intent>>, StageError> {
        let judge = |track: &&History| {
            let minutes = track.recent().last_chunk::<180>()?;
            let flown_m: f64 =
                minutes.windows(11).step_by(10).map(|leg| (leg[10] - leg[0]).norm()).sum();
            let direct = ((minutes[179] - minutes[0]).norm() / flown_m.max(1.0)).min(1.0);
            Some(Intent::new(
                vec![("loitering".into(), 1.0 - direct), ("passing".into(), direct)],
                0.0,
            ))
        };
        Ok(tracks.iter().map(judge).collect())
    }
}

fn main() -> anyhow::Result<()> {
    let situations = Demo::new()?.run(Stages::default().with_classifier(Loitering))?;
    for track in situations.last().iter().flat_map(|situation| &situation.tracks) {
        let label = track.intent.as_ref().map_or("too young", |intent| &intent.label);
        println!(
            "track {} ({}): {label}",
            track.id,
            track.identity.as_deref().unwrap_or("no identity")
        );
    }
    Ok(())
}
