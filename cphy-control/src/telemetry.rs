use std::ops::Range;

use nalgebra::{DMatrix, Rotation2, Vector2};

use crate::{Error, Run, TiltConvention, check};

/// A step that differs from the usual one by more than this share is a gap.
const STEP_TOLERANCE: f64 = 0.25;

/// A flight with its states, its inputs and perhaps its reference, with a column for each sample.
///
/// | Columns | Meaning |
/// | --- | --- |
/// | `time` | seconds, increasing |
/// | `x y z vx vy vz` | position and velocity, in m and m/s |
/// | `roll pitch` | radians |
/// | `yaw` | radians; optional |
/// | `thrust` | newtons: the total with `yaw`, and the part above hover without |
/// | `ref_x` to `ref_vz` | the reference state; optional, but all six or none |
#[derive(Debug, Clone, PartialEq)]
pub struct Telemetry {
    step_s: f64,
    /// The stretches of evenly spaced samples.
    stretches: Vec<Range<usize>>,
    states: DMatrix<f64>,
    inputs: DMatrix<f64>,
    references: Option<DMatrix<f64>>,
}

impl Telemetry {
    /// The names of the state's columns, in the order of its rows.
    pub const STATE_NAMES: [&'static str; 6] = ["x", "y", "z", "vx", "vy", "vz"];
    const REFERENCE_NAMES: [&'static str; 6] =
        ["ref_x", "ref_y", "ref_z", "ref_vx", "ref_vy", "ref_vz"];

    /// Reads the flight from `column`, which gives the values of a named column if there is one.
    ///
    /// # Errors
    /// [`Error::MissingColumn`], [`Error::TooFewSamples`] below two, [`Error::NonFinite`] with the
    /// column's name and the sample as its row, and [`Error::Invalid`] for columns of unequal
    /// length or a time that does not increase.
    pub fn from_columns<'a>(column: impl Fn(&str) -> Option<&'a [f64]>) -> Result<Self, Error> {
        let required = |name| column(name).ok_or(Error::MissingColumn { name });
        let times_s = required("time")?;
        let samples = times_s.len();
        let matrix = |names: &[&'static str]| -> Result<_, Error> {
            let mut matrix = DMatrix::zeros(names.len(), samples);
            for (mut row, &name) in matrix.row_iter_mut().zip(names) {
                let values = required(name)?;
                cphy_core::Error::check_length(name, samples, values.len())?;
                check::finite_entries(name, values, samples)?;
                row.copy_from_slice(values);
            }
            Ok(matrix)
        };
        let has_reference = Self::REFERENCE_NAMES.iter().any(|name| column(name).is_some());
        let states = matrix(&Self::STATE_NAMES)?;
        let inputs = matrix(input_names(column("yaw").is_some()))?;
        let references = has_reference.then(|| matrix(&Self::REFERENCE_NAMES)).transpose()?;
        let (step_s, stretches) = even_stretches(times_s)?;
        Ok(Self { step_s, stretches, states, inputs, references })
    }

    /// The usual time between samples.
    pub fn step_s(&self) -> f64 {
        self.step_s
    }

    /// The states, in the order of [`STATE_NAMES`](Self::STATE_NAMES).
    pub fn states(&self) -> &DMatrix<f64> {
        &self.states
    }

    /// The inputs as logged, in the order of [`input_names`](Self::input_names).
    pub fn inputs(&self) -> &DMatrix<f64> {
        &self.inputs
    }

    /// `roll`, `pitch`, `yaw` if it was logged, and `thrust`.
    pub fn input_names(&self) -> &'static [&'static str] {
        input_names(self.has_yaw())
    }

    /// The reference states, if they were logged.
    pub fn references(&self) -> Option<&DMatrix<f64>> {
        self.references.as_ref()
    }

    /// The stretches of evenly spaced samples, ready for [`Dmdc`](crate::Dmdc). A step more than a
    /// quarter off the usual one ends a stretch.
    ///
    /// # Errors
    /// Those of [`Run::new`].
    pub fn runs(&self) -> Result<Vec<Run>, Error> {
        let run = |stretch: &Range<usize>| {
            let part = |matrix: &DMatrix<f64>| matrix.columns_range(stretch.clone()).into_owned();
            Run::new(part(&self.states), part(&self.inputs))
        };
        self.stretches.iter().map(run).collect()
    }

    /// The inputs of the hover model: roll, pitch, and the thrust above `hover_thrust_n`.
    pub fn hover_inputs(&self, hover_thrust_n: f64) -> DMatrix<f64> {
        if !self.has_yaw() {
            return self.inputs.clone();
        }
        let logged = self.inputs.as_slice().as_chunks().0.iter();
        let inputs =
            logged.flat_map(|&[roll, pitch, _, thrust]| [roll, pitch, thrust - hover_thrust_n]);
        DMatrix::from_vec(3, self.inputs.ncols(), inputs.collect())
    }

