use serde::{Deserialize, Serialize};

use crate::dmdc::Snapshots;
use crate::regression::{BLOCK, Channels};
use crate::saved::SavedOnlineDmdc;
use crate::{Dmdc, DmdcSettings, Error, check};

/// DMDc on a stream. Memory is fixed and a sample does not allocate. Without forgetting, the model
/// is the one that [`Dmdc::fit`] gives for the same samples.
///
/// With serde it is saved under a format version, and checked when it is read.
///
/// ```
/// use cphy_control::{DmdcSettings, OnlineDmdc};
///
/// let mut online = OnlineDmdc::new(1, 1, &DmdcSettings::default())?;
/// let mut state = 0.0;
/// for step in 0..20 {
///     let input = f64::from(step % 3);
///     online.push(&[state], &[input])?;
///     state = 0.9 * state + 2.0 * input;
/// }
/// assert!((online.model()?.system.a()[0] - 0.9).abs() < 1e-12);
/// # Ok::<(), cphy_control::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "SavedOnlineDmdc", try_from = "SavedOnlineDmdc")]
pub struct OnlineDmdc {
    pub(crate) snapshots: Snapshots,
    pub(crate) forgetting: f64,
    /// The latest samples of the present run, each a state and an input.
    pub(crate) recent: Queue,
    /// Steps that wait to join the snapshots, as a block of them costs little more than one.
    pub(crate) waiting: Queue,
}

/// Up to a fixed number of values, the oldest first.
#[derive(Debug, Clone)]
pub(crate) struct Queue {
    room: Vec<f64>,
    length: usize,
}

impl OnlineDmdc {
    /// An estimator with no samples yet.
    ///
    /// # Errors
    /// [`Error::Invalid`] for no states, or for over 10,000 variables: 2 × states + inputs, and
    /// states + inputs more for each step of instruments.
    pub fn new(states: usize, inputs: usize, settings: &DmdcSettings) -> Result<Self, Error> {
        let snapshots = Snapshots::new(states, inputs, settings)?;
        let variables = settings.variables(states, inputs);
        let [recent, waiting] = [variables - states, variables * BLOCK]
            .map(|room| Queue { room: vec![0.0; room], length: 0 });
        Ok(Self { snapshots, forgetting: 1.0, recent, waiting })
    }

    /// Makes each [`push`](Self::push) multiply the weight of all earlier samples by `factor`, so
    /// that the model follows a changing system over about 1 / (1 − `factor`) steps.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless the factor is above 0 and at most 1.
    pub fn with_forgetting(mut self, factor: f64) -> Result<Self, Error> {
        let allowed = factor > 0.0 && factor <= 1.0;
        cphy_core::Error::check("the forgetting factor", factor, allowed, "in (0, 1]")?;
        self.fold_in_waiting();
        Ok(Self { forgetting: factor, ..self })
    }

    /// Takes the next state of the present run, and the input applied from it.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a wrong length and [`Error::NonFinite`]. The refused sample ends the
    /// run, so that the next one is not joined to the one before it.
    pub fn push(&mut self, state: &[f64], input: &[f64]) -> Result<(), Error> {
        let Snapshots { states, inputs, .. } = self.snapshots;
        check::vector("states", state, states)
            .and_then(|()| check::vector("inputs", input, inputs))
            .inspect_err(|_| self.end_run())?;
        if self.recent.is_full() {
            let (earlier, last) = self.recent.room.split_at(self.recent.length - states - inputs);
            let (last_state, last_input) = last.split_at(states);
            for values in [earlier, last_input, last_state, state] {
                self.waiting.extend(values);
            }
            self.recent.room.copy_within(states + inputs.., 0);
            self.recent.length -= states + inputs;
        }
        self.recent.extend(state);
        self.recent.extend(input);
        if self.waiting.is_full() {
            self.fold_in_waiting();
        }
        Ok(())
    }

    /// Ends the present run, as after a gap in the samples. What was learnt is kept.
    pub fn end_run(&mut self) {
        self.recent.length = 0;
    }

    /// The model of the samples so far.
    ///
    /// # Errors
    /// [`Error::TooFewSamples`], [`Error::Invalid`] for a bad rank, and [`Error::NoConvergence`].
    pub fn model(&self) -> Result<Dmdc, Error> {
        let mut all = self.clone();
        all.fold_in_waiting();
        let Snapshots { states, inputs, settings, ref triangle } = all.snapshots;
        if triangle.samples == 0.0 {
            let found = self.recent.length / (states + inputs);
            return Err(Error::TooFewSamples { needed: settings.estimator.lags() + 2, found });
        }
        all.snapshots.solve(None)
    }

    fn fold_in_waiting(&mut self) {
        let (triangle, count) = (&mut self.snapshots.triangle, self.waiting.room.len() / BLOCK);
        let values = &mut self.waiting.room[..std::mem::take(&mut self.waiting.length)];
        let (mut weight, mut total) = (1.0_f64, 0.0);
        for step in values.chunks_exact_mut(count).rev() {
            if weight < 1.0 {
                step.iter_mut().for_each(|value| *value *= weight.sqrt());
            }
            (total, weight) = (total + weight, weight * self.forgetting);
        }
        triangle.forget(weight);
        let samples = triangle.samples + total;
        triangle.add(&[Channels { values, count }], values.len() / count);
        triangle.samples = samples;
    }
}

impl Queue {
    pub fn values(&self) -> &[f64] {
        &self.room[..self.length]
    }

    pub fn room(&self) -> usize {
        self.room.len()
    }

    /// There must be room.
    pub fn extend(&mut self, values: &[f64]) {
        self.room[self.length..][..values.len()].copy_from_slice(values);
        self.length += values.len();
    }

    fn is_full(&self) -> bool {
        self.length == self.room.len()
    }
}
