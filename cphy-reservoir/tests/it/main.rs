//! The crate as its users call it.

mod flights;
mod forecaster;
mod networks;
mod reference;
mod saved;

use cphy_core::{Enu, Sample, Trajectory};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn figure_of_eight(t: f64) -> Enu {
    Enu::new(80.0 * (0.11 * t).sin(), 40.0 * (0.22 * t).sin(), 50.0)
}

/// `path` at `times_s`, with Gaussian noise of deviation `noise_m` on each coordinate.
fn simulate(
    times_s: impl IntoIterator<Item = f64>,
    noise_m: f64,
    path: impl Fn(f64) -> Enu,
) -> Trajectory {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let mut noise = || Enu::from_fn(|_, _| noise_m * random.sample::<f64, _>(StandardNormal));
    Trajectory::new(times_s.into_iter().map(|t| Sample::new(t, path(t) + noise())).collect())
        .unwrap()
}

fn clock(rate_hz: f64, duration_s: f64) -> impl Iterator<Item = f64> {
    (0..=(rate_hz * duration_s) as u32).map(move |step| f64::from(step) / rate_hz)
}
