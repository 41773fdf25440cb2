use cphy_core::{Sample, Trajectory};
use cphy_track::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn vague_state() -> Gaussian<6> {
    Gaussian::from_deviations([100.0, 50.0, 30.0, 0.0, 0.0, 0.0], [10.0; 6]).unwrap()
}

#[test]
fn a_step_does_not_allocate() {
    let motion = ConstantVelocity::new([1.0; 3]).unwrap();
    let radar = Radar::new(Pose::default(), RadarNoise::default()).unwrap();
    let imm = Imm::new(&ImmSettings::default()).unwrap();
    let (mut state, mut mixed) = (vague_state(), imm.start(&vague_state()));
    let measurement = [0.3, 0.5, 120.0].into();
    let allocations = allocation_counter::measure(|| {
        Kalman.predict(&mut state, &motion, 0.5).unwrap();
        Kalman.update(&mut state, &radar, &measurement).unwrap();
        Unscented::default().predict(&mut state, &motion, 0.5).unwrap();
        Unscented::default().update(&mut state, &radar, &measurement).unwrap();
        imm.predict(&mut mixed, 0.5).unwrap();
        mixed.update(&radar, &measurement).unwrap();
        mixed.update_position(&radar.locate(&measurement)).unwrap();
        state = mixed.estimate();
    });
    assert_eq!(allocations.count_total, 0);
    assert_ne!(state, vague_state());
}

#[test]
fn a_refused_step_changes_nothing() {
    let motion = ConstantVelocity::new([1.0; 3]).unwrap();
    let gps = PositionSensor::new([1.0; 3]).unwrap();
    let mut state = vague_state();
    for step_s in [-1.0, f64::NAN, 1e200] {
        assert!(Kalman.predict(&mut state, &motion, step_s).is_err());
    }
    assert!(Kalman.update(&mut state, &gps, &[0.0, f64::NAN, 0.0].into()).is_err());
    assert_eq!(state, vague_state());

    let imm = Imm::new(&ImmSettings::default()).unwrap();
    let mut mixed = imm.start(&state);
    assert!(imm.predict(&mut mixed, 1e70).is_err());
    assert!(mixed.update(&gps, &[0.0, 1e200, 0.0].into()).is_err());
    assert_eq!(mixed, imm.start(&state));
}

#[test]
fn the_radar_simulation_keeps_times_and_restarts_after_a_gap() {
    let before = (0..40).map(f64::from).map(|t| Sample::new(t, [5.0 * t, 0.0, 0.0]));
    let after = (100..140).map(f64::from).map(|t| Sample::new(t, [-300.0, t, 50.0]));
    let flight = Trajectory::new(before.chain(after).collect()).unwrap();
    for flight_offset_m in RadarSimulation::PAPER_OFFSETS_M {
        let exact = RadarSimulation { flight_offset_m, noise_factor: 0.0, ..Default::default() };
        let track = exact.track(&flight, 1).unwrap();
        assert_eq!(track.segments().count(), 2);
        assert!((track.samples()[40].position - flight.samples()[40].position).norm() < 1e-9);
        assert!((track.last().position - flight.last().position).norm() < 0.1);
        let noisy = RadarSimulation { noise_factor: 3.0, ..exact };
        assert_eq!(noisy.track(&flight, 1), noisy.track(&flight, 1));
        assert_ne!(noisy.track(&flight, 1).unwrap(), noisy.track(&flight, 2).unwrap());
    }
}

fn noisy<const M: usize>(
    exact: Vector<M>,
    noise: Matrix<M>,
    rng: &mut Xoshiro256PlusPlus,
) -> Vector<M> {
    exact + noise.diagonal().map(|variance| variance.sqrt() * rng.sample::<f64, _>(StandardNormal))
}

#[test]
fn covariances_stay_positive_definite_over_a_million_steps_above_the_radar() {
    let radar = Radar::new(Pose::default(), RadarNoise::default()).unwrap();
    let motion = ConstantVelocity::new([2.0; 3]).unwrap();
    let imm = Imm::new(&ImmSettings::default()).unwrap();
    let start = Gaussian::from_deviations([0.0, 0.0, 50.0, 0.0, 0.0, 0.0], [10.0; 6]).unwrap();
    let (mut extended, mut unscented, mut mixed) = (start, start, imm.start(&start));
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    for step in 1..=1_000_000 {
        // A figure of eight that is exactly overhead at every hundredth step.
        let phase = std::f64::consts::PI * f64::from(step % 200) / 100.0;
        let truth = Vector::from([200.0 * phase.sin(), 60.0 * (2.0 * phase).sin(), 50.0]);
        let measurement = noisy(radar.measure(&truth), radar.noise(), &mut rng);
        Kalman.predict(&mut extended, &motion, 0.5).unwrap();
        Kalman.update(&mut extended, &radar, &measurement).unwrap();
        Unscented::default().predict(&mut unscented, &motion, 0.5).unwrap();
        Unscented::default().update(&mut unscented, &radar, &measurement).unwrap();
        imm.predict(&mut mixed, 0.5).unwrap();
        mixed.update_position(&radar.locate(&measurement)).unwrap();
        for Gaussian { covariance, .. } in [extended, unscented, mixed.estimate()] {
            assert!(
                covariance == covariance.transpose() && covariance.cholesky().is_some(),
                "{step}"
            );
        }
        assert!((mixed.estimate().mean.xyz() - truth).norm() < 25.0, "{step}");
    }
}

