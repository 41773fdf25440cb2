//! How a flight reaches the user: through a sensor, at some rate.

use cphy_core::nalgebra::Rotation3;
use cphy_core::{Enu, Sample, Trajectory};
use cphy_track::RadarSimulation;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::random::Random;

/// A simulated way of seeing a flight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SensorPreset {
    /// The flight as it is.
    AsRecorded,
    /// A GPS log at 0.3 to 5 Hz, with up to 2 m of drift and 1 m of jitter.
    Gps,
    /// A track from the paper's radar and filter, at one of its positions and noise levels.
    PaperRadar,
    /// A distant radar's track, with errors of up to a tenth of the flight's size or 80 m, up to
    /// 300 m in height, and occasional jumps.
    CoarseRadar,
}

impl SensorPreset {
    /// What this sensor makes of `flight`. The seed picks its rate, noise and position.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the noise takes a position past the largest allowed.
    pub fn observe(self, flight: &Trajectory, seed: u64) -> Result<Trajectory, Error> {
        let random = &mut Random::new(seed, 0);
        match self {
            Self::AsRecorded => Ok(flight.clone()),
            Self::Gps => {
                let step_s = if random.chance(0.4) { 1.0 } else { random.scale(0.2, 3.0) };
                let (drift_m, jitter_m) = (random.scale(0.02, 2.0), random.scale(0.005, 1.0));
                let drift = Noise::new(drift_m, 1.5 * drift_m, 40.0, random);
                let jitter = Noise::new(jitter_m, 1.5 * jitter_m, 0.01, random);
                with_noise(&flight.resample(step_s)?, [drift, jitter], random)
            }
            Self::PaperRadar => {
                let radar = RadarSimulation {
                    flight_offset_m: random.pick(&RadarSimulation::PAPER_OFFSETS_M),
                    noise_factor: random.pick(&RadarSimulation::PAPER_NOISE_FACTORS),
                    ..RadarSimulation::default()
                };
                Ok(radar.track(&flight.resample(1.0)?, random.seed())?)
            }
            Self::CoarseRadar => {
                let start = flight.first().position;
                let distances =
                    flight.samples().iter().map(|sample| (sample.position - start).norm());
                let largest_m = (0.1 * distances.fold(0.0, f64::max)).clamp(3.0, 80.0);
                let error_m = largest_m * random.scale(0.08, 1.0);
                // Height comes from the elevation angle, which reflections off the ground spoil.
                let height_error_m = random.scale(error_m, 300.0);
                let drift = Noise::new(error_m, height_error_m, random.scale(2.0, 60.0), random);
                let (level, upright) = (random.scale(0.03, 0.5), random.scale(0.01, 0.2));
                let mut jitter = Noise::new(level * error_m, upright * height_error_m, 0.5, random);
                jitter.jumps_a_second = random.pick(&[0.0, 0.01, 0.05]);
                let step_s = random.pick(&[1.0, 1.0, 1.0, 2.0, 4.0]);
                with_noise(&flight.resample(step_s)?, [drift, jitter], random)
            }
        }
    }
}

/// An error that drifts, with a long axis in some horizontal direction.
struct Noise {
    sigma_m: Enu,
    axes: Rotation3<f64>,
    memory_s: f64,
    jumps_a_second: f64,
    state: Enu,
}

impl Noise {
    fn new(sigma_m: f64, height_sigma_m: f64, memory_s: f64, random: &mut Random) -> Self {
        Self {
            sigma_m: Enu::new(sigma_m, sigma_m * random.between(0.3, 1.0), height_sigma_m),
            axes: Rotation3::new(Enu::z() * random.angle()),
            memory_s,
            jumps_a_second: 0.0,
            state: Enu::from_fn(|_, _| random.normal()),
        }
    }

    fn after(&mut self, step_s: f64, random: &mut Random) -> Enu {
        let size = if random.chance((self.jumps_a_second * step_s).min(1.0)) { 6.0 } else { 1.0 };
        self.state = self.state.map(|old| random.drift(old, step_s / self.memory_s));
        self.axes * self.state.component_mul(&self.sigma_m) * size
    }
}

fn with_noise(
    flight: &Trajectory,
    mut noises: [Noise; 2],
    random: &mut Random,
) -> Result<Trajectory, Error> {
    let mut previous_s = flight.first().time_s;
    let noisy = flight.samples().iter().map(|sample| {
        let step_s = sample.time_s - std::mem::replace(&mut previous_s, sample.time_s);
        let error: Enu = noises.iter_mut().map(|noise| noise.after(step_s, random)).sum();
        Sample::new(sample.time_s, sample.position + error)
    });
    Ok(Trajectory::new(noisy.collect())?.with_max_gap(flight.max_gap_s())?)
}

/// `flight` turned by `angle` about the vertical through its start.
pub(crate) fn turned(flight: &Trajectory, angle: f64) -> Result<Trajectory, Error> {
    let (start, turn) = (flight.first().position, Rotation3::new(Enu::z() * angle));
    Ok(flight.map_positions(|position| start + turn * (position - start))?)
}
