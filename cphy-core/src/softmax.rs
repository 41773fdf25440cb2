/// Probabilities from `logits`: pᵢ = exp(zᵢ / T) / Σⱼ exp(zⱼ / T).
///
/// A `temperature` T of 1 gives the plain softmax, and a higher one flattens it. It must be above
/// zero. Large logits do not overflow; one that is NaN or +∞ makes every probability NaN.
///
/// ```
/// let probabilities = cphy_core::softmax(&[1000.0, 1000.0, f32::NEG_INFINITY], 1.0);
/// assert_eq!(probabilities, [0.5, 0.5, 0.0]);
///
/// let flattened = cphy_core::softmax(&[0.0, 9_f32.ln()], 2.0);
/// assert!((flattened[1] - 0.75).abs() < 1e-7);
/// ```
pub fn softmax(logits: &[f32], temperature: f64) -> Vec<f64> {
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    let weight = |&logit: &f32| (f64::from(logit - largest) / temperature).exp();
    let mut weights: Vec<f64> = logits.iter().map(weight).collect();
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    weights
}
