use std::ops::Range;

use nalgebra::allocator::Allocator;
use nalgebra::{DefaultAllocator, Dim, Matrix4, OMatrix, Vector4};

use crate::dense::{Dense, Precise, Scaling, Schur};
use crate::domain::Domain;
use crate::{Error, check};

/// Solves A X + X Aᵀ + Q = 0 for a symmetric Q. A need not be stable.
///
/// ```
/// use cphy_control::{continuous_lyapunov, nalgebra::Matrix2};
///
/// // The steady covariance of a damped spring that white noise pushes.
/// let spring = Matrix2::new(0.0, 1.0, -4.0, -0.5);
/// let covariance = continuous_lyapunov(&spring, &Matrix2::new(0.0, 0.0, 0.0, 1.0))?;
/// assert!((covariance - Matrix2::new(0.25, 0.0, 0.0, 1.0)).norm() < 1e-14);
/// # Ok::<(), cphy_control::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`], [`Error::NonFinite`], [`Error::NotSymmetric`], and
/// [`Error::SingularLyapunov`] if two eigenvalues of A add up to zero.
pub fn continuous_lyapunov<N: Dim>(
    a: &OMatrix<f64, N, N>,
    q: &OMatrix<f64, N, N>,
) -> Result<OMatrix<f64, N, N>, Error>
where
    DefaultAllocator: Allocator<N, N>,
{
    solve_checked(Domain::Continuous, a, q)
}

/// Solves A X Aᵀ − X + Q = 0 for a symmetric Q. A may be singular and need not be stable.
///
/// # Errors
/// [`Error::Shape`], [`Error::NonFinite`], [`Error::NotSymmetric`], and
/// [`Error::SingularLyapunov`] if two eigenvalues of A multiply to one.
pub fn discrete_lyapunov<N: Dim>(
    a: &OMatrix<f64, N, N>,
    q: &OMatrix<f64, N, N>,
) -> Result<OMatrix<f64, N, N>, Error>
where
    DefaultAllocator: Allocator<N, N>,
{
    solve_checked(Domain::Discrete, a, q)
}

fn solve_checked<N: Dim>(
    domain: Domain,
    a: &OMatrix<f64, N, N>,
    q: &OMatrix<f64, N, N>,
) -> Result<OMatrix<f64, N, N>, Error>
where
    DefaultAllocator: Allocator<N, N>,
{
    let size = check::some("states", a.nrows())?;
    check::finite("A", a, (size, size))?;
    check::symmetric("Q", q, size)?;
    let x = solve(domain, Dense::from_matrix(a), Dense::from_matrix(q).symmetrised())?;
    Ok(x.to_matrix(a.shape_generic()))
}

fn solve(domain: Domain, a: Dense, q: Dense) -> Result<Dense, Error> {
    let operator = Lyapunov::new(domain, a)?;
    let (scale, poles) = (operator.schur.t.norm(), operator.schur.t.block_eigenvalues());
    let mut nearly_singular = false;
    for (index, first) in poles.iter().enumerate() {
        for second in &poles[index..] {
            let (gap, terms, reach) = match domain {
                Domain::Continuous => (first + second, first.l1_norm() + second.l1_norm(), scale),
                Domain::Discrete => (first * second - 1.0, 1.0, 1.0 + scale * scale),
            };
            if gap.l1_norm() <= 2.0 * f64::EPSILON * terms {
                return Err(Error::SingularLyapunov);
            }
            nearly_singular |= gap.l1_norm() < 1e-2 * reach;
        }
    }
    // Rounding can hide a singular equation, and a lucky Q makes it solvable though not uniquely.
    // A Q with no structure does not: refinement then fails to converge.
    if nearly_singular {
        let size = q.rows();
        let generic = Dense::from_fn(size, size, |i, j| ((1 + i * j) as f64).sqrt().fract() + 0.3);
        operator.solve_refined(&operator.scaling.apply(1, generic, 1))?;
    }
    operator.solve_refined(&q)
}

/// A Lyapunov equation's left side, balanced and factored for the method of Bartels and Stewart.
pub(crate) struct Lyapunov {
    domain: Domain,
    a: Dense,
    scaling: Scaling,
    schur: Schur,
}

impl Lyapunov {
    pub fn new(domain: Domain, a: Dense) -> Result<Self, Error> {
        let scaling = Scaling::balancing(&a, None);
        let schur = Schur::new(scaling.apply(-1, a.clone(), 1))?;
        Ok(Self { domain, a, scaling, schur })
    }

