//! Saved models: round trips, the first format's files, and damage.

use cphy_reservoir::{
    ContinuousReservoir, ContinuousReservoirSettings, EchoState, EchoStateSettings, Error,
    Forecaster, Readout, TimeSeries,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// Each was fitted on the first 100 rows of [`wave`], to look three rows ahead.
const FORECASTER: &[u8] = include_bytes!("../fixtures/forecaster.v1");
const ECHO_STATE: &[u8] = include_bytes!("../fixtures/echo-state.v1");
const CONTINUOUS: [&[u8]; 3] = [
    include_bytes!("../fixtures/continuous-linear.v1"),
    include_bytes!("../fixtures/continuous-svr.v1"),
    include_bytes!("../fixtures/continuous-mlp.v1"),
];

fn height(time_s: f64) -> f64 {
    (0.3 * time_s).sin()
}

fn wave(rows: u32) -> TimeSeries {
    TimeSeries::even(1.0, &Vec::from_iter((0..rows).map(|row| [height(row.into())]))).unwrap()
}

/// Loads a model of any kind, and gives its predictions from rows 100 to 119 of the wave.
fn predict(kind: &Value, bytes: &[u8]) -> Result<Vec<f64>, Error> {
    match kind.as_str().unwrap() {
        "echo state" => Ok(EchoState::from_bytes(bytes)?.predict(&wave(120))?.split_off(100)),
        "continuous reservoir" => {
            Ok(ContinuousReservoir::from_bytes(bytes)?.predict(&wave(120))?.split_off(100))
        }
        _ => {
            let mut forecaster = Forecaster::from_bytes(bytes)?;
            let next = |time_s| {
                forecaster.observe(time_s, &[height(time_s)])?;
                Ok(forecaster.predictions().next().unwrap().values[0])
            };
            (100..120).map(f64::from).map(next).collect()
        }
    }
}

/// A file's header and numbers.
fn open(bytes: &[u8]) -> (Value, Vec<u8>) {
    let line = bytes.iter().position(|&byte| byte == b'\n').unwrap();
    (serde_json::from_slice(&bytes[..line]).unwrap(), bytes[line + 1..bytes.len() - 4].to_vec())
}

/// A file with a true checksum.
fn seal(header: &Value, numbers: &[u8]) -> Vec<u8> {
    let mut bytes = [format!("{header}\n").as_bytes(), numbers].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn fixtures() -> impl Iterator<Item = &'static [u8]> {
    [FORECASTER, ECHO_STATE].into_iter().chain(CONTINUOUS)
}

#[test]
fn files_of_the_first_format_load_and_predict_their_wave() {
    for (index, bytes) in fixtures().enumerate() {
        let predicted = predict(&open(bytes).0["kind"], bytes).unwrap();
        let errors = predicted.iter().zip(103..).map(|(found, row)| found - height(row.into()));
        let mean_square = errors.map(|error| error * error).sum::<f64>() / 20.0;
        // The last value would score 0.38.
        assert!(mean_square < [1e-4, 1e-2, 0.1][index.min(2)], "{index}: {mean_square}");
    }
}

#[test]
fn a_loaded_network_predicts_bit_for_bit() {
    let folder = tempfile::tempdir().unwrap();
    let (path, series) = (folder.path().join("model"), wave(150));
    let echo =
        EchoState::fit(&series, &EchoStateSettings { units: 45, ..Default::default() }).unwrap();
    echo.save(&path).unwrap();
    assert_eq!(
        EchoState::load(&path).unwrap().predict(&series).unwrap(),
        echo.predict(&series).unwrap()
    );
    for &readout in Readout::ALL {
        let settings = ContinuousReservoirSettings { readout, units: 7, ..Default::default() };
        let model = ContinuousReservoir::fit(&series, &settings).unwrap();
        model.save(&path).unwrap();
        let loaded = ContinuousReservoir::load(&path).unwrap();
        assert_eq!(loaded.predict(&series).unwrap(), model.predict(&series).unwrap());
    }
}

#[test]
fn damaged_newer_and_oversized_files_are_refused_by_cause() {
    let changed = |pointer: &str, value: Value| {
        let (mut header, numbers) = open(FORECASTER);
        *header.pointer_mut(pointer).unwrap() = value;
        let (bytes, mut refusal) = (seal(&header, &numbers), None);
        let used = allocation_counter::measure(|| refusal = Forecaster::from_bytes(&bytes).err());
        assert!(used.bytes_max < 10_000, "{pointer}: a refusal took {} bytes", used.bytes_max);
        refusal.unwrap()
    };
    assert!(matches!(changed("/format_version", json!(2)), Error::NewerFormat { found: 2, .. }));
    assert!(matches!(changed("/setup/channels", json!(4096)), Error::InvalidState { .. }));
    assert!(matches!(changed("/setup/settings/coverage", json!(9)), Error::Invalid(_)));

    let mut flipped = FORECASTER.to_vec();
    flipped[5000] ^= 1;
    for bytes in [&flipped, &FORECASTER[..9000], ECHO_STATE, b"[]\n", b""] {
        assert!(matches!(Forecaster::from_bytes(bytes), Err(Error::InvalidState { .. })));
    }
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(3 << 30).unwrap();
    assert!(Forecaster::load(huge.path()).unwrap_err().to_string().contains("2048 MiB"));
}

/// Changes one leaf of `value`.
fn mutate_header(value: &mut Value, random: &mut Xoshiro256PlusPlus) {
    let mut children: Vec<&mut Value> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => {
            let choices =
                json!([0, 1, 2, 3, 1000, u64::MAX, -1, 1e-300, 0.7, 1e300, null, [], "units"]);
            return *value = choices.as_array().unwrap().choose(random).unwrap().clone();
        }
    };
    if !children.is_empty() {
        let chosen = random.random_range(0..children.len());
        mutate_header(children[chosen], random);
    }
}

/// `CPHY_FUZZ_ROUNDS` lengthens it.
#[test]
fn a_mutated_file_is_refused_or_gives_finite_predictions() {
    const NUMBERS: [f64; 12] =
        [0.0, -1.0, 1.0, 5.0, 26.0, 64.0, 0.5, 5e-324, 1e18, 1e300, -1e300, f64::NAN];
    let rounds = std::env::var("CPHY_FUZZ_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    for fixture in fixtures() {
        let mut used = 0;
        for seed in 0..rounds {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
            let (mut header, mut numbers) = open(fixture);
            let slots = numbers.as_chunks_mut().0;
            match seed % 8 {
                0 | 1 => mutate_header(&mut header["setup"], &mut random),
                2 => numbers.resize(random.random_range(0..2 * numbers.len()), 0),
                // Most of a forecaster is long lists, so its counts need many tries.
                _ => (0..1 + slots.len() / 100).for_each(|_| {
                    let choices = &NUMBERS[..1 + seed as usize % NUMBERS.len()];
                    let at = random.random_range(0..slots.len());
                    slots[at] = choices.choose(&mut random).unwrap().to_le_bytes();
                }),
            }
            if let Ok(predicted) = predict(&header["kind"], &seal(&header, &numbers)) {
                assert!(predicted.iter().all(|value| value.is_finite()), "seed {seed}");
                used += 1;
            }
        }
        assert!(used > rounds / 20 && used < rounds, "{used} of {rounds} were used");
    }
}
