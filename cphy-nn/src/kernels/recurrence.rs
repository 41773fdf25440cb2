//! A whole recurrent layer as one operation.
//!
//! It takes a few sequences at a time through all their steps, so that its scratch stays in the
//! cache. The backward pass repeats the forward pass for those few instead of storing the gates
//! of the whole batch.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::matrix::{AffineGradient, Matrix, Onto, add_to, load, multiply, padded, store};
use super::{Call, Cell, Kernel};

const SEQUENCES_AT_ONCE: usize = 8;

/// Inputs: data `[batch, steps, inputs]`, weight `[directions, inputs + units, 4 units]` and bias
/// `[directions, 1, 4 units]`. The second direction runs backwards in time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Recurrence {
    pub level: Level,
    pub cell: Cell,
    pub batch: usize,
    pub steps: usize,
    pub inputs: usize,
    pub units: usize,
    pub directions: usize,
}

/// Some sequences of the batch, in one direction.
#[derive(Clone, Copy)]
struct Group {
    direction: usize,
    first: usize,
    len: usize,
}

/// The forward pass of a group. Row `step * group.len + sequence` holds what that step started
/// from and found, with steps in the order taken. Lanes past the last unit hold finite rubbish.
struct Tape {
    /// `[x, h]`.
    joined: Matrix,
    memory: Matrix,
    kept: Matrix,
    gates: Matrix,
}

/// The backward pass of a group. Only `gates` has a row for every step.
struct TapeGradient {
    gates: Matrix,
    joined: Matrix,
    memory: Matrix,
    output: Matrix,
}

impl Kernel<3> for Recurrence {
    fn output_shape(&self) -> [usize; 3] {
        [self.batch, self.steps, self.directions * self.units]
    }

    fn forward(&self, [data, weights, biases]: [&[f32]; 3]) -> Vec<f32> {
        let mut output = vec![0.0; self.output_shape().iter().product()];
        let mut tape = self.tape(0);
        for (direction, (weight, bias)) in self.each_direction(weights, biases).enumerate() {
            let weight = Matrix::of(weight, 4 * self.units);
            for group in self.groups(direction) {
                dispatch!(self.level, simd => {
                    self.run::<_, false>(simd, group, data, (&weight, &bias), &mut tape);
                });
                for step in 0..self.steps {
                    for sequence in 0..group.len {
                        let state = tape.joined.row((step + 1) * group.len + sequence);
                        output[self.output_at(group, step, sequence)..][..self.units]
                            .copy_from_slice(&state[self.inputs..][..self.units]);
                    }
                }
            }
        }
        output
    }

    fn backward(&self, call: Call<'_, 3>) -> [Vec<f32>; 3] {
        let [data, weights, biases] = call.inputs;
        let (mut d_data, mut d_weights, mut d_biases) = (vec![0.0; data.len()], vec![], vec![]);
        let joined = self.inputs + self.units;
        let mut tape = self.tape(self.steps);
        let at_once = self.batch.min(SEQUENCES_AT_ONCE);
        let mut d_tape = TapeGradient {
            gates: Matrix::zeros(self.steps * at_once, tape.gates.stride),
            joined: Matrix::zeros(at_once, tape.joined.stride),
            memory: Matrix::zeros(at_once, self.units),
            output: Matrix::zeros(at_once, self.units),
        };
        for (direction, (weight, bias)) in self.each_direction(weights, biases).enumerate() {
            let transposed = Matrix::transposing(weight, 4 * self.units);
            let weight = Matrix::of(weight, 4 * self.units);
            let mut d_parameters = AffineGradient::zeros(joined, 4 * self.units);
            for group in self.groups(direction) {
                dispatch!(self.level, simd => {
                    self.run::<_, true>(simd, group, data, (&weight, &bias), &mut tape);
                    let gradients = (call.gradient, &mut d_data[..]);
                    self.run_back(simd, group, &transposed, (&tape, &mut d_tape), gradients);
                });
                let rows = tape.joined.left(0, self.steps * group.len, joined);
                d_parameters.add(self.level, rows, &d_tape.gates);
            }
            d_parameters.append_to(&mut d_weights, &mut d_biases);
        }
        [d_data, d_weights, d_biases]
    }
}

