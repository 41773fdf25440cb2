use cphy_core::{Error as InputError, Sample, Trajectory};

use crate::Error;
use crate::error::check_count;

/// One or more rows of finite values in strictly increasing time. Each row has one value for each
/// channel.
#[derive(Debug, Clone, PartialEq)]
pub struct TimeSeries {
    times_s: Vec<f64>,
    values: Vec<f64>,
    channels: usize,
}

impl TimeSeries {
    /// A series with one of `rows` at each of `times_s`.
    ///
    /// # Errors
    /// [`Error::Invalid`] if there is no row, if the lengths differ, if time does not increase, or
    /// for NaN, a value beyond ±10⁹ or more than 4,096 channels.
    pub fn new<Row: AsRef<[f64]>>(times_s: &[f64], rows: &[Row]) -> Result<Self, Error> {
        InputError::check_length("rows", times_s.len(), rows.len())?;
        let channels = rows.first().ok_or(InputError::Empty { what: "rows" })?.as_ref().len();
        check_channels(channels)?;
        let mut values = Vec::with_capacity(rows.len() * channels);
        let mut previous_s = None;
        for (&time_s, row) in times_s.iter().zip(rows) {
            check_row(time_s, row.as_ref(), previous_s.replace(time_s), channels)?;
            values.extend_from_slice(row.as_ref());
        }
        Ok(Self { times_s: times_s.to_vec(), values, channels })
    }

    /// A series with one of `rows` every `step_s`, from time zero.
    ///
    /// # Errors
    /// Those of [`new`](Self::new), and [`Error::Invalid`] unless the step is above zero.
    pub fn even<Row: AsRef<[f64]>>(step_s: f64, rows: &[Row]) -> Result<Self, Error> {
        InputError::check_positive("the step", step_s)?;
        let times_s: Vec<f64> = (0..rows.len()).map(|row| row as f64 * step_s).collect();
        Self::new(&times_s, rows)
    }

    /// The number of values in a row.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// Each time in seconds with its row, oldest first.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (f64, &[f64])> + Clone {
        self.times_s.iter().copied().zip(self.values.chunks_exact(self.channels))
    }

    /// `samples` must be one or more neighbours from a trajectory, which has checked them.
    pub(crate) fn of_samples(samples: &[Sample]) -> Self {
        Self {
            times_s: samples.iter().map(|sample| sample.time_s).collect(),
            values: samples.iter().flat_map(|sample| sample.position.iter().copied()).collect(),
            channels: 3,
        }
    }

    /// Each row with the one `steps` later.
    pub(crate) fn pairs(&self, steps: usize) -> impl ExactSizeIterator<Item = (&[f64], &[f64])> {
        let rows = self.values.chunks_exact(self.channels);
        rows.clone().zip(rows.skip(steps))
    }

    /// The predictions that `write` makes from each row in turn, end to end.
    pub(crate) fn map_rows(
        &self,
        mut write: impl FnMut(&[f64], &mut [f64]),
    ) -> Result<Vec<f64>, Error> {
        let mut written = vec![0.0; self.values.len()];
        for ((_, row), into) in self.rows().zip(written.chunks_exact_mut(self.channels)) {
            write(row, into);
        }
        let finite = written.iter().all(|value| value.is_finite());
        finite.then_some(written).ok_or_else(|| crate::saved::invalid("its predictions overflow"))
    }

    /// The mean and standard deviation of each channel.
    pub(crate) fn means_and_deviations(&self) -> Vec<(f64, f64)> {
        let values =
            nalgebra::DMatrixView::from_slice(&self.values, self.channels, self.times_s.len());
        values.row_iter().map(|channel| (channel.mean(), channel.variance().sqrt())).collect()
    }

    /// The step of a series that a model looking `horizon_steps` ahead can be fitted on.
    pub(crate) fn training_step_s(&self, horizon_steps: usize) -> Result<f64, Error> {
        let (needed, found) = (horizon_steps.saturating_add(2), self.times_s.len());
        if found < needed {
            return Err(Error::TooShort { needed, found });
        }
        let step_s = self.times_s[1] - self.times_s[0];
        self.check_suits(self.channels, step_s).map(|()| step_s)
    }

    /// Checks that the series has a model's channels and, to within 1%, its step.
    pub(crate) fn check_suits(&self, channels: usize, expected_s: f64) -> Result<(), Error> {
        InputError::check_length("channels", channels, self.channels)?;
        for pair in self.times_s.windows(2) {
            let step_s = pair[1] - pair[0];
            if (step_s - expected_s).abs() > 0.01 * expected_s {
                return Err(Error::UnevenStep { time_s: pair[1], step_s, expected_s });
            }
        }
        Ok(())
    }
}

impl From<&Trajectory> for TimeSeries {
    /// The three channels are east, north and up.
    fn from(trajectory: &Trajectory) -> Self {
        Self::of_samples(trajectory.samples())
    }
}

pub(crate) fn check_channels(channels: usize) -> Result<(), InputError> {
    check_count("the number of channels", channels, 4096, "from 1 to 4,096")
}

/// Checks a row against the limits of a [`Sample`].
pub(crate) fn check_row(
    time_s: f64,
    row: &[f64],
    previous_s: Option<f64>,
    channels: usize,
) -> Result<(), InputError> {
    InputError::check_length("channels", channels, row.len())?;
    for &value in row {
        InputError::check(
            "a value",
            value,
            value.abs() <= Sample::MAX_COORDINATE_M,
            "within ±1e9",
        )?;
    }
    let at = |time_s| Sample::new(time_s, [0.0; 3]);
    at(time_s).check_after(previous_s.map(at).as_ref())
}
