//! The few matrix operations of a filter step, as plain loops that unroll and vectorise.

use std::cmp::Ordering;

use crate::Error;

/// A column of `N` numbers.
pub type Vector<const N: usize> = nalgebra::SVector<f64, N>;
/// A matrix of `R` rows and `C` columns; square if `C` is left out.
pub type Matrix<const R: usize, const C: usize = R> = nalgebra::SMatrix<f64, R, C>;

/// `sum += scale * column`.
#[inline(always)]
pub(crate) fn add_scaled<const R: usize>(sum: &mut [f64; R], scale: f64, column: &[f64; R]) {
    for row in 0..R {
        sum[row] += scale * column[row];
    }
}

/// `A Bᵀ`, where `A` is the first `K` columns of `a`.
#[inline(always)]
pub(crate) fn times_transposed<const R: usize, const W: usize, const C: usize, const K: usize>(
    a: &Matrix<R, W>,
    b: &Matrix<C, K>,
) -> Matrix<R, C> {
    // Adding to -0 changes nothing, so the compiler drops the first addition.
    let mut product = Matrix::from_data(nalgebra::ArrayStorage([[-0.0; R]; C]));
    add_times_transposed(&mut product, 1.0, a, b);
    product
}

/// `sum += sign * A Bᵀ`, where `A` is the first `K` columns of `a`.
#[inline(always)]
pub(crate) fn add_times_transposed<
    const R: usize,
    const W: usize,
    const C: usize,
    const K: usize,
>(
    sum: &mut Matrix<R, C>,
    sign: f64,
    a: &Matrix<R, W>,
    b: &Matrix<C, K>,
) {
    const { assert!(K <= W, "the model reads more states than there are") };
    for column in 0..C {
        for inner in 0..K {
            add_scaled(&mut sum.data.0[column], sign * b.data.0[inner][column], &a.data.0[inner]);
        }
    }
}

/// `A P Aᵀ` for a symmetric `P`.
#[inline(always)]
pub(crate) fn congruence<const R: usize, const C: usize>(
    a: &Matrix<R, C>,
    p: &Matrix<C>,
) -> Matrix<R> {
    let mut product = times_transposed(&times_transposed(a, p), a);
    mirror_lower(&mut product);
    product
}

/// The top left corner of `matrix`, padded with zeros where the result is the larger.
#[inline(always)]
pub(crate) fn corner<const R: usize, const C: usize, const R2: usize, const C2: usize>(
    matrix: &Matrix<R, C>,
) -> Matrix<R2, C2> {
    let mut corner = [[0.0; R2]; C2];
    for (to, from) in corner.iter_mut().zip(&matrix.data.0) {
        to[..R.min(R2)].copy_from_slice(&from[..R.min(R2)]);
    }
    Matrix::from_data(nalgebra::ArrayStorage(corner))
}

/// A position followed by a velocity.
pub(crate) fn stack(position: &Vector<3>, velocity: &Vector<3>) -> Vector<6> {
    [position.x, position.y, position.z, velocity.x, velocity.y, velocity.z].into()
}

/// Copies the lower triangle over the upper.
#[inline(always)]
pub(crate) fn mirror_lower<const N: usize>(matrix: &mut Matrix<N>) {
    for column in 0..N {
        for row in 0..N {
            if row < column {
                matrix.data.0[column][row] = matrix.data.0[row][column];
            }
        }
    }
}

/// The factors `L D Lᵀ` of a positive definite matrix, which need no square roots.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Factors<const N: usize> {
    /// The columns of `L`, with `D` on the diagonal. What lies above it has no meaning.
    lower: [[f64; N]; N],
    inverse_pivots: [f64; N],
}

impl<const N: usize> Factors<N> {
    /// Factors the matrix with this lower triangle. `what` names it in the error.
    #[inline(always)]
    pub(crate) fn new(matrix: &Matrix<N>, what: &'static str) -> Result<Self, Error> {
        let mut lower = matrix.data.0;
        let mut inverse_pivots = [0.0; N];
        let mut positive = true;
        for column in 0..N {
            let unscaled = lower[column];
            positive &= (f64::MIN_POSITIVE..f64::MAX).contains(&unscaled[column]);
            inverse_pivots[column] = unscaled[column].recip();
            for later in 0..N {
                if later > column {
                    let factor = unscaled[later] * inverse_pivots[column];
                    lower[column][later] = factor;
                    add_scaled(&mut lower[later], -factor, &unscaled);
                }
            }
        }
        if positive {
            Ok(Self { lower, inverse_pivots })
        } else {
            Err(Error::NotCovariance { what })
        }
    }