#[test]
fn a_located_position_has_an_honest_covariance_from_overhead_to_far_away() {
    let pose = Pose { position: [5.0, -9.0, 2.0].into(), yaw_rad: 2.0, ..Pose::default() };
    let radar = Radar::new(pose, RadarNoise::default()).unwrap();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
    for offset in [[0.0, 0.0, 80.0], [30.0, 5.0, 10.0], [-900.0, 0.0, 99.0], [0.0, 4e4, 500.0]] {
        let truth = pose.position + Vector::from(offset);
        let mut nees =
            || radar.locate(&noisy(radar.measure(&truth), radar.noise(), &mut rng)).nees(&truth);
        let mean = (0..4000).map(|_| nees().unwrap()).sum::<f64>() / 4000.0;
        assert!((1.8..3.3).contains(&mean), "{offset:?}: {mean}");
    }
}

#[test]
fn the_imm_names_each_way_of_moving() {
    let imm = Imm::new(&ImmSettings::default()).unwrap();
    let gps = PositionSensor::new([0.3; 3]).unwrap();
    let paths: [fn(f64) -> [f64; 3]; 4] = [
        |_| [0.0; 3],
        |t| [8.0 * t, 0.0, 0.0],
        |t| [t * t, 0.0, 0.0],
        |t| [40.0 * (0.4 * t).sin(), 40.0 - 40.0 * (0.4 * t).cos(), 0.0],
    ];
    for (mode, path) in paths.into_iter().enumerate() {
        let mut state = imm.start(&Gaussian::from_deviations([0.0; 6], [10.0; 6]).unwrap());
        let mut time_s = 0.0;
        for step_s in [0.4, 1.3, 0.8].repeat(8) {
            time_s += step_s;
            imm.predict(&mut state, step_s).unwrap();
            state.update(&gps, &path(time_s).into()).unwrap();
        }
        assert!(state.probabilities().nth(mode) > Some(0.5), "{mode}: {state:?}");
    }
}

#[test]
fn modes_of_different_sizes_mix_as_if_padded_with_their_onset() {
    let settings = ImmSettings {
        modes: vec![
            Mode::ConstantVelocity { density: [0.5; 3] },
            Mode::ConstantAcceleration { density: [0.2; 3], onset_m_s2: [2.0; 3] },
        ],
        start_probabilities: vec![0.5, 0.5],
        switching: Switching::PerStep(vec![vec![0.0, 1.0], vec![0.0, 1.0]]),
    };
    // With every mode flowing into the second, the prediction is that mode's of the whole mixture.
    let staying = ImmSettings {
        switching: Switching::PerStep(vec![vec![1.0, 0.0], vec![0.0, 1.0]]),
        ..settings.clone()
    };
    let (imm, apart) = (Imm::new(&settings).unwrap(), Imm::new(&staying).unwrap());
    let (straight, speeding) =
        (ConstantVelocity::new([0.5; 3]).unwrap(), ConstantAcceleration::new([0.2; 3]).unwrap());
    let (gps, seen) = (PositionSensor::new([1.0; 3]).unwrap(), [130.0, 20.0, 35.0].into());

    let mut state = apart.start(&vague_state());
    apart.predict(&mut state, 3.0).unwrap();
    state.update(&gps, &seen).unwrap();
    let mut small = straight.propagate(&vague_state(), 3.0);
    let mut large = speeding.propagate(&vague_state().extended(&[4.0]), 3.0);
    Kalman.update(&mut small, &gps, &seen).unwrap();
    Kalman.update(&mut large, &gps, &seen).unwrap();

    let (padded, share) = (small.extended::<9>(&[4.0]), state.probabilities().next().unwrap());
    let gap = padded.mean - large.mean;
    let mixture = Gaussian {
        mean: large.mean + gap * share,
        covariance: padded.covariance * share
            + (large.covariance + gap * gap.transpose() * share) * (1.0 - share),
    };
    let expected = speeding.propagate(&mixture, 2.0).marginal::<6>();
    imm.predict(&mut state, 2.0).unwrap();
    approx::assert_relative_eq!(state.estimate().mean, expected.mean, epsilon = 1e-9);
    approx::assert_relative_eq!(state.estimate().covariance, expected.covariance, epsilon = 1e-9);
}
