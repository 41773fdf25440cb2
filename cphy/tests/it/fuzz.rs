//! Files that are well formed but wrong. Each is refused, or else gives sound answers.
//!
//! The runs are seeded and short; `PROPTEST_CASES=100000` makes them long.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use cphy::conflict::LocalZone;
use cphy::intent::vehicle::{AirframeModel, VehicleLog, VehicleModel};
use cphy::intent::{
    self, IntentExplanationSettings, IntentModel, IntentSettings, LabelledFlight, Mission,
};
use cphy::pipeline::{Demo, Error, Monitor, MonitorSettings, ReportLines, Situation, Stages};
use cphy::vision::Detector;
use cphy::{Measurement, Report, Sample, Trajectory};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::saved_formats::{drone_with_parcel, fixture};

/// The steps from the root to the place that is changed, and how it is changed.
type Edit = (Vec<Index>, Change);

#[derive(Debug, Clone)]
enum Change {
    Become(Value),
    Scale(f64),
    Shorten,
    Lengthen,
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let odd = json!([
        0,
        1,
        2,
        3,
        64,
        240,
        512,
        65_536,
        u64::MAX,
        -1,
        0.5,
        1e-300,
        1e6,
        2.9e7,
        -6.378e6,
        1e9,
        -1e10,
        1e38,
        1e300,
        null,
        true,
        false,
        "",
        "unknown",
        "lstm",
        "distance",
        [],
        {}
    ]);
    let change = prop_oneof![
        4 => select(odd.as_array().unwrap().clone()).prop_map(Change::Become),
        3 => select(&[-1.0, 1e-9, 0.5, 2.0, 1e4, 1e15][..]).prop_map(Change::Scale),
        1 => Just(Change::Shorten),
        1 => Just(Change::Lengthen),
    ];
    vec((vec(any::<Index>(), 12), change), 1..3)
}

/// Each step picks among the children, so that a long list does not hide a lone setting.
fn edit(value: &mut Value, (steps, change): &Edit) {
    let mut place = value;
    for (depth, step) in steps.iter().enumerate() {
        let resizes = matches!(change, Change::Shorten | Change::Lengthen);
        if resizes && place.is_array() && steps[steps.len() - 1 - depth].index(2) == 0 {
            break;
        }
        let children = place.as_array().map(Vec::len).or(place.as_object().map(|map| map.len()));
        let Some(child) = children.filter(|&count| count > 0).map(|count| step.index(count)) else {
            break;
        };
        place = match place {
            Value::Object(map) => map.values_mut().nth(child).unwrap(),
            list => &mut list[child],
        };
    }
    match (change, place) {
        (Change::Become(new), place) => *place = new.clone(),
        (Change::Scale(by), place) if place.is_u64() => {
            *place = json!((place.as_f64().unwrap() * by) as u64)
        }
        (Change::Scale(by), place) => *place = json!(place.as_f64().unwrap_or(1.0) * by),
        (Change::Shorten, Value::Array(list)) => _ = list.pop(),
        (Change::Lengthen, Value::Array(list)) => list.extend_from_within(..list.len().min(1)),
        _ => {}
    }
}

fn edited(mut value: Value, edits: &[Edit]) -> Value {
    edits.iter().for_each(|one| edit(&mut value, one));
    value
}

/// A model file with its description edited, some tensors multiplied, and a checksum that fits.
fn edited_model(bytes: &[u8], edits: &[Edit], scaled: &[(usize, f32)]) -> Vec<u8> {
    let (length, rest) = bytes.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let (mut header, mut data): (Value, _) =
        (serde_json::from_slice(header).unwrap(), data.to_vec());
    let mut tensors =
        Vec::from_iter(header.as_object().unwrap().iter().filter_map(|(name, tensor)| {
            let [start, end] = serde_json::from_value(tensor.get("data_offsets")?.clone()).ok()?;
            Some((name.clone(), start..end))
        }));
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    for (index, by) in scaled {
        let words = data[tensors[index % tensors.len()].1.clone()].as_chunks_mut().0;
        words.iter_mut().for_each(|word| *word = (f32::from_le_bytes(*word) * by).to_le_bytes());
    }
    let mut checksum = crc32fast::Hasher::new();
    tensors.into_iter().for_each(|(_, range)| checksum.update(&data[range]));

    let own = &mut header["__metadata__"]["cphy"];
    let mut fields: Value = serde_json::from_str(own.as_str().unwrap()).unwrap();
    fields["description"] = edited(fields["description"].take(), edits);
    fields["checksum"] = checksum.finalize().into();
    *own = fields.to_string().into();
    let header = header.to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}

