//! What the examples share: the outside data and their figures.

mod data;
mod figure;

pub use data::{ManifestRow, data_path, flight_manifest};
pub use figure::{Panel, save_figure};
