use serde::Serialize;

use crate::Error;

/// The errors of a regressor. Each is found for every output alone and then averaged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct RegressionScores {
    /// Root of the mean squared error.
    pub rmse: f64,
    /// Mean absolute error.
    pub mae: f64,
    /// One minus the squared error over the truth's variance. An output whose truth is constant
    /// scores 1 if it is predicted exactly and 0 if not.
    pub r_squared: f64,
}

impl RegressionScores {
    /// Scores `predictions` against `truths`; both have a row of outputs for each case.
    ///
    /// # Errors
    /// [`Error::Empty`], [`Error::LengthMismatch`], and [`Error::OutOfRange`] for a value that is
    /// not finite.
    pub fn new<Row: AsRef<[f64]>>(truths: &[Row], predictions: &[Row]) -> Result<Self, Error> {
        let outputs = truths.first().map_or(0, |row| row.as_ref().len());
        if outputs == 0 {
            return Err(Error::Empty { what: "values to score" });
        }
        Error::check_length("predictions", truths.len(), predictions.len())?;
        for row in truths.iter().chain(predictions) {
            Error::check_length("outputs", outputs, row.as_ref().len())?;
            for &value in row.as_ref() {
                Error::check_finite("a value to score", value)?;
            }
        }

        let cases = truths.len() as f64;
        let mut scores = Self::default();
        for output in 0..outputs {
            let truth = || truths.iter().map(|row| row.as_ref()[output]);
            let errors = || truth().zip(predictions).map(|(t, row)| row.as_ref()[output] - t);
            let mean = truth().sum::<f64>() / cases;
            let spread: f64 = truth().map(|t| (t - mean).powi(2)).sum();
            let squared: f64 = errors().map(|error| error * error).sum();
            let r_squared =
                if spread > 0.0 { 1.0 - squared / spread } else { f64::from(squared == 0.0) };
            scores.rmse += (squared / cases).sqrt() / outputs as f64;
            scores.mae += errors().map(f64::abs).sum::<f64>() / cases / outputs as f64;
            scores.r_squared += r_squared / outputs as f64;
        }
        Ok(scores)
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn scores_are_means_over_the_outputs() {
        let scores =
            RegressionScores::new(&[[0.0, 5.0], [4.0, 5.0]], &[[1.0, 5.0], [1.0, 5.0]]).unwrap();
        assert_abs_diff_eq!(scores.mae, 2.0 / 2.0);
        assert_abs_diff_eq!(scores.rmse, 5f64.sqrt() / 2.0);
        assert_abs_diff_eq!(scores.r_squared, (1.0 - 10.0 / 8.0 + 1.0) / 2.0);
        assert!(RegressionScores::new(&[[0.0]], &[]).is_err());
    }
}