    pub fn is_stable(&self) -> bool {
        self.domain.least_margin(&self.schur.t.block_eigenvalues()) > 0.0
    }

    /// The solution for a symmetric `q`, or `None` if it is not finite.
    pub fn solve(&self, q: &Dense) -> Option<Dense> {
        let (u, u_t) = (&self.schur.u, self.schur.u.transpose());
        let q = self.scaling.apply(-1, q.clone(), -1);
        let y = self.back_substitute(&(&u_t * &q) * u)?;
        let x = self.scaling.apply(1, &(u * &y) * &u_t, 1).symmetrised();
        x.is_finite().then_some(x)
    }

    fn solve_refined(&self, q: &Dense) -> Result<Dense, Error> {
        const MOST_STEPS: usize = 12;
        const ROUGHEST_ACCEPTED: f64 = 1e-8;
        let mut x = self.solve(q).ok_or(Error::SingularLyapunov)?;
        if !x.norm().is_finite() {
            return Err(Error::Overflow { what: "the solution's norm" });
        }
        let mut change = f64::INFINITY;
        for _ in 0..MOST_STEPS {
            let step = self.solve(&self.residual(&x, q)).ok_or(Error::SingularLyapunov)?;
            x += &step;
            change = step.norm();
            if change <= 4.0 * f64::EPSILON * x.norm() {
                break;
            }
        }
        let converged = change.is_finite() && change <= ROUGHEST_ACCEPTED * x.norm();
        if converged { Ok(x) } else { Err(Error::SingularLyapunov) }
    }

    fn residual(&self, x: &Dense, q: &Dense) -> Dense {
        let a_x = Precise::product(&self.a, x);
        let mut sum = Precise::new(q.clone());
        match self.domain {
            Domain::Continuous => sum.add(&a_x.plus_transpose()),
            Domain::Discrete => {
                sum.add_exact(-1.0, x);
                sum.add_left_product(1.0, &a_x, &self.a.transpose());
            }
        }
        sum.into_rounded().symmetrised()
    }

    /// Solves the equation in T, overwriting the constant term with Y from the last block back.
    fn back_substitute(&self, mut y: Dense) -> Option<Dense> {
        let t = &self.schur.t;
        let (size, blocks) = (t.rows(), t.blocks().collect::<Vec<_>>());
        let discrete = self.domain == Domain::Discrete;
        for columns in blocks.iter().rev() {
            // The part of Y Tᵀ that the solved columns give.
            let mut known = Dense::zeros(size, columns.len());
            for solved in columns.end..size {
                let first = columns.start;
                known.update(|row, at, sum| sum + y[(row, solved)] * t[(first + at, solved)]);
            }
            let known = if discrete { t * &known } else { known };
            for (at, column) in columns.clone().enumerate() {
                (0..size).for_each(|row| y[(row, column)] += known[(row, at)]);
            }
            for rows in blocks.iter().rev() {
                self.solve_block(&mut y, rows, columns)?;
                for (column, solved) in pairs(columns, rows) {
                    let weight = if discrete {
                        columns.clone().map(|inner| y[(solved, inner)] * t[(column, inner)]).sum()
                    } else {
                        y[(solved, column)]
                    };
                    (0..rows.start).for_each(|row| y[(row, column)] += t[(row, solved)] * weight);
                }
            }
        }
        Some(y)
    }

    /// Solves for the one, two or four entries of Y where two diagonal blocks of T cross.
    fn solve_block(
        &self,
        y: &mut Dense,
        rows: &Range<usize>,
        columns: &Range<usize>,
    ) -> Option<()> {
        let t = &self.schur.t;
        let (mut equations, mut constants) = (Matrix4::identity(), Vector4::zeros());
        for (equation, (i, j)) in pairs(rows, columns).enumerate() {
            constants[equation] = -y[(i, j)];
            for (unknown, (k, l)) in pairs(rows, columns).enumerate() {
                let (same_row, same_column) = (f64::from(i == k), f64::from(j == l));
                equations[(equation, unknown)] = match self.domain {
                    Domain::Continuous => t[(i, k)] * same_column + same_row * t[(j, l)],
                    Domain::Discrete => t[(i, k)] * t[(j, l)] - same_row * same_column,
                };
            }
        }
        let solution = equations.lu().solve(&constants)?;
        pairs(rows, columns).zip(&solution).for_each(|(at, &value)| y[at] = value);
        Some(())
    }
}

fn pairs(outer: &Range<usize>, inner: &Range<usize>) -> impl Iterator<Item = (usize, usize)> {
    outer.clone().flat_map(|first| inner.clone().map(move |second| (first, second)))
}
