//! A monitor with its default stages, following simulated missions that report at 1 Hz.

use std::path::PathBuf;

use anyhow::Context;
use cphy::conflict::LocalZone;
use cphy::pipeline::{Monitor, Stages};
use cphy::{Enu, Measurement, Report, Trajectory};
use cphy_bench_harness::{Result, Timed, time};
use serde::Deserialize;

#[derive(Deserialize, PartialEq)]
pub struct Fleet {
    /// Where each drone is when the warm-up ends.
    drones: Vec<[f64; 2]>,
    zones: Vec<[f64; 2]>,
    warm_up_s: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Second,
    Save(PathBuf),
    Load(PathBuf),
}

pub struct Running {
    monitor: Monitor,
    logs: Vec<Trajectory>,
    shifts: Vec<Enu>,
    second: u32,
}

impl Running {
    pub fn new(fleet: &Fleet) -> Result<Self> {
        let zones = fleet
            .zones
            .iter()
            .enumerate()
            .map(|(id, &centre)| LocalZone::circle(&id.to_string(), centre, 50.0));
        let monitor =
            Monitor::new(zones.collect::<Result<_, _>>()?, Stages::default(), Default::default())?;
        let logs =
            Vec::from_iter(crate::intent::logs().filter(|log| log.duration_s() > 300.0).take(100));
        let shifts = fleet.drones.iter().zip(logs.iter().cycle()).map(|(&[east, north], log)| {
            Ok(Enu::new(east, north, 0.0) - position(log, fleet.warm_up_s)?.xy().push(0.0))
        });
        let mut running = Self { monitor, shifts: shifts.collect::<Result<_>>()?, logs, second: 0 };
        (0..fleet.warm_up_s).try_for_each(|_| running.next_second().map(drop))?;
        Ok(running)
    }

    /// How many tracks have an intent.
    fn next_second(&mut self) -> Result<usize> {
        let mut judged = 0;
        for (index, (shift, log)) in self.shifts.iter().zip(self.logs.iter().cycle()).enumerate() {
            let measurement = Measurement::position(position(log, self.second)? + shift);
            let report = Report::new(self.second.into(), "remote-id", measurement);
            for situation in self.monitor.push(&report.with_identity(index.to_string()))? {
                judged = situation.tracks.iter().filter(|track| track.intent.is_some()).count();
            }
        }
        self.second += 1;
        Ok(judged)
    }
}

impl Work {
    pub fn time(self, running: &mut Running) -> Result<Timed> {
        match self {
            Self::Second => time(|| running.next_second()).reply(|judged| judged),
            Self::Save(path) => time(|| running.monitor.save(&path)).reply(|saved| Ok(saved?)),
            Self::Load(path) => time(|| Monitor::load(&path, Vec::new(), Stages::default()))
                .reply(|monitor| Ok(monitor?.time_s())),
        }
    }
}

/// A drone flies its log to and fro, so that it lasts however many seconds are timed.
fn position(log: &Trajectory, second: u32) -> Result<Enu> {
    let end_s = log.duration_s();
    let time_s = end_s - (f64::from(second) % (2.0 * end_s) - end_s).abs();
    log.position_at(time_s).context("a simulated log has no gap")
}
