//! The default IMM against the paper's EKF, on recorded flights that were not used to fit it.

use cphy_track::*;
use serde::Deserialize;

#[derive(Deserialize)]
struct Row {
    file: String,
    intent: String,
    source: String,
    fold: usize,
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_imm_beats_the_papers_ekf_with_an_honest_region() {
    let folder = crate::data_path("flights");
    let manifest = csv::Reader::from_path(folder.join("manifest.csv")).unwrap();
    let rows = manifest.into_deserialize::<Row>().map(Result::unwrap);
    let gps =
        rows.filter(|row| row.fold > 1 && row.intent != "other" && row.source != "radar-tracks");
    let flights = gps.flat_map(|row| cphy_io::read_flights(folder.join(row.file)).unwrap().flights);

    let imm = Imm::new(&ImmSettings::default()).unwrap();
    let (mut ekf_m2, mut imm_m2, mut inside) = (0.0, 0.0, Vec::new());
    let offsets = RadarSimulation::PAPER_OFFSETS_M.into_iter().cycle();
    for (seed, (flight, flight_offset_m)) in (0..).zip(flights.zip(offsets)) {
        let (truth, radar) =
            (flight.trajectory, RadarSimulation { flight_offset_m, ..Default::default() });
        let ekf = radar.track(&truth, seed).unwrap();
        for (index, estimate) in
            radar.estimates(&imm, &truth, seed).unwrap().into_iter().enumerate()
        {
            let position = truth.samples()[index].position;
            ekf_m2 += position.metric_distance(&ekf.samples()[index].position).powi(2);
            imm_m2 += position.metric_distance(&estimate.position).powi(2);
            inside.push(
                Gaussian::from(estimate).marginal().nees(&position).unwrap() <= Scorer::NEES_95,
            );
        }
    }
    let coverage = inside.iter().filter(|&&inside| inside).count() as f64 / inside.len() as f64;
    assert!((imm_m2 / ekf_m2).sqrt() <= 0.75, "{imm_m2} against {ekf_m2}");
    assert!((0.90..=0.98).contains(&coverage), "{coverage}");
}
