//! The solvers' working matrix.
//!
//! Each column is padded with zeros to whole SIMD lanes. Up to eight rows a column is then one
//! register, and a product costs less than setting up a call to a general library. Large products
//! go to faer.

mod balance;
mod householder;
mod kernels;
mod precise;
mod schur;
mod storage;
mod svd;

use std::ops::{AddAssign, Index, IndexMut, Mul};

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use nalgebra::DMatrix;

pub(crate) use self::balance::Scaling;
pub(crate) use self::householder::Reflection;
pub(crate) use self::kernels::{add_scaled, load, transform};
pub(crate) use self::precise::Precise;
pub(crate) use self::schur::Schur;
pub(crate) use self::storage::{Heap, Stack, Storage, in_fitting_storage};
pub(crate) use self::svd::{Svd, distance_to_mode};

pub(crate) const LANE: usize = 8;
pub(crate) type Lane = [f64; LANE];

/// Above these sizes faer's blocked algorithms are faster.
const LARGEST_UNBLOCKED_PRODUCT: usize = 32;
const LARGEST_UNBLOCKED_INVERSE: usize = 128;
/// From this size on it pays to find half of a symmetric product and copy the rest.
const SMALLEST_HALVED_PRODUCT: usize = 96;

/// A caller's matrix of any type, so that the work on it compiles once.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    /// Column by column.
    pub entries: &'a [f64],
    pub rows: usize,
    pub columns: usize,
}

#[derive(Clone)]
pub(crate) struct Dense<S = Heap> {
    storage: S,
    rows: usize,
    columns: usize,
}

impl<S: Storage> Dense<S> {
    #[inline(always)]
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { storage: S::zeros(rows.div_ceil(LANE).max(1) * columns), rows, columns }
    }

    /// The identity times `value`.
    pub fn diagonal(size: usize, value: f64) -> Self {
        let mut matrix = Self::zeros(size, size);
        matrix.shift(value);
        matrix
    }

    pub fn from_view(View { entries, rows, columns }: View) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for (column, entries) in entries.chunks_exact(rows.max(1)).enumerate() {
            copy_column::<S>(matrix.column_mut(column).as_flattened_mut(), entries);
        }
        matrix
    }

    /// Writes the entries column by column.
    pub fn write_to(&self, entries: &mut [f64]) {
        for (column, entries) in entries.chunks_exact_mut(self.rows.max(1)).enumerate() {
            copy_column::<S>(entries, self.column(column).as_flattened());
        }
    }

    pub fn to_dynamic(&self) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.rows, self.columns);
        self.write_to(matrix.as_mut_slice());
        matrix
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub fn column(&self, column: usize) -> &[Lane] {
        &self.lanes()[column * self.height()..][..self.height()]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, column: usize) -> &mut [Lane] {
        let height = self.height();
        &mut self.lanes_mut()[column * height..][..height]
    }

    /// Adds `shift` times the identity.
    pub fn shift(&mut self, shift: f64) {
        dispatch!(Level::new(), simd => {
            for index in 0..self.rows {
                let lane = &mut self.column_mut(index)[index / LANE];
                let unit = load(simd, &kernels::UNITS[index % LANE]);
                *lane = unit.mul_add(shift, load(simd, lane)).to_array();
            }
        });
    }

    pub fn scale(&mut self, factor: f64) {
        dispatch!(Level::new(), simd => {
            for lane in self.lanes_mut() {
                *lane = (load(simd, lane) * factor).to_array();
            }
        });
    }

    /// Adds `factor * other`.
    pub fn add_scaled(&mut self, factor: f64, other: &Self) {
        dispatch!(Level::new(), simd => add_scaled(simd, self.lanes_mut(), factor, other.lanes()));
    }

    pub fn transpose(&self) -> Self {
        dispatch!(Level::new(), simd => {
            let mut transposed = Self::zeros(self.columns, self.rows);
            kernels::transpose(simd, &mut transposed, self);
            transposed
        })
    }

    pub fn set_transpose(&mut self, other: &Self) {
        dispatch!(Level::new(), simd => kernels::transpose(simd, self, other));
    }

    /// Sets this matrix to `factor` times the sum of itself and its transpose.
    pub fn mirror(&mut self, factor: f64) {
        dispatch!(Level::new(), simd => kernels::mirror(simd, self, Some(factor)));
    }

    /// Averages this matrix with its transpose.
    pub fn symmetrise(&mut self) {
        self.mirror(0.5);
    }

    /// The sum of the sizes of the products of entries in the same place.
    pub fn absolute_dot(&self, other: &Self) -> f64 {
        dispatch!(Level::new(), simd => {
            let mut sum = f64x8::splat(simd, 0.0);
            for (ours, theirs) in self.lanes().iter().zip(other.lanes()) {
                sum += (load(simd, ours) * load(simd, theirs)).abs();
            }
            sum.reduce_sum()
        })
    }

    pub fn norm_squared(&self) -> f64 {
        self.absolute_dot(self)
    }

    /// The Frobenius norm.
    pub fn norm(&self) -> f64 {
        self.norm_squared().sqrt()
    }

    pub fn is_finite(&self) -> bool {
        self.norm_squared().is_finite()
            || self.lanes().as_flattened().iter().all(|entry| entry.is_finite())
    }

    /// Sets this matrix to `left * right`.
    pub fn set_product(&mut self, left: &Self, right: &Self) {
        self.multiply::<false>(1.0, left, right, BlockStructure::Rectangular);
    }

    /// Adds `factor * left * right`.
    pub fn add_product(&mut self, factor: f64, left: &Self, right: &Self) {
        self.multiply::<true>(factor, left, right, BlockStructure::Rectangular);
    }

    /// Adds `left * right`, where that and this matrix are symmetric.
    pub fn add_symmetric_product(&mut self, left: &Self, right: &Self) {
        if S::COLUMNS.is_some() || self.rows < SMALLEST_HALVED_PRODUCT {
            return self.add_product(1.0, left, right);
        }
        self.multiply::<true>(1.0, left, right, BlockStructure::TriangularLower);
        dispatch!(Level::new(), simd => kernels::mirror(simd, self, None));
    }

    /// Only the `part` of the product is sure to be written.
    #[inline(always)]
    fn multiply<const ADD: bool>(
        &mut self,
        factor: f64,
        left: &Self,
        right: &Self,
        part: BlockStructure,
    ) {
        debug_assert_eq!([self.rows, left.columns], [left.rows, right.rows]);
        debug_assert_eq!(self.columns, right.columns);
        if S::COLUMNS.is_some() || self.rows.max(right.rows) <= LARGEST_UNBLOCKED_PRODUCT {
            dispatch!(Level::new(), simd => {
                kernels::multiply::<_, _, ADD>(simd, self, factor, left, right)
            });
        } else {
            let (rows, columns, stride) = (self.rows, self.columns, self.stride());
            let entries = self.lanes_mut().as_flattened_mut();
            let out = MatMut::from_column_major_slice_mut(entries, stride, columns);
            let mode = if ADD { Accum::Add } else { Accum::Replace };
            let (left, right) = (left.as_faer(), right.as_faer());
            let (out, whole) =
                (out.submatrix_mut(0, 0, rows, columns), BlockStructure::Rectangular);
            triangular::matmul(out, part, mode, left, whole, right, whole, factor, Par::Seq);
        }
    }

    /// Inverts in place. A singular matrix leaves entries that are not finite.
    pub fn invert(&mut self) {
        if S::COLUMNS.is_some() || self.rows <= LARGEST_UNBLOCKED_INVERSE {
            dispatch!(Level::new(), simd => kernels::invert(simd, self));
        } else {
            let inverse = self.as_faer().partial_piv_lu().inverse();
            for column in 0..self.columns {
                let entries = self.column_mut(column).as_flattened_mut();
                copy_column::<S>(entries, inverse.col_as_slice(column));
            }
        }
    }

    pub fn inverse(&self) -> Self {
        let mut inverse = self.clone();
        inverse.invert();
        inverse
    }

    /// The inverse of a symmetric matrix, unless it is singular to within rounding in any units.
    pub fn checked_inverse(&self) -> Option<Self> {
        let inverse = self.inverse();
        (self.absolute_dot(&inverse) < 0.25 / f64::EPSILON).then_some(inverse)
    }

    #[inline(always)]
    fn lanes(&self) -> &[Lane] {
        self.storage.lanes()
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [Lane] {
        self.storage.lanes_mut()
    }

    /// The lanes in a column.
    #[inline(always)]
    fn height(&self) -> usize {
        if S::COLUMNS.is_some() { 1 } else { self.rows.div_ceil(LANE).max(1) }
    }

    /// The columns that are stored, which a fixed storage gives as a constant.
    #[inline(always)]
    fn width(&self) -> usize {
        S::COLUMNS.unwrap_or(self.columns)
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        self.height() * LANE
    }

    fn as_faer(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(self.lanes().as_flattened(), self.stride(), self.width())
            .submatrix(0, 0, self.rows, self.columns)
    }
}

