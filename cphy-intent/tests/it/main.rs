//! The crate as a user meets it.

mod embedded;
mod explanation;
mod missions;
mod reference;
mod training;
mod vehicle;

use cphy_core::{Enu, Sample, Trajectory};

/// A flight through `corners` at a steady speed and 40 m up, logged every `step_s`.
fn through(corners: &[[f64; 2]], speed_m_s: f64, step_s: f64) -> Trajectory {
    let mut samples = vec![Sample::new(0.0, [corners[0][0], corners[0][1], 40.0])];
    for &[east, north] in &corners[1..] {
        let (last, next) = (samples[samples.len() - 1], Enu::new(east, north, 40.0));
        samples.push(Sample::new(last.time_s + (next - last.position).norm() / speed_m_s, next));
    }
    Trajectory::new(samples).unwrap().with_max_gap(3600.0).unwrap().resample(step_s).unwrap()
}
