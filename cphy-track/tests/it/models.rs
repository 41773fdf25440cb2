//! Each built-in model's fast paths against the defaults that its definition implies.

use std::f64::consts::{FRAC_PI_2, PI};

use approx::assert_abs_diff_eq;
use cphy_track::*;

/// A model with nothing but the methods that a user must write.
struct Plain<Model>(Model);

impl<const N: usize, Model: MotionModel<N>> MotionModel<N> for Plain<Model> {
    fn advance(&self, state: &Vector<N>, step_s: f64) -> Vector<N> {
        self.0.advance(state, step_s)
    }

    fn noise(&self, step_s: f64) -> Matrix<N> {
        self.0.noise(step_s)
    }
}

impl<const K: usize, const M: usize, Model: SensorModel<K, M>> SensorModel<K, M> for Plain<Model> {
    const ANGLES: [bool; M] = Model::ANGLES;

    fn measure(&self, state: &Vector<K>) -> Vector<M> {
        self.0.measure(state)
    }

    fn noise(&self) -> Matrix<M> {
        self.0.noise()
    }
}

fn check_motion<const N: usize>(motion: impl MotionModel<N> + Copy, mean: [f64; N]) {
    let root = Matrix::<N>::from_fn(|row, column| ((row * N + column * column) as f64).sin());
    let state = Gaussian::new(mean, root * root.transpose() + Matrix::identity()).unwrap();
    let (fast, plain) = (motion.propagate(&state, 1.7), Plain(motion).propagate(&state, 1.7));
    assert_abs_diff_eq!(fast.mean, plain.mean, epsilon = 1e-12);
    assert_abs_diff_eq!(fast.covariance, plain.covariance, epsilon = 1e-3);
    let numeric = Plain(motion).jacobian(&state.mean, 1.7);
    assert_abs_diff_eq!(motion.jacobian(&state.mean, 1.7), numeric, epsilon = 1e-6);
}

#[test]
fn sparse_predictions_equal_dense_ones() {
    let density = [1.0, 2.0, 3.0];
    check_motion(Hover::new(density, 0.5).unwrap(), [1.0, 2.0, 3.0, 4.0, -5.0, 6.0]);
    check_motion(ConstantVelocity::new(density).unwrap(), [1.0, 2.0, 3.0, 4.0, -5.0, 6.0]);
    check_motion(ConstantAcceleration::new(density).unwrap(), std::array::from_fn(|i| i as f64));
    for rate in [0.0, 4e-4, -0.01, 0.7] {
        check_motion(
            CoordinatedTurn::new(density, 0.1).unwrap(),
            [1.0, 2.0, 3.0, 4.0, -5.0, 6.0, rate],
        );
    }
}

#[test]
fn two_short_steps_of_acceleration_add_the_noise_of_a_long_one() {
    let motion = ConstantAcceleration::new([1.0, 2.0, 3.0]).unwrap();
    let first = Gaussian { mean: Vector::zeros(), covariance: motion.noise(0.7) };
    assert_abs_diff_eq!(
        motion.propagate(&first, 1.6).covariance,
        motion.noise(2.3),
        epsilon = 1e-12
    );
}

#[test]
fn a_quarter_turn_to_the_left_ends_heading_north() {
    let turn = CoordinatedTurn::new([0.0; 3], 0.0).unwrap();
    let end = turn.advance(&[0.0, 0.0, 0.0, 10.0, 0.0, 1.0, 0.5].into(), PI);
    assert_abs_diff_eq!(end, Vector::from([20.0, 20.0, PI, 0.0, 10.0, 1.0, 0.5]), epsilon = 1e-12);
}

fn check_sensor<const K: usize, const M: usize>(sensor: impl SensorModel<K, M>, state: Vector<K>) {
    assert_abs_diff_eq!(
        sensor.linearise(&state).1,
        Plain(sensor).linearise(&state).1,
        epsilon = 1e-7
    );
}

#[test]
fn sensor_jacobians_equal_numeric_ones_even_on_the_bearing_cut() {
    let tilted =
        Pose { position: [9.0, 8.0, 7.0].into(), yaw_rad: 1.0, pitch_rad: 0.3, roll_rad: -0.4 };
    let state = Vector::from([-200.0, 0.0, 60.0, 3.0, -7.0, 1.0]);
    for pose in [Pose::default(), tilted] {
        let radar = Radar::new(pose, RadarNoise::default()).unwrap();
        check_sensor(radar, state.xyz());
        check_sensor(radar.with_range_rate(0.5).unwrap(), state);
        check_sensor(Camera::new(pose, 0.01).unwrap(), state.xyz());
        check_sensor(DirectionFinder::new(pose, 0.01).unwrap(), state.xyz());
        assert_abs_diff_eq!(
            radar.locate(&radar.measure(&state.xyz())).mean,
            state.xyz(),
            epsilon = 1e-9
        );
    }
}

#[test]
fn a_pose_turns_the_sensor_as_documented() {
    let sees = |pose, target: [f64; 3]| Camera::new(pose, 0.01).unwrap().measure(&target.into());
    let north_and_up = Pose { yaw_rad: FRAC_PI_2, pitch_rad: PI / 4.0, ..Pose::default() };
    assert_abs_diff_eq!(sees(north_and_up, [0.0, 5.0, 5.0]), Vector::zeros(), epsilon = 1e-12);
    let left_side_up = Pose { roll_rad: FRAC_PI_2, ..Pose::default() };
    assert_abs_diff_eq!(
        sees(left_side_up, [5.0, 0.0, 5.0]),
        Vector::from([0.0, PI / 4.0]),
        epsilon = 1e-12
    );
}
