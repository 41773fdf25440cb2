use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use approx::assert_abs_diff_eq;
use cphy_core::nalgebra::Rotation3;
use cphy_core::scores::ConfusionMatrix;
use cphy_core::{Enu, Sample, Trajectory};
use cphy_intent::vehicle::*;
use cphy_intent::{Airframe, Error, Mission, Progress, SensorPreset};
use cphy_io::Vehicle;
use cphy_nn::ModelFile;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

fn quietly(_: &Progress) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

fn track(seconds: u32, place: impl Fn(f64) -> [f64; 3]) -> Trajectory {
    let samples = (0..=seconds).map(f64::from).map(|time_s| Sample::new(time_s, place(time_s)));
    Trajectory::new(samples.collect()).unwrap()
}

fn orbit(time_s: f64) -> [f64; 3] {
    [80.0 * (0.2 * time_s).cos(), 80.0 * (0.2 * time_s).sin(), 60.0 + (0.3 * time_s).sin()]
}

fn judge(track: &Trajectory) -> AirframeEstimate {
    AirframeModel::embedded().classify(track).unwrap()
}

fn macro_f1(pairs: impl IntoIterator<Item = (Airframe, Airframe)>) -> f64 {
    let pairs = pairs.into_iter().map(|(truth, found)| (truth as usize, found as usize));
    ConfusionMatrix::new(2, pairs).unwrap().macro_average().f1
}

#[test]
fn only_a_multirotor_hovers_or_creeps() {
    assert_eq!(judge(&track(60, |_| [5.0, 5.0, 20.0])).airframe, Airframe::Multirotor);
    assert_eq!(judge(&track(60, |t| [3.0 * t, 0.0, 20.0])).airframe, Airframe::Multirotor);
    assert_eq!(judge(&track(30, |t| [0.0, 0.0, 2.0 * t])).airframe, Airframe::Multirotor);
    assert_eq!(judge(&track(60, |t| [60.0 * t, 0.0, 200.0])).airframe, Airframe::FixedWing);
}

#[test]
fn an_hour_on_the_ground_does_not_hide_a_wing() {
    let flight = track(3800, |time_s| orbit((time_s - 3600.0).max(0.0)));
    assert_eq!(
        judge(&SensorPreset::Gps.observe(&flight, 1).unwrap()).airframe,
        Airframe::FixedWing
    );
}

#[test]
fn the_answer_ignores_heading_position_height_and_rate() {
    for seed in 0..60 {
        let flight = Mission::KNOWN[seed % 4].fly(seed as u64).trajectory;
        let turn = Rotation3::new(Enu::z() * seed as f64);
        let moved = flight.map_positions(|at| turn * at + Enu::new(4e4, -9e3, 1500.0)).unwrap();
        let expected = judge(&flight);
        for same in [moved, flight.resample(0.05).unwrap(), flight.resample(1.0).unwrap()] {
            assert_eq!(judge(&same).airframe, expected.airframe);
            assert_abs_diff_eq!(judge(&same).probability, expected.probability, epsilon = 1e-3);
        }
    }
}

#[test]
fn repeated_fixes_are_not_stops() {
    let held =
        (0..1200).map(|tick| Sample::new(f64::from(tick) / 10.0, orbit(f64::from(tick / 10))));
    let held = judge(&Trajectory::new(held.collect()).unwrap());
    assert_eq!(held.airframe, Airframe::FixedWing);
    assert_abs_diff_eq!(held.probability, judge(&track(119, orbit)).probability, epsilon = 1e-4);
}

#[test]
fn a_track_needs_eight_seconds_and_at_most_a_week() {
    let model = AirframeModel::embedded();
    assert!(model.classify(&track(8, orbit)).is_ok());
    for seconds in [0, 7] {
        assert!(matches!(model.classify(&track(seconds, orbit)), Err(Error::TooShort { .. })));
    }
    let ends = Trajectory::new([0.0, 1e7].map(|time_s| Sample::new(time_s, orbit(time_s))).into());
    let endless = ends.unwrap().with_max_gap(1e8).unwrap();
    assert!(matches!(model.classify(&endless), Err(Error::TooLong { .. })));
}

