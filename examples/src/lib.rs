//! What the examples share: the outside data and their figures.

mod data;
mod figure;
#[cfg(feature = "intent")]
mod flights;

pub use data::{ManifestRow, data_path, flight_manifest};
pub use figure::{Panel, save_figure};
#[cfg(feature = "intent")]
pub use flights::Folds;
#[cfg(feature = "intent")]
mod baselines;
#[cfg(feature = "intent")]
pub use baselines::{LinearRegressor, RandomForest};
