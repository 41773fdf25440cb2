use cphy_control::nalgebra::DVector;
use cphy_control::*;
use proptest::prelude::*;

use crate::support::{Draw, Matrix, error, rows, seeded, simulate};

const ESTIMATORS: [Estimator; 3] =
    [Estimator::LeastSquares, Estimator::Instruments, Estimator::PastInstruments];

fn using(estimator: Estimator) -> DmdcSettings {
    DmdcSettings { estimator, ..DmdcSettings::default() }
}

fn excited_run(draw: &mut Draw, system: &DiscreteSystem, steps: usize) -> Run {
    let inputs = draw.normal(system.inputs(), steps);
    Run::new(simulate(system, &inputs), inputs).unwrap()
}

fn push_all(online: &mut OnlineDmdc, run: &Run) {
    for (state, input) in run.states().column_iter().zip(run.inputs().column_iter()) {
        online.push(state.as_slice(), input.as_slice()).unwrap();
    }
    online.end_run();
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn several_clean_runs_give_the_true_system(seed: u64, states in 1..10usize, estimator in 0..3usize) {
        let mut draw = Draw::new(seed);
        let truth = draw.stable_system(states, 3);
        let runs = [70, 4, 130].map(|steps| excited_run(&mut draw, &truth, steps));
        let model = Dmdc::fit(&runs, &using(ESTIMATORS[estimator])).unwrap();
        prop_assert!(error(model.system.a(), truth.a()) < 1e-10 && error(model.system.b(), truth.b()) < 1e-10);
        prop_assert!(model.richness.is_rich());
    }

    #[test]
    fn units_far_apart_lose_no_direction(seed: u64) {
        let mut draw = Draw::new(seed);
        let (truth, (units, inverse)) = (draw.stable_system(4, 2), draw.units(4, 6.5));
        let run = excited_run(&mut draw, &truth, 100);
        let changed = Run::new(&units * run.states(), run.inputs().clone()).unwrap();
        let model = Dmdc::fit(&[changed], &DmdcSettings::default()).unwrap();
        prop_assert_eq!(model.richness.rank, 6);
        prop_assert!(error(&(inverse * model.system.a() * units), truth.a()) < 1e-7);
    }

    #[test]
    fn the_online_fit_is_the_batch_fit(seed: u64, estimator in 0..3usize) {
        let mut draw = Draw::new(seed);
        let runs = [40, 90].map(|steps| Run::new(draw.normal(3, steps), draw.normal(2, steps)).unwrap());
        let settings = using(ESTIMATORS[estimator]);
        let mut online = OnlineDmdc::new(3, 2, &settings).unwrap();
        runs.iter().for_each(|run| push_all(&mut online, run));
        let (online, batch) = (online.model().unwrap(), Dmdc::fit(&runs, &settings).unwrap());
        prop_assert!(error(online.system.a(), batch.system.a()) < 1e-10);
        prop_assert!(error(online.system.b(), batch.system.b()) < 1e-10);
    }
}

#[test]
fn forgetting_follows_a_changed_system() {
    let mut draw = Draw::new(2);
    let systems = [(); 2].map(|()| draw.stable_system(3, 2));
    let mut online =
        OnlineDmdc::new(3, 2, &DmdcSettings::default()).unwrap().with_forgetting(0.9).unwrap();
    for system in &systems {
        push_all(&mut online, &excited_run(&mut draw, system, 300));
        assert!(error(online.model().unwrap().system.a(), system.a()) < 1e-9);
    }
}

#[test]
fn feedback_is_reported_as_the_unexcited_direction() {
    // With u = −2 x₀, the data never moves along (2, 0, 1).
    let system =
        DiscreteSystem::new(rows(&[[0.9, 0.5], [-0.2, 0.8]]), rows(&[[0.0], [0.1]])).unwrap();
    let flown = system
        .track(&rows(&[[2.0, 0.0]]), &DVector::repeat(2, 1.0), &Matrix::zeros(2, 50))
        .unwrap();
    let model =
        Dmdc::fit(&[Run::new(flown.states, flown.inputs).unwrap()], &DmdcSettings::default())
            .unwrap();
    let [direction] = &model.richness.unexcited[..] else { panic!("{:?}", model.richness) };
    assert!(((2.0 * direction[0] + direction[2]).abs() - 5f64.sqrt()).abs() < 1e-12);
    assert_eq!(model.richness.undetermined_regressors(), [0, 2]);
}

