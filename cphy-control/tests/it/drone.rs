//! The quadrotor, its telemetry and the predictor.

use std::collections::BTreeMap;

use cphy_control::nalgebra::{DVector, Vector6};
use cphy_control::*;
use cphy_core::{Enu, Sample, Trajectory};

use crate::support::{Draw, Matrix, data_path, error, simulate};

type Columns = BTreeMap<String, Vec<f64>>;

fn telemetry(columns: &Columns) -> Result<Telemetry, Error> {
    Telemetry::from_columns(|name| columns.get(name).map(Vec::as_slice))
}

/// A simulated log of the hover model under random inputs, with total thrust and a yaw of zero.
fn logged(drone: &Quadrotor) -> (DiscreteSystem, Columns) {
    let truth = drone.hover_model().unwrap().discretise(0.02).unwrap();
    let inputs = Draw::new(1).normal(3, 1000) * 0.1;
    let states = simulate(&truth, &inputs).remove_column(1000);
    let mut inputs = inputs.insert_row(2, 0.0);
    inputs.row_mut(3).add_scalar_mut(drone.hover_thrust_n());
    let names = Telemetry::STATE_NAMES.into_iter().chain(["roll", "pitch", "yaw", "thrust"]);
    let values =
        states.row_iter().chain(inputs.row_iter()).map(|row| row.iter().copied().collect());
    let mut columns: Columns = names.map(String::from).zip(values).collect();
    columns.insert("time".into(), (0..1000).map(|step| f64::from(step) * 0.02).collect());
    (truth, columns)
}

#[test]
fn the_hover_model_is_the_derivative_of_the_quadrotor() {
    for convention in [TiltConvention::PitchForward, TiltConvention::PitchBackward] {
        let drone = Quadrotor { convention, drag_per_s: 0.5, ..Quadrotor::default() };
        let model = drone.hover_model().unwrap();
        let (state, input) =
            (Vector6::new(1.0, 2.0, 3.0, 4.0, 5.0, 6.0) * 1e-7, [3e-7, -2e-7, 5e-7]);
        let full = QuadrotorInput {
            roll: input[0],
            pitch: input[1],
            yaw: 0.0,
            thrust_n: drone.hover_thrust_n() + input[2],
        };
        let linear = model.a() * state + model.b() * DVector::from_column_slice(&input);
        assert!((drone.derivative(&state, &full).unwrap() - &linear).norm() < 1e-5 * linear.norm());
    }
}

#[test]
fn yaw_turns_the_push_and_a_step_is_exact() {
    let drone = Quadrotor { convention: TiltConvention::PitchForward, ..Quadrotor::default() };
    let pitch = 0.5_f64;
    let north = QuadrotorInput {
        roll: 0.0,
        pitch,
        yaw: 90f64.to_radians(),
        thrust_n: drone.hover_thrust_n() / pitch.cos(),
    };
    let push = 9.81 * pitch.tan();
    let after = drone.step(&Vector6::zeros(), &north, 2.0).unwrap();
    assert!((after - Vector6::new(0.0, 2.0 * push, 0.0, 0.0, 2.0 * push, 0.0)).norm() < 1e-13);

    let falling = Quadrotor { drag_per_s: 0.5, ..drone }
        .step(&Vector6::zeros(), &QuadrotorInput::default(), 3.0)
        .unwrap();
    let speed = 19.62 * (1.0 - (-1.5f64).exp());
    assert!(
        (falling[5] + speed).abs() < 1e-13
            && (falling[2] + 19.62 * 3.0 - 2.0 * speed).abs() < 1e-13
    );
    assert!(Quadrotor { mass_kg: 0.0, ..drone }.hover_model().is_err());
}

#[test]
fn a_manoeuvres_velocity_is_the_derivative_of_its_position() {
    for manoeuvre in Manoeuvre::NORMAL.into_iter().chain(Manoeuvre::FAST) {
        for time_s in [0.1, 7.0, 100.0] {
            let slope =
                (manoeuvre.reference(time_s + 1e-6) - manoeuvre.reference(time_s - 1e-6)) / 2e-6;
            assert!((slope.rows(0, 3) - manoeuvre.reference(time_s).rows(3, 3)).norm() < 1e-6);
        }
    }
}

#[test]
fn a_log_with_a_gap_gives_the_model_its_signs_and_its_unused_yaw() {
    for convention in [TiltConvention::PitchForward, TiltConvention::PitchBackward] {
        let (truth, mut columns) = logged(&Quadrotor { convention, ..Quadrotor::default() });
        columns.values_mut().for_each(|values| drop(values.drain(400..420)));
        let found = identify(&telemetry(&columns).unwrap(), &IdentifySettings::default()).unwrap();
        assert!(error(found.system.a(), truth.a()) < 1e-9);
        assert!(error(found.system.b(), &truth.b().clone().insert_column(2, 0.0)) < 1e-9);
        assert!((found.offset[5] + 9.81 * 0.02).abs() < 1e-9);
        assert_eq!((found.convention, found.undetermined), (Some(convention), vec!["yaw"]));
    }
}