/// Either the description or the weights are changed, so that one does not hide the other.
fn damage() -> impl Strategy<Value = (Vec<Edit>, Vec<(usize, f32)>)> {
    let scaled = vec((0..1000_usize, select(&[0.0, -1.0, 1e6, 1e20, 1e37][..])), 1..5);
    prop_oneof![2 => (edits(), Just(Vec::new())), 1 => (Just(Vec::new()), scaled)]
}

fn saved(save: impl FnOnce(&std::path::Path)) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    save(&folder.path().join("saved"));
    std::fs::read(folder.path().join("saved")).unwrap()
}

/// A model of whole tracks, and one of windows.
static INTENT_MODELS: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let flight = |seed: u64| {
        let (mission, name) = (Mission::KNOWN[seed as usize % 2], seed.to_string());
        let (trajectory, class) = (mission.fly(seed).trajectory, mission.name().into());
        LabelledFlight { group: name.clone(), source: String::new(), name, trajectory, class }
    };
    let mut settings = IntentSettings::hybrid(16);
    settings.data.views_per_class = 1;
    (settings.classifier.training.epochs, settings.airspace.training.epochs) = (1, 1);
    let flights = Vec::from_iter((0..4).map(flight));
    let hybrid = IntentModel::fit(&flights, &settings, &mut |_| ControlFlow::Continue(())).unwrap();
    [
        std::fs::read(fixture("intent-v1.safetensors")).unwrap(),
        saved(|path| hybrid.save(path).unwrap()),
    ]
});

/// The demo after 20 s, with the next 8 s of its reports.
static SCENE: LazyLock<(Value, Vec<LocalZone>, Vec<Report>)> = LazyLock::new(|| {
    let demo = Demo::new().unwrap();
    let mut monitor = Monitor::new(demo.zones.clone(), Stages::default(), demo.settings()).unwrap();
    let mut reports = demo.scenario.reports(0).unwrap().into_iter().map(|arrival| arrival.report);
    reports
        .by_ref()
        .take_while(|report| report.time_s < 20.0)
        .for_each(|report| _ = monitor.push(&report));
    let state = serde_json::from_slice(&saved(|path| monitor.save(path).unwrap())).unwrap();
    (state, demo.zones, reports.take_while(|report| report.time_s < 28.0).collect())
});

fn flight() -> Trajectory {
    let samples = (0..24).map(f64::from).map(|t| Sample::new(t, [9.0 * t, 0.3 * t * t, 40.0 + t]));
    Trajectory::new(samples.collect()).unwrap()
}

/// JSON would hide a number that is not finite as null.
fn assert_finite(answer: &impl std::fmt::Debug) {
    let text = format!("{answer:?}");
    assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
}

fn load(state: &Value) -> Result<Monitor, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, state.to_string()).unwrap();
    Monitor::load(&file, SCENE.1.clone(), Stages::default())
}

/// The situations, if `monitor` fails at nothing but taking reports in.
fn follow(monitor: &mut Monitor, reports: impl IntoIterator<Item = Report>) -> Vec<Situation> {
    let situations = reports.into_iter().flat_map(|report| match monitor.push(&report) {
        Err(Error::Track(_)) => Vec::new(),
        Err(Error::Invalid(fault)) if fault.to_string().contains("3e7") => Vec::new(),
        other => other.unwrap(),
    });
    situations.inspect(assert_finite).collect()
}

