//! The method of Bartels and Stewart, which takes any A.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::dense::{Dense, LANE, Scaling, Schur, add_scaled, transform};
use crate::domain::Domain;
use crate::{Error, Pole};

/// The left side of A X + X Aᵀ + Q = 0, or of A X Aᵀ − X + Q = 0, balanced and factored.
pub(crate) struct Lyapunov {
    domain: Domain,
    pub scaling: Scaling,
    pub schur: Schur,
    blocks: Vec<Range<usize>>,
    u_t: Dense,
}

impl Lyapunov {
    pub fn new(domain: Domain, a: &Dense) -> Result<Self, Error> {
        let scaling = Scaling::balancing(a, None);
        let schur = Schur::new(scaling.applied(-1, a, 1))?;
        let (blocks, u_t) = (schur.t.blocks().collect(), schur.u.transpose());
        Ok(Self { domain, scaling, schur, blocks, u_t })
    }

    pub fn poles(&self) -> Vec<Pole> {
        self.schur.t.block_eigenvalues()
    }

    /// The solution for a symmetric `q`, or `None` if it is not finite.
    pub fn solve(&self, q: &Dense) -> Option<Dense> {
        let (u, u_t) = (&self.schur.u, &self.u_t);
        let mut x = self.scaling.applied(-1, q, -1);
        let mut half = u_t * &x;
        x.set_product(&half, u);
        dispatch!(Level::new(), simd => self.back_substitute(simd, &mut x));
        half.set_product(u, &x);
        x.set_product(&half, u_t);
        self.scaling.apply(1, &mut x, 1);
        x.symmetrise();
        x.is_finite().then_some(x)
    }

    /// Solves the equation in T, overwriting the constant term with Y from the last block back.
    #[inline(always)]
    fn back_substitute(&self, simd: impl Simd, y: &mut Dense) {
        let (t, size) = (&self.schur.t, y.rows());
        let discrete = self.domain == Domain::Discrete;
        let mut sums = Dense::zeros(size, 3);
        for columns in self.blocks.iter().rev() {
            // Whole lanes are updated, so the constant terms are kept apart from the solution.
            let lanes = columns.end.div_ceil(LANE);
            for (at, column) in columns.clone().enumerate() {
                // The part of Y Tᵀ that the solved columns give.
                let known = sums.column_mut(2);
                known.fill([0.0; LANE]);
                for solved in columns.end..size {
                    add_scaled(simd, known, t[(column, solved)], y.column(solved));
                }
                for lane in 0..lanes {
                    let known = sums.column(2);
                    let known = match discrete {
                        true => transform(simd, t, lane, known.as_flattened()).to_array(),
                        false => known[lane],
                    };
                    sums.column_mut(at)[lane] = known;
                }
                add_scaled(simd, sums.column_mut(at), 1.0, y.column(column));
            }
            for rows in self.blocks.iter().rev() {
                let block = match (rows.len(), columns.len()) {
                    _ if rows.start >= columns.end => mirrored(y, rows, columns),
                    (1, 1) => self.solve_block::<1, 1, 1>(&sums, rows.start, columns.start),
                    (1, _) => self.solve_block::<1, 2, 2>(&sums, rows.start, columns.start),
                    (_, 1) => self.solve_block::<2, 1, 2>(&sums, rows.start, columns.start),
                    _ => self.solve_block::<2, 2, 4>(&sums, rows.start, columns.start),
                };
                let above = rows.start.div_ceil(LANE).min(lanes);
                for (row, values) in rows.clone().zip(block) {
                    for (at, column) in columns.clone().enumerate() {
                        y[(row, column)] = values[at];
                        let mut weight = values[at];
                        if discrete {
                            let (first, last) = (columns.start, columns.end - 1);
                            weight = values[0] * t[(column, first)] + values[1] * t[(column, last)];
                        }
                        add_scaled(simd, &mut sums.column_mut(at)[..above], weight, t.column(row));
                    }
                }
            }
        }
    }

    /// Solves for the `R` × `C` entries of Y where two diagonal blocks of T cross. `N` is their
    /// number, and `sums` has their constant terms in its first columns.
    fn solve_block<const R: usize, const C: usize, const N: usize>(
        &self,
        sums: &Dense,
        row: usize,
        column: usize,
    ) -> Block {
        use std::array::from_fn;
        let t = &self.schur.t;
        let left: [[f64; R]; R] = from_fn(|i| from_fn(|k| t[(row + i, row + k)]));
        let right: [[f64; C]; C] = from_fn(|j| from_fn(|l| t[(column + j, column + l)]));
        let equations: [[f64; N]; N] = from_fn(|equation| {
            from_fn(|unknown| {
                let [i, j, k, l] = [equation / C, equation % C, unknown / C, unknown % C];
                let (same_row, same_column) = (f64::from(i == k), f64::from(j == l));
                match self.domain {
                    Domain::Continuous => left[i][k] * same_column + same_row * right[j][l],
                    Domain::Discrete => left[i][k] * right[j][l] - same_row * same_column,
                }
            })
        });
        let solution = eliminate(equations, from_fn(|at| -sums[(row + at / C, at % C)]));
        let mut block = Block::default();
        (0..N).for_each(|at| block[at / C][at % C] = solution[at]);
        if row == column && N == 4 {
            let mean = 0.5 * (block[0][1] + block[1][0]);
            (block[0][1], block[1][0]) = (mean, mean);
        }
        block
    }
}

/// Up to two rows and columns of Y, with zeros for the rest.
type Block = [[f64; 2]; 2];

/// A block below the diagonal, from its mirror image.
#[inline(always)]
fn mirrored(y: &Dense, rows: &Range<usize>, columns: &Range<usize>) -> Block {
    let mut block = Block::default();
    for (values, row) in block.iter_mut().zip(rows.clone()) {
        values.iter_mut().zip(columns.clone()).for_each(|(value, at)| *value = y[(at, row)]);
    }
    block
}

/// Gaussian elimination with partial pivoting, which unrolls, unlike nalgebra's. Singular
/// equations give values that are not finite.
#[inline(always)]
fn eliminate<const N: usize>(mut equations: [[f64; N]; N], mut values: [f64; N]) -> [f64; N] {
    for step in 0..N {
        for rival in step + 1..N {
            if equations[rival][step].abs() > equations[step][step].abs() {
                equations.swap(step, rival);
                values.swap(step, rival);
            }
        }
        let pivot = equations[step];
        for row in step + 1..N {
            let share = equations[row][step] / pivot[step];
            (step..N).for_each(|column| equations[row][column] -= share * pivot[column]);
            values[row] -= share * values[step];
        }
    }
    for step in (0..N).rev() {
        values[step] /= equations[step][step];
        (0..step).for_each(|row| values[row] -= equations[row][step] * values[step]);
    }
    values
}
