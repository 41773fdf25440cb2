//! A step of each filter, the smoother, GOSPA, and a scan of the tracker.

use std::hint::black_box;

use cphy_track::*;
use criterion::Criterion;

fn main() -> Result<(), Error> {
    let mut criterion = Criterion::default().configure_from_args();
    let radar = Radar::new(Pose::default(), RadarNoise::default())?;
    let motion = ConstantVelocity::new([1.0; 3])?;
    let mut state = Gaussian::from_deviations([300.0, 200.0, 80.0, 0.0, 0.0, 0.0], [10.0; 6])?;
    let echo = radar.measure(&state.mean.xyz());
    criterion.bench_function("ekf", |bencher| {
        bencher.iter(|| {
            Kalman.predict(&mut state, &motion, black_box(1.0))?;
            Kalman.update(&mut state, &radar, black_box(&echo))
        });
    });

    criterion.bench_function("ukf", |bencher| {
        bencher.iter(|| {
            Unscented::default().predict(&mut state, &motion, black_box(1.0))?;
            Unscented::default().update(&mut state, &radar, black_box(&echo))
        });
    });
    let (times_s, filtered): (Vec<f64>, Vec<_>) = (0..100).map(|k| (f64::from(k), state)).unzip();
    criterion.bench_function("smoother of 100", |bencher| {
        bencher.iter(|| smooth(&motion, &times_s, black_box(&filtered)));
    });

    let imm = Imm::new(&ImmSettings::default())?;
    let mut mixed = imm.start(&state);
    criterion.bench_function("imm", |bencher| {
        bencher.iter(|| {
            imm.predict(&mut mixed, black_box(1.0))?;
            mixed.update_position(&radar.locate(black_box(&echo)))
        });
    });

    let mut tracker = Tracker::new(TrackerSettings::default())?;
    let place = |index: u32| [f64::from(index % 32) * 200.0, f64::from(index / 32) * 200.0, 80.0];
    let report = |index| Report::new(0.0, "remote-id", Measurement::position(place(index)));
    let mut scan: Vec<Report> = (0..1000).map(report).collect();
    criterion.bench_function("scan of 1,000", |bencher| {
        bencher.iter(|| {
            for report in &mut scan {
                report.time_s += 1.0;
                tracker.push(report)?;
            }
            Ok::<_, Error>(tracker.tracks())
        });
    });
    let truth: Vec<Vector<3>> = (0..1000).map(|index| place(index).into()).collect();
    let estimates: Vec<_> = truth.iter().map(|point| point.add_scalar(2.0)).collect();
    criterion.bench_function("gospa of 1,000", |bencher| {
        bencher.iter(|| SetDistance::between(&truth, black_box(&estimates), 30.0, 2.0));
    });
    criterion.final_summary();
    Ok(())
}
