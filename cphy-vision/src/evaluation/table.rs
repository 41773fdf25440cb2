//! Scores as lines of text.

use std::fmt;

use super::{DetectionScores, DetectorEvaluation};

/// One row of the table of an [`DetectorEvaluation`].
impl fmt::Display for DetectionScores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { labels, ap25, ap50, ap50_95, precision, recall, f1 } = self;
        write!(
            f,
            "{labels:6} {ap25:7.3} {ap50:7.3} {ap50_95:8.3} {precision:10.3} {recall:7.3} {f1:7.3}"
        )
    }
}

/// The confusion matrix, then the scores of each class, of all together and of each size.
impl fmt::Display for DetectorEvaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Rows are true classes, then false alarms; columns detected ones, then misses."
        )?;
        self.confusion.iter().try_for_each(|counts| writeln!(f, "{counts:4?}"))?;
        let images = format!("{} images", self.images);
        write!(f, "{images:30} labels   AP.25    AP.5 AP.5:.95  precision  recall      F1")?;
        let classes = self.classes.iter().map(|class| (class.class.clone(), class.scores));
        let together = [("mean".to_owned(), Some(self.mean)), ("any".to_owned(), self.any_object)];
        let sizes = self.sizes.iter().map(|size| {
            (format!("any, {} to {} px", size.size_px[0], size.size_px[1]), Some(size.scores))
        });
        let mut rows =
            classes.chain(together).chain(sizes).filter_map(|(name, scores)| Some((name, scores?)));
        rows.try_for_each(|(name, scores)| write!(f, "\n{name:30} {scores}"))
    }
}
