//! The command on every file of the outside data.

use std::path::PathBuf;

use crate::json;

fn data_files(folder: &str, extensions: &[&str]) -> Vec<PathBuf> {
    let entries =
        walkdir::WalkDir::new(PathBuf::from(std::env::var("CPHY_DATA").unwrap()).join(folder));
    let paths = entries.into_iter().map(|entry| entry.unwrap().into_path());
    let wanted = paths.filter(|path| {
        path.extension().is_some_and(|found| extensions.iter().any(|known| found == *known))
    });
    let files = Vec::from_iter(wanted.filter(|path| !path.ends_with("manifest.csv")));
    assert!(!files.is_empty(), "nothing in {folder}");
    files
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_every_flight_gets_an_intent_or_a_reason() {
    let folder = tempfile::tempdir().unwrap();
    for path in
        [data_files("flights", &["csv"]), data_files("logs", &["ulg", "bin", "tlog", "gpx"])]
            .concat()
    {
        let path = path.to_str().unwrap();
        let summaries = json(folder.path(), &["inspect", path]);
        let analyses = json(folder.path(), &["analyze", path]);
        for (summary, analysis) in summaries["flights"]
            .as_array()
            .unwrap()
            .iter()
            .zip(analyses["flights"].as_array().unwrap())
        {
            let is_judged = analysis["intent"]["label"].is_string();
            assert_eq!(is_judged, !analysis["not_judged"].is_string(), "{path}");
            assert_eq!(is_judged, analysis["steps"][0]["boxes"][1]["max"][2].is_number(), "{path}");
            let can_be = summary["flew"] == true && summary["has_position"] == true;
            assert!(can_be || !is_judged, "{path}");
            assert!(
                is_judged || !can_be || summary["duration_s"].as_f64().unwrap() < 10.0,
                "{path}"
            );
        }
    }
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_every_telemetry_run_is_identified_and_scored() {
    let folder = tempfile::tempdir().unwrap();
    for path in data_files("telemetry", &["csv"]) {
        let path = path.to_str().unwrap();
        let model = json(folder.path(), &["identify", path]);
        assert!((model["step_s"].as_f64().unwrap() - 0.02).abs() < 1e-6, "{path}");
        let reward = json(folder.path(), &["reward", path]);
        assert!(reward["score"]["mean_reward"].as_f64().unwrap() >= 0.0, "{path}");
    }
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_vehicle_types_are_learned_from_a_folder_of_logs() {
    let folder = tempfile::tempdir().unwrap();
    let transits =
        PathBuf::from(std::env::var("CPHY_DATA").unwrap()).join("flights/point_to_point");
    let report = json(folder.path(), &["train", "vehicle", transits.to_str().unwrap()]);
    assert!(report["cross_validation"]["macro_f1"].as_f64().unwrap() > 0.5, "{report}");

    let log = data_files("flights/point_to_point", &["csv"]).into_iter().min().unwrap();
    let declared = &json(folder.path(), &["inspect", log.to_str().unwrap()])["flights"][0];
    let found =
        json(folder.path(), &["vehicle", log.to_str().unwrap(), "--model", "vehicle.safetensors"]);
    assert_eq!(found["flights"][0]["label"], declared["declared_vehicle"]);
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_a_labelled_drone_is_detected_and_drawn() {
    let folder = tempfile::tempdir().unwrap();
    let mut images = data_files("images", &["jpg"]);
    images.retain(|path| path.to_string_lossy().contains("V_DRONE"));
    images.sort();
    let some = Vec::from_iter(
        images.iter().step_by(images.len().div_ceil(10)).map(|path| path.to_str().unwrap()),
    );
    let report = json(folder.path(), &[&["detect", "--annotate", "drawn"], &some[..]].concat());
    let found = report["images"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|image| image["detections"][0]["box"][3].is_number());
    assert!(2 * found.count() > some.len());
    assert_eq!(folder.path().join("drawn").read_dir().unwrap().count(), some.len());
}
