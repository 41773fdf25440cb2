//! The physics-informed feedback of Eq. 8.

use nalgebra::{DMatrix, DVector};

use super::{ContinuousReservoirSettings, Dynamics, State};
use crate::ridge::Affine;
use crate::{Error, TimeSeries};

/// `ε` for each step of the horizon.
const DAMPING_A_STEP: f64 = 1e-4;
/// A larger `ℬ` would bury `𝒜` in its rounding error. It already holds its direction still.
const MOST_FEEDBACK: f64 = 1e8;

/// Runs through `series` with `ℬ` renewed at each step, and leaves the last `ℬ` in `dynamics`.
pub(super) fn adapt(
    dynamics: &mut Dynamics,
    readout: &Affine,
    series: &TimeSeries,
    settings: &ContinuousReservoirSettings,
) -> Result<(), Error> {
    let plain = dynamics.recurrent.clone();
    let output = readout.weights.transpose();
    let output_inverse = pseudo_inverse(output.clone())?;
    let damping = DAMPING_A_STEP * settings.horizon_steps as f64;
    let mut state = State::new(dynamics);
    for (row, target) in series.pairs(settings.horizon_steps) {
        state.step(dynamics, row);
        let wanted = DVector::from_column_slice(target) - &readout.bias;
        let error = &output * &state.units - &wanted;
        let state_error = &state.units - &output_inverse * wanted;
        let slopes = state.drive.map(|drive| 1.0 - drive.tanh().powi(2));
        let sensitivity = DMatrix::from_fn(output.nrows(), output.ncols(), |channel, unit| {
            output[(channel, unit)] * slopes[unit]
        });
        let demand = error * settings.feedback_gain - &sensitivity * (&plain * &state_error);

        // B₁ = p r̃ᵀ, so B₁ᵀB₁ = ‖p‖² r̃ r̃ᵀ.
        let size = left_factor(sensitivity, &state_error, &demand)?.norm_squared();
        let size = size.min(MOST_FEEDBACK / state_error.norm_squared());
        dynamics.recurrent.copy_from(&plain);
        dynamics.recurrent.ger(-0.5 * size, &state_error, &state_error, 1.0);
        (0..settings.units).for_each(|unit| dynamics.recurrent[(unit, unit)] -= 0.5 * damping);
    }
    Ok(())
}

/// The `p` for which `mat(−g† demand) = p r̃ᵀ`, with `g = −G ⊗ r̃ᵀ` and `G` the sensitivity.
///
/// The pseudo-inverse of a Kronecker product is the product of the pseudo-inverses, so
/// `p = G† demand / ‖r̃‖²` and the wide matrix `g` is never formed.
fn left_factor(
    sensitivity: DMatrix<f64>,
    state_error: &DVector<f64>,
    demand: &DVector<f64>,
) -> Result<DVector<f64>, Error> {
    Ok(pseudo_inverse(sensitivity)? * demand / state_error.norm_squared().max(f64::MIN_POSITIVE))
}

fn pseudo_inverse(matrix: DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
    let negligible = 1e-12 * matrix.amax();
    let inverse = matrix
        .try_svd(true, true, 5.0 * f64::EPSILON, 10_000)
        .and_then(|svd| svd.pseudo_inverse(negligible).ok());
    inverse.ok_or_else(|| Error::Readout { reason: "a pseudo-inverse did not converge".into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kronecker_form_equals_the_dense_pseudo_inverse() {
        const UNITS: usize = 12;
        for seed in 0..6 {
            let random = Dynamics::new(UNITS, 5, 1.0, seed).input;
            let mut sensitivity = random.columns(0, 3).transpose();
            if seed % 2 == 1 {
                // As for a constant channel.
                sensitivity.row_mut(1).fill(0.0);
            }
            let state_error = random.column(3).into_owned();
            let demand = random.column(4).rows(0, 3).into_owned();

            let g = -sensitivity.kronecker(&state_error.transpose());
            let u = -g.pseudo_inverse(1e-10).unwrap() * &demand;
            let dense = DMatrix::from_row_slice(UNITS, UNITS, u.as_slice());
            let factored =
                left_factor(sensitivity, &state_error, &demand).unwrap() * state_error.transpose();
            approx::assert_abs_diff_eq!(factored, dense, epsilon = 1e-12);
        }
    }
}
