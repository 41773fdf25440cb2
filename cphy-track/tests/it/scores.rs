use cphy_track::*;
use serde::Deserialize;

#[derive(Deserialize)]
struct File {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    id: String,
    truth: Vec<Vec<f64>>,
    estimates: Vec<Vec<f64>>,
    c: f64,
    p: f64,
    gospa: f64,
    ospa: f64,
    localisation: f64,
    missed: f64,
    r#false: f64,
    pairs: Vec<(usize, usize)>,
}

fn padded(points: &[Vec<f64>]) -> Vec<Vector<6>> {
    let pad = |point: &Vec<f64>| Vector::from_fn(|i, _| point.get(i).copied().unwrap_or(0.0));
    points.iter().map(pad).collect()
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_gospa() {
    let file: File = crate::read_reference("gospa.json");
    assert!(!file.cases.is_empty());
    for mut case in file.cases {
        let (truth, estimates) = (padded(&case.truth), padded(&case.estimates));
        let found = SetDistance::between(&truth, &estimates, case.c, case.p).unwrap();
        for (found, expected) in [
            (found.gospa, case.gospa),
            (found.ospa, case.ospa),
            (found.localisation, case.localisation),
            (found.missed, case.missed),
            (found.false_estimates, case.r#false),
        ] {
            assert!((found - expected).abs() <= 1e-12 * expected.max(1.0), "{}: {found}", case.id);
        }
        case.pairs.sort_unstable();
        // Points that coincide can be paired in several ways.
        let places = |pairs: &[(usize, usize)]| -> Vec<_> {
            pairs.iter().map(|&(i, j)| (truth[i], estimates[j])).collect()
        };
        assert_eq!(places(&found.pairs), places(&case.pairs), "{}", case.id);
    }
}

#[test]
fn the_scorer_counts_switches_misses_and_false_tracks() {
    let track = |id, east| {
        let state = Gaussian::from_deviations([east, 0.0, 0.0, 0.0, 0.0, 0.0], [1.0; 6]).unwrap();
        Track { id: TrackId(id), identity: None, last_report_s: 0.0, estimate: state.at(0.0) }
    };
    let truth = [(0, Vector::zeros())];
    let mut scorer = Scorer::new(10.0);
    for tracks in
        [vec![track(1, 1.0)], vec![], vec![track(2, 3.0), track(1, 50.0)], vec![track(2, 2.0)]]
    {
        scorer.add(&truth, &tracks).unwrap();
    }
    let scores = scorer.scores();
    assert_eq!((scores.identity_switches, scores.tracks), (1, 2));
    assert_eq!((scores.missed_targets, scores.false_tracks), (0.25, 0.25));
    assert_eq!((scores.nees, scores.coverage), (14.0 / 3.0, 2.0 / 3.0));
    approx::assert_relative_eq!(scores.gospa_m, (3.0 + 50_f64.sqrt() + 59_f64.sqrt()) / 4.0);
}
