use cphy_control::LeastSquares;
use nalgebra::{DMatrix, DVector};

use super::cone::{is_definite, nearest_definite};
use super::{Certainty, Evidence, WeightEstimate};
use crate::triangular::Triangular;
use crate::{Entry, Error, RewardWeights};

/// A direction is free unless changing the weights along it by their own size moves the fit by
/// this many times the noise of one sample. Averaging cannot replace this: noise in the errors
/// biases a weaker direction however many samples there are.
const LEAST_STRENGTH: f64 = 2.0;
/// A weight that a free direction moves by less than this share of its size is still determined.
const LOOSEST_TIE: f64 = 0.02;

/// The solution of the equations, in unknowns that are each scaled to about one.
pub(super) struct Fit {
    pub weights: RewardWeights,
    sizes: DVector<f64>,
    values: DVector<f64>,
    /// The directions that the data fixes, each scaled to its uncertainty.
    spread: DMatrix<f64>,
    /// An orthonormal basis of the other directions.
    free: DMatrix<f64>,
}

impl Fit {
    /// Solves the equations three times, as their scales and the unknowns' depend on the weights.
    pub fn new(evidence: &Evidence) -> Result<Self, Error> {
        let mut weights = evidence.first_guess();
        for _ in 0..2 {
            let (sizes, equations) = scaled_equations(evidence, &weights)?;
            // If the data fixes every weight, and they come out definite, they need no analysis.
            let all_fixed =
                evidence.blind_scales == 0 && equations.is_stronger_than(LEAST_STRENGTH);
            let plain = all_fixed.then(|| equations.solve()).flatten();
            weights = match plain.filter(|values| is_definite(evidence, values)) {
                Some(values) => evidence.weights(values.component_mul(&sizes).as_slice()),
                None => Self::analyse(evidence, sizes, &equations)?.weights,
            };
        }
        let (sizes, equations) = scaled_equations(evidence, &weights)?;
        Self::analyse(evidence, sizes, &equations)
    }

    fn analyse(
        evidence: &Evidence,
        sizes: DVector<f64>,
        equations: &Triangular,
    ) -> Result<Self, Error> {
        let (matrix, constants, count) = (&equations.factor, &equations.values, sizes.len());
        let no_targets = DMatrix::zeros(0, count);
        let (strengths, directions) =
            LeastSquares::from_samples(&matrix.transpose(), &no_targets)?.principal_directions()?;
        let strong = strengths.iter().take_while(|&&strength| strength >= LEAST_STRENGTH).count();
        let fixed = strong.min(count.saturating_sub(evidence.blind_scales));
        let (bound, free) =
            (directions.columns(0, fixed), directions.columns(fixed, count - fixed).into_owned());

        let mut values = DVector::zeros(count);
        if fixed > 0 {
            values = bound * solve(&(matrix * bound), constants)?;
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

        let unexplained = (matrix * &values - constants).norm().hypot(equations.unexplained);
        let mut spread = bound.into_owned();
        for (mut direction, strength) in spread.column_iter_mut().zip(&strengths) {
            direction *= (1.0 / evidence.samples.sqrt() + unexplained + 1.0 / strength) / strength;
        }
        let weights = evidence.weights(values.component_mul(&sizes).as_slice());
        Ok(Self { weights, sizes, values, spread, free })
    }

    pub fn free_directions(&self, evidence: &Evidence) -> Vec<RewardWeights> {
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

/// The sizes of the unknowns at `weights`, and the equations in units of those sizes.
fn scaled_equations(
    evidence: &Evidence,
    weights: &RewardWeights,
) -> Result<(DVector<f64>, Triangular), Error> {
    let (sizes, (mut matrix, constants)) =
        (sizes(evidence, weights), evidence.equations(&weights.r)?);
    matrix.column_iter_mut().zip(&sizes).for_each(|(mut column, &size)| column *= size);
    Ok((sizes, Triangular::of(&matrix, constants.as_slice())?))
}

/// The natural size of each unknown. That of Q comes from Q + KᵀRK, which is not zero where Q is.
fn sizes(evidence: &Evidence, weights: &RewardWeights) -> DVector<f64> {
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

/// Least squares on independent columns.
fn solve(matrix: &DMatrix<f64>, constants: &DVector<f64>) -> Result<DVector<f64>, Error> {
    let solution = Triangular::of(matrix, constants.as_slice())?.solve();
    Ok(solution.ok_or(cphy_control::Error::Overflow { what: "a weight" })?)
}
