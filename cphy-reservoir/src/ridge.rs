//! Ridge regression in memory that does not depend on the number of rows.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatRef, Par, Side};
use nalgebra::{DMatrix, DVector, DVectorView};

use crate::Error;
use crate::saved::Tape;

/// Rows are gathered so that the sums come from matrix products.
const BATCH_ROWS: usize = 384;

/// `y = Wᵀ r + w`.
#[derive(Debug, Clone)]
pub(crate) struct Affine {
    /// One column for each output.
    pub weights: DMatrix<f64>,
    pub bias: DVector<f64>,
}

impl Affine {
    pub fn zeros(inputs: usize, outputs: usize) -> Self {
        Self { weights: DMatrix::zeros(inputs, outputs), bias: DVector::zeros(outputs) }
    }

    pub fn exchange(&mut self, tape: &mut Tape) {
        tape.finite(self.weights.as_mut_slice());
        tape.finite(self.bias.as_mut_slice());
    }

    pub fn apply(&self, state: &[f64], outputs: &mut [f64]) {
        let state = DVectorView::from_slice(state, state.len());
        for ((output, weights), bias) in
            outputs.iter_mut().zip(self.weights.column_iter()).zip(&self.bias)
        {
            *output = weights.dot(&state) + bias;
        }
    }
}

/// The sums of products of the rows `(state, target, 1)`.
pub(crate) struct Ridge {
    units: usize,
    outputs: usize,
    /// The first row, which is taken from every row so that a large mean costs no precision.
    origin: Vec<f64>,
    batch: Vec<f64>,
    /// Only the lower triangle is kept.
    sums: Mat<f64>,
}

impl Ridge {
    pub fn new(units: usize, outputs: usize) -> Self {
        let width = units + outputs + 1;
        let batch = Vec::with_capacity(width * BATCH_ROWS);
        Self { units, outputs, origin: Vec::new(), batch, sums: Mat::zeros(width, width) }
    }

    pub fn add(&mut self, state: &[f64], target: &[f64]) {
        if self.origin.is_empty() {
            self.origin = [state, target].concat();
        }
        let (state_origin, target_origin) = self.origin.split_at(self.units);
        for (values, origin) in [(state, state_origin), (target, target_origin)] {
            self.batch.extend(values.iter().zip(origin).map(|(value, origin)| value - origin));
        }
        self.batch.push(1.0);
        if self.batch.len() == self.sums.nrows() * BATCH_ROWS {
            self.flush();
        }
    }

    fn flush(&mut self) {
        use BlockStructure::{Rectangular, TriangularLower};
        let width = self.sums.nrows();
        let batch = MatRef::from_column_major_slice(&self.batch, width, self.batch.len() / width);
        let (sums, rows) = (self.sums.as_mut(), batch.transpose());
        triangular::matmul(
            sums,
            TriangularLower,
            Accum::Add,
            batch,
            Rectangular,
            rows,
            Rectangular,
            1.0,
            Par::Seq,
        );
        self.batch.clear();
    }

    /// Minimises `Σ ‖Wᵀ r + w − y‖² + penalty ‖W‖²` over the rows added, of which there must be one.
    pub fn solve(mut self, penalty: f64) -> Result<Affine, Error> {
        self.flush();
        let Self { units, outputs, origin, mut sums, .. } = self;
        let ones = units + outputs;
        let count = sums[(ones, ones)];
        let means: Vec<f64> = (0..ones).map(|column| sums[(ones, column)] / count).collect();
        for column in 0..units {
            let lower = &mut sums.col_as_slice_mut(column)[column..ones];
            crate::vector::add_scaled(lower, -count * means[column], &means[column..]);
            lower[0] += penalty;
        }
        let factor =
            sums.submatrix(0, 0, units, units).llt(Side::Lower).map_err(|_| Error::Readout {
                reason: format!("the states are too alike for a ridge of {penalty}: raise it"),
            })?;
        let solution = factor.solve(sums.submatrix(units, 0, outputs, units).transpose());
        let weights = DMatrix::from_fn(units, outputs, |unit, output| solution[(unit, output)]);
        let means = DVector::from_vec(means) + DVector::from_vec(origin);
        let bias = means.rows(units, outputs) - weights.tr_mul(&means.rows(0, units));
        Ok(Affine { weights, bias })
    }
}
