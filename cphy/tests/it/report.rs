//! Several flights in one file: their clocks in the page, and among scheduled zones.

use std::path::Path;

use serde_json::{Value, json as value};

use crate::{folder_with, json};

/// What the script of the page at `path` is given.
pub fn data(path: &Path) -> Value {
    let page = std::fs::read_to_string(path).unwrap();
    let (_, rest) = page.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// Tracks that each fly east near the equator for 50 s, from these seconds past noon.
fn fleet(starts_s: &[u32]) -> String {
    let rows = starts_s.iter().flat_map(|start_s| {
        (0..=50).map(move |t| {
            format!("{},0.001,{},50,from {start_s}\n", dated(start_s + t), 1e-4 * f64::from(t))
        })
    });
    format!("time,latitude,longitude,altitude,track_id\n{}", String::from_iter(rows))
}

fn dated(second: u32) -> String {
    format!("2025-06-01T12:{:02}:{:02}Z", second / 60, second % 60)
}

#[test]
fn only_flights_that_overlap_on_the_calendar_share_a_clock() {
    let folder = folder_with(&[("f.csv", &fleet(&[30, 600, 0, 70]))]);
    json(folder.path(), &["analyze", "f.csv", "--report", "f.html"]);
    let page = data(&folder.path().join("f.html"));
    let tracks = page["maps"][0]["tracks"].as_array().unwrap();
    let column =
        |name: &str| Vec::from_iter(tracks.iter().map(|track| track[name].as_f64().unwrap()));
    assert_eq!(column("start_s"), [30.0, 0.0, 0.0, 70.0]);
    let scenes = column("scene");
    assert!(scenes[0] == scenes[2] && scenes[0] == scenes[3] && scenes[0] != scenes[1]);
}

#[test]
fn each_flight_meets_a_scheduled_zone_at_its_own_time() {
    let ring = [[-0.01, -0.01], [0.01, -0.01], [0.01, 0.01], [-0.01, 0.01], [-0.01, -0.01]];
    let hours = value!([{"startDateTime": dated(620), "endDateTime": dated(900)}]);
    let zone = value!({
        "type": "Feature",
        "properties": {"identifier": "show", "type": "PROHIBITED", "limitedApplicability": hours},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    });
    let folder = folder_with(&[("f.csv", &fleet(&[0, 600, 1200])), ("z.json", &zone.to_string())]);
    let analysis = json(folder.path(), &["analyze", "f.csv", "--zones", "z.json"]);
    let first_inside = |flight: &Value| {
        let mut steps = flight["steps"].as_array().unwrap().iter();
        steps.find(|step| step["zones"][0]["level"] == "violation")?["time_s"].as_f64()
    };
    let flights = analysis["flights"].as_array().unwrap();
    assert_eq!(Vec::from_iter(flights.iter().map(first_inside)), [None, Some(20.0), None]);
}
