use std::fmt;

use cphy_control::{ContinuousSystem, Cost, RiccatiSolution, rows};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::symmetric::sandwich;
use crate::{Demonstration, Error};

/// The weights of the reward ξ = eᵀ Q e + uᵀ R u, where e is the reference minus the state.
///
/// As in the paper this "reward" is a cost: the controller keeps it small.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RewardWeights {
    /// The symmetric weight of the tracking error.
    #[serde(with = "rows")]
    pub q: DMatrix<f64>,
    /// The symmetric weight of the input.
    #[serde(with = "rows")]
    pub r: DMatrix<f64>,
}

/// One weight: a row and a column of Q or R, from 0, on or above the diagonal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Entry {
    /// An entry of Q.
    Q(usize, usize),
    /// An entry of R.
    R(usize, usize),
}

impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Q(row, column) => write!(formatter, "Q[{row}, {column}]"),
            Self::R(row, column) => write!(formatter, "R[{row}, {column}]"),
        }
    }
}

impl RewardWeights {
    /// The weights with the diagonals `q` and `r`.
    pub fn diagonal(q: &[f64], r: &[f64]) -> Self {
        let matrix = |diagonal: &[f64]| DMatrix::from_diagonal(&diagonal.to_vec().into());
        Self { q: matrix(q), r: matrix(r) }
    }

    /// The paper's weights for the hover model: Q = diag(1, 1, 1, 5, 5, 5) and R = 5 I.
    pub fn paper() -> Self {
        Self::diagonal(&[1.0, 1.0, 1.0, 5.0, 5.0, 5.0], &[5.0; 3])
    }

    /// The regulator that these weights give `system` (Eq. 17).
    ///
    /// # Errors
    /// Those of [`Cost::new`] and [`lqr`](cphy_control::LinearSystem::lqr).
    pub fn regulator(&self, system: &ContinuousSystem) -> Result<RiccatiSolution, Error> {
        Ok(system.lqr(&self.cost()?)?)
    }

    /// The reward ξ of each sample of `flight`.
    ///
    /// # Errors
    /// Those of [`Cost::new`], and [`Error::Invalid`] if the flight has other sizes.
    pub fn rewards(&self, flight: &Demonstration) -> Result<Vec<f64>, Error> {
        self.cost()?;
        flight.check_sizes(self.q.nrows(), self.r.nrows())?;
        let forms = |weight: &DMatrix<f64>, samples: &DMatrix<f64>| {
            (weight * samples).component_mul(samples).row_sum()
        };
        Ok((forms(&self.q, flight.errors()) + forms(&self.r, flight.inputs())).data.into())
    }

    /// The mean of [`rewards`](Self::rewards), for weights that have been checked.
    pub(crate) fn mean_reward(&self, flight: &Demonstration) -> Result<f64, Error> {
        flight.check_sizes(self.q.nrows(), self.r.nrows())?;
        let total = total_form(&self.q, flight.errors()) + total_form(&self.r, flight.inputs());
        Ok(total / flight.samples() as f64)
    }

    pub(crate) fn cost(&self) -> Result<Cost, Error> {
        Ok(Cost::new(self.q.clone(), self.r.clone())?)
    }

    /// M = Q + Kᵀ R K, the reward as a form in the error alone under u = K e.
    pub(crate) fn under(&self, gain: &DMatrix<f64>) -> DMatrix<f64> {
        &self.q + sandwich(gain, &self.r)
    }
}

/// The sum of xᵀ `weight` x over the columns x of `samples`.
fn total_form(weight: &DMatrix<f64>, samples: &DMatrix<f64>) -> f64 {
    // At the hover model's sizes, the sums of products stay in registers.
    fn unrolled<const N: usize>(weight: &DMatrix<f64>, samples: &DMatrix<f64>) -> f64 {
        let mut sums = [[0.0; N]; N];
        for sample in samples.as_slice().as_chunks::<N>().0 {
            for (row, sums) in sums.iter_mut().enumerate() {
                (row / 2 * 2..N).for_each(|column| sums[column] += sample[row] * sample[column]);
            }
        }
        weight.dot(&DMatrix::from_fn(N, N, |i, j| sums[i.min(j)][i.max(j)]))
    }
    match samples.nrows() {
        3 => unrolled::<3>(weight, samples),
        6 => unrolled::<6>(weight, samples),
        _ => (weight * samples).dot(samples),
    }
}
