use cphy_control::{ContinuousSystem, Manoeuvre};
use cphy_irl::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Draw, Matrix, errors, flown, hover, rewarded, unrewarded};

fn infer(flight: &Demonstration, structure: Option<Structure>) -> Result<InferredReward, Error> {
    InferredReward::fit(
        &hover(),
        flight,
        &InferredRewardSettings { structure, ..Default::default() },
    )
}

/// Whatever is claimed must be within a few times its stated uncertainty of the truth.
fn assert_honest(reward: &InferredReward, truth: &RewardWeights) {
    for estimate in &reward.estimates {
        let true_value = match estimate.entry {
            Entry::Q(i, j) => truth.q[(i, j)],
            Entry::R(i, j) => truth.r[(i, j)],
        };
        let (scale, uncertainty) = match estimate.certainty {
            Certainty::Determined { uncertainty } => (1.0, uncertainty),
            Certainty::UpToScale { input, uncertainty } => {
                (reward.weights.r[(input, input)] / truth.r[(input, input)], uncertainty)
            }
            Certainty::Undetermined => continue,
        };
        assert!(
            (estimate.value - scale * true_value).abs() <= 5.0 * uncertainty + 1e-9,
            "{estimate:?} against {}",
            scale * true_value
        );
    }
}

proptest! {
    #![proptest_config(Config { cases: 40, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn rich_data_gives_the_weights_of_any_system(seed: u64, states in 2..6usize, decades in -4..4) {
        let mut draw = Draw::new(seed);
        let system = ContinuousSystem::new(draw.normal(states, states), draw.normal(states, 2)).unwrap();
        let size = 10f64.powi(decades);
        let truth = RewardWeights { q: draw.gram(8, states) * size, r: draw.gram(6, 2) * size };
        let reward = InferredReward::fit(&system, &draw.rich(&system, &truth, 200), &Default::default()).unwrap();
        prop_assert!(errors(&reward.weights, &truth).iter().all(|&error| error < 1e-8 * size));
        prop_assert!(reward.is_determined());
    }

    #[test]
    fn a_singular_q_stays_semidefinite_under_noise(seed: u64) {
        let mut draw = Draw::new(seed);
        let truth = RewardWeights { q: draw.gram(4, 6), r: Matrix::identity(3, 3) };
        let clean = draw.rich(&hover(), &truth, 500);
        let reward = infer(&draw.noisy(&clean, 0.02), None).unwrap();
        prop_assert!(reward.weights.q.symmetric_eigenvalues().min() > -1e-12);
        prop_assert!(reward.weights.r.symmetric_eigenvalues().min() > 0.0);
        assert_honest(&reward, &truth);
    }

    #[test]
    fn behaviour_alone_gives_each_axis_up_to_scale(seed: u64) {
        let mut draw = Draw::new(seed);
        let diagonal = draw.normal(9, 1).map(f64::exp);
        let truth = RewardWeights::diagonal(&diagonal.as_slice()[..6], &diagonal.as_slice()[6..]);
        let reward = infer(&unrewarded(&draw.rich(&hover(), &truth, 100)), None).unwrap();
        prop_assert_eq!(reward.free_directions.len(), 3);
        for (estimate, axis_input) in reward.estimates.iter().zip([1, 0, 2, 1, 0, 2, 0, 1, 2]) {
            let Certainty::UpToScale { input, uncertainty } = estimate.certainty else { panic!("{estimate:?}") };
            prop_assert!(input == axis_input && uncertainty < 1e-6);
        }
        assert_honest(&reward, &truth);
    }
}

