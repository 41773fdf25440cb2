use cphy_core::{BoundingBox, Enu, Measurement, Report, Sample, Trajectory, wrap_angle};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Poisson;
use serde::{Deserialize, Serialize};

use super::measure_noisily;
use crate::error::{check_count, check_within};
use crate::linalg::stack;
use crate::tracker::device::{Device, Model};
use crate::{Error, Scorer, Sensor, Tracker, TrackerSettings, TrackingScores, Vector};

/// A flight to replay.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// Its true path, on the scenario's clock. Nothing sees it in a gap.
    pub flight: Trajectory,
    /// The name that it broadcasts. Without one, sensors of position do not hear it.
    pub identity: Option<String>,
}

impl Target {
    /// The middle `duration_s` of a flight, moved in time and space so that it passes through
    /// `meeting` halfway. Flights recorded apart can thus be made to cross.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the duration is negative or a moved sample is out of range.
    pub fn passing(flight: &Trajectory, meeting: Sample, duration_s: f64) -> Result<Self, Error> {
        let middle = flight.samples()[flight.samples().len() / 2];
        let moved = flight.samples().iter().filter_map(|sample| {
            let offset_s = sample.time_s - middle.time_s;
            let position = meeting.position + (sample.position - middle.position);
            (offset_s.abs() <= duration_s / 2.0)
                .then(|| Sample::new(meeting.time_s + offset_s, position))
        });
        let flight = flight.with_samples(moved.collect())?;
        Ok(Self { flight, identity: None })
    }
}

/// A sensor, with the faults that are simulated beside its noise and its missed detections.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SimulatedSensor {
    /// The sensor. It scans once a period.
    pub sensor: Sensor,
    /// The mean of the Poisson number of false reports in a scan. They spread evenly over the
    /// scenario's [`airspace`](Scenario::airspace).
    pub clutter_per_scan: f64,
    /// Each report arrives late by a uniform time up to this.
    pub max_delay_s: f64,
    /// How long after the scenario's start its first scan comes.
    pub phase_s: f64,
}

impl From<Sensor> for SimulatedSensor {
    /// The sensor without clutter or delay.
    fn from(sensor: Sensor) -> Self {
        Self { sensor, clutter_per_scan: 0.0, max_delay_s: 0.0, phase_s: 0.0 }
    }
}

/// A simulated report on its way to the tracker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    /// When it arrives.
    pub time_s: f64,
    /// The report.
    pub report: Report,
    /// The index of the target that caused it, or `None` for clutter.
    pub target: Option<usize>,
}

/// Flights, recorded or made up, and the simulated sensors that watch them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    /// The flights.
    pub targets: Vec<Target>,
    /// The sensors.
    pub sensors: Vec<SimulatedSensor>,
}

impl Scenario {
    /// The most scans and reports that a scenario may be expected to make.
    pub const MAX_REPORTS: usize = 50_000_000;
    const MARGIN_M: f64 = 50.0;

    /// The box around all flights, 50 m larger on every side. `None` without targets.
    pub fn airspace(&self) -> Option<BoundingBox> {
        let samples = self.targets.iter().flat_map(|target| target.flight.samples());
        let margin = Enu::repeat(Self::MARGIN_M);
        BoundingBox::around(samples.flat_map(|at| [at.position - margin, at.position + margin]))
    }

    /// The index and true position of each target that is flying at `time_s`.
    pub fn truth_at(&self, time_s: f64) -> Vec<(usize, Enu)> {
        let positions = self.targets.iter().map(|target| target.flight.position_at(time_s));
        positions.enumerate().filter_map(|(index, position)| Some((index, position?))).collect()
    }

    /// The default settings of a tracker for these sensors.
    pub fn tracker_settings(&self) -> TrackerSettings {
        TrackerSettings::with_sensors(self.sensors.iter().map(|simulated| simulated.sensor.clone()))
    }

    /// Every report, in order of arrival.
    ///
    /// # Errors
    /// [`Error::Invalid`] without targets or for a sensor's value out of range, and
    /// [`Error::TooMany`] past [`MAX_REPORTS`](Self::MAX_REPORTS).
    pub fn reports(&self, seed: u64) -> Result<Vec<Arrival>, Error> {
        let airspace = self.airspace().ok_or(cphy_core::Error::Empty { what: "targets" })?;
        let devices = self.devices()?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut arrivals = Vec::new();
        for (simulated, device) in self.sensors.iter().zip(&devices) {
            let SimulatedSensor { sensor, clutter_per_scan, max_delay_s, phase_s } = simulated;
            let clutter = Poisson::new(*clutter_per_scan).ok();
            let listens = matches!(device.model, Model::Position(_));
            for time_s in self.times_s(*phase_s, device.period_s) {
                let mut seen = Vec::new();
                for (index, position) in self.truth_at(time_s) {
                    let Target { flight, identity } = &self.targets[index];
                    if (identity.is_some() || !listens)
                        && rng.random_bool(sensor.detection_probability)
                    {
                        let state = stack(&position, &velocity_at(flight, time_s));
                        seen.push((state, Some(index), identity.clone().filter(|_| listens)));
                    }
                }
                for _ in 0..clutter.map_or(0.0, |clutter| rng.sample(clutter)) as usize {
                    let place = airspace.size().map(|size| size * rng.random::<f64>());
                    let velocity = Enu::from_fn(|_, _| rng.random_range(-30.0..30.0));
                    seen.push((stack(&(airspace.min() + place), &velocity), None, None));
                }
                for (state, target, identity) in seen {
                    let measurement = measure(&device.model, &state, &mut rng);
                    let report =
                        Report { time_s, sensor: sensor.name.clone(), measurement, identity };
                    let time_s = time_s + max_delay_s * rng.random::<f64>();
                    arrivals.push(Arrival { time_s, report, target });
                }
            }
        }
        arrivals.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
        Ok(arrivals)
    }

