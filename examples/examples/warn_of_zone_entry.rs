//! Warn of zone entry from positions alone: a drone heads for a stadium, turns away, and then flies
//! into a prison's airspace. No network is needed.

use anyhow::Result;
use cphy_conflict::{LocalZone, WatchedTrack, ZoneAlerts, ZoneSettings, ZoneWatch};
use cphy_core::{History, Sample};

fn main() -> Result<()> {
    // Zones are in metres east and north. `Site::place` makes them from ED-318 or GeoJSON.
    let stadium = LocalZone::circle("stadium", [650.0, 0.0], 100.0)?;
    let walls = [[350.0, 450.0], [550.0, 450.0], [550.0, 550.0], [350.0, 550.0]];
    let prison = LocalZone::polygon("prison", &[walls])?.between_heights(0.0, 120.0)?;
    let watch = ZoneWatch::new([stadium, prison], ZoneSettings::default())?;

    // Each track has its own history and alerts. The watch is shared.
    let position = |time_s: f64| [10.0 * time_s.min(42.0), 10.0 * (time_s - 42.0).max(0.0), 60.0];
    let mut history = History::new(Sample::new(0.0, position(0.0)), 5.0)?;
    let mut alerts = ZoneAlerts::default();

    for time_s in (1..=100).map(f64::from) {
        history.push(Sample::new(time_s, position(time_s)))?;
        let before = alerts.level();
        let entries = watch.update(&WatchedTrack::from_history(&history), &mut alerts)?;
        if alerts.level() == before {
            continue;
        }
        println!("{time_s:3} s  {}", alerts.level());
        for entry in entries.iter().filter(|entry| entry.level == alerts.level()) {
            let when = entry.time_to_entry_s.map_or(String::new(), |s| format!(" in {s:.0} s"));
            println!(
                "       {}: {:.0}%{when}; {}",
                entry.id,
                100.0 * entry.probability,
                entry.reason
            );
        }
    }
    Ok(())
}
