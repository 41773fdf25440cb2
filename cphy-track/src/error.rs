/// Why a filter or the tracker refused an input. A refusal leaves their state as it was.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A number is NaN or out of its range, or a list is empty or of the wrong length.
    #[error(transparent)]
    Invalid(#[from] cphy_core::Error),
    /// A matrix that must be a covariance is not.
    #[error("the {what} is not a finite, symmetric, positive definite matrix")]
    NotCovariance {
        /// The matrix.
        what: &'static str,
    },
    /// A model gave NaN, or a step overflowed.
    #[error("the {what} is not finite")]
    NotFinite {
        /// The result.
        what: &'static str,
    },
}

/// Passes `value` on if it is finite and not negative.
#[inline]
pub(crate) fn check_not_negative(name: &'static str, value: f64) -> Result<f64, Error> {
    Ok(cphy_core::Error::check(name, value, value >= 0.0, "finite and not negative")?)
}

/// Squares standard deviations, which must be above zero.
pub(crate) fn variances<const N: usize>(deviations: [f64; N]) -> Result<crate::Matrix<N>, Error> {
    for deviation in deviations {
        let sane = (1e-100..=1e100).contains(&deviation);
        cphy_core::Error::check("a standard deviation", deviation, sane, "above zero and finite")?;
    }
    Ok(crate::Matrix::from_diagonal(&deviations.map(|deviation| deviation * deviation).into()))
}
