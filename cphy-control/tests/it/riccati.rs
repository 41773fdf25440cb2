use cphy_control::nalgebra::{Matrix1, Matrix2, Vector2};
use cphy_control::*;
use proptest::prelude::*;

use crate::support::{Draw, Matrix, block_diagonal, error, rows, seeded};

#[derive(Clone)]
struct Problem {
    discrete: bool,
    a: Matrix,
    b: Matrix,
    q: Matrix,
    r: Matrix,
    s: Matrix,
}

impl Problem {
    /// A problem with a definite cost and a cross term.
    fn random(draw: &mut Draw, discrete: bool, states: usize) -> Self {
        let inputs = states.div_ceil(3);
        let cost = draw.definite(states + inputs);
        Self {
            discrete,
            a: draw.dynamics(states),
            b: draw.normal(states, inputs),
            q: cost.view((0, 0), (states, states)).into(),
            r: cost.view((states, states), (inputs, inputs)).into(),
            s: cost.view((0, states), (states, inputs)).into(),
        }
    }

    fn plain(discrete: bool, a: Matrix, b: Matrix, q: Matrix) -> Self {
        let (r, s) = (Matrix::identity(b.ncols(), b.ncols()), &b * 0.0);
        Self { discrete, a, b, q, r, s }
    }

    fn solve(&self) -> Result<RiccatiSolution, Error> {
        let Self { discrete, a, b, q, r, s } = self.clone();
        let cost = Cost::new(q, r)?.with_cross_term(s)?;
        if discrete {
            DiscreteSystem::new(a, b)?.riccati(&cost)
        } else {
            ContinuousSystem::new(a, b)?.riccati(&cost)
        }
    }

    /// The same problem in the states z of x = T z.
    fn in_basis(&self, (t, inverse): &(Matrix, Matrix)) -> Self {
        let (a, b) = (inverse * &self.a * t, inverse * &self.b);
        Self { a, b, q: t.tr_mul(&self.q) * t, s: t.tr_mul(&self.s), ..self.clone() }
    }

    /// Checks the equation, the gain and stability with nalgebra alone.
    fn assert_solved_by(&self, solution: &RiccatiSolution) {
        let (RiccatiSolution { x, gain, .. }, poles) = (solution, solution.poles().unwrap());
        let Self { a, b, q, r, s, .. } = self;
        let (linear, coupling, weight) = if self.discrete {
            (a.tr_mul(x) * a - x, a.tr_mul(x) * b + s, r + b.tr_mul(x) * b)
        } else {
            (a.tr_mul(x) + x * a, x * b + s, r.clone())
        };
        let size = (1.0 + x.norm()) * (1.0 + a.norm() + b.norm() * gain.norm()).powi(2);
        assert!((linear - &coupling * gain + q).norm() < 1e-13 * size);
        assert!((weight * gain - coupling.transpose()).norm() < 1e-13 * size);
        assert_eq!(x, &x.transpose());
        let closed_loop = a - b * gain;
        let transition = if self.discrete { closed_loop.clone() } else { closed_loop.exp() };
        assert!((0..24).fold(transition, |power, _| &power * &power).norm() < 1e-6);
        let trace: f64 = poles.iter().map(|pole| pole.re).sum();
        assert!((trace - closed_loop.trace()).abs() < 1e-10 * (1.0 + closed_loop.norm()));
    }
}

fn obstacle(problem: &Problem) -> Obstacle {
    match problem.solve() {
        Err(Error::NoStabilisingSolution { cause }) => cause,
        other => panic!("expected a refusal, found {other:?}"),
    }
}

