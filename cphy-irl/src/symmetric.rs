//! Symmetric matrices as lists of their upper triangles.

use nalgebra::DMatrix;

/// The places of the upper triangle, row by row.
pub(crate) fn upper(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |row| (row..size).map(move |column| (row, column)))
}

pub(crate) fn pack(matrix: &DMatrix<f64>) -> Vec<f64> {
    upper(matrix.nrows()).map(|at| matrix[at]).collect()
}

pub(crate) fn unpack(size: usize, packed: &[f64]) -> DMatrix<f64> {
    let mut matrix = DMatrix::zeros(size, size);
    for ((row, column), &value) in upper(size).zip(packed) {
        (matrix[(row, column)], matrix[(column, row)]) = (value, value);
    }
    matrix
}

/// Kᵀ W K, exactly symmetric.
pub(crate) fn sandwich(k: &DMatrix<f64>, weight: &DMatrix<f64>) -> DMatrix<f64> {
    (k.transpose() * (weight * k)).symmetric_part()
}
