//! The filters against Stone Soup, FilterPy and 60-digit arithmetic.

use cphy_track::*;
use serde::Deserialize;

/// The file orders states `[x, vx, y, vy, z, vz]`; our state `i` is its state `THEIRS[i]`.
const THEIRS: [usize; 6] = [0, 2, 4, 1, 3, 5];

#[derive(Deserialize)]
struct File {
    cases: Vec<Case>,
    imm: Vec<ImmCase>,
}

#[derive(Deserialize)]
struct Input {
    id: String,
    #[serde(rename = "R")]
    noise: [[f64; 3]; 3],
    x0: [f64; 6],
    #[serde(rename = "P0")]
    p0: [[f64; 6]; 6],
    times: Vec<f64>,
    measurements: Vec<Option<Vector<3>>>,
}

#[derive(Deserialize)]
struct Case {
    #[serde(flatten)]
    input: Input,
    q: [f64; 3],
    sensor: Option<[f64; 3]>,
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    ukf: Option<Scaling>,
    tolerance: f64,
    filtered: States,
    smoothed: Option<States>,
    nis: Option<Vec<Option<f64>>>,
}

#[derive(Clone, Copy, Deserialize)]
struct Scaling {
    alpha: f64,
    beta: f64,
    kappa: f64,
}

#[derive(Deserialize)]
struct ImmCase {
    #[serde(flatten)]
    input: Input,
    models: Vec<KnownTurn>,
    transition: Vec<Vec<f64>>,
    mu0: Vec<f64>,
    tolerance: f64,
    filtered: States,
    mode_probabilities: Vec<Vec<f64>>,
}

/// The coordinated turn at a fixed rate.
#[derive(Clone, Copy, Deserialize)]
struct KnownTurn {
    turn_rate: f64,
    q: [f64; 3],
}

impl MotionModel<6> for KnownTurn {
    fn advance(&self, state: &Vector<6>, step_s: f64) -> Vector<6> {
        self.jacobian(state, step_s) * state
    }

    fn noise(&self, step_s: f64) -> Matrix<6> {
        ConstantVelocity::new(self.q).unwrap().noise(step_s)
    }

    fn jacobian(&self, state: &Vector<6>, step_s: f64) -> Matrix<6> {
        let turn = CoordinatedTurn::new(self.q, 0.0).unwrap();
        turn.jacobian(&state.push(self.turn_rate), step_s).fixed_resize(0.0)
    }
}

/// One of our models with its states in the file's order, on which sigma points depend.
struct InTheirOrder<'a, Model>(&'a Model);

fn to_ours() -> Matrix<6> {
    Matrix::from_fn(|ours, theirs| f64::from(THEIRS[ours] == theirs))
}

impl<Model: MotionModel<6>> MotionModel<6> for InTheirOrder<'_, Model> {
    fn advance(&self, state: &Vector<6>, step_s: f64) -> Vector<6> {
        to_ours().transpose() * self.0.advance(&(to_ours() * state), step_s)
    }

    fn noise(&self, step_s: f64) -> Matrix<6> {
        to_ours().transpose() * self.0.noise(step_s) * to_ours()
    }
}

impl<Model: SensorModel<3, 3>> SensorModel<6, 3> for InTheirOrder<'_, Model> {
    const ANGLES: [bool; 3] = Model::ANGLES;

    fn measure(&self, state: &Vector<6>) -> Vector<3> {
        self.0.measure(&(to_ours() * state).xyz())
    }

    fn noise(&self) -> Matrix<3> {
        self.0.noise()
    }
}

#[derive(Deserialize)]
struct States {
    means: Vec<[f64; 6]>,
    covariances: Vec<[[f64; 6]; 6]>,
}

fn reordered(mean: &[f64; 6], covariance: &[[f64; 6]; 6]) -> Gaussian<6> {
    Gaussian {
        mean: THEIRS.map(|i| mean[i]).into(),
        covariance: Matrix::from_fn(|i, j| covariance[THEIRS[i]][THEIRS[j]]),
    }
}

