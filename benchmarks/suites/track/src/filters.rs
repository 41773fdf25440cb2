//! One constant-velocity filter of position, in cphy and in the Rust peers.

use adskalman::{
    CovarianceUpdateMethod, ObservationModel, StateAndCovariance, TransitionModelLinearNoControl,
};
use cphy_bench_harness::{Result, Timed, time};
use cphy_track::{
    ConstantVelocity, Filter, Gaussian, Kalman, Matrix, MotionModel, PositionSensor, SensorModel,
    Vector,
};
use kfilter::{KalmanFilter, KalmanPredict};
use nalgebra::{U3, U6};
use serde::Deserialize;
use std::hint::black_box;

const STEP_S: f64 = 1.0;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Library {
    Cphy,
    Adskalman,
    Kfilter,
}

/// The peers are given every matrix and its transpose ready made.
struct Matrices {
    transition: Matrix<6>,
    transition_transposed: Matrix<6>,
    process_noise: Matrix<6>,
    observation: Matrix<3, 6>,
    observation_transposed: Matrix<6, 3>,
    sensor_noise: Matrix<3>,
}

impl TransitionModelLinearNoControl<f64, U6> for Matrices {
    fn F(&self) -> &Matrix<6> {
        &self.transition
    }

    fn FT(&self) -> &Matrix<6> {
        &self.transition_transposed
    }

    fn Q(&self) -> &Matrix<6> {
        &self.process_noise
    }
}

impl ObservationModel<f64, U6, U3> for Matrices {
    fn H(&self) -> &Matrix<3, 6> {
        &self.observation
    }

    fn HT(&self) -> &Matrix<6, 3> {
        &self.observation_transposed
    }

    fn R(&self) -> &Matrix<3> {
        &self.sensor_noise
    }
}

/// Times passing each of `tracks` filters through every one of `measurements`, a scan at a time.
/// The answer is the last filter's mean and covariance.
pub fn time_bank(library: Library, tracks: usize, measurements: &[[f64; 3]]) -> Result<Timed> {
    let motion = black_box(ConstantVelocity::new([1.0, 1.0, 0.2])?);
    let sensor = black_box(PositionSensor::new([3.0, 3.0, 5.0])?);
    let start = Gaussian::from_deviations([0.0; 6], [50.0; 6])?;
    let transition = motion.jacobian(&start.mean, STEP_S);
    let matrices = black_box(Matrices {
        transition,
        transition_transposed: transition.transpose(),
        process_noise: motion.noise(STEP_S),
        observation: Matrix::identity(),
        observation_transposed: Matrix::identity(),
        sensor_noise: sensor.noise(),
    });
    let job = Job { tracks, measurements };
    match library {
        Library::Cphy => {
            let step_s = black_box(STEP_S);
            let step = |state: &mut Gaussian<6>, measured: [f64; 3]| {
                Kalman.predict(state, &motion, step_s).expect("a sound step");
                Kalman.update(state, &sensor, &measured.into()).expect("a sound step");
            };
            job.time(start, step, |state| (state.mean.into(), state.covariance.into()))
        }
        Library::Adskalman => {
            // Its fastest update, which gives up the Joseph form.
            let method = CovarianceUpdateMethod::OptimalKalman;
            let step = |state: &mut StateAndCovariance<f64, U6>, measured: [f64; 3]| {
                let prior = matrices.predict(state);
                *state =
                    matrices.update(&prior, &Vector::from(measured), method).expect("a sound step");
            };
            let start = StateAndCovariance::new(start.mean, start.covariance);
            job.time(start, step, |state| ((*state.state()).into(), (*state.covariance()).into()))
        }
        Library::Kfilter => {
            // It has its own version of nalgebra, so matrices cross as arrays.
            let mut filter = kfilter::Kalman1M::<f64, 6, 0, 3, _, _>::new(
                matrices.transition.data.0.into(),
                matrices.process_noise.data.0.into(),
                matrices.observation.data.0.into(),
                matrices.sensor_noise.data.0.into(),
                start.mean.data.0.into(),
            );
            *filter.covariance_mut() = start.covariance.data.0.into();
            let step = |filter: &mut kfilter::Kalman1MLinearNoInput<f64, 6, 3>,
                        measured: [f64; 3]| {
                filter.predict().expect("a sound step");
                filter.update(measured.into()).expect("a sound step");
            };
            job.time(filter, step, |filter| (filter.state().data.0[0], filter.covariance().data.0))
        }
    }
}

struct Job<'a> {
    tracks: usize,
    measurements: &'a [[f64; 3]],
}

impl Job<'_> {
    fn time<State: Clone>(
        &self,
        start: State,
        step: impl Fn(&mut State, [f64; 3]),
        read: impl Fn(&State) -> ([f64; 6], [[f64; 6]; 6]),
    ) -> Result<Timed> {
        let mut bank = vec![start.clone(); self.tracks];
        let timed = time(|| {
            bank.fill(start.clone());
            for &measured in self.measurements {
                black_box(&mut bank).iter_mut().for_each(|state| step(state, measured));
            }
            read(&bank[self.tracks - 1])
        });
        timed.reply(Ok)
    }
}