#[test]
fn bad_telemetry_is_refused_by_cause() {
    let refusal = |name: &str, change: fn(&mut Vec<f64>)| {
        let (_, mut columns) = logged(&Quadrotor::default());
        change(columns.entry(name.into()).or_insert(vec![0.0; 1000]));
        telemetry(&columns).unwrap_err()
    };
    assert_eq!(refusal("ref_x", |_| ()), Error::MissingColumn { name: "ref_y" });
    assert!(matches!(
        refusal("vz", |v| v[7] = f64::NAN),
        Error::NonFinite { matrix: "vz", row: 7, .. }
    ));
    assert!(matches!(refusal("time", |v| v[7] = 0.0), Error::Invalid(_)));
    assert!(matches!(refusal("roll", |v| v.truncate(5)), Error::Invalid(_)));
}

#[test]
fn the_predictor_flies_a_forecast_wherever_its_origin_is() {
    let truth = Quadrotor::default().hover_model().unwrap().discretise(0.02).unwrap();
    let inputs = Draw::new(1).normal(3, 500);
    let run = Run::new(simulate(&truth, &inputs), inputs).unwrap();
    let predictor = DmdLqr::fit(&[run], 0.02, &DmdLqrSettings::paper()).unwrap();
    let (origin, velocity) = (Enu::new(5e5, -2e3, 80.0), Enu::new(2.0, -1.0, 0.5));
    let straight = |times_s: &[f64]| {
        Trajectory::new(times_s.iter().map(|&t| Sample::new(t, origin + velocity * t)).collect())
            .unwrap()
    };
    let forecast = straight(&[10.0, 11.0, 12.0, 15.0]);
    let flown = predictor.follow_trajectory(&forecast, Enu::zeros()).unwrap();
    let lag = |time_s| {
        (flown.position_at(time_s).unwrap() - forecast.position_at(time_s).unwrap()).norm()
    };
    assert!(lag(10.1) > 0.05 && lag(14.9) < 1e-6);
    let broken = predictor.follow_trajectory(&straight(&[0.0, 1.0, 2.0, 90.0]), velocity);
    assert_eq!(broken, Err(Error::ReferenceGap { time_s: 2.0 }));
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_telemetry_is_identified() {
    let files =
        std::fs::read_dir(data_path("telemetry")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|end| end == "csv")).collect();
    assert!(!files.is_empty());
    for path in files {
        let table = cphy_io::Table::read(&path).unwrap();
        let flight = Telemetry::from_columns(|name| table.column(name)).unwrap();
        let found = identify(&flight, &IdentifySettings::default()).unwrap();
        println!("{path:?}: {:?}, undetermined {:?}", found.convention, found.undetermined);
        // The runs with a yaw follow Eq. 2, and the others Eq. 16.
        let has_yaw = table.column("yaw").is_some();
        let convention =
            if has_yaw { TiltConvention::PitchForward } else { TiltConvention::PitchBackward };
        assert_eq!(found.convention, Some(convention));
        assert_eq!(found.undetermined.contains(&"yaw"), has_yaw);
        assert!(found.residual_rms.iter().all(|&rms| rms < 0.02), "{:?}", found.residual_rms);
        // The runs with a yaw are nonlinear, and the hover model does not describe steep ones.
        if has_yaw && flight.inputs().rows(0, 2).amax() > 0.5 {
            continue;
        }
        // Whatever is called determined must be near the physics.
        let physics = Quadrotor { convention, ..Quadrotor::default() }
            .hover_model()
            .unwrap()
            .discretise(found.step_s)
            .unwrap();
        let offsets: Matrix = found.system.a() - physics.a();
        for (name, column) in found.states.iter().zip(offsets.column_iter()) {
            assert!(found.undetermined.contains(name) || column.norm() < 0.03, "{name}: {column}");
        }
    }
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_the_default_predictor_tracks_whatever_the_noise_draw() {
    let table = cphy_io::Table::read(data_path("telemetry/periodic_04.csv")).unwrap();
    let flight = Telemetry::from_columns(|name| table.column(name)).unwrap();
    let clean = flight.states();
    for seed in 0..20 {
        let run = Draw::new(seed).noisy_run(clean, flight.inputs());
        let predictor = DmdLqr::fit(&[run], flight.step_s(), &DmdLqrSettings::default()).unwrap();
        let flown = predictor.follow(&clean.fixed_view::<6, 1>(0, 0).into(), clean).unwrap();
        // The noise's variance is a hundredth of the states'.
        let squared_error = (flown.states - clean).rows(0, 3).map(|error| error * error).mean();
        assert!(squared_error < 0.01 * clean.variance(), "seed {seed}: {squared_error}");
    }
}
