use cphy_intent::{Airframe, Mission};

#[test]
fn every_mission_is_seeded_and_flyable() {
    for mission in Mission::KNOWN.into_iter().chain(Mission::UNRELATED) {
        assert_eq!(mission.fly(3).trajectory, mission.fly(3).trajectory);
        assert_ne!(mission.fly(3).trajectory, mission.fly(4).trajectory);
        for seed in 0..40 {
            let flight = mission.fly(seed);
            let limit_m_s = if flight.airframe == Airframe::Multirotor { 60.0 } else { 180.0 };
            assert!(flight.trajectory.duration_s() >= 8.0, "{mission:?} {seed}");
            for step in flight.trajectory.samples().windows(2) {
                let speed_m_s = (step[1].position - step[0].position).norm()
                    / (step[1].time_s - step[0].time_s);
                assert!(speed_m_s < limit_m_s, "{mission:?} {seed}: {speed_m_s} m/s");
            }
        }
    }
}

#[test]
fn a_transit_gets_somewhere_and_a_survey_does_not() {
    let directness = |mission: Mission, seed| {
        let flight = mission.fly(seed).trajectory.map_positions(|at| at.xy().push(0.0)).unwrap();
        (flight.last().position - flight.first().position).norm() / flight.path_length_m()
    };
    for seed in 0..40 {
        assert!(directness(Mission::PointToPoint, seed) > 0.7, "{seed}");
        assert!(directness(Mission::Mapping, seed) < 0.5, "{seed}");
    }
}
