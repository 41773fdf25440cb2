//! Serialises a matrix as a list of its rows, for `#[serde(with = "cphy_control::rows")]`.

use nalgebra::{DMatrix, Dim, Matrix, RawStorage};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

/// Writes `matrix` row by row.
///
/// # Errors
/// The serializer's.
pub fn serialize<R: Dim, C: Dim, S: RawStorage<f64, R, C>, To: Serializer>(
    matrix: &Matrix<f64, R, C, S>,
    serializer: To,
) -> Result<To::Ok, To::Error> {
    serializer.collect_seq(matrix.row_iter().map(|row| row.iter().copied().collect::<Vec<f64>>()))
}

/// Reads a list of rows.
///
/// # Errors
/// The deserializer's, and if the rows differ in length.
pub fn deserialize<'de, From: Deserializer<'de>>(
    deserializer: From,
) -> Result<DMatrix<f64>, From::Error> {
    let rows = Vec::<Vec<f64>>::deserialize(deserializer)?;
    let columns = rows.first().map_or(0, Vec::len);
    match rows.iter().find(|row| row.len() != columns) {
        Some(row) => Err(Error::invalid_length(row.len(), &"rows of one length")),
        None => Ok(DMatrix::from_fn(rows.len(), columns, |row, column| rows[row][column])),
    }
}