impl Recurrence {
    fn each_direction<'a>(
        &self,
        weights: &'a [f32],
        biases: &'a [f32],
    ) -> impl Iterator<Item = (&'a [f32], Matrix)> {
        let biases = biases.chunks_exact(4 * self.units).map(|bias| Matrix::of(bias, bias.len()));
        weights.chunks_exact(weights.len() / self.directions).zip(biases)
    }

    fn groups(&self, direction: usize) -> impl Iterator<Item = Group> {
        let group =
            move |first| Group { direction, first, len: SEQUENCES_AT_ONCE.min(self.batch - first) };
        (0..self.batch).step_by(SEQUENCES_AT_ONCE).map(group)
    }

    fn tape(&self, kept_steps: usize) -> Tape {
        let (at_once, units) = (self.batch.min(SEQUENCES_AT_ONCE), padded(self.units));
        Tape {
            joined: Matrix::zeros((self.steps + 1) * at_once, self.inputs + units),
            memory: Matrix::zeros((kept_steps + 1) * at_once, units),
            kept: Matrix::zeros(kept_steps * at_once, 5 * units),
            gates: Matrix::zeros(at_once, 3 * self.units + units),
        }
    }

    /// Which `[batch, steps]` entry a group's step works on.
    #[inline(always)]
    fn entry(&self, group: Group, step: usize, sequence: usize) -> usize {
        let time = if group.direction == 0 { step } else { self.steps - 1 - step };
        (group.first + sequence) * self.steps + time
    }

    #[inline(always)]
    fn output_at(&self, group: Group, step: usize, sequence: usize) -> usize {
        (self.entry(group, step, sequence) * self.directions + group.direction) * self.units
    }

    #[inline(always)]
    fn run<S: Simd, const KEEP: bool>(
        &self,
        simd: S,
        group: Group,
        data: &[f32],
        (weight, bias): (&Matrix, &Matrix),
        tape: &mut Tape,
    ) {
        let Self { inputs, units, .. } = *self;
        let wide = padded(units);
        for sequence in 0..group.len {
            tape.joined.row_mut(sequence).fill(0.0);
            tape.memory.row_mut(sequence).fill(0.0);
            for step in 0..self.steps {
                let x = &data[self.entry(group, step, sequence) * inputs..][..inputs];
                tape.joined.row_mut(step * group.len + sequence)[..inputs].copy_from_slice(x);
            }
        }
        for step in 0..self.steps {
            let joined = tape.joined.left(step * group.len, group.len, inputs + units);
            let weight = weight.right(4 * units);
            multiply(self.level, &mut tape.gates, Onto::EachRow(bias), joined, weight);
            for sequence in 0..group.len {
                let row = step * group.len + sequence;
                let (old_row, new_row) =
                    if KEEP { (row, row + group.len) } else { (sequence, sequence) };
                let gates = tape.gates.row(sequence);
                let next = &mut tape.joined.row_mut(row + group.len)[inputs..];
                for unit in (0..units).step_by(S::f32s::LEN) {
                    let gates = [
                        load(simd, gates, unit),
                        load(simd, gates, units + unit),
                        load(simd, gates, 2 * units + unit),
                        load(simd, gates, 3 * units + unit),
                    ];
                    let old = load(simd, tape.memory.row(old_row), unit);
                    let found = self.cell.step(simd, gates, old);
                    store::<S>(found.memory, tape.memory.row_mut(new_row), unit);
                    store::<S>(found.output, next, unit);
                    if KEEP {
                        let kept = tape.kept.row_mut(row);
                        for index in 0..found.kept.len() {
                            store::<S>(found.kept[index], kept, index * wide + unit);
                        }
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn run_back<S: Simd>(
        &self,
        simd: S,
        group: Group,
        transposed: &Matrix,
        (tape, d_tape): (&Tape, &mut TapeGradient),
        (d_output, d_data): (&[f32], &mut [f32]),
    ) {
        let Self { inputs, units, .. } = *self;
        let wide = padded(units);
        d_tape.joined.fill(0.0);
        d_tape.memory.fill(0.0);
        for step in (0..self.steps).rev() {
            for sequence in 0..group.len {
                let from_above = &d_output[self.output_at(group, step, sequence)..][..units];
                d_tape.output.row_mut(sequence)[..units].copy_from_slice(from_above);
            }
            for sequence in 0..group.len {
                let row = step * group.len + sequence;
                let (kept, d_gates) = (tape.kept.row(row), d_tape.gates.row_mut(row));
                let d_memory = d_tape.memory.row_mut(sequence);
                // A gate's last vector spills into the next gate, so it is written first.
                for vector in (0..units.div_ceil(S::f32s::LEN)).rev() {
                    let unit = vector * S::f32s::LEN;
                    let kept = [
                        load(simd, kept, unit),
                        load(simd, kept, wide + unit),
                        load(simd, kept, 2 * wide + unit),
                        load(simd, kept, 3 * wide + unit),
                        load(simd, kept, 4 * wide + unit),
                    ];
                    let d_state = load(simd, d_tape.output.row(sequence), unit)
                        + load(simd, d_tape.joined.row(sequence), inputs + unit);
                    let old = load(simd, tape.memory.row(row), unit);
                    let incoming = (d_state, load(simd, d_memory, unit));
                    let (d_each, d_old) = self.cell.step_back(simd, kept, old, incoming);
                    store::<S>(d_old, d_memory, unit);
                    for (gate, d_gate) in d_each.into_iter().enumerate() {
                        store::<S>(d_gate, d_gates, gate * units + unit);
                    }
                }
            }
            let d_gates = d_tape.gates.left(step * group.len, group.len, 4 * units);
            let transposed = transposed.right(inputs + units);
            multiply(self.level, &mut d_tape.joined, Onto::Zero, d_gates, transposed);
            for sequence in 0..group.len {
                let d_x = &mut d_data[self.entry(group, step, sequence) * inputs..][..inputs];
                add_to(d_x, d_tape.joined.row(sequence));
            }
        }
    }
}
