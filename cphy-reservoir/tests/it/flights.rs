use cphy_core::nalgebra::Rotation3;
use cphy_core::{Enu, Forecast, Trajectory, TrajectoryForecaster};
use cphy_reservoir::{
    Error, FlightForecastSettings, ForecasterSettings, ReservoirForecaster, forecast_flight,
};

use crate::{clock, figure_of_eight, simulate};

fn walk(flight: &Trajectory, fit_s: f64, horizon_s: f64) -> Vec<Forecast> {
    let settings =
        FlightForecastSettings { fit_s, horizon_s, online_updates: false, ..Default::default() };
    forecast_flight(flight, &settings).unwrap().predictions
}

fn mean_error_m(forecasts: &[Forecast], path: impl Fn(f64) -> Enu) -> f64 {
    let errors =
        forecasts.iter().map(|forecast| (forecast.position - path(forecast.time_s)).norm());
    errors.sum::<f64>() / forecasts.len() as f64
}

#[test]
fn a_lap_is_forecast_to_within_its_noise_at_any_rate() {
    for rate_hz in [1.0, 2.5, 50.0] {
        let flight = simulate(clock(rate_hz, 170.0), 0.5, figure_of_eight);
        let error_m = mean_error_m(&walk(&flight, 120.0, 20.0), figure_of_eight);
        assert!(error_m < 1.0, "{error_m} m at {rate_hz} Hz");
    }
}

#[test]
fn uneven_steps_and_a_gap_do_not_bend_a_straight_flight() {
    let line = |t: f64| Enu::new(12.0 * t, -5.0 * t, 30.0);
    let times_s =
        clock(1.0, 120.0).map(|t| t + 0.4 * (t * t).sin()).filter(|t| !(50.0..80.0).contains(t));
    let forecasts = walk(&simulate(times_s, 0.0, line), 10.0, 7.3);
    let (blind, rest): (Vec<&Forecast>, _) = forecasts
        .iter()
        .partition(|forecast| (forecast.position - line(forecast.time_s)).norm() > 0.05);
    // The first sample after the gap has no velocity, and its interval must show that.
    assert!(rest.len() > 70 && blind.len() <= 1, "{blind:?}");
    assert!(blind.iter().all(|forecast| forecast.interval.contains(line(forecast.time_s))));
}

#[test]
fn no_forecast_depends_on_a_later_sample() {
    let flight = simulate(clock(1.0, 150.0).map(|t| t + 1000.0), 1.0, figure_of_eight);
    let cut = Trajectory::new(flight.samples()[..100].to_vec()).unwrap();
    let (whole, early) = (walk(&flight, 60.0, 15.0), walk(&cut, 60.0, 15.0));
    assert_eq!((whole.len(), whole[0].time_s), (90, 76.0));
    assert_eq!(early, whole[..39]);
}

#[test]
fn rotating_and_moving_a_flight_does_the_same_to_its_forecasts() {
    let wandering =
        |t: f64| figure_of_eight(t + 9.0 * (0.05 * t).sin()) + Enu::new(t, 0.0, 0.2 * t);
    let flight = simulate(clock(1.0, 200.0), 1.0, wandering);
    let change = |point: Enu| {
        Rotation3::from_euler_angles(0.3, -0.2, 2.0) * point + Enu::new(5e5, -4e6, 300.0)
    };
    let changed = walk(&flight.map_positions(change).unwrap(), 120.0, 10.0);
    for (plain, changed) in walk(&flight, 120.0, 10.0).iter().zip(changed) {
        approx::assert_abs_diff_eq!(change(plain.position), changed.position, epsilon = 1e-3);
    }
}

#[test]
fn intervals_around_noise_cover_as_asked() {
    let flight = simulate(clock(10.0, 400.0), 2.0, |_| Enu::zeros());
    for coverage in [0.6, 0.9] {
        let forecaster = ForecasterSettings { coverage, ..Default::default() };
        let settings = FlightForecastSettings {
            horizon_s: 1.0,
            online_updates: false,
            forecaster,
            ..Default::default()
        };
        let forecasts = forecast_flight(&flight, &settings).unwrap().predictions;
        let inside = forecasts.iter().filter_map(|forecast| {
            let east = flight.position_at(forecast.time_s)?.x;
            Some(f64::from((forecast.interval.min().x..=forecast.interval.max().x).contains(&east)))
        });
        approx::assert_abs_diff_eq!(
            inside.sum::<f64>() / forecasts.len() as f64,
            coverage,
            epsilon = 0.04
        );
    }
}

#[test]
fn forecasts_respect_the_vehicles_limits() {
    // At 10 m/s on a circle of 50 m, the drone turns at 2 m/s².
    let circle = |t: f64| Enu::new((0.2 * t).cos(), (0.2 * t).sin(), 0.0) * 50.0;
    let history = simulate(clock(20.0, 100.0), 0.0, circle);
    let ahead = |settings| {
        let forecasts = ReservoirForecaster::new(settings).unwrap().forecast(&history, &[4.0]);
        forecasts.unwrap()[0].position - circle(100.0)
    };
    let slow = ahead(ForecasterSettings { max_speed: Some(3.0), ..Default::default() });
    approx::assert_abs_diff_eq!(slow.norm(), 12.0, epsilon = 0.01);
    let stiff = ahead(ForecasterSettings { max_acceleration: Some(0.5), ..Default::default() });
    let straight = Enu::new(-(20.0_f64.sin()), 20.0_f64.cos(), 0.0) * 40.0;
    approx::assert_abs_diff_eq!((stiff - straight).norm(), 4.0, epsilon = 0.4);
}

#[test]
fn the_stage_answers_from_a_single_sample() {
    let history = simulate([3.0], 0.0, figure_of_eight);
    let stage: Box<dyn TrajectoryForecaster> = Box::new(ReservoirForecaster::default());
    let forecast = stage.forecast(&history, &[5.0]).unwrap()[0];
    assert_eq!(forecast.time_s, 8.0);
    approx::assert_abs_diff_eq!(forecast.position, figure_of_eight(3.0), epsilon = 1e-9);
    assert!(forecast.interval.contains(figure_of_eight(8.0)));
    assert!(stage.forecast(&history, &[0.0]).is_err());
}

#[test]
fn a_walk_needs_something_after_the_fit() {
    let flight = simulate(clock(1.0, 60.0), 0.0, figure_of_eight);
    let fit =
        |fit_s| forecast_flight(&flight, &FlightForecastSettings { fit_s, ..Default::default() });
    assert!(matches!(fit(60.0), Err(Error::NothingAfterFit { .. })));
    assert!(matches!(fit(f64::NAN), Err(Error::Invalid(_))));
    assert_eq!(fit(0.0).unwrap().predictions.len(), 60);
}
