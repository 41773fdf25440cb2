//! Simulated sensors that watch recorded flights.

mod paper;
mod scenario;

pub use paper::RadarSimulation;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::StandardNormal;
pub use scenario::{Arrival, Scenario, SimulatedSensor, Target};

use crate::{SensorModel, Vector};

/// A measurement of `state` by a sensor with independent errors, its variances times `factor`.
fn measure_noisily<const K: usize, const M: usize>(
    sensor: &impl SensorModel<K, M>,
    state: &Vector<K>,
    factor: f64,
    rng: &mut Xoshiro256PlusPlus,
) -> Vector<M> {
    let error = |variance: f64| (factor * variance).sqrt() * rng.sample::<f64, _>(StandardNormal);
    sensor.measure(state) + sensor.noise().diagonal().map(error)
}
