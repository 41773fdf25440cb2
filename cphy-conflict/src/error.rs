/// Why a zone, a track or a setting was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or a track holds a value out of range.
    #[error(transparent)]
    Invalid(#[from] cphy_core::Error),
    /// A zone's outline, heights or times make no sense.
    #[error("zone `{id}`: {fault}")]
    Zone {
        /// The zone.
        id: String,
        /// What is wrong with it.
        fault: cphy_core::Error,
    },
    /// A track's covariance is not finite and positive semidefinite.
    #[error("the covariance of the track at {time_s} s is not finite and positive semidefinite")]
    Covariance {
        /// The time of the estimate.
        time_s: f64,
    },
    /// Two tracks of one update have the same number.
    #[error("track {id} is given twice")]
    DuplicateTrack {
        /// The number.
        id: u64,
    },
    /// A grid network could not be trained, saved or loaded.
    #[cfg(feature = "networks")]
    #[error(transparent)]
    Network(#[from] cphy_nn::Error),
}
