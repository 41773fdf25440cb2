//! The solvers' working matrix.
//!
//! Each column is padded with zeros to whole SIMD lanes. Up to eight rows a column is then one
//! register, and a product costs less than setting up a call to a general library. Larger
//! products go to faer.

mod balance;
mod kernels;
mod precise;
mod schur;
mod svd;

use std::ops::{AddAssign, Index, IndexMut, Mul};

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::DenseSolveCore;
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::{Level, dispatch};
use nalgebra::allocator::Allocator;
use nalgebra::{DMatrix, DefaultAllocator, Dim, Dyn, IsContiguous, Matrix, OMatrix, RawStorage};

pub(crate) use balance::Scaling;
pub(crate) use precise::Precise;
pub(crate) use schur::Schur;
pub(crate) use svd::{Svd, distance_to_mode};

pub(crate) const LANE: usize = 8;
pub(crate) type Lane = [f64; LANE];

/// Above this size faer's blocked factorisation beats elimination in place.
const LARGEST_UNBLOCKED_INVERSE: usize = 128;

#[derive(Debug, Clone)]
pub(crate) struct Dense {
    rows: usize,
    columns: usize,
    /// Lanes in a column.
    height: usize,
    lanes: Vec<Lane>,
}

impl Dense {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let height = rows.div_ceil(LANE).max(1);
        // Zeroed memory from the allocator bypasses its cache of small blocks, and is slower.
        let mut lanes = Vec::with_capacity(height * columns);
        lanes.resize(height * columns, [std::hint::black_box(0.0); LANE]);
        Self { rows, columns, height, lanes }
    }

    /// The identity times `value`.
    pub fn diagonal(size: usize, value: f64) -> Self {
        Self::zeros(size, size).shifted(value)
    }

    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        matrix.update(|row, column, _| entry(row, column));
        matrix
    }

    pub fn from_matrix<R: Dim, C: Dim, S: RawStorage<f64, R, C> + IsContiguous>(
        matrix: &Matrix<f64, R, C, S>,
    ) -> Self {
        let ((rows, columns), entries) = (matrix.shape(), matrix.as_slice());
        Self::from_fn(rows, columns, |row, column| entries[row + column * rows])
    }

    pub fn to_matrix<R: Dim, C: Dim>(&self, (rows, columns): (R, C)) -> OMatrix<f64, R, C>
    where
        DefaultAllocator: Allocator<R, C>,
    {
        OMatrix::from_fn_generic(rows, columns, |row, column| self[(row, column)])
    }

    pub fn to_dynamic(&self) -> DMatrix<f64> {
        self.to_matrix((Dyn(self.rows), Dyn(self.columns)))
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Replaces each entry by `change(row, column, entry)`.
    #[inline]
    pub fn update(&mut self, change: impl Fn(usize, usize, f64) -> f64) {
        let (rows, height) = (self.rows, self.height);
        for column in 0..self.columns {
            let entries = self.lanes[column * height..][..height].as_flattened_mut();
            for (row, entry) in entries[..rows].iter_mut().enumerate() {
                *entry = change(row, column, *entry);
            }
        }
    }

    /// This matrix plus `shift` times the identity.
    pub fn shifted(mut self, shift: f64) -> Self {
        for index in 0..self.rows {
            self[(index, index)] += shift;
        }
        self
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.lanes.as_flattened_mut().iter_mut().for_each(|entry| *entry *= factor);
        self
    }

    pub fn transpose(&self) -> Self {
        let mut transposed = Self::zeros(self.columns, self.rows);
        transposed.set_transpose(self);
        transposed
    }

    pub fn set_transpose(&mut self, other: &Self) {
        if self.height == 1 && other.height == 1 {
            for (column, lane) in self.lanes.iter_mut().take(LANE).enumerate() {
                lane.iter_mut().zip(&other.lanes).for_each(|(entry, from)| *entry = from[column]);
            }
        } else {
            self.update(|row, column, _| other[(column, row)]);
        }
    }

    /// The mean of this matrix and its transpose.
    pub fn symmetrised(mut self) -> Self {
        for column in 1..self.columns {
            for row in 0..column {
                let mean = 0.5 * (self[(row, column)] + self[(column, row)]);
                self[(row, column)] = mean;
                self[(column, row)] = mean;
            }
        }
        self
    }

    /// The sum of `term` over the pairs of entries in the same place. `term(0, 0)` must be 0.
    #[inline]
    pub fn sum_with(&self, other: &Self, term: impl Fn(f64, f64) -> f64) -> f64 {
        let mut sums = [0.0; LANE];
        for (ours, theirs) in self.lanes.iter().zip(&other.lanes) {
            for index in 0..LANE {
                sums[index] += term(ours[index], theirs[index]);
            }
        }
        sums.iter().sum()
    }

    pub fn norm_squared(&self) -> f64 {
        self.sum_with(self, |entry, _| entry * entry)
    }

    /// The Frobenius norm.
    pub fn norm(&self) -> f64 {
        self.norm_squared().sqrt()
    }

    pub fn is_finite(&self) -> bool {
        self.lanes.as_flattened().iter().all(|entry| entry.is_finite())
    }

    /// Sets this matrix to `left * right`.
    pub fn set_product(&mut self, left: &Self, right: &Self) {
        self.multiply(Accum::Replace, 1.0, left, right);
    }

    /// Adds `factor * left * right`.
    pub fn add_product(&mut self, factor: f64, left: &Self, right: &Self) {
        self.multiply(Accum::Add, factor, left, right);
    }

    fn multiply(&mut self, mode: Accum, factor: f64, left: &Self, right: &Self) {
        debug_assert_eq!([self.rows, left.columns], [left.rows, right.rows]);
        debug_assert_eq!(self.columns, right.columns);
        if self.height == 1 && right.height == 1 {
            let (out, add) = (&mut self.lanes[..], matches!(mode, Accum::Add));
            let (left, right) = (&left.lanes[..], &right.lanes[..]);
            dispatch!(Level::new(), simd => kernels::multiply(simd, out, add, factor, left, right));
        } else {
            self.multiply_large(mode, factor, left, right);
        }
    }

    #[inline(never)]
    fn multiply_large(&mut self, mode: Accum, factor: f64, left: &Self, right: &Self) {
        let (rows, columns, stride) = (self.rows, self.columns, self.stride());
        let entries = self.lanes.as_flattened_mut();
        let out = MatMut::from_column_major_slice_mut(entries, stride, columns);
        let out = out.submatrix_mut(0, 0, rows, columns);
        matmul(out, mode, left.as_faer(), right.as_faer(), factor, Par::Seq);
    }

    /// Inverts in place. A singular matrix leaves entries that are not finite.
    pub fn invert(&mut self) {
        if self.rows <= LARGEST_UNBLOCKED_INVERSE {
            dispatch!(Level::new(), simd => kernels::invert(simd, self));
        } else {
            let inverse = self.as_faer().partial_piv_lu().inverse();
            self.update(|row, column, _| inverse[(row, column)]);
        }
    }

    pub fn inverted(mut self) -> Self {
        self.invert();
        self
    }

    /// The inverse of a symmetric matrix, unless it is singular to within rounding in any units.
    pub fn checked_inverse(&self) -> Option<Self> {
        let inverse = self.clone().inverted();
        let condition = self.sum_with(&inverse, |entry, inverse| (entry * inverse).abs());
        (condition < 0.25 / f64::EPSILON).then_some(inverse)
    }

    fn stride(&self) -> usize {
        self.height * LANE
    }

    fn as_faer(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(self.lanes.as_flattened(), self.stride(), self.columns)
            .submatrix(0, 0, self.rows, self.columns)
    }
}

impl Index<(usize, usize)> for Dense {
    type Output = f64;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.lanes.as_flattened()[row + column * self.stride()]
    }
}

impl IndexMut<(usize, usize)> for Dense {
    #[inline]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        let at = row + column * self.stride();
        &mut self.lanes.as_flattened_mut()[at]
    }
}

impl AddAssign<&Dense> for Dense {
    fn add_assign(&mut self, other: &Dense) {
        let theirs = other.lanes.as_flattened();
        self.lanes.as_flattened_mut().iter_mut().zip(theirs).for_each(|(sum, term)| *sum += term);
    }
}

impl Mul for &Dense {
    type Output = Dense;

    fn mul(self, right: &Dense) -> Dense {
        let mut product = Dense::zeros(self.rows, right.columns);
        product.set_product(self, right);
        product
    }
}