impl Dense {
    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for column in 0..columns {
            let entries = &mut matrix.column_mut(column).as_flattened_mut()[..rows];
            entries.iter_mut().enumerate().for_each(|(row, value)| *value = entry(row, column));
        }
        matrix
    }

    pub fn swap_columns(&mut self, first: usize, second: usize) {
        let (height, lanes) = (self.height(), self.lanes_mut());
        (0..height).for_each(|lane| lanes.swap(first * height + lane, second * height + lane));
    }
}

/// Copies as many entries as both have.
#[inline(always)]
fn copy_column<S: Storage>(to: &mut [f64], from: &[f64]) {
    let length = to.len().min(from.len());
    if S::COLUMNS.is_some() {
        // A call to copy memory would cost more than these few entries.
        (0..LANE).filter(|&row| row < length).for_each(|row| to[row] = from[row]);
    } else {
        to[..length].copy_from_slice(&from[..length]);
    }
}

impl<S: Storage> Index<(usize, usize)> for Dense<S> {
    type Output = f64;

    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.lanes().as_flattened()[row + column * self.stride()]
    }
}

impl<S: Storage> IndexMut<(usize, usize)> for Dense<S> {
    #[inline(always)]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        let at = row + column * self.stride();
        &mut self.lanes_mut().as_flattened_mut()[at]
    }
}

impl<S: Storage> AddAssign<&Self> for Dense<S> {
    fn add_assign(&mut self, other: &Self) {
        self.add_scaled(1.0, other);
    }
}

impl<S: Storage> Mul for &Dense<S> {
    type Output = Dense<S>;

    fn mul(self, right: Self) -> Dense<S> {
        if S::COLUMNS.is_none() {
            let mut product = Dense::zeros(self.rows, right.columns);
            product.set_product(self, right);
            return product;
        }
        // Made within the kernel, the product is neither cleared first nor copied afterwards.
        dispatch!(Level::new(), simd => {
            let mut product = Dense::zeros(self.rows, right.columns);
            kernels::multiply::<_, _, false>(simd, &mut product, 1.0, self, right);
            product
        })
    }
}
