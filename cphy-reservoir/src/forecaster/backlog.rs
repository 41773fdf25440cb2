//! Forecasts that wait for their time to come.

use crate::saved::Tape;

/// At most about this many forecasts are kept in the span of one horizon.
const PER_HORIZON: usize = 24;
pub(super) const SLOTS: usize = PER_HORIZON + 2;

/// What a kept forecast's channels share.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Slot {
    due_s: f64,
    /// The time that this forecast stands for: that since the one kept before it.
    pub weight_s: f64,
    /// See [`Interval::widen`](super::interval::Interval::widen).
    pub unease: f64,
    /// The distance that a readout's output of one stands for.
    pub unit: f64,
}

/// A queue of fixed size, soonest first. A forecast is a slot, and a `T` for each channel.
#[derive(Debug, Clone)]
pub(super) struct Backlog<T> {
    pub ahead_s: f64,
    slots: [Slot; SLOTS],
    contents: Vec<T>,
    first: usize,
    waiting: usize,
    unkept_s: f64,
}

impl<T: Clone + Default> Backlog<T> {
    pub fn new(channels: usize, ahead_s: f64) -> Self {
        let (slots, contents) = (Default::default(), vec![T::default(); SLOTS * channels]);
        Self { ahead_s, slots, contents, first: 0, waiting: 0, unkept_s: 0.0 }
    }

    pub fn clear(&mut self) {
        (self.waiting, self.unkept_s) = (0, 0.0);
    }

    /// The place to keep the forecast made at `time_s`, if it is time to keep another.
    #[inline(always)]
    pub fn keep(&mut self, time_s: f64, step_s: f64) -> Option<(&mut Slot, &mut [T])> {
        self.unkept_s += step_s;
        if self.unkept_s < 0.999 * self.ahead_s / PER_HORIZON as f64 || self.waiting == SLOTS {
            return None;
        }
        let (at, channels) = ((self.first + self.waiting) % SLOTS, self.contents.len() / SLOTS);
        self.waiting += 1;
        let slot = &mut self.slots[at];
        slot.due_s = time_s + self.ahead_s;
        slot.weight_s = std::mem::take(&mut self.unkept_s);
        Some((slot, &mut self.contents[at * channels..][..channels]))
    }

    /// Takes out the soonest forecast if `step` has reached it, and writes the truth at its time.
    #[inline(always)]
    pub fn take_due(&mut self, step: &Step, truth: &mut [f64]) -> Option<(Slot, &[T])> {
        let (at, slot) = (self.first, self.slots[self.first]);
        let early = (step.time_s - slot.due_s) / step.length_s;
        if self.waiting == 0 || early < -1e-3 {
            return None;
        }
        self.first = (at + 1) % SLOTS;
        self.waiting -= 1;
        for ((truth, to), from) in truth.iter_mut().zip(step.to).zip(step.from) {
            *truth = to + early.clamp(0.0, 1.0) * (from - to);
        }
        Some((slot, &self.contents[at * truth.len()..][..truth.len()]))
    }

    pub fn exchange(&mut self, tape: &mut Tape, content: impl Fn(&mut T, &mut Tape)) {
        tape.count(&mut self.first, SLOTS - 1);
        tape.count(&mut self.waiting, SLOTS);
        tape.each_not_negative([&mut self.unkept_s]);
        for slot in &mut self.slots {
            tape.each_finite([&mut slot.due_s]);
            tape.each_not_negative([&mut slot.weight_s, &mut slot.unease, &mut slot.unit]);
        }
        self.contents.iter_mut().for_each(|own| content(own, tape));
    }
}

/// The move from one sample to the next, which is at `time_s`.
pub(super) struct Step<'a> {
    pub time_s: f64,
    pub length_s: f64,
    pub from: &'a [f64],
    pub to: &'a [f64],
}
