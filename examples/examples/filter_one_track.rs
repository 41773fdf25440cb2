//! Follows one simulated drone with a Kalman filter, a sensor of our own and the smoother.

use anyhow::Result;
use cphy_core::Enu;
use cphy_track::{
    ConstantVelocity, Filter, Gaussian, Kalman, Matrix, SensorModel, Unscented, Vector, smooth,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Normal;

const BEACONS: [[f64; 3]; 4] =
    [[-150.0, -150.0, 0.0], [150.0, -150.0, 90.0], [150.0, 150.0, 0.0], [-150.0, 150.0, 90.0]];
const RANGE_ERROR_M: f64 = 3.0;

/// Measures the distances to four beacons from the three states of position.
struct Ranging;

impl SensorModel<3, 4> for Ranging {
    fn measure(&self, position: &Vector<3>) -> Vector<4> {
        BEACONS.map(|beacon| (position - Enu::from(beacon)).norm()).into()
    }

    fn noise(&self) -> Matrix<4> {
        Matrix::from_diagonal_element(RANGE_ERROR_M.powi(2))
    }
}

fn truth(time_s: f64) -> Enu {
    Enu::new(100.0 * (0.06 * time_s).cos(), 100.0 * (0.06 * time_s).sin(), 40.0)
}

/// Filters the same noisy ranges with any filter, at uneven times.
fn follow(filter: &impl Filter, motion: &ConstantVelocity) -> Result<(Vec<f64>, Vec<Gaussian<6>>)> {
    let (mut rng, error) = (Xoshiro256PlusPlus::seed_from_u64(1), Normal::new(0.0, RANGE_ERROR_M)?);
    let mut state = Gaussian::from_deviations([90.0, 0.0, 50.0, 0.0, 0.0, 0.0], [15.0; 6])?;
    let (mut times_s, mut states) = (Vec::new(), Vec::new());
    for _ in 0..200 {
        let step_s = rng.random_range(0.2..1.0);
        let time_s = times_s.last().unwrap_or(&0.0) + step_s;
        let ranges = Ranging.measure(&truth(time_s)).map(|range| range + rng.sample(error));
        filter.predict(&mut state, motion, step_s)?;
        filter.update(&mut state, &Ranging, &ranges)?;
        times_s.push(time_s);
        states.push(state);
    }
    Ok((times_s, states))
}

fn main() -> Result<()> {
    let motion = ConstantVelocity::new([0.3, 0.3, 0.01])?;
    let (times_s, extended) = follow(&Kalman, &motion)?;
    let (_, unscented) = follow(&Unscented::default(), &motion)?;
    let smoothed = smooth(&motion, &times_s, &extended)?;

    for (name, states) in [("extended", extended), ("unscented", unscented), ("smoothed", smoothed)]
    {
        let errors = states.iter().zip(&times_s).map(|(state, &at)| state.mean.xyz() - truth(at));
        let mean_square =
            errors.map(|error| error.norm_squared()).sum::<f64>() / states.len() as f64;
        println!("{name:>9}: position RMSE {:.2} m", mean_square.sqrt());
    }
    Ok(())
}
