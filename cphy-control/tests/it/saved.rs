//! Saved models, and steps that must not allocate.

use cphy_control::nalgebra::{DVector, Matrix1, Matrix2, Vector2, Vector6};
use cphy_control::*;
use proptest::prelude::*;
use serde_json::{Value, from_value, json, to_value};

use crate::support::{Draw, Matrix, error, seeded, simulate};

/// Each was fitted on the hover model at 50 Hz, under random inputs.
const FIXTURES: &str = include_str!("../fixtures/models.v1.json");

fn hover() -> DiscreteSystem {
    Quadrotor::default().hover_model().unwrap().discretise(0.02).unwrap()
}

fn fixture(name: &str) -> Value {
    serde_json::from_str::<Value>(FIXTURES).unwrap()[name].take()
}

/// Loads a model, puts it to use, and gives its system.
fn exercise(name: &str, saved: Value) -> Result<DiscreteSystem, Box<dyn std::error::Error>> {
    let model: Dmdc = match name {
        "dmd_lqr" => {
            let predictor: DmdLqr = from_value(saved)?;
            predictor.follow(&[1.0; 6], &Matrix::zeros(6, 9))?;
            predictor.model().clone()
        }
        "online_dmdc" => {
            let mut online: OnlineDmdc = from_value(saved)?;
            online.clone().push(&[0.0; 6], &[0.0; 3])?;
            online.end_run();
            (0..70).try_for_each(|_| online.push(&[0.0; 6], &[0.0; 3]))?;
            online.model()?
        }
        _ => from_value(saved)?,
    };
    model.eigenvalues()?;
    assert!(model.richness.undetermined_regressors().len() <= 9);
    Ok(model.system)
}

#[test]
fn models_of_the_first_format_load_and_newer_ones_are_refused() {
    for name in ["dmdc", "dmd_lqr", "online_dmdc"] {
        let mut saved = fixture(name);
        let system = exercise(name, saved.clone()).unwrap();
        assert!(error(system.a(), hover().a()) < 1e-9 && error(system.b(), hover().b()) < 1e-9);
        saved["format_version"] = json!(2);
        assert!(exercise(name, saved).unwrap_err().to_string().contains("format version 2"));
    }
}

#[test]
fn a_loaded_model_is_the_one_that_was_saved() {
    let inputs = Draw::new(1).normal(3, 200);
    let runs = [Run::new(simulate(&hover(), &inputs), inputs).unwrap()];
    let reduced =
        Dmdc::fit(&runs, &DmdcSettings { output_rank: Some(4), ..Default::default() }).unwrap();
    assert_eq!(from_value::<Dmdc>(to_value(&reduced).unwrap()).unwrap(), reduced);
    let predictor = DmdLqr::fit(&runs, 0.02, &DmdLqrSettings::paper()).unwrap();
    assert_eq!(from_value::<DmdLqr>(to_value(&predictor).unwrap()).unwrap(), predictor);

    let settings = DmdcSettings { estimator: Estimator::Instruments, ..Default::default() };
    let mut steady = OnlineDmdc::new(6, 3, &settings).unwrap().with_forgetting(0.99).unwrap();
    let mut reloaded = steady.clone();
    for (state, input) in runs[0].states().column_iter().zip(runs[0].inputs().column_iter()) {
        reloaded = from_value(to_value(reloaded).unwrap()).unwrap();
        for online in [&mut steady, &mut reloaded] {
            online.push(state.as_slice(), input.as_slice()).unwrap();
        }
    }
    assert_eq!(reloaded.model(), steady.model());
}

#[test]
fn forgetting_weighs_each_sample_by_its_age() {
    // With one state and no input, A is a ratio of weighted sums.
    let (states, factor) = (Draw::new(2).normal(1, 151), 0.97);
    let mut online =
        OnlineDmdc::new(1, 0, &Default::default()).unwrap().with_forgetting(factor).unwrap();
    states.iter().for_each(|&state| online.push(&[state], &[]).unwrap());
    let sum = |lead| (0..150).fold(0.0, |sum, at| factor * sum + states[at] * states[at + lead]);
    assert!((online.model().unwrap().system.a()[0] - sum(1) / sum(0)).abs() < 1e-14);
}

