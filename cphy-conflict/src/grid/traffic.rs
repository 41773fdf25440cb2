use std::iter::successors;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::{GridCell, GridSettings, Snapshot};
use crate::Error;

/// The most drone-steps in a batch, which keeps it under a gigabyte.
const MOST_STEPS: f64 = 2e7;

/// Which routes drones fly.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Traffic {
    /// Turning routes only.
    Random,
    /// Any through route or bus route, all equally likely.
    Structured,
}

/// One drone of a traffic sample.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct GridFlight {
    /// The step at which it appears.
    pub birth: usize,
    /// Its cell at each step from then on, until it leaves the grid or the sample ends.
    pub cells: Vec<GridCell>,
}

/// Simulated traffic samples of one kind.
#[derive(Debug, Clone)]
pub struct TrafficBatch {
    samples: Vec<Vec<GridFlight>>,
    /// The step at which a drone of each sample is first in the zone.
    conflicts: Vec<Option<usize>>,
}

impl TrafficBatch {
    /// Simulates `samples` samples of `drones` drones each. The paper has 5,000 of 4, 8, 16 or 24.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a setting out of range, no drone, or over 20 million drone-steps.
    pub fn simulate(
        grid: &GridSettings,
        traffic: Traffic,
        drones: usize,
        samples: usize,
        seed: u64,
    ) -> Result<Self, Error> {
        grid.check()?;
        let size = samples as f64 * drones as f64 * grid.steps as f64;
        let fits = (1.0..=MOST_STEPS).contains(&size);
        cphy_core::Error::check("samples × drones × steps", size, fits, "from 1 to 20 million")?;
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut sample = || (0..drones).map(|_| fly(grid, traffic, &mut random)).collect();
        let samples: Vec<Vec<GridFlight>> = (0..samples).map(|_| sample()).collect();
        let entry = |flight: &GridFlight| {
            let inside = flight.cells.iter().position(|&at| grid.offset_from_zone(at) == [0, 0]);
            Some(flight.birth + inside?)
        };
        let conflicts = samples.iter().map(|flights| flights.iter().filter_map(entry).min());
        Ok(Self { conflicts: conflicts.collect(), samples })
    }

    /// The drones of each sample.
    pub fn samples(&self) -> &[Vec<GridFlight>] {
        &self.samples
    }

    /// The share of samples in which a drone enters the zone.
    pub fn conflict_rate(&self) -> f64 {
        self.conflicts.iter().flatten().count() as f64 / self.conflicts.len() as f64
    }

    /// One snapshot of each sample. That of a conflict is taken `look_ahead` steps before it. Each
    /// of the others is *yoked* to a conflict, and taken at the same step, so time tells nothing.
    /// A conflict too early for a snapshot is left out.
    ///
    /// # Errors
    /// [`Error::Invalid`] if that leaves no conflict.
    pub fn snapshots(&self, look_ahead: usize) -> Result<Vec<Snapshot>, Error> {
        let before = |conflict: &usize| conflict.checked_sub(look_ahead).filter(|&step| step > 0);
        let mut yokes = self.conflicts.iter().flatten().filter_map(before).cycle();
        let snapshots =
            self.samples.iter().zip(&self.conflicts).filter_map(|(flights, conflict)| {
                let step = conflict.as_ref().map_or_else(|| yokes.next(), before)?;
                let occupied = |back: usize| {
                    let cell = |flight: &GridFlight| {
                        flight.cells.get(step.checked_sub(back + flight.birth)?).copied()
                    };
                    let mut cells: Vec<GridCell> = flights.iter().filter_map(cell).collect();
                    cells.sort_unstable();
                    cells.dedup();
                    cells
                };
                Some(Snapshot {
                    step,
                    occupied: std::array::from_fn(occupied),
                    is_conflict: conflict.is_some(),
                })
            });
        let snapshots: Vec<_> = snapshots.collect();
        snapshots.first().ok_or(cphy_core::Error::Empty { what: "conflicts to look ahead to" })?;
        Ok(snapshots)
    }
}

fn fly(grid: &GridSettings, traffic: Traffic, random: &mut Xoshiro256PlusPlus) -> GridFlight {
    let birth = random.random_range(grid.births.clone());
    let steps = grid.steps + 1 - birth;
    let through_routes = 4 * grid.side as usize;
    let (bus_routes, turn_probability) = match traffic {
        Traffic::Random => (0, grid.turn_probability),
        Traffic::Structured => (2 * grid.bus_routes.len(), 0.0),
    };
    let route = random.random_range(0..through_routes + bus_routes);
    let cells = match route.checked_sub(through_routes) {
        Some(bus) => ride(&grid.bus_routes[bus / 2], bus % 2 == 1, steps, random),
        None => cross(grid, route, turn_probability, random).take(steps).collect(),
    };
    GridFlight { birth, cells }
}

/// The way from one of the edge's cells until the drone leaves the grid.
fn cross(
    grid: &GridSettings,
    entrance: usize,
    turn_probability: f64,
    random: &mut Xoshiro256PlusPlus,
) -> impl Iterator<Item = GridCell> {
    let (along, last) = ((entrance / 4) as i32, grid.side - 1);
    let (start, mut heading) = [
        ([0, along], [1, 0]),
        ([last, along], [-1, 0]),
        ([along, 0], [0, 1]),
        ([along, last], [0, -1]),
    ][entrance % 4];
    let mut steps_left = random.random_range(grid.turn_intervals.clone());
    successors(Some(start), move |&[x, y]: &GridCell| {
        if steps_left == 0 {
            steps_left = random.random_range(grid.turn_intervals.clone());
            if random.random_bool(turn_probability) {
                let side = if random.random() { 1 } else { -1 };
                heading = [-side * heading[1], side * heading[0]];
            }
        }
        steps_left -= 1;
        Some([x + heading[0], y + heading[1]]).filter(|&next| grid.holds(next))
    })
}

fn ride(
    corners: &[GridCell],
    is_reversed: bool,
    steps: usize,
    random: &mut Xoshiro256PlusPlus,
) -> Vec<GridCell> {
    let mut cells = vec![corners[0]];
    for leg in corners.windows(2) {
        let change = [0, 1].map(|axis| leg[1][axis] - leg[0][axis]);
        let after = |step: i32| [0, 1].map(|axis| leg[0][axis] + step * change[axis].signum());
        cells.extend((1..=(change[0] + change[1]).abs()).map(after));
    }
    if is_reversed {
        cells.reverse();
    }
    if cells.first() == cells.last() {
        let first = random.random_range(1..cells.len());
        return cells[1..].iter().cycle().skip(first).take(steps).copied().collect();
    }
    cells.truncate(steps);
    cells
}
