//! The hot path: the direct solve on a whole flight.
#![allow(missing_docs, reason = "criterion's macros define undocumented functions")]

use cphy_control::{Manoeuvre, Quadrotor};
use cphy_irl::{Demonstration, InferenceSettings, InferredReward, Weights};
use criterion::{Criterion, criterion_group, criterion_main};

fn inference(criterion: &mut Criterion) {
    let (drone, weights) = (Quadrotor::default(), Weights::paper());
    let model = drone.hover_model().unwrap();
    let flight = Manoeuvre::Demonstration.fly(&drone, &weights.regulator(&model).unwrap().gain);
    let observed = Demonstration::from_simulation(&flight.unwrap()).unwrap();
    let rewarded = observed.clone().with_rewards(weights.rewards(&observed).unwrap()).unwrap();
    for (name, flight) in [("behaviour", observed), ("rewards", rewarded)] {
        criterion.bench_function(name, |timer| {
            timer.iter(|| {
                InferredReward::fit(&model, &flight, &InferenceSettings::default()).unwrap()
            })
        });
    }
}

criterion_group!(benches, inference);
criterion_main!(benches);