#[test]
fn steps_do_not_allocate() {
    let (drone, cost) = (Quadrotor::default(), Cost::diagonal(&[1.0; 6], &[1.0; 3]).unwrap());
    let (system, regulator) = (hover(), hover().lqr(&cost).unwrap());
    let settings = DmdcSettings { estimator: Estimator::PastInstruments, ..Default::default() };
    let mut online = OnlineDmdc::new(6, 3, &settings).unwrap().with_forgetting(0.99).unwrap();
    let mass = ContinuousSystem::new(Matrix2::new(0.0, 1.0, 0.0, 0.0), Vector2::y()).unwrap();
    let fixed_cost = Cost::new(Matrix2::identity(), Matrix1::new(1.0)).unwrap();
    let (mut state, mut input) = (Vector6::zeros(), [0.0; 3]);
    let steps = allocation_counter::measure(|| {
        for _ in 0..500 {
            regulator
                .write_input(&[0.1, 0.2, 0.3, 0.0, 0.0, 0.0], state.as_slice(), &mut input)
                .unwrap();
            online.push(state.as_slice(), &input).unwrap();
            let [roll, pitch, lift] = input;
            let held =
                QuadrotorInput { roll, pitch, yaw: 0.0, thrust_n: drone.hover_thrust_n() + lift };
            state = drone.step(&state, &held, 0.02).unwrap();
        }
        // At fixed small sizes, even designing the regulator stays on the stack.
        let designed = mass.discretise(0.1).unwrap().riccati(&fixed_cost).unwrap();
        designed.input(&Vector2::x(), &Vector2::zeros()).unwrap();
    });
    assert_eq!(steps.count_total, 0);
    assert!((state.z - 0.3).abs() < 1e-3);

    let [short, long] = [10, 1000].map(|steps| Matrix::zeros(6, steps)).map(|references| {
        let track =
            || drop(system.track(&regulator.gain, &DVector::zeros(6), &references).unwrap());
        allocation_counter::measure(track).count_total
    });
    assert_eq!(short, long);
}

/// Follows `path` down from `value`, and there makes the change numbered `change`.
fn mutate(value: &mut Value, path: &[usize], change: usize) {
    let replacements =
        json!([0, 1, 7, u64::MAX, -1, 1e-300, 1e99, 1e300, null, [], [[]], "instruments"]);
    match (value, path) {
        (Value::Object(fields), [first, rest @ ..]) => {
            let at = first % fields.len();
            mutate(fields.values_mut().nth(at).unwrap(), rest, change);
        }
        (Value::Array(items), [first, rest @ ..]) if !items.is_empty() => {
            let at = first % items.len();
            mutate(&mut items[at], rest, change);
        }
        (Value::Array(items), []) if change.is_multiple_of(3) => drop(items.pop()),
        (Value::Array(items), []) if change % 3 == 1 => items.extend(items.clone()),
        (leaf, _) => *leaf = replacements[change % 12].clone(),
    }
}

proptest! {
    #![proptest_config(seeded(std::env::var("CPHY_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap())))]

    #[test]
    fn a_mutated_model_is_refused_or_usable(
        name in prop::sample::select(&["dmdc", "dmd_lqr", "online_dmdc"]),
        changes in prop::collection::vec((prop::collection::vec(0..999usize, 1..6), 0..99usize), 1..3),
    ) {
        let mut saved = fixture(name);
        changes.iter().for_each(|(path, change)| mutate(&mut saved, path, *change));
        if let Ok(system) = exercise(name, saved) {
            prop_assert!(system.a().iter().chain(system.b()).all(|entry| entry.is_finite()));
        }
    }
}
