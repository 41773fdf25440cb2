//! How well detections match their labels.

mod matching;
mod table;

use cphy_core::Detection;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::matching::{Case, Curve, EVERY_SIZE};
use crate::{Class, Dataset, DetectSettings, Detector, Error, Label};

/// The limits of the size classes: the square root of a box's area, in pixels.
const SIZES_PX: [f64; 6] = [0.0, 16.0, 32.0, 64.0, 128.0, 1e5];

/// The truth about one image, and what was detected in it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// In pixels.
    pub labels: Vec<Label>,
    /// Down to a low score, or average precision is cut short.
    pub detections: Vec<Detection>,
}

/// The quality of some detections. Average precision (AP) is that of the COCO benchmark.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DetectionScores {
    /// The number of true objects.
    pub labels: usize,
    /// AP where a match needs an intersection over union of 0.25, which forgives loose labels.
    pub ap25: f64,
    /// AP at 0.5.
    pub ap50: f64,
    /// The mean AP at 0.5, 0.55 and so on to 0.95.
    pub ap50_95: f64,
    /// The share of detections of at least the lowest score that match at 0.5 (Eq. 16).
    pub precision: f64,
    /// The share of objects that they find (Eq. 17).
    pub recall: f64,
    /// The harmonic mean of those two (Eq. 15).
    pub f1: f64,
}

/// The scores of one class.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ScoresOfClass {
    /// Its name.
    pub class: String,
    /// `None` if it has no labels.
    pub scores: Option<DetectionScores>,
}

/// The scores of objects of one size, whatever their class.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ScoresOfSize {
    /// The range of the square root of a box's area.
    pub size_px: [f64; 2],
    /// Its scores.
    pub scores: DetectionScores,
}

/// A detector's quality on labelled images.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DetectorEvaluation {
    /// How many there were.
    pub images: usize,
    /// The lowest score that counts for precision, recall, F1 and the confusion matrix.
    pub min_score: f64,
    /// The mean over the classes that have labels. Its `ap50` and `ap50_95` are the two mAPs.
    pub mean: DetectionScores,
    /// With all classes but payloads taken as one. `None` if they have no labels.
    pub any_object: Option<DetectionScores>,
    /// Each class, in order.
    pub classes: Vec<ScoresOfClass>,
    /// `any_object` for each size that has labels.
    pub sizes: Vec<ScoresOfSize>,
    /// `confusion[true][detected]` by class. The last row counts false alarms, and the last column
    /// missed objects.
    pub confusion: Vec<Vec<usize>>,
}

impl DetectorEvaluation {
    /// Scores any detector's `outcomes`, one for each image.
    ///
    /// # Errors
    /// [`Error::Invalid`] if there are no labels or a number is out of range, and
    /// [`Error::BadClass`] for a detection of another class.
    pub fn of(outcomes: &[Outcome], classes: &[Class], min_score: f64) -> Result<Self, Error> {
        cphy_core::Error::check_share("min_score", min_score)?;
        let cases: Vec<_> =
            outcomes.iter().map(|outcome| Case::new(outcome, classes)).collect::<Result<_, _>>()?;
        let is_object = |class: usize| !classes[class].is_payload();
        let class_scores = classes.iter().enumerate().map(|(index, class)| ScoresOfClass {
            class: class.name.clone(),
            scores: scores(&cases, &|class| class == index, EVERY_SIZE, min_score),
        });
        let class_scores: Vec<_> = class_scores.collect();
        let sizes = SIZES_PX.array_windows().filter_map(|&size_px| {
            Some(ScoresOfSize { size_px, scores: scores(&cases, &is_object, size_px, min_score)? })
        });
        let mut confusion = vec![vec![0; classes.len() + 1]; classes.len() + 1];
        for case in &cases {
            case.tally(&is_object, min_score, &mut confusion);
            case.tally(&|class| !is_object(class), min_score, &mut confusion);
        }
        Ok(Self {
            images: outcomes.len(),
            min_score,
            mean: mean(&class_scores)?,
            any_object: scores(&cases, &is_object, EVERY_SIZE, min_score),
            sizes: sizes.collect(),
            classes: class_scores,
            confusion,
        })
    }
}

impl Detector {
    /// Scores this detector on the `val` images of `dataset`. Classes are matched by name, and one
    /// that only the detector knows has no labels.
    ///
    /// # Errors
    /// Those of [`Picture::open`](crate::Picture::open) and [`DetectorEvaluation::of`].
    pub fn evaluate(&self, dataset: &Dataset) -> Result<DetectorEvaluation, Error> {
        if dataset.val.is_empty() {
            return Err(cphy_core::Error::Empty { what: "val images" }.into());
        }
        let mut classes = dataset.classes.clone();
        let is_new = |class: &&Class| dataset.classes.iter().all(|known| known.name != class.name);
        classes.extend(self.classes().iter().filter(is_new).cloned());
        let eager = DetectSettings { min_score: 0.0, ..self.settings.clone() };
        let eager = self.with_settings(eager)?;
        let outcomes = dataset.val.par_iter().map(|image| {
            let (picture, labels) = image.load()?;
            Ok(Outcome { labels, detections: eager.detect(picture.frame())? })
        });
        let outcomes: Vec<_> = outcomes.collect::<Result<_, Error>>()?;
        DetectorEvaluation::of(&outcomes, &classes, self.settings.min_score)
    }
}

fn scores(
    cases: &[Case],
    is_counted: &dyn Fn(usize) -> bool,
    size_px: [f64; 2],
    min_score: f64,
) -> Option<DetectionScores> {
    let strict = (0..10).map(|step| 0.5 + f64::from(step) * ((0.95 - 0.5) / 9.0));
    let overlaps: Vec<f64> = [0.25].into_iter().chain(strict).collect();
    let curves = Curve::at_each(&overlaps, cases, is_counted, size_px)?;
    let averages: Vec<f64> = curves.iter().map(Curve::average_precision).collect();
    let [precision, recall] = curves[1].at(min_score);
    Some(DetectionScores {
        labels: curves[1].labels,
        ap25: averages[0],
        ap50: averages[1],
        ap50_95: averages[1..].iter().sum::<f64>() / 10.0,
        precision,
        recall,
        f1: if recall > 0.0 { 2.0 * precision * recall / (precision + recall) } else { 0.0 },
    })
}

fn mean(classes: &[ScoresOfClass]) -> Result<DetectionScores, cphy_core::Error> {
    let all: Vec<DetectionScores> = classes.iter().filter_map(|class| class.scores).collect();
    if all.is_empty() {
        return Err(cphy_core::Error::Empty { what: "labels" });
    }
    let mean =
        |field: fn(&DetectionScores) -> f64| all.iter().map(field).sum::<f64>() / all.len() as f64;
    Ok(DetectionScores {
        labels: all.iter().map(|scores| scores.labels).sum(),
        ap25: mean(|scores| scores.ap25),
        ap50: mean(|scores| scores.ap50),
        ap50_95: mean(|scores| scores.ap50_95),
        precision: mean(|scores| scores.precision),
        recall: mean(|scores| scores.recall),
        f1: mean(|scores| scores.f1),
    })
}