#[test]
fn an_airframe_model_learns_from_missions_alone_and_survives_its_file() {
    let settings = AirframeSettings { draws: 200, ..AirframeSettings::default() };
    let model = AirframeModel::fit(&[], &settings, &mut quietly).unwrap();
    let flights = Vec::from_iter((0..120).map(|seed| Mission::KNOWN[seed % 4].fly(seed as u64)));
    let answer = |flight| model.classify(flight).unwrap();
    let pairs = flights.iter().map(|flight| (flight.airframe, answer(&flight.trajectory).airframe));
    assert!(macro_f1(pairs) > 0.85);

    let file = tempfile::NamedTempFile::new().unwrap();
    model.save(&file).unwrap();
    let track = &flights[0].trajectory;
    assert_eq!(AirframeModel::load(&file).unwrap().classify(track).unwrap(), answer(track));
    assert!(VehicleModel::load(&file).unwrap_err().to_string().contains("airframe"));
}

fn data(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("CPHY_DATA").expect("CPHY_DATA is set")).join(name)
}

fn declared(flight: &cphy_io::Flight) -> Option<Airframe> {
    let is_winged = matches!(flight.declared_vehicle?, Vehicle::FixedWing | Vehicle::Vtol);
    Some(if is_winged { Airframe::FixedWing } else { Airframe::Multirotor })
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_airframes_are_told_apart_across_the_folds() {
    let mut manifest = csv::Reader::from_path(data("flights/manifest.csv")).unwrap();
    let rows = manifest.deserialize::<(String, String, String, String, usize)>();
    let flights =
        Vec::from_iter(rows.map(Result::unwrap).filter_map(|(file, _, source, _, fold)| {
            let flight =
                cphy_io::read_flights(data("flights").join(file)).unwrap().flights.remove(0);
            let airframe = declared(&flight)?;
            Some((fold, AirframeFlight { trajectory: flight.trajectory, airframe, source }))
        }));
    // A fraction of the embedded model's draws keeps this quick.
    let settings = AirframeSettings { draws: 500, ..AirframeSettings::default() };
    let mut pairs = Vec::new();
    for fold in std::collections::BTreeSet::from_iter(flights.iter().map(|(fold, _)| *fold)) {
        let (test, training): (Vec<_>, Vec<_>) = flights.iter().partition(|(own, _)| *own == fold);
        let training = Vec::from_iter(training.iter().map(|(_, flight)| flight.clone()));
        let model = AirframeModel::fit(&training, &settings, &mut quietly).unwrap();
        for (_, flight) in test.iter().filter(|(_, flight)| flight.trajectory.duration_s() >= 8.0) {
            pairs.push((flight.airframe, model.classify(&flight.trajectory).unwrap().airframe));
        }
    }
    let f1 = macro_f1(pairs);
    assert!(f1 >= 0.95, "{f1}");
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_logs_that_flew_get_the_airframe_that_they_declare() {
    let mut verdicts = Vec::new();
    for folder in ["ulog", "dataflash", "tlog"].map(|format| data("logs").join(format)) {
        let expected = std::fs::read_to_string(folder.join("expected.json")).unwrap();
        let expected: serde_json::Map<_, _> = expected.parse().unwrap();
        for (name, _) in expected.iter().filter(|(_, facts)| facts["flew"] == "yes") {
            for flight in cphy_io::read_flights(folder.join(name)).unwrap().flights {
                if let (Ok(track), Some(airframe)) = (flight.flown_track(), declared(&flight)) {
                    let estimate = AirframeModel::embedded().classify(track);
                    verdicts.extend(estimate.ok().map(|found| found.airframe == airframe));
                }
            }
        }
    }
    let right = verdicts.iter().filter(|&&is_right| is_right).count();
    assert!(right > 0 && 10 * right >= 9 * verdicts.len(), "{verdicts:?}");
}

fn log_of<const N: usize>(series: [(&str, LogSeries); N]) -> VehicleLog {
    VehicleLog {
        series: series.map(|(name, series)| (name.into(), series)).into(),
        ..VehicleLog::default()
    }
}

fn names<const N: usize>(names: [&str; N]) -> Vec<String> {
    names.map(String::from).into()
}

#[test]
fn intervals_span_the_chosen_features_and_mask_what_is_missing() {
    let log = log_of([
        (
            "clock",
            LogSeries::new((0..=20).rev().map(|second| (100.0 + f64::from(second), second.into()))),
        ),
        ("late", LogSeries::new([(101.0, f64::NAN), (115.0, 0.0), (f64::INFINITY, 1.0)])),
        ("unused", LogSeries::new([(0.0, 1.0)])),
    ]);
    let sample =
        |sampling: Sampling| sampling.apply(&log, &names(["clock", "late", "absent"])).unwrap();
    // The means of 0 to 9 and of 10 to 20, then of 0 to 1 and of 10 to 11.
    assert_eq!(
        sample(Sampling::average(2)),
        [[Some(4.5), None, None], [Some(15.0), Some(0.0), None]]
    );
    assert_eq!(
        sample(Sampling::fixed_window(2, 2.0)),
        [[Some(0.5), None, None], [Some(10.5), None, None]]
    );
    assert_eq!(sample(Sampling::fixed_window(2, 60.0)), sample(Sampling::average(2)));
    assert_eq!(
        Sampling::average(2).apply(&log, &names(["unused"])).unwrap(),
        [[Some(1.0)], [None]]
    );
    assert!(Sampling::fixed_window(2, f64::NAN).apply(&log, &[]).is_err());
}

#[test]
fn headings_either_side_of_south_average_to_south() {
    let log = log_of([("yaw", LogSeries::of_angles([(0.0, 3.0), (1.0, -3.0)]))]);
    let mean = Sampling::average(1).apply(&log, &names(["yaw"])).unwrap()[0][0].unwrap();
    assert_abs_diff_eq!(mean.abs(), std::f64::consts::PI, epsilon = 1e-12);
}

#[test]
fn subsets_add_common_features_to_the_base() {
    let held_by = [
        ("gps.alt", 3),
        ("gps.speed", 2),
        ("gps.satellites_used", 5),
        ("a", 5),
        ("b", 4),
        ("c", 1),
    ];
    let fields = |log| held_by.iter().filter(move |(_, logs)| log < *logs).map(|(name, _)| *name);
    let coverage = Coverage::new((0..5).map(fields));
    assert_eq!((coverage.topics["gps"], coverage.features["gps.alt"]), (5, 3));
    assert_eq!(FeatureSettings::default().choices(&coverage, 0).unwrap(), [["a", "b", "gps.alt"]]);

    let search = |subsets, seed| {
        let settings =
            FeatureSettings { base: names(["c"]), subsets, added: 1, ..Default::default() };
        settings.choices(&coverage, seed).unwrap()
    };
    assert_eq!(search(100, 0), [["a", "c"], ["b", "c"], ["c", "gps.alt"]]);
    assert_eq!(search(1, 7), search(1, 7));
    assert!((0..20).any(|seed| search(1, seed) != search(1, 7)));
}

/// Logs in which `signal` rises for one type and falls for the other, beside two of noise.
fn fleet(rising: usize, falling: usize) -> Vec<VehicleLog> {
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(5);
    let log = |index| {
        let mut series = |slope: f64| {
            LogSeries::new(
                (-4..4).map(f64::from).map(|t| (t, slope * t + random.random_range(-1.0..1.0))),
            )
        };
        let (label, slope) = if index < rising { ("rising", 1.0) } else { ("falling", -1.0) };
        let log = log_of([("a", series(0.0)), ("b", series(0.0)), ("signal", series(slope))]);
        VehicleLog { name: format!("log {index}"), label: Some(label.into()), ..log }
    };
    (0..rising + falling).map(log).collect()
}

fn small() -> VehicleSettings {
    let mut settings = VehicleSettings {
        sampling: Sampling::average(8),
        units: 16,
        folds: 3,
        ..Default::default()
    };
    settings.training.learning_rate = 0.03;
    settings
}

#[test]
fn every_method_learns_and_is_scored_on_the_untouched_logs() {
    use Rebalancing::*;
    let logs = fleet(24, 6);
    let augment = Augment(2.0, Augmentation::ALL[..3].into());
    for rebalancing in
        [None, Oversample(2.0), Smote(2.5), Undersample(0.5), ClusterCentroids(0.5), augment]
    {
        let scores = cross_validate(&logs, &VehicleSettings { rebalancing, ..small() }).unwrap();
        assert_eq!(scores.confusion.rows(), [[6, 0], [0, 24]]);
        assert_eq!((scores.f1, scores.macro_f1), (vec![1.0; 2], 1.0));
    }
}

#[test]
fn noise_scores_as_noise_despite_copies_search_and_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let mut settings = VehicleSettings { rebalancing: Rebalancing::Oversample(3.0), ..small() };
    settings.features =
        FeatureSettings { excluded: names(["signal"]), subsets: 9, added: 1, ..Default::default() };
    settings.training.checkpoint = Some(folder.path().join("checkpoint"));
    let logs = [fleet(45, 15), fleet(45, 15)].concat();
    // A leak would let the network recall its training logs, and score near 1.
    assert!(cross_validate(&logs, &settings).unwrap().macro_f1 < 0.7);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_search_finds_the_feature_that_tells() {
    let features = FeatureSettings { subsets: 30, added: 1, ..FeatureSettings::default() };
    let model =
        VehicleModel::fit(&fleet(24, 24), &VehicleSettings { features, ..small() }, &mut quietly)
            .unwrap();
    assert_eq!((model.features(), model.search().len()), (&names(["signal"])[..], 3));
}

#[test]
fn a_missing_value_is_not_a_zero() {
    let mut logs = fleet(6, 6);
    for (index, log) in logs.iter_mut().enumerate() {
        let value = if index < 6 { 0.0 } else { f64::NAN };
        log.series.insert("signal".into(), LogSeries::new((-4..4).map(|t| (t.into(), value))));
    }
    let features = FeatureSettings { base: names(["signal"]), ..FeatureSettings::default() };
    assert_eq!(
        cross_validate(&logs, &VehicleSettings { features, ..small() }).unwrap().macro_f1,
        1.0
    );
}

#[test]
fn training_reports_what_it_left_out_and_repeats_itself() {
    let mut logs = fleet(9, 4);
    (logs[0].label, logs[1].label) = (None, Some("airship".into()));
    logs[2].series.clear();
    let (settings, heard) = (VehicleSettings { folds: 10, ..small() }, Mutex::new(Vec::new()));
    let (_, report) = VehicleModel::fit_and_score(&logs, &settings, &|_, total| {
        heard.lock().unwrap().push(total)
    })
    .unwrap();
    let reasons = Vec::from_iter(report.left_out.iter().map(|log| log.reason));
    assert_eq!(reasons, [Omission::NoLabel, Omission::RareType, Omission::NoValues]);
    assert_eq!(
        serde_json::to_value(&report).unwrap()["logs"],
        serde_json::json!({"falling": 4, "rising": 6})
    );
    assert_eq!(*heard.lock().unwrap(), [5; 5], "four folds and the final model");
    assert_eq!(VehicleModel::fit_and_score(&logs, &settings, &|_, _| {}).unwrap().1, report);
}

#[test]
fn what_cannot_be_trained_is_refused_by_name() {
    let refusal = |logs: &[VehicleLog], change: fn(&mut VehicleSettings)| {
        let mut settings = small();
        change(&mut settings);
        VehicleModel::fit_and_score(logs, &settings, &|_, _| {}).unwrap_err().to_string()
    };
    assert!(refusal(&[], |_| {}).contains("two classes"));
    assert!(refusal(&fleet(9, 2), |_| {}).contains("\"falling\" needs logs from 3"));
    let logs = fleet(3, 3);
    assert!(refusal(&logs, |bad| bad.features.base = names(["typo"])).contains("\"typo\""));
    assert!(refusal(&logs, |bad| bad.features.excluded = names([""])).contains("no features"));
    assert!(refusal(&logs, |bad| bad.folds = 0).contains("folds"));
    assert!(refusal(&logs, |bad| bad.units = usize::MAX).contains("units"));
    assert!(refusal(&logs, |bad| bad.sampling.intervals = 0).contains("intervals"));
    assert!(refusal(&logs, |bad| bad.rebalancing = Rebalancing::Smote(0.5)).contains("factor"));
}

#[test]
fn a_saved_model_answers_alike_and_an_edited_one_is_refused() {
    let (logs, file) = (fleet(4, 4), tempfile::NamedTempFile::new().unwrap());
    let model = VehicleModel::fit(&logs, &small(), &mut quietly).unwrap();
    model.save(&file).unwrap();
    let loaded = VehicleModel::load(&file).unwrap();
    assert_eq!(loaded.classify(&logs[5]).unwrap(), model.classify(&logs[5]).unwrap());
    assert!(loaded.classify(&VehicleLog::default()).is_err());

    let saved = ModelFile::<serde_json::Value>::load("vehicle", file.path()).unwrap();
    for (field, value) in
        [("units", "17"), ("units", "4000000000"), ("scaling", "[]"), ("classes", "[]")]
    {
        let mut edited = saved.clone();
        edited.description[field] = value.parse().unwrap();
        edited.save("vehicle", file.path()).unwrap();
        assert!(VehicleModel::load(&file).is_err(), "{field}");
    }
}
