use nalgebra::{DMatrix, Matrix3x6, Matrix6, Matrix6x3, Vector6};
use serde::{Deserialize, Serialize};

use crate::{Error, Quadrotor, check};

/// The paper's reference trajectories: those of Table 8, and the one of its reward inference.
///
/// Below, h = min(t/6, 5) is a climb, and d = mg·e^(−5t) a drop from the starting height.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Manoeuvre {
    /// (2, −2, 5).
    FixedPoint,
    /// (2 cos ½t, 2 sin ½t, h).
    Helix,
    /// (sin ½t, cos ½t, d + sin ½t).
    Circle,
    /// (2 sin ⅛t, 2 sin ¼t, 5 − cos ½t).
    Infinity,
    /// (2 cos 5t, 2 sin 5t, h).
    FastHelix,
    /// (sin 5t, cos 5t, d + 0.2 sin 5t).
    FastCircle,
    /// (2 sin ½t, 2 sin t, 5 − cos 5t).
    FastInfinity,
    /// (sin ½t, cos ½t, d + 0.2 sin ½t), flown from (0.5, 0.3, mg) for reward inference.
    Demonstration,
}

/// A simulated flight of the hover model, with a column for each sample.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SimulatedFlight {
    /// The reference states.
    pub references: DMatrix<f64>,
    /// The states flown.
    pub states: DMatrix<f64>,
    /// Roll, pitch, and thrust above hover.
    pub inputs: DMatrix<f64>,
}

/// The paper uses the number mg, 0.467 × 9.81, as a height in metres.
const START_HEIGHT_M: f64 = 4.58127;

impl Manoeuvre {
    /// The four that the paper calls normal.
    pub const NORMAL: [Self; 4] = [Self::FixedPoint, Self::Helix, Self::Circle, Self::Infinity];
    /// The three that the paper calls anomalous.
    pub const FAST: [Self; 3] = [Self::FastHelix, Self::FastCircle, Self::FastInfinity];
    /// The time between the samples of a flight.
    pub const STEP_S: f64 = 0.02;
    /// The length of a flight.
    pub const DURATION_S: f64 = 180.0;

    /// The reference position and velocity at `time_s`.
    pub fn reference(self, time_s: f64) -> Vector6<f64> {
        // Each term is a coordinate and its rate.
        let sine = |size: f64, rate: f64| {
            let (sin, cos) = (rate * time_s).sin_cos();
            [size * sin, size * rate * cos]
        };
        let cosine = |size: f64, rate: f64| {
            let (sin, cos) = (rate * time_s).sin_cos();
            [size * cos, -size * rate * sin]
        };
        let sum = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
        let climb = if time_s < 30.0 { [time_s / 6.0, 1.0 / 6.0] } else { [5.0, 0.0] };
        let drop = [1.0, -5.0].map(|factor| factor * START_HEIGHT_M * (-5.0 * time_s).exp());
        let helix = |rate| [cosine(2.0, rate), sine(2.0, rate), climb];
        let circle = |rate, rise| [sine(1.0, rate), cosine(1.0, rate), sum(drop, sine(rise, rate))];
        let eight = |rate: f64, bob| {
            [sine(2.0, rate), sine(2.0, 2.0 * rate), sum([5.0, 0.0], cosine(-1.0, bob))]
        };
        let axes = match self {
            Self::FixedPoint => [[2.0, 0.0], [-2.0, 0.0], [5.0, 0.0]],
            Self::Helix => helix(0.5),
            Self::Circle => circle(0.5, 1.0),
            Self::Infinity => eight(0.125, 0.5),
            Self::FastHelix => helix(5.0),
            Self::FastCircle => circle(5.0, 0.2),
            Self::FastInfinity => eight(0.5, 5.0),
            Self::Demonstration => circle(0.5, 0.2),
        };
        Vector6::from_fn(|row, _| axes[row % 3][row / 3])
    }

    /// The state in which the flight starts: at rest, at a height of mg.
    pub fn start(self) -> Vector6<f64> {
        let (x, y) = if self == Self::Demonstration { (0.5, 0.3) } else { (0.0, 0.0) };
        Vector6::new(x, y, START_HEIGHT_M, 0.0, 0.0, 0.0)
    }

    /// Simulates the hover model of `drone` under the continuous law u = K (reference − x), by
    /// Runge–Kutta steps short enough for the closed loop's fastest pole.
    ///
    /// # Errors
    /// Those of [`Quadrotor::hover_model`]; [`Error::Shape`] or [`Error::NonFinite`] unless `gain`
    /// is a finite 3 × 6 matrix; [`Error::Invalid`] for a pole beyond 10,000 a second; and
    /// [`Error::Overflow`] if the loop diverges.
    pub fn fly(self, drone: &Quadrotor, gain: &DMatrix<f64>) -> Result<SimulatedFlight, Error> {
        let closed = drone.hover_model()?.with_feedback(gain)?;
        let fastest = closed.poles()?.iter().map(|pole| pole.norm()).fold(0.0, f64::max);
        cphy_core::Error::check(
            "the fastest pole",
            fastest,
            fastest <= 1e4,
            "at most 10,000 a second",
        )?;
        let substeps = (4.0 * fastest * Self::STEP_S).ceil().max(1.0) as usize;
        let step_s = Self::STEP_S / substeps as f64;

        let closed_loop = Matrix6::from_column_slice(closed.a().as_slice());
        let steering = Matrix6x3::from_column_slice(closed.b().as_slice())
            * Matrix3x6::from_column_slice(gain.as_slice());
        let samples = (Self::DURATION_S / Self::STEP_S).round() as usize + 1;
        let (mut references, mut states) = (DMatrix::zeros(6, samples), DMatrix::zeros(6, samples));
        let mut state = self.start();
        for sample in 0..samples {
            let time_s = sample as f64 * Self::STEP_S;
            references.set_column(sample, &self.reference(time_s));
            states.set_column(sample, &state);
            for substep in 0..substeps {
                let pull = |part: f64| {
                    steering * self.reference(time_s + (substep as f64 + part) * step_s)
                };
                let midway = pull(0.5);
                let first = closed_loop * state + pull(0.0);
                let second = closed_loop * (state + first * (step_s / 2.0)) + midway;
                let third = closed_loop * (state + second * (step_s / 2.0)) + midway;
                let fourth = closed_loop * (state + third * step_s) + pull(1.0);
                state += (first + (second + third) * 2.0 + fourth) * (step_s / 6.0);
            }
        }
        check::finite("the states", &states, (6, samples))
            .map_err(|_| Error::Overflow { what: "the closed loop" })?;
        let inputs = gain * (&references - &states);
        Ok(SimulatedFlight { references, states, inputs })
    }
}
