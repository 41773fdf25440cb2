use cphy_core::{Sample, Trajectory};
use cphy_track::*;

fn vague_state() -> Gaussian<6> {
    Gaussian::from_deviations([100.0, 50.0, 30.0, 0.0, 0.0, 0.0], [10.0; 6]).unwrap()
}

#[test]
fn a_step_does_not_allocate() {
    let motion = ConstantVelocity::new([1.0; 3]).unwrap();
    let radar = Radar::new(Pose::default(), RadarNoise::default()).unwrap();
    let mut state = vague_state();
    let allocations = allocation_counter::measure(|| {
        Kalman.predict(&mut state, &motion, 0.5).unwrap();
        Kalman.update(&mut state, &radar, &[0.3, 0.5, 120.0].into()).unwrap();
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
