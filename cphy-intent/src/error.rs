/// Why a model could not be trained, loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or an input is out of range.
    #[error(transparent)]
    Invalid(#[from] cphy_core::Error),
    /// Training, or reading or writing a model file, failed.
    #[error(transparent)]
    Network(#[from] cphy_nn::Error),
    /// The radar simulation failed.
    #[error(transparent)]
    Radar(#[from] cphy_track::Error),
    /// A stage under evaluation failed.
    #[error(transparent)]
    Stage(#[from] cphy_core::StageError),
    /// There is nothing to tell apart.
    #[error("training needs flights of at least two classes, but found {found}")]
    TooFewClasses {
        /// How many classes there are.
        found: usize,
    },
    /// A class has the name of the label for novel flights.
    #[error("a class cannot be named \"unknown\": that is the label for flights that fit no class")]
    ReservedClass,
    /// A class cannot be split into training and validation flights.
    #[error(
        "the class {class:?} needs two unrelated flights of at least {needed_s} s, \
         one to learn from and one to validate on, but has {found}"
    )]
    TooFewFlights {
        /// The class.
        class: String,
        /// How many groups of long enough flights it has.
        found: usize,
        /// The shortest flight that counts.
        needed_s: usize,
    },
    /// A type of vehicle has too few logs to be split.
    #[error("the type {class:?} needs logs from {needed} different files, but has {found}")]
    TooFewLogs {
        /// The type.
        class: String,
        /// How many differently named logs it has.
        found: usize,
        /// How many the split needs.
        needed: usize,
    },
    /// The settings name a feature that is not there.
    #[error("no log has the feature {name:?}")]
    UnknownFeature {
        /// The feature.
        name: String,
    },
    /// A model has no class of the name that is asked for.
    #[error("the model has no class {name:?}")]
    UnknownClass {
        /// The name.
        name: String,
    },
    /// A model file's class or feature names repeat or are out of order.
    #[error("the model's names are not in alphabetical order at {name:?}")]
    UnorderedNames {
        /// The first name that does not come after the one before it.
        name: String,
    },
    /// The two halves of a model were not fitted on one [`TrainingSet`](crate::TrainingSet).
    #[error("the classifier and the airspace model were fitted on different training sets")]
    DifferentSets,
    /// A network's output overflowed, which sound weights cannot make it do.
    #[error("the model gives numbers that are not finite: its weights are unsound")]
    Overflow,
    /// No flight shows what happens in the 30 s after a window.
    #[error("learning the airspace needs flights of at least {needed_s} s without a gap")]
    NoFuture {
        /// The shortest flight that counts.
        needed_s: usize,
    },
    /// No stretch of the flight without a gap is long enough.
    #[error(
        "the flight is too short to judge: it needs {needed_s} s without a gap, and has {found_s:.1} s"
    )]
    TooShort {
        /// The shortest stretch that the model reads.
        needed_s: usize,
        /// The flight's longest stretch.
        found_s: f64,
    },
    /// The flight is longer than [`Analysis::MAX_DURATION_S`](crate::Analysis::MAX_DURATION_S).
    #[error("the flight has {found_s:.0} s of samples, more than the limit of a week")]
    TooLong {
        /// The time that its samples cover, leaving out gaps.
        found_s: f64,
    },
}