#[test]
fn a_state_that_is_only_noise_is_reported_as_weak() {
    let mut draw = Draw::new(4);
    let system =
        DiscreteSystem::new(rows(&[[0.9, 0.0], [0.0, 0.9]]), rows(&[[1.0], [0.0]])).unwrap();
    let clean = excited_run(&mut draw, &system, 2000);
    let noisy =
        Run::new(clean.states() + draw.normal(2, 2001) * 0.01, clean.inputs().clone()).unwrap();
    let richness = Dmdc::fit(&[noisy], &DmdcSettings::default()).unwrap().richness;
    assert_eq!((richness.rank, richness.undetermined_regressors()), (3, vec![1]));
}

/// The median over 20 seeds of the instruments' ‖Â − A‖₂ and of least squares', on simulated runs
/// of 9,000 steps with the paper's noise.
fn median_errors(experiment: impl Fn(&mut Draw) -> (DiscreteSystem, Matrix, Matrix)) -> [f64; 2] {
    let mut errors = [Vec::new(), Vec::new()];
    for seed in 0..20 {
        let mut draw = Draw::new(seed);
        let (truth, states, inputs) = experiment(&mut draw);
        let runs = [draw.noisy_run(&states, &inputs)];
        for (errors, estimator) in
            errors.iter_mut().zip([Estimator::Instruments, Estimator::LeastSquares])
        {
            let model = Dmdc::fit(&runs, &using(estimator)).unwrap();
            errors.push((model.system.a() - truth.a()).singular_values().max());
        }
    }
    errors.map(|mut errors| {
        errors.sort_by(f64::total_cmp);
        (errors[9] + errors[10]) / 2.0
    })
}

#[test]
fn instruments_remove_the_bias_of_noise() {
    let hover = median_errors(|draw| {
        let truth = Quadrotor::default().hover_model().unwrap().discretise(0.02).unwrap();
        let gain = truth
            .lqr(&Cost::diagonal(&[1.0, 1.0, 1.0, 5.0, 5.0, 5.0], &[5.0; 3]).unwrap())
            .unwrap()
            .gain;
        let dither = draw.normal(3, 9000);
        let states = simulate(&truth.with_feedback(&gain).unwrap(), &dither);
        let inputs = dither - gain * states.columns(0, 9000);
        (truth, states, inputs)
    });
    let random = median_errors(|draw| {
        let (truth, inputs) = (draw.stable_system(6, 3), draw.normal(3, 9000));
        let states = simulate(&truth, &inputs);
        (truth, states, inputs)
    });
    for (name, [unbiased, plain]) in [("hover", hover), ("random", random)] {
        println!("{name}: instruments {unbiased:.4}, least squares {plain:.4}");
        assert!(unbiased <= plain / 5.0);
    }
}

#[test]
fn bad_data_is_refused_by_cause() {
    let run = |states, steps| Run::new(Matrix::repeat(states, steps, 1.0), Matrix::zeros(1, steps));
    let default = DmdcSettings::default();
    assert!(matches!(run(2, 1), Err(Error::TooFewSamples { needed: 2, found: 1 })));
    assert!(matches!(Run::new(Matrix::zeros(2, 9), Matrix::zeros(1, 5)), Err(Error::Shape { .. })));
    assert!(matches!(Dmdc::fit(&[], &default), Err(Error::Invalid(_))));
    let (two, three) = (run(2, 2).unwrap(), run(3, 2).unwrap());
    assert!(matches!(Dmdc::fit(&[two.clone(), three], &default), Err(Error::Shape { .. })));
    let short = Dmdc::fit(std::slice::from_ref(&two), &using(Estimator::Instruments));
    assert!(matches!(short, Err(Error::TooFewSamples { needed: 3, found: 2 })));
    assert!(Dmdc::fit(&[two], &DmdcSettings { output_rank: Some(3), ..default }).is_err());
    let still = Run::new(Matrix::zeros(2, 9), Matrix::zeros(0, 9)).unwrap();
    assert_eq!(Dmdc::fit(&[still], &default).unwrap().richness.unexcited.len(), 2);

    let mut online = OnlineDmdc::new(1, 0, &default).unwrap();
    for state in [8.0, 4.0, f64::NAN, 1.0, 0.5] {
        assert_eq!(online.push(&[state], &[]).is_err(), state.is_nan());
    }
    assert!((online.model().unwrap().system.a()[0] - 0.5).abs() < 1e-15);
}
