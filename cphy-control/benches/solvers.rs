//! The hot paths: the equation solvers, sampling, rollouts and DMDc.
#![allow(missing_docs, reason = "criterion's macros define undocumented functions")]

use cphy_control::nalgebra::{DMatrix, DVector};
use cphy_control::{
    ContinuousSystem, Cost, DiscreteSystem, Dmdc, DmdcSettings, OnlineDmdc, Run,
    continuous_lyapunov,
};
use criterion::{Criterion, criterion_group, criterion_main};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn solvers(criterion: &mut Criterion) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut normal = |rows, columns| {
        DMatrix::<f64>::from_fn(rows, columns, |_, _| random.sample(StandardNormal))
    };
    for (states, inputs) in [(6, 3), (50, 12)] {
        let (a, b) = (normal(states, states) / (states as f64).sqrt(), normal(states, inputs));
        let cost = Cost::diagonal(&vec![1.0; states], &vec![1.0; inputs]).unwrap();
        let continuous = ContinuousSystem::new(a.clone(), b.clone()).unwrap();
        let discrete = DiscreteSystem::new(a, b).unwrap();
        criterion.bench_function(&format!("care/{states}"), |timer| {
            timer.iter(|| continuous.riccati(&cost).unwrap())
        });
        criterion.bench_function(&format!("dare/{states}"), |timer| {
            timer.iter(|| discrete.riccati(&cost).unwrap())
        });
        let closed_loop = continuous.riccati(&cost).unwrap().closed_loop;
        for (name, a) in [("stable", &closed_loop), ("unstable", continuous.a())] {
            criterion.bench_function(&format!("lyapunov/{name}/{states}"), |timer| {
                timer.iter(|| continuous_lyapunov(a, cost.q()).unwrap())
            });
        }
        criterion.bench_function(&format!("poles/{states}"), |timer| {
            timer.iter(|| continuous.poles().unwrap())
        });
        criterion.bench_function(&format!("discretise/{states}"), |timer| {
            timer.iter(|| continuous.discretise(0.1).unwrap())
        });
        let gain = discrete.riccati(&cost).unwrap().gain;
        let (start, references) = (DVector::zeros(states), normal(states, 1000));
        criterion.bench_function(&format!("track/{states}x1000"), |timer| {
            timer.iter(|| discrete.track(&gain, &start, &references).unwrap())
        });
    }
    let runs = [Run::new(normal(6, 6000), normal(4, 6000)).unwrap()];
    criterion.bench_function("dmdc/6x6000", |timer| {
        timer.iter(|| Dmdc::fit(&runs, &DmdcSettings::default()).unwrap())
    });
    let mut online = OnlineDmdc::new(6, 4, &DmdcSettings::default()).unwrap();
    let mut samples = runs[0].states().column_iter().zip(runs[0].inputs().column_iter()).cycle();
    criterion.bench_function("online-dmdc/one sample", |timer| {
        timer.iter(|| {
            samples.next().map(|(state, input)| online.push(state.as_slice(), input.as_slice()))
        })
    });
}

criterion_group!(benches, solvers);
criterion_main!(benches);
