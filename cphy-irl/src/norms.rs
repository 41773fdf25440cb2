//! The norms by which the paper compares estimates.

use cphy_control::LeastSquares;
use nalgebra::DMatrix;

use crate::Error;

/// ‖`first` − `second`‖₂, the spectral norm of the difference.
///
/// # Errors
/// [`Error::Invalid`] if the shapes differ or are empty, and [`Error::Control`] for NaN.
pub fn spectral_distance(first: &DMatrix<f64>, second: &DMatrix<f64>) -> Result<f64, Error> {
    cphy_core::Error::check_length("rows", first.nrows(), second.nrows())?;
    cphy_core::Error::check_length("columns", first.ncols(), second.ncols())?;
    let rows = LeastSquares::from_samples(&(first - second), &DMatrix::zeros(0, first.ncols()))?;
    Ok(rows.principal_directions()?.0[0])
}

/// The root mean squared spectral norm error of `pairs` of matrices (Eq. 22).
///
/// # Errors
/// [`Error::Invalid`] if there are none, and those of [`spectral_distance`].
pub fn rmssne<'a>(
    pairs: impl IntoIterator<Item = (&'a DMatrix<f64>, &'a DMatrix<f64>)>,
) -> Result<f64, Error> {
    let (mut sum, mut count) = (0.0, 0.0);
    for (first, second) in pairs {
        sum += spectral_distance(first, second)?.powi(2);
        count += 1.0;
    }
    if count == 0.0 {
        return Err(cphy_core::Error::Empty { what: "matrices to compare" }.into());
    }
    Ok((sum / count).sqrt())
}