    /// `B L⁻ᵀ`.
    #[inline(always)]
    fn decorrelate<const R: usize>(&self, mut columns: [[f64; R]; N]) -> [[f64; R]; N] {
        for column in 0..N {
            let done = columns[column];
            for (later, values) in columns.iter_mut().enumerate() {
                if later > column {
                    add_scaled(values, -self.lower[column][later], &done);
                }
            }
        }
        columns
    }

    /// `B S⁻¹`, where `S` is the factored matrix.
    #[inline(always)]
    pub(crate) fn divide<const R: usize>(&self, b: &Matrix<R, N>) -> Matrix<R, N> {
        let mut columns = self.decorrelate(b.data.0);
        for column in (0..N).rev() {
            let mut solved = columns[column];
            solved.iter_mut().for_each(|value| *value *= self.inverse_pivots[column]);
            for (later, values) in columns.iter().enumerate() {
                if later > column {
                    add_scaled(&mut solved, -self.lower[column][later], values);
                }
            }
            columns[column] = solved;
        }
        Matrix::from_data(nalgebra::ArrayStorage(columns))
    }

    /// `vᵀ S⁻¹ v`.
    #[inline(always)]
    pub(crate) fn squared_distance(&self, v: &Vector<N>) -> f64 {
        let parts = self.decorrelate(v.transpose().data.0);
        parts.iter().zip(&self.inverse_pivots).map(|([part], weight)| part * part * weight).sum()
    }

    /// The lower Cholesky factor, `L √D`.
    #[inline(always)]
    pub(crate) fn cholesky(&self) -> Matrix<N> {
        let mut columns = self.lower;
        for (index, column) in columns.iter_mut().enumerate() {
            let root = self.lower[index][index].sqrt();
            for (row, value) in column.iter_mut().enumerate() {
                *value = match row.cmp(&index) {
                    Ordering::Less => 0.0,
                    Ordering::Equal => root,
                    Ordering::Greater => root * *value,
                };
            }
        }
        Matrix::from_data(nalgebra::ArrayStorage(columns))
    }

    /// `ln det S`.
    #[inline]
    pub(crate) fn log_determinant(&self) -> f64 {
        let product: f64 = self.inverse_pivots.iter().product();
        if product.is_normal() {
            -product.ln()
        } else {
            self.inverse_pivots.iter().map(|inverse| -inverse.ln()).sum()
        }
    }
}

/// Checks that `matrix` is symmetric, to rounding, and positive definite.
pub(crate) fn check_covariance<const N: usize>(
    matrix: &Matrix<N>,
    what: &'static str,
) -> Result<(), Error> {
    Factors::new(matrix, what)?;
    let mirrored = |i: usize, j: usize| {
        (matrix[(i, j)] - matrix[(j, i)]).abs() <= 1e-9 * (matrix[(i, i)] * matrix[(j, j)]).sqrt()
    };
    let symmetric = (0..N).all(|i| (0..i).all(|j| mirrored(i, j)));
    if symmetric { Ok(()) } else { Err(Error::NotCovariance { what }) }
}

/// The Jacobian at `x` by central differences. `change(a, b)` is `f(a) - f(b)`.
pub(crate) fn numeric_jacobian<const M: usize, const N: usize>(
    x: &Vector<N>,
    change: impl Fn(&Vector<N>, &Vector<N>) -> Vector<M>,
) -> Matrix<M, N> {
    let mut jacobian = Matrix::<M, N>::zeros();
    for column in 0..N {
        // The step grows slowly with x, since a far origin says little of how f curves.
        let step = 1e-5 * x[column].abs().max(1.0).cbrt();
        let (mut above, mut below) = (*x, *x);
        above[column] += step;
        below[column] -= step;
        jacobian.set_column(column, &(change(&above, &below) / (above[column] - below[column])));
    }
    jacobian
}
