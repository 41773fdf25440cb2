use cphy_control::Manoeuvre;
use cphy_irl::*;

use crate::support::{Draw, Matrix, errors, flown, hover, unrewarded};

fn run(algorithm: Algorithm, flight: &Demonstration, initial: &Weights) -> Result<History, Error> {
    History::run(&hover(), flight, initial, &IterationSettings { algorithm, ..Default::default() })
}

#[test]
fn algorithm_1_approaches_the_true_weights() {
    let (truth, initial) = (Weights::paper(), Weights::diagonal(&[10.0; 6], &[1.0; 3]));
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
    assert_eq!((settled.stop_reason, settled.iterates.len()), (StopReason::Converged, 2));
    let smooth = Draw::new(2).noisy(&flown(Manoeuvre::Demonstration, &truth), 1e-4);
    let smooth = run(Algorithm::RewardShaping, &smooth, &truth).unwrap();
    assert!(smooth.undetermined_directions > 0);
}

#[test]
fn the_baselines_find_the_gain_and_admit_that_q_is_free() {
    let (truth, initial) = (Weights::paper(), Weights::diagonal(&[0.1; 6], &[5.0; 3]));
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
            history.stop_reason
        );
        // The gain fixes the value matrix but for its symmetric block of three positions.
        assert_eq!(history.undetermined_directions, 6);
    }
    let reckless = run(Algorithm::Gradient { learning_rate: 10.0 }, &flight, &initial).unwrap();
    assert_eq!(reckless.stop_reason, StopReason::Diverged);
}

#[test]
fn rmssne_is_the_root_mean_square_of_spectral_norms() {
    let (zero, ones, three) =
        (Matrix::zeros(2, 2), Matrix::repeat(2, 2, 2.0), Matrix::identity(2, 2) * 3.0);
    assert!((rmssne([(&ones, &zero), (&zero, &three)]).unwrap() - 12.5f64.sqrt()).abs() < 1e-14);
    assert!(rmssne([]).is_err() && rmssne([(&zero, &Matrix::zeros(1, 2))]).is_err());
}
