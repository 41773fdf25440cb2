use cphy_control::{LeastSquares, Rank};
use nalgebra::{DMatrix, DVector};

use super::cone::nearest_definite;
use super::{Certainty, Evidence, WeightEstimate};
use crate::{Entry, Error, Weights};

/// A direction is free unless changing the weights along it by their own size moves the fit by
/// this many times the noise of one sample. Averaging cannot replace this: noise in the errors
/// biases a weaker direction however many samples there are.
const LEAST_STRENGTH: f64 = 2.0;
/// A weight that a free direction moves by less than this share of its size is still determined.
const LOOSEST_TIE: f64 = 0.02;

/// The solution of the equations, in unknowns that are each scaled to about one.
pub(super) struct Fit {
    pub weights: Weights,
    sizes: DVector<f64>,
    values: DVector<f64>,
    /// The directions that the data fixes, each scaled to its uncertainty.
    spread: DMatrix<f64>,
    /// An orthonormal basis of the other directions.
    free: DMatrix<f64>,
}

impl Fit {
    /// Solves the equations as scaled by `previous`.
    pub fn new(evidence: &Evidence, previous: &Weights) -> Result<Self, Error> {
        let sizes = sizes(evidence, previous);
        let (matrix, constants) = evidence.equations(&previous.r)?;
        let matrix = matrix * DMatrix::from_diagonal(&sizes);
        let count = sizes.len();

        let no_targets = DMatrix::zeros(0, constants.len());
        let (strengths, directions) =
            LeastSquares::from_samples(&matrix.transpose(), &no_targets)?.principal_directions()?;
        let strong = strengths.iter().take_while(|&&strength| strength >= LEAST_STRENGTH).count();
        let fixed = strong.min(count.saturating_sub(evidence.blind_scales));
        let (bound, free) =
            (directions.columns(0, fixed), directions.columns(fixed, count - fixed).into_owned());

        let mut values = DVector::zeros(count);
        if fixed > 0 {
            values = bound * solve(&(&matrix * bound), &constants)?;
        }
        if fixed < count {
            values += &free * nearest_to_guess(evidence, &sizes, &values, &free)?;
        }
        let firmness = |at: usize| {
            if at < fixed {
                strengths[at]
            } else {
                1e-3 * strengths[..fixed].last().unwrap_or(&1.0)
            }
        };
        let metric =
            DMatrix::from_fn(count, count, |row, column| firmness(row) * directions[(column, row)]);
        let values = nearest_definite(evidence, &values, &metric);

        let unexplained = (&matrix * &values - constants).norm();
        let mut spread = bound.into_owned();
        for (mut direction, strength) in spread.column_iter_mut().zip(&strengths) {
            direction *= (1.0 / evidence.samples.sqrt() + unexplained + 1.0 / strength) / strength;
        }
        let weights = evidence.weights(values.component_mul(&sizes).as_slice());
        Ok(Self { weights, sizes, values, spread, free })
    }

    pub fn free_directions(&self, evidence: &Evidence) -> Vec<Weights> {
        let unscaled =
            self.free.column_iter().map(|direction| direction.component_mul(&self.sizes));
        unscaled.map(|direction| evidence.weights(direction.as_slice())).collect()
    }

    pub fn estimates(&self, evidence: &Evidence) -> Vec<WeightEstimate> {
        let entries = || evidence.entries.iter().copied().enumerate();
        let estimate = |(at, entry)| {
            // The uncertainty of this unknown less `ratio` times another, if the data ties it down.
            let tied = |other: usize, ratio: f64| {
                let difference =
                    |basis: &DMatrix<f64>| (basis.row(at) - basis.row(other) * ratio).norm();
                let slack = difference(&self.free) * self.values.norm();
                (slack <= LOOSEST_TIE).then(|| (difference(&self.spread) + slack) * self.sizes[at])
            };
            let up_to_scale = |(anchor, entry)| match entry {
                Entry::R(input, column) if input == column => {
                    let uncertainty = tied(anchor, self.values[at] / self.values[anchor])?;
                    Some(Certainty::UpToScale { input, uncertainty })
                }
                _ => None,
            };
            let determined = tied(at, 0.0).map(|uncertainty| Certainty::Determined { uncertainty });
            let certainty = determined
                .or_else(|| entries().find_map(up_to_scale))
                .unwrap_or(Certainty::Undetermined);
            WeightEstimate { entry, value: self.values[at] * self.sizes[at], certainty }
        };
        entries().map(estimate).collect()
    }
}

/// The natural size of each unknown. That of Q comes from Q + KᵀRK, which is not zero where Q is.
fn sizes(evidence: &Evidence, weights: &Weights) -> DVector<f64> {
    let form = weights.under(&evidence.gain.coefficients);
    let size = |matrix: &DMatrix<f64>, i, j| {
        let floor = (1e-12 * matrix.amax()).max(1e-150);
        matrix[(i, i)].max(floor).sqrt() * matrix[(j, j)].max(floor).sqrt()
    };
    let sizes = evidence.entries.iter().map(|entry| match *entry {
        Entry::Q(i, j) => size(&form, i, j),
        Entry::R(i, j) => size(&weights.r, i, j),
    });
    DVector::from_iterator(evidence.entries.len(), sizes)
}

/// The move along `free` that brings R, and far less urgently Q, nearest to the first guess.
fn nearest_to_guess(
    evidence: &Evidence,
    sizes: &DVector<f64>,
    values: &DVector<f64>,
    free: &DMatrix<f64>,
) -> Result<DVector<f64>, Error> {
    let guess = evidence.first_guess();
    let (mut matrix, mut constants) = (free.clone(), -values);
    for (at, entry) in evidence.entries.iter().enumerate() {
        let (target, urgency) = match *entry {
            Entry::Q(i, j) => (guess.q[(i, j)], 1e-4),
            Entry::R(i, j) => (guess.r[(i, j)], 1.0),
        };
        constants[at] = urgency * (constants[at] + target / sizes[at]);
        matrix.row_mut(at).scale_mut(urgency);
    }
    solve(&matrix, &constants)
}

fn solve(matrix: &DMatrix<f64>, constants: &DVector<f64>) -> Result<DVector<f64>, Error> {
    let targets = DMatrix::from_row_slice(1, constants.len(), constants.as_slice());
    let fit =
        LeastSquares::from_samples(&matrix.transpose(), &targets)?.solve(Rank::Tolerance(0.0))?;
    Ok(fit.coefficients.row(0).transpose())
}
