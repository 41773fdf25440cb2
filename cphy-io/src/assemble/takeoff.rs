//! Whether and where a vehicle left the ground. Its `airborne` states are on the log's clock, on
//! which the trajectory starts at `start_s`.

use cphy_core::{BoundingBox, Sample, Trajectory};

use crate::Vehicle;
use crate::recording::elapsed_s;

/// The least change of height that counts as flying.
pub(crate) const CLIMB_M: f64 = 1.0;

/// The height at which the vehicle last said that it stood, before it first left the ground.
pub(super) fn ground_up_m(
    trajectory: &Trajectory,
    airborne: &[(f64, bool)],
    start_s: f64,
) -> Option<f64> {
    let takeoff = airborne.iter().position(|state| state.1).unwrap_or(airborne.len());
    let standing = airborne.get(takeoff.checked_sub(1)?)?;
    let time_s = standing.0 - start_s;
    let before_takeoff = airborne.get(takeoff).is_none_or(|state| state.0 >= start_s - 1.0);
    let samples = trajectory.samples();
    let index = samples.partition_point(|sample| sample.time_s <= time_s).saturating_sub(1);
    before_takeoff.then(|| samples[index].position.z)
}

/// Whether the vehicle moved during a spell in which it said that it was in the air. Neither sign
/// is enough alone: a receiver wanders on the ground, and a land detector is fooled on a bench.
pub(super) fn flew(
    trajectory: &Trajectory,
    airborne: &[(f64, bool)],
    start_s: f64,
    ground_up_m: Option<f64>,
    vehicle: Option<Vehicle>,
) -> bool {
    const TRAVEL_M: f64 = 3.0;
    // An aeroplane cannot hop, and its autopilot takes being carried for flying.
    let is_aeroplane = vehicle == Some(Vehicle::FixedWing) && !airborne.is_empty();
    let (climb_m, travel_m) =
        if is_aeroplane { (10.0 * CLIMB_M, 10.0 * TRAVEL_M) } else { (CLIMB_M, TRAVEL_M) };
    let samples = trajectory.samples();
    let moved = |spell: &[Sample]| {
        let Some(first) = spell.first() else { return false };
        let mut bounds = BoundingBox::between(first.position, first.position);
        spell.iter().any(|sample| {
            bounds = bounds.including(sample.position);
            let hovers =
                ground_up_m.is_some_and(|ground_m| sample.position.z > ground_m + travel_m);
            hovers || bounds.size().z > climb_m || bounds.size().xy().norm() > travel_m
        })
    };
    if airborne.is_empty() {
        return moved(samples);
    }
    let index = |state: &(f64, bool)| {
        samples.partition_point(|sample| sample.time_s < elapsed_s(start_s, state.0))
    };
    let mut spells = airborne.chunk_by(|a, b| a.1 == b.1).map(|run| run[0]).peekable();
    let mut from = 0;
    while let Some(state) = spells.next() {
        let to = spells.peek().map_or(samples.len(), index).max(from);
        if state.1 && moved(&samples[from..to]) {
            return true;
        }
        from = to;
    }
    false
}
