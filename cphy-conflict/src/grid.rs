//! Hilburn's experiment (*Machine Learning for Drone Conflict Prediction*, ICCAS 2022): simulated
//! drones step across a grid, and a model tells from a snapshot whether one will enter a zone.
//!
//! ```
//! use cphy_conflict::grid::{DistanceRule, GridSettings, Split, Traffic, TrafficBatch};
//!
//! let grid = GridSettings::default();
//! let batch = TrafficBatch::simulate(&grid, Traffic::Random, 8, 500, 0)?;
//! let split = Split::new(batch.snapshots(1)?, 0);
//!
//! // One step before a conflict, a drone is next to the zone.
//! let rule = DistanceRule::fit(&split.training, &grid);
//! assert_eq!(rule.cells(), 1);
//! # Ok::<(), cphy_conflict::Error>(())
//! ```
//!
//! The networks need the `networks` feature.

#[cfg(feature = "networks")]
mod networks;
mod settings;
mod snapshot;
mod traffic;

#[cfg(feature = "networks")]
pub use networks::{GridArchitecture, GridNetwork, GridNetworkSettings};
pub use settings::{GridCell, GridSettings};
pub use snapshot::{DistanceRule, Outcomes, Snapshot, Split};
pub use traffic::{GridFlight, Traffic, TrafficBatch};
