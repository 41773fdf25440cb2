use std::path::PathBuf;

/// Why a model could not be trained, saved, loaded or explained.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or there are no examples.
    #[error(transparent)]
    Invalid(#[from] cphy_core::Error),
    /// A file could not be read or written.
    #[error("cannot {action} {path:?}")]
    Io {
        /// `read` or `write`.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// What the file system reported.
        source: std::io::Error,
    },
    /// The bytes are not a sound model file.
    #[error("not a usable model file: {cause}")]
    Malformed {
        /// What is wrong with them.
        cause: String,
    },
    /// The file holds another kind of model.
    #[error("the file holds a model of kind {found:?}, not {expected:?}")]
    WrongKind {
        /// The kind asked for.
        expected: &'static str,
        /// The kind in the file.
        found: String,
    },
    /// The file comes from a later release.
    #[error("the model file has format version {found}, but this release reads up to {newest}")]
    NewerFormat {
        /// The file's version.
        found: u32,
        /// The newest version known here.
        newest: u32,
    },
    /// A tensor that the model needs is missing, has another shape, or holds NaN or infinity.
    #[error("the weights {name:?} {fault}")]
    BadWeights {
        /// The tensor's path in the model.
        name: String,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// The checkpoint was written with other settings, examples or first weights.
    #[error("{path:?} is the checkpoint of a different training run; move it to start afresh")]
    ForeignCheckpoint {
        /// The checkpoint.
        path: PathBuf,
    },
    /// The loss stopped being finite.
    #[error("the loss is not finite in epoch {epoch}: check the inputs or lower the learning rate")]
    Diverged {
        /// Counted from 1; 0 is the check before training.
        epoch: usize,
    },
    /// No gradient leads from the explained function's scores back to its inputs.
    #[error("the scores do not depend on the inputs through differentiable operations")]
    NotDifferentiable,
}

impl Error {
    pub(crate) fn malformed(cause: impl ToString) -> Self {
        // The cause may quote the file, which must not reach a terminal as control characters.
        Self::Malformed { cause: cause.to_string().replace(char::is_control, " ") }
    }
}
