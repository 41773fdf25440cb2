use serde::Serialize;

use crate::Error;

/// How often each true class was given each predicted class.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct ConfusionMatrix {
    counts: Vec<Vec<usize>>,
}

/// Precision, recall and their harmonic mean. A ratio with nothing to count is zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct ClassScores {
    /// The share of the predictions of a class that were right.
    pub precision: f64,
    /// The share of a class's cases that were found.
    pub recall: f64,
    /// The harmonic mean of the two.
    pub f1: f64,
}

impl ConfusionMatrix {
    /// Counts `(truth, prediction)` pairs of class indices below `classes`.
    ///
    /// # Errors
    /// [`Error::Empty`] without pairs, and [`Error::OutOfRange`] for too large an index or more
    /// than 4,096 classes.
    pub fn new(
        classes: usize,
        pairs: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<Self, Error> {
        Error::check("the number of classes", classes as f64, classes <= 4096, "at most 4,096")?;
        let mut matrix = Self { counts: vec![vec![0; classes]; classes] };
        for (truth, prediction) in pairs {
            let index = truth.max(prediction);
            Error::check("a class", index as f64, index < classes, "below the number of classes")?;
            matrix.counts[truth][prediction] += 1;
        }
        if matrix.total() == 0 {
            return Err(Error::Empty { what: "predictions" });
        }
        Ok(matrix)
    }

    /// One row for each true class, with a count for each predicted class.
    pub fn rows(&self) -> &[Vec<usize>] {
        &self.counts
    }

    /// The number of cases.
    pub fn total(&self) -> usize {
        self.counts.iter().flatten().sum()
    }

    /// The share of cases that were right.
    pub fn accuracy(&self) -> f64 {
        ratio(self.counts.iter().enumerate().map(|(class, row)| row[class]).sum(), self.total())
    }

    /// The scores of each class against the rest; `None` for a class with no true case.
    pub fn per_class(&self) -> Vec<Option<ClassScores>> {
        let scores = self.counts.iter().enumerate().map(|(class, row)| {
            let (hits, cases) = (row[class], row.iter().sum::<usize>());
            let predictions: usize = self.counts.iter().map(|row| row[class]).sum();
            (cases > 0).then(|| ClassScores {
                precision: ratio(hits, predictions),
                recall: ratio(hits, cases),
                f1: ratio(2 * hits, cases + predictions),
            })
        });
        scores.collect()
    }

    /// The unweighted means over the classes that have a true case. Predicting any other class,
    /// such as "unknown", counts as a miss.
    pub fn macro_average(&self) -> ClassScores {
        let present: Vec<ClassScores> = self.per_class().into_iter().flatten().collect();
        let mean = |score: fn(&ClassScores) -> f64| {
            present.iter().map(score).sum::<f64>() / present.len() as f64
        };
        ClassScores {
            precision: mean(|class| class.precision),
            recall: mean(|class| class.recall),
            f1: mean(|class| class.f1),
        }
    }
}

fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn scores_follow_their_definitions() {
        let pairs = [0, 1, 2, 0, 1, 2].into_iter().zip([0, 2, 1, 0, 0, 1]);
        let matrix = ConfusionMatrix::new(3, pairs).unwrap();
        // Only class 0 is ever right: precision 2/3, recall 1, F1 0.8.
        assert_abs_diff_eq!(matrix.accuracy(), 2.0 / 6.0);
        assert_abs_diff_eq!(matrix.macro_average().precision, 2.0 / 9.0);
        assert_abs_diff_eq!(matrix.macro_average().recall, 1.0 / 3.0);
        assert_abs_diff_eq!(matrix.macro_average().f1, 0.8 / 3.0);
    }

    #[test]
    fn a_class_without_cases_only_costs_recall() {
        let matrix = ConfusionMatrix::new(2, [(0, 0), (0, 1)]).unwrap();
        assert_eq!(matrix.per_class()[1], None);
        assert_abs_diff_eq!(matrix.macro_average().f1, 2.0 / 3.0);
        assert!(ConfusionMatrix::new(2, [(0, 2)]).is_err());
        assert!(ConfusionMatrix::new(2, []).is_err());
        assert!(ConfusionMatrix::new(usize::MAX, [(0, 0)]).is_err());
    }
}
