//! How far one core goes: a monitor with its default stages follows simulated missions that report
//! at 1 Hz among as many zones, at 10 drones a square kilometre.

use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use cphy::conflict::LocalZone;
use cphy::intent::{Mission, SensorPreset};
use cphy::pipeline::{Monitor, MonitorSettings, Stages};
use cphy::{Enu, Measurement, Report, Trajectory};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A track costs most once its recent part is full, so only the seconds after that are timed.
const WARM_UP_S: u32 = 250;
const TIMED_S: u32 = 20;

#[derive(Parser)]
struct Arguments {
    /// The numbers of drones to try.
    #[arg(default_values_t = [1000, 10_000])]
    drones: Vec<usize>,
}

fn main() -> Result<()> {
    let missions = (0..).map(|seed| Mission::KNOWN[seed as usize % 4].fly(seed).trajectory);
    let missions =
        missions.filter(|flight| flight.duration_s() > f64::from(WARM_UP_S + TIMED_S + 5));
    let logs = missions.zip(0..200).map(|(flight, seed)| SensorPreset::Gps.observe(&flight, seed));
    let logs: Vec<Trajectory> = logs.collect::<Result<_, _>>()?;
    for drones in Arguments::parse().drones {
        let (seconds, tracks) = cost_of_a_second(&logs, drones)?;
        println!(
            "{drones} drones, {tracks} tracks: {:.1} ms a second, {:.1} times real time",
            1e3 * seconds,
            1.0 / seconds
        );
    }
    Ok(())
}

fn cost_of_a_second(logs: &[Trajectory], drones: usize) -> Result<(f64, usize)> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let side_m = 1e3 * (drones as f64 / 10.0).sqrt();
    let mut spot = || [(); 2].map(|()| random.random_range(0.0..side_m));
    let zones = (0..drones).map(|index| LocalZone::circle(&format!("zone {index}"), spot(), 50.0));
    let mut monitor = Monitor::new(
        zones.collect::<Result<_, _>>()?,
        Stages::default(),
        MonitorSettings::default(),
    )?;
    // Each drone is placed so that it is inside the area while it is timed.
    let fleet = logs.iter().cycle().take(drones).filter_map(|log| {
        let [east, north] = spot();
        Some((log, Enu::new(east, north, 0.0) - log.position_at(WARM_UP_S.into())?.xy().push(0.0)))
    });
    let fleet = Vec::from_iter(fleet);

    let (mut timed_s, mut tracks) = (0.0, 0);
    for second in 0..WARM_UP_S + TIMED_S {
        let reports = fleet.iter().enumerate().filter_map(|(index, (log, shift))| {
            let position = Measurement::position(log.position_at(second.into())? + shift);
            Some(
                Report::new(second.into(), "remote-id", position)
                    .with_identity(format!("drone {index}")),
            )
        });
        let (reports, start) = (Vec::from_iter(reports), Instant::now());
        for report in &reports {
            tracks =
                monitor.push(report)?.last().map_or(tracks, |situation| situation.tracks.len());
        }
        if second >= WARM_UP_S {
            timed_s += start.elapsed().as_secs_f64();
        }
    }
    Ok((timed_s / f64::from(TIMED_S), tracks))
}
