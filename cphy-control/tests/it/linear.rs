//! Lyapunov equations, sampling, controllability and tracking.

use cphy_control::nalgebra::{DVector, Matrix1, Vector1};
use cphy_control::*;
use proptest::prelude::*;

use crate::support::{Draw, Matrix, block_diagonal, error, rows, seeded};

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn lyapunov_recovers_a_planted_solution_in_any_units(seed: u64, size in 1..14usize) {
        let mut draw = Draw::new(seed);
        let (a, x, (units, inverse)) = (draw.dynamics(size), draw.definite(size), draw.units(size, 6.0));
        let changed = &units * &a * &inverse;
        let (continuous, discrete) = (-(&a * &x + &x * a.transpose()), &x - &a * &x * a.transpose());
        for found in [
            continuous_lyapunov(&changed, &(&units * continuous * &units)),
            discrete_lyapunov(&changed, &(&units * discrete * &units)),
        ] {
            prop_assert!(error(&(&inverse * found.unwrap() * &inverse), &x) < 1e-9);
        }
    }

    /// Stable and unstable systems take different methods, and so do small and large ones.
    #[test]
    fn lyapunov_recovers_a_planted_solution_at_any_size(seed: u64, size in 1..45usize, stable: bool) {
        let mut draw = Draw::new(seed);
        let (inside, x) = (draw.stable_system(size, 0).a().clone(), draw.definite(size));
        let identity = Matrix::identity(size, size);
        let a = &inside + &identity * if stable { -1.0 } else { 1.0 };
        prop_assert!(error(&continuous_lyapunov(&a, &-(&a * &x + &x * a.transpose())).unwrap(), &x) < 1e-12);
        prop_assert_eq!(ContinuousSystem::new(a, Matrix::zeros(size, 0)).unwrap().is_stable().unwrap(), stable);
        let a = inside + identity * if stable { 0.0 } else { 2.0 };
        prop_assert!(error(&discrete_lyapunov(&a, &(&x - &a * &x * a.transpose())).unwrap(), &x) < 1e-12);
        prop_assert_eq!(DiscreteSystem::new(a, Matrix::zeros(size, 0)).unwrap().is_stable().unwrap(), stable);
    }

    /// A long step is taken in higher precision than a short one.
    #[test]
    fn sixteen_short_steps_make_a_long_one(seed: u64, size in 1..36usize, inputs in 0..12usize) {
        let mut draw = Draw::new(seed);
        let (a, density) = (draw.dynamics(size) - Matrix::identity(size, size), draw.definite(size));
        let system = ContinuousSystem::new(a, draw.normal(size, inputs)).unwrap();
        let (short, long) = (system.discretise(0.5).unwrap(), system.discretise(8.0).unwrap());
        let short_noise = system.process_noise(&density, 0.5).unwrap();
        let (mut a, mut b, mut noise) = (short.a().clone(), short.b().clone(), short_noise.clone());
        for _ in 1..16 {
            (a, b) = (short.a() * a, short.a() * b + short.b());
            noise = short.a() * noise * short.a().transpose() + &short_noise;
        }
        prop_assert!(error(&a, long.a()) < 1e-13 && error(&b, long.b()) < 1e-13);
        prop_assert!(error(&noise, &system.process_noise(&density, 8.0).unwrap()) < 1e-13);
    }

    #[test]
    fn tracking_meets_its_equations(seed: u64, size in 1..20usize, inputs in 0..11usize) {
        let mut draw = Draw::new(seed);
        let (system, gain) = (draw.stable_system(size, inputs), draw.normal(inputs, size) * 0.05);
        let (start, references) = (draw.normal(size, 1).column(0).into_owned(), draw.normal(size, 7));
        let Rollout { states, inputs, .. } = system.track(&gain, &start, &references).unwrap();
        prop_assert_eq!(states.column(0), start.column(0));
        prop_assert!(error(&inputs, &(gain * (references - &states))) < 1e-13);
        let next = system.a() * &states + system.b() * inputs;
        prop_assert!(error(&next.remove_column(6), &states.remove_column(0)) < 1e-13);
    }

    #[test]
    fn modes_hidden_from_several_inputs_are_counted(seed: u64, size in 1..25usize, hidden in 0..4usize) {
        let mut draw = Draw::new(seed);
        let mut a = block_diagonal(&draw.dynamics(size), &draw.dynamics(hidden));
        a.view_mut((0, size), (size, hidden)).copy_from(&draw.normal(size, hidden));
        let b = (draw.normal(size, 3) * draw.normal(3, 5)).resize_vertically(size + hidden, 0.0);
        let t = draw.orthogonal(size + hidden);
        let system = ContinuousSystem::new(&t * a * t.transpose(), t * b).unwrap();
        prop_assert_eq!(system.uncontrollable_modes().unwrap().len(), hidden);
    }

    #[test]
    fn a_singular_lyapunov_equation_is_refused_even_if_solvable(seed: u64, coupling in 0..2u8) {
        let (t, inverse) = Draw::new(seed).unimodular(4);
        let hidden = |first: f64, second: f64| {
            let pair = |value| rows(&[[value, coupling.into()], [0.0, value]]);
            &t * block_diagonal(&pair(first), &pair(second)) * &inverse
        };
        let q = Matrix::identity(4, 4) * (seed % 2) as f64;
        prop_assert_eq!(continuous_lyapunov(&hidden(3.0, -3.0), &q), Err(Error::SingularLyapunov));
        prop_assert_eq!(discrete_lyapunov(&hidden(2.0, 0.5), &q), Err(Error::SingularLyapunov));
    }

    #[test]
    fn sampling_meets_its_identities(seed: u64, size in 1..10usize, step_s in 0.01..3.0) {
        let mut draw = Draw::new(seed);
        let (a, b, density) = (draw.dynamics(size), draw.normal(size, 2), draw.definite(size));
        let system = ContinuousSystem::new(a.clone(), b.clone()).unwrap();
        let (sampled, noise) = (system.discretise(step_s).unwrap(), system.process_noise(&density, step_s).unwrap());
        let transition = (&a * step_s).exp();
        prop_assert!(error(sampled.a(), &transition) < 1e-13);
        prop_assert!(error(&(&a * sampled.b() + &b), &(&transition * b)) < 1e-12);
        let grown = &a * &noise + &noise * a.transpose() + &density;
        prop_assert!(error(&grown, &(&transition * density * transition.transpose())) < 1e-11);
    }

    #[test]
    fn a_mode_hidden_by_a_rotation_is_found(seed: u64, size in 1..16usize, mode in -2.0..2.0f64) {
        let mut draw = Draw::new(seed);
        let (a, b) = (draw.dynamics(size), draw.normal(size, 1));
        prop_assert!(ContinuousSystem::new(a.clone(), b.clone()).unwrap().is_controllable().unwrap());
        let t = draw.orthogonal(size + 1);
        let (a, b) = (&t * block_diagonal(&a, &rows(&[[mode]])) * t.transpose(), t * b.insert_row(size, 0.0));
        let system = ContinuousSystem::new(a.clone(), b.clone()).unwrap();
        let modes = system.uncontrollable_modes().unwrap();
        prop_assert!(modes.len() == 1 && (modes[0] - mode).norm() < 1e-8, "{modes:?}");
        prop_assert_eq!(system.is_stabilisable().unwrap(), mode < 0.0);
        prop_assert_eq!(DiscreteSystem::new(a, b).unwrap().is_stabilisable().unwrap(), mode.abs() < 1.0);
    }

    #[test]
    fn controllability_does_not_depend_on_units(seed: u64, size in 2..8usize, chain: bool) {
        let mut draw = Draw::new(seed);
        let (units, inverse) = draw.units(size, 6.0);
        let (a, b) = if chain {
            (Matrix::from_fn(size, size, |i, j| f64::from(j == i + 1)), Matrix::from_fn(size, 1, |i, _| f64::from(i + 1 == size)))
        } else {
            (Matrix::from_fn(size, size, |i, j| if i == j { 1.0 + i as f64 } else { 0.0 }), Matrix::repeat(size, 1, 1.0))
        };
        prop_assert!(ContinuousSystem::new(&units * a * inverse, units * b).unwrap().is_controllable().unwrap());
    }
}

