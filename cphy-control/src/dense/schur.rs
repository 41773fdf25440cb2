//! The real Schur form by Francis's double-shift iteration.
//!
//! faer keeps its Schur form private, and nalgebra's has no exceptional shifts, so it stalls on a
//! cyclic matrix.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::{Dense, LANE, kernels};
use crate::{Error, Pole};

/// Sweeps allowed for one eigenvalue. Two or three are usual; a defective one takes dozens.
const MOST_SWEEPS: usize = 300;

/// A = U T Uᵀ, with U orthogonal and T upper triangular but for 2 × 2 blocks on its diagonal.
pub(crate) struct Schur {
    pub t: Dense,
    pub u: Dense,
}

impl Schur {
    pub fn new(mut a: Dense) -> Result<Self, Error> {
        let mut u = Dense::diagonal(a.rows, 1.0);
        triangularise(&mut a, Some(&mut u))?;
        Ok(Self { t: a, u })
    }
}

impl Dense {
    /// The eigenvalues, in no particular order. Balance the matrix first.
    pub fn eigenvalues(mut self) -> Result<Vec<Pole>, Error> {
        triangularise(&mut self, None)?;
        Ok(self.block_eigenvalues())
    }

    /// The diagonal blocks of a Schur form.
    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let pair = start + 1 < self.rows && self[(start + 1, start)] != 0.0;
            let block = start..start + 1 + usize::from(pair);
            start = block.end;
            (block.start < self.rows).then_some(block)
        })
    }

    /// The eigenvalues of a Schur form.
    pub fn block_eigenvalues(&self) -> Vec<Pole> {
        let mut values = Vec::with_capacity(self.rows);
        for Range { start, end } in self.blocks() {
            let last = end - 1;
            let corner = self[(last, last)];
            if start == last {
                values.push(corner.into());
                continue;
            }
            let half_gap = 0.5 * (self[(start, start)] - corner);
            let coupling = self[(start, last)] * self[(last, start)];
            let discriminant = half_gap * half_gap + coupling;
            let root = discriminant.abs().sqrt();
            if discriminant <= 0.0 {
                values.extend([root, -root].map(|im| Pole::new(corner + half_gap, im)));
            } else {
                let far = half_gap + root.copysign(half_gap);
                values.extend([corner + far, corner - coupling / far].map(Pole::from));
            }
        }
        values
    }
}

/// Without `u`, only the diagonal blocks of the result are right.
fn triangularise(h: &mut Dense, mut u: Option<&mut Dense>) -> Result<(), Error> {
    let norm = h.norm();
    if !norm.is_finite() {
        return Err(Error::NoConvergence);
    }
    reduce_to_hessenberg(h, u.as_deref_mut());
    let (mut end, mut sweeps) = (h.rows, 0);
    while end > 2 {
        // A cluster that will not split is cut at the rounding level of the whole matrix.
        let floor = f64::EPSILON * norm * if sweeps < 30 { f64::EPSILON } else { 1.0 };
        let negligible = |&row: &usize| {
            let neighbours = h[(row - 1, row - 1)].abs() + h[(row, row)].abs();
            h[(row, row - 1)].abs() <= f64::EPSILON * neighbours + floor
        };
        let start = (1..end).rev().find(negligible).unwrap_or(0);
        if start > 0 {
            h[(start, start - 1)] = 0.0;
        }
        if end - start <= 2 {
            (end, sweeps) = (start, 0);
        } else if sweeps == MOST_SWEEPS {
            return Err(Error::NoConvergence);
        } else {
            sweeps += 1;
            let bulge = first_column(h, start, end - 1, sweeps % 10 == 0);
            chase(h, u.as_deref_mut(), start..end, bulge);
        }
    }
    Ok(())
}

fn reduce_to_hessenberg(h: &mut Dense, mut u: Option<&mut Dense>) {
    let (size, stride) = (h.rows, h.stride());
    let mut v = vec![[0.0; LANE]; h.height];
    for first in 1..size.saturating_sub(1) {
        let column = &mut h.lanes.as_flattened_mut()[(first - 1) * stride..][first..size];
        let tail: f64 = column[1..].iter().map(|entry| entry * entry).sum();
        let entries = v.as_flattened_mut();
        entries[first - 1] = 0.0;
        for (entry, below) in entries[first..].iter_mut().zip(&mut column[..]).skip(1) {
            *entry = std::mem::take(below);
        }
        if tail < f64::MIN_POSITIVE {
            continue;
        }
        let head = -(column[0] * column[0] + tail).sqrt().copysign(column[0]);
        entries[first] = column[0] - head;
        column[0] = head;
        let factor = 1.0 / (head * entries[first]);
        dispatch!(Level::new(), simd => {
            kernels::reflect_columns(simd, h, &v, first, factor);
            kernels::reflect_rows(simd, h, &v, first, factor);
            if let Some(u) = u.as_deref_mut() {
                kernels::reflect_rows(simd, u, &v, first, factor);
            }
        });
    }
}

