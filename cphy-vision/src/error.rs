use std::path::{Path, PathBuf};

use cphy_core::PixelBox;

use crate::Hardware;

/// Why an image, a data set or a setting was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value is out of range, or there is nothing to work on.
    #[error(transparent)]
    Invalid(#[from] cphy_core::Error),
    /// The network could not be trained, saved or loaded.
    #[error(transparent)]
    Network(#[from] cphy_nn::Error),
    /// A file or folder could not be read or written.
    #[error("cannot {action} {path:?}")]
    Io {
        /// `read` or `write`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// What the file system reported.
        source: std::io::Error,
    },
    /// The bytes are damaged, cut short or in no known format.
    #[error("{} is not a usable image: {cause}", named(path))]
    BadImage {
        /// The file, if it came from one.
        path: Option<PathBuf>,
        /// What is wrong with it.
        cause: String,
    },
    /// The image is past [`Picture::MAX_PIXELS`](crate::Picture::MAX_PIXELS).
    #[error("{} has {width} × {height} pixels, above the limit of 2^26 (67 million)", named(path))]
    ImageTooLarge {
        /// The file, if it came from one.
        path: Option<PathBuf>,
        /// In pixels.
        width: usize,
        /// In pixels.
        height: usize,
    },
    /// A line of a label file is malformed.
    #[error("{path:?}, line {line}: {cause}")]
    BadLabel {
        /// The label file.
        path: PathBuf,
        /// Counted from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// A data set's description cannot be followed.
    #[error("{path:?} does not describe a data set: {cause}")]
    BadDataset {
        /// The description.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A class is named twice, or is not among those of the data set.
    #[error("the class {name:?} {fault}")]
    BadClass {
        /// Its name.
        name: String,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// The detection to be explained is not one that the detector makes in the frame.
    #[error("the detector finds no object at {:.0?}", <[f64; 4]>::from(*bounds))]
    NotDetected {
        /// The detection's box.
        bounds: PixelBox,
    },
    /// The GPU cannot be used.
    #[error("cannot use {hardware:?}: {cause}")]
    NoHardware {
        /// What was asked for.
        hardware: Hardware,
        /// Why not.
        cause: &'static str,
    },
    /// An output would take the place of an input or of another output.
    #[error("writing {path:?} would overwrite another image")]
    WouldOverwrite {
        /// The output.
        path: PathBuf,
    },
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Io { action: "read", path: path.to_owned(), source }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Io { action: "write", path: path.to_owned(), source }
    }
}

fn named(path: &Option<PathBuf>) -> String {
    path.as_ref().map_or("the input".to_owned(), |path| format!("{path:?}"))
}

/// `cause` without control characters, since it may quote a file on its way to a terminal.
pub(crate) fn printable(cause: impl ToString) -> String {
    cause.to_string().replace(char::is_control, " ")
}
