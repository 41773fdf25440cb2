use nalgebra::{Complex, DMatrix, Matrix3x6, Matrix6, Matrix6x3, Vector6};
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
pub struct ManoeuvreFlight {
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
        let shape = self.shape();
        shape.state(time_s, &shape.phases(time_s))
    }

    fn shape(self) -> Shape {
        let sine =
            |size: f64, rate: f64| Wave { centre: 0.0, size: Complex::new(0.0, -size), rate };
        let cosine = |size: f64, rate: f64| Wave { centre: 0.0, size: size.into(), rate };
        let still = |centre| Wave { centre, ..cosine(0.0, 0.0) };
        let level = |waves| Shape { waves, climbs: false, drops: false };
        let helix = |rate| Shape {
            climbs: true,
            ..level([cosine(2.0, rate), sine(2.0, rate), still(0.0)])
        };
        let circle = |rate, rise| Shape {
            drops: true,
            ..level([sine(1.0, rate), cosine(1.0, rate), sine(rise, rate)])
        };
        let eight = |rate: f64, bob| {
            level([
                sine(2.0, rate),
                sine(2.0, 2.0 * rate),
                Wave { centre: 5.0, ..cosine(-1.0, bob) },
            ])
        };
        match self {
            Self::FixedPoint => level([2.0, -2.0, 5.0].map(still)),
            Self::Helix => helix(0.5),
            Self::Circle => circle(0.5, 1.0),
            Self::Infinity => eight(0.125, 0.5),
            Self::FastHelix => helix(5.0),
            Self::FastCircle => circle(5.0, 0.2),
            Self::FastInfinity => eight(0.5, 5.0),
            Self::Demonstration => circle(0.5, 0.2),
        }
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
    pub fn fly(self, drone: &Quadrotor, gain: &DMatrix<f64>) -> Result<ManoeuvreFlight, Error> {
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

        let gain = Matrix3x6::from_column_slice(gain.as_slice());
        let input = Matrix6x3::from_column_slice(closed.b().as_slice());
        let (transition, responses) =
            runge_kutta(Matrix6::from_column_slice(closed.a().as_slice()), input, step_s);

        let samples = (Self::DURATION_S / Self::STEP_S).round() as usize + 1;
        let [mut references, mut states] = [(); 2].map(|()| Vec::with_capacity(6 * samples));
        let mut inputs = Vec::with_capacity(3 * samples);
        let (shape, mut state) = (self.shape(), self.start());
        let (mut phases, half_turns) = (shape.phases(0.0), shape.phases(step_s / 2.0));
        let mut reference = shape.state(0.0, &phases);
        for sample in 0..samples {
            let time_s = sample as f64 * Self::STEP_S;
            references.extend_from_slice(reference.as_slice());
            states.extend_from_slice(state.as_slice());
            inputs.extend_from_slice((gain * (reference - state)).as_slice());
            // Turning the phases costs less than their sines, but rounding adds up.
            if sample % 16 == 0 {
                phases = shape.phases(time_s);
            }
            for substep in 0..substeps {
                let mut pull = responses[0] * (gain * reference);
                for (part, response) in [(0.5, &responses[1]), (1.0, &responses[2])] {
                    phases = std::array::from_fn(|axis| phases[axis] * half_turns[axis]);
                    reference = shape.state(time_s + (substep as f64 + part) * step_s, &phases);
                    pull += response * (gain * reference);
                }
                state = transition * state + pull;
            }
        }
        check::finite_entries("the states", &states, 6)
            .map_err(|_| Error::Overflow { what: "the closed loop" })?;
        let matrix = |rows, values| DMatrix::from_vec(rows, samples, values);
        Ok(ManoeuvreFlight {
            references: matrix(6, references),
            states: matrix(6, states),
            inputs: matrix(3, inputs),
        })
    }
}

/// A reference: a wave on each axis, and perhaps the climb h or the drop d.
struct Shape {
    waves: [Wave; 3],
    climbs: bool,
    drops: bool,
}

/// `centre` plus the real part of `size` e^(i `rate` t).
struct Wave {
    centre: f64,
    size: Complex<f64>,
    rate: f64,
}

impl Shape {
    /// Each wave's e^(i `rate` t).
    fn phases(&self, time_s: f64) -> [Complex<f64>; 3] {
        self.waves.each_ref().map(|wave| Complex::cis(wave.rate * time_s))
    }

    #[inline]
    fn state(&self, time_s: f64, phases: &[Complex<f64>; 3]) -> Vector6<f64> {
        /// By then the drop is under 1e-20 m.
        const DROPPED_S: f64 = 10.0;
        let mut state = Vector6::zeros();
        for (axis, (wave, phase)) in self.waves.iter().zip(phases).enumerate() {
            let turned = wave.size * phase;
            (state[axis], state[axis + 3]) = (wave.centre + turned.re, -wave.rate * turned.im);
        }
        if self.climbs {
            let [height, rate] = if time_s < 30.0 { [time_s / 6.0, 1.0 / 6.0] } else { [5.0, 0.0] };
            (state[2], state[5]) = (state[2] + height, state[5] + rate);
        }
        if self.drops && time_s < DROPPED_S {
            let drop = START_HEIGHT_M * (-5.0 * time_s).exp();
            (state[2], state[5]) = (state[2] + drop, state[5] - 5.0 * drop);
        }
        state
    }
}

/// The classic Runge–Kutta step of ẋ = A x + B v, as the matrices that multiply x, and v at the
/// step's start, middle and end.
fn runge_kutta(
    a: Matrix6<f64>,
    b: Matrix6x3<f64>,
    step_s: f64,
) -> (Matrix6<f64>, [Matrix6x3<f64>; 3]) {
    let series = |terms: &[f64]| {
        let next =
            |sum: Matrix6<f64>, &term| a * step_s * sum + Matrix6::from_diagonal_element(term);
        terms.iter().rev().fold(Matrix6::zeros(), next)
    };
    let responses = [&[1.0, 1.0, 0.5, 0.25][..], &[4.0, 2.0, 0.5], &[1.0]];
    (
        series(&[1.0, 1.0, 0.5, 1.0 / 6.0, 1.0 / 24.0]),
        responses.map(|terms| series(terms) * b * (step_s / 6.0)),
    )
}
