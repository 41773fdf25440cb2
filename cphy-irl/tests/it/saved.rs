use cphy_irl::*;
use serde_json::{Value, from_value, json};

use crate::support::Matrix;

/// The paper's weights with a threshold of 12.
const MONITOR: &str = include_str!("../fixtures/monitor.v1.json");

fn score(saved: Value) -> Result<FlightScore, Box<dyn std::error::Error>> {
    let flight = Demonstration::new(Matrix::repeat(6, 4, 1.0), Matrix::repeat(3, 4, 0.2))?;
    Ok(from_value::<RewardMonitor>(saved)?.score(&flight)?)
}

#[test]
fn a_monitor_of_the_first_format_loads_and_a_newer_one_is_refused() {
    let mut saved: Value = serde_json::from_str(MONITOR).unwrap();
    let monitor = RewardMonitor::with_threshold(RewardWeights::paper(), 12.0, &Default::default());
    assert_eq!(serde_json::to_value(monitor.unwrap()).unwrap(), saved);
    let found = score(saved.clone()).unwrap();
    assert!((found.mean_reward - 18.6).abs() < 1e-13 && found.verdict == Verdict::Anomalous);
    saved["format_version"] = json!(2);
    assert!(score(saved).unwrap_err().to_string().contains("format version 2"));
}

/// The JSON pointer of every part of `value`.
fn parts(value: &Value, own: String) -> Vec<String> {
    let keys: Vec<String> = match value {
        Value::Object(fields) => fields.keys().cloned().collect(),
        _ => (0..value.as_array().map_or(0, Vec::len)).map(|at| at.to_string()).collect(),
    };
    let below = |key| parts(value.pointer(&format!("/{key}")).unwrap(), format!("{own}/{key}"));
    keys.into_iter().flat_map(below).chain([own.clone()]).collect()
}

#[test]
fn a_monitor_changed_in_any_part_is_refused_or_scores_soundly() {
    let saved: Value = serde_json::from_str(MONITOR).unwrap();
    for pointer in parts(&saved, String::new()) {
        for value in json!([0, -1, 1e-300, 1e99, 1e300, null, [], [[]], [[1]]]).as_array().unwrap()
        {
            let mut changed = saved.clone();
            *changed.pointer_mut(&pointer).unwrap() = value.clone();
            if let Ok(found) = score(changed) {
                let sound = (0.0..f64::MAX).contains(&found.mean_reward) && found.threshold > 0.0;
                assert!(sound, "{pointer} = {value}: {found:?}");
            }
        }
    }
}
