use crate::linalg::{Factors, congruence, times_transposed};
use crate::simd::with_simd;
use crate::{Error, Gaussian, Matrix, MotionModel};

/// The Rauch-Tung-Striebel smoother: each of the `filtered` states, improved by all later ones.
///
/// `filtered[k]` is the filter's state at `times_s[k]`, whether or not a measurement came then.
/// With the gain `G = P Fᵀ (F P Fᵀ + Q)⁻¹`, the mean becomes `x + G (x' - f(x))` and the
/// covariance `(I - G F) P (I - G F)ᵀ + G (Q + P') Gᵀ`, where `x', P'` is the next smoothed
/// state. A nonlinear model is linearised at the filtered mean.
///
/// # Errors
/// [`Error::Invalid`] if the lists differ in length or time runs backward; [`Error::NotFinite`] or
/// [`Error::NotCovariance`] if a state is unusable.
pub fn smooth<const N: usize>(
    motion: &impl MotionModel<N>,
    times_s: &[f64],
    filtered: &[Gaussian<N>],
) -> Result<Vec<Gaussian<N>>, Error> {
    cphy_core::Error::check_length("times", filtered.len(), times_s.len())?;
    let mut smoothed = filtered.to_vec();
    with_simd!(_simd => {
        for later in (1..filtered.len()).rev() {
            let step_s = times_s[later] - times_s[later - 1];
            smoothed[later - 1] = step_back(motion, &filtered[later - 1], &smoothed[later], step_s)?;
        }
        Ok(smoothed)
    })
}

/// The filtered `state`, improved by the smoothed one that is `step_s` later.
#[inline(always)]
fn step_back<const N: usize>(
    motion: &impl MotionModel<N>,
    state: &Gaussian<N>,
    next: &Gaussian<N>,
    step_s: f64,
) -> Result<Gaussian<N>, Error> {
    cphy_core::Error::check_not_negative("the time step", step_s)?;
    let predicted = motion.propagate(state, step_s).finite("predicted state")?;
    let jacobian = motion.jacobian(&state.mean, step_s);
    let gain = Factors::new(&predicted.covariance, "predicted covariance")?
        .divide(&times_transposed(&state.covariance, &jacobian));
    let kept = Matrix::identity() - times_transposed(&gain, &jacobian.transpose());
    let mean = state.mean + times_transposed(&gain, &(next.mean - predicted.mean).transpose());
    let covariance = congruence(&kept, &state.covariance)
        + congruence(&gain, &(motion.noise(step_s) + next.covariance));
    Gaussian { mean, covariance }.finite("smoothed state")
}