/// Blocks with eigenvalues exactly on the stability boundary: simple, complex and defective.
fn boundary_block(discrete: bool, kind: usize) -> Matrix {
    let size = [1, 2, 2, 3][kind];
    match kind {
        1 => rows(&[[0.0, 1.0], [-1.0, 0.0]]),
        _ => Matrix::from_fn(size, size, |i, j| f64::from(j == i + 1 || discrete && i == j)),
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn solutions_solve_and_stabilise(seed: u64, discrete: bool, states in 1..20usize) {
        let problem = Problem::random(&mut Draw::new(seed), discrete, states);
        let solution = problem.solve().unwrap();
        problem.assert_solved_by(&solution);
        prop_assert!(solution.residual < 1e-11 && solution.error_estimate < 1e-13);
        prop_assert!(solution.x.cholesky().is_some());
    }

    #[test]
    fn units_change_nothing(seed: u64, discrete: bool, states in 1..10usize, decades in -12..12) {
        let mut draw = Draw::new(seed);
        let problem = Problem::random(&mut draw, discrete, states);
        let (units, (input_units, _)) = (draw.units(states, 8.0), draw.units(problem.r.nrows(), 6.0));
        let (mut changed, worth) = (problem.in_basis(&units), 10f64.powi(decades));
        changed.b *= &input_units;
        changed.q *= worth;
        changed.r = &input_units * changed.r * &input_units * worth;
        changed.s = changed.s * &input_units * worth;
        let x = &units.1 * changed.solve().unwrap().x * &units.1 / worth;
        prop_assert!(error(&x, &problem.solve().unwrap().x) < 1e-10);
    }

    #[test]
    fn a_change_of_basis_transforms_the_solution(seed: u64, discrete: bool, states in 1..10usize) {
        let mut draw = Draw::new(seed);
        let problem = Problem::random(&mut draw, discrete, states);
        let t = draw.orthogonal(states);
        let (old, new) = (problem.solve().unwrap(), problem.in_basis(&(t.clone(), t.transpose())).solve().unwrap());
        prop_assert!(error(&new.x, &(t.tr_mul(&old.x) * &t)) < 1e-10);
        prop_assert!(error(&new.gain, &(old.gain * t)) < 1e-10);
    }

    #[test]
    fn a_cost_may_be_blind_to_unstable_modes(seed: u64, discrete: bool, states in 1..8usize) {
        let mut draw = Draw::new(seed);
        let (a, b) = (draw.dynamics(states) * 2.0, draw.normal(states, 2));
        let problem = Problem::plain(discrete, a, b, Matrix::zeros(states, states));
        problem.assert_solved_by(&problem.solve().unwrap());
    }

    #[test]
    fn discrete_a_and_r_may_be_singular(seed: u64, states in 3..10usize) {
        let mut draw = Draw::new(seed);
        let a = draw.normal(states, 2) * draw.normal(2, states) * 0.5;
        let mut problem = Problem::plain(true, a, draw.normal(states, 2), draw.definite(states));
        let root = draw.normal(1, 2) * (seed % 2) as f64;
        problem.r = root.tr_mul(&root);
        problem.assert_solved_by(&problem.solve().unwrap());
    }

    /// Any symmetric X and stable closed loop define a problem, here with indefinite weights.
    #[test]
    fn a_planted_solution_is_recovered(seed: u64, discrete: bool, states in 1..10usize) {
        let mut draw = Draw::new(seed);
        let stable = draw.stable_system(states, 2);
        let (b, gain) = (stable.b().clone(), draw.normal(2, states) * 0.5);
        let a = stable.a() - Matrix::identity(states, states) * f64::from(!discrete) + &b * &gain;
        let x = draw.definite(states) - draw.definite(states);
        let weight = rows(&[[1.0, 0.5], [0.5, -2.0]]);
        let (linear, coupling, r) = if discrete {
            (a.tr_mul(&x) * &a - &x, a.tr_mul(&x) * &b, &weight - b.tr_mul(&x) * &b)
        } else {
            (a.tr_mul(&x) + &x * &a, &x * &b, weight.clone())
        };
        let (q, s) = (gain.tr_mul(&weight) * &gain - linear, gain.tr_mul(&weight) - coupling);
        let found = Problem { discrete, a, b, q, r, s }.solve().unwrap();
        prop_assert!(error(&found.x, &x) < 1e-9);
    }

    #[test]
    fn a_boundary_mode_in_any_basis_is_refused(seed: u64, discrete: bool, kind in 0..4usize, reached: bool) {
        let mut draw = Draw::new(seed);
        let block = boundary_block(discrete, kind);
        let (hidden, size) = (block.nrows(), block.nrows() + 2);
        let a = block_diagonal(&block, &rows(&[[0.5, 1.0], [-0.25, -2.0]]));
        let b = Matrix::from_fn(size, 1, |row, _| f64::from(reached || row >= hidden));
        let q = Matrix::from_fn(size, size, |i, j| f64::from(i == j && (i >= hidden || !reached && seed.is_multiple_of(2))));
        let cause = obstacle(&Problem::plain(discrete, a, b, q).in_basis(&draw.unimodular(size)));
        prop_assert_eq!(matches!(cause, Obstacle::Unstabilisable { .. }), !reached);
    }
}

#[test]
fn large_problems_are_solved() {
    for discrete in [false, true] {
        let problem = Problem::random(&mut Draw::new(3), discrete, 140);
        problem.assert_solved_by(&problem.solve().unwrap());
    }
}

#[test]
fn fixed_and_dynamic_sizes_agree_with_the_closed_form() {
    let system = ContinuousSystem::new(Matrix2::new(0.0, 1.0, 0.0, 0.0), Vector2::y()).unwrap();
    let fixed =
        system.lqr(&Cost::new(Matrix2::new(1.0, 0.0, 0.0, 2.0), Matrix1::new(1.0)).unwrap());
    let dynamic = system.to_dynamic().lqr(&Cost::diagonal(&[1.0, 2.0], &[1.0]).unwrap()).unwrap();
    assert_eq!(fixed.unwrap().x.as_slice(), dynamic.x.as_slice());
    assert!(error(&dynamic.x, &rows(&[[2.0, 1.0], [1.0, 2.0]])) < 1e-14);
}

#[test]
fn degenerate_problems_have_their_plain_answers() {
    let scalar = |value| rows(&[[value]]);
    let free = Problem::plain(false, scalar(-1.0), scalar(1.0), scalar(0.0)).solve().unwrap();
    assert_eq!((free.x, free.gain), (scalar(0.0), scalar(0.0)));
    let no_input = Problem::plain(true, scalar(0.5), Matrix::zeros(1, 0), scalar(3.0));
    assert!(error(&no_input.solve().unwrap().x, &scalar(4.0)) < 1e-14);
    let unseen = Problem::plain(false, scalar(0.0), scalar(1.0), scalar(0.0));
    assert_eq!(obstacle(&unseen), Obstacle::BoundaryEigenvalues);
    let negative = Problem::plain(false, scalar(-1.0), scalar(1.0), scalar(-2.0));
    assert_eq!(obstacle(&negative), Obstacle::BoundaryEigenvalues);
}

#[test]
fn bad_problems_are_refused_by_cause() {
    let good = Problem::random(&mut Draw::new(1), false, 4);
    let refusal = |change: fn(&mut Problem)| {
        let mut problem = good.clone();
        change(&mut problem);
        problem.solve().unwrap_err()
    };
    assert!(matches!(
        refusal(|p| p.b[(2, 1)] = f64::NAN),
        Error::NonFinite { matrix: "B", row: 2, column: 1, .. }
    ));
    assert!(matches!(refusal(|p| p.q[(0, 1)] += 1e-6), Error::NotSymmetric { matrix: "Q", .. }));
    assert!(matches!(refusal(|p| p.b = Matrix::zeros(4, 3)), Error::Shape { matrix: "R", .. }));
    assert_eq!(refusal(|p| p.r.fill(0.1)), Error::SingularR);
    assert_eq!(
        refusal(|p| (p.discrete, p.r, p.b) =
            (true, &p.r * 0.0, &p.b * 0.0 + Matrix::identity(4, 1) * rows(&[[1.0, 1.0]]))),
        Error::SingularR
    );

    let system = ContinuousSystem::new(good.a, good.b).unwrap();
    let indefinite = Cost::new(good.q, good.r).unwrap().with_cross_term(good.s.add_scalar(9.0));
    assert!(matches!(system.lqr(&indefinite.unwrap()), Err(Error::NotPositiveSemidefinite { .. })));
}

#[test]
fn extreme_entries_give_an_answer_or_an_error() {
    let mut draw = Draw::new(5);
    for round in 0..100 {
        let mut problem = Problem::random(&mut draw, round % 2 == 0, 3);
        for matrix in [&mut problem.a, &mut problem.b, &mut problem.q, &mut problem.r] {
            *matrix *= draw.units(1, 98.0).0[0];
        }
        if let Ok(solution) = problem.solve() {
            assert!(solution.x.iter().chain(&solution.gain).all(|entry| entry.is_finite()));
            assert!(solution.error_estimate <= 1e-6);
        }
    }
}
