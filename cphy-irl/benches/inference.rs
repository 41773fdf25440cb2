//! The hot paths: the direct solve, Algorithm 1 and the score, on a whole flight.
#![allow(missing_docs, reason = "criterion's macros define undocumented functions")]

use cphy_control::{Manoeuvre, Quadrotor};
use cphy_irl::{
    Demonstration, InferredReward, InferredRewardSettings, IteratedReward, IteratedRewardSettings,
    RewardMonitor, RewardWeights,
};
use criterion::{Criterion, criterion_group, criterion_main};

fn inference(criterion: &mut Criterion) {
    let (drone, weights) = (Quadrotor::default(), RewardWeights::paper());
    let model = drone.hover_model().unwrap();
    let flight = Manoeuvre::Demonstration.fly(&drone, &weights.regulator(&model).unwrap().gain);
    let observed = Demonstration::from_simulation(&flight.unwrap()).unwrap();
    let rewarded = observed.clone().with_rewards(weights.rewards(&observed).unwrap()).unwrap();
    let initial = RewardWeights::diagonal(&[10.0; 6], &[1.0; 3]);
    let settings = IteratedRewardSettings { iterations: 200, ..Default::default() };
    criterion.bench_function("200 iterations", |timer| {
        timer.iter(|| IteratedReward::fit(&model, &rewarded, &initial, &settings).unwrap())
    });
    let monitor = RewardMonitor::with_threshold(weights, 1.0, &Default::default()).unwrap();
    criterion.bench_function("score", |timer| timer.iter(|| monitor.score(&observed).unwrap()));
    for (name, flight) in [("behaviour", observed), ("rewards", rewarded)] {
        criterion.bench_function(name, |timer| {
            timer.iter(|| {
                InferredReward::fit(&model, &flight, &InferredRewardSettings::default()).unwrap()
            })
        });
    }
}

criterion_group!(benches, inference);
criterion_main!(benches);
