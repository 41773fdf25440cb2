mod bartels_stewart;

use nalgebra::allocator::Allocator;
use nalgebra::{DefaultAllocator, Dim, OMatrix};

pub(crate) use self::bartels_stewart::Lyapunov;
use crate::dense::{Dense, Precise, Scaling, Storage, View, in_fitting_storage};
use crate::domain::Domain;
use crate::{Error, check, smith};

/// The relative errors allowed in a first solution and in the step that refines it. Their product
/// is below rounding.
const FIRST_TOLERANCE: f64 = 1e-11;
const STEP_TOLERANCE: f64 = 5e-6;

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
    let mut x = q.clone();
    solve(domain, check::view(a), check::view(q), x.as_mut_slice())?;
    Ok(x)
}

fn solve(domain: Domain, a: View, q: View, x: &mut [f64]) -> Result<(), Error> {
    if in_fitting_storage!(a.rows, solve_if_stable(domain, a, q, x)).is_none() {
        let mut q = Dense::from_view(q);
        q.symmetrise();
        solve_by_schur(domain, &Dense::from_view(a), &q)?.write_to(x);
    }
    Ok(())
}

/// The usual case, by Smith's iteration and one step of refinement.
fn solve_if_stable<S: Storage>(domain: Domain, a: View, q: View, out: &mut [f64]) -> Option<()> {
    let (mut a, mut q) = (Dense::<S>::from_view(a), Dense::from_view(q));
    let scaling = Scaling::balancing(&a, None);
    scaling.apply(-1, &mut a, 1);
    scaling.apply(-1, &mut q, -1);
    q.symmetrise();
    let (a_t, mut x) = (a.transpose(), q.clone());
    let decay = smith::solve(domain, &a_t, &mut x, FIRST_TOLERANCE)?;
    let mut step = residual(domain, [&a, &a_t], &x, &q);
    smith::solve(domain, &a_t, &mut step, STEP_TOLERANCE)?;
    scaling.apply(1, &mut x, 1);
    scaling.apply(1, &mut step, 1);
    let size = x.norm();
    (decay.is_clear_of(a.norm()) && size.is_finite() && step.norm() <= FIRST_TOLERANCE * size).then(
        || {
            x += &step;
            x.write_to(out);
        },
    )
}

fn solve_by_schur(domain: Domain, a: &Dense, q: &Dense) -> Result<Dense, Error> {
    let operator = Lyapunov::new(domain, a)?;
    let (scale, poles) = (operator.schur.t.norm(), operator.poles());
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
        refined(domain, &operator, a, &operator.scaling.applied(1, &generic, 1))?;
    }
    refined(domain, &operator, a, q)
}

fn refined(domain: Domain, operator: &Lyapunov, a: &Dense, q: &Dense) -> Result<Dense, Error> {
    const MOST_STEPS: usize = 12;
    const ROUGHEST_ACCEPTED: f64 = 1e-8;
    let solve = |q: &Dense| operator.solve(q).ok_or(Error::SingularLyapunov);
    let (a_t, mut x) = (a.transpose(), solve(q)?);
    let mut change = x.norm();
    if !change.is_finite() {
        return Err(Error::Overflow { what: "the solution's norm" });
    }
    for _ in 0..MOST_STEPS {
        let step = solve(&residual(domain, [a, &a_t], &x, q))?;
        x += &step;
        // Each step is about the same share of the one before, which foretells the next.
        let before = std::mem::replace(&mut change, step.norm());
        if change == 0.0 || change * (change / before) <= 0.1 * f64::EPSILON * x.norm() {
            break;
        }
    }
    let converged = change.is_finite() && change <= ROUGHEST_ACCEPTED * x.norm();
    if converged { Ok(x) } else { Err(Error::SingularLyapunov) }
}

/// The equation's left side at `x`, right to nearly every digit.
fn residual<S: Storage>(
    domain: Domain,
    [a, a_t]: [&Dense<S>; 2],
    x: &Dense<S>,
    q: &Dense<S>,
) -> Dense<S> {
    let (mut a_x, mut sum) = (Precise::zeros(a.rows(), a.rows()), Precise::new(q));
    a_x.add_product(1.0, a, x);
    match domain {
        Domain::Continuous => {
            sum.add(&a_x);
            sum.add(&a_x.transpose());
        }
        Domain::Discrete => {
            sum.add_exact(-1.0, x);
            sum.add_left_product(1.0, &a_x, a_t);
        }
    }
    let mut residual = sum.into_rounded();
    residual.symmetrise();
    residual
}
