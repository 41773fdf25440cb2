//! Forecasts that wait for their time to come, and the record of those that have been checked.

use serde::{Deserialize, Serialize};

use crate::vector::{distance, lag_fraction};

/// At most about this many forecasts are kept in the span of one horizon.
const PER_HORIZON: usize = 24;
const SLOTS: usize = PER_HORIZON + 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Slot<T> {
    pub due_s: f64,
    /// The time that this forecast stands for: that since the one kept before it.
    pub weight_s: f64,
    pub content: T,
}

/// A queue of fixed size, soonest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Backlog<T> {
    slots: Vec<Slot<T>>,
    first: usize,
    waiting: usize,
    unkept_s: f64,
}

impl<T: Clone> Backlog<T> {
    pub fn new(blank: T) -> Self {
        let slots = vec![Slot { due_s: 0.0, weight_s: 0.0, content: blank }; SLOTS];
        Self { slots, first: 0, waiting: 0, unkept_s: 0.0 }
    }

    pub fn clear(&mut self) {
        (self.waiting, self.unkept_s) = (0, 0.0);
    }

    /// The place to keep the forecast made at `time_s`, if it is time to keep another.
    pub fn keep(&mut self, time_s: f64, step_s: f64, horizon_s: f64) -> Option<&mut T> {
        self.unkept_s += step_s;
        if self.unkept_s < 0.999 * horizon_s / PER_HORIZON as f64 || self.waiting >= SLOTS {
            return None;
        }
        let slot = &mut self.slots[(self.first % SLOTS + self.waiting) % SLOTS];
        self.waiting += 1;
        slot.due_s = time_s + horizon_s;
        slot.weight_s = std::mem::take(&mut self.unkept_s);
        Some(&mut slot.content)
    }

    /// Takes out the soonest forecast if `step` has reached it, and writes the truth at its time.
    pub fn take_due(&mut self, step: &Step, truth: &mut [f64]) -> Option<&Slot<T>> {
        let slot = &self.slots[self.first % SLOTS];
        let early = (step.time_s - slot.due_s) / step.length_s;
        if self.waiting == 0 || early < -1e-3 {
            return None;
        }
        self.first = (self.first % SLOTS + 1) % SLOTS;
        self.waiting -= 1;
        truth.copy_from_slice(step.to);
        crate::vector::approach(truth, step.from, early.clamp(0.0, 1.0));
        Some(slot)
    }
}

/// The move from one sample to the next, which is at `time_s`.
pub(super) struct Step<'a> {
    pub time_s: f64,
    pub length_s: f64,
    pub from: &'a [f64],
    pub to: &'a [f64],
}

/// The fading mean error of each candidate, on forecasts made before their truth was known.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Record {
    errors: Vec<f64>,
    /// The time that the means stand for.
    pub judged_s: f64,
}

impl Record {
    pub fn new(candidates: usize) -> Self {
        Self { errors: vec![0.0; candidates], judged_s: 0.0 }
    }

    pub fn add(&mut self, forecasts: &[f64], truth: &[f64], weight_s: f64, memory_s: f64) {
        self.judged_s = self.judged_s * (1.0 - lag_fraction(weight_s, memory_s)) + weight_s;
        for (error, forecast) in self.errors.iter_mut().zip(forecasts.chunks_exact(truth.len())) {
            *error += weight_s / self.judged_s * (distance(forecast, truth) - *error);
        }
    }

    /// The log of how many times smaller the error of `candidate` is than that of `rival`. Errors
    /// below `floor` count as equal. It is zero for a candidate that is not recorded.
    pub fn advantage(&self, candidate: usize, rival: usize, floor: f64) -> f64 {
        self.errors
            .get(candidate)
            .map_or(0.0, |own| ((self.errors[rival] + floor) / (own + floor)).ln())
    }
}
