use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json as value};

use crate::{cphy, csv, folder_with, json, refusal, stderr};

fn eastward(time_s: f64) -> [f64; 3] {
    [10.0 * time_s, 0.0, 50.0]
}

fn report_lines(seconds: std::ops::Range<u32>) -> String {
    let report = |t: u32| value!({"time_s": t, "sensor": "remote-id", "position": eastward(t.into()), "identity": "a"});
    seconds.map(|second| format!("{}\n", report(second))).collect()
}

#[test]
fn a_straight_flight_is_inspected_analysed_and_forecast() {
    let folder = folder_with(&[("f.csv", &csv(120, eastward))]);
    let summary = &json(folder.path(), &["inspect", "f.csv"])["flights"][0];
    assert_eq!(
        [&summary["samples"], &summary["duration_s"], &summary["path_length_m"]],
        [121.0, 120.0, 1200.0]
    );

    let flight = &json(folder.path(), &["analyze", "f.csv"])["flights"][0];
    assert_eq!(flight["intent"]["label"], "point_to_point");
    let last = flight["steps"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["time_s"], &last["position"]), (&value!(120.0), &value!(eastward(120.0))));
    assert!(last["novelty"].as_f64().unwrap() < 1.0 && last["zones"] == value!([]));
    assert_eq!(last["boxes"][1]["horizon_s"], 30.0);
    assert!((last["boxes"][1]["max"][0].as_f64().unwrap() - 1500.0).abs() < 30.0);

    let forecast = json(
        folder.path(),
        &["forecast", "f.csv", "--fit-seconds", "60", "--horizon-seconds", "5"],
    );
    for prediction in forecast["predictions"].as_array().unwrap() {
        let east_m = 10.0 * prediction["time_s"].as_f64().unwrap();
        assert!((prediction["position"][0].as_f64().unwrap() - east_m).abs() < 1.0);
    }
}

#[test]
fn a_zone_ahead_is_warned_of_in_time() {
    // From 1,113 m east of the origin: on the equator a degree of longitude is 111,319.5 m.
    let ring = [[0.01, -0.001], [0.011, -0.001], [0.011, 0.001], [0.01, 0.001], [0.01, -0.001]];
    let geometry = value!({"type": "Polygon", "coordinates": [ring]});
    let zone = value!({"type": "Feature", "id": "gate", "properties": {}, "geometry": geometry});
    let folder = folder_with(&[("f.csv", &csv(120, eastward)), ("z.json", &zone.to_string())]);
    assert!(
        refusal(folder.path(), &["analyze", "f.csv", "--zones", "z.json"]).contains("--origin")
    );

    let analysis =
        json(folder.path(), &["analyze", "f.csv", "--zones", "z.json", "--origin", "0,0"]);
    let steps = analysis["flights"][0]["steps"].as_array().unwrap();
    let entry_at =
        |time_s: f64| &steps.iter().find(|step| step["time_s"] == time_s).unwrap()["zones"][0];
    assert_eq!(entry_at(30.0), &Value::Null);
    assert_eq!([&entry_at(105.0)["id"], &entry_at(105.0)["level"]], ["gate", "warning"]);
    assert!((entry_at(105.0)["time_to_entry_s"].as_f64().unwrap() - 6.3).abs() < 0.5);
    assert_eq!(entry_at(115.0)["level"], "violation");

    // A track too short for an intent still gets its alerts.
    fs::write(folder.path().join("f.csv"), csv(4, |t| eastward(t + 112.0))).unwrap();
    let analysis =
        json(folder.path(), &["analyze", "f.csv", "--zones", "z.json", "--origin", "0,0"]);
    assert_eq!(analysis["flights"][0]["steps"][0]["zones"][0]["level"], "violation");
}

