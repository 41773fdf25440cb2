use cphy_control::Manoeuvre;
use cphy_irl::*;

use crate::support::{Draw, Matrix, errors, flown, hover, unrewarded};

fn run(
    algorithm: Algorithm,
    flight: &Demonstration,
    initial: &RewardWeights,
) -> Result<IteratedReward, Error> {
    IteratedReward::fit(
        &hover(),
        flight,
        initial,
        &IteratedRewardSettings { algorithm, ..Default::default() },
    )
}

#[test]
fn algorithm_1_approaches_the_true_weights() {
    let (truth, initial) = (RewardWeights::paper(), RewardWeights::diagonal(&[10.0; 6], &[1.0; 3]));
    let flight = Draw::new(1).rich(&hover(), &truth, 200);
    let history = run(Algorithm::RewardShaping, &flight, &initial).unwrap();
    let last = errors(&history.iterates.last().unwrap().weights, &truth);
    assert!(last.iter().all(|&error| error < 0.02), "{last:?}");
    assert_eq!(history.undetermined_directions, 0);
    assert_eq!(
        run(Algorithm::RewardShaping, &unrewarded(&flight), &initial),
        Err(Error::MissingRewards)
    );

    let settled = run(Algorithm::RewardShaping, &flight, &truth).unwrap();
    assert_eq!((settled.convergence, settled.iterates.len()), (Convergence::Converged, 2));
    let smooth = Draw::new(2).noisy(&flown(Manoeuvre::Demonstration, &truth), 1e-4);
    let smooth = run(Algorithm::RewardShaping, &smooth, &truth).unwrap();
    assert!(smooth.undetermined_directions > 0);
}

#[test]
fn the_baselines_find_the_gain_and_admit_that_q_is_free() {
    let (truth, initial) = (RewardWeights::paper(), RewardWeights::diagonal(&[0.1; 6], &[5.0; 3]));
    let flight = Draw::new(1).rich(&hover(), &truth, 200);
    let gain = truth.regulator(&hover()).unwrap().gain;
    for algorithm in [Algorithm::Gradient { learning_rate: 0.1 }, Algorithm::ModelBased] {
        let history = run(algorithm, &flight, &initial).unwrap();
        let last = history.iterates.last().unwrap();
        let [first, last] = [&initial.regulator(&hover()).unwrap().gain, &last.gain]
            .map(|at| spectral_distance(at, &gain).unwrap());
        assert!(
            last < first / 100.0,
            "{algorithm:?}: {first} to {last}, {:?}",
            history.convergence
        );
        // The gain fixes the value matrix but for its symmetric block of three positions.
        assert_eq!(history.undetermined_directions, 6);
    }
    let reckless = run(Algorithm::Gradient { learning_rate: 10.0 }, &flight, &initial).unwrap();
    assert_eq!(reckless.convergence, Convergence::Diverged);
}

#[test]
fn rmssne_is_the_root_mean_square_of_spectral_norms() {
    let (zero, ones, three) =
        (Matrix::zeros(2, 2), Matrix::repeat(2, 2, 2.0), Matrix::identity(2, 2) * 3.0);
    assert!((rmssne([(&ones, &zero), (&zero, &three)]).unwrap() - 12.5f64.sqrt()).abs() < 1e-14);
    assert!(rmssne([]).is_err() && rmssne([(&zero, &Matrix::zeros(1, 2))]).is_err());
}
