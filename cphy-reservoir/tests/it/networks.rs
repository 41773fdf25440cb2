use cphy_core::nalgebra::{DMatrix, DVector};
use cphy_reservoir::{
    ContinuousReservoir, ContinuousReservoirSettings, EchoState, EchoStateSettings, Error, Readout,
    TimeSeries,
};

/// A circle of radius one and a constant channel, at 50 Hz.
fn circle(rows: usize) -> Vec<[f64; 3]> {
    (0..rows).map(|row| 0.02 * row as f64).map(|t| [t.sin(), t.cos(), 2.0]).collect()
}

fn series(rows: usize) -> TimeSeries {
    TimeSeries::even(0.02, &circle(rows)).unwrap()
}

#[test]
fn the_echo_state_network_equals_its_equations_in_dense_form() {
    const ROWS: usize = 900;
    for units in [1, 7, 45] {
        let settings =
            EchoStateSettings { units, horizon_steps: 5, warmup_steps: 0, ..Default::default() };
        let network = EchoState::fit(&series(ROWS), &settings).unwrap();
        let mut weights = DMatrix::zeros(units, units + 4);
        network.weights().for_each(|(row, column, value)| weights[(row, column)] = value);

        let rows = circle(ROWS);
        let mut states = DMatrix::from_element(ROWS, units + 1, 1.0);
        let mut state = DVector::<f64>::zeros(units);
        for (at, row) in rows.iter().enumerate() {
            let sources = DVector::from_vec([state.as_slice(), row, &[1.0]].concat());
            state = state.lerp(&(&weights * sources).map(f64::tanh), settings.leak_rate);
            states.view_mut((at, 0), (1, units)).tr_copy_from(&state);
        }
        let trained = states.rows(0, ROWS - 5);
        let targets = DMatrix::from_row_slice(ROWS - 5, 3, rows[5..].as_flattened());
        let mut gram = trained.tr_mul(&trained);
        (0..units).for_each(|unit| gram[(unit, unit)] += settings.ridge);
        let expected =
            (&states * gram.cholesky().unwrap().solve(&trained.tr_mul(&targets))).transpose();
        let found = network.predict(&series(ROWS)).unwrap();
        approx::assert_abs_diff_eq!(&found[..], expected.as_slice(), epsilon = 1e-7);
    }
}

#[test]
fn every_published_readout_beats_the_last_value_on_a_circle() {
    for &readout in Readout::ALL {
        let settings =
            ContinuousReservoirSettings { readout, horizon_steps: 50, ..Default::default() };
        let predicted = ContinuousReservoir::fit(&series(1500), &settings)
            .unwrap()
            .predict(&series(1700))
            .unwrap();
        let rows = circle(1750);
        let errors = predicted[3 * 1500..].iter().zip(rows[1550..].as_flattened());
        let mean_square = errors.map(|(found, truth)| (found - truth).powi(2)).sum::<f64>() / 600.0;
        let last_value = (2.0 * 0.5_f64.sin()).powi(2) / 3.0;
        assert!(mean_square < 0.5 * last_value, "{readout:?}: {mean_square}");
    }
}

#[test]
fn short_and_uneven_series_are_refused_by_cause() {
    let uneven = TimeSeries::new(&[0.0, 0.02, 0.05], &circle(3)).unwrap();
    let published =
        |series| ContinuousReservoir::fit(series, &ContinuousReservoirSettings::default());
    assert!(matches!(published(&uneven), Err(Error::UnevenStep { time_s: 0.05, .. })));
    let echo = |rows| EchoState::fit(&series(rows), &EchoStateSettings::default());
    assert!(matches!(echo(50), Err(Error::TooShort { needed: 103, found: 50 })));
    assert!(matches!(echo(103).unwrap().predict(&uneven), Err(Error::UnevenStep { .. })));
}

#[test]
fn memory_does_not_depend_on_the_length_of_the_series() {
    let [_, short, long] = [series(1000), series(1000), series(8000)].map(|series| {
        let used = allocation_counter::measure(|| {
            let settings = EchoStateSettings { units: 40, ..Default::default() };
            EchoState::fit(&series, &settings).unwrap();
            ContinuousReservoir::fit(&series, &ContinuousReservoirSettings::default()).unwrap();
        });
        (used.bytes_max, used.count_total)
    });
    assert_eq!(short, long);
}

#[test]
fn predicting_allocates_nothing_for_a_step() {
    let echo = EchoState::fit(&series(300), &EchoStateSettings::default()).unwrap();
    for &readout in Readout::ALL {
        let settings = ContinuousReservoirSettings { readout, ..Default::default() };
        let published = ContinuousReservoir::fit(&series(60), &settings).unwrap();
        let [_, short, long] = [series(5), series(5), series(200)].map(|series| {
            let predict =
                || drop((echo.predict(&series).unwrap(), published.predict(&series).unwrap()));
            allocation_counter::measure(predict).count_total
        });
        assert_eq!(short, long, "{readout:?}");
    }
}
