use crate::Pole;

/// Why a problem was refused.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A matrix does not fit the others.
    #[error("{matrix} is {} × {}, but must be {} × {}", found.0, found.1, expected.0, expected.1)]
    Shape {
        /// Its name.
        matrix: &'static str,
        /// The rows and columns needed.
        expected: (usize, usize),
        /// The rows and columns given.
        found: (usize, usize),
    },
    /// An entry is NaN, infinite, or so large that its square could overflow.
    #[error("entry ({row}, {column}) of {matrix} is {value:e}, but must be within ±1e100")]
    NonFinite {
        /// The matrix's name.
        matrix: &'static str,
        /// The entry's row, from 0.
        row: usize,
        /// The entry's column, from 0.
        column: usize,
        /// The refused value.
        value: f64,
    },
    /// A matrix differs from its transpose by more than rounding explains.
    #[error("{matrix} is not symmetric: entries ({row}, {column}) and ({column}, {row}) differ")]
    NotSymmetric {
        /// The matrix's name.
        matrix: &'static str,
        /// The row of one of the two entries, from 0.
        row: usize,
        /// Its column, from 0.
        column: usize,
    },
    /// A cost or a covariance is negative in some direction.
    #[error("{matrix} is not positive semi-definite")]
    NotPositiveSemidefinite {
        /// The matrix's name.
        matrix: &'static str,
    },
    /// The gain is not unique, because some input is free of cost.
    #[error("R (in discrete time, R + BᵀXB) is singular")]
    SingularR,
    /// No solution of the Riccati equation could be verified to stabilise the system.
    #[error("no stabilising solution: {cause}")]
    NoStabilisingSolution {
        /// What stands in the way.
        cause: Obstacle,
    },
    /// Two eigenvalues add up to zero (continuous) or multiply to one (discrete), to within
    /// rounding.
    #[error("the Lyapunov equation has no unique solution, to within rounding")]
    SingularLyapunov,
    /// A result is too large for an `f64`.
    #[error("{what} overflows")]
    Overflow {
        /// The result.
        what: &'static str,
    },
    /// An eigenvalue or singular value iteration reached its limit.
    #[error("a matrix decomposition did not converge")]
    NoConvergence,
    /// There is too little data.
    #[error("at least {needed} samples are needed, but there are {found}")]
    TooFewSamples {
        /// The fewest that will do.
        needed: usize,
        /// The number given.
        found: usize,
    },
    /// The telemetry lacks a column.
    #[error("the telemetry has no column '{name}'")]
    MissingColumn {
        /// The column's name.
        name: &'static str,
    },
    /// A reference trajectory is unknown at a time when it is needed.
    #[error("the reference has a gap at {time_s} s")]
    ReferenceGap {
        /// The first such time.
        time_s: f64,
    },
    /// A number or a list is out of range.
    #[error(transparent)]
    Invalid(#[from] cphy_core::Error),
}

/// Why a Riccati equation has no stabilising solution.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// No input reaches a mode that is not stable.
    #[error("no input reaches the mode at {mode:.6}, which is not stable")]
    Unstabilisable {
        /// The mode's eigenvalue.
        mode: Pole,
    },
    /// The Hamiltonian or the symplectic pencil has eigenvalues on the stability boundary. Usually
    /// the cost does not see an undamped mode, or is indefinite.
    #[error("the cost is indefinite or leaves a mode on the stability boundary")]
    BoundaryEigenvalues,
    /// A solution may exist, but `f64` is too coarse to verify one.
    #[error("the problem is too ill-conditioned for double precision")]
    IllConditioned,
}
