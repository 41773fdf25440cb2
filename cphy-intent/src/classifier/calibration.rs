//! What is fitted on held-out examples after training.

use cphy_core::softmax;

/// The temperature from 1 to 20 that gives `classes` the highest likelihood. It never sharpens:
/// a few easy validation flights are no reason to be surer than training was.
pub(super) fn best_temperature(logits: &[f32], classes: &[usize]) -> f64 {
    let surprise = |temperature: f64| -> f64 {
        let rows = logits.chunks(logits.len() / classes.len()).zip(classes);
        rows.map(|(row, &class)| -softmax(row, temperature)[class].max(1e-300).ln()).sum()
    };
    let candidates = (0..=60).map(|step| 20_f64.powf(f64::from(step) / 60.0));
    let scored = candidates.map(|temperature| (temperature, surprise(temperature)));
    scored.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(1.0, |best| best.0)
}

/// The split-conformal quantile of one or more `scores`: a new score from the same source is at
/// most this with probability `share`.
pub(crate) fn quantile(mut scores: Vec<f64>, share: f64) -> f64 {
    let rank = (share * (scores.len() + 1) as f64).ceil() as usize;
    let index = rank.clamp(1, scores.len()) - 1;
    *scores.select_nth_unstable_by(index, f64::total_cmp).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_temperature_brings_confidence_down_to_the_hit_rate() {
        // Always 4 ahead and right three times in four: 4 / T = ln 3.
        let temperature = best_temperature(&[4.0, 0.0].repeat(4), &[0, 0, 0, 1]);
        assert!((temperature / (4.0 / 3_f64.ln()) - 1.0).abs() < 0.03, "{temperature}");
    }

    #[test]
    fn the_quantile_leaves_room_for_the_new_score() {
        assert_eq!(quantile((1..=19).rev().map(f64::from).collect(), 0.9), 18.0);
        assert_eq!(quantile(vec![3.0], 0.9), 3.0);
    }
}
