//! Checks on the matrices that callers supply.

use nalgebra::{DMatrix, Dim, IsContiguous, Matrix, RawStorage};

use crate::Error;
use crate::dense::View;

/// Keeps every square, and any sum of squares, finite.
const LARGEST_ENTRY: f64 = 1e100;

/// Any owned matrix as a view.
pub(crate) fn view<R: Dim, C: Dim, S: RawStorage<f64, R, C> + IsContiguous>(
    matrix: &Matrix<f64, R, C, S>,
) -> View<'_> {
    View { entries: matrix.as_slice(), rows: matrix.nrows(), columns: matrix.ncols() }
}

/// Any owned matrix as a dynamic one.
pub(crate) fn dynamic<R: Dim, C: Dim, S: RawStorage<f64, R, C> + IsContiguous>(
    matrix: &Matrix<f64, R, C, S>,
) -> DMatrix<f64> {
    DMatrix::from_vec(matrix.nrows(), matrix.ncols(), matrix.as_slice().to_vec())
}

/// Checks the shape and the entries of a matrix.
pub(crate) fn finite<R: Dim, C: Dim, S: RawStorage<f64, R, C> + IsContiguous>(
    name: &'static str,
    matrix: &Matrix<f64, R, C, S>,
    expected: (usize, usize),
) -> Result<(), Error> {
    shape(name, matrix.shape(), expected)?;
    finite_entries(name, matrix.as_slice(), expected.0)
}

/// Checks the entries of a matrix of `rows` rows, given column by column.
pub(crate) fn finite_entries(
    name: &'static str,
    entries: &[f64],
    rows: usize,
) -> Result<(), Error> {
    let allowed = |entry: &f64| entry.abs() <= LARGEST_ENTRY;
    // Counting vectorises, and a search does not.
    if entries.iter().filter(|entry| allowed(entry)).count() == entries.len() {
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

fn mirrored(name: &'static str, View { entries, rows, .. }: View) -> Result<(), Error> {
    let matrix = |row, column| entries[row + column * rows];
    let mut largest = None;
    for column in 0..rows {
        for row in 0..column {
            let (upper, lower) = (matrix(row, column), matrix(column, row));
            if upper == lower {
                continue;
            }
            let nearby = f64::abs(matrix(row, row) * matrix(column, column)).sqrt() + upper.abs();
            let largest = *largest.get_or_insert_with(|| {
                entries.iter().fold(0.0, |most, entry| entry.abs().max(most))
            });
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

/// Checks that a matrix has the `expected` shape.
pub(crate) fn shape(
    matrix: &'static str,
    found: (usize, usize),
    expected: (usize, usize),
) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Shape { matrix, expected, found }) }
}

/// Checks the length and the entries of a vector.
pub(crate) fn vector(name: &'static str, entries: &[f64], length: usize) -> Result<(), Error> {
    cphy_core::Error::check_length(name, length, entries.len())?;
    finite_entries(name, entries, length)
}
