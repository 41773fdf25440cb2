//! Checks on the matrices that callers supply.

use nalgebra::{DMatrix, DMatrixView, Dim, IsContiguous, Matrix, RawStorage};

use crate::Error;

/// Keeps every square, and any sum of squares, finite.
const LARGEST_ENTRY: f64 = 1e100;

/// Any owned matrix as a dynamic view, so that the work on it compiles once.
pub(crate) fn view<R: Dim, C: Dim, S: RawStorage<f64, R, C> + IsContiguous>(
    matrix: &Matrix<f64, R, C, S>,
) -> DMatrixView<'_, f64> {
    DMatrixView::from_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

/// Checks the shape and the entries of a matrix, given column by column.
pub(crate) fn finite<R: Dim, C: Dim, S: RawStorage<f64, R, C> + IsContiguous>(
    name: &'static str,
    matrix: &Matrix<f64, R, C, S>,
    expected: (usize, usize),
) -> Result<(), Error> {
    if matrix.shape() != expected {
        return Err(Error::Shape { matrix: name, expected, found: matrix.shape() });
    }
    finite_entries(name, matrix.as_slice(), expected.0)
}

/// Checks the entries of a matrix of `rows` rows, given column by column.
pub(crate) fn finite_entries(
    name: &'static str,
    entries: &[f64],
    rows: usize,
) -> Result<(), Error> {
    let allowed = |entry: &f64| entry.abs() <= LARGEST_ENTRY;
    // Without an early exit the usual case vectorises.
    if entries.iter().fold(true, |all, entry| all & allowed(entry)) {
        return Ok(());
    }
    let at = entries.iter().take_while(|entry| allowed(entry)).count();
    Err(Error::NonFinite { matrix: name, row: at % rows, column: at / rows, value: entries[at] })
}

/// Checks a matrix that must be `size` × `size` and, but for rounding, symmetric.
pub(crate) fn symmetric<R: Dim, C: Dim, S: RawStorage<f64, R, C> + IsContiguous>(
    name: &'static str,
    matrix: &Matrix<f64, R, C, S>,
    size: usize,
) -> Result<(), Error> {
    finite(name, matrix, (size, size))?;
    mirrored(name, view(matrix))
}

fn mirrored(name: &'static str, matrix: DMatrixView<f64>) -> Result<(), Error> {
    let mut largest = None;
    for column in 0..matrix.ncols() {
        for row in 0..column {
            let (upper, lower) = (matrix[(row, column)], matrix[(column, row)]);
            if upper == lower {
                continue;
            }
            let nearby = (matrix[(row, row)] * matrix[(column, column)]).abs().sqrt() + upper.abs();
            let largest = *largest.get_or_insert_with(|| matrix.amax());
            if (upper - lower).abs() > 1e-10 * nearby + 64.0 * f64::EPSILON * largest {
                return Err(Error::NotSymmetric { matrix: name, row, column });
            }
        }
    }
    Ok(())
}

/// Checks that a symmetric matrix is, but for rounding, positive semi-definite.
pub(crate) fn semidefinite(name: &'static str, mut matrix: DMatrix<f64>) -> Result<(), Error> {
    let floor = 8.0 * f64::EPSILON * matrix.amax() + f64::MIN_POSITIVE;
    let slack = 1e-12 * matrix.nrows() as f64;
    for index in 0..matrix.nrows() {
        matrix[(index, index)] += slack * matrix[(index, index)].abs() + floor;
    }
    matrix.cholesky().map(drop).ok_or(Error::NotPositiveSemidefinite { matrix: name })
}

/// Checks that there is at least one of `what`.
pub(crate) fn some(what: &'static str, count: usize) -> Result<usize, Error> {
    if count == 0 { Err(cphy_core::Error::Empty { what }.into()) } else { Ok(count) }
}