    /// Reference minus state, turned by the yaw so that x is ahead, as the hover model has it.
    ///
    /// # Errors
    /// [`Error::MissingColumn`] if there is no reference.
    pub fn tracking_errors(&self) -> Result<DMatrix<f64>, Error> {
        let missing = Error::MissingColumn { name: Self::REFERENCE_NAMES[0] };
        let mut errors = self.references.as_ref().ok_or(missing)? - &self.states;
        if !self.has_yaw() {
            return Ok(errors);
        }
        for (sample, mut error) in errors.column_iter_mut().enumerate() {
            let to_heading = self.heading(sample).inverse();
            for first in [0, 3] {
                let turned = to_heading * Vector2::new(error[first], error[first + 1]);
                error.fixed_rows_mut::<2>(first).copy_from(&turned);
            }
        }
        Ok(errors)
    }

    /// Which way the tilt pushed the drone, or `None` if the flight does not show it.
    ///
    /// Over each half second the change of horizontal velocity is compared with the summed tilt,
    /// which averages out measurement noise.
    pub fn tilt_convention(&self) -> Option<TiltConvention> {
        const WINDOW_S: f64 = 0.5;
        /// Past this a tilt says little: a linear simulation and a real rotor part ways.
        const STEEPEST: f64 = 1.0;
        const LEAST_CORRELATION: f64 = 0.5;
        let window = ((WINDOW_S / self.step_s).round() as usize).clamp(1, self.states.ncols());
        let (mut agreement, mut tilts, mut changes) = (0.0, 0.0, 0.0);
        for stretch in &self.stretches {
            for first in (stretch.start..stretch.end.saturating_sub(window)).step_by(window) {
                let steep =
                    |at| self.inputs[(0, at)].abs().max(self.inputs[(1, at)].abs()) > STEEPEST;
                if (first..first + window).any(steep) {
                    continue;
                }
                let push = |at| {
                    self.heading(at) * Vector2::new(self.inputs[(1, at)], -self.inputs[(0, at)])
                };
                let tilt: Vector2<f64> = (first..first + window).map(push).sum();
                let velocity = |at| self.states.fixed_view::<2, 1>(3, at);
                let change = velocity(first + window) - velocity(first);
                agreement += tilt.dot(&change);
                tilts += tilt.norm_squared();
                changes += change.norm_squared();
            }
        }
        match agreement / (tilts.sqrt() * changes.sqrt()) {
            correlation if correlation > LEAST_CORRELATION => Some(TiltConvention::PitchForward),
            correlation if correlation < -LEAST_CORRELATION => Some(TiltConvention::PitchBackward),
            _ => None,
        }
    }

    pub(crate) fn stretches(&self) -> &[Range<usize>] {
        &self.stretches
    }

    fn has_yaw(&self) -> bool {
        self.inputs.nrows() == 4
    }

    fn heading(&self, sample: usize) -> Rotation2<f64> {
        if self.has_yaw() {
            Rotation2::new(self.inputs[(2, sample)])
        } else {
            Rotation2::identity()
        }
    }
}

fn input_names(has_yaw: bool) -> &'static [&'static str] {
    if has_yaw { &["roll", "pitch", "yaw", "thrust"] } else { &["roll", "pitch", "thrust"] }
}

/// The median step, and the stretches of two or more samples that keep to it.
fn even_stretches(times_s: &[f64]) -> Result<(f64, Vec<Range<usize>>), Error> {
    if times_s.len() < 2 {
        return Err(Error::TooFewSamples { needed: 2, found: times_s.len() });
    }
    check::finite_entries("time", times_s, times_s.len())?;
    if let Some(&[previous_s, time_s]) =
        times_s.array_windows().find(|[before, after]| after <= before)
    {
        return Err(cphy_core::Error::TimeNotIncreasing { time_s, previous_s }.into());
    }
    let mut steps_s: Vec<f64> =
        times_s.array_windows().map(|[before, after]| after - before).collect();
    let middle = (steps_s.len() - 1) / 2;
    let step_s = *steps_s.select_nth_unstable_by(middle, f64::total_cmp).1;
    let even =
        |before: &f64, after: &f64| (after - before - step_s).abs() <= STEP_TOLERANCE * step_s;
    let stretches = times_s.chunk_by(even).scan(0, |end, stretch| {
        *end += stretch.len();
        Some(*end - stretch.len()..*end)
    });
    Ok((step_s, stretches.filter(|stretch| stretch.len() >= 2).collect()))
}
