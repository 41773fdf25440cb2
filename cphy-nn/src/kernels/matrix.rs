//! The one matrix product behind every kernel.
//!
//! A general library packs both operands on each call, which costs more than these small products
//! do. This one reads the left operand in place through strides, so a transpose or the
//! overlapping windows of a convolution need no copy.

use std::ops::{Deref, DerefMut};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

/// The lanes of the widest vector. Rows are padded to a multiple, so no loop has a tail.
pub(crate) const LANES: usize = 16;

pub(super) fn padded(width: usize) -> usize {
    width.next_multiple_of(LANES)
}

/// A row-major scratch matrix whose padded rows start on cache lines.
pub(super) struct Matrix {
    storage: Vec<f32>,
    start: usize,
    pub stride: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, width: usize) -> Self {
        let stride = padded(width);
        let mut storage = vec![0.0; rows * stride + LANES];
        let start = storage.as_ptr().align_offset(LANES * size_of::<f32>()).min(LANES);
        storage.truncate(start + rows * stride);
        Self { storage, start, stride }
    }

    /// A copy of `values`, which has rows of `width`.
    pub fn of(values: &[f32], width: usize) -> Self {
        let mut matrix = Self::zeros(values.len() / width, width);
        matrix.set_rows(values, width);
        matrix
    }

    /// The transpose of `values`, which has rows of `width`.
    pub fn transposing(values: &[f32], width: usize) -> Self {
        let mut matrix = Self::zeros(width, values.len() / width);
        for (column, row) in matrix.rows_mut().enumerate() {
            for (cell, source) in row.iter_mut().zip(values.chunks_exact(width)) {
                *cell = source[column];
            }
        }
        matrix
    }

    /// Overwrites the first rows with `values`, which has rows of `width`.
    pub fn set_rows(&mut self, values: &[f32], width: usize) {
        for (row, source) in self.rows_mut().zip(values.chunks_exact(width)) {
            row[..width].copy_from_slice(source);
        }
    }

    /// Appends the first `rows` by `width` values to `output`.
    pub fn append_to(&self, output: &mut Vec<f32>, rows: usize, width: usize) {
        for row in self.chunks_exact(self.stride).take(rows) {
            output.extend_from_slice(&row[..width]);
        }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let stride = self.stride;
        &mut self[row * stride..][..stride]
    }

    fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.storage[self.start..].chunks_exact_mut(self.stride)
    }

    /// `rows` by `depth` values, starting at row `first`.
    pub fn left(&self, first: usize, rows: usize, depth: usize) -> Left<'_> {
        Left::new(&self[first * self.stride..], self.stride, rows, depth)
    }

    /// The first `width` columns.
    pub fn right(&self, width: usize) -> Right<'_> {
        Right { values: self, stride: self.stride, width: padded(width) }
    }
}

impl Deref for Matrix {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.storage[self.start..]
    }
}

impl DerefMut for Matrix {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..]
    }
}

/// A left operand with any strides.
#[derive(Clone, Copy)]
pub(super) struct Left<'a> {
    values: &'a [f32],
    row_stride: usize,
    column_stride: usize,
    rows: usize,
    depth: usize,
}

impl<'a> Left<'a> {
    pub fn new(values: &'a [f32], row_stride: usize, rows: usize, depth: usize) -> Self {
        Self { values, row_stride, column_stride: 1, rows, depth }
    }

    /// One row of ones, which sums the right operand's rows.
    pub fn ones(depth: usize) -> Self {
        Self { values: &[1.0], row_stride: 0, column_stride: 0, rows: 1, depth }
    }

    pub fn transposed(self) -> Self {
        let Self { values, row_stride, column_stride, rows, depth } = self;
        Self {
            values,
            row_stride: column_stride,
            column_stride: row_stride,
            rows: depth,
            depth: rows,
        }
    }
}

/// A row-major right operand whose width is a multiple of [`LANES`].
#[derive(Clone, Copy)]
pub(super) struct Right<'a> {
    pub values: &'a [f32],
    pub stride: usize,
    pub width: usize,
}

/// What the product is added to.
#[derive(Clone, Copy)]
pub(super) enum Onto<'a> {
    Zero,
    EachRow(&'a [f32]),
    Output,
}

/// Sets the first rows of `output` to `onto + left · right`.
pub(super) fn multiply(level: Level, output: &mut Matrix, onto: Onto, left: Left, right: Right) {
    let stride = output.stride;
    dispatch!(level, simd => Product { simd, onto, left, right, stride }.write(output));
}

#[derive(Clone, Copy)]
struct Product<'a, S> {
    simd: S,
    onto: Onto<'a>,
    left: Left<'a>,
    right: Right<'a>,
    stride: usize,
}

