use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use nalgebra::DMatrix;

use crate::dense::{LANE, Lane};

/// Lanes of samples that are folded in at once: few enough to stay in registers.
const DEPTH: usize = 8;
pub(crate) const BLOCK: usize = DEPTH * LANE;

/// One variable over a block of samples.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
struct Strip([Lane; DEPTH]);

/// Variables that were sampled together: `count` values for each sample in turn.
#[derive(Clone, Copy)]
pub(crate) struct Channels<'a> {
    pub values: &'a [f64],
    pub count: usize,
}

impl<'a> Channels<'a> {
    /// The columns of `matrix` from `first` on.
    pub fn from_column(matrix: &'a DMatrix<f64>, first: usize) -> Self {
        Self { values: &matrix.as_slice()[first * matrix.nrows()..], count: matrix.nrows() }
    }
}

/// The factor R of the QR decomposition of all samples so far, with a row of data for each.
///
/// It answers any least-squares question about the samples, in constant memory and without
/// squaring their condition number.
#[derive(Debug, Clone)]
pub(crate) struct Triangle {
    /// Rᵀ, so that a row of R is contiguous.
    pub transposed: DMatrix<f64>,
    /// The number of samples, each counted by its weight.
    pub samples: f64,
    /// Work space.
    block: Vec<Strip>,
}

impl Triangle {
    pub fn new(variables: usize) -> Self {
        let block = vec![Strip([[0.0; LANE]; DEPTH]); variables];
        Self { transposed: DMatrix::zeros(variables, variables), samples: 0.0, block }
    }

    /// The columns of R for `count` variables from `first` on.
    pub fn columns(&self, first: usize, count: usize) -> DMatrix<f64> {
        self.transposed.rows(first, count).transpose()
    }

    /// Multiplies the weight of every sample so far by `factor`.
    pub fn forget(&mut self, factor: f64) {
        self.transposed *= factor.sqrt();
        self.samples *= factor;
    }

    /// Adds the first `samples` samples of `parts`, whose variables follow one another.
    pub fn add(&mut self, parts: &[Channels], samples: usize) {
        for first in (0..samples).step_by(BLOCK) {
            let length = BLOCK.min(samples - first);
            let variables = parts.iter().flat_map(|part| (0..part.count).map(move |at| (part, at)));
            for (strip, (part, at)) in self.block.iter_mut().zip(variables) {
                let (filled, padding) = strip.0.as_flattened_mut().split_at_mut(length);
                let values = part.values[first * part.count..].chunks_exact(part.count);
                filled.iter_mut().zip(values).for_each(|(entry, sample)| *entry = sample[at]);
                padding.fill(0.0);
            }
            let rows = self.transposed.as_mut_slice();
            dispatch!(Level::new(), simd => fold_in(simd, rows, &mut self.block));
        }
        self.samples += samples as f64;
    }
}

/// Householder's QR of R stacked on `block`.
#[inline(always)]
fn fold_in<S: Simd>(simd: S, rows: &mut [f64], block: &mut [Strip]) {
    // A square this small is about to underflow, and its reciprocal to overflow.
    const NEGLIGIBLE: f64 = 1e-290;
    for (step, row) in rows.chunks_exact_mut(block.len()).enumerate() {
        let v = load(simd, &block[step]);
        let squared = dot(&v, &v);
        if squared < NEGLIGIBLE {
            continue;
        }
        let diagonal = -(row[step] * row[step] + squared).sqrt().copysign(row[step]);
        let head = std::mem::replace(&mut row[step], diagonal) - diagonal;
        let factor = 1.0 / (diagonal * head);
        for (entry, strip) in row.iter_mut().zip(block.iter_mut()).skip(step + 1) {
            let column = load(simd, strip);
            let weight = factor * (head * *entry + dot(&v, &column));
            *entry += weight * head;
            for lane in 0..DEPTH {
                strip.0[lane] = v[lane].mul_add(weight, column[lane]).to_array();
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, strip: &Strip) -> [f64x8<S>; DEPTH] {
    let mut lanes = [f64x8::splat(simd, 0.0); DEPTH];
    for (lane, entries) in lanes.iter_mut().zip(&strip.0) {
        *lane = f64x8::load_array_ref(simd, entries);
    }
    lanes
}

#[inline(always)]
fn dot<S: Simd>(a: &[f64x8<S>; DEPTH], b: &[f64x8<S>; DEPTH]) -> f64 {
    let (mut even, mut odd) = (a[0] * b[0], a[1] * b[1]);
    for pair in 1..DEPTH / 2 {
        even = a[2 * pair].mul_add(b[2 * pair], even);
        odd = a[2 * pair + 1].mul_add(b[2 * pair + 1], odd);
    }
    (even + odd).reduce_sum()
}