#[test]
fn the_papers_weights_are_recovered_from_rich_data() {
    for structure in ["diagonal", "full"] {
        let mut noisy_errors = [Vec::new(), Vec::new()];
        let mut worst_clean = 0f64;
        for seed in 0..20 {
            let mut draw = Draw::new(seed);
            let truth =
                if structure == "full" { draw.full_weights() } else { RewardWeights::paper() };
            let clean = draw.rich(&hover(), &truth, 9000);
            worst_clean = errors(&infer(&clean, None).unwrap().weights, &truth)
                .into_iter()
                .fold(worst_clean, f64::max);
            let reward = infer(&draw.noisy(&clean, 0.01), None).unwrap();
            assert!(reward.is_determined());
            assert_honest(&reward, &truth);
            noisy_errors
                .iter_mut()
                .zip(errors(&reward.weights, &truth))
                .for_each(|(all, one)| all.push(one));
        }
        let [q, r] = noisy_errors.map(|mut errors| {
            errors.sort_by(f64::total_cmp);
            (errors[9] + errors[10]) / 2.0
        });
        println!(
            "{structure}: worst without noise {worst_clean:.1e}; medians with 1% noise: Q {q:.4}, R {r:.4}"
        );
        assert!(worst_clean < 1e-8 && q < 0.02 && r < 0.02);
    }
}

#[test]
fn one_smooth_flight_never_gives_false_confidence() {
    let mut answered = 0;
    for seed in 0..4 {
        let mut draw = Draw::new(seed);
        let truth = if seed == 0 { RewardWeights::paper() } else { draw.full_weights() };
        let clean = flown(Manoeuvre::Demonstration, &truth);
        for share in [0.0, 1e-6, 1e-4, 1e-3, 1e-2, 0.3] {
            let flight = draw.noisy(&clean, share);
            for flight in [unrewarded(&flight), flight] {
                match infer(&flight, Some(Structure::Full)) {
                    Ok(reward) => {
                        assert_honest(&reward, &truth);
                        assert!(share < 1e-3 || !reward.is_determined());
                        answered += 1;
                    }
                    Err(error) => assert!(
                        matches!(error, Error::GainUndetermined { .. } | Error::NotOptimal { .. })
                            && share > 1e-4,
                        "{seed} {share} {error}"
                    ),
                }
            }
        }
    }
    assert!(answered >= 24);
}

#[test]
fn one_smooth_flight_does_determine_diagonal_weights() {
    let reward =
        infer(&flown(Manoeuvre::Demonstration, &RewardWeights::paper()), Some(Structure::Diagonal))
            .unwrap();
    assert!(reward.is_determined());
    assert!(errors(&reward.weights, &RewardWeights::paper()).iter().all(|&error| error < 1e-8));
}

#[test]
fn full_weights_without_reward_values_are_undetermined_yet_explain_the_gain() {
    let mut draw = Draw::new(7);
    let truth = draw.full_weights();
    let reward =
        infer(&unrewarded(&draw.rich(&hover(), &truth, 100)), Some(Structure::Full)).unwrap();
    // 27 unknowns meet 18 equations.
    assert_eq!(reward.free_directions.len(), 9);
    assert!(!reward.is_determined());
    assert!((reward.regulator.gain - truth.regulator(&hover()).unwrap().gain).norm() < 1e-6);
}

#[test]
fn what_no_regulator_explains_is_refused_by_cause() {
    let mut draw = Draw::new(1);
    let errors = draw.normal(6, 100);
    let gain = RewardWeights::paper().regulator(&hover()).unwrap().gain;
    let refusal = |errors: &Matrix, gain: &Matrix| {
        infer(&Demonstration::new(errors.clone(), gain * errors).unwrap(), None).unwrap_err()
    };
    assert_eq!(refusal(&errors, &-&gain), Error::NotStabilising);

    let mut level = errors.clone();
    level.row_mut(2).fill(0.0);
    let Error::GainUndetermined { directions } = refusal(&level, &gain) else { panic!() };
    assert!(directions.len() == 1 && (directions[0][2].abs() - 1.0).abs() < 1e-12);

    // No regulator of a double integrator is damped below 0.707.
    let mut underdamped = gain.clone();
    underdamped.columns_mut(3, 3).scale_mut(0.1);
    assert!(matches!(refusal(&errors, &underdamped), Error::NotOptimal { .. }));

    let (coupled, flight) =
        (draw.full_weights(), draw.rich(&hover(), &RewardWeights::paper(), 100));
    assert!(matches!(infer(&rewarded(flight, &coupled), None), Err(Error::NotOptimal { .. })));
    assert!(matches!(refusal(&draw.normal(6, 7), &gain), Error::Control(_)));
    assert!(Demonstration::new(errors * f64::NAN, draw.normal(3, 100)).is_err());
}
