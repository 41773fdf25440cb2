use cphy_control::{LeastSquares, ManoeuvreFlight, Rank, Regression};
use nalgebra::DMatrix;

use crate::Error;
use crate::symmetric::upper;

/// Inference has an unknown for every pair of states, so its work grows with their sixth power.
const MOST_STATES: usize = 24;

/// What was seen of a controller: its tracking errors, its inputs and perhaps its reward values.
///
/// Each column is a sample. Their order does not matter, so flights can be joined side by side.
#[derive(Debug, Clone, PartialEq)]
pub struct Demonstration {
    errors: DMatrix<f64>,
    inputs: DMatrix<f64>,
    rewards: Option<Vec<f64>>,
}

impl Demonstration {
    /// A demonstration without reward values. An error is the reference minus the state.
    ///
    /// # Errors
    /// [`Error::Invalid`] if there are no samples, the two differ in their number, a value is NaN
    /// or beyond ±1e40, or there are not 1 to 24 states and as many inputs at most.
    pub fn new(errors: DMatrix<f64>, inputs: DMatrix<f64>) -> Result<Self, Error> {
        for (name, count) in
            [("the number of states", errors.nrows()), ("the number of inputs", inputs.nrows())]
        {
            cphy_core::Error::check(
                name,
                count as f64,
                (1..=MOST_STATES).contains(&count),
                "from 1 to 24",
            )?;
        }
        if errors.ncols() == 0 {
            return Err(cphy_core::Error::Empty { what: "samples" }.into());
        }
        cphy_core::Error::check_length("samples of the input", errors.ncols(), inputs.ncols())?;
        check_values("a tracking error", errors.as_slice())?;
        check_values("an input", inputs.as_slice())?;
        Ok(Self { errors, inputs, rewards: None })
    }

    /// The errors and inputs of a simulated flight.
    ///
    /// # Errors
    /// Those of [`new`](Self::new).
    pub fn from_simulation(flight: &ManoeuvreFlight) -> Result<Self, Error> {
        let (references, states) = (&flight.references, &flight.states);
        cphy_core::Error::check_length("rows of references", states.nrows(), references.nrows())?;
        cphy_core::Error::check_length("references", states.ncols(), references.ncols())?;
        Self::new(references - states, flight.inputs.clone())
    }

    /// The same demonstration with the reward value of each sample.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a wrong number of values, or one that is NaN or beyond ±1e40.
    pub fn with_rewards(self, rewards: Vec<f64>) -> Result<Self, Error> {
        cphy_core::Error::check_length("reward values", self.samples(), rewards.len())?;
        check_values("a reward value", &rewards)?;
        Ok(Self { rewards: Some(rewards), ..self })
    }

    /// The tracking errors.
    pub fn errors(&self) -> &DMatrix<f64> {
        &self.errors
    }

    /// The inputs.
    pub fn inputs(&self) -> &DMatrix<f64> {
        &self.inputs
    }

    /// The reward values, if they were seen.
    pub fn rewards(&self) -> Option<&[f64]> {
        self.rewards.as_deref()
    }

    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.errors.ncols()
    }

    /// The gain K_p of u = K_p e by least squares (Eq. 18), with what the errors did not excite.
    ///
    /// # Errors
    /// Those of [`LeastSquares::solve`].
    pub fn estimate_gain(&self) -> Result<Regression, Error> {
        Ok(self.gain_problem()?.solve(Rank::default())?)
    }

    pub(crate) fn gain_problem(&self) -> Result<LeastSquares, Error> {
        Ok(LeastSquares::from_samples(&self.errors, &self.inputs)?)
    }

    /// The fit of the upper triangle of M in ξ = eᵀ M e, if there are reward values.
    pub(crate) fn form_problem(&self) -> Result<Option<LeastSquares>, Error> {
        // The products of all samples at once would take many times the errors' memory.
        const BATCH: usize = 256;
        let Some(rewards) = &self.rewards else { return Ok(None) };
        let (states, pairs) = (self.errors.nrows(), upper(self.errors.nrows()).count());
        let (mut problem, mut products) = (LeastSquares::new(pairs, 1)?, DMatrix::zeros(0, 0));
        for (errors, rewards) in
            self.errors.as_slice().chunks(BATCH * states).zip(rewards.chunks(BATCH))
        {
            if products.ncols() != rewards.len() {
                products = DMatrix::zeros(pairs, rewards.len());
            }
            let mut rest = products.as_mut_slice();
            for error in errors.chunks_exact(states) {
                for (first, &value) in error.iter().enumerate() {
                    let row;
                    (row, rest) = rest.split_at_mut(states - first);
                    row.iter_mut()
                        .zip(&error[first..])
                        .for_each(|(product, other)| *product = 2.0 * value * other);
                    row[0] = value * value;
                }
            }
            problem.add(&products, &DMatrix::from_row_slice(1, rewards.len(), rewards))?;
        }
        Ok(Some(problem))
    }

    pub(crate) fn check_sizes(&self, states: usize, inputs: usize) -> Result<(), Error> {
        cphy_core::Error::check_length("rows of tracking errors", states, self.errors.nrows())?;
        Ok(cphy_core::Error::check_length("rows of inputs", inputs, self.inputs.nrows())?)
    }
}

fn check_values(name: &'static str, values: &[f64]) -> Result<(), Error> {
    const LARGEST: f64 = 1e40;
    // Counting vectorises, and a search does not.
    if values.iter().filter(|value| value.abs() <= LARGEST).count() < values.len() {
        for &value in values {
            cphy_core::Error::check(name, value, value.abs() <= LARGEST, "within ±1e40")?;
        }
    }
    Ok(())
}
