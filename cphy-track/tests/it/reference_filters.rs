//! The filters against Stone Soup, FilterPy and 60-digit arithmetic.

use cphy_track::*;
use serde::Deserialize;

/// The file orders states `[x, vx, y, vy, z, vz]`; our state `i` is its state `THEIRS[i]`.
const THEIRS: [usize; 6] = [0, 2, 4, 1, 3, 5];

#[derive(Deserialize)]
struct File {
    cases: Vec<Case>,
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
    filter: String,
    tolerance: f64,
    filtered: States,
    nis: Option<Vec<Option<f64>>>,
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

fn check_kalman(case: &Case, run: &Run, sensor: &impl SensorModel<3, 3>) {
    let motion = ConstantVelocity::new(case.q).unwrap();
    let mut state = reordered(&case.input.x0, &case.input.p0);
    let mut filtered = Vec::new();
    for (step, (step_s, measurement)) in case.input.steps().enumerate() {
        Kalman.predict(&mut state, &motion, step_s).unwrap();
        let nis = measurement.map(|z| Kalman.update(&mut state, sensor, &z).unwrap().nis());
        if let Some(expected) = run.nis.as_ref().and_then(|all| all[step]) {
            approx::assert_relative_eq!(nis.unwrap(), expected, max_relative = 1e-6);
        }
        filtered.push(state);
    }
    run.filtered.assert_near(&filtered, run.tolerance, &case.input.id);
}

#[test]
#[ignore = "reads CPHY_DATA"]
fn reference_filters() {
    let file: File = crate::read_reference("filters.json");
    assert!(!file.cases.is_empty());
    for case in &file.cases {
        let noise = Matrix::from(case.input.noise);
        for run in case.runs.iter().filter(|run| run.filter != "ukf") {
            if let Some(position) = case.sensor {
                let [[elevation_rad, bearing_rad, range_m]] =
                    noise.diagonal().map(f64::sqrt).data.0;
                let noise = RadarNoise { elevation_rad, bearing_rad, range_m };
                check_kalman(case, run, &Radar::new(Pose::at(position), noise).unwrap());
            } else {
                check_kalman(case, run, &PositionSensor::with_covariance(noise).unwrap());
            }
        }
    }
}