    /// Runs a tracker on the [`reports`](Self::reports) and scores what it shows each second,
    /// given only what has arrived by then. `cutoff_m` is that of [`Scorer::new`].
    ///
    /// # Errors
    /// Those of [`reports`](Self::reports), [`Tracker::new`] and [`Scorer::add`], and any refusal
    /// of a report other than [`Error::Late`].
    pub fn evaluate(
        &self,
        settings: TrackerSettings,
        cutoff_m: f64,
        seed: u64,
    ) -> Result<TrackingScores, Error> {
        let (mut tracker, mut scorer) = (Tracker::new(settings)?, Scorer::new(cutoff_m));
        let mut arrivals = self.reports(seed)?.into_iter().peekable();
        let punctual = self.sensors.iter().all(|sensor| sensor.max_delay_s == 0.0);
        for time_s in self.times_s(0.0, 1.0) {
            while let Some(arrival) = arrivals.next_if(|arrival| arrival.time_s <= time_s) {
                match tracker.push(&arrival.report) {
                    Ok(()) | Err(Error::Late { .. }) => {}
                    Err(error) => return Err(error),
                }
            }
            if punctual { tracker.settle(time_s) } else { tracker.advance_to(time_s) }?;
            scorer.add(&self.truth_at(time_s), &tracker.tracks())?;
        }
        Ok(scorer.scores())
    }

    /// The times of the first and the last sample of any flight.
    fn span_s(&self) -> (f64, f64) {
        self.targets.iter().fold((f64::MAX, f64::MIN), |(start_s, end_s), Target { flight, .. }| {
            (start_s.min(flight.first().time_s), end_s.max(flight.last().time_s))
        })
    }

    fn times_s(&self, phase_s: f64, period_s: f64) -> impl Iterator<Item = f64> {
        let (start_s, end_s) = self.span_s();
        let times_s = (0_u64..).map(move |scan| start_s + phase_s + scan as f64 * period_s);
        times_s.take_while(move |&time_s| time_s <= end_s)
    }

    /// Checks the sensors and the size of the job.
    fn devices(&self) -> Result<Vec<Device>, Error> {
        let (start_s, end_s) = self.span_s();
        let mut expected = 0.0;
        let checked = self.sensors.iter().map(|simulated| {
            let device = Device::new(&simulated.sensor)?;
            let SimulatedSensor { clutter_per_scan, max_delay_s, phase_s, .. } = *simulated;
            check_within("clutter_per_scan", clutter_per_scan, 0.0..=1e6, "from 0 to 1,000,000")?;
            check_within("max_delay_s", max_delay_s, 0.0..=1e6, "from 0 to 1,000,000")?;
            check_within("phase_s", phase_s, 0.0..=1e6, "from 0 to 1,000,000")?;
            let scans = (end_s - start_s) / device.period_s + 1.0;
            expected += scans * (self.targets.len() as f64 + clutter_per_scan);
            check_count("simulated reports", expected as usize, Self::MAX_REPORTS)?;
            Ok(device)
        });
        checked.collect()
    }
}

/// The mean velocity over the second around `time_s`, or as much of it as is known.
fn velocity_at(flight: &Trajectory, time_s: f64) -> Enu {
    let known = |at_s: f64| Some((at_s, flight.position_at(at_s)?));
    match [time_s - 0.5, time_s + 0.5].map(|at_s| known(at_s).or_else(|| known(time_s))) {
        [Some((from_s, from)), Some((to_s, to))] if to_s > from_s => (to - from) / (to_s - from_s),
        _ => Enu::zeros(),
    }
}

fn measure(model: &Model, state: &Vector<6>, rng: &mut Xoshiro256PlusPlus) -> Measurement {
    let position = &state.xyz();
    match model {
        Model::Position(sensor) => {
            Measurement::position(measure_noisily(sensor, position, 1.0, rng))
        }
        Model::Radar(radar, rate) => {
            let [[elevation, bearing, range_m]] = measure_noisily(radar, position, 1.0, rng).data.0;
            Measurement::Radar {
                range_m: range_m.max(0.0),
                bearing_rad: wrap_angle(bearing),
                elevation_rad: wrap_angle(elevation),
                range_rate_m_s: rate.map(|rate| measure_noisily(&rate, state, 1.0, rng)[0]),
            }
        }
        Model::Camera(camera) => {
            let angles = measure_noisily(camera, position, 1.0, rng).map(wrap_angle);
            Measurement::Direction { bearing_rad: angles[1], elevation_rad: Some(angles[0]) }
        }
        Model::DirectionFinder(finder) => {
            let bearing_rad = wrap_angle(measure_noisily(finder, position, 1.0, rng)[0]);
            Measurement::Direction { bearing_rad, elevation_rad: None }
        }
    }
}
