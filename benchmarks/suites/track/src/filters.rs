//! One constant-velocity filter of position, in cphy and in the Rust peers.

use adskalman::{
    CovarianceUpdateMethod, KalmanFilterNoControl, ObservationModel, StateAndCovariance,
    TransitionModelLinearNoControl,
};
use cphy_bench_harness::{Result, Timed, time};
use cphy_track::{
    ConstantVelocity, Filter, Gaussian, Kalman, Matrix, MotionModel, PositionSensor, SensorModel,
    Unscented, Vector, smooth,
};
use kfilter::measurement::{LinearMeasurement, Measurement};
use kfilter::system::LinearNoInputSystem;
use kfilter::{KalmanFilter, KalmanPredict, KalmanUpdate, UKFLinearNoInput, UKFParameters};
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
    CphyUnscented,
    KfilterUnscented,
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

/// The models in cphy's form and in the peers', and the first state.
fn models() -> Result<(ConstantVelocity, PositionSensor, Matrices, Gaussian<6>)> {
    let motion = ConstantVelocity::new([1.0, 1.0, 0.2])?;
    let sensor = PositionSensor::new([3.0, 3.0, 5.0])?;
    let start = Gaussian::from_deviations([0.0; 6], [50.0; 6])?;
    let transition = motion.jacobian(&start.mean, STEP_S);
    let matrices = Matrices {
        transition,
        transition_transposed: transition.transpose(),
        process_noise: motion.noise(STEP_S),
        observation: Matrix::identity(),
        observation_transposed: Matrix::identity(),
        sensor_noise: sensor.noise(),
    };
    Ok(black_box((motion, sensor, matrices, start)))
}

/// Times smoothing the filter's states. The answer is the first one's mean and covariance.
pub fn time_smoother(library: Library, measurements: &[[f64; 3]]) -> Result<Timed> {
    let (motion, sensor, matrices, mut state) = models()?;
    let mut filtered = Vec::new();
    for &measured in measurements {
        Kalman.predict(&mut state, &motion, STEP_S)?;
        Kalman.update(&mut state, &sensor, &measured.into())?;
        filtered.push(state);
    }
    if let Library::Adskalman = library {
        let filtered = filtered.iter().map(|own| StateAndCovariance::new(own.mean, own.covariance));
        let (filtered, filter) =
            (Vec::from_iter(filtered), KalmanFilterNoControl::new(&matrices, &matrices));
        return time(|| filter.smooth_from_filtered(filtered.clone())).reply(|smoothed| {
            let (mean, covariance) = smoothed?.swap_remove(0).inner();
            Ok((mean, covariance.data.0))
        });
    }
    let times_s: Vec<f64> = (0..filtered.len()).map(|step| step as f64 * STEP_S).collect();
    time(|| smooth(&motion, &times_s, &filtered))
        .reply(|smoothed| Ok(smoothed.map(|all| (all[0].mean, all[0].covariance.data.0))?))
}

/// Times passing each of `tracks` filters through every one of `measurements`, a scan at a time.
/// The answer is the last filter's mean and covariance.
pub fn time_bank(library: Library, tracks: usize, measurements: &[[f64; 3]]) -> Result<Timed> {
    let (motion, sensor, matrices, start) = models()?;
    let job = Job { tracks, measurements };
    match library {
        Library::Cphy => job.time_cphy(Kalman, &motion, &sensor, start),
        Library::CphyUnscented => {
            job.time_cphy(black_box(Unscented::default()), &motion, &sensor, start)
        }
        Library::KfilterUnscented => {
            let system = LinearNoInputSystem::new(
                matrices.transition.data.0.into(),
                matrices.process_noise.data.0.into(),
                start.mean.data.0.into(),
            );
            let parameters = UKFParameters { alpha: 1.0, beta: 2.0, kappa: 0.0 };
            let filter = UKFLinearNoInput::<f64, 6, 13>::new_custom_with_params(
                system,
                start.covariance.data.0.into(),
                parameters,
            );
            let sensor = LinearMeasurement::<f64, 6, 3>::new(
                matrices.observation.data.0.into(),
                matrices.sensor_noise.data.0.into(),
                [0.0; 3].into(),
            );
            let step =
                |(filter, sensor): &mut (UKFLinearNoInput<_, _, _>, LinearMeasurement<_, _, _>),
                 measured: [f64; 3]| {
                    sensor.set_measurement(measured.into());
                    filter.predict().expect("a sound step");
                    filter.update(sensor).expect("a sound step");
                };
            job.time((filter, sensor), step, |(filter, _)| {
                (filter.state().data.0[0], filter.covariance().data.0)
            })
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
    fn time_cphy(
        &self,
        filter: impl Filter,
        motion: &ConstantVelocity,
        sensor: &PositionSensor,
        start: Gaussian<6>,
    ) -> Result<Timed> {
        let step_s = black_box(STEP_S);
        let step = |state: &mut Gaussian<6>, measured: [f64; 3]| {
            filter.predict(state, motion, step_s).expect("a sound step");
            filter.update(state, sensor, &measured.into()).expect("a sound step");
        };
        self.time(start, step, |state| (state.mean.into(), state.covariance.into()))
    }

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
