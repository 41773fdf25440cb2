/// Why no reward was inferred.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The tracking error did not move enough, in some direction, to show the gain.
    #[error("the tracking error explains too little of the input to show a gain, in {} of its directions", directions.len())]
    GainUndetermined {
        /// Those directions, as unit vectors over the states.
        directions: Vec<Vec<f64>>,
    },
    /// The observed gain does not stabilise the model, so no regulator has it.
    #[error("the observed gain does not stabilise the model; check the model's signs")]
    NotStabilising,
    /// No weights of the chosen structure explain the demonstration.
    #[error("no such weights explain the flight: the best miss by {:.0}%", 100.0 * misfit)]
    NotOptimal {
        /// The best weights' relative error in the inputs or the reward values.
        misfit: f64,
    },
    /// Algorithm 1 needs reward values.
    #[error("the demonstration has no reward values")]
    MissingRewards,
    /// R is not positive definite.
    #[error("R is not positive definite")]
    NotPositiveDefinite,
    /// A saved monitor was written by a later version of this crate.
    #[error("the saved monitor has format version {found}, but the newest known is {supported}")]
    NewerFormat {
        /// The version of the saved monitor.
        found: u32,
        /// The newest version that can be read.
        supported: u32,
    },
    /// A matrix, a flight or an equation was refused.
    #[error(transparent)]
    Control(#[from] cphy_control::Error),
    /// A number or a list is out of range.
    #[error(transparent)]
    Invalid(#[from] cphy_core::Error),
}