fn quick() -> ProptestConfig {
    let config = ProptestConfig::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { config.cases } else { 150 };
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..config }
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn intent_models(kind in 0..2_usize, (edits, scaled) in damage()) {
        if let Ok(model) = IntentModel::from_bytes(&edited_model(&INTENT_MODELS[kind], &edits, &scaled))
            && let Ok(analysis) = model.analyze(&flight())
        {
            assert_finite(&analysis);
            let settings = IntentExplanationSettings { spans: 1, orders: 1, seed: 0 };
            assert_finite(&model.explain(&flight(), &analysis.intent.label, &settings).ok());
        }
    }

    #[test]
    fn airframe_models((edits, scaled) in damage()) {
        static FILE: LazyLock<Vec<u8>> =
            LazyLock::new(|| saved(|path| AirframeModel::embedded().save(path).unwrap()));
        let model = AirframeModel::from_bytes(&edited_model(&FILE, &edits, &scaled));
        assert_finite(&model.and_then(|model| model.classify(&flight())).ok());
    }

    #[test]
    fn vehicle_models((edits, scaled) in damage()) {
        let file = std::fs::read(fixture("vehicle-v1.safetensors")).unwrap();
        let mut log = VehicleLog::default();
        log.add_track(&flight());
        let model = VehicleModel::from_bytes(&edited_model(&file, &edits, &scaled));
        assert_finite(&model.and_then(|model| model.classify(&log)).ok());
    }

    #[test]
    fn detectors((edits, scaled) in damage()) {
        let file = std::fs::read(fixture("detector-v1.safetensors")).unwrap();
        let detector = Detector::from_bytes(&edited_model(&file, &edits, &scaled));
        assert_finite(&detector.and_then(|detector| detector.detect(drone_with_parcel().frame())).ok());
    }

    #[test]
    fn monitor_states(edits in edits(), part in select(&["", "/memories", "/tracker/settled"][..])) {
        let mut state = SCENE.0.clone();
        let part = state["monitor"].pointer_mut(part).unwrap();
        *part = edited(part.take(), &edits);
        if let Ok(mut monitor) = load(&state) {
            follow(&mut monitor, SCENE.2.clone());
        }
    }

    #[test]
    fn monitor_settings(edits in edits()) {
        let settings = serde_json::from_value(edited(SCENE.0["monitor"]["settings"].clone(), &edits));
        if let Ok(settings) = settings
            && let Ok(mut monitor) = Monitor::new(SCENE.1.clone(), Stages::default(), settings)
        {
            follow(&mut monitor, SCENE.2.clone());
        }
    }

    /// A second drone's reports are all wrong in one way, and some in another too.
    #[test]
    fn monitor_input(always in edits(), sometimes in edits(), kind in 0..3_usize) {
        let settings: MonitorSettings = serde_json::from_value(SCENE.0["monitor"]["settings"].clone()).unwrap();
        let mut monitor = Monitor::new(SCENE.1.clone(), Stages::default(), settings).unwrap();
        let lines = (0..20).map(f64::from).map(|t| {
            let good = Report::new(t, "remote-id", Measurement::position([9.0 * t, 5e3, 50.0]));
            let mut bad = [
                json!({"sensor": "remote-id", "position": [9.0 * t, 1, 50], "deviations_m": [3, 3, 5], "identity": "b"}),
                json!({"sensor": "remote-id", "latitude": 1e-4 * t, "longitude": 0.01, "altitude_m": 50}),
                json!({"sensor": "radar", "range_m": 400.0 + 9.0 * t, "bearing_rad": 0.2, "elevation_rad": 0.1}),
            ][kind].clone();
            bad["time_s"] = t.into();
            let bad = edited(edited(bad, &always), if t % 3.0 == 2.0 { &sometimes } else { &[] });
            format!("{}\n{bad}\n", json!(good.with_identity("a")))
        });
        let origin = serde_json::from_str(r#"{"latitude": 0, "longitude": 0, "height": 0}"#).unwrap();
        let text = String::from_iter(lines);
        let situations = follow(&mut monitor, ReportLines::new(text.as_bytes(), Some(origin)).flatten());
        let last = situations.last().unwrap();
        last.to_geojson(&origin);
        prop_assert!(last.tracks.iter().any(|track| track.identity.as_deref() == Some("a")));
    }
}

#[test]
fn the_files_are_sound_before_they_are_edited() {
    for bytes in &*INTENT_MODELS {
        assert!(
            IntentModel::from_bytes(&edited_model(bytes, &[], &[]))
                .unwrap()
                .analyze(&flight())
                .is_ok()
        );
    }
    assert!(follow(&mut load(&SCENE.0).unwrap(), SCENE.2.clone()).len() > 5);
}

#[test]
fn weights_that_overflow_and_classes_that_repeat_are_errors() {
    let huge = edited_model(&INTENT_MODELS[0], &[], &Vec::from_iter((0..6).map(|at| (at, 1e20))));
    let analysis = IntentModel::from_bytes(&huge).unwrap().analyze(&flight());
    assert!(matches!(analysis, Err(intent::Error::Overflow)));

    let mut twice = INTENT_MODELS[0].clone();
    let at = twice.windows(8).position(|name| name == b"circling").unwrap();
    twice[at..][..8].copy_from_slice(b"straight");
    assert!(matches!(IntentModel::from_bytes(&twice), Err(intent::Error::UnorderedNames { .. })));
}

#[test]
fn a_state_that_no_monitor_could_reach_is_refused() {
    let track = SCENE.0["monitor"]["memories"].as_object().unwrap().keys().next().unwrap();
    for (place, value) in [
        ("/second".to_owned(), json!(3)),
        ("/second".to_owned(), json!(19.5)),
        (format!("/memories/{track}/alerts/latest/time_s"), json!(1e6)),
        (format!("/memories/{track}/alerts/latest/position/0"), json!(1e300)),
        (format!("/memories/{track}/history/recent/9/0"), json!(1e9)),
    ] {
        let mut state = SCENE.0.clone();
        *state["monitor"].pointer_mut(&place).unwrap() = value;
        assert!(matches!(load(&state), Err(Error::LoadState { .. })), "{place}");
    }
}
