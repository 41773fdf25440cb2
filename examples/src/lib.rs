//! What the examples share: the outside data, two baselines and their figures.

mod baselines;
mod data;
mod figure;
mod flights;

pub use baselines::{LinearRegressor, RandomForest};
pub use data::{ManifestRow, data_path, flight_manifest, given_or_sample_image};
pub use figure::{Panel, save_figure};
pub use flights::Folds;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
