//! The worker for `peers.py`: filters, the tracker, and the scenes that both sides track.

mod filters;

use std::path::PathBuf;

use cphy_bench_harness::{Result, Timed, serve, time};
use cphy_core::{Enu, Report, Sample, Trajectory};
use cphy_track::{
    ConstantVelocity, Filter, Gaussian, Imm, ImmSettings, Kalman, Pose, PositionSensor, Radar,
    RadarNoise, Scenario, Sensor, SetDistance, SimulatedSensor, Target, Track, Tracker,
    TrackerSettings, Vector,
};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Bank {
        library: filters::Library,
        tracks: usize,
        measurements: Vec<[f64; 3]>,
    },
    /// The paper's EKF, on a scan a second from a radar at the origin.
    Ekf {
        mean: [f64; 6],
        deviations: [f64; 6],
        measurements: Vec<Vector<3>>,
    },
    Smooth {
        library: filters::Library,
        measurements: Vec<[f64; 3]>,
    },
    /// The answer is the last mean and covariance.
    Imm {
        settings: ImmSettings,
        measurements: Vec<Vector<3>>,
    },
    Gospa {
        truth: Vec<Enu>,
        estimates: Vec<Enu>,
        cutoff_m: f64,
    },
    /// Saves as JSON the tracker that has followed a scene, and restores it. The answer is the
    /// number of bytes and of tracks.
    SaveAndRestore {
        scene: Scene,
    },
    /// Simulates a scene, which is not timed.
    Simulate {
        scene: Scene,
    },
    /// Tracks a scene. The answer is the tracks' positions after each scan.
    Track {
        scene: Scene,
        settings: TrackerSettings,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scene {
    /// Recorded flights that pass through one point, 2 s apart, seen by the paper's radar.
    Crossing { files: Vec<PathBuf>, clutter_per_scan: f64, seed: u64 },
    /// Straight flights from a grid, whose positions are reported without names.
    Swarm { targets: u32, seconds: u32, spacing_m: f64, speed_m_s: f64 },
}

/// The reports and the truth at one time.
#[derive(Serialize)]
struct Scan {
    time_s: f64,
    reports: Vec<Report>,
    truth: Vec<Enu>,
}

impl Scene {
    fn scenario(&self) -> Result<(Scenario, u64)> {
        Ok(match *self {
            Self::Crossing { ref files, clutter_per_scan, seed } => {
                let targets = (0..).zip(files).map(|(index, file)| {
                    let meeting = Sample::new(60.0 + 2.0 * f64::from(index), [400.0, 300.0, 100.0]);
                    let log = cphy_io::read_flights(file)?;
                    Ok(Target::passing(&log.flights[0].trajectory, meeting, 120.0)?)
                });
                let radar = Sensor::radar("radar", 1.0, Pose::default(), RadarNoise::default());
                let sensors = vec![SimulatedSensor { clutter_per_scan, ..radar.into() }];
                (Scenario { targets: targets.collect::<Result<_>>()?, sensors }, seed)
            }
            Self::Swarm { targets, seconds, spacing_m, speed_m_s } => {
                let side = (targets - 1).isqrt() + 1;
                let targets = (0..targets).map(|index| {
                    let start =
                        Enu::new((index % side).into(), (index / side).into(), 0.4) * spacing_m;
                    let (north, east) = (2.4 * f64::from(index)).sin_cos();
                    let at = |time_s| {
                        Sample::new(time_s, start + Enu::new(east, north, 0.0) * speed_m_s * time_s)
                    };
                    let flight = Trajectory::new((0..seconds).map(f64::from).map(at).collect())?;
                    Ok(Target { flight, identity: Some(index.to_string()) })
                });
                let sensors = vec![Sensor::position("position", 1.0).into()];
                (Scenario { targets: targets.collect::<Result<_>>()?, sensors }, 1)
            }
        })
    }

    fn simulate(&self) -> Result<(Vec<Sensor>, Vec<Scan>)> {
        let (scenario, seed) = self.scenario()?;
        let arrivals = scenario.reports(seed)?;
        let scans = arrivals.chunk_by(|a, b| a.time_s == b.time_s).map(|scan| Scan {
            time_s: scan[0].time_s,
            reports: scan
                .iter()
                .map(|arrival| Report { identity: None, ..arrival.report.clone() })
                .collect(),
            truth: scenario.truth_at(scan[0].time_s).into_iter().map(|(_, place)| place).collect(),
        });
        Ok((scenario.tracker_settings().sensors, scans.collect()))
    }
}

fn track(scans: &[Scan], tracker: &mut Tracker) -> Result<Vec<Vec<Enu>>> {
    let positions = scans.iter().map(|scan| {
        scan.reports.iter().try_for_each(|report| tracker.push(report))?;
        tracker.settle(scan.time_s)?;
        Ok(tracker.tracks().iter().map(|track: &Track| track.estimate.position).collect())
    });
    positions.collect()
}

fn answer(request: Request) -> Result<Timed> {
    match request {
        Request::Bank { library, tracks, measurements } => {
            filters::time_bank(library, tracks, &measurements)
        }
        Request::Ekf { mean, deviations, measurements } => {
            let radar = Radar::new(Pose::default(), RadarNoise::default())?;
            let motion = ConstantVelocity::new([0.1, 0.1, 0.02])?;
            let filter = || {
                let mut state = Gaussian::from_deviations(mean, deviations)?;
                for measurement in &measurements {
                    Kalman.predict(&mut state, &motion, 1.0)?;
                    Kalman.update(&mut state, &radar, measurement)?;
                }
                Ok(state.mean)
            };
            time(filter).reply(|mean| mean)
        }
        Request::Smooth { library, measurements } => filters::time_smoother(library, &measurements),
        Request::Imm { settings, measurements } => {
            let (imm, sensor) = (Imm::new(&settings)?, PositionSensor::new([3.0, 3.0, 5.0])?);
            let filter = || {
                let mut state = imm.start(&Gaussian::from_deviations([0.0; 6], [500.0; 6])?);
                for measurement in &measurements {
                    imm.predict(&mut state, 1.0)?;
                    state.update(&sensor, measurement)?;
                }
                let estimate = state.estimate();
                Ok((estimate.mean, estimate.covariance.data.0))
            };
            time(filter).reply(|estimate| estimate)
        }
        Request::Gospa { truth, estimates, cutoff_m } => {
            time(|| SetDistance::between(&truth, &estimates, cutoff_m, 2.0))
                .reply(|distance| Ok(distance?.gospa))
        }
        Request::SaveAndRestore { scene } => {
            let (sensors, scans) = scene.simulate()?;
            let mut tracker = Tracker::new(TrackerSettings::with_sensors(sensors))?;
            track(&scans, &mut tracker)?;
            let round_trip = || -> Result<(usize, Tracker)> {
                let json = serde_json::to_vec(&tracker)?;
                Ok((json.len(), serde_json::from_slice(&json)?))
            };
            time(round_trip).reply(|done| done.map(|(bytes, mut own)| (bytes, own.tracks().len())))
        }
        Request::Simulate { scene } => time(|| ()).reply(|()| Ok(scene.simulate()?.1)),
        Request::Track { scene, settings } => {
            let (sensors, scans) = scene.simulate()?;
            let settings = TrackerSettings { sensors, ..settings };
            time(|| track(&scans, &mut Tracker::new(settings.clone())?))
                .reply(|positions| positions)
        }
    }
}

fn main() -> Result<()> {
    serve(answer)
}
