/// Why a value was refused.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A number is NaN, infinite or outside the range that its quantity allows.
    #[error("{name} is {value}, but must be {expected}")]
    OutOfRange {
        /// The quantity.
        name: &'static str,
        /// The refused value.
        value: f64,
        /// The values that are allowed.
        expected: &'static str,
    },
    /// A sample is not later than the one before it.
    #[error("the sample at {time_s} s is not later than the one at {previous_s} s")]
    TimeNotIncreasing {
        /// Time of the refused sample.
        time_s: f64,
        /// Time of the sample before it.
        previous_s: f64,
    },
    /// At least one item is needed.
    #[error("there are no {what}")]
    Empty {
        /// What is missing.
        what: &'static str,
    },
    /// Two lists that must pair up differ in length.
    #[error("expected {expected} {what}, found {found}")]
    LengthMismatch {
        /// What was counted.
        what: &'static str,
        /// The length needed.
        expected: usize,
        /// The length given.
        found: usize,
    },
}

impl Error {
    /// Passes `value` on if it is finite and `allowed`, which `expected` puts into words.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] otherwise.
    #[inline]
    pub fn check(
        name: &'static str,
        value: f64,
        allowed: bool,
        expected: &'static str,
    ) -> Result<f64, Self> {
        if value.is_finite() && allowed {
            Ok(value)
        } else {
            Err(Self::OutOfRange { name, value, expected })
        }
    }

    /// Passes `value` on if it is finite.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] otherwise.
    #[inline]
    pub fn check_finite(name: &'static str, value: f64) -> Result<f64, Self> {
        Self::check(name, value, true, "finite")
    }

    /// Passes `value` on if it is finite and above zero.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] otherwise.
    pub fn check_positive(name: &'static str, value: f64) -> Result<f64, Self> {
        Self::check(name, value, value > 0.0, "finite and above zero")
    }

    /// Passes `value` on if it is finite and at least zero.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] otherwise.
    #[inline]
    pub fn check_not_negative(name: &'static str, value: f64) -> Result<f64, Self> {
        Self::check(name, value, value >= 0.0, "at least zero")
    }

    /// Passes `value` on if it is from 0 to 1.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] otherwise.
    #[inline]
    pub fn check_share(name: &'static str, value: f64) -> Result<f64, Self> {
        Self::check(name, value, (0.0..=1.0).contains(&value), "from 0 to 1")
    }

    /// Checks that there are as many of `what` as expected.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`] otherwise.
    pub fn check_length(what: &'static str, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::LengthMismatch { what, expected, found }) }
    }
}

/// The failure of a replaceable stage: whatever error its implementation has.
pub type StageError = Box<dyn std::error::Error + Send + Sync>;