#[test]
fn a_novel_flight_gets_a_forecast() {
    let eight = csv(200, |t| [80.0 * (t / 9.0).sin(), 40.0 * (t / 4.5).sin(), 30.0]);
    let flight =
        &json(folder_with(&[("f.csv", &eight)]).path(), &["analyze", "f.csv"])["flights"][0];
    assert_eq!(flight["intent"]["label"], "unknown");
    assert_eq!(flight["airframe"]["airframe"], "multirotor");
    let ahead = flight["steps"].as_array().unwrap().last().unwrap()["forecast"].as_array().unwrap();
    assert!(
        ahead.len() >= 5 && ahead.iter().all(|point| point["time_s"].as_f64().unwrap() > 200.0)
    );
    let east_m = 80.0 * (ahead[2]["time_s"].as_f64().unwrap() / 9.0).sin();
    assert!((ahead[2]["position"][0].as_f64().unwrap() - east_m).abs() < 5.0, "{ahead:?}");
}

#[test]
fn a_verdict_is_explained_as_text_as_json_and_in_the_page() {
    let orbit = csv(180, |t| [120.0 * (t / 15.0).cos(), 120.0 * (t / 15.0).sin(), 50.0]);
    let folder = folder_with(&[("f.csv", &orbit)]);
    assert_eq!(json(folder.path(), &["analyze", "f.csv"])["flights"][0].get("explanation"), None);
    let analysis = json(folder.path(), &["analyze", "f.csv", "--explain", "--report", "f.html"]);
    let why = &analysis["flights"][0]["explanation"];
    assert!(why["label"] == "perimeter" && why["channels"]["turn"].as_f64().unwrap() > 0.5);
    let motions = why["motions"].as_array().unwrap();
    assert_eq!([&motions[0]["start_s"], &motions.last().unwrap()["end_s"]], [0.0, 180.0]);
    assert_eq!(
        &crate::report::data(&folder.path().join("f.html"))["maps"][0]["tracks"][0]["explanation"],
        why
    );

    let text = cphy(folder.path(), &["analyze", "f.csv", "--explain"]).output().unwrap().stdout;
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains("\n  why perimeter") && text.contains(" s: turn +"), "{text}");
}

#[test]
fn names_stay_text_in_the_terminal() {
    let name = "a\u{1b}[2J\u{9b}2J\u{202e}\nflight 2: forged";
    let rows = (0..20).map(|t| format!("{t},{},0,9,\"{name}\"\n", 9 * t));
    let folder =
        folder_with(&[("f.csv", &format!("time,x,y,z,track_id\n{}", String::from_iter(rows)))]);
    for arguments in
        [&["inspect", "f.csv"][..], &["inspect", "f.csv", "--json"], &["inspect", name]]
    {
        let output = cphy(folder.path(), arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("forged") && text.lines().count() == 1, "{text:?}");
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{text:?}");
    }
}

#[test]
fn settings_past_the_limits_are_refused() {
    let (large, deep) = (format!("{{{}}}", " ".repeat(1 << 20)), "[".repeat(10_000));
    let folder = folder_with(&[
        ("large", &large),
        ("deep", &deep),
        ("typo", "{\n\"traker\": {}}"),
        ("none", ""),
    ]);
    for (file, cause) in [("large", "limit of 1 MiB"), ("deep", "line 1"), ("typo", "line 2")] {
        let message = refusal(folder.path(), &["monitor", "none", "--settings", file]);
        assert!(message.contains(file) && message.contains(cause), "{message}");
    }
}

#[test]
fn the_monitor_takes_latitudes_given_an_origin_and_utf_16() {
    // On the equator a degree of longitude is 111,319.5 m.
    let line = |t: u32| {
        let longitude = 10.0 * f64::from(t) / 111_319.5;
        format!(
            "{}\r\n",
            value!({"time_s": t, "sensor": "remote-id", "latitude": 0, "longitude": longitude, "altitude_m": 550})
        )
    };
    let text = format!("\u{feff}{}", String::from_iter((0..20).map(line)));
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("feed"),
        Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)),
    )
    .unwrap();
    assert!(
        refusal(folder.path(), &["monitor", "feed"])
            .contains("line 1: a report with a latitude needs an origin")
    );
    let output = cphy(folder.path(), &["monitor", "feed", "--origin", "0,0,500"]).output().unwrap();
    let last: Value =
        serde_json::from_str(&output.stdout.lines().last().unwrap().unwrap()).unwrap();
    for (found, expected) in
        last["tracks"][0]["position"].as_array().unwrap().iter().zip(eastward(19.0))
    {
        assert!((found.as_f64().unwrap() - expected).abs() < 0.5, "{last}");
    }
}

