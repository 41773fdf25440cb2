//! Keeps Q positive semi-definite and R positive definite.

use nalgebra::{DMatrix, DVector};

use super::Evidence;
use crate::{Entry, RewardWeights};

/// The least eigenvalue of R, once its diagonal is scaled to about one.
const R_FLOOR: f64 = 1e-6;
/// The widest ratio of firmness that Newton's equations can hold in `f64`.
const WIDEST_METRIC: f64 = 1e5;
const MOST_NEWTON_STEPS: usize = 50;

/// The unknowns nearest to `target`, in the norm ‖`metric` θ‖, that give definite weights. The rows
/// of `metric` are orthogonal, the longest first.
///
/// Clipping the eigenvalues would spoil what the data measured well in order to mend what it
/// measured badly. This follows the central path of a log-determinant barrier instead.
pub(super) fn nearest_definite(
    evidence: &Evidence,
    target: &DVector<f64>,
    metric: &DMatrix<f64>,
) -> DVector<f64> {
    if is_definite(evidence, target) {
        return target.clone();
    }
    let (mut metric, count) = (metric.clone(), target.len());
    let softest = metric.row(count - 1).norm();
    for mut row in metric.row_iter_mut() {
        let length = row.norm();
        row *= (length / softest).min(WIDEST_METRIC) / length;
    }
    let curvature = metric.tr_mul(&metric);
    let units: Vec<RewardWeights> = evidence.units().collect();
    let on_diagonal = |&(Entry::Q(i, j) | Entry::R(i, j)): &Entry| f64::from(i == j);
    let mut values = DVector::from_iterator(count, evidence.entries.iter().map(on_diagonal));

    let mut barrier = (&metric * (&values - target)).norm_squared();
    while (1e-18..f64::INFINITY).contains(&barrier) {
        for _ in 0..MOST_NEWTON_STEPS {
            let Some(inverses) = barrier_inverses(evidence, &values) else { return values };
            let mut gradient = &curvature * (&values - target) / barrier;
            let mut hessian = &curvature / barrier;
            for (column, unit) in units.iter().enumerate() {
                let [q, r] = &inverses;
                gradient[column] -= q.dot(&unit.q) + r.dot(&unit.r);
                let (of_q, of_r) = (q * &unit.q * q, r * &unit.r * r);
                for (row, entry) in evidence.entries.iter().enumerate() {
                    let (matrix, i, j) = match *entry {
                        Entry::Q(i, j) => (&of_q, i, j),
                        Entry::R(i, j) => (&of_r, i, j),
                    };
                    hessian[(row, column)] += matrix[(i, j)] * if i == j { 1.0 } else { 2.0 };
                }
            }
            // Rounding ends the path here, at a point that is still inside.
            let Some(factor) = hessian.cholesky() else { return values };
            let step = factor.solve(&gradient);
            let decrement = step.dot(&gradient).sqrt();
            let next = &values - step / (1.0 + decrement);
            if !is_definite(evidence, &next) {
                return values;
            }
            values = next;
            if decrement < 0.1 {
                break;
            }
        }
        barrier /= 8.0;
    }
    values
}

pub(super) fn is_definite(evidence: &Evidence, values: &DVector<f64>) -> bool {
    barrier_inverses(evidence, values).is_some()
}

/// The inverses of Q and of R less its floor, or `None` unless both are positive definite.
fn barrier_inverses(evidence: &Evidence, values: &DVector<f64>) -> Option<[DMatrix<f64>; 2]> {
    let RewardWeights { q, r } = evidence.weights(values.as_slice());
    let floor = DMatrix::from_diagonal_element(r.nrows(), r.nrows(), R_FLOOR);
    Some([q.cholesky()?.inverse(), (r - floor).cholesky()?.inverse()])
}
