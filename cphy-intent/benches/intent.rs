//! The embedded models on simulated missions.

#![allow(missing_docs)]

use std::hint::black_box;

use cphy_core::{History, IntentClassifier, Trajectory};
use cphy_intent::vehicle::AirframeModel;
use cphy_intent::{Inputs, IntentModel, Mission, SensorPreset};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

/// GPS logs of every class that last over five minutes.
fn logs() -> impl Iterator<Item = Trajectory> {
    let flights = (0..).map(|seed| (Mission::KNOWN[seed as usize % 4].fly(seed).trajectory, seed));
    let long = flights.filter(|(flight, _)| flight.duration_s() > 310.0);
    long.map(|(flight, seed)| SensorPreset::Gps.observe(&flight, seed).unwrap())
}

fn live_tracks(criterion: &mut Criterion) {
    let at_300_s = |log: Trajectory| History::replay(&log, |second| second == 300).next();
    let tracks = Vec::from_iter(logs().filter_map(at_300_s).take(128));
    let model = IntentModel::embedded();
    for count in [1, 128] {
        let tracks = Vec::from_iter(&tracks[..count]);
        let mut group = criterion.benchmark_group(format!("{count} tracks"));
        group.throughput(Throughput::Elements(count as u64));
        for (name, inputs) in [
            ("whole-track features", Inputs::WholeTrack),
            ("window features", Inputs::Window { seconds: 240, turned: true }),
        ] {
            group.bench_function(name, |bencher| {
                bencher.iter(|| tracks.iter().for_each(|track| _ = black_box(inputs.read(track))));
            });
        }
        group.bench_function("classify", |bencher| bencher.iter(|| model.classify(&tracks)));
        group.bench_function("assess", |bencher| bencher.iter(|| model.assess(&tracks)));
    }
}

fn one_flight(criterion: &mut Criterion) {
    let (model, log) = (IntentModel::embedded(), logs().next().unwrap());
    let mut group = criterion.benchmark_group("one flight");
    group.sample_size(10);
    group.bench_function("analyze", |bencher| bencher.iter(|| model.analyze(&log)));
    group.bench_function("explain", |bencher| {
        bencher.iter(|| model.explain(&log, "mapping", &Default::default()));
    });
    group.bench_function("airframe", |bencher| {
        bencher.iter(|| AirframeModel::embedded().classify(&log))
    });
}

criterion_group!(benches, live_tracks, one_flight);
criterion_main!(benches);
