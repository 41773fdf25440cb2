use serde::Serialize;

use crate::Error;

const BINS: usize = 10;

/// How well stated probabilities match what happened, in ten bins of equal width.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Reliability {
    /// The bins that hold a case, in order of probability.
    pub bins: Vec<ReliabilityBin>,
    /// Expected calibration error: the mean over cases of their bin's |probability − frequency|.
    pub calibration_error: f64,
}

/// The cases within one tenth of the probability scale.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct ReliabilityBin {
    /// How many there are.
    pub cases: usize,
    /// Their mean stated probability.
    pub probability: f64,
    /// The share that came true.
    pub frequency: f64,
}

impl Reliability {
    /// Scores `(stated probability, came true)` pairs.
    ///
    /// # Errors
    /// [`Error::Empty`] without pairs, and [`Error::OutOfRange`] for a probability outside 0 to 1.
    pub fn new(pairs: impl IntoIterator<Item = (f64, bool)>) -> Result<Self, Error> {
        let mut bins = vec![ReliabilityBin::default(); BINS];
        for (stated, came_true) in pairs {
            Error::check_share("a probability", stated)?;
            let bin = &mut bins[((stated * BINS as f64) as usize).min(BINS - 1)];
            bin.cases += 1;
            bin.probability += stated;
            bin.frequency += f64::from(came_true);
        }
        bins.retain(|bin| bin.cases > 0);
        for bin in &mut bins {
            bin.probability /= bin.cases as f64;
            bin.frequency /= bin.cases as f64;
        }
        let cases: usize = bins.iter().map(|bin| bin.cases).sum();
        if cases == 0 {
            return Err(Error::Empty { what: "probabilities" });
        }
        let miss =
            |bin: &ReliabilityBin| bin.cases as f64 * (bin.probability - bin.frequency).abs();
        Ok(Self { calibration_error: bins.iter().map(miss).sum::<f64>() / cases as f64, bins })
    }
}

/// The area under the ROC curve: the chance that a positive outscores a negative, ties being half.
///
/// # Errors
/// [`Error::Empty`] if either side has no score, and [`Error::OutOfRange`] for one not finite.
pub fn auroc(positives: &[f64], negatives: &[f64]) -> Result<f64, Error> {
    if positives.is_empty() || negatives.is_empty() {
        return Err(Error::Empty { what: "scores on one side" });
    }
    for &score in positives.iter().chain(negatives) {
        Error::check_finite("a score", score)?;
    }
    let (ours, theirs) = (sorted_keys(positives), sorted_keys(negatives));
    // How many negatives are below each positive in turn, and how many are not above it.
    let (mut below, mut not_above, mut total) = (0, 0, 0_u64);
    for key in ours {
        below += theirs[below..].iter().take_while(|&&other| other < key).count();
        not_above += theirs[not_above..].iter().take_while(|&&other| other <= key).count();
        total += (below + not_above) as u64;
    }
    Ok(total as f64 / (2.0 * positives.len() as f64 * negatives.len() as f64))
}

/// Integers that compare as `scores` do, and are faster to sort.
fn sorted_keys(scores: &[f64]) -> Vec<i64> {
    let key = |score: &f64| score.abs().to_bits() as i64 * score.signum() as i64;
    let mut keys: Vec<i64> = scores.iter().map(key).collect();
    keys.sort_unstable();
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auroc_counts_ordered_pairs_and_half_of_ties() {
        assert_eq!(auroc(&[0.35, 0.8], &[0.1, 0.4]), Ok(0.75));
        assert_eq!(auroc(&[1.0], &[1.0, 1.0]), Ok(0.5));
        assert_eq!(auroc(&[-1.0, -0.0], &[-2.0, 0.0]), Ok(0.625));
        assert!(auroc(&[f64::NAN], &[1.0]).is_err());
    }

    #[test]
    fn calibration_error_weights_bins_by_their_cases() {
        let pairs = [(1.0, true), (0.9, false), (0.95, true), (0.25, false)];
        let expected = 0.75 * (0.95 - 2.0 / 3.0) + 0.25 * 0.25;
        let error = Reliability::new(pairs).unwrap().calibration_error;
        approx::assert_abs_diff_eq!(error, expected, epsilon = 1e-12);
    }
}
