//! Tracks three simulated drones with a cluttered radar and late Remote ID, as a service would.

use anyhow::Result;
use cphy_core::{Sample, Trajectory};
use cphy_track::{
    Pose, RadarNoise, Scenario, Sensor, SimulatedSensor, Target, Tracker, TrackerSettings,
};

fn drone(identity: Option<&str>, path: fn(f64) -> [f64; 3]) -> Result<Target> {
    let samples = (0..60).map(f64::from).map(|time_s| Sample::new(time_s, path(time_s)));
    Ok(Target { flight: Trajectory::new(samples.collect())?, identity: identity.map(Into::into) })
}

fn main() -> Result<()> {
    let radar = Sensor::radar("radar", 1.0, Pose::at([0.0, 0.0, 10.0]), RadarNoise::default());
    let remote_id = Sensor::position("remote-id", 1.0);
    let scenario = Scenario {
        targets: vec![
            drone(Some("survey-1"), |t| [100.0 + 8.0 * t, 300.0, 60.0])?,
            drone(Some("parcel-7"), |t| [340.0, 600.0 - 10.0 * t, 60.0])?,
            drone(None, |t| [200.0 + 50.0 * (0.2 * t).cos(), 50.0 * (0.2 * t).sin(), 90.0])?,
        ],
        sensors: vec![
            SimulatedSensor { clutter_per_scan: 5.0, ..radar.clone().into() },
            SimulatedSensor { max_delay_s: 3.1, ..remote_id.clone().into() },
        ],
    };
    let arrivals = scenario.reports(1)?;
    println!("A report: {}", serde_json::to_string(&arrivals[0].report)?);

    let mut tracker = Tracker::new(TrackerSettings::with_sensors([radar, remote_id]))?;
    for batch in arrivals.chunks(arrivals.len().div_ceil(3)) {
        for arrival in batch {
            if let Err(refusal) = tracker.push(&arrival.report) {
                println!("refused: {refusal}");
            }
        }
        for track in tracker.tracks() {
            let (name, estimate) = (track.identity.as_deref().unwrap_or("no name"), track.estimate);
            println!(
                "{:3.0} s: track {} ({name}) at {:.0?} m, {:.1} m/s",
                estimate.time_s,
                track.id,
                estimate.position.as_slice(),
                estimate.velocity.norm(),
            );
        }
        // A restart loses nothing.
        tracker = serde_json::from_str(&serde_json::to_string(&tracker)?)?;
    }
    println!("{:?}", tracker.counts());
    Ok(())
}
