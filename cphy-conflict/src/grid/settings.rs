use std::ops::RangeInclusive;

use cphy_core::Error;
use serde::{Deserialize, Serialize};

/// A column and a row, counted from the south-west corner.
pub type GridCell = [i32; 2];

/// The airspace and its routes. The defaults are the paper's, except for the zone and the bus
/// routes, which it only draws.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GridSettings {
    /// Cells along each side, from 2 to 256. Default 20.
    pub side: i32,
    /// The south-west and north-east cells of the prohibited zone. Default: the central four.
    pub zone: [GridCell; 2],
    /// Steps in a sample, counted from 1; at most 1,000. Default 40.
    pub steps: usize,
    /// The steps at which a drone may appear. Default 1 to 15.
    pub births: RangeInclusive<usize>,
    /// The steps between a turning route's chances to turn. Default 3 to 6.
    pub turn_intervals: RangeInclusive<usize>,
    /// How often it then turns, left or right alike. Default 0.5.
    pub turn_probability: f64,
    /// The corners of each bus route, which is flown either way. One that ends where it starts is a
    /// loop, on which drones appear anywhere. Default: four that cross the grid, one of them
    /// through the zone, and a square around the zone.
    pub bus_routes: Vec<Vec<GridCell>>,
}

impl Default for GridSettings {
    fn default() -> Self {
        Self {
            side: 20,
            zone: [[9, 9], [10, 10]],
            steps: 40,
            births: 1..=15,
            turn_intervals: 3..=6,
            turn_probability: 0.5,
            bus_routes: vec![
                vec![[0, 3], [15, 3], [15, 19]],
                vec![[3, 0], [3, 16], [19, 16]],
                vec![[0, 14], [7, 14], [7, 0]],
                vec![[12, 0], [12, 9], [5, 9], [5, 19]],
                vec![[6, 6], [13, 6], [13, 13], [6, 13], [6, 6]],
            ],
        }
    }
}

impl GridSettings {
    /// The columns and rows from the zone's nearest cell to `cell`; both are zero inside it.
    pub fn offset_from_zone(&self, cell: GridCell) -> GridCell {
        let [low, high] = self.zone;
        [0, 1].map(|axis| cell[axis].saturating_sub(cell[axis].min(high[axis]).max(low[axis])))
    }

    pub(super) fn holds(&self, cell: GridCell) -> bool {
        cell.iter().all(|index| (0..self.side).contains(index))
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let Self { side, zone: [low, high], steps, turn_probability: turns, .. } = *self;
        Error::check("side", side.into(), (2..=256).contains(&side), "from 2 to 256")?;
        Error::check("steps", steps as f64, (1..=1000).contains(&steps), "from 1 to 1,000")?;
        Error::check_share("turn_probability", turns)?;
        for (name, range) in [("births", &self.births), ("turn_intervals", &self.turn_intervals)] {
            let fits = !range.is_empty() && *range.start() >= 1 && *range.end() <= steps;
            Error::check(name, *range.end() as f64, fits, "a range within 1 to `steps`")?;
        }
        let fits = self.holds(low) && self.holds(high) && low[0] <= high[0] && low[1] <= high[1];
        Error::check("the zone's corner", high[0].into(), fits, "in order and on the grid")?;
        for (index, route) in self.bus_routes.iter().enumerate() {
            let is_cardinal =
                |leg: &[GridCell]| (leg[0][0] == leg[1][0]) != (leg[0][1] == leg[1][1]);
            let fits = route.len() >= 2
                && route.iter().all(|&cell| self.holds(cell))
                && route.windows(2).all(is_cardinal);
            Error::check("a bus route's index", index as f64, fits, "that of one along the grid")?;
        }
        Ok(())
    }
}
