//! Pairs detections with labels by the rules of the COCO benchmark.

use cphy_core::PixelBox;

use super::Outcome;
use crate::{Class, Error, Label};

pub(super) const EVERY_SIZE: [f64; 2] = [0.0, f64::INFINITY];
/// Only this many detections of an image count towards one curve.
const MOST_DETECTIONS: usize = 100;

/// One image, with its detections surest first.
pub(super) struct Case<'a> {
    labels: &'a [Label],
    detections: Vec<(f64, Label)>,
}

impl<'a> Case<'a> {
    pub fn new(outcome: &'a Outcome, classes: &[Class]) -> Result<Self, Error> {
        outcome.labels.iter().try_for_each(|label| label.check(classes.len()))?;
        let mut detections = Vec::new();
        for found in &outcome.detections {
            let class =
                classes.iter().position(|class| class.name == found.class).ok_or_else(|| {
                    Error::BadClass { name: found.class.clone(), fault: "is not among those given" }
                })?;
            for value in <[f64; 4]>::from(found.bounds).into_iter().chain([found.score]) {
                cphy_core::Error::check_finite("a detection's corner or score", value)?;
            }
            detections.push((found.score, Label { class, bounds: found.bounds }));
        }
        detections.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(Self { labels: &outcome.labels, detections })
    }

    /// Adds the matches at 0.5 to a confusion matrix, whichever counted classes they pair.
    pub fn tally(
        &self,
        is_counted: &dyn Fn(usize) -> bool,
        min_score: f64,
        matrix: &mut [Vec<usize>],
    ) {
        let background = matrix.len() - 1;
        let mut free: Vec<&Label> = self.labels.iter().filter(|l| is_counted(l.class)).collect();
        for (_, found) in self.counted(is_counted).filter(|(score, _)| *score >= min_score) {
            let label = take_best(&mut free, &found.bounds, 0.5);
            matrix[label.map_or(background, |label| label.class)][found.class] += 1;
        }
        free.iter().for_each(|missed| matrix[missed.class][background] += 1);
    }

    fn counted(&self, is_counted: &dyn Fn(usize) -> bool) -> impl Iterator<Item = &(f64, Label)> {
        self.detections.iter().filter(move |(_, found)| is_counted(found.class))
    }
}

/// Removes the label that overlaps `bounds` most, if it does so by `least_overlap`.
fn take_best<'a>(
    free: &mut Vec<&'a Label>,
    bounds: &PixelBox,
    least_overlap: f64,
) -> Option<&'a Label> {
    let overlaps = free.iter().map(|label| label.bounds.iou(bounds)).enumerate();
    let best = overlaps.filter(|pair| pair.1 >= least_overlap).max_by(|a, b| a.1.total_cmp(&b.1));
    Some(free.remove(best?.0))
}

/// The detections of all images, surest first, and whether each found a label.
pub(super) struct Curve {
    pub labels: usize,
    hits: Vec<(f64, bool)>,
}

impl Curve {
    /// A curve for each of `overlaps`, or `None` if no label counts. A detection is left out if it
    /// finds only a label of another size, or finds none and is of another size itself.
    pub fn at_each(
        overlaps: &[f64],
        cases: &[Case],
        is_counted: &dyn Fn(usize) -> bool,
        [smallest, largest]: [f64; 2],
    ) -> Option<Vec<Self>> {
        let has_size = |label: &Label| (smallest..largest).contains(&label.bounds.area().sqrt());
        let curve = |&overlap: &f64| {
            let mut curve = Self { labels: 0, hits: Vec::new() };
            for case in cases {
                let labels = case.labels.iter().filter(|label| is_counted(label.class));
                let (mut wanted, mut others): (Vec<_>, _) =
                    labels.partition(|label| has_size(label));
                curve.labels += wanted.len();
                for (score, found) in case.counted(is_counted).take(MOST_DETECTIONS) {
                    let is_hit = take_best(&mut wanted, &found.bounds, overlap).is_some();
                    if is_hit
                        || take_best(&mut others, &found.bounds, overlap).is_none()
                            && has_size(found)
                    {
                        curve.hits.push((*score, is_hit));
                    }
                }
            }
            curve.hits.sort_by(|a, b| b.0.total_cmp(&a.0));
            (curve.labels > 0).then_some(curve)
        };
        overlaps.iter().map(curve).collect()
    }

    /// The mean, over recalls of 0, 0.01 and so on to 1, of the best precision at that recall or more.
    pub fn average_precision(&self) -> f64 {
        let ranks = (1_usize..).zip(&self.hits).filter(|(_, hit)| hit.1).map(|(rank, _)| rank);
        let mut points: Vec<_> =
            (1..).zip(ranks).map(|(hits, rank)| self.point(hits, rank)).collect();
        for index in (1..points.len()).rev() {
            points[index - 1][0] = points[index - 1][0].max(points[index][0]);
        }
        let precision = |step: u32| {
            let reached = points.partition_point(|point| point[1] < f64::from(step) * 0.01);
            points.get(reached).map_or(0.0, |point| point[0])
        };
        (0..=100).map(precision).sum::<f64>() / 101.0
    }

    /// The precision and recall of the detections that score at least `min_score`.
    pub fn at(&self, min_score: f64) -> [f64; 2] {
        let kept = &self.hits[..self.hits.partition_point(|hit| hit.0 >= min_score)];
        self.point(kept.iter().filter(|hit| hit.1).count(), kept.len().max(1))
    }

    fn point(&self, hits: usize, detections: usize) -> [f64; 2] {
        [hits as f64 / detections as f64, hits as f64 / self.labels as f64]
    }
}