#[test]
fn a_short_flight_gets_a_message_and_no_intent() {
    let folder = folder_with(&[("f.csv", &csv(4, eastward))]);
    let flight = &json(folder.path(), &["analyze", "f.csv", "--report", "f.html"])["flights"][0];
    assert_eq!((&flight["intent"], &flight["steps"]), (&Value::Null, &value!([])));
    assert!(flight["not_judged"].as_str().unwrap().contains("too short"));
}

#[test]
fn bad_files_are_refused_by_name_and_cause() {
    let model = fs::read(crate::saved_formats::fixture("intent-v1.safetensors")).unwrap();
    let folder = folder_with(&[
        ("good.csv", &csv(20, eastward)),
        ("empty", ""),
        ("words.csv", "time,x,y,z\n0,one,two,three\n"),
        ("nan.csv", "time,x,y,z\n0,NaN,0,0\n1,NaN,0,0\n"),
        ("cut.csv", "time,x,y,z\n0,1"),
    ]);
    fs::write(folder.path().join("cut.safetensors"), &model[..model.len() / 2]).unwrap();
    for (arguments, words) in [
        (&["analyze", "empty"][..], ["empty:", "is empty"]),
        (&["analyze", "words.csv"], ["words.csv", "line 2"]),
        (&["analyze", "nan.csv"], ["nan.csv", "NaN"]),
        (&["analyze", "cut.csv"], ["cut.csv", "line 2"]),
        (&["analyze", "good.csv", "--model", "empty"], ["empty:", "is empty"]),
        (&["analyze", "good.csv", "--model", "cut.safetensors"], ["cut.safetensors", "truncated"]),
        (&["analyze", "good.csv", "--report", "./good.csv"], ["good.csv", "one of the inputs"]),
        (&["train", "intent", ".", "--output", "good.csv"], ["good.csv", "--force"]),
    ] {
        let message = refusal(folder.path(), arguments);
        assert!(words.iter().all(|word| message.contains(word)), "{arguments:?}: {message}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("good.csv")).unwrap(), csv(20, eastward));
}

#[test]
fn names_stay_text_in_the_report() {
    let rows = (0..20).map(|t| format!("{t},{},0,9,</script><img src=x>\n", 9 * t));
    let folder =
        folder_with(&[("f.csv", &format!("time,x,y,z,track_id\n{}", String::from_iter(rows)))]);
    json(folder.path(), &["analyze", "f.csv", "--report", "f.html"]);
    let page = fs::read_to_string(folder.path().join("f.html")).unwrap();
    assert!(page.contains(r"\u003cimg src=x>") && !page.contains("<img"));
}

#[test]
fn own_classes_are_trained_used_and_scored() {
    let flight = |index: u32| {
        let pace = 5.0 + f64::from(index);
        let text = match index % 2 {
            0 => csv(90, |t| [pace * t, 0.0, 40.0]),
            _ => csv(90, |t| [8.0 * pace * (t / 8.0).cos(), 8.0 * pace * (t / 8.0).sin(), 40.0]),
        };
        (format!("logs/{}/{index}.csv", ["ferry", "mast check"][index as usize % 2]), text)
    };
    let files = Vec::from_iter((0..8).map(flight));
    let mut files = Vec::from_iter(files.iter().map(|(name, text)| (&name[..], &text[..])));
    let unseen = flight(9).1;
    files.extend([
        ("logs/ferry/.DS_Store", "?"),
        ("logs/ferry/README.txt", "Ours."),
        ("new/mast check/9.csv", &unseen),
    ]);
    files.push(("settings.json", r#"{"data": {"views_per_class": 100}}"#));
    let folder = folder_with(&files);

    let trained = json(
        folder.path(),
        &["train", "intent", "logs", "--settings", "settings.json", "--epochs", "4"],
    );
    assert_eq!(trained["classes"], value!(["ferry", "mast check"]));
    let model = ["--model", "intent.safetensors"];
    let analysis =
        json(folder.path(), &[&["analyze", "new/mast check/9.csv"], &model[..]].concat());
    assert!(
        analysis["flights"][0]["intent"]["probabilities"]["mast check"].as_f64().unwrap() > 0.9
    );
    let scores = json(
        folder.path(),
        &[&["eval", "intent", "new", "--by", "flight", "--report", "s.html"], &model[..]].concat(),
    );
    assert_eq!(scores["groups"]["mast check/9.csv"]["flights"], 1);
    assert!(folder.path().join("s.html").exists());
}

#[test]
fn the_demo_labels_its_drones_and_writes_its_page() {
    let folder = tempfile::tempdir().unwrap();
    let demo = json(folder.path(), &["demo"]);
    let tracks = demo["tracks"].as_array().unwrap();
    assert_eq!(tracks.len(), 5);
    for (identity, label) in
        [("survey-1", "mapping"), ("patrol-2", "perimeter"), ("parcel-3", "delivery")]
    {
        assert_eq!(
            tracks.iter().find(|track| track["identity"] == identity).unwrap()["intent"]["label"],
            label
        );
    }
    assert!(
        fs::read_to_string(folder.path().join("cphy-report.html"))
            .unwrap()
            .contains(r#""level":"violation""#)
    );
}

#[test]
fn the_monitor_skips_bad_lines_and_resumes_exactly() {
    let (early, late) = (report_lines(0..20), report_lines(20..40));
    let spoiled = format!(
        "\u{feff}{early}\nnot json\n{}\n{}",
        "x".repeat(70_000),
        late.replace('\n', "\r\n")
    );
    let folder = folder_with(&[
        ("all", &(early.clone() + &late)),
        ("early", &early),
        ("late", &late),
        ("spoiled", &spoiled),
        ("nonsense", "{}"),
    ]);
    let run =
        |arguments: &[&str]| cphy(folder.path(), &["monitor"]).args(arguments).output().unwrap();

    let (clean, spoiled) = (run(&["all"]), run(&["spoiled"]));
    assert_eq!(clean.stdout, spoiled.stdout);
    assert!(
        ["line 22", "line 23", "64 KiB"].iter().all(|word| stderr(&spoiled).contains(word)),
        "{}",
        stderr(&spoiled)
    );
    let last: Value = serde_json::from_str(&clean.stdout.lines().last().unwrap().unwrap()).unwrap();
    assert_eq!((&last["time_s"], &last["tracks"][0]["identity"]), (&value!(39.0), &value!("a")));

    assert!(
        !run(&["nonsense", "--state", "halves"]).status.success()
            && !folder.path().join("halves").exists()
    );
    let halves = ["early", "late"].map(|file| run(&[file, "--state", "halves"]).stdout);
    assert_eq!(halves.concat(), run(&["all", "--state", "whole"]).stdout);

    let placed = run(&["all", "--geojson", "--origin", "0,0"]).stdout;
    let last: Value = serde_json::from_str(&placed.lines().last().unwrap().unwrap()).unwrap();
    // On the equator a degree of longitude is 111,319.5 m.
    let longitude = last["features"][0]["geometry"]["coordinates"][0].as_f64().unwrap();
    assert!((longitude * 111_319.5 - 390.0).abs() < 2.0);
}

#[test]
fn the_monitor_writes_as_reports_come_and_ends_quietly_on_a_closed_pipe() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = cphy(folder.path(), &["monitor"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(report_lines(0..10).as_bytes()).unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.contains("time_s"));
    // It may have gone already.
    let _ = input.write_all(report_lines(10..20).as_bytes());
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), stderr(&output)), (Some(0), String::new()));
}
