use cphy_core::Enu;
use cphy_reservoir::{Error, Forecaster, ForecasterSettings, TimeSeries};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{clock, figure_of_eight, simulate};

fn fit(series: &TimeSeries) -> Forecaster {
    Forecaster::fit(series, &[2.0, 15.0], &ForecasterSettings::default()).unwrap()
}

fn laps(duration_s: f64) -> TimeSeries {
    TimeSeries::from(&simulate(clock(1.0, duration_s), 0.5, figure_of_eight))
}

fn fly(forecaster: &mut Forecaster, seconds: std::ops::Range<u32>, path: impl Fn(f64) -> Enu) {
    seconds.map(f64::from).for_each(|t| forecaster.observe(t, path(t).as_slice()).unwrap());
}

fn share(forecaster: &Forecaster) -> f64 {
    forecaster.predictions().last().unwrap().reservoir_share
}

#[test]
fn reservoirs_have_weight_only_while_they_beat_the_kinematic_forecast() {
    assert_eq!(share(&fit(&laps(10.0))), 0.0);
    let mut forecaster = fit(&laps(200.0));
    assert!(share(&forecaster) > 0.9);
    forecaster.freeze();
    let stop = figure_of_eight(200.0);
    fly(&mut forecaster, 201..260, |_| stop);
    let forecast = Enu::from_column_slice(forecaster.predictions().last().unwrap().values);
    assert!((forecast - stop).norm() < 1.0, "{forecast}");
}

#[test]
fn online_updates_learn_a_lap_that_a_frozen_forecaster_does_not() {
    let error_m = |frozen: bool| {
        let mut forecaster = fit(&laps(5.0));
        if frozen {
            forecaster.freeze();
        }
        fly(&mut forecaster, 6..150, figure_of_eight);
        let last = forecaster.predictions().last().unwrap();
        (Enu::from_column_slice(last.values) - figure_of_eight(last.time_s)).norm()
    };
    assert!(error_m(false) < 0.5 && error_m(true) > 5.0);
}

#[test]
fn any_number_of_channels_is_forecast_and_a_constant_one_stays() {
    for channels in [1, 2, 7] {
        let row = |t: f64| -> Vec<f64> {
            (0..channels)
                .map(|at| if at == 0 { 42.0 } else { (0.2 * t + f64::from(at)).sin() })
                .collect()
        };
        let rows: Vec<_> = clock(2.0, 100.0).map(row).collect();
        for prediction in fit(&TimeSeries::even(0.5, &rows).unwrap()).predictions() {
            approx::assert_abs_diff_eq!(
                prediction.values,
                &row(prediction.time_s)[..],
                epsilon = 0.02
            );
            approx::assert_abs_diff_eq!(prediction.values[0], 42.0, epsilon = 1e-9);
        }
    }
}

#[test]
fn a_loaded_forecaster_resumes_bit_for_bit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    for duration_s in [0, 30, 130] {
        let mut original = fit(&laps(duration_s.into()));
        original.save(&path).unwrap();
        let mut loaded = Forecaster::load(&path).unwrap();
        for t in duration_s + 1..duration_s + 60 {
            assert!(original.predictions().eq(loaded.predictions()));
            fly(&mut original, t..t + 1, figure_of_eight);
            fly(&mut loaded, t..t + 1, figure_of_eight);
        }
    }
}

#[test]
fn a_refused_row_changes_nothing() {
    let mut forecaster = fit(&laps(20.0));
    let before = forecaster.to_bytes();
    for (time_s, row) in
        [(21.0, &[f64::NAN; 3][..]), (21.0, &[0.0; 2]), (20.0, &[0.0; 3]), (f64::NAN, &[0.0; 3])]
    {
        assert!(matches!(forecaster.observe(time_s, row), Err(Error::Invalid(_))));
    }
    assert_eq!(forecaster.to_bytes(), before);
    assert!(TimeSeries::even(1.0, &[[f64::INFINITY]]).is_err());
    assert!(TimeSeries::even::<[f64; 1]>(1.0, &[]).is_err());
}

#[test]
fn wild_steps_and_values_give_finite_forecasts_and_a_state_that_loads() {
    for seed in 0..12 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut forecaster = fit(&laps(0.0));
        let (mut time_s, mut row) = (0.0, [0.0; 3]);
        for _ in 0..400 {
            time_s +=
                10_f64.powf(random.random_range([-8.0..4.0, -1.0..0.5][seed as usize % 2].clone()));
            if random.random_bool(0.3) {
                row = row.map(|_| {
                    random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(-20..9))
                });
            }
            forecaster.observe(time_s, &row).unwrap();
            for found in forecaster.predictions() {
                assert!(
                    found.values.iter().chain(found.half_widths).all(|value| value.is_finite())
                );
            }
        }
        Forecaster::from_bytes(&forecaster.to_bytes()).unwrap();
    }
}

#[test]
fn steps_do_not_allocate_and_fitting_memory_is_fixed() {
    let mut forecaster = fit(&laps(0.0));
    let steps = allocation_counter::measure(|| fly(&mut forecaster, 1..500, figure_of_eight));
    assert_eq!(steps.count_total, 0);
    let [short, long] = [laps(50.0), laps(2000.0)]
        .map(|series| allocation_counter::measure(|| drop(fit(&series))).bytes_max);
    assert_eq!(short, long);
}

#[test]
fn fitting_at_once_equals_observing_row_by_row() {
    let series = TimeSeries::from(&simulate(clock(20.0, 60.0), 0.5, figure_of_eight));
    let mut rows = series.rows();
    let mut stepped = fit(&TimeSeries::new(&[0.0], &[rows.next().unwrap().1]).unwrap());
    rows.for_each(|(time_s, row)| stepped.observe(time_s, row).unwrap());
    assert!(stepped.to_bytes() == fit(&series).to_bytes());
}
