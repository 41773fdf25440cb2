//! One step of each recurrent cell, on vectors of units.

use burn::tensor::{Tensor, activation};
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::activation::{sigmoid, tanh};

/// The step of a recurrent layer. Each has four blocks of gates, `[x, h] · weight + bias`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cell {
    /// Gates i, f, g, o: c′ = σ(f) c + σ(i) tanh g, and h′ = σ(o) tanh c′.
    Lstm,
    /// Gates r, z, a, b, where a sees only x and b only h:
    /// h′ = σ(z) h + (1 − σ(z)) tanh(a + σ(r) b).
    Gru,
}

/// What a step computed, which is all that its backward pass needs.
pub(super) struct Step<V> {
    pub kept: [V; 5],
    pub memory: V,
    pub output: V,
}

impl Cell {
    /// The next memory and output in burn's own operations.
    pub(crate) fn composed(self, gates: Tensor<3>, memory: Tensor<3>) -> (Tensor<3>, Tensor<3>) {
        let units = memory.dims()[2];
        let gate = |index: usize| gates.clone().narrow(2, index * units, units);
        let squashed = |index| activation::sigmoid(gate(index));
        match self {
            Self::Lstm => {
                let memory = squashed(1) * memory + squashed(0) * gate(2).tanh();
                (memory.clone(), squashed(3) * memory.tanh())
            }
            Self::Gru => {
                let candidate = (gate(2) + squashed(0) * gate(3)).tanh();
                let output = squashed(1) * (memory - candidate.clone()) + candidate;
                (output.clone(), output)
            }
        }
    }

    #[inline(always)]
    pub(super) fn step<S: Simd>(self, simd: S, gates: [S::f32s; 4], old: S::f32s) -> Step<S::f32s> {
        let (first, keep) = (sigmoid(simd, gates[0]), sigmoid(simd, gates[1]));
        match self {
            Self::Lstm => {
                let (candidate, show) = (tanh(simd, gates[2]), sigmoid(simd, gates[3]));
                let memory = keep.mul_add(old, first * candidate);
                let squashed = tanh(simd, memory);
                let kept = [first, keep, candidate, show, squashed];
                Step { kept, memory, output: show * squashed }
            }
            Self::Gru => {
                let candidate = tanh(simd, first.mul_add(gates[3], gates[2]));
                let memory = keep.mul_add(old - candidate, candidate);
                Step { kept: [first, keep, candidate, gates[3], memory], memory, output: memory }
            }
        }
    }

    /// From the gradients of a step's output and memory, those of its gates and `old` memory.
    #[inline(always)]
    pub(super) fn step_back<S: Simd>(
        self,
        simd: S,
        kept: [S::f32s; 5],
        old: S::f32s,
        (d_output, d_memory): (S::f32s, S::f32s),
    ) -> ([S::f32s; 4], S::f32s) {
        let one = S::f32s::splat(simd, 1.0);
        let [first, keep, candidate, fourth, squashed] = kept;
        let (first_slope, keep_slope) = (first * (one - first), keep * (one - keep));
        let candidate_slope = one - candidate * candidate;
        match self {
            Self::Lstm => {
                let d_memory = (d_output * fourth).mul_add(one - squashed * squashed, d_memory);
                let d_gates = [
                    d_memory * candidate * first_slope,
                    d_memory * old * keep_slope,
                    d_memory * first * candidate_slope,
                    d_output * squashed * fourth * (one - fourth),
                ];
                (d_gates, d_memory * keep)
            }
            Self::Gru => {
                let d_memory = d_output + d_memory;
                let d_sum = d_memory * (one - keep) * candidate_slope;
                let d_keep = d_memory * (old - candidate) * keep_slope;
                ([d_sum * fourth * first_slope, d_keep, d_sum, d_sum * first], d_memory * keep)
            }
        }
    }
}
