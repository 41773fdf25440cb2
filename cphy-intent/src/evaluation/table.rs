//! Scores as lines of text.

use super::IntentScores;

const COLUMNS: [&str; 11] = [
    "flights", "verdict", "sure+bad", "accuracy", "macro-F1", "calib.", "AUROC", "MAE m", "vs CV",
    "held 15", "held 30",
];

impl IntentScores {
    /// The heading of a table of [`table_row`](Self::table_row)s.
    pub fn table_header() -> String {
        line("", 28, 9, COLUMNS.map(String::from))
    }

    /// The main figures on one line. A dash stands for one that there was nothing to score for.
    pub fn table_row(&self, name: &str) -> String {
        let boxes = self.boxes.as_ref();
        let figures = [
            Some(self.verdict_accuracy),
            Some(self.confidently_wrong),
            self.accuracy,
            self.macro_average.map(|scores| scores.f1),
            self.reliability.as_ref().map(|reliability| reliability.calibration_error),
            self.novelty_auroc,
            boxes.map(|boxes| boxes.predicted.mae),
            boxes.map(|boxes| boxes.predicted.mae / boxes.constant_velocity.mae),
            boxes.map(|boxes| boxes.bound_coverage[0]),
            boxes.map(|boxes| boxes.bound_coverage[1]),
        ];
        let cells =
            figures.map(|figure| figure.map_or("-".to_owned(), |figure| format!("{figure:.3}")));
        line(name, 28, 9, [self.flights.to_string()].into_iter().chain(cells))
    }

    /// The confusion matrix, with a line for each true label.
    pub fn confusion_table(&self) -> Vec<String> {
        let Some(confusion) = &self.confusion else { return Vec::new() };
        let width = self.labels.iter().map(|label| label.chars().count()).fold(12, usize::max) + 2;
        let rows = self.labels.iter().zip(confusion.rows());
        let rows = rows
            .map(|(label, counts)| line(label, width, width, counts.iter().map(usize::to_string)));
        [line("true \\ given", width, width, self.labels.clone())].into_iter().chain(rows).collect()
    }
}

fn line(
    name: &str,
    name_width: usize,
    width: usize,
    cells: impl IntoIterator<Item = String>,
) -> String {
    cells
        .into_iter()
        .fold(format!("{name:name_width$}"), |line, cell| format!("{line}{cell:>width$}"))
}
