use cphy_conflict::grid::*;

fn batch(traffic: Traffic, drones: usize, samples: usize) -> TrafficBatch {
    TrafficBatch::simulate(&GridSettings::default(), traffic, drones, samples, 5).unwrap()
}

#[test]
fn drones_move_one_cell_a_step_and_never_turn_back() {
    for traffic in [Traffic::Random, Traffic::Structured] {
        for GridFlight { birth, cells } in batch(traffic, 8, 200).samples().iter().flatten() {
            assert!((1..=15).contains(birth) && birth + cells.len() <= 41);
            assert!(cells.as_flattened().iter().all(|index| (0..20).contains(index)));
            let length =
                |leg: &[GridCell]| (leg[0][0] - leg[1][0]).abs() + (leg[0][1] - leg[1][1]).abs();
            assert!(cells.windows(2).all(|leg| length(leg) == 1));
            assert!(cells.windows(3).all(|legs| legs[0] != legs[2]));
        }
    }
}

#[test]
fn structured_conflicts_are_as_common_as_their_routes() {
    // Eight of the 80 through routes and two of the ten bus routes enter the zone.
    let expected = 1.0 - (80.0_f64 / 90.0).powi(4);
    assert!((batch(Traffic::Structured, 4, 10_000).conflict_rate() - expected).abs() < 0.015);
}

#[test]
fn half_of_the_first_chances_to_turn_are_taken() {
    let batch = batch(Traffic::Random, 1, 10_000);
    let is_straight = |cells: &[GridCell], steps: usize| {
        cells.get(steps).is_some_and(|end| {
            (0..2).any(|axis| (end[axis] - cells[0][axis]).abs() == steps as i32)
        })
    };
    let share = |steps| {
        batch.samples().iter().filter(|at| is_straight(&at[0].cells, steps)).count() as f64 / 1e4
    };
    assert_eq!(share(3), 1.0);
    // The first chance comes after 3, 4, 5 or 6 steps.
    assert!((share(4) - 0.875).abs() < 0.01 && (share(6) - 0.625).abs() < 0.015);
}

#[test]
fn snapshots_are_yoked_and_split_sixty_forty() {
    let snapshots = batch(Traffic::Structured, 4, 1000).snapshots(3).unwrap();
    let (conflicts, others): (Vec<_>, Vec<_>) = snapshots.iter().partition(|at| at.is_conflict);
    assert!(conflicts.iter().cycle().zip(&others).all(|(a, b)| a.step == b.step));
    let grid = GridSettings::default();
    let distance = |&cell: &GridCell| grid.offset_from_zone(cell).map(i32::abs).iter().sum::<i32>();
    assert!(conflicts.iter().all(|at| at.occupied[0].iter().any(|cell| distance(cell) == 3)));

    let split = Split::new(snapshots, 0);
    assert_eq!((split.training.len(), split.test.len()), (600, 400));
    let balanced = split.balanced_test();
    let always = Outcomes::new(&balanced, vec![true; balanced.len()]).unwrap();
    assert_eq!([always.accuracy, always.sensitivity, always.specificity], [0.5, 1.0, 0.0]);
}

#[test]
fn a_senseless_grid_is_refused() {
    for grid in [
        GridSettings { side: 10, ..GridSettings::default() },
        GridSettings { births: 0..=3, ..GridSettings::default() },
        GridSettings { bus_routes: vec![vec![[0, 0], [3, 3]]], ..GridSettings::default() },
    ] {
        assert!(TrafficBatch::simulate(&grid, Traffic::Random, 4, 10, 0).is_err());
    }
    assert!(batch(Traffic::Random, 4, 10).snapshots(40).is_err());
}

#[cfg(feature = "networks")]
#[test]
fn both_networks_learn_a_conflict_one_step_ahead() {
    let split = Split::new(batch(Traffic::Random, 4, 5000).snapshots(1).unwrap(), 0);
    for settings in [GridNetworkSettings::paper(), GridNetworkSettings::default()] {
        let quiet = &mut |_: &_| std::ops::ControlFlow::Continue(());
        let network = GridNetwork::fit(&split.training, &GridSettings::default(), &settings, quiet);
        let (network, folder) = (network.unwrap(), tempfile::tempdir().unwrap());
        let probabilities = network.predict(&split.test).unwrap();
        network.save(folder.path().join("model")).unwrap();
        let loaded = GridNetwork::load(folder.path().join("model")).unwrap();
        assert_eq!(loaded.predict(&split.test).unwrap(), probabilities);
        let outcomes = Outcomes::new(&split.test, probabilities.iter().map(|&p| p > 0.5)).unwrap();
        assert!(outcomes.accuracy > 0.9, "{outcomes:?}");
    }
}