impl States {
    fn assert_near(&self, ours: &[Gaussian<6>], tolerance: f64, id: &str) {
        assert_eq!(ours.len(), self.means.len());
        for (step, ours) in ours.iter().enumerate() {
            let expected = reordered(&self.means[step], &self.covariances[step]);
            let scale = expected.covariance.diagonal().map(f64::sqrt);
            let mean = (ours.mean - expected.mean).component_div(&scale);
            let covariance =
                (ours.covariance - expected.covariance).component_div(&(scale * scale.transpose()));
            for error in mean.iter().chain(&covariance) {
                assert!(error.abs() <= tolerance, "{id}, step {step}: off by {error:e}");
            }
        }
    }
}

impl Input {
    fn steps(&self) -> impl Iterator<Item = (f64, Option<Vector<3>>)> {
        let starts = [0.0].iter().chain(&self.times);
        starts.zip(&self.times).map(|(from, to)| to - from).zip(self.measurements.clone())
    }
}

fn filter_all<const K: usize>(
    (input, run): (&Input, &Run),
    mut state: Gaussian<6>,
    filter: impl Filter,
    motion: &impl MotionModel<6>,
    sensor: &impl SensorModel<K, 3>,
) -> Vec<Gaussian<6>> {
    let steps = input.steps().enumerate().map(|(step, (step_s, measurement))| {
        filter.predict(&mut state, motion, step_s).unwrap();
        let nis = measurement.map(|z| filter.update(&mut state, sensor, &z).unwrap().nis());
        if let Some(expected) = run.nis.as_ref().and_then(|all| all[step]) {
            approx::assert_relative_eq!(nis.unwrap(), expected, max_relative = 1e-6);
        }
        state
    });
    steps.collect()
}

fn check_run(Case { input, q, .. }: &Case, run: &Run, sensor: &impl SensorModel<3, 3>) {
    let motion = ConstantVelocity::new(*q).unwrap();
    let filtered = if let Some(Scaling { alpha, beta, kappa }) = run.ukf {
        let start = Gaussian::new(input.x0, input.p0.into()).unwrap();
        let filter = Unscented { alpha, beta, kappa };
        let theirs =
            filter_all((input, run), start, filter, &InTheirOrder(&motion), &InTheirOrder(sensor));
        theirs.iter().map(|state| reordered(&state.mean.into(), &state.covariance.into())).collect()
    } else {
        filter_all((input, run), reordered(&input.x0, &input.p0), Kalman, &motion, sensor)
    };
    run.filtered.assert_near(&filtered, run.tolerance, &input.id);
    if let Some(expected) = &run.smoothed {
        let smoothed = smooth(&motion, &input.times, &filtered).unwrap();
        expected.assert_near(&smoothed, run.tolerance, &input.id);
    }
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_filters() {
    let file: File = crate::read_reference("filters.json");
    assert!(!file.cases.is_empty());
    for case in &file.cases {
        let noise = Matrix::from(case.input.noise);
        for run in &case.runs {
            if let Some(position) = case.sensor {
                let [[elevation_rad, bearing_rad, range_m]] =
                    noise.diagonal().map(f64::sqrt).data.0;
                let noise = RadarNoise { elevation_rad, bearing_rad, range_m };
                check_run(case, run, &Radar::new(Pose::at(position), noise).unwrap());
            } else {
                check_run(case, run, &PositionSensor::with_covariance(noise).unwrap());
            }
        }
    }
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_imm() {
    let file: File = crate::read_reference("filters.json");
    assert!(!file.imm.is_empty());
    for case in file.imm {
        let settings = ImmSettings {
            modes: case.models.into_iter().map(Mode::custom).collect(),
            start_probabilities: case.mu0,
            switching: Switching::PerStep(case.transition),
        };
        let imm = Imm::new(&settings).unwrap();
        let sensor = PositionSensor::with_covariance(case.input.noise.into()).unwrap();
        let mut state = imm.start(&reordered(&case.input.x0, &case.input.p0));
        let mut filtered = Vec::new();
        for ((step_s, measurement), expected) in case.input.steps().zip(&case.mode_probabilities) {
            imm.predict(&mut state, step_s).unwrap();
            measurement.map(|z| state.update(&sensor, &z)).transpose().unwrap();
            let found: Vec<f64> = state.probabilities().collect();
            approx::assert_abs_diff_eq!(found[..], expected[..], epsilon = case.tolerance);
            filtered.push(state.estimate());
        }
        case.filtered.assert_near(&filtered, case.tolerance, &case.input.id);
    }
}
