use std::path::PathBuf;

use anyhow::{Context, Result};
use cphy_vision::Dataset;
use serde::Deserialize;

/// The path of `name` within the folder of outside data, which `CPHY_DATA` names.
///
/// # Errors
/// If the variable is not set.
pub fn data_path(name: &str) -> Result<PathBuf> {
    let folder = std::env::var_os("CPHY_DATA")
        .context("this example reads outside data: set CPHY_DATA (see docs/data.md)")?;
    Ok(PathBuf::from(folder).join(name))
}

/// The file that the first argument names, or else an image of a drone from the outside data.
///
/// # Errors
/// If there is neither.
pub fn given_or_sample_image() -> Result<PathBuf> {
    if let Some(file) = std::env::args_os().nth(1) {
        return Ok(file.into());
    }
    let dataset = Dataset::open(data_path("images/halmstad-visible")?)?;
    let mut drones = dataset.val.into_iter().filter(|image| image.labels[0].class == 0);
    Ok(drones.next().context("no image of a drone")?.path)
}

/// A row of `flights/manifest.csv`.
#[derive(Debug, Clone, Deserialize)]
pub struct ManifestRow {
    /// The flight's file.
    pub file: PathBuf,
    /// Its class, or `other`.
    pub intent: String,
    /// Its recording campaign.
    pub source: String,
    /// Shared by files that are too alike to straddle a split.
    pub group: String,
    /// Its cross-validation fold.
    pub fold: usize,
}

/// The labelled flights, each with its whole path.
///
/// # Errors
/// If the manifest cannot be read.
pub fn flight_manifest() -> Result<Vec<ManifestRow>> {
    let folder = data_path("flights")?;
    let mut manifest = csv::Reader::from_path(folder.join("manifest.csv"))?;
    let rows = manifest.deserialize().map(|row| {
        let row: ManifestRow = row?;
        Ok(ManifestRow { file: folder.join(&row.file), ..row })
    });
    rows.collect()
}
