//! The hot paths: the Riccati solvers and DMDc.
#![allow(missing_docs, reason = "criterion's macros define undocumented functions")]

use cphy_control::nalgebra::DMatrix;
use cphy_control::{ContinuousSystem, Cost, DiscreteSystem, Dmdc, DmdcSettings, Run};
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
    }
    let runs = [Run::new(normal(6, 6000), normal(4, 6000)).unwrap()];
    criterion.bench_function("dmdc/6x6000", |timer| {
        timer.iter(|| Dmdc::fit(&runs, &DmdcSettings::default()).unwrap())
    });
}

criterion_group!(benches, solvers);
criterion_main!(benches);