/// The direction of the first column of (H − s₁)(H − s₂), for the shifts of the last 2 × 2 block.
fn first_column(h: &Dense, start: usize, last: usize, exceptional: bool) -> [f64; 3] {
    let (mut upper, mut lower) = (h[(last - 1, last - 1)], h[(last, last)]);
    let mut coupling = h[(last, last - 1)] * h[(last - 1, last)];
    if exceptional {
        let size = h[(last, last - 1)].abs() + h[(last - 1, last - 2)].abs();
        lower += 0.75 * size;
        (upper, coupling) = (lower, -0.4375 * size * size);
    }
    let (corner, below) = (h[(start, start)], h[(start + 1, start)]);
    let (upper, lower) = (upper - corner, lower - corner);
    [
        (upper * lower - coupling) / below + h[(start, start + 1)],
        h[(start + 1, start + 1)] - corner - upper - lower,
        h[(start + 2, start + 1)],
    ]
}

/// One sweep: chases the bulge from the top of the `active` block out of its bottom.
fn chase(h: &mut Dense, mut u: Option<&mut Dense>, active: Range<usize>, bulge: [f64; 3]) {
    let (size, stride) = (h.rows, h.stride());
    let reach = if u.is_some() { 0..size } else { active.clone() };
    let h = h.lanes.as_flattened_mut();
    let mut step = Step { h, u: u.as_mut().map(|u| u.lanes.as_flattened_mut()), stride, reach };
    step.reflect(active.start, bulge, active.end);
    for row in active.start + 1..active.end - 2 {
        step.restore::<3>(row, active.end);
    }
    step.restore::<2>(active.end - 2, active.end);
}

struct Step<'a> {
    h: &'a mut [f64],
    u: Option<&'a mut [f64]>,
    stride: usize,
    /// The rows and columns that are kept up to date.
    reach: Range<usize>,
}

impl Step<'_> {
    /// Clears the bulge below the subdiagonal entry in `row`.
    #[inline(always)]
    fn restore<const N: usize>(&mut self, row: usize, end: usize) {
        let at = row + (row - 1) * self.stride;
        let bulge = std::array::from_fn(|offset| std::mem::take(&mut self.h[at + offset]));
        self.h[at] = self.reflect::<N>(row, bulge, end);
    }

    /// Applies, on both sides, the reflection of rows `first..first + N` that maps `v` onto the
    /// first of them. Returns the image of `v`.
    #[inline(always)]
    fn reflect<const N: usize>(&mut self, first: usize, mut v: [f64; N], end: usize) -> f64 {
        let squared = v.iter().map(|entry| entry * entry).sum::<f64>();
        if squared < f64::MIN_POSITIVE {
            return v[0];
        }
        let head = -squared.sqrt().copysign(v[0]);
        v[0] -= head;
        let factor = 1.0 / (head * v[0]);
        let scaled = v.map(|entry| entry * factor);
        let reflected = |x: [f64; N]| -> [f64; N] {
            let dot = (1..N).fold(x[0] * v[0], |sum, index| sum + x[index] * v[index]);
            std::array::from_fn(|index| x[index] + dot * scaled[index])
        };

        let stride = self.stride;
        for column in first..self.reach.end {
            let entries = &mut self.h[first + column * stride..][..N];
            let new = reflected(std::array::from_fn(|index| entries[index]));
            entries.copy_from_slice(&new);
        }
        let reflect_rows = |matrix: &mut [f64], rows: Range<usize>| {
            let mut rest = &mut matrix[first * stride..];
            let columns: [&mut [f64]; N] = std::array::from_fn(|_| {
                let (column, others) = std::mem::take(&mut rest).split_at_mut(stride);
                rest = others;
                &mut column[rows.clone()]
            });
            #[expect(clippy::needless_range_loop, reason = "it indexes every column")]
            for row in 0..rows.len() {
                let new = reflected(std::array::from_fn(|index| columns[index][row]));
                (0..N).for_each(|index| columns[index][row] = new[index]);
            }
        };
        reflect_rows(self.h, self.reach.start..end.min(first + 4));
        if let Some(u) = self.u.as_deref_mut() {
            reflect_rows(u, self.reach.clone());
        }
        head
    }
}
