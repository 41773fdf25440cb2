//! The real Schur form by Francis's double-shift iteration.
//!
//! faer keeps its Schur form private, and nalgebra's has no exceptional shifts, so it stalls on a
//! cyclic matrix.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use super::{Dense, LANE, Lane, Reflection, load};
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
        let (entries, stride) = (h.lanes().as_flattened(), h.stride());
        let negligible = |&row: &usize| {
            let below = row + (row - 1) * stride;
            let neighbours = entries[below - 1].abs() + entries[below + stride].abs();
            entries[below].abs() <= f64::EPSILON * neighbours + floor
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
    let mut reflection = Reflection::new(h.rows);
    for first in 1..h.rows.saturating_sub(1) {
        if reflection.gather(h.column_mut(first - 1), first) {
            reflection.reflect_columns(h, first..h.rows);
            reflection.reflect_rows(h, 0);
            if let Some(u) = u.as_deref_mut() {
                reflection.reflect_rows(u, 0);
            }
        }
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
fn chase(h: &mut Dense, u: Option<&mut Dense>, active: Range<usize>, bulge: [f64; 3]) {
    let reach = if u.is_some() { 0..h.rows } else { active.clone() };
    let mut sweep =
        Sweep { height: h.height(), h: h.lanes_mut(), u: u.map(Dense::lanes_mut), reach };
    dispatch!(Level::new(), simd => {
        sweep.reflect(simd, active.start, bulge, active.end);
        for row in active.start + 1..active.end - 2 {
            sweep.restore::<_, 3>(simd, row, active.end);
        }
        sweep.restore::<_, 2>(simd, active.end - 2, active.end);
    });
}

struct Sweep<'a> {
    h: &'a mut [Lane],
    u: Option<&'a mut [Lane]>,
    height: usize,
    /// The rows and columns that are kept up to date.
    reach: Range<usize>,
}

impl Sweep<'_> {
    /// Clears the bulge below the subdiagonal entry in `row`.
    #[inline(always)]
    fn restore<V: Simd, const N: usize>(&mut self, simd: V, row: usize, end: usize) {
        let at = row + (row - 1) * self.height * LANE;
        let mut bulge = [0.0; N];
        bulge.swap_with_slice(&mut self.h.as_flattened_mut()[at..][..N]);
        self.h.as_flattened_mut()[at] = self.reflect(simd, row, bulge, end);
    }

    /// Applies, on both sides, the reflection of rows `first..first + N` that maps `v` onto the
    /// first of them. Returns the image of `v`.
    #[inline(always)]
    fn reflect<V: Simd, const N: usize>(
        &mut self,
        simd: V,
        first: usize,
        mut v: [f64; N],
        end: usize,
    ) -> f64 {
        let squared = v.iter().map(|entry| entry * entry).sum::<f64>();
        if squared < f64::MIN_POSITIVE {
            return v[0];
        }
        let head = -squared.sqrt().copysign(v[0]);
        v[0] -= head;
        // The reflection is I + `scaled` `unit`ᵀ, and the first entry of `unit` is one.
        let (scaled, unit) = (v.map(|entry| entry / head), v.map(|entry| entry / v[0]));

        let height = self.height;
        let lanes = self.reach.start / LANE..end.min(first + 4).div_ceil(LANE);
        reflect_rows(simd, &mut self.h[first * height..], height, lanes, unit, scaled);
        let (entries, stride) = (self.h.as_flattened_mut(), height * LANE);
        for column in first..self.reach.end {
            let entries = &mut entries[first + column * stride..][..N];
            let dot = (1..N).fold(entries[0], |sum, index| sum + entries[index] * unit[index]);
            (0..N).for_each(|index| entries[index] += dot * scaled[index]);
        }
        if let Some(u) = self.u.as_deref_mut() {
            reflect_rows(simd, &mut u[first * height..], height, 0..height, unit, scaled);
        }
        head
    }
}

/// Reflects some `lanes` of the first `N` `columns` from the right.
#[inline(always)]
fn reflect_rows<V: Simd, const N: usize>(
    simd: V,
    columns: &mut [Lane],
    height: usize,
    lanes: Range<usize>,
    unit: [f64; N],
    scaled: [f64; N],
) {
    for lane in lanes {
        let mut entries = [f64x8::splat(simd, 0.0); N];
        for (index, entries) in entries.iter_mut().enumerate() {
            *entries = load(simd, &columns[index * height + lane]);
        }
        let mut dot = entries[0];
        for index in 1..N {
            dot = entries[index].mul_add(unit[index], dot);
        }
        for index in 0..N {
            columns[index * height + lane] = dot.mul_add(scaled[index], entries[index]).to_array();
        }
    }
}
