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
    /// A report is older than the tracker's lag allows.
    #[error("the report at {time_s} s came too late: the oldest now accepted is at {oldest_s} s")]
    Late {
        /// The report's time.
        time_s: f64,
        /// The oldest time that is accepted.
        oldest_s: f64,
    },
    /// A report names a sensor that the tracker's settings lack.
    #[error("there is no sensor named {name:?}")]
    UnknownSensor {
        /// The name.
        name: String,
    },
    /// Two sensors have one name.
    #[error("two sensors are named {name:?}")]
    RepeatedSensor {
        /// The name.
        name: String,
    },
    /// A report holds a measurement that its sensor does not make.
    #[error("a report from {sensor:?} must hold {expected}")]
    WrongMeasurement {
        /// The sensor's name.
        sensor: String,
        /// The fields that its reports have.
        expected: &'static str,
    },
    /// There are more of something than its limit allows.
    #[error("there can be at most {limit} {what}")]
    TooMany {
        /// What was counted.
        what: &'static str,
        /// The limit.
        limit: usize,
    },
    /// A saved tracker has a format that this release does not know.
    #[error("the saved tracker has format version {found}, but this release reads {supported}")]
    UnsupportedVersion {
        /// The version of the saved state.
        found: u32,
        /// The version that can be read.
        supported: u32,
    },
}

/// Checks that `count` is within `limit`.
pub(crate) fn check_count(what: &'static str, count: usize, limit: usize) -> Result<(), Error> {
    if count <= limit { Ok(()) } else { Err(Error::TooMany { what, limit }) }
}

/// Passes `value` on if it lies in `range`, which `expected` puts into words.
#[inline]
pub(crate) fn check_within(
    name: &'static str,
    value: f64,
    range: std::ops::RangeInclusive<f64>,
    expected: &'static str,
) -> Result<f64, Error> {
    Ok(cphy_core::Error::check(name, value, range.contains(&value), expected)?)
}

/// Squares standard deviations, which must be above zero.
pub(crate) fn variances<const N: usize>(deviations: [f64; N]) -> Result<crate::Matrix<N>, Error> {
    for deviation in deviations {
        check_within("a standard deviation", deviation, 1e-100..=1e100, "above zero and finite")?;
    }
    Ok(crate::Matrix::from_diagonal(&deviations.map(|deviation| deviation * deviation).into()))
}