#[test]
fn a_cyclic_shift_has_the_roots_of_unity_as_poles() {
    for size in 1..20 {
        let shift =
            Matrix::from_fn(size, size, |row, column| f64::from(row == (column + 1) % size));
        let system = DiscreteSystem::new(shift, Matrix::zeros(size, 0)).unwrap();
        let poles = system.poles().unwrap();
        assert_eq!(poles.len(), size);
        assert!(poles.iter().all(|pole| (pole.powu(size as u32) - 1.0).norm() < 1e-12));
        assert!(!system.is_stable().unwrap());
    }
}

#[test]
fn the_holding_input_removes_the_offset() {
    let leaky = ContinuousSystem::new(Matrix1::new(-2.0), Matrix1::new(4.0)).unwrap();
    let target = Vector1::new(3.0);
    assert!((leaky.holding_input(&target).unwrap().x - 1.5).abs() < 1e-14);
    assert!((leaky.discretise(0.1).unwrap().holding_input(&target).unwrap().x - 1.5).abs() < 1e-13);
}

#[test]
fn tracking_follows_the_geometric_series_and_reports_divergence() {
    let integrator = DiscreteSystem::new(rows(&[[1.0]]), rows(&[[1.0]])).unwrap();
    let track = |gain, steps| {
        integrator.track(&rows(&[[gain]]), &DVector::zeros(1), &Matrix::repeat(1, steps, 8.0))
    };
    let rollout = track(0.5, 4).unwrap();
    assert_eq!(rollout.states, rows(&[[0.0, 4.0, 6.0, 7.0]]));
    assert_eq!(rollout.inputs, rows(&[[4.0, 2.0, 1.0, 0.5]]));
    assert!(matches!(track(9.0, 999), Err(Error::Overflow { .. })));
}

#[test]
fn bad_steps_and_saved_systems_are_refused() {
    let growing = ContinuousSystem::new(rows(&[[1.0]]), rows(&[[1.0]])).unwrap();
    assert!(matches!(growing.discretise(-1.0), Err(Error::Invalid(_))));
    assert!(matches!(growing.discretise(1e300), Err(Error::Overflow { .. })));
    let saved = serde_json::to_string(&growing).unwrap();
    assert_eq!(serde_json::from_str::<ContinuousSystem>(&saved).unwrap(), growing);
    assert!(serde_json::from_str::<ContinuousSystem>(r#"{"a": [[1, 2]], "b": [[1]]}"#).is_err());
}
