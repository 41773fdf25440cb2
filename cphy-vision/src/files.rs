//! Whole jobs from files to files, as a command would run them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use cphy_core::Detection;
use cphy_nn::{Observer, Progress, StopReason};
use rayon::prelude::*;
use serde::Serialize;

use crate::{Dataset, Detector, DetectorEvaluation, Error, FitSettings, Fitted, Picture};

/// What was found in some image files.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DetectionReport {
    /// In the order given.
    pub images: Vec<ImageDetections>,
}

/// What was found in one image file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ImageDetections {
    /// The path, as given.
    pub file: String,
    /// Width and height of the upright image, which the boxes refer to.
    pub size_px: [usize; 2],
    /// Surest first.
    pub detections: Vec<Detection>,
    /// The annotated copy, if one was written.
    pub annotated: Option<String>,
}

/// The outcome of [`train_detector`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TrainingReport {
    /// Every epoch, including those before a resumed checkpoint.
    pub history: Vec<Progress>,
    /// Why it ended.
    pub stop_reason: StopReason,
    /// The saved detector's quality on the `val` images, if there are any.
    pub evaluation: Option<DetectorEvaluation>,
}

impl Detector {
    /// Detects in each of `files`. Given a folder to `annotate_into`, it also writes each picture
    /// there with its boxes drawn, as `NAME.detections.png`.
    ///
    /// # Errors
    /// Those of [`Picture::open`] and [`Picture::save`] for the first file that fails, and
    /// [`Error::WouldOverwrite`] if two files would be annotated under one name.
    pub fn detect_files(
        &self,
        files: &[PathBuf],
        annotate_into: Option<&Path>,
    ) -> Result<DetectionReport, Error> {
        let copy_of =
            |file: &Path| annotate_into.map(|folder| named_after(file, ".detections.png", folder));
        if let Some(folder) = annotate_into {
            make_room(folder, files, files.iter().filter_map(|file| copy_of(file)))?;
        }
        let images = files.par_iter().map(|file| {
            let mut picture = Picture::open(file)?;
            let (detections, copy) = (self.detect(picture.frame())?, copy_of(file));
            if let Some(copy) = &copy {
                picture.annotate(&detections);
                picture.save(copy)?;
            }
            let (file, size_px) = (file.display().to_string(), picture.size());
            let annotated = copy.map(|copy| copy.display().to_string());
            Ok(ImageDetections { file, size_px, detections, annotated })
        });
        // Collecting the results first makes the error that of the first bad file, not the fastest.
        let images: Vec<Result<_, Error>> = images.collect();
        Ok(DetectionReport { images: images.into_iter().collect::<Result<_, _>>()? })
    }
}

/// The path in `folder` that has the name of `file` and then `ending`.
pub(crate) fn named_after(file: &Path, ending: &str, folder: &Path) -> PathBuf {
    let mut name = file.file_name().unwrap_or_default().to_owned();
    name.push(ending);
    folder.join(name)
}

/// Makes `folder`, unless one of the `outputs` would replace an input or another output.
pub(crate) fn make_room(
    folder: &Path,
    inputs: &[PathBuf],
    mut outputs: impl Iterator<Item = PathBuf>,
) -> Result<(), Error> {
    let mut taken: BTreeSet<PathBuf> = inputs.iter().cloned().collect();
    if let Some(path) = outputs.find(|path| !taken.insert(path.clone())) {
        return Err(Error::WouldOverwrite { path });
    }
    fs::create_dir_all(folder).map_err(Error::writing(folder))
}

/// Fits a detector to the YOLO-format `dataset`, saves it as `model`, and scores it.
///
/// # Errors
/// Those of [`Dataset::open`], [`Detector::fit`], [`Detector::save`] and [`Detector::evaluate`].
pub fn train_detector(
    dataset: &Path,
    model: &Path,
    settings: &FitSettings,
    observer: Observer,
) -> Result<TrainingReport, Error> {
    let dataset = Dataset::open(dataset)?;
    // A folder that cannot be made should fail before the training, not after it.
    fs::create_dir_all(model.with_file_name("")).map_err(Error::writing(model))?;
    let Fitted { detector, history, stop_reason } = Detector::fit(&dataset, settings, observer)?;
    detector.save(model)?;
    let evaluation = (!dataset.val.is_empty()).then(|| detector.evaluate(&dataset)).transpose()?;
    Ok(TrainingReport { history, stop_reason, evaluation })
}