impl<S: Simd> Product<'_, S> {
    #[inline(always)]
    fn write(self, output: &mut [f32]) {
        // Four rows of sums must fit the registers: 32 with AVX-512, and as few as 16 without.
        let widest = if S::f32s::LEN == LANES { 5 } else { 3 };
        let mut column = 0;
        while column < self.right.width {
            let remaining = (self.right.width - column) / S::f32s::LEN;
            let vectors = remaining.div_ceil(remaining.div_ceil(widest));
            match vectors {
                5 if widest == 5 => self.panel::<5>(output, column),
                4 if widest == 5 => self.panel::<4>(output, column),
                3 => self.panel::<3>(output, column),
                2 => self.panel::<2>(output, column),
                _ => self.panel::<1>(output, column),
            }
            column += vectors * S::f32s::LEN;
        }
    }

    #[inline(always)]
    fn panel<const VECTORS: usize>(self, output: &mut [f32], column: usize) {
        let in_fours = self.left.rows / 4 * 4;
        for row in (0..in_fours).step_by(4) {
            self.tile::<4, VECTORS>(output, row, column);
        }
        for row in in_fours..self.left.rows {
            self.tile::<1, VECTORS>(output, row, column);
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "the tile must unroll into registers")]
    #[expect(unsafe_code, reason = "a bounds check on each load competes with the arithmetic")]
    fn tile<const ROWS: usize, const VECTORS: usize>(
        self,
        output: &mut [f32],
        row: usize,
        column: usize,
    ) {
        let Self { simd, onto, left, right, stride } = self;
        let lanes = S::f32s::LEN;
        let mut sums = [[S::f32s::splat(simd, 0.0); VECTORS]; ROWS];
        for r in 0..ROWS {
            let start = match onto {
                Onto::Zero => break,
                Onto::EachRow(bias) => &bias[column..][..VECTORS * lanes],
                Onto::Output => &output[(row + r) * stride + column..][..VECTORS * lanes],
            };
            for v in 0..VECTORS {
                sums[r][v] = S::f32s::from_slice(simd, &start[v * lanes..][..lanes]);
            }
        }

        let last = left.depth.saturating_sub(1);
        let factors = &left.values[row * left.row_stride..]
            [..=(ROWS - 1) * left.row_stride + last * left.column_stride];
        let columns = &right.values[column..][..last * right.stride + VECTORS * lanes];
        for k in 0..left.depth {
            let mut vectors = [S::f32s::splat(simd, 0.0); VECTORS];
            for v in 0..VECTORS {
                let at = k * right.stride + v * lanes;
                // SAFETY: `columns` was sliced to the end of the last vector at the last `k`.
                let values = unsafe { columns.get_unchecked(at..at + lanes) };
                vectors[v] = S::f32s::from_slice(simd, values);
            }
            for r in 0..ROWS {
                let at = r * left.row_stride + k * left.column_stride;
                // SAFETY: `factors` was sliced to include the last row at the last `k`.
                let factor = S::f32s::splat(simd, unsafe { *factors.get_unchecked(at) });
                for v in 0..VECTORS {
                    sums[r][v] = factor.mul_add(vectors[v], sums[r][v]);
                }
            }
        }

        for r in 0..ROWS {
            let target = &mut output[(row + r) * stride + column..][..VECTORS * lanes];
            for v in 0..VECTORS {
                sums[r][v].store_slice(&mut target[v * lanes..][..lanes]);
            }
        }
    }
}

/// The vector of `values` that starts at `at`.
#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> S::f32s {
    S::f32s::from_slice(simd, &values[at..at + S::f32s::LEN])
}

#[inline(always)]
pub(super) fn store<S: Simd>(vector: S::f32s, values: &mut [f32], at: usize) {
    vector.store_slice(&mut values[at..at + S::f32s::LEN]);
}

#[inline(always)]
pub(super) fn add_to(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// The gradients of a weight matrix and its bias, summed over blocks of rows.
pub(super) struct AffineGradient {
    weight: Matrix,
    bias: Matrix,
    inputs: usize,
    outputs: usize,
}

impl AffineGradient {
    pub fn zeros(inputs: usize, outputs: usize) -> Self {
        let (weight, bias) = (Matrix::zeros(inputs, outputs), Matrix::zeros(1, outputs));
        Self { weight, bias, inputs, outputs }
    }

    /// Adds the rows `inputs`, given the gradient of each one's `row · weight + bias`.
    pub fn add(&mut self, level: Level, inputs: Left, gradient: &Matrix) {
        let gradient = gradient.right(self.outputs);
        multiply(level, &mut self.weight, Onto::Output, inputs.transposed(), gradient);
        multiply(level, &mut self.bias, Onto::Output, Left::ones(inputs.rows), gradient);
    }

    pub fn append_to(&self, weight: &mut Vec<f32>, bias: &mut Vec<f32>) {
        self.weight.append_to(weight, self.inputs, self.outputs);
        self.bias.append_to(bias, 1, self.outputs);
    }
}
